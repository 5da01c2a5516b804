"""Keep a back end busy with games, retry what fails, and stop cleanly."""

from __future__ import annotations

import logging
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from zbench.formats.records import Timing
from zbench.players.protocol import Backend, Failure, Reply, Request
from zbench.players.retrying import Call, Retrier
from zbench.running.conversation import Conversation
from zbench.running.recording import Recording
from zbench.running.signals import deferred_signals
from zendo_core import Game, ZendoError

GIVE_UPS_IN_A_ROW = 3

log = logging.getLogger("zbench")


@dataclass
class Tally:
    """How far a run has come."""

    planned: int
    finished: int = 0
    wins: int = 0
    decisions: int = 0
    """Made since this start, as are `tokens`."""
    tokens: int = 0


class RunStopped(ZendoError):
    """A run ended early. All that it finished is recorded, and the same call resumes it."""

    def __init__(
        self, cause: str, kind: Literal["failures", "refused", "disk", "signal"], number: int = 0
    ) -> None:
        super().__init__(cause)
        self.kind, self.signal_number = kind, number


class Loop:
    def __init__(
        self,
        backend: Backend,
        recording: Recording,
        conversations: Iterable[Conversation],
        batch: int,
        retries: int,
    ) -> None:
        self.recording, self.batch = recording, batch
        self.calls = Retrier(backend, retries)
        self.is_scripted = getattr(backend, "scripted", False)
        games = list(conversations)
        outcomes = [game.outcome for game in games]
        self.tally = Tally(len(games), len(games) - outcomes.count(None), outcomes.count("win"))
        self.waiting = deque(game for game in games if not game.outcome)
        self.asked: dict[Request, Conversation] = {}
        self.give_ups, self.has_decisions = 0, any(each.game.turns for each in games)
        self.last_failure = ""
        self.signals: list[int] = []
        self.stopped: RunStopped | None = None

    def run(self, progress: Callable[[Tally], None]) -> Tally:
        with deferred_signals() as self.signals:
            while (self.waiting or self.asked) and not self._reason_to_stop():
                progress(self.tally)
                self._ask()
                self._take(self.calls.collect())
            self._take(self.calls.collect_in_flight())  # whatever was finished meanwhile
        progress(self.tally)
        left, stop = self.tally.planned - self.tally.finished, self._reason_to_stop()
        if stop and (left or stop.kind == "disk"):
            raise stop
        if left:
            raise RunStopped(f"{left} games are unfinished, after: {self.last_failure}", "failures")
        return self.tally

    def _reason_to_stop(self) -> RunStopped | None:
        if (writer := self.recording.writer).failure:
            return RunStopped(f"cannot write {writer.path}: {writer.failure}", "disk")
        if self.signals:
            number = self.signals[0]
            return RunStopped(f"stopped by {signal.Signals(number).name}", "signal", number)
        return self.stopped

    def _ask(self) -> None:
        while self.waiting and len(self.asked) < self.batch:
            conversation = self.waiting.popleft()
            request = conversation.request()
            self.asked[request] = conversation
            self.calls.start(request, conversation.game.item.task_id)

    def _take(self, ended: Iterable[tuple[Call, Reply | Failure]]) -> None:
        for call, result in ended:
            conversation = self.asked.pop(call.request)
            if isinstance(result, Reply):
                self._answered(conversation, call, result)
            else:
                self._failed(conversation.game, result)

    def _answered(self, conversation: Conversation, call: Call, reply: Reply) -> None:
        timing = None if self.is_scripted else _timing(call)
        self.recording.play(conversation, call.request, reply, timing)
        self.give_ups, self.has_decisions = 0, True
        self.tally.decisions += 1
        self.tally.tokens += reply.tokens
        if conversation.outcome:
            self.tally.finished += 1
            self.tally.wins += conversation.outcome == "win"
        else:
            self.waiting.appendleft(conversation)

    def _failed(self, game: Game, failure: Failure) -> None:
        self.last_failure = failure.cause
        if failure.kind == "fatal":
            self.stopped = self.stopped or RunStopped(failure.cause, "refused")
        else:
            log.warning(f"{game.item.task_id}: {failure.cause}; the game stays unfinished")
            # On a resume the games that failed before come first, and must not stop all the rest.
            self.waiting.rotate(1)
            self.give_ups += failure.is_transient or not self.has_decisions
            if self.give_ups >= GIVE_UPS_IN_A_ROW:
                cause = f"the player keeps failing: {failure.cause}"
                self.stopped = self.stopped or RunStopped(cause, "failures")


def _timing(call: Call) -> Timing:
    return Timing(round(time.time(), 3), round(call.latency, 3), call.tries)
