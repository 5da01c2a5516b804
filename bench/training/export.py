"""Turn runs into chat examples for supervised training."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

import msgspec

from zbench.analysis.diagnosis.walkthrough import contradictions
from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.formats.played.games import PlayedGame
from zbench.formats.records import FullDecision, Header
from zbench.players.answers import THINK_END, THINK_START, last_object
from zbench.players.lookup import SCRIPTED
from zbench.players.protocol import Messages, Reply, ToolCall
from zbench.players.zendo import systematic
from zbench.players.zendo.scripted import stating
from zbench.reading.stream import read_games
from zbench.running.conversation import make_settings
from zbench.running.splits import manifest
from zbench.running.text_game import TextGame
from zbench.running.verification import verify_game
from zbench.training.guard import Guard
from zbench.training.guard.redaction import LeftOut, Message, takes_loss
from zbench.training.items import train_class
from zbench.training.traces import ChatExample, Origin, guarded
from zendo_core import Experiment, Submit, Turn, ZendoError
from zendo_core.errors import quoted
from zendo_core.game.moves import compact_json

_Moves = list[tuple[Turn, FullDecision, bool]]
"""A game's decisions, each with whether it is a lesson, which takes loss."""


def export(
    paths: Iterable[AnyPath],
    outcome: Literal["any", "win", "loss"] = "any",
    consistent: bool = False,
    reasoning: bool | None = None,
    hold_out: Collection[str] = (),
    left_out: LeftOut | None = None,
) -> Iterator[ChatExample]:
    """The examples of the runs' finished games, verified and guarded. A copy counts once.

    By default only scripted players keep their thoughts: the guard can read no other's.
    """
    left_out = LeftOut() if left_out is None else left_out
    seen: set[bytes] = set()
    for header, game, guard in _games(paths, hold_out):
        with at(game.place, f"game {quoted(game.item.task_id)}"):
            train_class(game.item.rule, game.item.world)
        prompts: list[Messages] = []
        verify_game(game, prompts)
        key = hashlib.sha256(msgspec.json.encode(game.decisions)).digest()[:16]
        if not game.outcome or outcome not in ("any", game.outcome) or key in seen:
            continue
        seen.add(key)
        origin = Origin.of(game.item, guard, header.settings)
        is_scripted = header.settings.player.get("player") in SCRIPTED
        keeps_words = is_scripted if reasoning is None else reasoning
        start = TextGame.in_run(game.item, header)
        misfits = contradictions(game) if consistent else {}
        moves = [
            (turn, decision, turn.action != "invalid" and number not in misfits)
            for number, (turn, decision) in enumerate(game.moves, len(start.game.turns))
        ]
        if start.presentation.keeps_replies:
            examples = _whole_game(start, moves, keeps_words)
        else:
            examples = _each_decision(prompts, moves, keeps_words)
        with at(game.place):
            for messages in examples:
                if messages := guarded(messages, origin, guard, left_out):
                    yield ChatExample(messages, origin, start.tools())


def teach(
    paths: Iterable[AnyPath],
    outcome: Literal["any", "win", "loss"],
    hold_out: Collection[str],
    left_out: LeftOut,
) -> Iterator[ChatExample]:
    """What `export` gives without thoughts, had `systematic` played these manifests as a chat."""
    settings = make_settings({"player": "systematic"}, presentation="chat")
    for path in paths:
        items = manifest(path)
        guard = Guard(items.definition, [*hold_out, *items.held_out])
        for item in items.items:
            with at(Place(path), f"item {quoted(item.task_id)}"):
                train_class(item.rule, item.world)
                text_game = TextGame(item, settings)
                for move in systematic.moves(text_game.game):
                    text_game.record(text_game.game.preview(move), move)
            origin = Origin.of(item, guard, settings)
            is_wanted = outcome in ("any", text_game.outcome)
            if is_wanted and (messages := guarded(text_game.shown(), origin, guard, left_out)):
                yield ChatExample(messages, origin)


def _games(
    paths: Iterable[AnyPath], hold_out: Collection[str]
) -> Iterator[tuple[Header, PlayedGame, Guard]]:
    """Each game, with its guard. A family that one run holds out is held out of them all."""
    guards: dict[str, Guard] = {}
    for path in paths:
        for place, entry in read_games(path, texts=True):
            if isinstance(entry, Header):
                with at(place):
                    guard = Guard(entry.definition, [*hold_out, *entry.manifest.held_out])
                    first = guards.setdefault(entry.definition.hash, guard)
                    if missing := sorted({*guard.held_out} - {*first.held_out}):
                        raise ZendoError(
                            "this run holds out families that an earlier one does not; "
                            f"add --hold-out {' '.join(missing)}"
                        )
            elif header := entry.header:
                yield from ((header, game, guards[header.definition.hash]) for game in entry)
            else:
                raise FileError(place, "a transcript has no replies to learn from; give run files")


def _each_decision(prompts: list[Messages], moves: _Moves, keeps_words: bool) -> Iterator[Messages]:
    for prompt, (turn, decision, is_lesson) in zip(prompts, moves, strict=True):
        if is_lesson:
            content = _with_thought(decision) if keeps_words else _action(turn, False)
            yield [*prompt, {"role": "assistant", "content": content}]


def _whole_game(text_game: TextGame, moves: _Moves, keeps_words: bool) -> Iterator[Messages]:
    """A chat as one example, unless a thought ends one, since no later prompt shows it."""
    messages = text_game.shown()
    has_tools = text_game.presentation.has_tools
    for turn, decision, is_lesson in moves:
        reply = decision.to_reply() if keeps_words else _bare_reply(turn, decision, has_tools)
        text_game.record(turn, reply)
        answer, result = map(dict, text_game.history[-2:])
        if is_lesson and keeps_words and THINK_END in (content := _with_thought(decision)):
            yield [*messages, answer | {"content": content}]
            messages = [*map(_as_context, messages), _as_context(answer), result]
        else:
            messages += [answer if is_lesson else _as_context(answer), result]
    if any(map(takes_loss, messages)):
        yield messages


def _bare_reply(turn: Turn, decision: FullDecision, has_tools: bool) -> Reply:
    """A reply that makes the same move, without thoughts or prose."""
    if turn.action == "invalid":  # it takes no loss, but later prompts show it
        attempt = last_object(decision.reply, "action") or {}
        move = {key: attempt[key] for key in attempt if key in ("action", "scene", "rule")}
        return Reply(compact_json(move) if move else "", tool_calls=decision.tool_calls)
    text = _action(turn, True)
    if not has_tools:
        return Reply(text)
    arguments = "{" + text.partition(",")[2]  # all but the action's name
    return Reply("", tool_calls=(ToolCall(turn.action, arguments),))


def _as_context(message: Message) -> Message:
    return message | {"weight": 0} if message["role"] == "assistant" else message


def _with_thought(decision: FullDecision) -> str:
    if THINK_END in decision.reply and THINK_START not in decision.reply:
        return f"{THINK_START}\n{decision.reply}"  # the thought was opened in the prompt
    if decision.reasoning:
        return f"{THINK_START}\n{decision.reasoning}\n{THINK_END}\n\n{decision.reply}"
    return decision.reply


def _action(turn: Turn, words: bool) -> str:
    if turn.action == "experiment" and turn.scene:
        text = Experiment(turn.scene).to_text(words)
    else:
        text = Submit(str(turn.rule)).to_text()
    return stating(text, turn.hypothesis, turn.confidence)
