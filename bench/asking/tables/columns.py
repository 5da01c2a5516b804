"""From a column's cells to dimensions: yes/no, a category, a number, or a list."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from zbench.asking.engine.dimension import Dimension, key_of
from zbench.asking.tables import quantities
from zbench.asking.tables.quantities import CellError
from zendo_core.errors import quoted

log = logging.getLogger("zbench")

Kind = Literal["yes/no", "category", "number", "list"]
Coded = list[tuple[Dimension, Mapping[str, int]]]
"""Dimensions, each with the value that a cell stands for. Any other cell is unknown."""

UNKNOWN = frozenset(["", "?", "n/a", "#n/a"])
"""In any column, and in any letter case."""
_UNKNOWN_IF_GUESSED = frozenset(["NA", "NaN", "nan", "NULL", "<NA>"])
"""What R, pandas and databases write. Under a kind that is given, NA can be North America."""
_FLAGS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), 0),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), 1),
}
"""The code of each way to write yes or no."""
_TICKS = frozenset(["x", "\u2713", "\u2714", "\u2705", "yes", "y", "true", "1"])
_CROSSES = frozenset("\u2717\u2718\u274c\u2610\u25cb.")
_GAP = re.compile(r"unknown|nan?|null|[-\u2013\u2014]+|#[a-z/0]+[!?]", re.IGNORECASE)
MAX_LIST_ITEMS = 200
_SERIAL = re.compile(r"\d{16,}")
"""More digits than a float keeps."""
_MOSTLY = 0.9
_SHORT_WORDS = frozenset(["no", "ok", "on", "up"])


class ColumnReader:
    """Reads the distinct `cells` of one column, into dimensions.

    `flag` is the column as a yes/no dimension. Any other kind gets its context and wording.
    """

    def __init__(self, flag: Dimension, cells: list[str], delimiter: str) -> None:
        self._flag = flag
        self._has_empty = "" in cells
        self._delimiter = delimiter
        self._known = _known(cells)

    def as_given(self, kind: Kind) -> Coded:
        if kind == "category":
            return self._categories(self._known, key_of)
        if kind == "list":
            return self._lists(may_be_prose=False)
        stated = _without_gaps(self._known)
        return self._flags(stated) if kind == "yes/no" else self._numbers(stated)

    def guessed(self) -> Coded:
        """The column, of the kind that its cells suggest."""
        self._known = [cell for cell in self._known if cell not in _UNKNOWN_IF_GUESSED]
        stated = _without_gaps(self._known)
        if self._has_empty and stated and _are_ticks(stated):
            return [(self._flag, dict.fromkeys(stated, 0) | {"": 1})]
        if self._has_empty and len(stated) == 1:
            cause = f"it has only {quoted(stated[0])}, and an empty cell is unknown, not no"
            self._warn(f"it tells nothing: {cause}")
        kind = plain_kind(stated)
        if kind == "number" and quantities.has_some_percentages(stated):
            self._warn("read as categories, since only some of its numbers have a %")
            return self._categories(stated, str)
        if kind == "number" and any(map(_SERIAL.fullmatch, stated)):
            return self._categories(stated, str)
        if kind == "number" or len(quantities.units_of(stated)) == 1:
            if cell := quantities.check_points(stated, self._delimiter):
                self._warn(f"the point in {quoted(cell)} is taken as decimal, not for thousands")
            return self._numbers(stated, warn=True)
        if kind == "category":
            self._warn_if_nearly_numbers(stated)
            return self._categories(self._known, self._careful_key())
        return self._lists(may_be_prose=True) if kind == "list" else self._flags(stated)

    def _flags(self, stated: list[str]) -> Coded:
        for cell in stated:
            if cell.casefold() not in _FLAGS:
                raise CellError(cell, "is neither yes nor no")
        return [(self._flag, {cell: _FLAGS[cell.casefold()] for cell in stated})]

    def _numbers(self, stated: list[str], warn: bool = False) -> Coded:
        numbers, firsts, codes = np.unique(
            quantities.read_numbers(stated, self._delimiter), return_index=True, return_inverse=True
        )
        values = [stated[first] for first in firsts.tolist()]
        code_of = dict(zip(stated, codes.tolist(), strict=True))
        if warn and len(values) < len(stated):
            self._warn_of_merged_codes(values, code_of)
        return [(replace(self._flag, kind="number", values=values, numbers=numbers), code_of)]

    def _categories(self, known: list[str], key: Callable[[str], str]) -> Coded:
        spellings = _spellings(known, key)
        place = {own: code for code, own in enumerate(spellings)}
        dimension = replace(self._flag, kind="category", values=list(spellings.values()))
        return [(dimension, {cell: place[key(cell)] for cell in known})]

    def _lists(self, may_be_prose: bool) -> Coded:
        """A flag for each item. Prose has commas too, but far more distinct items between them."""
        items = _spellings([item for cell in self._known for item in _items_of(cell)], key_of)
        if len(items) > MAX_LIST_ITEMS and may_be_prose:
            cause = f"as free text or lists of over {MAX_LIST_ITEMS} items"
            self._warn(f"left out, {cause}; --show gives it with the result")
            return []
        if len(items) > MAX_LIST_ITEMS:
            cause = f"is in a column of lists, which has at most {MAX_LIST_ITEMS} items"
            raise CellError(self._known[-1], f"{cause}; --show or --ignore leaves it unasked")
        held = {cell: set(map(key_of, _items_of(cell))) for cell in self._known}
        return [
            (replace(self._flag, item=item), {cell: int(key not in held[cell]) for cell in held})
            for key, item in items.items()
        ]

    def _careful_key(self) -> Callable[[str], str]:
        """A key under which Red and red are one value, but mW and MW are two."""
        variants: dict[str, dict[str, None]] = defaultdict(dict)
        for cell in self._known:
            variants[key_of(cell)][" ".join(cell.split())] = None
        cased = {key: list(own) for key, own in variants.items() if len(own) > 1}
        apart = {key for key, own in cased.items() if _case_matters(own)}
        for keys, how in ((apart, "two values"), (cased.keys() - apart, "one value")):
            if keys:
                first, second, *_ = cased[min(keys)]
                self._warn(f"{quoted(first)} and {quoted(second)} are taken to be {how}")
        return lambda cell: " ".join(cell.split()) if key_of(cell) in apart else key_of(cell)

    def _warn_of_merged_codes(self, values: list[str], code_of: Mapping[str, int]) -> None:
        """Postcodes and versions look like numbers, but to them a zero matters."""
        for cell, code in code_of.items():
            first = values[code]
            if cell != first and cell.strip("0") == first.strip("0"):
                self._warn(
                    f"{quoted(first)} and {quoted(cell)} are taken to be one number; "
                    'in the TOML file, give the column kind = "category" or "number"'
                )
                return

    def _warn_if_nearly_numbers(self, stated: list[str]) -> None:
        if units := quantities.units_of(stated):
            self._warn(f"read as categories, since it has both {units[0]} and {units[1]} as units")
            return
        sample = stated[:1000]
        words = [cell for cell in sample if not quantities.is_number(cell)]
        if words and len(words) <= (1 - _MOSTLY) * len(sample):
            self._warn(f"read as categories, since {quoted(words[0])} is no number")

    def _warn(self, text: str) -> None:
        log.warning(f"{self._flag.attribute}: {text}")


def _without_gaps(known: list[str]) -> list[str]:
    """Without such cells as "-". They may be real among words, but not among numbers."""
    stated = [cell for cell in known if cell[-1].isdigit() or not _GAP.fullmatch(cell)]
    return stated or known


def _are_ticks(stated: Sequence[str]) -> bool:
    """Whether a column's filled cells all say yes: in a known way, or as one mark."""
    if all(cell.casefold() in _TICKS for cell in stated):
        return True
    mark, *others = stated
    is_mark = len(mark) <= 2 and not any(map(str.isalnum, mark))
    return is_mark and not others and mark[0] not in _CROSSES and not _GAP.fullmatch(mark)


def plain_kind(cells: Sequence[str]) -> Kind:
    """The kind of a column, taking each of its cells at face value.

    Dialogues of version 1 were held on columns of these kinds, so it must not change.
    """
    cells = _without_gaps(_known(cells))
    if all(cell.casefold() in _FLAGS for cell in cells):
        return "yes/no"
    if quantities.are_numbers(cells):
        return "number"
    if any(";" in cell or "|" in cell for cell in cells):
        return "list"
    # Commas also stand in places and dates, whose cells all have as many parts, or hold numbers.
    lists = [_items_of(cell) for cell in cells]
    items = [key_of(item) for own in lists for item in own]
    varies = len({len(own) for own in lists}) > 1 and len(set(items)) < len(items)
    return "list" if varies and not any(item[0].isdigit() for item in items) else "category"


def _items_of(cell: str) -> list[str]:
    """The items of a list. "none" is the empty one."""
    separator = r"[;|]" if re.search(r"[;|]", cell) else ","
    parts = (part.strip() for part in re.split(separator, cell))
    return [part for part in parts if part and part.casefold() != "none"]


def _known(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.casefold() not in UNKNOWN]


def _case_matters(variants: Sequence[str]) -> bool:
    """It does in a symbol, such as Mb, and where the capitals are not those of ordinary writing."""
    if len(variants[0]) <= 2 and variants[0].casefold() not in _SHORT_WORDS:
        return True
    ordinary = (str.lower, str.upper, str.title, str.capitalize)
    return any(each not in (write(each) for write in ordinary) for each in variants)


def _spellings(values: Sequence[str], key: Callable[[str], str]) -> dict[str, str]:
    """Each value's first spelling, under its key."""
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(key(value), value)
    return first
