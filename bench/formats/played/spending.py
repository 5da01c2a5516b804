"""What a game's decisions took, and who answered them, as far as their records say."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from zbench.formats.records import Decision
from zbench.players.usage import amount, cost, output_tokens


class Spending(Struct, frozen=True, gc=False):
    """Sums over a game's decisions. A sum is None unless every decision recorded its part."""

    prompt_tokens: float | None = None
    output_tokens: float | None = None
    """Reasoning and answer together, which is all that some servers report."""
    reasoning_tokens: float | None = None
    answer_tokens: float | None = None
    reported_cost: float | None = None
    """In the server's own currency."""
    reply_seconds: float | None = None
    retries: float | None = None
    spans: tuple[tuple[float, float], ...] | None = None
    """When each reply was asked for, and when it came."""
    free_retries: int = 0
    """The recorded retries in which the model may have failed: all that met no rate limit."""
    hosts: tuple[tuple[str, int], ...] = ()
    """The names under which the server answered, each with its number of replies."""


UNKNOWN = Spending()


def spending_of(decisions: Sequence[Decision]) -> Spending:
    if not decisions or (decisions[0].usage is None and decisions[0].latency is None):
        return UNKNOWN
    usages = [decision.usage or {} for decision in decisions]
    output, reasoning = map(known_sum, zip(*map(output_tokens, usages), strict=True))
    hosts = Counter(" at ".join(filter(None, (d.model, d.provider))) for d in decisions)
    spans = tuple(
        (decision.time - decision.latency, decision.time)
        for decision in decisions
        if decision.time is not None and decision.latency is not None and decision.latency >= 0
    )
    return Spending(
        prompt_tokens=known_sum(amount(usage.get("prompt_tokens")) for usage in usages),
        output_tokens=output,
        reasoning_tokens=reasoning,
        answer_tokens=None if output is None or reasoning is None else output - reasoning,
        reported_cost=known_sum(map(cost, usages)),
        reply_seconds=known_sum(amount(decision.latency) for decision in decisions),
        retries=known_sum(amount(d.tries - 1) if d.tries else None for d in decisions),
        spans=spans if len(spans) == len(decisions) else None,
        free_retries=sum(d.tries - 1 - d.throttled for d in decisions if d.tries),
        hosts=tuple((host, count) for host, count in hosts.items() if host),
    )


def known_sum(amounts: Iterable[float | None]) -> float | None:
    """None if any of the amounts is."""
    listed: list[Any] = list(amounts)
    return None if None in listed else math.fsum(listed)
