"""The diagnostics of a set of games."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from zbench.analysis.averaging import mean
from zbench.analysis.diagnosis.columns import Columns
from zendo_core.kernels.layout import Flags, Ints


class Share(Struct, frozen=True):
    """`n` out of `m`."""

    n: int
    m: int

    @classmethod
    def of(cls, flags: Flags) -> Share:
        return cls(int(np.count_nonzero(flags)), len(flags))

    @property
    def rate(self) -> float | None:
        return self.n / self.m if self.m else None


class Row(Struct, frozen=True):
    """The diagnostics of some finished games. `MEANINGS` explains each, and None is undefined."""

    games: int
    wins: int
    exp_per_game: float | None
    bits_per_exp: float | None
    eig: float | None
    zero: float | None
    repeats: int
    alive_first: float | None
    p_first: float | None
    subs_per_game: float | None
    nodes_ratio: float | None
    over_simplest: Share
    more_or_than_truth: Share
    extra_or_per_sub: float | None
    relational_outside_tier: Share
    contradicting: Share
    fits_ce: Share
    certain_wrong: int
    conversion: float | None
    conversion_wins: int
    conversion_expected: float


MEANINGS = {
    "games": "finished games",
    "wins": "games won",
    "exp_per_game": "valid experiments a game",
    "bits_per_exp": "bits that an experiment gave: log2(alive before / alive after)",
    "eig": "bits that it promised: the entropy of how it split the alive rules",
    "zero": "share of experiments on which all alive rules agreed",
    "repeats": "experiments on a scene that was already in the evidence",
    "alive_first": "median number of rules alive at the first submission",
    "p_first": "mean chance that an ideal player's first submission would have won",
    "subs_per_game": "valid submissions a game",
    "nodes_ratio": "a submission's nodes over the hidden rule's, on average",
    "over_simplest": "submissions with more nodes than the smallest alive rule",
    "more_or_than_truth": "submissions with more ors than the hidden rule",
    "extra_or_per_sub": "mean surplus of ors, never below 0",
    "relational_outside_tier": "submissions that compare two pieces, in a tier whose rules do not",
    "contradicting": "submissions that mislabel a scene already in the evidence",
    "fits_ce": "submissions after a counterexample that label it correctly",
    "certain_wrong": "wrong submissions with exactly one rule alive",
    "conversion": "the ratio of the next two; second submissions can take it above 1",
    "conversion_wins": "wins in the headline's tiers",
    "conversion_expected": "the sum of p_first over the games of those tiers",
}


class Habits(Struct, frozen=True):
    """How some finished games were played, beyond what a `Row` says.

    Attributes:
        games: How many they are.
        malformed: Of all replies, those that held no valid move and were not cut off.
        cut_off: Of all replies, those that were cut off.
        invalid_rules: Of all submissions, those whose rule was invalid. They are malformed too.
        uninformative: Of the valid experiments, those that ruled nothing out.
        eig: The mean of the bits that those experiments promised.
        experiments_first: The mean number of experiments before the first valid submission.
        alive_first: The median number of classes alive at that submission.
        unsubmitted: The games with no valid submission.
        contradicted: The games in which a submission contradicts the evidence.
        unspent: The games that were lost with a submission left unused.
        greedy_experiments: The mean number that `greedy` runs in them; None without its replays.
        occam_experiments: Likewise for `occam`.
        overlong: The games with a wrong submission that fits, but is longer than needed.
        beyond_depth: The games whose hidden rule is longer than any of the language.
    """

    games: int
    malformed: Share
    cut_off: Share
    invalid_rules: Share
    uninformative: Share
    eig: float | None
    experiments_first: float | None
    alive_first: float | None
    unsubmitted: int
    contradicted: int
    unspent: int
    greedy_experiments: float | None
    occam_experiments: float | None
    overlong: int
    beyond_depth: int


def row_of(columns: Columns) -> Row:
    games, experiments, submissions = columns
    firsts = submissions.is_first
    counted = np.flatnonzero(firsts & submissions.in_headline)
    wins = _count(games.won[np.searchsorted(games.game, submissions.game[counted])])
    expected = math.fsum(submissions.p_ideal[counted].tolist())
    is_misplaced = submissions.relational & ~submissions.in_relational_tier
    return Row(
        games=len(games.game),
        wins=_count(games.won),
        exp_per_game=Share(len(experiments.game), len(games.game)).rate,
        bits_per_exp=_mean(experiments.bits),
        eig=_mean(experiments.eig),
        zero=Share.of(experiments.alive == experiments.alive_after).rate,
        repeats=_count(experiments.repeat),
        alive_first=_median(submissions.alive[firsts]),
        p_first=_mean(submissions.p_ideal[firsts]),
        subs_per_game=Share(len(submissions.game), len(games.game)).rate,
        nodes_ratio=_mean(submissions.nodes_ratio),
        over_simplest=Share.of(submissions.over_simplest),
        more_or_than_truth=Share.of(submissions.extra_ors > 0),
        extra_or_per_sub=_mean(submissions.extra_ors),
        relational_outside_tier=Share.of(is_misplaced),
        contradicting=Share.of(~submissions.consistent),
        fits_ce=Share.of(submissions.fits_counterexample[submissions.follows_counterexample]),
        certain_wrong=_count((submissions.alive == 1) & ~submissions.correct),
        conversion=wins / expected if expected else None,
        conversion_wins=wins,
        conversion_expected=expected,
    )


def habits_of(columns: Columns, ideal: str, ideal_experiments: Ints | None) -> Habits:
    """The habits in the games of `columns`. `ideal_experiments` has one for each measured game."""
    games, experiments, submissions = columns
    malformed, cut_off = int(games.malformed.sum()), int(games.cut_off.sum())
    replies = len(experiments.game) + len(submissions.game) + malformed + cut_off
    attempts = int(games.attempts.sum())
    needed = None if ideal_experiments is None else _mean(ideal_experiments[games.game])
    is_overlong = submissions.over_simplest & submissions.consistent & ~submissions.correct
    return Habits(
        games=len(games.game),
        malformed=Share(malformed, replies),
        cut_off=Share(cut_off, replies),
        invalid_rules=Share(attempts - len(submissions.game), attempts),
        uninformative=Share.of(experiments.alive == experiments.alive_after),
        eig=_mean(experiments.eig),
        experiments_first=_mean(submissions.experiments_before[submissions.is_first]),
        alive_first=_median(submissions.alive[submissions.is_first]),
        unsubmitted=len(games.game) - _count(submissions.is_first),
        contradicted=len(set(submissions.game[~submissions.consistent].tolist())),
        unspent=_count(~games.won & (games.attempts < games.allowed)),
        greedy_experiments=needed if ideal == "greedy" else None,
        occam_experiments=needed if ideal == "occam" else None,
        overlong=len(set(submissions.game[is_overlong].tolist())),
        beyond_depth=_count(~games.is_within),
    )


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def _mean(values: NDArray[Any]) -> float | None:
    """A memoryview gives Python's numbers one at a time, where a list would hold them all."""
    return mean(values.data)


def _median(values: Ints) -> float | None:
    """NumPy's own would import `numpy.ma`, which takes longer than a small diagnosis."""
    if not len(values):
        return None
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
