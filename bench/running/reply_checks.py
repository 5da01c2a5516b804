"""Decide whether a reply may be played. One that may not is kept beside the run, and counted."""

import contextlib
import dataclasses
import logging
import time
from collections import Counter
from pathlib import Path

import msgspec

from zbench.files.lines import MAX_LINE_BYTES
from zbench.formats.served import ServedNames, listed
from zbench.players.answers import visible_text
from zbench.players.endings import ending_of
from zbench.players.protocol import Failure, Reply
from zbench.players.retrying import doubt
from zbench.running.text_game import TextGame
from zendo_core.errors import quoted

MOST_DOUBTED = 20
"""After so many replies that point to a wrong set-up, and no good one, asking again is a waste."""
_KEPT_CHARACTERS = 1 << 20
_REST_OF_A_RECORD = 1 << 18

log = logging.getLogger("zbench")


class Screen:
    """Stands between a model and the games. FILE.unplayed gets what it holds back."""

    def __init__(
        self, run: Path, served: ServedNames, keep_going: bool, allow_model_change: bool
    ) -> None:
        self.path = run.with_name(run.name + ".unplayed")
        self.allow_model_change = allow_model_change
        self._served = served
        self._keep_going = keep_going
        self._admitted = 0
        self._doubted = 0
        self._unplayed: Counter[str] = Counter()
        self._cut_off: Counter[str] = Counter()

    def check(self, task_id: str, reply: Reply) -> Failure | None:
        """Why the reply must not be played, or None."""
        failure = doubt(reply, trusting=self._keep_going) or self._another_model(reply)
        ending = ending_of(reply.finish)
        if failure is None:
            self._admitted += 1
            if ending != "whole":
                self._cut_off[reply.finish] += 1
            return None
        self.set_aside(task_id, reply, failure.cause.partition(" (--")[0])
        self._doubted += ending == "unknown" or (ending == "whole" and bool(reply.reasoning))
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

    def _another_model(self, reply: Reply) -> Failure | None:
        expected = self._served.expected()
        if not (reply.model and expected) or reply.model in expected:
            return None
        change = f"the server answered as {listed(expected)}, and now as {listed([reply.model])}"
        if not self.allow_model_change:
            return Failure(f"{change} (--allow-model-change accepts that)", "fatal")
        if reply.model not in self._served.seen:
            log.warning(change)
        return None


def plainly_cut_off(reply: Reply, text_game: TextGame) -> Reply:
    """The reply, under a finish reason that keeps a cut-off one from being read.

    The first presentation knows only three such reasons, and its reading is frozen.
    """
    if ending_of(reply.finish) == "whole":
        return reply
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
