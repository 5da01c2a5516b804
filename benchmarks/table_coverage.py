"""Measure the coverage of the intervals for shares and for unequal classes."""

import numpy as np
from interval_coverage import RUNS, holds

from zbench.analysis.scores.estimator import Estimator
from zbench.formats.played.arms import ONLY_TIER, Outcome

CORRELATIONS = (0.1, 0.5)
RATES = (0.1, 0.5, 0.8)
PAIRS = ((0.3, 0.1), (0.5, 0.5))
SIZES = {
    "12, one of 46%": (231, 75, 44, 34, 32, 22, 22, 19, 10, 8, 2, 1),
    "20, of 2 and 40": (2,) * 15 + (40,) * 5,
    "60, of 1 to 30": tuple(max(1, 30 // rank) for rank in range(1, 61)),
}
SHARES = {"2 tries": 2, "5 tries": 5, "any share": None}
"""A game's share is the mean of so many tries at its chance, or else that chance itself."""


def games_of(sizes):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return [Outcome(str(k), ONLY_TIER, "", str(own), None) for k, own in enumerate(classes)]


def chances(rng, count, rate, correlation):
    return rng.beta(*np.array([rate, 1 - rate]) * (1 / correlation - 1), (RUNS, count))


def wins(rng, sizes, rate, correlation):
    own = np.repeat(chances(rng, len(sizes), rate, correlation), sizes, axis=1)
    return (rng.random(own.shape) < own).astype(float)


def shares(rng, count, rate, tries):
    own = chances(rng, count, rate, 0.5)
    return own if tries is None else rng.binomial(tries, own) / tries


def coverage(games, runs, truth, **method):
    estimator = Estimator(bound=1, tiers=(ONLY_TIER,), headline_tiers=(ONLY_TIER,), **method)
    figures = (estimator.headline(list(zip(games, run, strict=True))) for run in runs.tolist())
    return f"{np.mean([holds(each, truth) for each in figures if each.ci]):.1%}"


def row(games, draw, **method):
    """The coverage of each win rate and each difference. `draw` gives the runs at a rate."""
    cells = {str(rate): coverage(games, draw(rate), rate, **method) for rate in RATES}
    for a, b in PAIRS:
        cells[f"{a} - {b}"] = coverage(games, draw(a) - draw(b), a - b, paired=True, **method)
    return cells


def tables():
    rng = np.random.default_rng(0)
    weighed = [
        {"classes": name, "r": r}
        | row(games_of(sizes), lambda p, s=sizes, r=r: wins(rng, s, p, r), weigh="games")
        for name, sizes in SIZES.items()
        for r in CORRELATIONS
    ]
    shared = [
        {"games": count, "share": name}
        | row(games_of([1] * count), lambda p, n=count, t=tries: shares(rng, n, p, t))
        for count in (30, 200)
        for name, tries in SHARES.items()
    ]
    return {"by-games": weighed, "shares": shared}
