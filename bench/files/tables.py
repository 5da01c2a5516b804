"""Delimited tables, as spreadsheets save them.

A table keeps each distinct text once, and its cells as numbers. So trimming and parsing are done
once a text, however often it occurs.
"""

import itertools
import logging
import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from zbench.files.delimited import BLANK, OPENING_ROWS, best_delimiter, filled_rows, split_rows
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.headers import HeaderTest, NumberedRow, column_key, guessed_header, known_header
from zbench.files.storage import read_text
from zendo_core.errors import quoted

log = logging.getLogger("zbench")

MAX_COLUMNS = 1000
UNNAMED = "(first column)"

Cells = NDArray[np.int32]


@dataclass(frozen=True, eq=False)
class Table:
    """The named columns of a file, without its titles and empty rows."""

    header: Place
    columns: list[str]
    delimiter: str
    lines: list[int]
    """Each row's line in the file."""
    texts: list[str]
    cells: Cells
    """`cells[column, row]` is a position in `texts`."""

    def place(self, row: int) -> Place:
        return Place(self.header.path, self.lines[row])

    def column(self, position: int) -> list[str]:
        """A column's cells."""
        return [self.texts[cell] for cell in self.cells[position].tolist()]

    def distinct(self, position: int) -> tuple[list[str], Cells]:
        """A column's texts in the order in which they first occur, and each row's among them."""
        cells = self.cells[position]
        first_rows = np.full(cells.max() + 1, len(cells), np.int32)
        np.minimum.at(first_rows, cells, np.arange(len(cells), dtype=np.int32))
        present = cells[np.sort(first_rows[first_rows < len(cells)])]
        places = np.empty_like(first_rows)
        places[present] = np.arange(len(present))
        return [self.texts[cell] for cell in present.tolist()], places[cells]


def counts_rows(cells: Iterable[str]) -> bool:
    """Whether cells count from 0 or 1, as the index that pandas and R write does."""
    rest = iter(cells)
    first = next(rest, "")
    return first in ("0", "1") and all(
        cell == str(number) for number, cell in enumerate(rest, int(first) + 1)
    )


def read_table(
    path: AnyPath, max_rows: int, is_header: HeaderTest | None = None, *, has_header: bool = True
) -> Table:
    """Read a table from a file or a pipe, skipping titles and empty rows and columns.

    A caller that knows its columns by name recognises the header with `is_header`, and then two
    different columns of one name are an error. Without a header, the columns are named
    "column 1", "column 2" and so on.
    """
    text = read_text(path)
    if hint := re.match(r'"?sep=(.)"?[^\r\n]*(\r\n|\r|\n)', text, re.IGNORECASE):
        text = text[hint.end() :]
    delimiter = hint[1] if hint else best_delimiter(text, is_header or (lambda _: False))
    on_doubt = _refuse if is_header else log.warning
    rows = split_rows(text, delimiter, path, 2 if hint else 1, on_doubt)
    opening = list(itertools.islice(filled_rows(rows), OPENING_ROWS))
    if not opening:
        raise FileError(Place(path, 1), "the table is empty")
    if has_header:
        start = known_header(opening, is_header) if is_header else guessed_header(opening, path)
        line, header = opening[start]
        opening = opening[start + 1 :]
    else:
        line = opening[0][0]
        header = [f"column {number}" for number in range(1, len(opening[0][1]) + 1)]
    place = Place(path, line)
    if sum(map(bool, header)) > MAX_COLUMNS:
        raise FileError(place, f"a table has at most {MAX_COLUMNS:,} columns")
    body = _body(itertools.chain(opening, rows), header, place)
    lines, texts, cells = _numbered(itertools.islice(body, max_rows), len(header))
    if not lines:
        raise FileError(place, "the table has no rows under its header")
    if extra := next(body, None):
        raise FileError(Place(path, extra[0]), f"a table has at most {max_rows:,} rows")
    table = Table(place, header, delimiter, lines, texts, cells)
    return _named_columns(table, may_rename=is_header is None)


def _refuse(doubt: FileError) -> None:
    raise doubt


def _body(rows: Iterable[NumberedRow], header: list[str], place: Place) -> Iterator[NumberedRow]:
    """The rows that hold anything and do not repeat the header, each as wide as the header."""
    width = len(header)
    needed = max(column for column, name in enumerate(header) if name) + 1
    for line, cells in rows:
        if len(cells) != width or cells[0].strip(BLANK) in ("", header[0]):
            cells = [cell.strip(BLANK) for cell in cells]
            if not any(cells) or cells == header:
                continue
            if len(cells) < needed or any(cells[width:]):
                raise FileError(
                    Place(place.path, line),
                    f"the row has {len(cells)} cells, but the header has {needed} "
                    f"(it is taken to be line {place.line})",
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells


def _numbered(body: Iterable[NumberedRow], width: int) -> tuple[list[int], list[str], Cells]:
    """The `lines`, `texts` and `cells` of a table of these rows. The empty text is number 0."""
    numbers: dict[str, int] = defaultdict(itertools.count(1).__next__, {"": 0})
    # These look up and store a whole row in one call each, in 0.6 of the time of np.fromiter.
    pack = struct.Struct(f"{width}i").pack
    packed = bytearray()
    lines: list[int] = []
    for line, row in body:
        lines.append(line)
        found = itemgetter(*row)(numbers)
        packed += pack(*found) if len(row) > 1 else pack(found)
    cells = np.frombuffer(packed, np.int32)
    texts = [text.strip(BLANK) for text in numbers]
    if texts != list(numbers):
        trimmed: dict[str, int] = {}
        renumbered = [trimmed.setdefault(text, len(trimmed)) for text in texts]
        cells = np.array(renumbered, np.int32)[cells]
        texts = list(trimmed)
    return lines, texts, cells.reshape(-1, width).T


def _named_columns(table: Table, may_rename: bool) -> Table:
    """The table without its empty columns, its index, and columns that are there twice."""
    place = table.header
    kept: dict[str, tuple[str, int]] = {}
    for column, name in enumerate(table.columns):
        if not name:
            if not table.cells[column].any() or (column == 0 and counts_rows(table.column(0))):
                continue
            if column > 0:
                row = int(table.cells[column].astype(bool).argmax())
                held = f"column {column + 1} holds {quoted(table.column(column)[row])}"
                raise FileError(table.place(row), f"{held}, but has no name on line {place.line}")
            name = UNNAMED
        if earlier := kept.get(column_key(name)):
            repeated = f"two columns are named {quoted(name)}"
            if np.array_equal(table.cells[earlier[1]], table.cells[column]):
                log.warning(f"{place}: {repeated} and hold the same; the second is left out")
                continue
            if not may_rename:
                raise FileError(place, repeated)
            names = (f"{name} {number}" for number in itertools.count(2))
            taken = {*kept, *map(column_key, table.columns)}
            name = next(each for each in names if column_key(each) not in taken)
            log.warning(f"{place}: {repeated}; the second is called {quoted(name)}")
        kept[column_key(name)] = name, column
    cells = np.ascontiguousarray(table.cells[[column for _, column in kept.values()]])
    return replace(table, columns=[name for name, _ in kept.values()], cells=cells)
