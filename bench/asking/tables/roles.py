"""Which column holds the names, and which are asked, only shown, or ignored."""

from collections.abc import Iterable
from dataclasses import dataclass

from zbench.asking.engine.wording import listed
from zbench.asking.tables.config import Config
from zbench.files.tables import UNNAMED, Table, column_key
from zendo_core.errors import ZendoError, quoted


@dataclass(frozen=True)
class Roles:
    """Positions among a table's columns."""

    target: int
    prior: int | None
    asked: list[int]
    shown: list[int]
    ignored: list[int]


def roles_of(table: Table, config: Config) -> Roles:
    """The target is the first column, unless another is named."""
    shown = _positions(table, config.show)
    ignored = _positions(table, config.ignore)
    every = range(len(table.columns))
    rest = [column for column in every if column not in shown + ignored]
    if config.target is not None:
        target = position_of(table, config.target)
    else:
        target = rest[0] if rest else 0
    if twice := [each for each in [target, *shown] if (shown + ignored + [target]).count(each) > 1]:
        raise ZendoError(
            f"{quoted(table.columns[twice[0]])} can be only one of target, shown and ignored"
        )
    rest.remove(target)
    if table.columns[0] == UNNAMED and 0 in rest:  # the row names that R writes
        rest.remove(0)
        ignored.append(0)
    prior = next((each for each in rest if column_key(table.columns[each]) == "prior"), None)
    return Roles(target, prior, [each for each in rest if each != prior], shown, ignored)


def position_of(table: Table, name: str | int) -> int:
    """A column by its name; or, if none has that name, by its number from 1."""
    keys = [column_key(title) for title in table.columns]
    key = column_key(str(name))
    if key in keys:
        return keys.index(key)
    if key.isdecimal() and key == str(name) and len(key) < 5 and 1 <= int(key) <= len(keys):
        return int(key) - 1
    known = listed(map(quoted, table.columns))
    raise ZendoError(f"the table has no column {quoted(name)}; it has {known}")


def _positions(table: Table, names: Iterable[str | int]) -> list[int]:
    return list(dict.fromkeys(position_of(table, name) for name in names))
