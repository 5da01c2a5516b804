"""Find a table's header among its opening rows, below any titles."""

import re
import statistics
from collections.abc import Sequence

NumberedRow = tuple[int, list[str]]
"""A row's line in the file, and its cells."""

_VALUE = re.compile(r"[$€£¥]?[+-]?[\d.,]*\d%?|yes|no|true|false", re.IGNORECASE)
"""A cell that is more likely a value than the name of a column."""
_YEAR = re.compile(r"(18|19|20)\d\d")
_GAP = re.compile(r"|\?|-+|n/?a|nan|none|null|unknown", re.IGNORECASE)


def first_full_row(rows: Sequence[NumberedRow]) -> int:
    """The position of the first row that is no title.

    A title fills a cell or two, or starts with a label such as "Exported:". A header may leave
    its first column unnamed, as pandas and R do.
    """
    has_first_column = bool(rows[-1][1][0])
    filled = [
        len(cells) if has_first_column and all(cells[1:]) else sum(map(bool, cells))
        for _, cells in rows
    ]
    usual = statistics.median_high(filled)
    enough = min(max(filled), max(2, usual // 2 + 1))
    return next(
        position
        for position, count in enumerate(filled)
        if count >= enough and (count >= usual or not rows[position][1][0].endswith(":"))
    )


def header_position(rows: Sequence[NumberedRow]) -> int:
    """The first full row; or the next, if the first has gaps and the next is plainly a header."""
    position = first_full_row(rows)
    if position + 1 == len(rows):
        return position
    upper_names = set(rows[position][1]) - {""}
    has_gaps = len(upper_names) < sum(map(bool, rows[position + 1][1]))
    return position + 1 if has_gaps and columns_headed(rows, position + 1) else position


def columns_headed(rows: Sequence[NumberedRow], position: int) -> int:
    """In how many columns a row has a word above nothing but numbers, or yes and no.

    It is 0 if the row holds a value, or a word that comes again further down its column.
    """
    headed = 0
    for column, cell in enumerate(rows[position][1]):
        below = _known_below(rows, position, column)
        if _VALUE.fullmatch(cell) or cell in below or (below and _GAP.fullmatch(cell)):
            return 0
        headed += len(below) > 1 and all(map(_VALUE.fullmatch, below))
    return headed


def looks_like_data(rows: Sequence[NumberedRow], position: int) -> bool:
    """Whether at least half of a row's cells are like those below them."""
    header = rows[position][1]
    if _counts_columns(header):
        return False
    others = [rows[position], *(row for row in rows[position + 1 :] if row[1] != header)]
    alike = 0
    for column, cell in enumerate(header):
        below = _known_below(others, 0, column)
        are_values = bool(below) and all(map(_VALUE.fullmatch, [cell, *below]))
        alike += cell in below or are_values
    return alike > 0 and 2 * alike >= sum(map(bool, header))


def _counts_columns(header: Sequence[str]) -> bool:
    """Whether a row's numbers are rising years, or number the columns as pandas does."""
    values = list(filter(_VALUE.fullmatch, header))
    if all(map(_YEAR.fullmatch, values)):
        return len(values) > 1 and values == sorted(set(values))
    counts = ([str(first + step) for step in range(len(values))] for first in (0, 1))
    return len(values) > 2 and values in counts


def _known_below(rows: Sequence[NumberedRow], position: int, column: int) -> list[str]:
    below = (cells[column] for _, cells in rows[position + 1 :] if column < len(cells))
    return [cell for cell in below if not _GAP.fullmatch(cell)]
