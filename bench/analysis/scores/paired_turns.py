"""What a comparison says of two arms' turns: why they differ, and in which measures."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zbench.analysis.averaging import linearised, mean
from zbench.analysis.scores.estimator import Estimator, ratio_difference
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.pairing import ByGame, Pairing

if TYPE_CHECKING:  # it loads Numba, and outcome tables need none
    from zbench.analysis.diagnosis.measurement import Measurement

Ratio = tuple[ByGame, ByGame]
"""Each game's part of a measure's numerator, and of its denominator."""
Split = dict[str, Figure]
"""A difference in wins, as the sum of "evidence" and "use"."""


@dataclass(frozen=True)
class Measure:
    """Each arm's value over the paired games, as `diagnose` gives it, and their difference."""

    a: float | None
    b: float | None
    difference: Figure


class PairedTurns:
    """The finished games of two arms, measured under one prior."""

    def __init__(self, pairing: Pairing, prior: str) -> None:
        self.pairing = pairing
        self.a = pairing.a.measured[prior]
        self.b = pairing.b.measured[prior]

    def bands(self) -> dict[str, Figure]:
        """The difference in wins within each band of w0."""
        w0 = self.a.columns.games.w0
        by_task = {task.task_id: w0[ours[0]] for task, ours, _ in self.pairing.pairs}
        return self.pairing.estimator.bands(self.pairing.wins, by_task)

    def measures(self) -> dict[str, Measure]:
        """The difference in each measure that every game has."""
        ours, theirs = _ratios(self.a), _ratios(self.b)
        return {name: self._measure(ours[name], theirs[name]) for name in ours}

    def hypotheses(self) -> dict[str, Measure] | None:
        """The difference in each measure of stated hypotheses, if both arms state them."""
        ours, theirs = self.a.stated, self.b.stated
        if not (ours and theirs):
            return None
        return {name: self._of_steps(ours[name], theirs[name]) for name in ours}

    def choice(self) -> dict[str, Measure] | None:
        """The difference in how well they chose, if both arms had options."""
        if not (self.a.choices and self.b.choices):
            return None
        ours, theirs = self.a.choices.counted(), self.b.choices.counted()
        skill = self._measure(_skill(self.a, ours), _skill(self.b, theirs), by_class=True)
        return {name: self._of_steps(ours[name], theirs[name]) for name in ours} | {"skill": skill}

    def agreement(self) -> Measure:
        """The difference in how near the last submissions came."""
        return self._of_steps(self.a.agreement, self.b.agreement)

    def split(self) -> Split:
        """The difference in what an ideal reader wins from the experiments, and in the rest."""
        ours, theirs = (own.table.won.astype(float) - own.reader_wins for own in (self.a, self.b))
        evidence = self._difference(self.a.reader_wins, self.b.reader_wins)
        return {"evidence": evidence, "use": self._difference(ours, theirs, bound=2)}

    def causes(self) -> dict[str, Figure]:
        """The difference in the share of games lost to each cause."""
        from zbench.analysis.diagnosis.causes import CAUSES

        ours, theirs = self.a.causes, self.b.causes
        return {cause: self._difference(ours == k, theirs == k) for k, cause in enumerate(CAUSES)}

    def beyond_evidence(self) -> dict[str, Figure]:
        """What "a" and "b" win beyond the reader, in the paired tasks whose rule it can name."""
        sides = self.pairing.each_side(self.a.beyond_evidence, self.b.beyond_evidence)
        return {side: self.pairing.estimator.headline(values) for side, values in sides.items()}

    def _difference(self, ours: ByGame, theirs: ByGame, bound: int = 1) -> Figure:
        """`bound` is the most that two games can differ."""
        estimator = dataclasses.replace(self.pairing.estimator, bound=bound)
        return estimator.headline(self.pairing.differences(ours, theirs))

    def _of_steps(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Measure:
        """Of a measure that applies to some steps, and is NaN at the others."""
        return self._measure(self.a.table.sums(ours), self.b.table.sums(theirs), by_class=True)

    def _measure(self, ours: Ratio, theirs: Ratio, by_class: bool = False) -> Measure:
        """Each arm's summed numerators over its summed denominators.

        The interval's unit is the task, or with `by_class` the class, as in the headline's.
        """
        confidence = self.pairing.estimator.confidence
        tasks, *tops = zip(*self.pairing.means(ours[0], theirs[0]), strict=True)
        _, *bottoms = zip(*self.pairing.means(ours[1], theirs[1]), strict=True)
        a, b = map(linearised, tops, bottoms)
        if not (a and b):
            difference = Figure(reason="an arm has none")
        elif by_class:
            sums = (tops[0], bottoms[0]), (tops[1], bottoms[1])
            difference = ratio_difference(tasks, *sums, confidence)
        else:
            alone = (task._replace(tier="", family="", rule_class=task.task_id) for task in tasks)
            values = [(task, x - y) for task, x, y in zip(alone, a, b, strict=True)]
            difference = Estimator(confidence, paired=True).group(values)
        return Measure(mean(a), mean(b), difference)


def verdicts_for(
    sign: int, splits: dict[str, Split], beyond: dict[str, Figure], confidence: float
) -> list[str]:
    """What arm a is clearly better at; or arm b, if the sign is negative.

    A part is named only where both readers find it, so `splits` has each reader's. `beyond` is what
    "a" and "b" win beyond the language's reader.
    """

    def is_clear(figure: Figure, direction: int) -> bool:
        return direction * (figure.estimate or 0) > 0 and figure.is_established(confidence)

    def both_find(part: str) -> bool:
        return all(is_clear(split[part], sign) for split in splits.values())

    ours, theirs = (beyond["a"], beyond["b"])[::sign]
    is_no_better_in_language = sign * (splits["language"]["evidence"].estimate or 0) <= 0
    holds = {
        "experiments": both_find("evidence"),
        "prior": both_find("use") and is_clear(ours, 1),
        "reading": both_find("use") and is_clear(theirs, -1),
        "tuned": is_clear(splits["catalog"]["evidence"], sign) and is_no_better_in_language,
    }
    return [verdict for verdict, is_named in holds.items() if is_named]


def _ratios(measured: Measurement) -> dict[str, Ratio]:
    games, experiments, submissions, _ = measured.columns

    def total(rows: NDArray[Any], values: NDArray[Any] | None = None) -> ByGame:
        return np.bincount(rows, values, len(games.game))

    each = total(games.game)
    bits = total(experiments.game, experiments.bits)
    firsts = np.flatnonzero(games.submissions)
    contradicting = submissions.game[~submissions.consistent]
    return {
        "experiments": (total(experiments.game), each),
        "bits": (bits, each),
        "bits_per_exp": (bits, total(experiments.game)),
        "chance_first": (total(firsts, games.chance_first[firsts]), total(firsts)),
        "p_first": (total(firsts, games.p_first[firsts]), total(firsts)),
        "submissions": (games.submissions, each),
        "contradicting": (total(contradicting), total(submissions.game)),
        "bad_replies": (games.malformed + games.cut_off, each),
    }


def _skill(measured: Measurement, bits: dict[str, NDArray[Any]]) -> Ratio:
    gained, _ = measured.table.sums(bits["played"] - bits["any"])
    on_offer, _ = measured.table.sums(bits["best"] - bits["any"])
    return gained, on_offer
