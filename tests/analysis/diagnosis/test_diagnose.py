import gzip
import json
import random

import pytest

import zbench
from support import DATA, assert_close
from support.files import BLUE, RED, scene, transcript, write_lines
from zbench.analysis.diagnosis.diagnostics import MEANINGS, Row
from zbench.analysis.diagnosis.game_facts import facts_of
from zbench.analysis.diagnosis.measurement import Measurement


def unpacked(name):
    return gzip.decompress((DATA / name).read_bytes())


def test_the_reference_transcripts(cli):
    expected = json.loads(unpacked("reference-diagnosis.json.gz"))
    report = cli.json("diagnose", DATA / "reference-games.jsonl.gz", "--prior", "catalog")
    assert_close(report, {key: expected[key] for key in ("summary", "games")})


def test_under_the_catalog_the_first_releases_measures_keep_their_values(cli):
    files = [
        DATA / name for name in ("run-v1.jsonl.gz", "unfinished-v1.jsonl.gz", "transcripts.jsonl")
    ]
    printed = cli("diagnose", *files, "--prior", "catalog", "--json", "-").stdout
    released = map(json.loads, unpacked("diagnoses-v1.jsonl.gz").splitlines())
    expected = [{key: report[key] for key in ("summary", "games")} for report in released]
    assert_close(list(map(json.loads, printed.splitlines())), expected)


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
    report = cli.json("diagnose", write_lines(tmp_path / "a.jsonl", games), "--prior", "catalog")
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
    habits = {
        "malformed": {"n": 2, "m": 8}, "cut_off": {"n": 0, "m": 8},
        "invalid_rules": {"n": 1, "m": 5}, "uninformative": {"n": 1, "m": 2},
        "experiments": 1.0, "unsubmitted": 0, "contradicted": 1, "with_bad_reply": 1,
    }  # fmt: skip
    assert_close(report["habits"]["all"], habits)


def test_a_games_facts_do_not_depend_on_the_games_beside_it(runs):
    (arm,) = zbench.load(runs["forgetful"], first=6)
    table = arm.played.take(random.Random(0).sample(range(36), 36))

    def measure_each(part):
        return facts_of(Measurement(part, "catalog"), causes=False)

    assert measure_each(table) == [measure_each(table.take([row]))[0] for row in range(36)]
    assert measure_each(table.take([])) == []


def test_the_order_of_pieces_makes_a_new_scene_only_in_a_row(cli, tmp_path):
    both_ways = [
        {"action": "experiment", "scene": scene(*colors).to_json()}
        for colors in (("red", "blue"), ("blue", "red"), ("red", "blue"))
    ]
    item = zbench.manifest().items[330]
    seeds = [{"scene": shown.to_json()} for shown, _ in item.seeds]
    in_a_row = transcript(task_id="row", tier=item.tier, rule=item.rule, seeds=seeds)
    games = [each | {"turns": both_ways, "finished": True} for each in (transcript(), in_a_row)]
    summary = cli.json("diagnose", write_lines(tmp_path / "a.jsonl", games))["summary"]
    assert (summary["T1"]["repeats"], summary["T5"]["repeats"]) == (2, 1)


def test_conversion_is_the_ratio_of_its_terms(runs):
    diagnosis = zbench.diagnose(zbench.load(runs["seed-only"], first=12), causes=False)
    games = [game for game in diagnosis.games.values() if game.tier != "T1"]
    row = diagnosis.summary["all"]
    assert row.conversion_wins == sum(game.outcome == "win" for game in games) > 0
    assert row.conversion_expected == pytest.approx(sum(game.p_first for game in games))
    assert row.conversion == row.conversion_wins / row.conversion_expected


def test_a_diagnosis_is_short_to_print(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [transcript(arm="<b>$x$", turns=[], finished=True)])
    diagnosis = zbench.diagnose(zbench.load(path), prior="catalog")
    assert repr(diagnosis) == "<Diagnosis '<b>$x$': wins 0.000, stopping 1.000, 1 of 1 games>"


def test_the_table_fits_80_columns_and_has_a_legend(cli, runs):
    assert tuple(MEANINGS) == Row.__struct_fields__
    lines = cli("diagnose", runs["random"], "--by-tier", "--no-causes").stdout.splitlines()
    lines = lines[lines.index("random: 460 of 460 games finished") :]
    assert max(map(len, lines)) <= 80
    assert all(
        len(next(line for line in lines if line.startswith(name + " ")).split()) == 10
        for name in MEANINGS
    )
    assert (
        "valid experiments a game"
        in cli("diagnose", runs["random"], "--legend", "--first", 1).stdout
    )


def test_results_do_not_depend_on_threads(cli, tmp_path):
    many = write_lines(
        tmp_path / "a.jsonl",
        [transcript(task_id=k, turns=transcript()["turns"][k % 3 :]) for k in range(1500)],
    )
    assert cli.json("diagnose", many, "--threads", 1) == cli.json("diagnose", many, "--threads", 3)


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
    assert "| contradicting | 1 |" in (tmp_path / "out" / "z.md").read_text()


def test_a_report_never_replaces_a_run(cli, small_run, runs):
    assert "already reads" in cli.error("diagnose", small_run, "--json", small_run)
    assert "would be lost" in cli.error(
        "diagnose", runs["greedy"], "--first", 1, "--json", small_run
    )
