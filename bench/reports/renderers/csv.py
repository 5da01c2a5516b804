"""Rows as CSV, in which no text can become a spreadsheet's formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from zendo_core.errors import printable

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\n]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?(e[+-]?\d+)?%?", re.ASCII)
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell at one.
_INNER_FORMULA = re.compile(r"(?<=[;\t\n])(?=[ \"]*[=+\-@][^\s])")


class Sheet(NamedTuple):
    """A table for programs, whose cells are numbers, texts or None."""

    columns: Sequence[str]
    rows: Iterable[Iterable[object]]

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, object]]) -> "Sheet":
        """From rows by their columns' names. A row that lacks a column has an empty cell."""
        columns = list(dict.fromkeys(name for row in rows for name in row))
        return cls(columns, [list(map(row.get, columns)) for row in rows])


def render_rows(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """A header and rows. None is an empty cell, Booleans are 1 and 0, and numbers are exact."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(escape, columns))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def escape(text: str) -> str:
    """The text, with an apostrophe before whatever a spreadsheet would compute."""
    if _NUMBER.fullmatch(text):
        return text
    text = _INNER_FORMULA.sub("'", printable(text, keep_lines=True))
    return f"'{text}" if _FORMULA.match(text) else text


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return value if value is None or isinstance(value, int | float) else escape(str(value))
