"""Tell from a column's cells whether it holds yes/no, numbers, lists or categories."""

import re
from collections.abc import Sequence
from typing import Literal

from zbench.asking.engine.dimension import key_of
from zbench.asking.tables.quantities import are_numbers

Kind = Literal["yes/no", "category", "number", "list"]

UNKNOWN = frozenset(["", "?", "n/a", "#n/a"])
"""In any column, and in any letter case."""
UNKNOWN_IF_GUESSED = frozenset(["NA", "NaN", "nan", "NULL", "<NA>"])
"""What R, pandas and databases write. Under a kind that is given, NA can be North America."""
FLAGS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), 0),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), 1),
}
"""The code of each way to write yes or no."""
_TICKS = frozenset(["x", "\u2713", "\u2714", "\u2705", "yes", "y", "true", "1"])
_CROSSES = frozenset("\u2717\u2718\u274c\u2610\u25cb.")
_GAP = re.compile(r"unknown|nan?|null|[-\u2013\u2014]+|#[a-z/0]+[!?]", re.IGNORECASE)


def without_gaps(known: list[str]) -> list[str]:
    """Without such cells as "-". They may be real among words, but not among numbers."""
    stated = [cell for cell in known if cell[-1].isdigit() or not _GAP.fullmatch(cell)]
    return stated or known


def are_ticks(stated: Sequence[str]) -> bool:
    """Whether a column's filled cells all say yes: in a known way, or as one mark."""
    if all(cell.casefold() in _TICKS for cell in stated):
        return True
    mark, *others = stated
    is_mark = len(mark) <= 2 and not any(map(str.isalnum, mark))
    return is_mark and not others and mark[0] not in _CROSSES and not _GAP.fullmatch(mark)


def plain_kind(cells: Sequence[str]) -> Kind:
    """The kind of a column's known cells, taking each at face value.

    Dialogues of version 1 were held on columns of these kinds, so it must not change.
    """
    if all(cell.casefold() in FLAGS for cell in cells):
        return "yes/no"
    if are_numbers(cells):
        return "number"
    if any(";" in cell or "|" in cell for cell in cells):
        return "list"
    # Commas also stand in places and dates, whose cells all have as many parts, or hold numbers.
    lists = [items_of(cell) for cell in cells]
    items = [key_of(item) for own in lists for item in own]
    varies = len({len(own) for own in lists}) > 1 and len(set(items)) < len(items)
    return "list" if varies and not any(item[0].isdigit() for item in items) else "category"


def items_of(cell: str) -> list[str]:
    """The items of a list. "none" is the empty one."""
    separator = r"[;|]" if re.search(r"[;|]", cell) else ","
    parts = (part.strip() for part in re.split(separator, cell))
    return [part for part in parts if part and part.casefold() != "none"]
