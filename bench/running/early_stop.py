"""Stop a run whose replies hold no action, before any of them has become a loss.

A sample is of requests in the order in which they are sent, not of the first replies to arrive,
since short replies come first. Until the trial ends, a game with such a reply goes on but is not
written. So a run that is stopped leaves no trace of them in its file, and asks again on a resume.
"""

from collections import Counter

from zbench.players.answers import visible_text
from zbench.players.faults import IF_NO_REASONS, is_overflow
from zbench.players.finish_reasons import NO_REASON, ending_of
from zbench.players.protocol import Reply, Request
from zbench.running.reply_checks import Played
from zendo_core import Game, Turn
from zendo_core.errors import quoted

SAMPLE = 20
_FEWEST_GAMES_LOST = 5
_SHOWN_CHARACTERS = 300


class Trial:
    """Counts the actions in the first replies. `held` has those that wait for its end.

    With `holds_all`, good replies wait too. A new run that is stopped then has no decision, so it
    can start again with other settings.
    """

    enough = 3
    """So many replies of the sample must hold an action."""
    which = "first"

    def __init__(self, holds_all: bool = False) -> None:
        self.held: list[Played] = []
        self._holds_all = holds_all
        self._held_games: set[str] = set()
        self._awaited: set[Request] = set()
        self._sampled: Counter[bool] = Counter()
        """The sample's replies, by whether they held an action."""
        self._all: Counter[bool] = Counter()

    @property
    def is_passed(self) -> bool:
        return self._sampled[True] >= self.enough

    @property
    def is_failed(self) -> bool:
        return self._sampled[False] > SAMPLE - self.enough

    @property
    def looks_bad(self) -> bool:
        """Whether the replies so far fail, for a run that ends before the sample is full."""
        is_rare = self._all[True] * SAMPLE < self._all.total() * self.enough
        return self.is_failed or is_rare

    def asked(self, request: Request, game: Game) -> None:
        """Take a game's request into the sample, if that has room."""
        if len(self._awaited) + self._sampled.total() < SAMPLE:
            self._awaited.add(request)

    def failed(self, request: Request) -> None:
        """The next request takes the place of one that got no reply."""
        self._awaited.discard(request)

    def holds(self, request: Request, played: Played) -> bool:
        """Count a reply, and say whether its record must wait for the trial's end."""
        is_action = has_action(played.turn)
        if is_overflow(played.reply):
            self.failed(request)
            is_action = True  # so it waits only behind another reply
        else:
            self._all[is_action] += 1
        if request in self._awaited:
            self._awaited.remove(request)
            self._sampled[is_action] += 1
        if is_action and not self._holds_all and played.item.task_id not in self._held_games:
            return False
        self._held_games.add(played.item.task_id)
        self.held.append(played)
        return True

    def explanation(self) -> str:
        """The likely cause, with a sample."""
        replies = [each.reply for each in self.held if not has_action(each.turn)]
        replies = [reply for reply in replies if not is_overflow(reply)]
        causes = [_likely_cause(reply) for reply in replies]
        ((cause, _),) = Counter(causes).most_common(1)
        reply = replies[causes.index(cause)]
        calls = " ".join(call.arguments for call in reply.tool_calls)
        text = reply.text.strip() or reply.reasoning.strip() or calls
        sample = quoted(" ".join(text[-_SHOWN_CHARACTERS:].split()), _SHOWN_CHARACTERS)
        return (
            f"{self._all[False]:,} of the {self.which} {self._all.total():,} replies hold no "
            f"action, and none of them is counted. {cause}. One of them ends: {sample}"
        )


class Watch(Trial):
    """The same for a run that began well. It starts at any reply that holds no action.

    A model can be stuck in a few games, whereas a server that has gone wrong spoils them all. So
    the sample has one request from each game, and any action ends the watch. Requests from before
    its start do not count, since their replies may come from before the fault.

    The games in `stuck` went wrong while the server was seen to work. They are not sampled until
    they recover. A watch that passes adds its own.
    """

    enough = 1
    which = "latest"

    def __init__(self, stuck: set[str]) -> None:
        super().__init__()
        self._stuck = stuck
        self._sampled_games: set[str] = set()
        self._sent: set[Request] = set()

    @property
    def looks_bad(self) -> bool:
        return self._sampled[False] >= _FEWEST_GAMES_LOST

    def asked(self, request: Request, game: Game) -> None:
        self._sent.add(request)
        task_id = game.item.task_id
        is_stuck = task_id in self._stuck and not has_action(game.turns[-1])
        if not is_stuck and task_id not in self._sampled_games:
            self._sampled_games.add(task_id)
            super().asked(request, game)

    def holds(self, request: Request, played: Played) -> bool:
        if request in self._sent and has_action(played.turn):
            self._awaited.add(request)
            self._stuck.update(self._held_games)
        self._sent.discard(request)
        return super().holds(request, played)


def has_action(turn: Turn) -> bool:
    return turn.fault not in ("no_action", "cut_off")


def _likely_cause(reply: Reply) -> str:
    if error := (reply.raw_finish or {}).get("error"):
        return f"The server rejects what the model wrote, and says {error}"
    if reply.finish == "repetition":
        return "The model repeats itself: check its chat template and the sampling settings"
    if reply.finish == NO_REASON:
        return f"They have no finish reason, as in Ollama when a model repeats ({IF_NO_REASONS})"
    if ending_of(reply.finish) != "whole":
        return (
            f"They are cut off (finish reason {quoted(reply.finish)}): raise max_tokens in "
            "--sampling, the server's context, for MLX --answer-tokens, or in Inspect --max-tokens"
        )
    if reply.tool_calls:
        return (
            f"They call a tool, {quoted(reply.tool_calls[0].name)}: the tools are experiment and "
            "submit, and --presentation tools offers them"
        )
    if not visible_text(reply).strip():
        return (
            "They are blank, or all thought: check the server's chat template, and its reasoning "
            "parser (--reasoning-parser in vLLM)"
        )
    return "The model writes no action as JSON: check its chat template, or try --guided"
