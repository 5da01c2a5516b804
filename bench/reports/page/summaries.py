"""The overview's tables, which set the arms side by side."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from zbench.analysis.diagnostics import MEANINGS
from zbench.analysis.estimates import Estimator, Figure
from zbench.analysis.ranking import neighbours
from zbench.reports import cells, diagnosis, scores
from zbench.reports.blocks import Block, Grid, Heading
from zbench.reports.losses import CAUSES
from zbench.reports.page.content import ArmReport


class CauseRow(NamedTuple):
    """Where the games of an arm, or of one of its tiers, went."""

    label: str
    won: Figure
    causes: dict[str, Figure]
    filters: dict[str, str]
    """Those that list its games."""

    def shares(self) -> dict[str, float]:
        """The parts of its bar. A negative cause has none."""
        losses = {cause: max(0, figure.estimate or 0) for cause, figure in self.causes.items()}
        parts = {"won": self.won.estimate or 0, **losses}
        return {name: share for name, share in parts.items() if share > 0}


def cause_rows(reports: Sequence[ArmReport]) -> list[CauseRow]:
    """A row for each arm that has a finished game with turns."""
    rows = []
    for report in reports:
        if report.diagnosis and report.diagnosis.causes:
            # The causes are over the tiers that have games, where a score would withhold its own.
            wins = [
                (game, float(game.win)) for game in report.arm.outcomes() if game.win is not None
            ]
            won = Estimator.of(report.arm, report.score.confidence).headline(wins, partial=True)
            rows.append(CauseRow(report.name, won, report.diagnosis.causes, {"arm": report.name}))
    return rows


def tier_cause_rows(report: ArmReport) -> list[CauseRow]:
    """A row for each tier in which the arm finished a game."""
    by_tier = report.diagnosis.tier_causes if report.diagnosis else None
    return [
        CauseRow(tier, report.score.tiers[tier], causes, {"arm": report.name, "tier": tier})
        for tier, causes in (by_tier or {}).items()
    ]


def shown_causes(reports: Sequence[ArmReport]) -> list[str]:
    """`beyond` is left out unless some game has it, as none has under the standard budget."""
    games = (game for report in reports for game in report.facts.values())
    is_beyond = any(game.causes and game.causes.beyond for game in games)
    return [cause for cause in CAUSES if cause != "beyond" or is_beyond]


def leaderboard(reports: Sequence[ArmReport]) -> list[Block]:
    """That of `zbench score`, with each arm's baseline after its interval."""
    own = [report.score for report in reports]
    blocks = scores.leaderboard(own, neighbours([report.arm for report in reports], own))
    baselines = {score.arm: score.context.seed_only_map_win for score in own}
    has_baseline = any(report.arm.games for report in reports)
    return [
        _with_baselines(block, baselines) if has_baseline and isinstance(block, Grid) else block
        for block in blocks
        if not isinstance(block, Heading)
    ]


def _with_baselines(grid: Grid, baselines: dict[str, float | None]) -> Grid:
    name, _, interval, *others = grid.columns
    return dataclasses.replace(
        grid,
        columns=[name, "win rate", interval, "baseline", *others],
        rows=[[*row[:3], cells.number(baselines[row[0]]), *row[3:]] for row in grid.rows],
    )


def diagnostics(reports: Sequence[ArmReport]) -> list[Block]:
    """A row for each diagnostic, and a column for each arm."""
    rows_by_arm = {each.name: each.diagnosis.summary["all"] for each in reports if each.diagnosis}
    rows = [
        [name, meaning, *(diagnosis.cell(getattr(row, name)) for row in rows_by_arm.values())]
        for name, meaning in MEANINGS.items()
    ]
    return [Grid(["diagnostic", "meaning", *rows_by_arm], rows, labels=2)] if rows_by_arm else []
