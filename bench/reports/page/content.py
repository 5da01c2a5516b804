"""All that a report says of one arm."""

from dataclasses import dataclass

from zbench.analysis import curves
from zbench.analysis.diagnostics import Diagnosis, diagnose
from zbench.analysis.scoring import Score, score
from zbench.formats.arms import Arm


@dataclass(frozen=True)
class ArmReport:
    """An outcome table has a score and no more."""

    arm: Arm
    score: Score
    diagnosis: Diagnosis | None
    alive: list[float]
    greedy_alive: list[float]
    calibration: list[curves.Point]


def analyse(arm: Arm, confidence: float) -> ArmReport:
    diagnosis = None if arm.table else diagnose(arm)
    finished = (
        [game for game in diagnosis.games.values() if game.outcome != "unfinished"]
        if diagnosis
        else []
    )
    return ArmReport(
        arm,
        score(arm, confidence=confidence),
        diagnosis,
        curves.alive_by_experiment(finished),
        curves.greedy_by_experiment([game.item for game in arm.finished()]),
        curves.wins_by_p_first(finished),
    )
