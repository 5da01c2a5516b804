"""The diagnostics of a set of games."""

from __future__ import annotations

import math
import statistics
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from zbench.analysis.averaging import mean
from zbench.analysis.diagnosis.step_measures import Columns
from zendo_core.hypotheses import NEVER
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

    @property
    def others(self) -> Share:
        return Share(self.m - self.n, self.m)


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
    chance_first: float | None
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
    "chance_first": "mean chance of the most probable rule at the first submission",
    "p_first": "the same under the catalog, whatever the prior",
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
        prose: Of all submissions, those in prose. No measure that needs a rule counts them.
        uninformative: Of the valid experiments, those that ruled nothing out.
        experiments: The mean number of them before a game's last submission, if it has one.
        eig: The mean of the bits that those promised.
        alive_last: The median number of classes alive at the last submission.
        ideal_needs: The mean number of experiments in which the ideal player settles their rules,
            where it does; None without causes.
        rules: How many hidden rules they have.
        with_bad_reply: The games with a reply that was malformed or cut off.
        unsubmitted: The games with no valid submission.
        contradicted: The games whose last valid submission contradicts the evidence.
        overlong: The games whose last valid submission is wrong, fits, and is longer than needed.
        beyond_depth: The games whose hidden rule is longer than any of the language.
    """

    games: int
    malformed: Share
    cut_off: Share
    invalid_rules: Share
    prose: Share
    uninformative: Share
    experiments: float | None
    eig: float | None
    alive_last: float | None
    ideal_needs: float | None
    rules: int
    with_bad_reply: int
    unsubmitted: int
    contradicted: int
    overlong: int
    beyond_depth: int


def row_of(columns: Columns) -> Row:
    games, experiments, submissions, _ = columns
    has_submitted = games.submissions > 0
    counted = np.flatnonzero(has_submitted & games.in_headline)
    wins = _count(games.won[counted])
    expected = math.fsum(games.p_first[counted].tolist())
    is_misplaced = submissions.relational & ~submissions.in_relational_tier
    return Row(
        games=len(games.game),
        wins=_count(games.won),
        exp_per_game=Share(len(experiments.game), len(games.game)).rate,
        bits_per_exp=mean_of(experiments.bits),
        eig=mean_of(experiments.eig),
        zero=Share.of(experiments.alive == experiments.alive_after).rate,
        repeats=_count(experiments.repeat),
        alive_first=_median(games.alive_first[has_submitted]),
        chance_first=mean_of(games.chance_first[has_submitted]),
        p_first=mean_of(games.p_first),
        subs_per_game=mean_of(games.submissions),
        nodes_ratio=mean_of(submissions.nodes_ratio),
        over_simplest=Share.of(submissions.over_simplest),
        more_or_than_truth=Share.of(submissions.extra_ors > 0),
        extra_or_per_sub=mean_of(submissions.extra_ors),
        relational_outside_tier=Share.of(is_misplaced),
        contradicting=Share.of(~submissions.consistent),
        fits_ce=Share.of(submissions.fits_counterexample[submissions.follows_counterexample]),
        certain_wrong=_count((submissions.alive == 1) & ~submissions.correct),
        conversion=wins / expected if expected else None,
        conversion_wins=wins,
        conversion_expected=expected,
    )


def habits_of(columns: Columns, rules: NDArray[Any], needed: Ints | None) -> Habits:
    """The habits in the games of `columns`. The arrays have an entry for each measured game."""
    games, experiments, submissions, endings = columns
    malformed = int(games.malformed.sum())
    cut_off = int(games.cut_off.sum())
    submitted = int(games.submissions.sum())
    invalid_rules = int(games.invalid_rules.sum())
    replies = int(games.replies.sum())
    own_needs = np.zeros(0) if needed is None else needed[games.game]
    is_last = np.diff(submissions.game, append=-1) != 0
    is_overlong = submissions.over_simplest & submissions.consistent & ~submissions.correct
    return Habits(
        games=len(games.game),
        malformed=Share(malformed, replies),
        cut_off=Share(cut_off, replies),
        invalid_rules=Share(invalid_rules, submitted + invalid_rules),
        prose=Share(int(games.prose.sum()), submitted + invalid_rules),
        uninformative=Share.of(experiments.alive == experiments.alive_after),
        experiments=Share(_count(experiments.is_used), len(games.game)).rate,
        eig=mean_of(experiments.eig[experiments.is_used]),
        alive_last=_median(endings.alive),
        ideal_needs=mean_of(own_needs[own_needs != NEVER]),
        rules=len(set(rules[games.game].tolist())),
        with_bad_reply=_count(games.malformed + games.cut_off > 0),
        unsubmitted=_count(games.submissions == 0),
        contradicted=_count(is_last & ~submissions.consistent),
        overlong=_count(is_last & is_overlong),
        beyond_depth=_count(endings.is_within == 0),
    )


def _count(flags: Flags) -> int:
    return int(np.count_nonzero(flags))


def mean_of(values: NDArray[Any]) -> float | None:
    """Leaving out NaN. A memoryview gives one number at a time, where a list would hold all."""
    return mean(values[~np.isnan(values)].data)


def _median(values: Ints) -> float | None:
    """NumPy's own would import `numpy.ma`, which takes longer than a small diagnosis."""
    return float(statistics.median(np.sort(values).data)) if len(values) else None
