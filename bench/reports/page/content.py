"""All that a report says of one arm."""

import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from zbench.analysis.diagnosis.diagnose import Diagnosis, summarise
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import Prior
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.scoring import Score, score
from zbench.formats.played.arms import Arm
from zbench.formats.played.table import UNFINISHED
from zbench.reports.layouts.overview import bar_shares
from zendo_core.errors import printable


@dataclass(frozen=True)
class ArmReport:
    """An outcome table has a score and no more."""

    arm: Arm
    score: Score
    diagnosis: Diagnosis | None = None
    measured: Measurement | None = None
    alive: Sequence[float] = ()
    ideal_alive: Sequence[float] = ()
    """The rules alive after 0, 1, 2... experiments, for the arm and for the ideal player."""

    @property
    def name(self) -> str:
        """The arm's name as the page shows it, and as addresses give it."""
        return printable(self.arm.name)


def analyse(arm: Arm, prior: Prior, confidence: float) -> ArmReport:
    scored = score(arm, confidence=confidence)
    if not arm.has_turns:
        return ArmReport(arm, scored)
    measured = Measurement(arm.game_table(), prior)
    diagnosis = summarise(arm, measured, causes=True, each_game=True, confidence=confidence)
    is_finished = measured.table.games["outcome"] != UNFINISHED
    own = [
        [game.alive_seeds, *(round(each.alive / 2**each.bits) for each in game.experiments)]
        for game in itertools.compress(diagnosis.games.values(), is_finished)
    ]
    ideal = list(itertools.compress(measured.ideal.alive_along(), is_finished))
    return ArmReport(arm, scored, diagnosis, measured, _mean_curve(own), _mean_curve(ideal))


def _mean_curve(paths: Sequence[Sequence[int]]) -> list[float]:
    """A game that has stopped experimenting keeps its last value, and none alive counts as one."""
    return [
        statistics.geometric_mean(max(1, path[min(k, len(path) - 1)]) for path in paths)
        for k in range(max(map(len, paths), default=0))
    ]


class CauseRow(NamedTuple):
    """Where the games of an arm, or of one of its tiers, went."""

    label: str
    won: Figure
    causes: dict[str, Figure]
    filters: dict[str, str]
    """Those that list its games."""

    def shares(self) -> dict[str, float]:
        """The parts of its bar that have a length."""
        shares = bar_shares(self.won, self.causes)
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
