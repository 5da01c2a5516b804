"""Join the rows of outcome tables into an arm."""

from collections.abc import Iterator, Sequence

from zbench.files.errors import FileError, Place
from zbench.formats.arms import Arm
from zbench.formats.outcomes import ArmRows, Outcome
from zbench.formats.records import Planned
from zbench.formats.selection import Ranker
from zendo_core.definitions import GameDefinition
from zendo_core.errors import quoted

MAX_TIERS = 1000


def repeats_of(name: str, tables: Sequence[ArmRows], game: GameDefinition | None) -> dict[str, Arm]:
    """An arm's runs by their repeat. Rows that name none belong to the first.

    Raises:
        FileError: A repeat has a game twice, or a game or a class is in two places of the design.
    """
    first_repeat = next((repeat for repeat, _ in _rows(tables) if repeat), "")
    runs: dict[str, Arm] = {}
    ranker = Ranker()
    _check_design(tables)
    for rows in tables:
        for repeat in dict.fromkeys(each or first_repeat for each in rows.repeats):
            runs.setdefault(repeat, Arm(name, table_game=game)).paths.append(rows.path)
    # A game has the same ranks in every repeat. A lone run needs no second dictionary for that.
    plans: dict[str, Planned] = runs[first_repeat].planned if len(runs) == 1 else {}
    for repeat, row in _rows(tables):
        run = runs[repeat or first_repeat]
        if (earlier := run.table.setdefault(row.task_id, row)) is not row:
            raise FileError(
                _place(row, tables),
                f"game {quoted(row.task_id)} is already at {_place(earlier, tables)}; if it was "
                "played again, number the plays in a column named repeat, or say which column "
                "tells them apart with --columns repeat=NAME or arm=NAME",
            )
        if row.task_id not in plans:
            plans[row.task_id] = ranker.plan(row.task_id, row.tier, row.family)
        run.planned[row.task_id] = plans[row.task_id]
    tiers = tuple(dict.fromkeys(plan.tier for plan in plans.values()))
    if len(tiers) > MAX_TIERS:
        raise FileError(Place(tables[0].path), f"an arm has at most {MAX_TIERS:,} tiers")
    for run in runs.values():
        run.free_tiers = () if set(tiers) <= set(run.tiers) else tiers
    return runs


def _rows(tables: Sequence[ArmRows]) -> Iterator[tuple[str, Outcome]]:
    for rows in tables:
        yield from zip(rows.repeats, rows.outcomes, strict=True)


def _check_design(tables: Sequence[ArmRows]) -> None:
    """Each class has one tier and family, and each game one class."""
    of_class: dict[str, Outcome] = {}
    of_task: dict[str, Outcome] = {}
    for _, row in _rows(tables):
        same_class = of_class.setdefault(row.rule_class, row)
        same_task = of_task.setdefault(row.task_id, row)
        if same_task is not row:
            _check_same("game", row.task_id, row, same_task, tables)
        if same_class is not row:
            _check_same("class", row.rule_class, row, same_class, tables)


def _check_same(
    kind: str, name: str, row: Outcome, earlier: Outcome, tables: Sequence[ArmRows]
) -> None:
    for what, here, there in (
        ("tier", row.tier, earlier.tier),
        ("family", row.family, earlier.family),
        ("class", row.rule_class, earlier.rule_class),
    ):
        if here != there:
            raise FileError(
                _place(row, tables),
                f"{kind} {quoted(name)} is in {what} {quoted(here)} here, "
                f"but in {quoted(there)} at {_place(earlier, tables)}",
            )


def _place(row: Outcome, tables: Sequence[ArmRows]) -> Place:
    return next(
        Place(rows.path, line)
        for rows in tables
        for line, each in zip(rows.lines, rows.outcomes, strict=True)
        if each is row
    )
