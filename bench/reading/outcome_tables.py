"""Outcome tables: who won which game, from any harness."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.fields import Fields, delimited_fields, first_record, has_field, json_fields
from zbench.files.headers import column_key
from zbench.files.streams import starts_as_json
from zbench.formats.played.arms import ONLY_TIER, Outcome
from zbench.reading.spellings import Spellings, folded
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.errors import ZendoError, one_of, quoted

MAX_ROWS = 1_000_000
_REQUIRED = ("task_id", "win")
_COLUMNS = (*_REQUIRED, "class", "tier", "family", "arm", "repeat", "seed")
_NAMES_IN_AN_ERROR = 40
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"}
"""How spreadsheets, R, pandas and databases write a missing value."""
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "win", "won", "correct", "pass", "passed"), 1.0),
    **dict.fromkeys(("false", "no", "n", "f", "loss", "lost", "incorrect", "fail", "failed"), 0.0),
}
_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0}
"""Inspect's: correct, partly correct, incorrect and no answer."""
_NUMBER = re.compile(r"(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?(\s?%)?", re.ASCII)
_SUMMARIES = ("total", "sum", "mean", "average", "overall")
_STANDARD_TIERS = {tier.casefold(): tier for tier in STANDARD.tiers}

T = TypeVar("T")


class Row(Struct, gc=False):
    """A game in a table. Its `repeat` is empty if it names none."""

    path: AnyPath
    line: int
    repeat: str
    outcome: Outcome

    @property
    def place(self) -> Place:
        return Place(self.path, self.line)


class OutcomeReader:
    """Reads tables whose names belong together.

    Args:
        columns: For some of zbench's columns, the name that the files have, or "" to ignore one.
        definition: The game whose tiers the tables have, if the user named one.
    """

    def __init__(
        self, columns: Mapping[str, str] | None, definition: GameDefinition | None
    ) -> None:
        self._given = _checked_columns(columns or {})
        taken = set(map(column_key, self._given.values()))
        own = {key: key for key in _COLUMNS if key in _REQUIRED or column_key(key) not in taken}
        self._names = {key: name for key, name in (own | self._given).items() if name}
        self._definition = definition
        self._spellings = {key: Spellings(key) for key in _COLUMNS}

    def is_table(self, path: AnyPath) -> bool:
        """Any file is an outcome table, except a log and JSON Lines that start as games do."""
        if _suffix(path) == ".eval":
            return False
        if not _is_json(path):
            return True
        record = first_record(path)
        if record is None or str(record.get("format")).startswith("zbench-"):
            return False
        fields = {key.lower(): value for key, value in record.items()}
        of_transcripts = [key in fields for key in ("rule", "seeds", "turns")]
        if has_field(record, self._names["win"], Place(path)):
            return not all(of_transcripts)
        kind = str(fields.get("type")).lower()
        return sum(of_transcripts) < 2 and kind not in ("header", "game", "decision", "hint")

    def read(self, path: AnyPath) -> dict[str, list[Row]]:
        """A table's rows, by the arm that they name. An arm with no name is ""."""
        read_fields = json_fields if _is_json(path) else delimited_fields
        fields = read_fields(path, set(self._names.values()), MAX_ROWS)
        columns = self._columns(fields)
        count = len(fields.lines)

        def names(key: str) -> list[str] | None:
            parse = self._tier if key == "tier" else functools.partial(self._name, key)
            return _each_parsed(columns[key], fields, parse) if key in columns else None

        tasks = names("task_id") or []
        if "class" not in columns and tasks[-1].casefold().rstrip(":") in _SUMMARIES:
            cause = f"{quoted(tasks[-1])} may sum up the other rows; remove it, or rename the game"
            raise FileError(Place(path, fields.lines[-1]), cause)
        arms = names("arm") or [""] * count
        tiers = names("tier") or _each_parsed([ONLY_TIER] * count, fields, self._tier)
        families = names("family") or [""] * count
        classes = names("class") or tasks
        wins = _each_parsed(columns["win"], fields, _win_parser(columns["win"]))
        repeats = names(_repeat_column(columns, arms, tasks)) or [""] * count
        outcomes = map(Outcome, tasks, tiers, families, classes, wins)
        by_arm: dict[str, list[Row]] = {}
        for arm, line, repeat, outcome in zip(arms, fields.lines, repeats, outcomes, strict=True):
            by_arm.setdefault(arm, []).append(Row(path, line, repeat, outcome))
        return by_arm

    def _columns(self, fields: Fields) -> dict[str, list[str]]:
        """By zbench's names. An optional column with no value is left out, unless it was named."""
        needed = [key for key in self._names if key in _REQUIRED or key in self._given]
        if missing := [key for key in needed if self._names[key] not in fields.columns]:
            shown = ", ".join(map(quoted, fields.names[:_NAMES_IN_AN_ERROR]))
            more = ", ..." if len(fields.names) > _NAMES_IN_AN_ERROR else ""
            raise FileError(
                fields.header,
                f"no column is named {' or '.join(self._names[key] for key in missing)}; the table "
                f"has {shown}{more}; say which to read with --columns "
                + ",".join(f"{key}=NAME" for key in missing),
            )
        present = {key: fields.columns.get(name, []) for key, name in self._names.items()}
        return {
            key: cells
            for key, cells in present.items()
            if key in needed or not all(_is_missing(key, cell) for cell in cells)
        }

    def _tier(self, cell: str, place: Place) -> str:
        tier = _STANDARD_TIERS.get(cell.casefold()) or self._name("tier", cell, place)
        return self._definition.parse_tier(tier) if self._definition else tier

    def _name(self, key: str, cell: str, place: Place) -> str:
        if _is_missing(key, cell):
            raise ZendoError(f"the {key} is " + (f"missing ({quoted(cell)})" if cell else "empty"))
        return self._spellings[key].first(cell, place)


def check_design(rows: Iterable[Row]) -> None:
    """Refuse a game that is in two classes, and a class that is in two tiers or families."""
    firsts: dict[str, dict[str, Row]] = {"game": {}, "class": {}}
    for row in rows:
        for kind, name in (("game", row.outcome.task_id), ("class", row.outcome.rule_class)):
            first = firsts[kind].setdefault(name, row)
            for what, field in (("tier", "tier"), ("family", "family"), ("class", "rule_class")):
                here, there = getattr(row.outcome, field), getattr(first.outcome, field)
                if here != there:
                    raise FileError(
                        row.place,
                        f"{kind} {quoted(name)} is in {what} {quoted(here)} here, "
                        f"but in {quoted(there)} at {first.place}",
                    )


def _checked_columns(columns: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(columns, Mapping):
        raise ZendoError(f'columns is a mapping such as {{"win": "acc"}}, not {quoted(columns)}')
    known = {column_key(key): key for key in _COLUMNS}
    checked: dict[str, str] = {}
    for given, name in columns.items():
        if (key := known.get(column_key(str(given)))) is None:
            raise ZendoError(f"zbench has no column {quoted(given)}; expected {one_of(_COLUMNS)}")
        if not isinstance(name, str) or (key in _REQUIRED and not name.strip()):
            raise ZendoError(f"{key} needs the name of a column, not {quoted(name)}")
        checked[key] = name.strip()
    return checked


def _suffix(path: AnyPath) -> str:
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def _is_json(path: AnyPath) -> bool:
    if _suffix(path) in (".csv", ".tsv", ".xlsx", ".xls"):
        return False
    return _suffix(path) in (".jsonl", ".ndjson", ".json") or starts_as_json(path)


def _each_parsed(cells: list[str], fields: Fields, parse: Callable[[str, Place], T]) -> list[T]:
    """Each distinct cell is parsed once, at the line where it first stands."""
    parsed: dict[str, T] = {}
    for line, cell in zip(fields.lines, cells, strict=True):
        if cell not in parsed:
            place = Place(fields.header.path, line)
            try:
                parsed[cell] = parse(cell, place)
            except ZendoError as error:
                raise FileError(place, str(error)) from None
    return [parsed[cell] for cell in cells]


def _repeat_column(columns: Mapping[str, list[str]], arms: list[str], tasks: list[str]) -> str:
    """The column that tells a game's repeats apart, or "".

    A column of seeds may instead hold each game's own seed. It names repeats if a game has several
    rows, or if the whole file has one seed.
    """
    key = next((key for key in ("repeat", "seed") if key in columns), "")
    if not key or len(set(map(folded, set(columns[key])))) == 1:
        return key
    games = set(zip(arms, tasks, strict=True))
    return key if len(games) < len(tasks) else ""


def _is_missing(key: str, cell: str) -> bool:
    """An arm may well be called "null", and a lost task id shows as a repeated game."""
    return not cell if key in ("arm", "task_id") else cell in _MISSING


def _win_parser(cells: list[str]) -> Callable[[str, Place], float | None]:
    """A letter is a grade only among grades: beside F, a P would be a pass."""
    words = {cell.lower() for cell in set(cells) - _MISSING if cell.isalpha()}
    is_graded = bool(words & {"c", "i"}) and not (words - _GRADES.keys()) & _WORDS.keys()
    known: Mapping[str, float] = _GRADES if is_graded else _WORDS

    def parse(cell: str, place: Place) -> float | None:
        if cell in _MISSING or cell.lower() in known:
            return known.get(cell.lower())
        if number := _NUMBER.fullmatch(cell.lower()):
            share = float(number[1].replace(",", ".") + (number[2] or "")) / (
                100 if number[3] else 1
            )
            if share <= 1:
                return share
        raise ZendoError(
            f"win is {quoted(cell)}; expected a share from 0 to 1, true or false, yes or no, a "
            "column of only the grades C, P, I and N, or nothing or NA for an unscored game"
        )

    return parse
