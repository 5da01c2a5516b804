"""From a column's cells to dimensions: yes/no, a category, a number, or a list."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from zbench.asking.engine.dimension import Dimension, key_of
from zbench.asking.tables import kinds, quantities
from zbench.asking.tables.kinds import Kind
from zbench.asking.tables.quantities import CellError
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Wires

log = logging.getLogger("zbench")

MAX_LIST_ITEMS = 200
_SERIAL = re.compile(r"\d{16,}")
"""More digits than a float keeps."""
_MOSTLY = 0.9
_SHORT_WORDS = frozenset(["no", "ok", "on", "up"])


@dataclass(frozen=True)
class Column:
    title: str
    kind: Kind
    dimensions: list[tuple[Dimension, Wires]]
    """Each with its code for each of the column's distinct cells."""
    unknown: list[str]
    """The cells that are taken as unknown."""


class ColumnReader:
    """Reads the distinct `cells` of one column. `fields` go to every `Dimension`."""

    def __init__(self, title: str, cells: list[str], delimiter: str, **fields: Any) -> None:
        self._title = title
        self._cells = cells
        self._delimiter = delimiter
        self._fields = fields
        self._known = [cell for cell in cells if cell.casefold() not in kinds.UNKNOWN]

    def plain_kind(self) -> Kind:
        """The kind of its cells at face value."""
        return kinds.plain_kind(kinds.without_gaps(self._known))

    def as_given(self, kind: Kind) -> Column:
        if kind == "category":
            return self._categories(self._known, key_of)
        if kind == "list":
            return self._lists(self._known)
        stated = kinds.without_gaps(self._known)
        return self._flags(stated) if kind == "yes/no" else self._numbers(stated)

    def guessed(self) -> Column:
        """The column, of the kind that its cells suggest."""
        self._known = [cell for cell in self._known if cell not in kinds.UNKNOWN_IF_GUESSED]
        stated = kinds.without_gaps(self._known)
        if "" in self._cells and stated and kinds.are_ticks(stated):
            ticks = dict.fromkeys(stated, 0) | {"": 1}
            return self._column("yes/no", [(self._dimension("flag"), ticks)])
        if "" in self._cells and len(stated) == 1:
            only = quoted(stated[0])
            self._warn(
                f"it tells nothing: it has only {only}, and an empty cell is unknown, not no"
            )
        kind = kinds.plain_kind(stated)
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
        return self._lists_or_prose() if kind == "list" else self.as_given(kind)

    def _lists_or_prose(self) -> Column:
        """Free text has commas and semicolons too, but far more distinct items between them."""
        items = {key_of(item) for cell in self._known for item in kinds.items_of(cell)}
        if len(items) > MAX_LIST_ITEMS:
            self._warn(
                f"left out, as free text or lists of over {MAX_LIST_ITEMS} items; "
                "--show gives it with the result"
            )
            return Column(self._title, "list", [], [])
        return self._lists(self._known)

    def _flags(self, stated: list[str]) -> Column:
        for cell in stated:
            if cell.casefold() not in kinds.FLAGS:
                raise CellError(cell, "is neither yes nor no")
        codes = {cell: kinds.FLAGS[cell.casefold()] for cell in stated}
        return self._column("yes/no", [(self._dimension("flag"), codes)])

    def _numbers(self, stated: list[str], warn: bool = False) -> Column:
        numbers, firsts, codes = np.unique(
            quantities.read_numbers(stated, self._delimiter), return_index=True, return_inverse=True
        )
        values = [stated[first] for first in firsts.tolist()]
        code_of = dict(zip(stated, codes.tolist(), strict=True))
        if warn and len(values) < len(stated):
            self._warn_of_merged_codes(values, code_of)
        dimension = self._dimension("number", values=values, numbers=numbers)
        return self._column("number", [(dimension, code_of)])

    def _categories(self, known: list[str], key: Callable[[str], str]) -> Column:
        spellings = _spellings(known, key)
        place = {own: code for code, own in enumerate(spellings)}
        dimension = self._dimension("category", values=list(spellings.values()))
        return self._column("category", [(dimension, {cell: place[key(cell)] for cell in known})])

    def _lists(self, known: list[str]) -> Column:
        items = _spellings([item for cell in known for item in kinds.items_of(cell)], key_of)
        if len(items) > MAX_LIST_ITEMS:
            cause = f"is in a column of lists, which has at most {MAX_LIST_ITEMS} items"
            raise CellError(known[-1], f"{cause}; --show or --ignore keeps it from being asked")
        held = {cell: set(map(key_of, kinds.items_of(cell))) for cell in known}
        flags = [
            (
                self._dimension("flag", item=item),
                {cell: int(key not in own) for cell, own in held.items()},
            )
            for key, item in items.items()
        ]
        return self._column("list", flags)

    def _dimension(self, kind: Any, **own: Any) -> Dimension:
        return Dimension(self._title, kind, **own, **self._fields)

    def _column(self, kind: Kind, coded: Sequence[tuple[Dimension, Mapping[str, int]]]) -> Column:
        """A cell without a code is unknown, and a column of only such cells has no dimension."""
        dimensions = []
        for dimension, code_of in coded:
            unknown = len(dimension.values)
            if code_of:
                codes = np.array([code_of.get(cell, unknown) for cell in self._cells], np.int32)
                dimensions.append((dimension, codes))
        gaps = [cell for cell in self._cells if cell not in coded[0][1]] if coded else []
        return Column(self._title, kind, dimensions, gaps)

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
        log.warning(f"{self._title}: {text}")


def _case_matters(variants: Sequence[str]) -> bool:
    """It does in a symbol, such as Mb, and where the capitals are not those of ordinary writing."""
    if len(variants[0]) <= 2 and variants[0].casefold() not in _SHORT_WORDS:
        return True
    return any(
        each not in (each.lower(), each.upper(), each.title(), each.capitalize())
        for each in variants
    )


def _spellings(values: Sequence[str], key: Callable[[str], str]) -> dict[str, str]:
    """Each value's first spelling, under its key."""
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(key(value), value)
    return first
