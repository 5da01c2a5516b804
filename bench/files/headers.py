"""Find a table's header among its opening rows, below any titles."""

import logging
import re
import statistics
from collections.abc import Callable, Sequence

from zbench.files.errors import AnyPath, FileError, Place

log = logging.getLogger("zbench")

NumberedRow = tuple[int, list[str]]
"""A row's line in the file, and its cells."""
HeaderTest = Callable[[list[str]], bool]

_VALUE = re.compile(r"[$€£¥]?[+-]?[\d.,]*\d%?|yes|no|true|false", re.IGNORECASE)
"""A cell that is more likely a value than the name of a column."""
_YEAR = re.compile(r"(18|19|20)\d\d")
_GAP = re.compile(r"|\?|-+|n/?a|nan|none|null|unknown", re.IGNORECASE)


def column_key(name: str) -> str:
    """One spelling for "Task ID", "task-id" and "task_id"."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def known_header(rows: Sequence[NumberedRow], is_header: HeaderTest) -> int:
    """The position of the first row that passes the test, or else of the first that is no title."""
    passing = (position for position, (_, cells) in enumerate(rows) if is_header(cells))
    return next(passing, _first_full_row(rows))


def guessed_header(rows: Sequence[NumberedRow], path: AnyPath) -> int:
    """The position of the first row that is no title, with a warning if that is in doubt.

    If it has gaps and the next row is plainly a header, it only names groups of columns.
    """
    position = _first_full_row(rows)
    line, header = rows[position]
    below = rows[position + 1 :]
    headed = _columns_headed(below) if below else 0
    if headed and len(set(header) - {""}) < sum(map(bool, below[0][1])):
        place = Place(path, below[0][0])
        log.warning(f"{place}: this is taken as the header, and what is above as titles")
        return position + 1
    if _looks_like_data(header, below):
        cause = "this looks like data; if the table has no header, give --no-header"
        names = [column_key(name) for name in header if name]
        if len(set(names)) < len(names):
            raise FileError(Place(path, line), cause)
        log.warning(f"{Place(path, line)}: {cause}")
    elif headed > 1:
        place = Place(path, below[0][0])
        log.warning(f"{place}: this looks like a second header, but is taken as a row")
    return position


def _first_full_row(rows: Sequence[NumberedRow]) -> int:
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


def _columns_headed(rows: Sequence[NumberedRow]) -> int:
    """In how many columns the first row has a word above nothing but numbers, or yes and no.

    It is 0 if the row holds a value, or a word that comes again further down its column.
    """
    headed = 0
    for column, cell in enumerate(rows[0][1]):
        below = _known_cells(rows[1:], column)
        if _VALUE.fullmatch(cell) or cell in below or (below and _GAP.fullmatch(cell)):
            return 0
        headed += len(below) > 1 and all(map(_VALUE.fullmatch, below))
    return headed


def _looks_like_data(header: list[str], rows: Sequence[NumberedRow]) -> bool:
    """Whether at least half of a header's cells are like those in the rows below it."""
    if _counts_columns(header):
        return False
    others = [row for row in rows if row[1] != header]
    alike = 0
    for column, cell in enumerate(header):
        below = _known_cells(others, column)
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


def _known_cells(rows: Sequence[NumberedRow], column: int) -> list[str]:
    held = (cells[column] for _, cells in rows if column < len(cells))
    return [cell for cell in held if not _GAP.fullmatch(cell)]
