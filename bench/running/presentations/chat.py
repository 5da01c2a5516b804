"""A game as one growing chat: the seeds once, then each action and its result.

Earlier messages never change, so a server's cache holds, and a whole game is one training
sequence. A reply stays in the history as it was written, less its thoughts.
"""

import msgspec

from zbench.players.answers import visible_text
from zbench.players.protocol import Messages, Reply, Tools
from zbench.running.presentations import prompts, replies
from zbench.running.presentations.presentation import SUBMIT_AS_JSON, History, Message, Presentation
from zendo_core import Experiment, Game, Scene, catalog
from zendo_core.definitions import Terms, World
from zendo_core.game.moves import compact_json

MAX_QUOTED = 32_768
"""The history keeps only so many characters from the end of a reply."""


class Chat(Presentation):
    keeps_replies = True
    words = True

    def how_to_answer(self, world: World, terms: Terms, example: Scene) -> tuple[str, str, str]:
        lead = f"{_what_messages_hold(world, terms)} Answer with one action, as JSON:"
        return lead, Experiment(example).to_text(words=True), SUBMIT_AS_JSON

    def opening(self, game: Game) -> History:
        known = [_labelled(scene, label) for scene, label in game.evidence]
        return (Message(role="user", content="\n".join([*known, _standing(game, True)])),)

    def exchange(self, game: Game, reply: Reply) -> History:
        answer = Message(role="assistant", content=_quotation(game, reply))
        return answer, Message(role="user", content=_result(game))

    def messages(self, history: History, game: Game) -> Messages:
        return list(history)

    def as_bytes(self, history: History, game: Game, tools: Tools) -> bytes:
        return msgspec.json.encode([history, tools])


class ToolChat(Chat):
    """The same, with each action as a native tool call. An action in plain text is played too."""

    has_tools = True

    def how_to_answer(self, world: World, terms: Terms, example: Scene) -> tuple[str, str, str]:
        return (
            f"{_what_messages_hold(world, terms)} Answer with one call of a tool:",
            f'experiment, with arguments such as {{"scene":{example.to_words()}}},',
            'submit, with the arguments {"rule":"..."},',
        )

    def exchange(self, game: Game, reply: Reply) -> History:
        arguments = replies.call_arguments(reply) if game.turns[-1].fault != "cut_off" else None
        if arguments is None:  # chat templates cannot show a call whose arguments are no object
            return super().exchange(game, reply)
        identifier = f"call{len(game.turns):05}"  # Mistral wants nine letters and digits
        function = {"name": reply.tool_calls[0].name, "arguments": compact_json(arguments)}
        call = {"id": identifier, "type": "function", "function": function}
        ignored = "\nOnly your first call was played" if len(reply.tool_calls) > 1 else ""
        return (
            Message(role="assistant", content=_visible(reply), tool_calls=[call]),
            Message(role="tool", tool_call_id=identifier, content=_result(game) + ignored),
        )


def _what_messages_hold(world: World, terms: Terms) -> str:
    seeds = terms.seeds.true + terms.seeds.false
    first = prompts.so_many(seeds, "labelled scene") if seeds else "your budget"
    text = f"The first message shows {first}, and each later one the result of your last action."
    if world.vocabulary.bare:
        return text
    return f"{text} A piece is written as its values, with spaces between them."


def _visible(reply: Reply) -> str:
    return visible_text(reply).strip()[-MAX_QUOTED:]


def _quotation(game: Game, reply: Reply) -> str:
    """What the history shows of a reply. Servers refuse an empty message."""
    if game.turns[-1].fault == "cut_off":
        return "(cut off)"  # it may be nothing but an unfinished thought
    if reply.tool_calls:
        action = {"action": reply.tool_calls[0].name, **(replies.call_arguments(reply) or {})}
        return compact_json(action)[-MAX_QUOTED:]
    return _visible(reply) or "(no answer)"


def _result(game: Game) -> str:
    turn = game.turns[-1]
    if turn.action == "experiment":
        told = "true" if turn.label else "false"
    elif turn.correct:
        return "Correct"
    elif turn.action == "submit":
        told = f"Wrong: {_labelled(turn.scene, bool(turn.label))}" if turn.scene else "Wrong"
    else:
        told = f"{'Error' if turn.rule is None else 'Invalid rule'}: {turn.error}"
    return f"{told}\n{_standing(game, turn.rule is not None)}"


def _labelled(scene: Scene, label: bool) -> str:
    return f"{scene.to_words()} is {'true' if label else 'false'}"


def _standing(game: Game, with_submissions: bool) -> str:
    """What is left to spend, and what the interventions add."""
    text = f"Budget {game.budget}"
    if with_submissions:
        text += f", submissions {game.submissions_left}"
    if game.interventions.show_consistent:
        text += f"\nconsistent_rules {game.version_space().alive} of {len(catalog(game.world))}"
    if not game.outcome and game.can_experiment != game.can_submit:
        text += f"\nOnly {game.available_actions[0]} is on offer"
    return text
