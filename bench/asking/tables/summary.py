"""Say which column is the target, and how the others were read."""

from collections.abc import Iterable, Sequence

from zbench.asking.engine.domain import Domain
from zbench.asking.tables.columns import Column
from zbench.asking.tables.roles import Roles
from zbench.files.tables import Table
from zendo_core.errors import quoted

_HEADINGS = {"yes/no": "Yes or no", "category": "Categories", "number": "Numbers", "list": "Lists"}
_MOST_LISTED = 12


def summary_of(table: Table, roles: Roles, columns: Sequence[Column], domain: Domain) -> list[str]:
    """A line for the target, and one for each way in which columns were read."""
    read = [column for column in columns if column.dimensions]
    groups = {
        heading: [column.title for column in read if column.kind == kind]
        for kind, heading in _HEADINGS.items()
    }
    groups["Weights"] = [] if roles.prior is None else [table.columns[roles.prior]]
    groups["Shown with the result"] = [table.columns[column] for column in roles.shown]
    groups["Ignored"] = [table.columns[column] for column in roles.ignored]
    groups["Left out"] = [column.title for column in columns if not column.dimensions]
    gaps = (cell for column in read for cell in column.unknown)
    groups["Taken as unknown"] = [
        quoted(cell) if cell else "empty cells" for cell in dict.fromkeys(gaps)
    ]
    names = _counted(int(domain.name_of_row.max()) + 1, "name")
    rows = _counted(len(table.lines), "past case" if domain.has_cases else "row")
    return [
        f"The target is the column {quoted(table.columns[roles.target])}: {names} in {rows}.",
        *(f"{heading}: {_listed(titles)}." for heading, titles in groups.items() if titles),
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _listed(titles: Iterable[str]) -> str:
    every = list(titles)
    if len(every) <= 2 * _MOST_LISTED:
        return ", ".join(every)
    return f"{', '.join(every[:_MOST_LISTED])} and {len(every) - _MOST_LISTED:,} more"
