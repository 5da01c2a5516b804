"""Bisection. Importing scipy.optimize for it would add half a second to every command."""

from collections.abc import Callable


def threshold(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The least number at which a condition holds, given that it holds from there to `high`."""
    for _ in range(60):
        middle = (low + high) / 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high
