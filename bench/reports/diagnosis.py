"""The layout of a diagnosis."""

from zbench.analysis.diagnostics import MEANINGS, Diagnosis, Share
from zbench.reports.blocks import Block, Grid, Heading, Note

_OF_ALL_SUBMISSIONS = (
    "over_simplest",
    "more_or_than_truth",
    "relational_outside_tier",
    "contradicting",
)


def layout(diagnosis: Diagnosis, narrow: bool = False) -> list[Block]:
    """Diagnostics run down the page. A narrow one puts each n/m's m in a row of its own."""
    finished = diagnosis.summary["all"].games
    blocks: list[Block] = [
        Heading(f"{diagnosis.arm}: {finished:,} of {diagnosis.planned:,} games finished")
    ]
    if diagnosis.prior == "wide":
        blocks.append(
            Note("T1-T4 are measured under the wide prior; T5 and T6 keep their own catalogs.")
        )
    if diagnosis.forced_closings:
        blocks.append(
            Note(f"Thoughts closed at the thinking budget: {diagnosis.forced_closings:,}.")
        )
    groups = {name: row for name, row in diagnosis.summary.items() if row.games or name[0] != "T"}
    values = {name: [getattr(row, name) for row in groups.values()] for name in MEANINGS}
    rows = []
    if narrow:
        plain = [name for name, own in values.items() if not isinstance(own[0], Share)]
        rows += [[name, *map(cell, values[name])] for name in plain]
        for names, total in (
            (_OF_ALL_SUBMISSIONS, "submissions"),
            (("fits_ce",), "those after one"),
        ):
            rows += [[name, *(str(share.n) for share in values[name])] for name in names]
            rows.append([f"  of {total}", *(str(share.m) for share in values[names[0]])])
    else:
        rows += [[name, *map(cell, own)] for name, own in values.items()]
    return [*blocks, Grid(["", *groups], rows)]


def legend() -> list[Block]:
    return [Heading("Legend"), Grid(["diagnostic", "meaning"], list(MEANINGS.items()), labels=2)]


def cell(value: Share | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, Share):
        return f"{value.n}/{value.m}"
    if isinstance(value, int):
        return str(value)
    if value >= 99_999.5:  # a median under the wide prior; five characters are all that fit
        return f"{value / 1000:.0f}k"
    decimals = 3 if value < 0.9995 else 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{value:.{decimals}f}"
