"""Named fields of a table's rows as text, whether it is delimited or JSON Lines."""

import contextlib
import json
import sys
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import msgspec

from zbench.files.delimited import BLANK
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.headers import column_key
from zbench.files.lines import MAX_LINE_BYTES, read_records
from zbench.files.storage import decode_python_json
from zbench.files.streams import peek_text
from zbench.files.tables import MAX_COLUMNS, read_table
from zendo_core.errors import quoted

_ABSENT = object()


class Fields(NamedTuple):
    """Some of a file's columns."""

    header: Place
    names: list[str]
    """Those of all its columns."""
    lines: list[int]
    """Each row's line in the file."""
    columns: dict[str, list[str]]
    """The cells of each wanted column that it has, by the name that it was asked for."""


def delimited_fields(path: AnyPath, wanted: Collection[str], max_rows: int) -> Fields:
    """The header is the first row that has two of the wanted names."""
    keys = set(map(column_key, wanted))
    table = read_table(path, max_rows, lambda cells: len(keys & set(map(column_key, cells))) > 1)
    positions = {column_key(name): position for position, name in enumerate(table.columns)}
    present = [name for name in wanted if column_key(name) in positions]
    columns = {name: table.column(positions[column_key(name)]) for name in present}
    return Fields(table.header, table.columns, table.lines, columns)


def json_fields(path: AnyPath, wanted: Collection[str], max_rows: int) -> Fields:
    """A field that a row lacks is an empty cell. A name such as "doc.id" reaches into an object."""
    names: dict[str, None] = {}
    lines: list[int] = []
    columns: dict[str, list[str]] = {}
    for place, record in read_records(path, msgspec.json.Decoder(dict[str, Any]).decode):
        if len(lines) == max_rows:
            raise FileError(place, f"a table has at most {max_rows:,} rows")
        if len(names) < MAX_COLUMNS:
            names.update(dict.fromkeys(record))
        for name in wanted:
            value = _field(record, name, place)
            if value is not _ABSENT and name not in columns:
                columns[name] = [""] * len(lines)
            if name in columns:
                columns[name].append(_cell(value, name, place))
        lines.append(place.line or 0)
    return Fields(Place(path), list(names), lines, columns)


def first_record(path: AnyPath) -> dict[str, Any] | None:
    """A file's first line, if that is a JSON object. Nothing of a pipe is used up."""
    line = peek_text(path, MAX_LINE_BYTES).replace("\r", "\n").partition("\n")[0]
    with contextlib.suppress(ValueError, RecursionError):
        return decode_python_json(line.encode(), msgspec.json.Decoder(dict[str, Any]).decode)
    return None


def has_field(record: Mapping[str, Any], name: str, place: Place) -> bool:
    return _field(record, name, place) is not _ABSENT


def _field(record: Mapping[str, Any], name: str, place: Place) -> Any:
    """Names are matched as those of columns are. One that is spelled exactly so comes first."""
    if name in record:
        return record[name]
    key = column_key(name)
    alike = [each for each in record if column_key(each) == key]
    if len(alike) > 1:
        raise FileError(place, f"two fields are named {quoted(name)}")
    if alike:
        return record[alike[0]]
    outer, dot, inner = name.partition(".")
    nested = _field(record, outer, place) if dot else None
    return _field(nested, inner, place) if isinstance(nested, dict) else _ABSENT


def _cell(value: Any, name: str, place: Place) -> str:
    if value is None or value is _ABSENT:
        return ""
    if isinstance(value, dict):
        inner = f"{name}.{next(iter(value), 'value')}"
        raise FileError(place, f"{quoted(name)} is an object; name a part, such as {quoted(inner)}")
    if isinstance(value, list):
        raise FileError(place, f"{quoted(name)} is a list; a table has one value a row")
    return sys.intern(value.strip(BLANK) if isinstance(value, str) else json.dumps(value))
