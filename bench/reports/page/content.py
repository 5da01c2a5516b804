"""All that a report says of one arm."""

from collections.abc import Sequence
from dataclasses import dataclass

from zbench.analysis.diagnosis import curves
from zbench.analysis.diagnosis.diagnose import Diagnosis, summarise
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import Prior
from zbench.analysis.scores.scoring import Score, score
from zbench.formats.arms import Arm
from zbench.formats.table import UNFINISHED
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
    calibration: Sequence[curves.Point] = ()
    """Under the catalog, as p_first is published."""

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
    finished = [game for game in diagnosis.games.values() if game.outcome != "unfinished"]
    return ArmReport(
        arm,
        scored,
        diagnosis,
        measured,
        curves.alive_by_experiment(finished),
        curves.ideal_by_experiment(measured.ideal, measured.table.games["outcome"] != UNFINISHED),
        curves.wins_by_p_first(finished),
    )


def tiers_of(reports: Sequence[ArmReport]) -> list[str]:
    """Every tier that some arm planned, in its game's order."""
    return list(dict.fromkeys(tier for report in reports for tier in report.score.tiers))
