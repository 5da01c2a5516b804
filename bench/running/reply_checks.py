"""Decide whether a reply may be played. One that may not is kept beside the run, and counted."""

import contextlib
import dataclasses
import logging
import time
from collections import Counter
from pathlib import Path

import msgspec

from zbench.files.lines import MAX_LINE_BYTES
from zbench.formats.served import ServedNames, in_words
from zbench.players.answers import visible_text
from zbench.players.endings import ending_of
from zbench.players.faults import judged
from zbench.players.protocol import Failure, Reply
from zbench.players.retrying import Call
from zbench.running.text_game import TextGame
from zendo_core.errors import quoted

MOST_DOUBTED = 20
"""After so many replies that point to a wrong set-up, and no good one, asking again is a waste."""
_KEPT_CHARACTERS = 1 << 20
_REST_OF_A_RECORD = 1 << 18

log = logging.getLogger("zbench")


@dataclasses.dataclass(frozen=True)
class Handling:
    """How a run treats its player. A resume may change any of it."""

    batch: int
    retries: int
    keep_going: bool = False
    allow_model_change: bool = False
    count_overflow: bool = False
    wait_hours: float = 0.0


class Screen:
    """Stands between a model and the games. FILE.unplayed gets what it holds back."""

    def __init__(self, run: Path, served: ServedNames, handling: Handling) -> None:
        self.path = run.with_name(run.name + ".unplayed")
        self._served = served
        self._handling = handling
        self._admitted = 0
        self._doubted = 0
        self._unplayed: Counter[str] = Counter()
        self._cut_off: Counter[str] = Counter()

    def check(self, call: Call, result: Reply | Failure, text_game: TextGame) -> Reply | Failure:
        """The reply to play, or why there is none."""
        handling = self._handling
        outcome = playable(result, text_game, handling.keep_going, handling.count_overflow)
        if isinstance(outcome, Reply):
            outcome = another_model(outcome, self._served, handling.allow_model_change) or outcome
        if isinstance(outcome, Failure):
            return self._refused(call, result, outcome) if isinstance(result, Reply) else outcome
        self._admitted += 1
        if ending_of(outcome.finish) != "whole":
            self._cut_off[outcome.finish] += 1
        return shortened(outcome, text_game)

    def _refused(self, call: Call, reply: Reply, failure: Failure) -> Failure:
        cause = failure.cause.partition(" (--")[0]
        if failure.kind == "overflow":  # its counts differ from game to game
            cause = "the server dropped part of the prompt"
        self.set_aside(call.label, reply, cause)
        self._doubted += ending_of(reply.finish) == "unknown"
        if self._doubted >= MOST_DOUBTED and not self._admitted:
            return Failure(failure.cause, "fatal")
        return failure

    def set_aside(self, task_id: str, reply: Reply, cause: str) -> None:
        self._unplayed[cause] += 1
        entry = {"task_id": task_id, "time": round(time.time(), 3), "cause": cause, "reply": reply}
        with contextlib.suppress(OSError), self.path.open("ab") as file:
            file.write(msgspec.json.encode(entry) + b"\n")

    def report(self) -> None:
        """Say how many replies were cut off or not played, and why."""
        if self._cut_off:
            reasons = [f"{n:,} by {quoted(finish)}" for finish, n in self._cut_off.most_common(9)]
            log.warning(f"replies that were cut off, and not read: {', '.join(reasons)}")
        for cause, count in self._unplayed.most_common(9):
            log.warning(f"replies that were not played, kept in {self.path}: {count:,} as {cause}")


def another_model(reply: Reply, served: ServedNames, is_allowed: bool) -> Failure | None:
    """Why a reply under another name than the earlier ones is not played."""
    expected = served.expected()
    if not (reply.model and expected) or reply.model in expected:
        return None
    change = f"the server answered as {in_words(expected)}, and now as {in_words([reply.model])}"
    if not is_allowed:
        return Failure(f"{change} (--allow-model-change accepts that)", "fatal")
    if reply.model not in served.seen:
        log.warning(change)
    return None


def playable(
    result: Reply | Failure, text_game: TextGame, keep_going: bool, count_overflow: bool
) -> Reply | Failure:
    """What `judged` gives, in the form in which this game is to record it."""
    if isinstance(result, Reply) and (shortening := text_game.shortening(result)):
        result = Failure(shortening, "overflow")
    # A first prompt that does not fit is no doing of the model's.
    reply = judged(result, keep_going, count_overflow and bool(text_game.game.turns))
    if isinstance(reply, Failure) or ending_of(reply.finish) == "whole":
        return reply
    # The first presentation knows only three reasons for a cut-off, and its reading is frozen.
    plain = dataclasses.replace(reply, finish="length")
    return reply if text_game.read(reply) == text_game.read(plain) else plain


def shortened(reply: Reply, text_game: TextGame) -> Reply | Failure:
    """The reply, shortened if a run file's line cannot hold it and its move stays the same."""
    if _fits(reply):
        return reply
    text = reply.text if len(reply.text) <= _KEPT_CHARACTERS else visible_text(reply)
    short = dataclasses.replace(
        reply,
        text=text[-_KEPT_CHARACTERS:],
        reasoning=reply.reasoning.strip()[-_KEPT_CHARACTERS:],
        attached=None,
        dropped=(*reply.dropped, "the start of the reply"),
    )
    subject = f"the reply is over the {MAX_LINE_BYTES >> 20} MB that a run file's line can hold"
    if not _fits(short) or text_game.read(short) != text_game.read(reply):
        return Failure(subject, "request")
    log.warning(f"{text_game.game.item.task_id}: {subject}; only its end is kept")
    return short


def _fits(reply: Reply) -> bool:
    # The rule in a tool call is stored a second time, in the turn.
    size = len(msgspec.json.encode([reply, reply.tool_calls]))
    return size + _REST_OF_A_RECORD <= MAX_LINE_BYTES
