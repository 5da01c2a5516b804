"""What a comparison says of two arms' turns: why they differ, and in which measures."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zbench import stats
from zbench.analysis.averaging import linearised, mean
from zbench.analysis.scores.estimates import Estimator, Figure, ratio_difference
from zbench.analysis.scores.pairing import ByGame, Pairing, Side

if TYPE_CHECKING:  # these load Numba, and outcome tables need none
    from zbench.analysis.diagnosis.causes import Replayed
    from zbench.analysis.diagnosis.grounds import Ground

SPLIT_METHODS = {
    "greedy": "an ideal reader who knows the catalog, and sees all that the player sees",
    "occam": "the shortest rule that fits the seeds and the player's experiments",
}
"""Whose wins are the "evidence" of a split, by the ground's ideal player."""

Ratio = tuple[ByGame, ByGame]
"""Each game's part of a measure's numerator, and of its denominator."""


@dataclass(frozen=True)
class Measure:
    """Each arm's value over the paired games, as `diagnose` gives it, and their difference."""

    a: float | None
    b: float | None
    difference: Figure


@dataclass(frozen=True)
class LanguageComparison:
    """A comparison for players that know only the prompt. All but `measures` needs replays.

    Attributes:
        split: The headline as the sum of "evidence", which is better experiments, and "use", which
            is a better guess from them.
        split_method: Whose wins "evidence" is the difference of.
        causes: The difference in each cause of lost games.
        prior: What each of "a" and "b" wins beyond its evidence, in the paired tasks.
        prior_within_depth: The part of each from rules that the language holds.
        measures: As in the comparison, with alive classes counted in the language.
    """

    split: dict[str, Figure] | None
    split_method: str
    causes: dict[str, Figure] | None
    prior: dict[str, Figure] | None
    prior_within_depth: dict[str, Figure] | None
    measures: dict[str, Measure]


class Turns:
    """An arm's finished games on one ground. They are measured once, for all its contrasts."""

    def __init__(self, side: Side, ground: Ground) -> None:
        self.side = side
        self.ground = ground

    def by_key(self, values: NDArray[Any]) -> dict[str, float]:
        """A number for each finished game, under the game's key."""
        return dict(zip(self.side.wins, values.astype(float).tolist(), strict=True))

    @cached_property
    def w0(self) -> dict[str, float]:
        """By task."""
        w0 = self.by_key(self.ground.columns.games.w0)
        return {task_id: w0[game.task_id] for task_id, game in self.side.tasks.items()}

    def ratio_of(self, by_step: NDArray[Any]) -> Ratio:
        """Of a measure that applies to some steps."""
        sums, counts = self.ground.table.sums(by_step)
        return self.by_key(sums), self.by_key(counts)

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        games, experiments, submissions = self.ground.columns

        def total(rows: NDArray[Any], values: NDArray[Any] | None = None) -> ByGame:
            return self.by_key(np.bincount(rows, values, len(games.game)))

        each = total(games.game)
        bits = total(experiments.game, experiments.bits)
        firsts = submissions.game[submissions.is_first]
        contradicting = submissions.game[~submissions.consistent]
        return {
            "experiments": (total(experiments.game), each),
            "bits": (bits, each),
            "bits_per_exp": (bits, total(experiments.game)),
            "p_first": (total(firsts, submissions.p_ideal[submissions.is_first]), total(firsts)),
            "submissions": (total(submissions.game), each),
            "contradicting": (total(contradicting), total(submissions.game)),
            "bad_replies": (self.by_key(games.malformed + games.cut_off), each),
        }


class PairedTurns:
    """Two arms on one ground."""

    def __init__(self, a: Turns, b: Turns, pairing: Pairing, estimator: Estimator) -> None:
        self._a = a
        self._b = b
        self._pairing = pairing
        self._estimator = estimator
        self.split_method = SPLIT_METHODS[a.ground.ideal]

    def measures(self) -> dict[str, Measure]:
        return {
            name: ratio_measure(ours, self._b.ratios[name], self._pairing, self._estimator)
            for name, ours in self._a.ratios.items()
        }

    def hypotheses(self) -> dict[str, Measure] | None:
        """The difference in each measure of stated hypotheses, if both arms state them."""
        ours, theirs = self._a.ground.stated, self._b.ground.stated
        if not (ours and theirs):
            return None
        return {name: self._by_class(ours[name], theirs[name]) for name in ours}

    def agreement(self) -> Measure:
        """The difference in how near the last submissions came."""
        return self._by_class(self._a.ground.agreement, self._b.ground.agreement)

    def _by_class(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Measure:
        ratios = self._a.ratio_of(ours), self._b.ratio_of(theirs)
        return ratio_measure(*ratios, self._pairing, self._estimator, by_class=True)

    def split(self) -> dict[str, Figure] | None:
        """The difference in what the evidence alone wins, and in the rest."""
        if not (replays := self._replays()):
            return None
        a, b = replays
        ours = a.evidence_wins()
        theirs = b.evidence_wins()
        return {
            "evidence": self._difference(ours, theirs, bound=1),
            "use": self._difference(a.table.won - ours, b.table.won - theirs),
        }

    def causes(self) -> dict[str, Figure] | None:
        """Each arm's causes are those of its paired games."""
        if not (replays := self._replays()):
            return None
        ours = replays[0].losses(lambda gains: self._own(gains, 0).estimate or 0)
        theirs = replays[1].losses(lambda gains: self._own(gains, 1).estimate or 0)
        return {
            cause: self._difference(
                loss.values, theirs[cause].values, 1 if cause == "beyond" else 2
            )
            for cause, loss in ours.items()
        }

    def in_language(self) -> LanguageComparison:
        """All of the above, and each arm's prior."""
        prior, within = {}, {}
        for side, (name, turns) in enumerate({"a": self._a, "b": self._b}.items()):
            if replayed := turns.ground.replayed:
                beyond_evidence = replayed.table.won - replayed.evidence_wins()
                is_within = turns.ground.columns.games.is_within
                prior[name] = self._own(beyond_evidence, side)
                within[name] = self._own(beyond_evidence * is_within, side)
        return LanguageComparison(
            self.split(),
            self.split_method,
            self.causes(),
            prior or None,
            within or None,
            self.measures(),
        )

    def _replays(self) -> list[Replayed]:
        return [each.ground.replayed for each in (self._a, self._b) if each.ground.replayed]

    def _difference(self, ours: NDArray[Any], theirs: NDArray[Any], bound: int = 2) -> Figure:
        """`bound` is the most that two games can differ."""
        differences = self._pairing.differences(self._a.by_key(ours), self._b.by_key(theirs))
        return dataclasses.replace(self._estimator, bound=bound).headline(differences)

    def _own(self, values: NDArray[Any], side: int) -> Figure:
        """The mean of one arm's values, over the paired tasks."""
        zeros = np.zeros(len((self._a, self._b)[1 - side].side.wins))
        if side:
            return self._difference(zeros, -values, bound=1)
        return self._difference(values, zeros, bound=1)


def ratio_measure(
    ours: Ratio, theirs: Ratio, pairing: Pairing, estimator: Estimator, by_class: bool = False
) -> Measure:
    """Each arm's summed numerators over its summed denominators, with a paired t.

    With `by_class`, the interval counts each class as a cluster, as the headline's does.
    """
    tasks, *tops = zip(*pairing.means(ours[0], theirs[0]), strict=True)
    _, *bottoms = zip(*pairing.means(ours[1], theirs[1]), strict=True)
    a, b = map(linearised, tops, bottoms)
    if not (a and b):
        return Measure(mean(a), mean(b), Figure(reason="an arm has none"))
    if by_class:
        sums = (tops[0], bottoms[0]), (tops[1], bottoms[1])
        difference = ratio_difference(tasks, *sums, estimator.confidence)
    elif tasks[0].replicates:
        # With each task as a class of its own, this is the same t, widened for the replicates.
        alone = (task._replace(tier="", family="", rule_class=task.task_id) for task in tasks)
        values = [(task, x - y) for task, x, y in zip(alone, a, b, strict=True)]
        difference = Estimator(estimator.confidence, paired=True).group(values)
    else:
        interval = stats.paired_t(a, b, estimator.confidence)
        difference = Figure.of(interval, items=len(tasks), scored=len(tasks))
    return Measure(mean(a), mean(b), difference)
