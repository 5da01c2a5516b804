"""What a game's decisions took, as far as their records say."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from zbench.formats.records import Decision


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


UNKNOWN = Spending()


def spending_of(decisions: Sequence[Decision]) -> Spending:
    if not decisions or (decisions[0].usage is None and decisions[0].latency is None):
        return UNKNOWN
    usages = [decision.usage or {} for decision in decisions]
    output, reasoning, answer = zip(*map(_output_tokens, usages), strict=True)
    spans = tuple(
        (decision.time - decision.latency, decision.time)
        for decision in decisions
        if decision.time is not None and decision.latency is not None and decision.latency >= 0
    )
    return Spending(
        prompt_tokens=_sum(_amount(usage.get("prompt_tokens")) for usage in usages),
        output_tokens=_sum(output),
        reasoning_tokens=_sum(reasoning),
        answer_tokens=_sum(answer),
        reported_cost=_sum(_amount(usage.get("cost")) for usage in usages),
        reply_seconds=_sum(_amount(decision.latency) for decision in decisions),
        retries=_sum(_amount(d.tries - 1) if d.tries else None for d in decisions),
        spans=spans if len(spans) == len(decisions) else None,
    )


def _output_tokens(usage: Mapping[str, Any]) -> tuple[float | None, float | None, float | None]:
    """All that the model wrote, its reasoning and its answer."""
    completion = _amount(usage.get("completion_tokens"))
    details = usage.get("completion_tokens_details")
    reasoning = _amount((details if isinstance(details, dict) else usage).get("reasoning_tokens"))
    if completion is None or reasoning is None:
        return completion, reasoning, None
    # The completion should include the reasoning. Where it does not, the total gives that away.
    prompt = _amount(usage.get("prompt_tokens")) or 0
    if reasoning > completion or usage.get("total_tokens") == prompt + completion + reasoning:
        return completion + reasoning, reasoning, completion
    return completion, reasoning, completion - reasoning


def _amount(value: Any) -> float | None:
    """A server may send anything under these names."""
    return value if type(value) in (int, float) and 0 <= value < 1e15 else None


def _sum(amounts: Iterable[float | None]) -> float | None:
    known = []
    for amount in amounts:
        if amount is None:
            return None
        known.append(amount)
    return math.fsum(known)
