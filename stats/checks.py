"""Checks that turn a caller's numbers, NumPy's included, into Python's own."""

import math
import operator
from typing import Any


def real(value: Any, what: str) -> float:
    """A finite float. Arithmetic in the caller's own type could wrap around, as uint8 does."""
    if type(value) in (float, int) and math.isfinite(value):
        return float(value)
    kind = getattr(getattr(value, "dtype", None), "kind", "f")
    is_array = getattr(value, "ndim", 0) > 0
    if kind not in "biuf" or is_array or not hasattr(value, "__float__"):
        raise ValueError(f"{what} is {value!r}, which is not a real number")
    if getattr(value, "mask", False) or not math.isfinite(value):
        raise ValueError(f"{what} has the value {value}")
    return float(value)


def whole(value: Any, what: str, least: int = 1) -> int:
    if not hasattr(value, "__index__") or operator.index(value) < least:
        raise ValueError(f"{what} is a whole number from {least}, not {value!r}")
    return operator.index(value)


def share(value: Any, what: str) -> float:
    """A float from 0 to 1."""
    if not 0 <= (number := real(value, what)) <= 1:
        raise ValueError(f"{what} lies between 0 and 1, not at {value}")
    return number


def tail(confidence: float) -> float:
    """The chance that is left on each side of an interval."""
    if not 0 < real(confidence, "the confidence level") < 1:
        raise ValueError(f"the confidence level lies between 0 and 1, not at {confidence}")
    return (1 - float(confidence)) / 2
