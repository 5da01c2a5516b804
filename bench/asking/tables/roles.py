"""Which column holds the names, and which are asked, only shown, or ignored."""

import difflib
import logging
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from zbench.asking.tables import kinds
from zbench.asking.tables.config import Config
from zbench.files.errors import Place
from zbench.files.tables import UNNAMED, Table, column_key, counts_rows
from zendo_core.errors import ZendoError, one_of, quoted

log = logging.getLogger("zbench")

_NAMES_OF_SERIALS = ("#", "id", "no", "no.", "nr", "index", "row", "rownames", "unnamed:0")
_COLUMNS_LISTED = 8
_ROWS_TO_JUDGE = 20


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
    close = difflib.get_close_matches(str(name), table.columns, 1)
    listed = one_of(map(quoted, close or table.columns[:_COLUMNS_LISTED]))
    more = ", among others" if not close and len(keys) > _COLUMNS_LISTED else ""
    raise ZendoError(f"the table has no column {quoted(name)}; it has {listed}{more}")


def _positions(table: Table, names: Iterable[str | int]) -> list[int]:
    return list(dict.fromkeys(position_of(table, name) for name in names))


def warn_of_doubtful_target(table: Table, target: int) -> None:
    """Warn if the column that was taken by default does not look like names."""
    title = table.columns[target]
    if column_key(title) in _NAMES_OF_SERIALS or not holds_words(table, target):
        log.warning(
            f"{Place(table.path)}: {quoted(title)} is taken for the target, but does not seem to "
            "hold names; choose the column with --target"
        )


def warn_of_serials(table: Table, roles: Roles, has_cases: bool) -> None:
    """Warn of a column that says which row it is, since nobody can answer that of a new case."""
    for column in roles.asked:
        title = table.columns[column]
        is_named_so = column_key(title) in _NAMES_OF_SERIALS
        if not (is_named_so or (has_cases and len(table.lines) >= _ROWS_TO_JUDGE)):
            continue
        cells = table.distinct(column)[0]
        is_unique = len(cells) == len(table.lines)
        if is_named_so or (is_unique and (counts_rows(cells) or holds_words(table, column))):
            log.warning(
                f"{Place(table.path)}: {quoted(title)} seems to identify the row, and may be "
                f"asked; --ignore {shlex.quote(title)} leaves it out"
            )


def holds_words(table: Table, column: int) -> bool:
    """Whether a column holds more than numbers, or yes and no."""
    opening = table.distinct(column)[0][:100]
    known = [cell for cell in opening if cell.casefold() not in kinds.UNKNOWN]
    return kinds.plain_kind(kinds.without_gaps(known)) in ("category", "list")
