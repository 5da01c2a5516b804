"""The one retry loop: call a back end again after a transient failure, waiting longer each time."""

import logging
import sched
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from zbench.players.faults import doubt, is_limit
from zbench.players.protocol import Backend, Failure, Reply, Request

FIRST_WAIT = 0.5
MAX_WAIT = 60.0
MAX_RETRY_AFTER = 900.0
_QUIET_SECONDS = 600.0
_LONGEST_SLEEP = 0.1
"""The caller looks at signals and shows progress between two sleeps."""

log = logging.getLogger("zbench")


@dataclass(slots=True)
class Call:
    """A request, with how it has fared."""

    request: Request
    label: str
    """Names it in warnings."""
    tries: int = 0
    started: float = 0.0
    latency: float = 0.0
    """The seconds that the latest try took."""
    throttled: int = 0
    """The tries that met a rate or usage limit, so that the model never saw them."""
    waited: float = 0.0
    """The seconds spent in waiting out such limits, which uses up no retry."""
    retries: int = 0


Screening = Callable[[Call, Reply | Failure], Reply | Failure]


def _undoubted(call: Call, result: Reply | Failure) -> Reply | Failure:
    return (doubt(result) or result) if isinstance(result, Reply) else result


def backoff(tries: int) -> float:
    return float(min(MAX_WAIT, FIRST_WAIT * 2 ** min(tries - 1, 16)))


class Retrier:
    """Passes requests to a back end, and hands back only replies and final failures.

    Each result goes through `screen`, which may make a failure of a reply or the reverse. A call
    waits out a rate or usage limit for up to `patience` seconds.
    """

    def __init__(
        self,
        backend: Backend,
        retries: int,
        screen: Screening | None = _undoubted,
        patience: float = 0.0,
    ) -> None:
        self._backend = backend
        self._retries = retries
        self._screen = screen
        self._patience = patience
        self._quiet_until = 0.0
        """A limit stops every call in flight, and is announced once for all."""
        self._in_flight: dict[Request, Call] = {}
        self._later_tries = sched.scheduler()

    def start(self, request: Request, label: str) -> None:
        self._send(Call(request, label))

    def collect(self) -> Iterator[tuple[Call, Reply | Failure]]:
        """Work or wait for a moment, and give the calls that have ended, which may be none."""
        next_try_in = self._later_tries.run(blocking=False)
        if next_try_in and not self._in_flight:
            time.sleep(min(next_try_in, _LONGEST_SLEEP))
        return self.collect_in_flight()

    def collect_in_flight(self) -> Iterator[tuple[Call, Reply | Failure]]:
        """As `collect`, but no try is begun."""
        if not self._in_flight:
            return
        answers = list(self._backend.collect())
        now = time.monotonic()
        for request, result in answers:
            call = self._in_flight.pop(request)
            call.latency = now - call.started
            if self._screen:
                result = self._screen(call, result)
            if isinstance(result, Reply) or not self._tries_again(call, result):
                yield call, result

    def ask(self, request: Request, label: str) -> Reply | Failure:
        """Wait for the answer to one request, when no other is open."""
        self.start(request, label)
        while True:
            for _, result in self.collect():
                return result

    def _send(self, call: Call) -> None:
        call.tries += 1
        call.started = time.monotonic()
        self._in_flight[call.request] = call
        self._backend.start(call.request)

    def _tries_again(self, call: Call, failure: Failure) -> bool:
        # Jitter keeps a batch that failed together from returning together.
        wait = (1 - call.request.seed % 100 / 400) * backoff(call.tries)
        patience = self._patience - call.waited
        call.throttled += is_limit(failure)
        if is_limit(failure) and max(wait, failure.retry_after) <= patience:
            wait = max(wait, failure.retry_after)
            call.waited += wait
            if (now := time.monotonic()) >= self._quiet_until:
                self._quiet_until = now + max(wait, _QUIET_SECONDS)
                limit = f"for up to {patience / 3600:.1f} hours"
                log.warning(f"{failure.cause}; asking again in {wait:,.0f} s, and {limit}")
        elif failure.is_transient and call.retries < self._retries:
            call.retries += 1
            wait = max(wait, min(failure.retry_after, MAX_RETRY_AFTER))
            log.warning(f"{call.label}: {failure.cause}; trying again in {wait:.1f} s")
        else:
            return False
        self._later_tries.enter(wait, 0, self._send, (call,))
        return True
