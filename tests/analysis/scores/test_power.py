import math

import numpy as np
import pytest
from scipy.stats import binom

import zbench
from support import DATA
from zbench import stats
from zendo_core import catalog

PILOTS = [DATA / "force16-show.csv", DATA / "force16.csv"]


def test_the_textbook_size_of_a_paired_t_test():
    """Half a standard deviation needs 34 pairs for 80% power."""
    unit = stats.Variances(cluster=1, item=0, repeat=0)
    assert stats.paired_power(unit, stats.Design(33), 0.5) < 0.8
    assert stats.paired_power(unit, stats.Design(34), -0.5) == pytest.approx(0.8078, abs=1e-4)
    assert stats.paired_power(unit, stats.Design(34), 0) == pytest.approx(0.05)


@pytest.mark.parametrize("clusters", [2, 5, 300, 10**9])
def test_power_rises_with_the_difference_up_to_one(clusters):
    unit = stats.Variances(cluster=1, item=0, repeat=0)
    shifts = np.geomspace(1e-3, 300, 200) / math.sqrt(clusters)
    powers = [stats.paired_power(unit, stats.Design(clusters), shift) for shift in shifts]
    assert np.diff(powers).min() > -1e-9
    assert (powers[0], powers[-1]) == pytest.approx((0.05, 1), abs=1e-6)


def test_a_pilot_gives_back_the_variances_that_made_it():
    rng = np.random.default_rng(0)
    effects = rng.normal(0, 1, (2000, 1, 1)) + rng.normal(0, 2, (2000, 2, 1))
    a, b = effects + rng.normal(0, 2, (2000, 2, 2)), rng.normal(0, 1, (2000, 2, 2))
    items = [stats.PilotItem("", str(k), a[k, j], b[k, j]) for k, j in np.ndindex(2000, 2)]
    found = stats.Variances.from_pilot([items[:2000], items[2000:]])
    assert (found.cluster, found.item, found.repeat) == pytest.approx((1, 4, 5), abs=0.4)
    assert found.knows_items
    assert found.knows_repeats


def test_stated_rates_agree_with_the_normal_formula(cli):
    report = cli.json("power", "--rate", 0.3, "--correlation", 0.4, "--classes", 200, "--items", 2)
    variance = 0.3 * 0.7 + 0.35 * 0.65
    classes = report["needed"]["classes"]["plan"]["classes"]
    less_one_game = 0.05 - 1 / (2 * classes)
    expected = (1.959964 + 0.841621) ** 2 * variance * (0.4 + 0.6 / 2) / less_one_game**2
    assert classes == pytest.approx(expected + 2, abs=1)
    assert report["needed"]["repeats"]["plan"] is None
    enough = zbench.power(
        rate=0.3, correlation=0.4, classes=200, items=2, difference=report["detectable"]
    )
    assert enough.design.power == pytest.approx(0.8)
    assert "No number of repeats is enough" in cli("power", "--rate", 0.3, "--classes", 200).stdout


@pytest.mark.parametrize(("rate", "gain"), [(0.3, 0.3), (0.1, 0.3), (0.02, 0.25)])
def test_a_small_study_has_the_power_that_the_sign_test_leaves_it(rate, gain):
    """Of 30 games, a binomial number differ, and a binomial number of those favour the gain."""
    better, worse = (rate + gain) * (1 - rate), rate * (1 - rate - gain)
    differ, favour = np.indices((31, 31))
    chances = binom.pmf(differ, 30, better + worse)
    chances *= binom.pmf(favour, differ, better / (better + worse))
    exact = chances[binom.sf(favour - 1, differ, 0.5) < 0.025].sum()
    predicted = zbench.power(rate=rate, difference=gain, classes=30).design.power
    assert predicted == pytest.approx(exact, abs=0.04)


def test_five_classes_can_show_no_difference():
    question = zbench.power(rate=0.02, difference=0.9, classes=5, items=50)
    assert (question.design.power, question.needed["classes"].plan.classes) == (0, 6)


def test_a_design_is_that_of_the_same_flags_of_run(cli):
    design = cli.json("power", "--rate", 0.2, "--per-family", 2)["design"]
    assert (design["games"], design["classes"]) == (92, 85)
    assert zbench.power(rate=0.2).design.games == 430


def test_a_pilots_own_design_has_the_error_of_compare(cli):
    headline = cli.json("compare", "--a", PILOTS[0], "--b", PILOTS[1])["headline"]
    report = cli.json("power", *PILOTS)
    alike = stats.Variances(headline["se"] ** 2 * (int(headline["df"]) + 1), 0, 0)
    less_one_game = 0.05 - 1 / headline["scored"]
    expected = stats.paired_power(alike, stats.Design(int(headline["df"]) + 1), less_one_game)
    assert report["design"]["power"] == pytest.approx(expected)
    assert not report["design"]["at_best"]
    assert cli.json("power", *PILOTS, "--repeats", 3)["design"]["at_best"]


def test_pilots_far_from_the_difference_in_question_get_a_warning():
    pilots = zbench.load(PILOTS)
    observed = abs(zbench.compare(*pilots).headline.estimate)
    assert zbench.power(*pilots, difference=observed + 0.19).warnings == []
    (warning,) = zbench.power(*pilots, difference=observed + 0.21).warnings
    assert f"differ by {100 * observed:.0f} points" in warning


def test_repeats_that_never_differ_are_found_not_to_help(cli):
    for player in ("greedy", "seed-only"):
        cli("run", "--player", player, "--first", 8, "--out", f"{player}.jsonl", "--repeats", 2)
    files = [f"{p}{s}.jsonl" for p in ("greedy", "seed-only") for s in ("", ".seed1")]
    report = cli.json("power", *files)
    assert (report["design"]["repeats"], report["variances"]["repeat"]) == (2, 0)
    assert report["needed"]["repeats"] == {"plan": None, "ceiling": report["design"]["power"]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "two pilot arms, or --rate"),
        ([PILOTS[0]], "must be 2 arms"),
        (["--rate", 0.3, "--difference", 5], "0.05 for 5 points"),
        (["--rate", 0.3, "--difference", "nan"], "difference must be a number"),
        (["--rate", 0.98], "does not lie between 0 and 1"),
        (["--rate", 0.3, "--classes", 1], "needs 2 classes"),
        (["--rate", 0.3, "--power", 1], "the power lies between"),
        (["--rate", 0.3, "--first", 1], "at least 2 classes in T2"),
    ],
)
def test_questions_that_have_no_answer(cli, words, cause):
    assert cause in cli.error("power", *words)


def test_a_pilot_predicts_for_a_study_with_other_shares_of_the_tiers():
    def part(noise):
        return [stats.PilotItem("", str(k), [noise * (k % 2)], [0]) for k in range(10)]

    # The differences have the variances 1/3.6 and 4/3.6, and each tier weighs a half.
    noise = stats.Variances.from_pilot([part(1), part(2)], planned=[80, 20])
    variance = (noise.cluster + noise.item + noise.repeat) / 100
    assert variance == pytest.approx((1 / 3.6 / 80 + 4 / 3.6 / 20) / 4)


def test_with_pilots_too_the_flags_of_run_give_the_design(cli):
    for player in ("random", "seed-only"):
        zbench.run(player, f"{player}.jsonl", first=8)
    design = cli.json("power", "random.jsonl", "seed-only.jsonl", "--per-family", 2)["design"]
    assert (design["games"], design["classes"]) == (92, 85)


def test_more_classes_than_the_game_has_are_named(cli):
    question = ["power", "--rate", 0.3, "--tiers", "T2"]
    assert cli.json(*question)["most_classes"] == sum(c.tier == "T2" for c in catalog("T2"))
    assert "The game has too few classes" in cli(*question).stdout
    assert "too few classes" not in cli(*question, "--difference", 0.4).stdout
    pilots = ["power", *PILOTS, "--game", "standard", "--difference", 0.01]
    assert "The game has too few classes" in cli(*pilots).stdout


def test_pilots_are_cut_to_the_tiers_of_the_study(cli):
    assert cli.json("power", *PILOTS, "--tiers", "T2,T3")["variances"]["parts"] == 2
