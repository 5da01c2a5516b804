"""Checks that turn a caller's numbers, NumPy's included, into Python's own."""

import math
import operator
from numbers import Real
from typing import Any

import numpy as np


def real(value: Any, what: str, least: float = -math.inf) -> float:
    """A finite float. Arithmetic in the caller's own type could wrap around, as uint8 does."""
    if not isinstance(value, float | Real | np.bool_) or not math.isfinite(value):
        raise ValueError(f"{what} has the value {value!r}, which is no finite number")
    if float(value) < least:
        raise ValueError(f"{what} is at least {least:g}, not {value}")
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
