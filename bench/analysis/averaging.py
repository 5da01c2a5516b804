"""Means that may be undefined."""

import math
from collections.abc import Sequence


def mean(values: Sequence[float]) -> float | None:
    """The mean, which does not depend on the values' order; None if there is no value."""
    return math.fsum(values) / len(values) if values else None


def linearised(tops: Sequence[float], bottoms: Sequence[float]) -> list[float]:
    """Values whose mean is the ratio of the sums, with that ratio's spread (the delta method)."""
    if not (total := math.fsum(bottoms)):
        return []
    if set(bottoms) == {1}:
        return list(tops)
    ratio = math.fsum(tops) / total
    usual = total / len(bottoms)
    return [
        ratio + (top - ratio * bottom) / usual for top, bottom in zip(tops, bottoms, strict=True)
    ]
