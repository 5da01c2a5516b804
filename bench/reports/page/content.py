"""All that a report says of one arm."""

from collections.abc import Sequence
from dataclasses import dataclass

from zbench.analysis.diagnosis import curves
from zbench.analysis.diagnosis.diagnostics import Diagnosis, diagnose
from zbench.analysis.diagnosis.facts import GameFacts
from zbench.analysis.scores.scoring import Score, score
from zbench.formats.arms import Arm
from zendo_core import catalog
from zendo_core.errors import printable


@dataclass(frozen=True)
class ArmReport:
    """An outcome table has a score and no more."""

    arm: Arm
    score: Score
    diagnosis: Diagnosis | None
    alive: list[float]
    greedy_alive: list[float]
    calibration: list[curves.Point]

    @property
    def name(self) -> str:
        """The arm's name as the page shows it, and as addresses give it."""
        return printable(self.arm.name)

    @property
    def facts(self) -> dict[str, GameFacts]:
        """Those of each game, by its key in the arm."""
        return self.diagnosis.games if self.diagnosis else {}


def analyse(arm: Arm, confidence: float) -> ArmReport:
    """Score the arm and, if it has turns, diagnose it."""
    diagnosis = None if arm.table else diagnose(arm, prior="catalog", confidence=confidence)
    games = diagnosis.games.values() if diagnosis else ()
    finished = [game for game in games if game.outcome != "unfinished"]
    return ArmReport(
        arm,
        score(arm, confidence=confidence),
        diagnosis,
        curves.alive_by_experiment(finished),
        curves.ideal_by_experiment(arm.played.finished(), catalog) if arm.played else [],
        curves.wins_by_p_first(finished),
    )


def tiers_of(reports: Sequence[ArmReport]) -> list[str]:
    """Every tier that some arm planned, in its game's order."""
    return list(dict.fromkeys(tier for report in reports for tier in report.score.tiers))
