"""Which column holds the names, and which are asked, only shown, or ignored."""

import difflib
import logging
import shlex
from collections.abc import Iterable
from typing import NamedTuple

from zbench.asking.engine.wording import first_of
from zbench.asking.tables.columns import plain_kind
from zbench.asking.tables.config import Config
from zbench.files.headers import column_key
from zbench.files.tables import UNNAMED, Table, counts_rows
from zendo_core.errors import ZendoError, quoted

log = logging.getLogger("zbench")

_NAMES_OF_SERIALS = ("#", "id", "no", "no.", "nr", "index", "row", "rownames", "unnamed:0")
_COLUMNS_LISTED = 8
_ROWS_TO_JUDGE = 20


class Roles(NamedTuple):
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
    unasked = shown + ignored
    rest = [column for column in range(len(table.columns)) if column not in unasked]
    target = min(rest, default=0) if config.target is None else position_of(table, config.target)
    if twice := [each for each in [target, *shown] if [target, *unasked].count(each) > 1]:
        title = table.columns[twice[0]]
        raise ZendoError(f"{quoted(title)} can be only one of target, shown and ignored")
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
    listed = first_of(list(map(quoted, close or table.columns)), _COLUMNS_LISTED)
    raise ZendoError(f"the table has no column {quoted(name)}; it has {', '.join(listed)}")


def _positions(table: Table, names: Iterable[str | int]) -> list[int]:
    return list(dict.fromkeys(position_of(table, name) for name in names))


def warn_of_doubtful_target(table: Table, target: int) -> None:
    """Warn if the column that was taken by default does not look like names."""
    title = table.columns[target]
    if column_key(title) in _NAMES_OF_SERIALS or not holds_words(table, target):
        log.warning(
            f"{table.header}: {quoted(title)} is taken for the target, but does not seem to "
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
                f"{table.header}: {quoted(title)} seems to identify the row, and may be "
                f"asked; --ignore {shlex.quote(title)} leaves it out"
            )


def holds_words(table: Table, column: int) -> bool:
    """Whether a column holds more than numbers, or yes and no."""
    return plain_kind(table.distinct(column)[0][:100]) in ("category", "list")
