"""From a column's cells to dimensions: yes/no, a category, a number, or a list."""

import logging
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from zbench.players.asking.dimension import Dimension, key_of
from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Wires

log = logging.getLogger("zbench")

MAX_LIST_ITEMS = 200
UNKNOWN = frozenset(["", "?", "n/a", "#n/a", "na"])
_FLAGS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), 0),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), 1),
}
_TICKS = ("x", "\u2713", "\u2714", "yes", "y", "true", "1")
_GAP = re.compile(r"unknown|nan?|null|[-\u2013\u2014]+|#[a-z/0]+[!?]", re.IGNORECASE)
_MARKS = re.compile(r"^[$€£¥]\s*|\s*[%€]$|(?<=\d)[\s'\u2019](?=\d{3}\b)")
"""Currency and percent signs, and spaces or apostrophes between thousands."""
_POINTED_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?", re.ASCII)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE | re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)


class CellError(ZendoError):
    def __init__(self, cell: str, cause: str) -> None:
        super().__init__(f"{quoted(cell)} {cause}")
        self.cell, self.cause = cell, cause


def read_column(
    cells: Sequence[str], kind: str | None, delimiter: str, **fields: Any
) -> list[tuple[Dimension, Wires]]:
    """Each dimension with its codes. `fields` go to every `Dimension`."""
    distinct: dict[str, int] = {}
    rows = np.array([distinct.setdefault(cell, len(distinct)) for cell in cells])
    known = [cell for cell in distinct if cell.casefold() not in UNKNOWN]
    # Among words these may be real values; among numbers or yes and no, they are gaps.
    stated = [cell for cell in known if not _GAP.fullmatch(cell)]
    is_guessed, kind = kind is None, kind or _guess_kind(stated or known)
    if is_guessed and "" in distinct and known and all(c.casefold() in _TICKS for c in known):
        log.warning(f"{fields['attribute']}: an empty cell is unknown; write no if that is meant")
    if stated and kind in ("yes/no", "number"):
        known = stated
    if not known:
        return []

    def coded(dimension: Dimension, code_of: dict[str, int]) -> tuple[Dimension, Wires]:
        return dimension, np.array(
            [code_of.get(cell, len(dimension.values)) for cell in distinct], np.int32
        )[rows]

    if kind == "yes/no":
        if odd := [cell for cell in known if cell.casefold() not in _FLAGS]:
            raise CellError(odd[0], "is neither yes nor no")
        return [
            coded(
                Dimension(kind="flag", **fields), {cell: _FLAGS[cell.casefold()] for cell in known}
            )
        ]
    if kind == "number":
        numbers, firsts, codes = np.unique(
            read_numbers(known, delimiter), return_index=True, return_inverse=True
        )
        if is_guessed:
            _warn_of_merged_codes(known, firsts[codes].tolist(), fields["attribute"])
        dimension = Dimension(
            kind="number", values=[known[k] for k in firsts], numbers=numbers, **fields
        )
        return [coded(dimension, dict(zip(known, codes.tolist(), strict=True)))]
    if kind == "category":
        values = _spellings(known)
        place = {key: k for k, key in enumerate(values)}
        return [
            coded(
                Dimension(kind="category", values=list(values.values()), **fields),
                {cell: place[key_of(cell)] for cell in known},
            )
        ]
    items = _spellings([item for cell in known for item in _items(cell)])
    if len(items) > MAX_LIST_ITEMS:
        raise CellError(
            known[-1], f"is in a column of lists, which has at most {MAX_LIST_ITEMS} items"
        )
    held = {cell: set(map(key_of, _items(cell))) for cell in known}
    return [
        coded(
            Dimension(kind="flag", item=item, **fields),
            {cell: int(key not in own) for cell, own in held.items()},
        )
        for key, item in items.items()
    ]


def read_numbers(cells: Sequence[str], delimiter: str) -> list[float]:
    """Commas group thousands if they all can, and are decimal points if not."""
    bare = [_bare(cell) for cell in cells]
    with_comma = [cell for cell in bare if "," in cell]
    groups = bool(with_comma) and all(map(_THOUSANDS.fullmatch, with_comma))
    if groups and delimiter != "," and not any("." in cell for cell in bare):
        cell = cells[bare.index(with_comma[0])]
        raise CellError(
            cell, "could have a decimal comma or a thousands mark; use a point, or no mark"
        )
    numbers = []
    for cell, text in zip(cells, bare, strict=True):
        if with_comma and not groups and _POINTED_THOUSANDS.fullmatch(text):
            text = text.replace(".", "")
        text = text.replace(",", "" if groups else ".")
        if not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
            raise CellError(cell, "is no number")
        numbers.append(float(text))
    return numbers


def _warn_of_merged_codes(cells: Sequence[str], firsts: Sequence[int], attribute: str) -> None:
    """Postcodes and versions look like numbers, but to them a zero matters."""
    for cell, first in zip(cells, (cells[k] for k in firsts), strict=True):
        if cell != first and cell.strip("0") == first.strip("0"):
            log.warning(
                f"{attribute}: {quoted(first)} and {quoted(cell)} are taken to be one number; "
                'in the TOML file, give the column kind = "category" or "number"'
            )
            return


def _bare(cell: str) -> str:
    return _MARKS.sub("", cell).replace("\u2212", "-")


def _guess_kind(known: Sequence[str]) -> str:
    if all(cell.casefold() in _FLAGS for cell in known):
        return "yes/no"
    are_numbers = all(
        _NUMBER.fullmatch(text.replace(",", "."))
        or _THOUSANDS.fullmatch(text)
        or _POINTED_THOUSANDS.fullmatch(text)
        for text in map(_bare, known)
    )
    if are_numbers and sum(any(mark in cell for cell in known) for mark in "$€£¥") < 2:
        return "number"
    if any(";" in cell or "|" in cell for cell in known):
        return "list"
    # Commas also stand in places and dates, whose cells all have as many parts, or hold numbers.
    lists = [_items(cell) for cell in known]
    items = [key_of(item) for own in lists for item in own]
    varies = len({len(own) for own in lists}) > 1 and len(set(items)) < len(items)
    return "list" if varies and not any(item[0].isdigit() for item in items) else "category"


def _items(cell: str) -> list[str]:
    parts = (part.strip() for part in re.split(r"[;|]" if re.search(r"[;|]", cell) else ",", cell))
    return [part for part in parts if part and part.casefold() != "none"]


def _spellings(values: Sequence[str]) -> dict[str, str]:
    """Each value's first spelling, under a key that ignores case and spacing."""
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(key_of(value), value)
    return first
