import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats as scipy_stats

from zbench import stats
from zbench.stats import Sample
from zbench.stats.differences import flip_tested_t, sign_flip_p

samples = st.lists(
    st.tuples(st.integers(0, 24), st.sampled_from([0.0, 1.0])), min_size=1, max_size=80
).map(lambda games: [Sample(f"f{cluster % 3}", f"c{cluster}", value) for cluster, value in games])


def stratum(name, values):
    return [Sample(name, f"{name}{k}", value) for k, value in enumerate(values)]


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
@pytest.mark.parametrize(("wins", "games"), [(0, 12), (12, 12), (1, 7), (20, 50)])
def test_unclustered_games_give_the_exact_binomial_interval(wins, games, confidence):
    p = wins / games
    se, df = math.sqrt(p * (1 - p) / games), games - 1 if 0 < p < 1 else None
    interval = stats.korn_graubard(stats.Estimate(p, se, df, games, games), confidence)
    assert interval.ci == pytest.approx(
        tuple(scipy_stats.binomtest(wins, games).proportion_ci(confidence))
    )
    # The sample variance divides by n - 1, so from data the effective size is one game less.
    measured = stats.korn_graubard(stats.mean([1] * wins + [0] * (games - wins)), confidence)
    assert measured.n_eff == pytest.approx(games - (df is not None))


@pytest.mark.parametrize("size", [2, 5, 40])
def test_paired_t_equals_scipy(size):
    rng = random.Random(size)
    a, b = ([rng.gauss(0, 3) for _ in range(size)] for _ in "ab")
    assert stats.paired_t(a, b, 0.9).ci == pytest.approx(
        tuple(scipy_stats.ttest_rel(a, b).confidence_interval(0.9))
    )


@pytest.mark.parametrize("size", [3, 9, 16, 19])
def test_the_sign_flip_test_counts_every_way_to_flip(size):
    rng = random.Random(size)
    values = [rng.choice([0, 0.5, 1, -1]) if size < 16 else rng.gauss(0.5, 1) for _ in range(size)]
    tiers = [stats.clustered_mean(stratum("", own)) for own in (values[:2], [*values[2:], 0])]
    terms = [value / (4 if k < 2 else 2 * (size - 1)) for k, value in enumerate(values)]
    sums = np.zeros(1)
    for term in terms:
        sums = np.concatenate([sums + term, sums - term])
    exact = np.mean(abs(sums) >= abs(sum(terms)) - 1e-12)
    p = sign_flip_p(stats.average(tiers))
    assert p == pytest.approx(exact) if size <= 16 else exact <= p < 1.3 * exact


def test_an_interval_excludes_zero_only_if_the_sign_flip_test_does():
    four, six = (stats.clustered_mean(stratum("", [1] * k + [0] * 46)) for k in (4, 6))
    assert stats.student_t(four).ci[0] > flip_tested_t(four, 0.95, 1).ci[0] == 0
    assert flip_tested_t(six, 0.95, 1) == stats.student_t(six)
    many = stats.clustered_mean(stratum("", [1] * 530 + [-1] * 470))
    assert sign_flip_p(many) == pytest.approx(scipy_stats.binomtest(530, 1000).pvalue)


def test_a_pool_of_one_joins_the_smallest_stratum_first_by_name():
    large, b, a = [1, 0, 0, 0, 0, 0], [1, 1, 0, 0, 0], [0, 0, 0, 0, 0]
    estimate = stats.clustered_mean(
        stratum("0", large) + stratum("b", b) + stratum("a", a) + stratum("z", [1])
    )
    parts = [6 * (1 / 6) / 17**2, 5 * 0.3 / 17**2, 6 * (1 / 6) / 17**2]
    assert estimate.se == pytest.approx(math.sqrt(sum(parts)))
    assert estimate.df == pytest.approx(
        sum(parts) ** 2 / sum(v**2 / d for v, d in zip(parts, (5, 4, 5), strict=True))
    )


def test_degrees_of_freedom_just_under_a_whole_number_round_up():
    def width(df):
        return stats.student_t(stats.Estimate(0, 1, df, 20, 20)).ci[1]

    assert width(13.999999999999998) == width(14) < width(13.99) == width(13)


def test_an_interval_that_cannot_be_given_says_why():
    assert "single cluster" in stats.korn_graubard(stats.mean([1])).reason
    assert "single cluster" in stats.mover([stats.mean([1]), stats.mean([0, 1])]).reason
    noise = stats.paired_t([0.3, 0.1 + 0.2, 0.3], [0, 0, 0])
    assert (noise.ci, noise.se, "variance is zero" in noise.reason) == (None, 0, True)
    assert stats.paired_t([], []).estimate is None
    with pytest.raises(ValueError, match="confidence"):
        stats.paired_t([1, 2], [0, 0], 95)


@given(samples, st.randoms())
def test_order_does_not_matter(games, rng):
    assert stats.clustered_mean(rng.sample(games, len(games))) == stats.clustered_mean(games)


@given(st.lists(samples, min_size=1, max_size=5))
def test_intervals_hold_their_estimates(tiers):
    estimates = list(map(stats.clustered_mean, tiers))
    for interval in (stats.korn_graubard(estimates[0]), stats.mover(estimates)):
        assert interval.reason or 0 <= interval.ci[0] <= interval.estimate <= interval.ci[1] <= 1


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.uint64, np.float16, np.float32])
def test_numpy_types_give_what_floats_give(dtype):
    a, b = [0, 1, 0, 1, 1, 0], [1, 1, 1, 0, 0, 1]
    typed_a, typed_b = np.array(a, dtype), np.array(b, dtype)
    assert stats.paired_t(typed_a, typed_b) == stats.paired_t(a, b)
    assert stats.mean(typed_a) == stats.mean(a)
    counts = stats.Estimate(np.float32(0.5), np.float32(0.25), *np.array([9, 200, 200], np.uint8))
    assert stats.mover([counts, counts]) == stats.mover(
        [stats.Estimate(0.5, 0.25, 9, 200, 200)] * 2
    )
    assert stats.average([counts, counts]).size == 400
    assert stats.student_t(counts, bound=np.uint8(1)).ci[0] < 0


@pytest.mark.parametrize(
    "values",
    [
        [1, math.nan],
        [1, math.inf],
        [1, None],
        ["1", "0"],
        np.array(["1", "0"]),
        np.array([1j, 0]),
        np.ones((2, 1)),
        np.ma.array([1, 0], mask=[False, True]),
    ],
)
def test_what_is_no_finite_number_is_refused(values):
    with pytest.raises(ValueError, match=r"a\[[01]\]"):
        stats.paired_t(values, [0, 0])
    with pytest.raises(ValueError, match="cluster"):
        stats.mean(values)


def test_holms_adjustment_never_falls_and_stops_at_one():
    adjusted = stats.holm([0.011, 0.01, None, 0.6, 0.7, 0.03])
    assert adjusted == pytest.approx([0.05, 0.05, None, 1, 1, 0.09])


def test_replicates_that_agree_leave_the_interval_as_it_is():
    pooled = stats.korn_graubard(stats.mean([0] * 12))
    assert stats.replicated(pooled, [stats.mean([0, 0, 0])]).ci == pooled.ci
    assert "one replicate" in stats.replicated(pooled, [stats.mean([0])]).reason


def test_replicates_alone_give_students_interval():
    spread = stats.mean([0.2, 0.3, 0.7])
    exact = stats.Estimate(spread.value, 0, None, 50, 50)
    assert stats.replicated(stats.student_t(exact), [spread]).ci == stats.student_t(spread).ci
    assert stats.p_value(exact, [spread]) == pytest.approx(
        scipy_stats.ttest_1samp([0.2, 0.3, 0.7], 0).pvalue
    )
