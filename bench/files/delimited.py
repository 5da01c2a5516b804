"""Split delimited text into rows of cells, and find its delimiter."""

import contextlib
import csv
import io
import itertools
from collections.abc import Callable, Iterable, Iterator

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.headers import HeaderTest, NumberedRow, known_header
from zbench.files.storage import MAX_FILE_BYTES, with_newlines

DELIMITERS = ",;\t|"
OPENING_ROWS = 200
"""The delimiter and the header are told from this many rows."""
BLANK = " \t\xa0\u200b\ufeff\x1a\r\n"
_RUNS_ON = "a cell runs on over other rows; is a quotation mark left open?"
_END = "\0"
"""Put after the last line. No text holds it, so a cell that does has run past the end."""


def split_rows(
    text: str,
    delimiter: str,
    path: AnyPath,
    first_line: int = 1,
    on_doubt: Callable[[FileError], None] | None = None,
) -> Iterator[NumberedRow]:
    """Every row, with its cells as they stand.

    A quotation mark that is never closed is an error. `on_doubt` is told of each cell that is
    valid, but seems to have swallowed other rows.
    """
    if '"' not in text and delimiter != " ":  # str.split takes 0.6 of the time of csv.reader
        plain = with_newlines(text).split("\n")
        yield from enumerate((line.split(delimiter) for line in plain), first_line)
        return
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    lines = itertools.chain(io.StringIO(text, newline=""), ["\n", _END])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    is_spaced = _is_spaced(text[:200].partition("\n")[0], delimiter)
    line = first_line
    for cells in reader:
        next_line = first_line + reader.line_num
        if cells == [_END]:
            return
        if next_line > line + 1:
            if _END in cells[-1]:
                raise FileError(Place(path, line), _RUNS_ON)
            if on_doubt and _hides_rows(cells, delimiter, is_spaced):
                on_doubt(FileError(Place(path, line), _RUNS_ON))
        yield line, cells
        line = next_line


def filled_rows(rows: Iterable[NumberedRow]) -> Iterator[NumberedRow]:
    """The rows that hold anything, with their cells trimmed."""
    for line, cells in rows:
        trimmed = [cell.strip(BLANK) for cell in cells]
        if any(trimmed):
            yield line, trimmed


def best_delimiter(text: str, is_header: HeaderTest) -> str:
    """The delimiter that gives a known header, then most rows as wide as it, then most columns."""
    sample = text[: 1 << 18]

    def fit(delimiter: str) -> tuple[bool, int, int]:
        rows: list[NumberedRow] = []
        with contextlib.suppress(FileError):
            every_row = filled_rows(split_rows(sample, delimiter, ""))
            rows.extend(itertools.islice(every_row, OPENING_ROWS))
        if not rows:
            return False, 0, 0
        _, header = rows[known_header(rows, is_header)]
        matching = sum(len(cells) == len(header) > 1 for _, cells in rows)
        return is_header(header), matching, len(header)

    return max(DELIMITERS, key=fit)


def _hides_rows(cells: list[str], delimiter: str, file_is_spaced: bool) -> bool:
    """Whether each line of a row that spans several would be a whole row without its quotes.

    Prose has a space after each comma, so it looks like rows only in a file that has those too.
    """
    lines = [line for line in delimiter.join(cells).splitlines() if line.strip()]
    if len(lines) < 2 or any(line.count(delimiter) != len(cells) - 1 for line in lines):
        return False
    longest = max(cells, key=lambda cell: len(cell.splitlines()))
    return file_is_spaced or not _is_spaced(longest, delimiter)


def _is_spaced(text: str, delimiter: str) -> bool:
    return text.count(f"{delimiter} ") == text.count(delimiter) > 0
