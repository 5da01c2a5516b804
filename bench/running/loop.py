"""Keep a back end busy with games, record what it answers, and stop cleanly."""

import logging
import signal
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from zbench.formats.records import FullDecision
from zbench.players.faults import is_limit, is_overflow
from zbench.players.protocol import Backend, Failure, Reply, Request
from zbench.players.retrying import Call, Retrier
from zbench.running.early_stop import Trial, Watch, has_action
from zbench.running.recording import Recording
from zbench.running.reply_checks import Handling
from zbench.running.signals import deferred_signals
from zbench.running.text_game import TextGame
from zendo_core import Item, ZendoError

GIVE_UPS_IN_A_ROW = 3

StopKind = Literal["failures", "refused", "no_action", "disk", "signal"]

log = logging.getLogger("zbench")


@dataclass
class Tally:
    """How far a run has come.

    Attributes:
        planned: The games of the run.
        finished: Those that have ended, before a resume too.
        wins: Those that were won.
        decisions: The decisions made since this start.
        tokens: The tokens of their replies, as the player counts them.
        streamed: About how many tokens have come since this start, of unfinished replies too.
        first_request: After a dry run, what the player would be sent first, if a game is left.
    """

    planned: int
    finished: int = 0
    wins: int = 0
    decisions: int = 0
    tokens: int = 0
    streamed: int = 0
    first_request: Any = field(default=None, repr=False)

    @classmethod
    def of(cls, text_games: Sequence[TextGame]) -> Self:
        outcomes = [each.outcome for each in text_games]
        return cls(len(outcomes), len(outcomes) - outcomes.count(None), outcomes.count("win"))


class RunStopped(ZendoError):
    """A run ended early. All that it finished is recorded, and the same call resumes it.

    Args:
        cause: Why, in words. It is the error's message.
        kind: "failures" if calls kept failing, "refused" if none can work, "no_action" if nearly
            all replies held no action, "disk" if the disk is full, or "signal".
        number: The signal that stopped it, or 0. It is kept as `signal_number`.

    Example:
        >>> import zbench
        >>> try:
        ...     zbench.run(lambda messages: "I do not know.", "shy.jsonl")
        ... except zbench.RunStopped as stop:
        ...     print(stop.kind)
        no_action
    """

    def __init__(self, cause: str, kind: StopKind = "failures", number: int = 0) -> None:
        super().__init__(cause)
        self.kind = kind
        self.signal_number = number


class Loop:
    """Plays games to their ends, with up to `batch` of them waiting for a reply."""

    def __init__(
        self,
        backend: Backend,
        recording: Recording,
        items: Sequence[Item],
        handling: Handling,
    ) -> None:
        self._backend = backend
        self._recording = recording
        self._handling = handling
        self._is_scripted = getattr(backend, "scripted", False)
        self._edited_source = recording.edited_source(backend.settings)
        check = None if self._is_scripted else self._check
        self._calls = Retrier(backend, handling.retries, check, 3600 * handling.wait_hours)
        text_games = [recording.text_game(item) for item in items]
        self._tally = Tally.of(text_games)
        self._waiting = deque(each for each in text_games if not each.outcome)
        self._asked: dict[Request, TextGame] = {}
        self._give_ups = 0
        self._has_decisions = any(not turn.given for each in text_games for turn in each.game.turns)
        is_trusted = self._is_scripted or handling.keep_going
        self._trial = None if is_trusted else Trial(holds_all=not self._has_decisions)
        self._stuck: set[str] = set()
        self._last_failure = ""
        self._signals: list[int] = []
        self._stopped: RunStopped | None = None
        if not self._is_scripted:
            recording.writer.set_room_aside()
        if hasattr(backend, "foresee"):
            backend.foresee(items)

    def run(self, progress: Callable[[Tally], None]) -> Tally:
        """Play every game, or raise `RunStopped`."""
        with deferred_signals() as self._signals:
            try:
                self._play(progress)
            finally:
                self._end_trial()
        progress(self._tally)
        left = self._tally.planned - self._tally.finished
        stop = self._reason_to_stop()
        if stop and (left or stop.kind == "disk"):
            raise stop
        if left:
            raise RunStopped(f"{left} games are unfinished, after: {self._last_failure}")
        return self._tally

    def _play(self, progress: Callable[[Tally], None]) -> None:
        while (self._waiting or self._asked) and not self._reason_to_stop():
            self._tally.streamed = getattr(self._backend, "streamed", 0)
            progress(self._tally)
            self._ask()
            self._take(self._calls.collect())
        self._take(self._calls.collect_in_flight())  # whatever was finished meanwhile

    def _reason_to_stop(self) -> RunStopped | None:
        if (writer := self._recording.writer).failure:
            return RunStopped(f"cannot write {writer.path}: {writer.failure}", "disk")
        if self._signals:
            number = self._signals[0]
            return RunStopped(f"stopped by {signal.Signals(number).name}", "signal", number)
        return self._stopped

    def _stop(self, cause: str, kind: StopKind) -> None:
        self._stopped = self._stopped or RunStopped(cause, kind)

    def _ask(self) -> None:
        while self._waiting and len(self._asked) < self._handling.batch:
            text_game = self._waiting.popleft()
            request = text_game.request()
            self._asked[request] = text_game
            if self._trial:
                self._trial.asked(request, text_game.game)
            self._calls.start(request, text_game.game.item.task_id)

    def _check(self, call: Call, result: Reply | Failure) -> Reply | Failure:
        checked = self._recording.checks.playable(result, self._asked[call.request], self._handling)
        if isinstance(result, Reply) and isinstance(checked, Failure):
            self._recording.set_aside(call.label, result, checked.cause)
        return checked

    def _take(self, ended: Iterable[tuple[Call, Reply | Failure]]) -> None:
        for call, result in ended:
            text_game = self._asked.pop(call.request)
            if isinstance(result, Failure):
                self._failed(call, result)
                continue
            if self._is_scripted:
                self._write(text_game.game.item, text_game.decide(result), result)
            else:
                self._play_model_reply(text_game, call, result)
            self._give_ups = 0
            self._has_decisions = True
            if not text_game.outcome:
                self._waiting.appendleft(text_game)

    def _play_model_reply(self, text_game: TextGame, call: Call, reply: Reply) -> None:
        played = self._recording.checks.play(reply, text_game, self._handling)
        decision = played.decision
        decision.latency = round(call.latency, 3)
        decision.tries = call.tries
        decision.throttled = call.throttled
        decision.source = self._edited_source
        is_suspect = not (has_action(played.turn) or is_overflow(reply))
        if is_suspect and not (self._trial or self._handling.keep_going):
            self._trial = Watch(self._stuck)
        trial = self._trial
        if not (trial and trial.holds(call.request, played)):
            self._write(played.item, decision, reply)
        if trial and trial.is_passed:
            self._end_trial()
        elif trial and trial.is_failed and not self._stopped:
            self._stop(trial.explanation(), "no_action")

    def _end_trial(self) -> None:
        """Write the decisions that waited for the trial, or set them aside."""
        trial, self._trial = self._trial, None
        if not (trial and trial.held):
            return
        if trial.is_passed or not trial.looks_bad:
            for item, decision, reply, _ in trial.held:
                self._write(item, decision, reply)
            return
        self._stop(trial.explanation(), "no_action")
        cause = f"the {trial.which} replies held no action"
        for played in trial.held:
            self._recording.set_aside(played.item.task_id, played.reply, cause)

    def _write(self, item: Item, decision: FullDecision, reply: Reply) -> None:
        self._recording.write(item, decision)
        self._tally.decisions += 1
        self._tally.tokens += reply.tokens
        if decision.outcome:
            self._tally.finished += 1
            self._tally.wins += decision.outcome == "win"

    def _failed(self, call: Call, failure: Failure) -> None:
        self._last_failure = failure.cause
        if is_limit(failure):
            self._last_failure += " (--wait-hours waits out a limit)"
        if self._trial:
            self._trial.failed(call.request)
        if failure.kind == "fatal":
            self._stop(self._last_failure, "refused")
            return
        log.warning(f"{call.label}: {failure.cause}; the game stays unfinished")
        # On a resume the games that failed before come first, and must not stop all the rest.
        self._waiting.rotate(1)
        self._give_ups += failure.is_transient or not self._has_decisions
        if self._give_ups >= GIVE_UPS_IN_A_ROW:
            self._stop(f"the player keeps failing: {self._last_failure}", "failures")
