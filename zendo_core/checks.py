"""Checks of what callers hand to the core, so that kernels, which check nothing, get sound data."""

import operator
from numbers import Real
from typing import SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Ints


def checked_label(label: object, what: str = "a label") -> bool:
    """True or False, for a Boolean, a 1 or a 0 of any numeric type."""
    if label is True or label is False:
        return label
    if not isinstance(label, np.bool_ | Real) or label not in (True, False):
        raise ZendoError(f"{what} is True or False, not {quoted(label)}")
    return bool(label)


def checked_indexes(indexes: ArrayLike, count: int, what: str) -> Ints:
    """A list of whole numbers from 0 up to `count`. `what` names the things, in the plural."""
    array = np.asarray(indexes)
    if array.size and (array.dtype.kind not in "iu" or array.ndim != 1):
        raise ZendoError(f"{what} are given by a list of whole numbers")
    if (is_outside := (array < 0) | (array >= count)).any():
        raise ZendoError(f"{what} are numbered 0 to {count - 1}, not {array[is_outside][0]}")
    return array.astype(np.int64)


def whole_number(value: SupportsIndex, what: str, least: int | None = None) -> int:
    """A Python integer, for one of Python's or NumPy's."""
    try:
        number = operator.index(value)
    except TypeError:
        raise ZendoError(f"{what} must be a whole number, not {quoted(value)}") from None
    if least is not None and number < least:
        raise ZendoError(f"{what} must be at least {least}, not {number}")
    return number


def checked_seed(seed: SupportsIndex) -> int:
    """Any whole number, as the 63 bits that kernels take."""
    return whole_number(seed, "a seed") % 2**63
