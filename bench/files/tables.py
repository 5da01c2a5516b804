"""Delimited tables, as spreadsheets save them."""

import contextlib
import csv
import io
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.storage import read_text
from zendo_core.errors import quoted

MAX_COLUMNS = 1000
_DELIMITERS = ",;\t|"
_ROWS_TO_SNIFF = 200
_BLANK = " \t\xa0\u200b\ufeff\x1a\r\n"

Row = tuple[int, list[str]]
"""A row's line in the file, and its cells."""


@dataclass(frozen=True)
class Table:
    path: AnyPath
    header_line: int
    columns: list[str]
    rows: list[Row]
    delimiter: str


def column_key(name: str) -> str:
    """One spelling for "Task ID", "task-id" and "task_id"."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def read_table(
    path: AnyPath, max_rows: int, is_header: Callable[[list[str]], bool] | None = None
) -> Table:
    """Read a table, skipping titles and empty rows and columns.

    Without `is_header`, or if no row satisfies it, the header is the first row that is no title.
    """
    text, delimiters, skipped = read_text(path), _DELIMITERS, 0
    if hint := re.match(r'"?sep=(.)"?[^\r\n]*(\r\n|\r|\n)', text, re.IGNORECASE):
        text, delimiters, skipped = text[hint.end() :], hint[1], 1
    sample = text[: 1 << 18]
    delimiter = max(delimiters, key=lambda candidate: _fit(sample, candidate, is_header))
    rows = _rows(text, delimiter, path, skipped)
    opening = list(itertools.islice(rows, _ROWS_TO_SNIFF))
    if not opening:
        raise FileError(Place(path, 1), "the table is empty")
    start = _header_position(opening, is_header)
    line, header = opening[start]
    if not header[0] and any(
        cells[0] and not cells[0].isdigit() for _, cells in opening[start + 1 :]
    ):
        header = ["(first column)", *header[1:]]
    named = [column for column, name in enumerate(header) if name]
    if len(named) > MAX_COLUMNS:
        raise FileError(Place(path, line), f"a table has at most {MAX_COLUMNS:,} columns")
    for key, count in Counter(column_key(header[column]) for column in named).items():
        if count > 1:
            name = next(name for name in header if name and column_key(name) == key)
            raise FileError(Place(path, line), f"two columns are named {quoted(name)}")
    body: list[Row] = []
    for number, cells in itertools.chain(opening[start + 1 :], rows):
        if cells != header:
            body.append((number, _fitted(cells, header, named, Place(path, number), line)))
        if len(body) > max_rows:
            raise FileError(Place(path, number), f"a table has at most {max_rows:,} rows")
    if not body:
        raise FileError(Place(path, line), "the table has no rows under its header")
    return Table(path, line, [header[column] for column in named], body, delimiter)


def _fitted(
    cells: list[str], header: list[str], named: list[int], place: Place, header_line: int
) -> list[str]:
    if len(cells) == len(named) == len(header):
        return cells
    if len(cells) <= named[-1] or any(cells[len(header) :]):
        raise FileError(
            place, f"the row has {len(cells)} cells, but the header has {named[-1] + 1}"
        )
    # An unnamed first column of whole numbers is the index that pandas and R write.
    for column, (name, cell) in enumerate(zip(header, cells, strict=False)):
        if cell and not name and not (column == 0 and cell.isdigit()):
            raise FileError(
                place,
                f"column {column + 1} holds {quoted(cell)}, but has no name on line {header_line}",
            )
    return [cells[column] for column in named]


def _rows(text: str, delimiter: str, path: AnyPath, skipped: int = 0) -> Iterator[Row]:
    lines = itertools.chain(io.StringIO(text, newline=""), ["\n", "\0"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = skipped + 1
    try:
        for row in reader:
            if row == ["\0"]:  # no text holds one, so no quotation ran past the end
                return
            if skipped + reader.line_num > line and any(
                _swallowed(cell, delimiter, len(row)) for cell in row
            ):
                raise csv.Error("a cell runs on over other rows")
            if any(cells := [cell.strip(_BLANK) for cell in row]):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise FileError(Place(path, line), f"{error}; is a quotation mark left open?") from None


def _swallowed(cell: str, delimiter: str, width: int) -> bool:
    """Whether a cell of several lines holds the file's end, or what looks like a whole row."""
    return "\0" in cell or any(
        line.count(delimiter) >= max(width - 1, 3) for line in cell.splitlines()[1:]
    )


def _fit(
    sample: str, delimiter: str, is_header: Callable[[list[str]], bool] | None
) -> tuple[bool, int, int]:
    """How well a delimiter explains the text: a known header, rows as wide as it, their width."""
    rows: list[Row] = []
    with contextlib.suppress(FileError):
        rows.extend(itertools.islice(_rows(sample, delimiter, ""), _ROWS_TO_SNIFF))
    if not rows:
        return False, 0, 0
    header = rows[_header_position(rows, is_header)][1]
    matching = sum(len(cells) == len(header) > 1 for _, cells in rows)
    return bool(is_header and is_header(header)), matching, len(header)


def _header_position(rows: list[Row], is_header: Callable[[list[str]], bool] | None) -> int:
    for position, (_, cells) in enumerate(rows):
        if is_header and is_header(cells):
            return position
    filled = [sum(map(bool, cells)) for _, cells in rows]
    # A title fills a cell or two, or starts with a label such as "Exported:".
    usual = statistics.median_high(filled)
    enough = min(max(filled), max(2, usual // 2 + 1))
    return next(
        position
        for position, count in enumerate(filled)
        if count >= enough and (count >= usual or not rows[position][1][0].endswith(":"))
    )
