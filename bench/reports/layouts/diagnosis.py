"""The layout of one arm's whole diagnosis, by outcome and tier."""

from collections.abc import Sequence

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.diagnosis.diagnostics import MEANINGS, Row, Share
from zbench.analysis.scores.figure import Figure
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading, Note

_OUTCOMES = ("all", "wins", "losses")


def layout(diagnosis: Diagnosis) -> list[Block]:
    """Diagnostics run down the page, with a column for each outcome and tier."""
    finished = diagnosis.summary["all"].games
    blocks: list[Block] = [
        Heading(f"{diagnosis.arm}: {finished:,} of {diagnosis.planned:,} games finished"),
    ]
    if closings := diagnosis.forced_closings:
        blocks.append(Note(f"Thoughts closed at the thinking budget: {closings:,}."))
    groups = {
        name: row for name, row in diagnosis.summary.items() if row.games or name in _OUTCOMES
    }
    return [*blocks, Grid(["", *groups], _lines(list(groups.values())))]


def with_causes(diagnosis: Diagnosis) -> list[Block]:
    """The layout, and then each cause with its interval, overall and in each tier."""
    blocks = layout(diagnosis)
    if not (diagnosis.causes and diagnosis.tier_causes):
        return blocks
    causes = shown_causes([diagnosis])
    groups = {cells.tiers_named(diagnosis.averaged_tiers): diagnosis.causes} | diagnosis.tier_causes
    rows = [[name, *(_points(own[cause]) for cause in causes)] for name, own in groups.items()]
    level = cells.level(diagnosis.confidence)
    won_by = {
        "an ideal reader of its experiments": diagnosis.evidence,
        "the player, beyond that reader": diagnosis.beyond_evidence,
    }
    reader = Grid(["points won by", ""], [[who, _points(f)] for who, f in won_by.items() if f])
    key = Note(f"With the {level}, except where there is one class.")
    return [*blocks, Grid(["points lost", *causes], rows), reader, key]


def shown_causes(diagnoses: Sequence[Diagnosis]) -> list[str]:
    """Often no game is `beyond`, so that is shown only if one is."""
    if not any(each.causes for each in diagnoses):
        return []
    tiers = [tier for each in diagnoses for tier in (each.tier_causes or {}).values()]
    is_beyond = any(tier["beyond"].estimate for tier in tiers)
    return [cause for cause in CAUSES if cause != "beyond" or is_beyond]


def _lines(rows: Sequence[Row]) -> list[list[str]]:
    """Of each n/m, the m has a line of its own."""
    lines = []
    for name in MEANINGS:
        values = [getattr(row, name) for row in rows]
        if isinstance(values[0], Share):
            lines.append([name, *(str(share.n) for share in values)])
            lines.append(["  out of", *(str(share.m) for share in values)])
        else:
            lines.append([name, *map(_cell, values)])
    return lines


def _points(figure: Figure) -> str:
    interval = f" {cells.interval(figure, cells.POINTS)}" if figure.ci else ""
    return cells.points(figure.estimate) + interval


def legend() -> list[Block]:
    return [Heading("Legend"), Grid(["diagnostic", "meaning"], list(MEANINGS.items()), labels=2)]


def _cell(value: float | None) -> str:
    """A diagnostic in about five characters."""
    if value is None:
        return "-"
    if isinstance(value, int):
        return str(value)
    if value >= 99_999.5:  # a median of millions of classes; five characters are all that fit
        return f"{value / 1000:.0f}k"
    decimals = 3 if value < 0.9995 else 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{value:.{decimals}f}"
