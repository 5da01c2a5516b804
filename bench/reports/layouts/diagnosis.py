"""The layout of one arm's whole diagnosis, by outcome and tier."""

from collections.abc import Sequence

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.diagnosis.diagnostics import MEANINGS, Row, Share
from zbench.analysis.scores.figure import Figure
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading, Note

_OUTCOMES = ("all", "wins", "losses")
_SHARES = {
    "submissions": (
        "over_simplest",
        "more_or_than_truth",
        "relational_outside_tier",
        "contradicting",
    ),
    "those after one": ("fits_ce",),
}
"""The diagnostics that are n/m, by what their m counts."""


def layout(diagnosis: Diagnosis) -> list[Block]:
    """Diagnostics run down the page. Of each n/m, the m has a row of its own."""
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
    key = Note(f"With the {level}, except where there is one class.")
    return [*blocks, Grid(["points lost", *causes], rows), *_reader(diagnosis), key]


def _reader(diagnosis: Diagnosis) -> list[Block]:
    figures = {
        "an ideal reader of its experiments": diagnosis.evidence,
        "the player, beyond that reader": diagnosis.beyond_evidence,
    }
    rows = [[name, _points(figure)] for name, figure in figures.items() if figure]
    return [Grid(["points won by", ""], rows)]


def shown_causes(diagnoses: Sequence[Diagnosis]) -> list[str]:
    """Often no game is `beyond`, so that is shown only if one is."""
    if not any(each.causes for each in diagnoses):
        return []
    tiers = [tier for each in diagnoses for tier in (each.tier_causes or {}).values()]
    is_beyond = any(tier["beyond"].estimate for tier in tiers)
    return [cause for cause in CAUSES if cause != "beyond" or is_beyond]


def _lines(rows: Sequence[Row]) -> list[list[str]]:
    shares = {name for names in _SHARES.values() for name in names}
    plain = (name for name in MEANINGS if name not in shares)
    lines = [[name, *(cell(getattr(row, name)) for row in rows)] for name in plain]
    for total, names in _SHARES.items():
        lines += [[name, *(str(getattr(row, name).n) for row in rows)] for name in names]
        lines.append([f"  of {total}", *(str(getattr(row, names[0]).m) for row in rows)])
    return lines


def _points(figure: Figure) -> str:
    interval = f" {cells.interval(figure, cells.POINTS)}" if figure.ci else ""
    return cells.points(figure.estimate) + interval


def legend() -> list[Block]:
    return [Heading("Legend"), Grid(["diagnostic", "meaning"], list(MEANINGS.items()), labels=2)]


def cell(value: Share | float | None) -> str:
    """A diagnostic in about five characters."""
    if value is None:
        return "-"
    if isinstance(value, Share):
        return f"{value.n}/{value.m}"
    if isinstance(value, int):
        return str(value)
    if value >= 99_999.5:  # a median of millions of classes; five characters are all that fit
        return f"{value / 1000:.0f}k"
    decimals = 3 if value < 0.9995 else 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{value:.{decimals}f}"
