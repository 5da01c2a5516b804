"""The overview's tables, which set the arms side by side."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from zbench.analysis.diagnosis.diagnose import Diagnosis
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.ranking import neighbours
from zbench.reports import cells
from zbench.reports.blocks import Block, Grid, Heading
from zbench.reports.layouts import overview, scores
from zbench.reports.page.content import ArmReport
from zendo_core.errors import printable


class CauseRow(NamedTuple):
    """Where the games of an arm, or of one of its tiers, went."""

    label: str
    won: Figure
    causes: dict[str, Figure]
    filters: dict[str, str]
    """Those that list its games."""

    def shares(self) -> dict[str, float]:
        """The parts of its bar that have a length."""
        shares = overview.bar_shares(self.won, self.causes)
        return {part: share for part, share in shares.items() if share > 0}


def cause_rows(diagnoses: Sequence[Diagnosis]) -> list[CauseRow]:
    return [
        CauseRow(each.arm, each.win_rate, each.causes, counted_games(each))
        for each in diagnoses
        if each.causes
    ]


def counted_games(own: Diagnosis) -> dict[str, str]:
    """The filters that list the games of an arm's win rate."""
    return {"arm": printable(own.arm), "tier": "(in the win rate)"}


def tier_cause_rows(own: Diagnosis) -> list[CauseRow]:
    """A row for each tier in which the arm finished a game."""
    arm = printable(own.arm)
    return [
        CauseRow(tier, own.tier_win_rates[tier], causes, {"arm": arm, "tier": tier})
        for tier, causes in (own.tier_causes or {}).items()
    ]


def leaderboard(reports: Sequence[ArmReport]) -> list[Block]:
    """That of `zbench score`, with each arm's baseline after its interval."""
    own = [report.score for report in reports]
    blocks = scores.leaderboard(
        own, neighbours([report.arm for report in reports], own), cells.POINTS
    )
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
        rows=[
            [*row[:3], cells.number(baselines[row[0]], cells.POINTS), *row[3:]] for row in grid.rows
        ],
    )
