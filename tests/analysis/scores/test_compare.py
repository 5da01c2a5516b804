import csv
import json
import re
from pathlib import Path

import pytest
from scipy import stats

import zbench
from support import DATA
from support.files import BLUE, read_lines, scene, transcript, write_lines
from support.plain_players import greedy
from zbench.players import Reply
from zbench.players.function_backends import InlineBackend
from zendo_core import Submit


def compare(cli, a, b, *flags):
    return cli.json("compare", "--a", a, "--b", b, *flags)


@pytest.fixture(scope="module")
def arms(runs):
    """Of the first 8 games in each tier."""
    return zbench.load(runs["random"], runs["forgetful"], first=8)


@pytest.fixture(scope="module")
def comparison(arms):
    return zbench.compare(*arms)


def test_swapping_the_arms_mirrors_everything(arms, comparison):
    there, back = comparison, zbench.compare(*reversed(arms))
    for pick in (
        lambda result: result.headline,
        lambda result: result.tiers["T3"],
        lambda result: result.split["use"],
        lambda result: result.w0["w0=0"],
        lambda result: result.measures["contradicting"].difference,
    ):
        assert pick(there).ci == pytest.approx([-limit for limit in reversed(pick(back).ci)])
    assert there.settings == {"player": ("random", "forgetful")}
    parts = [part.estimate for part in there.split.values()]
    assert sum(parts) == pytest.approx(there.headline.estimate)


def test_per_game_differences_equal_scipy(arms, comparison):
    diagnoses = (zbench.diagnose(arm, causes=False) for arm in arms)
    a, b = ([game.p_first for game in each.games.values()] for each in diagnoses)
    measured = comparison.measures["p_first"].difference
    assert measured.ci == pytest.approx(tuple(stats.ttest_rel(a, b).confidence_interval()))


def test_guessing_first_and_then_experimenting_well_shows_as_evidence(cli, runs, tmp_path):
    def hasty_then_careful(request):
        if request.observation.submissions:
            return greedy(request.observation, request.seed)
        return Reply(Submit("false").to_text())

    player = InlineBackend(hasty_then_careful, {"player": "hasty"})
    zbench.run(player, tmp_path / "a.jsonl", per_family=2)
    report = compare(cli, "a.jsonl", runs["seed-only"], "--prior", "catalog")
    assert report["measures"]["p_first"]["difference"]["estimate"] == 0
    assert report["split"]["evidence"]["ci"][0] > 0.7
    # The reader lacks the counterexample to the player's guess, on which the experiments built.
    own = cli.json("diagnose", "a.jsonl", "--prior", "catalog")["beyond_evidence"]
    assert report["beyond_evidence"]["a"]["ci"] == pytest.approx(own["ci"])
    assert report["split"]["use"]["estimate"] == pytest.approx(own["estimate"])
    assert own["estimate"] < 0.05


def test_only_games_that_both_finished_are_paired(cli, runs, small_run):
    report = compare(cli, runs["greedy"], write_lines(small_run, read_lines(small_run)[:-1]))
    assert (report["scored"], report["unpaired"]) == (11, {"a": 449, "b": 0})


def test_warnings(arms, comparison):
    same = zbench.compare(arms[0], arms[0], causes=False)
    assert same.headline.ci is None
    assert "zero variance" in same.warnings[0]
    assert comparison.warnings == []


def test_held_out_families_are_reported_apart(cli, runs):
    flags = "--no-causes", "--prior", "catalog", "--hold-out", "more", "left-of"
    parts = compare(cli, runs["random"], runs["forgetful"], *flags)["hold_out"]
    assert (parts["held_out"]["scored"], parts["seen"]["scored"]) == (30, 400)


def test_arms_that_cannot_be_paired(cli, runs, tmp_path):
    assert "no game with the same task id" in cli.error(
        "compare", "--a", runs["greedy"], "--b", DATA / "force16.csv"
    )
    assert "choose an arm with --a-arm" in cli.error(
        "compare", "--a", runs["greedy"], runs["random"], "--b", runs["greedy"]
    )
    other = transcript(
        finished=True,
        rule=BLUE,
        turns=[],
        seeds=[scene("blue").to_json(), scene("green").to_json()],
    )
    files = (
        write_lines(tmp_path / "a.jsonl", [transcript()]),
        write_lines(tmp_path / "b.jsonl", [other]),
    )
    assert "another rule or other seeds" in cli.error("compare", "--a", files[0], "--b", files[1])


def test_tables_pair_whatever_their_order_and_columns(cli, tmp_path):
    head, *rows = [line.split(",") for line in (DATA / "force16-show.csv").read_text().splitlines()]
    lines = [["arm", *head], *(["show", *row] for row in rows[::-1]), ["other", *rows[0]]]
    (tmp_path / "t.csv").write_text("\n".join(",".join(line[:3] + line[4:]) for line in lines))
    for flags in ([], ["--per-family", 1]):
        expected = compare(cli, DATA / "force16-show.csv", DATA / "force16.csv", *flags)
        assert (
            compare(cli, "t.csv", DATA / "force16.csv", "--a-arm", "show", *flags)["headline"]
            == expected["headline"]
        )


@pytest.mark.parametrize("other", ["hasty", "random", "seed-only"])
def test_two_ideal_readers_never_differ_in_use(cli, runs, other):
    if other == "hasty":
        zbench.run("greedy", "hasty.jsonl", max_experiments=5, first=6)
    flags = "--first", 6, "--prior", "catalog"
    report = compare(cli, runs.get(other, "hasty.jsonl"), runs["greedy"], *flags)
    assert report["headline"]["estimate"] < 0
    assert report["split"]["evidence"]["ci"] == report["headline"]["ci"]
    assert (report["split"]["use"]["estimate"], report["split"]["use"]["se"]) == (0, 0)


def test_a_comparison_can_leave_out_the_causes(cli, runs):
    quick = compare(cli, runs["forgetful"], runs["random"], "--no-causes", "--first", 2)
    assert (quick["causes"], quick["split"]) == (None, None)


def test_settings_that_differ_are_listed_and_a_prompt_briefly(cli):
    prompt = "Find the rule. " * 40
    zbench.run("seed-only", "a.jsonl", first=1, budget=20, presentation="chat", prompt=prompt)
    zbench.run("seed-only", "b.jsonl", first=1)
    settings = compare(cli, "a.jsonl", "b.jsonl")["settings"]
    assert (settings["budget"], settings["presentation"]) == ([20, 30], ["chat", "stateless"])
    shown = cli("compare", "--a", "a.jsonl", "--b", "b.jsonl").stdout
    assert shown.count("Find the") == 2
    assert " characters, " in shown


def test_screen_json_and_csv_hold_the_same_numbers(cli, runs):
    words = ["compare", "--a", runs["forgetful"], "--b", runs["random"], "--per-family", 2]
    screen = cli(*words, "--json", "a.json", "--csv", "a.csv").stdout
    report = json.loads(Path("a.json").read_text())
    (row,) = csv.DictReader(Path("a.csv").read_text().splitlines())
    figures = report["split"] | {"reading": report["causes"]["reading"]}
    figures["agreement"] = report["agreement"]["difference"]
    for name, figure in figures.items():
        numbers = [figure["estimate"], *figure["ci"]]
        assert [float(row[name + end]) for end in ("", "_low", "_high")] == numbers
        shown = "{:+z.1f} [{:+z.1f}, {:+z.1f}]".format(*(100 * each for each in numbers))
        assert shown in " ".join(screen.split())
    for name in ("verdicts", "verdicts_of_other"):
        assert row[name].split() == report[name]
    in_shares = set(re.findall(r"(?m)^(\w+) +\d+\.\d{3} ", screen))
    assert in_shares == {"experiments", "bits", "bits_per_exp", "submissions", "bad_replies"}
    many = cli("compare", "--baseline", runs["random"], runs["forgetful"], "--per-family", 2)
    assert report["verdicts"]
    assert "forgetful minus random: random " in many.stdout


def test_details_wait_behind_a_flag_and_are_in_the_files(cli, runs):
    both = ["compare", "--a", runs["greedy"], "--b", runs["seed-only"], "--no-causes"]
    for words in (["score", runs["greedy"]], both):
        flags = ["--markdown", "a.md"], ["--details"]
        texts = [cli(*words, "--first", 4, *own).stdout for own in flags]
        texts.append(Path("a.md").read_text())
        for detail in ("w0=0", "No interval for", "SHA-256"):
            assert [detail in text for text in texts] == [False, True, True]
    assert "No interval for headline" in cli("score", runs["greedy"], "--first", 1).stdout
