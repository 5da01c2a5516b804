"""Outcome tables: who won which game, from any harness."""

import functools
import logging
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.tables import Table, column_key, read_table
from zendo_core.definitions import STANDARD
from zendo_core.errors import ZendoError, quoted

log = logging.getLogger("zbench")

MAX_ROWS = 1_000_000
MAX_TIERS = 1000
ONLY_TIER = "all"
"""The tier of every game in a table without that column."""

_REQUIRED = {"taskid": "task_id", "class": "class", "win": "win"}
_OPTIONAL = ("tier", "family", "arm")
_REPEAT_COLUMNS = ("repeat", "seed")
_MISSING = {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"}
"""How spreadsheets, R, pandas and databases write a missing value."""
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "win", "won"), True),
    **dict.fromkeys(("false", "no", "n", "f", "loss", "lost"), False),
}


class Outcome(NamedTuple):
    """How one game ended."""

    task_id: str
    """In what `Arm.outcomes` returns, this is the game's key."""
    tier: str
    family: str
    rule_class: str
    win: bool | None
    """None for a game that is not scored."""
    replicates: tuple[str, ...] = ()
    """Which replicate played it. A difference between two groups names one of each."""


class Row(NamedTuple):
    """An outcome, with the arm and the repeat that its row names."""

    place: Place
    arm: str | None
    repeat: str | None
    outcome: Outcome


class Spellings:
    """Names that only look different to a program are one, such as "Red" and "red", or 7 and 7.0.

    As two classes, they would narrow an interval.
    """

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], str] = {}
        self._warned: set[str] = set()

    def first(self, what: str, name: str, place: Place) -> str:
        """The spelling in which a name first came. The first other one gets a warning."""
        first = self._first.setdefault((what, _folded(name)), name)
        if first != name and what not in self._warned:
            self._warned.add(what)
            log.warning(f"{place}: the {what} {quoted(name)} is taken to be {quoted(first)}")
        return first


@functools.lru_cache(maxsize=1 << 16)
def _folded(name: str) -> str:
    words = unicodedata.normalize("NFC", name).casefold().split()
    return re.sub(r"^(\d+)\.0$", r"\1", " ".join(words))


def read_outcomes(path: AnyPath, spellings: Spellings) -> Iterator[Row]:
    """The rows of an outcome table.

    Raises:
        FileError: A required column or name is missing, or a win is neither yes nor no.
    """
    table = read_table(path, MAX_ROWS, _is_header)
    columns = _columns(table)
    repeat_column = _repeat_column(table, columns)
    standard = {tier.casefold(): tier for tier in STANDARD.tiers}
    for line, cells in table.rows:
        place = Place(path, line)
        row = {key: cells[position] for key, position in columns.items()}
        with at(place):
            _check_names(row, repeat_column)
            win = _parse_win(row["win"])
        tier = row.get("tier", ONLY_TIER)
        tier = standard.get(tier.casefold()) or spellings.first("tier", tier, place)
        family = spellings.first("family", row.get("family", ""), place)
        rule_class = spellings.first("class", row["class"], place)
        outcome = Outcome(row["taskid"], tier, family, rule_class, win)
        yield Row(place, row.get("arm"), row[repeat_column] if repeat_column else None, outcome)


def _is_header(cells: list[str]) -> bool:
    return len({*_REQUIRED, "tier"} & set(map(column_key, cells))) > 2


def _columns(table: Table) -> dict[str, int]:
    """The position of each column that is read. An optional one with no value is left out."""
    positions = {column_key(name): position for position, name in enumerate(table.columns)}
    if missing := [name for key, name in _REQUIRED.items() if key not in positions]:
        raise FileError(
            Place(table.path, table.header_line),
            f"no column is named {', '.join(missing)}; an outcome table has task_id, class "
            "and win, and may have tier, family, arm and repeat",
        )
    filled = [
        key
        for key in (*_OPTIONAL, *_REPEAT_COLUMNS)
        if key in positions
        and not all(_is_missing(key, cells[positions[key]]) for _, cells in table.rows)
    ]
    return {key: positions[key] for key in (*_REQUIRED, *filled)}


def _repeat_column(table: Table, columns: Mapping[str, int]) -> str | None:
    """The column that tells a game's repeats apart.

    A column of seeds may instead hold each game's own seed. It names repeats if a game has several
    rows, or if the whole file has one seed.
    """
    key = next((key for key in _REPEAT_COLUMNS if key in columns), None)
    if key is None:
        return None
    naming = [columns[name] for name in ("arm", "taskid") if name in columns]
    games = {tuple(cells[position] for position in naming) for _, cells in table.rows}
    repeats = {cells[columns[key]] for _, cells in table.rows}
    return key if len(repeats) == 1 or len(games) < len(table.rows) else None


def _check_names(row: Mapping[str, str], repeat_column: str | None) -> None:
    for key in ("taskid", "class", *_OPTIONAL, repeat_column):
        if key and key in row and _is_missing(key, row[key]):
            state = f"missing ({quoted(row[key])})" if row[key] else "empty"
            raise ZendoError(f"the {_REQUIRED.get(key, key)} is {state}")


def _is_missing(column: str, cell: str) -> bool:
    """An arm may well be called "null", and a lost task id shows as a repeated game."""
    return not cell if column in ("arm", "taskid") else cell in _MISSING


def _parse_win(cell: str) -> bool | None:
    if cell in _MISSING:
        return None
    if number := re.fullmatch(r"([01])([.,]0*)?([eE][+-]?0+)?", cell):
        return number[1] == "1"
    if cell.lower() not in _WORDS:
        raise ZendoError(
            f"win is {quoted(cell)}; expected 1 or 0, true or false, yes or no, "
            "or nothing or NA for a game that is not scored"
        )
    return _WORDS[cell.lower()]
