"""The one retry loop: call a back end again after a transient failure, waiting longer each time."""

import heapq
import itertools
import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from zbench.players.endings import NO_REASON, ending_of
from zbench.players.protocol import Backend, Failure, Reply, Request
from zendo_core.errors import quoted

FIRST_WAIT = 0.5
MAX_WAIT = 60.0
MAX_RETRY_AFTER = 900.0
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


Screening = Callable[[Call, Reply], Reply | Failure]


def doubt(reply: Reply, trusting: bool = False) -> Failure | None:
    """Why this may be the server's fault in the shape of a reply, or None if it is the model's.

    With `trusting`, only a reply that the server admits to have given up on is doubted.
    """
    ending = ending_of(reply.finish)
    if ending == "abandoned":
        return Failure(f"the server gave up on the reply (finish reason {quoted(reply.finish)})")
    if trusting:
        return None
    if ending == "unknown":
        return Failure(
            f"the finish reason {quoted(reply.finish)} is not known to mean a whole reply "
            "(--whole-reason says that it does; --keep-going counts such replies as cut off)"
        )
    if reply.finish == NO_REASON and not reply.tokens:
        return Failure("the reply ended with no finish reason and no count of tokens")
    if reply.tool_calls or reply.text.strip():
        return None
    has_thought = bool(reply.reasoning.strip())
    if ending == "whole" and has_thought:
        return Failure(
            "the reply is all in the reasoning field (--reasoning-parser, in vLLM, must suit the "
            "model; --keep-going counts such replies against it)"
        )
    # A model can spend all its tokens on a thought that the server does not show.
    has_run_out = ending == "cut_off" and (has_thought or reply.tokens)
    return None if has_run_out else Failure("the reply is empty")


class Retrier:
    """Passes requests to a back end, and hands back only replies and final failures.

    Each reply goes through `screen`. If that makes a failure of it, it is treated as any other.
    """

    def __init__(
        self,
        backend: Backend,
        retries: int,
        screen: Screening | None = lambda _, reply: doubt(reply) or reply,
    ) -> None:
        self._backend = backend
        self._retries = retries
        self._screen = screen
        self._in_flight: dict[Request, Call] = {}
        self._delayed: list[tuple[float, int, Call]] = []
        """A heap, by the time of the next try."""
        self._order = itertools.count()

    def start(self, request: Request, label: str) -> None:
        self._send(Call(request, label))

    def collect(self) -> Iterator[tuple[Call, Reply | Failure]]:
        """Work or wait for a moment, and give the calls that have ended, which may be none."""
        while self._delayed and self._delayed[0][0] <= time.monotonic():
            self._send(heapq.heappop(self._delayed)[2])
        if self._delayed and not self._in_flight:
            time.sleep(max(0.0, min(_LONGEST_SLEEP, self._delayed[0][0] - time.monotonic())))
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
            if self._screen and isinstance(result, Reply):
                result = self._screen(call, result)
            if isinstance(result, Failure) and result.is_transient and call.tries <= self._retries:
                self._delay(call, result)
            else:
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

    def _delay(self, call: Call, failure: Failure) -> None:
        # Jitter keeps a batch that failed together from returning together.
        jitter = 1 - call.request.seed % 100 / 400
        backoff = min(MAX_WAIT, FIRST_WAIT * 2 ** min(call.tries - 1, 16))
        wait = max(jitter * backoff, min(failure.retry_after, MAX_RETRY_AFTER))
        log.warning(f"{call.label}: {failure.cause}; trying again in {wait:.1f} s")
        heapq.heappush(self._delayed, (time.monotonic() + wait, next(self._order), call))
