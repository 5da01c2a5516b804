import json

import pytest

import zbench
from support import DATA, assert_close, shared_file
from support.files import BLUE, RED, scene, transcript, write_lines
from zbench.analysis.diagnostics import MEANINGS, Row
from zendo_core import Game, VersionSpace, wide_catalog


def test_the_reference_transcripts(cli):
    expected = json.loads(shared_file("reference/games.diagnose.json").read_text())
    assert_close(cli.json("diagnose", shared_file("reference/games.jsonl")), expected)


def test_a_sample_of_the_reference_transcripts(cli):
    expected = json.loads((DATA / "transcripts.facts.json").read_text())
    assert_close(cli.json("diagnose", DATA / "transcripts.jsonl")["games"], expected)


def test_a_worked_row(cli, tmp_path):
    wordy = f"(or {BLUE} {BLUE} (exists a (exists b (larger a b))))"
    lost = [
        {"action": "experiment", "scene": scene("green").to_json()},
        {"action": "invalid"},
        {"action": "invalid", "rule": "(oops"},
        {"action": "submit", "rule": wordy, "counterexample": scene("red", "red").to_json()},
        {"action": "submit", "rule": "false"},
    ]
    games = [
        transcript(),
        transcript(task_id="lost", turns=lost),
        transcript(task_id="open", turns=lost, finished=False),
    ]
    report = cli.json("diagnose", write_lines(tmp_path / "a.jsonl", games))
    assert (report["arm"], report["unfinished"], report["summary"]["T2"]["eig"]) == ("a", 1, None)
    expected = {
        "games": 2, "wins": 1, "exp_per_game": 1.0, "zero": 0.5, "repeats": 1,
        "subs_per_game": 2.0, "nodes_ratio": (1 + 1 + 8 / 2 + 1 / 2) / 4,
        "over_simplest": {"n": 1, "m": 4}, "more_or_than_truth": {"n": 1, "m": 4},
        "extra_or_per_sub": 0.5,
        "relational_outside_tier": {"n": 1, "m": 4}, "contradicting": {"n": 3, "m": 4},
        "fits_ce": {"n": 1, "m": 2}, "certain_wrong": 0, "conversion": None,
    }  # fmt: skip
    assert_close(report["summary"]["all"], expected)


def test_the_table_fits_80_columns_and_has_a_legend(cli, runs):
    assert tuple(MEANINGS) == Row.__struct_fields__
    lines = cli("diagnose", runs["random"], "--by-tier", "--no-causes").stdout.splitlines()
    lines = lines[lines.index("random: 460 of 460 games finished") :]
    assert max(map(len, lines)) <= 80
    assert all(
        len(next(line for line in lines if line.startswith(name + " ")).split()) == 10
        for name in MEANINGS
    )
    assert "valid experiments a game" in cli("diagnose", runs["random"], "--legend").stdout


def test_results_do_not_depend_on_threads(cli, runs, tmp_path):
    many = write_lines(
        tmp_path / "a.jsonl",
        [transcript(task_id=k, turns=transcript()["turns"][k % 3 :]) for k in range(1500)],
    )
    assert cli.json("diagnose", many, "--threads", 1) == cli.json("diagnose", many, "--threads", 3)


def test_the_wide_prior_changes_only_the_basic_world(cli, small_run):
    (arm,) = zbench.load(small_run)
    narrow, wide = zbench.diagnose(arm), zbench.diagnose(arm, prior="wide")
    assert [wide.summary[tier] == narrow.summary[tier] for tier in ("T4", "T5", "T6")] == [
        False,
        True,
        True,
    ]
    game = next(iter(arm.games.values()))
    seeded = VersionSpace(wide_catalog(), Game(game.item).evidence)
    facts = wide.games[game.item.task_id]
    assert (facts.alive_seeds, facts.p_seeds) == (seeded.alive, pytest.approx(seeded.p_ideal))
    assert "The wide prior holds in T1-T4." in cli("diagnose", small_run, "--prior", "wide").stdout


def test_reports_go_to_one_file_an_arm(cli, tmp_path):
    games = write_lines(
        tmp_path / "a.jsonl", [transcript(arm="../x y"), transcript(arm="z", rule=RED.lower())]
    )
    assert "put {arm} in" in cli.error("diagnose", games, "--json", "out.json")
    cli("diagnose", games, "--json", "out/{arm}.json", "--markdown", "out/{arm}.md")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [
        "_._x_y.json",
        "_._x_y.md",
        "z.json",
        "z.md",
    ]
    assert "| contradicting | 1/2 |" in (tmp_path / "out" / "z.md").read_text()


def test_a_report_never_replaces_a_run(cli, small_run, runs):
    assert "already reads" in cli.error("diagnose", small_run, "--json", small_run)
    assert "holds games" in cli.error("diagnose", runs["greedy"], "--json", small_run)
