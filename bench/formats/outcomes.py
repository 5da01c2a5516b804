"""Outcome tables: who won which game, from any harness."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.tables import column_key, read_table
from zendo_core.errors import ZendoError, quoted
from zendo_core.worlds import parse_tier

log = logging.getLogger("zbench")

MAX_ROWS = 1_000_000
_REQUIRED = {"taskid": "task_id", "tier": "tier", "class": "class", "win": "win"}
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "t", "win", "won"), True),
    **dict.fromkeys(("false", "no", "n", "f", "loss", "lost"), False),
}


class Outcome(NamedTuple):
    task_id: str
    tier: str
    family: str
    rule_class: str
    win: bool | None
    """None for a game that is not scored."""


class Spellings:
    """Names that differ only in case are one. As two classes, they would narrow an interval."""

    def __init__(self) -> None:
        self._first: dict[tuple[str, str], str] = {}
        self._warned: set[str] = set()

    def first(self, what: str, name: str, place: Place) -> str:
        first = self._first.setdefault((what, name.casefold()), name)
        if first != name and what not in self._warned:
            self._warned.add(what)
            log.warning(f"{place}: the {what} {quoted(name)} is taken to be {quoted(first)}")
        return first


def read_outcomes(
    path: AnyPath, spellings: Spellings
) -> Iterator[tuple[Place, str | None, Outcome]]:
    """Each row's place, its arm if it names one, and its outcome."""
    table = read_table(
        path, MAX_ROWS, lambda cells: len(_REQUIRED.keys() & map(column_key, cells)) > 2
    )
    keys = [column_key(name) for name in table.columns]
    if missing := [name for key, name in _REQUIRED.items() if key not in keys]:
        raise FileError(
            Place(path, table.header_line),
            f"no column is named {', '.join(missing)}; an outcome table has task_id, tier, class "
            "and win, and may have family and arm",
        )
    for optional in {"family", "arm"} & set(keys):
        if not any(cells[keys.index(optional)] for _, cells in table.rows):
            keys[keys.index(optional)] = ""
    for line, cells in table.rows:
        place, row = Place(path, line), dict(zip(keys, cells, strict=True))
        with at(place):
            for key in ("taskid", "class", "family", "arm"):
                if row.get(key) == "":
                    raise ZendoError(f"the {_REQUIRED.get(key, key)} is empty")
            tier, win = parse_tier(row["tier"]), _parse_win(row["win"])
        family = spellings.first("family", row.get("family", ""), place)
        rule_class = spellings.first("class", row["class"], place)
        yield place, row.get("arm"), Outcome(row["taskid"], tier, family, rule_class, win)


def _parse_win(cell: str) -> bool | None:
    if not cell:
        return None
    if number := re.fullmatch(r"([01])([.,]0*)?([eE][+-]?0+)?", cell):
        return number[1] == "1"
    if cell.lower() not in _WORDS:
        raise ZendoError(
            f"win is {quoted(cell)}; expected 1 or 0, true or false, yes or no, "
            "or nothing for a game that is not scored"
        )
    return _WORDS[cell.lower()]
