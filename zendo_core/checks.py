"""Checks of what callers hand to the core, so that kernels, which check nothing, get sound data."""

import operator
from collections.abc import Iterable
from numbers import Real
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Flags, Ints


def checked_label(label: object, what: str = "a label") -> bool:
    """True or False, for a Boolean, a 1 or a 0 of any numeric type."""
    if label is True or label is False:
        return label
    if not isinstance(label, np.bool_ | Real) or label not in (True, False):
        raise ZendoError(f"{what} is True or False, not {quoted(label)}")
    return bool(label)


def checked_labels(labels: ArrayLike) -> Flags:
    """A new Boolean array, for an array of what `checked_label` takes."""
    array = _array_of(labels, "labels")
    if array.dtype.kind not in "biuf":
        suspects: Iterable[object] = np.asarray(labels, object).ravel()
    elif array.dtype.kind != "b":
        suspects = array[(array != 0) & (array != 1)]
    else:
        suspects = ()
    for label in suspects:
        checked_label(label)
    return array.astype(bool, order="C")


def checked_indexes(indexes: ArrayLike, count: int, what: str) -> Ints:
    """Whole numbers from 0 up to `count`. `what` names the things numbered, in the plural."""
    array = _array_of(indexes, what)
    if not array.size:
        return np.zeros(array.shape, np.int64)
    if array.dtype.kind not in "iu":
        raise ZendoError(f"{what} are given by whole numbers, not by values of type {array.dtype}")
    numbers = np.ascontiguousarray(array, np.int64)
    if numbers.view(np.uint64).max() >= count:  # a negative number is a huge one in this view
        wrong = array[(array < 0) | (array >= count)].flat[0]
        raise ZendoError(f"{what} are numbered 0 to {count - 1}, not {wrong}")
    return numbers.reshape(array.shape)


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


def _array_of(values: ArrayLike, what: str) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(values)
    except ValueError:
        raise ZendoError(f"{what} must form an array, with rows of one length") from None
