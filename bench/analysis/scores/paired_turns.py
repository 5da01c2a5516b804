"""What a comparison says of two arms' turns: why they differ, and in which measures."""

from __future__ import annotations

import dataclasses
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zbench import stats
from zbench.analysis.averaging import linearised, mean
from zbench.analysis.scores.estimator import Estimator, ratio_difference
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.pairing import ByGame, Pairing, Side
from zbench.analysis.scores.verdicts import Split

if TYPE_CHECKING:  # it loads Numba, and outcome tables need none
    from zbench.analysis.diagnosis.measurement import Measurement

Ratio = tuple[ByGame, ByGame]
"""Each game's part of a measure's numerator, and of its denominator."""


@dataclass(frozen=True)
class Measure:
    """Each arm's value over the paired games, as `diagnose` gives it, and their difference."""

    a: float | None
    b: float | None
    difference: Figure


class Turns:
    """An arm's finished games under one prior. They are measured once, for all its contrasts."""

    def __init__(self, side: Side, measured: Measurement) -> None:
        self.side = side
        self.measured = measured

    def by_key(self, values: NDArray[Any]) -> dict[str, float]:
        """A number for each finished game, under the game's key."""
        return dict(zip(self.side.wins, values.astype(float).tolist(), strict=True))

    @cached_property
    def w0(self) -> dict[str, float]:
        """By task."""
        w0 = self.by_key(self.measured.columns.games.w0)
        return {task_id: w0[game.task_id] for task_id, game in self.side.tasks.items()}

    def ratio_of(self, by_step: NDArray[Any]) -> Ratio:
        """Of a measure that applies to some steps."""
        sums, counts = self.measured.table.sums(by_step)
        return self.by_key(sums), self.by_key(counts)

    @cached_property
    def ratios(self) -> dict[str, Ratio]:
        games, experiments, submissions, _ = self.measured.columns

        def total(rows: NDArray[Any], values: NDArray[Any] | None = None) -> ByGame:
            return self.by_key(np.bincount(rows, values, len(games.game)))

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
            "submissions": (self.by_key(games.submissions), each),
            "contradicting": (total(contradicting), total(submissions.game)),
            "bad_replies": (self.by_key(games.malformed + games.cut_off), each),
        }


class PairedTurns:
    """Two arms under one prior."""

    def __init__(self, a: Turns, b: Turns, pairing: Pairing, estimator: Estimator) -> None:
        self._a = a
        self._b = b
        self._pairing = pairing
        self._estimator = estimator

    def measures(self) -> dict[str, Measure]:
        return {
            name: ratio_measure(ours, self._b.ratios[name], self._pairing, self._estimator)
            for name, ours in self._a.ratios.items()
        }

    def hypotheses(self) -> dict[str, Measure] | None:
        """The difference in each measure of stated hypotheses, if both arms state them."""
        ours, theirs = self._a.measured.stated, self._b.measured.stated
        if not (ours and theirs):
            return None
        return {name: self._by_class(ours[name], theirs[name]) for name in ours}

    def choice(self) -> dict[str, Measure] | None:
        """The difference in how well they chose, if both arms had options."""
        if not (self._a.measured.choices and self._b.measured.choices):
            return None
        ours, theirs = self._a.measured.choices.counted(), self._b.measured.choices.counted()
        skills = _skill(self._a, ours), _skill(self._b, theirs)
        skill = ratio_measure(*skills, self._pairing, self._estimator, by_class=True)
        return {name: self._by_class(ours[name], theirs[name]) for name in ours} | {"skill": skill}

    def agreement(self) -> Measure:
        """The difference in how near the last submissions came."""
        return self._by_class(self._a.measured.agreement, self._b.measured.agreement)

    def _by_class(self, ours: NDArray[Any], theirs: NDArray[Any]) -> Measure:
        ratios = self._a.ratio_of(ours), self._b.ratio_of(theirs)
        return ratio_measure(*ratios, self._pairing, self._estimator, by_class=True)

    def split(self) -> Split:
        """The difference in what an ideal reader wins from the experiments, and in the rest."""
        a, b = self._a.measured, self._b.measured
        return {
            "evidence": self._difference(a.reader_wins, b.reader_wins),
            "use": self._difference(_beyond_reader(a), _beyond_reader(b), bound=2),
        }

    def causes(self) -> dict[str, Figure]:
        """The difference in the share of games lost to each cause."""
        from zbench.analysis.diagnosis.causes import CAUSES

        ours, theirs = self._a.measured.causes, self._b.measured.causes
        return {cause: self._difference(ours == k, theirs == k) for k, cause in enumerate(CAUSES)}

    def beyond_evidence(self) -> dict[str, Figure]:
        """What "a" and "b" win beyond the reader, in the paired tasks whose rule it can name."""
        means = self._pairing.means(*map(_gains_within_space, (self._a, self._b)))
        return {
            "a": self._estimator.headline([(task, ours) for task, ours, _ in means]),
            "b": self._estimator.headline([(task, theirs) for task, _, theirs in means]),
        }

    def _difference(self, ours: NDArray[Any], theirs: NDArray[Any], bound: int = 1) -> Figure:
        """`bound` is the most that two games can differ."""
        differences = self._pairing.differences(self._a.by_key(ours), self._b.by_key(theirs))
        return dataclasses.replace(self._estimator, bound=bound).headline(differences)


def _skill(turns: Turns, bits: dict[str, NDArray[Any]]) -> Ratio:
    gained, _ = turns.ratio_of(bits["played"] - bits["any"])
    on_offer, _ = turns.ratio_of(bits["best"] - bits["any"])
    return gained, on_offer


def _beyond_reader(measured: Measurement) -> NDArray[Any]:
    return measured.table.won.astype(np.int64) - measured.reader_wins


def _gains_within_space(turns: Turns) -> ByGame:
    gains = turns.by_key(_beyond_reader(turns.measured))
    outside = itertools.compress(gains, turns.measured.columns.endings.is_within == 0)
    return {**gains, **dict.fromkeys(outside)}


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
