"""From a column's cells to dimensions: yes/no, a category, a number, or a list."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from zbench.players.questioning.domain import Dimension, key_of
from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Wires

MAX_LIST_ITEMS = 200
UNKNOWN = frozenset(["", "?", "n/a", "#n/a"])
_FLAGS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), 0),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), 1),
}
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
    if not known:
        return []

    def coded(dimension: Dimension, code_of: dict[str, int]) -> tuple[Dimension, Wires]:
        return dimension, np.array(
            [code_of.get(cell, len(dimension.values)) for cell in distinct], np.int32
        )[rows]

    kind = kind or _guess_kind(known)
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
    with_comma = [cell for cell in cells if "," in cell]
    groups = bool(with_comma) and all(map(_THOUSANDS.fullmatch, with_comma))
    if groups and delimiter != "," and not any("." in cell for cell in cells):
        raise CellError(
            with_comma[0], "could have a decimal comma or a thousands mark; use a point, or no mark"
        )
    numbers = []
    for cell in cells:
        plain = cell.replace(",", "" if groups else ".")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise CellError(cell, "is no number")
        numbers.append(float(plain))
    return numbers


def _guess_kind(known: Sequence[str]) -> str:
    if all(cell.casefold() in _FLAGS for cell in known):
        return "yes/no"
    if all(
        _NUMBER.fullmatch(cell.replace(",", ".")) or _THOUSANDS.fullmatch(cell) for cell in known
    ):
        return "number"
    if any(";" in cell or "|" in cell for cell in known):
        return "list"
    # Commas also stand in ordinary text, so they make a list only if its items come again.
    items = [key_of(item) for cell in known for item in _items(cell)]
    return (
        "list"
        if any("," in cell for cell in known) and len(set(items)) < len(items)
        else "category"
    )


def _items(cell: str) -> list[str]:
    parts = (part.strip() for part in re.split(r"[;|]" if re.search(r"[;|]", cell) else ",", cell))
    return [part for part in parts if part and part.casefold() != "none"]


def _spellings(values: Sequence[str]) -> dict[str, str]:
    """Each value's first spelling, under a key that ignores case and spacing."""
    first: dict[str, str] = {}
    for value in values:
        first.setdefault(key_of(value), value)
    return first
