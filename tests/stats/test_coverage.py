"""Seeded simulations, in which an interval must hold the truth about as often as it states."""

import numpy as np
import pytest
from scipy.stats import binom

from zbench.analysis.scores.estimator import Estimator, ratio_difference
from zbench.formats.played.arms import Outcome

RUNS = 1000


def games_of(classes):
    return [Outcome(str(k), "T2", "", str(own), None) for k, own in enumerate(classes)]


def assert_covers(figures, truth):
    covered = [each.ci is not None and each.ci[0] <= truth <= each.ci[1] for each in figures]
    assert len(covered) == RUNS
    assert np.mean(covered) >= 0.94


def test_shares_of_a_win():
    games = games_of(range(30))
    runs = np.random.default_rng(0).beta(0.2, 0.8, (RUNS, 30)).tolist()
    assert_covers((Estimator().headline(list(zip(games, run, strict=True))) for run in runs), 0.2)


@pytest.mark.parametrize("paired", [False, True])
def test_weighing_the_games_of_unequal_classes(paired):
    rng = np.random.default_rng(0)
    classes = np.repeat(np.arange(12), [30, 15, 8, 6, 4, 3, 2, 2, 1, 1, 1, 1])
    a, b = rng.binomial(1, rng.beta(0.5, 0.5, (2, RUNS, 12))[..., classes])
    estimator, games = Estimator(paired=paired, weigh="games"), games_of(classes)
    runs = (a - paired * b).tolist()
    figures = (estimator.headline(list(zip(games, run, strict=True))) for run in runs)
    assert_covers(figures, 0 if paired else 0.5)


@pytest.mark.parametrize("figure", [Estimator.headline, Estimator.group])
def test_a_difference_that_few_games_show(figure):
    """The coverage is exact here: one arm wins a binomial number of games more, and none fewer."""
    estimator, games = Estimator(paired=True, bound=1), games_of(range(50))
    counts = np.arange(1, 50)
    runs = ([(game, float(k < count)) for k, game in enumerate(games)] for count in counts)
    low, high = np.array([figure(estimator, run).ci for run in runs]).T
    for truth in [*np.arange(0.01, 0.2, 0.005), *np.arange(0.8, 1, 0.005)]:
        chances = binom.pmf(counts, 50, truth)
        assert chances[(low <= truth) & (truth <= high)].sum() >= 0.94 * chances.sum()
    assert (low > 0).tolist() == (counts >= 6).tolist()  # as the sign test has it


def test_few_games_differ_beside_a_family_that_one_arm_always_wins():
    estimator = Estimator(paired=True, bound=1)
    whole = [(Outcome(f"f{k}", "T2", "whole", f"f{k}", None), 1.0) for k in range(20)]
    games = games_of(range(80))
    counts = np.arange(1, 30)
    runs = ([(game, float(k < count)) for k, game in enumerate(games)] for count in counts)
    low, high = np.array([estimator.headline(whole + run).ci for run in runs]).T
    for rate in np.arange(0.01, 0.12, 0.005):
        chances = binom.pmf(counts, 80, rate)
        truth = 0.2 + 0.8 * rate
        assert chances[(low <= truth) & (truth <= high)].sum() >= 0.94 * chances.sum()


@pytest.mark.parametrize("few", [3, 8, 40])
def test_a_measure_that_one_arm_has_in_few_classes(few):
    rng = np.random.default_rng(0)

    def sums(classes):
        counts = (1 + rng.poisson(6, 40)) * (np.arange(40) < classes)
        return rng.binomial(counts, rng.beta(3, 2, 40)).tolist(), counts.tolist()

    games = games_of(range(40))
    assert_covers((ratio_difference(games, sums(few), sums(40), 0.95) for _ in range(RUNS)), 0)
    assert not ratio_difference(games, sums(1), sums(40), 0.95).is_established(0.95)
