import csv
import io
import json
import re
from dataclasses import replace
from statistics import fmean

import pytest

import zbench
from support.files import BLUE, RED, scene, transcript, write_lines
from support.server import greedy_move
from zbench.players import Reply
from zbench.reports import cells
from zbench.reports.layouts import contrasts
from zbench.reports.layouts.findings import sentences
from zendo_core import Experiment, Submit


@pytest.fixture(scope="module")
def forgetful(runs):
    return zbench.diagnose(zbench.load(runs["forgetful"]), prior="catalog")


def said_of(tmp_path, lines):
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", lines))
    return sentences(zbench.diagnose(arms, prior="catalog"))


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_one_arm_fits_a_terminal(cli):
    zbench.run("hasty", "hasty.jsonl", per_family=1, hypotheses=True)
    lines = cli("diagnose", "hasty.jsonl").stdout.splitlines()
    assert any("Stops too early" in line for line in lines)
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 24


def test_four_arms_fit_80_columns(cli, runs):
    for player in ("random", "seed-only"):
        zbench.run(player, f"{player}.jsonl", first=6)
    files = runs["greedy"], "random.jsonl", "seed-only.jsonl", runs["forgetful"]
    lines = cli("diagnose", *files, "--prior", "catalog", "--details").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 70
    words = [" ".join(line.split()) for line in lines]
    assert any(line.startswith("forgetful 4.3 [2.5, 8.8]") for line in words)
    assert "that contradict a scene 0 0 0 386 (43%)" in words
    assert "greedy Loses none of its 460 games." in words


def test_many_arms_with_long_names_lose_no_figure(cli, tmp_path):
    names = [f"some-lab/a-very-long-model-name-instruct-{size}B-4bit" for size in range(101, 113)]
    path = write_lines(tmp_path / "a.jsonl", [transcript(arm=name) for name in names])
    text = cli("diagnose", path, "--details").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    contradicting = re.findall(r"(?m)^  that contradict a scene.*", text)
    assert "".join(contradicting).count("1 (50%)") == len(names)


def test_a_sentences_figures_are_those_of_the_games_lost_to_its_cause(runs, forgetful):
    rows = zbench.game_rows(zbench.load(runs["forgetful"]), prior="catalog")
    stopped = [row for row in rows if row["tier"] != "T1" and row["cause"] == "stopping"]
    ran, needed = (fmean(row[name] for row in stopped) for name in ("experiments", "ideal_needs"))
    first = sentences(forgetful)[0]
    assert first.startswith("Stops too early")
    assert (
        f"in those {len(stopped)} games its last answer comes after {ran:.1f} experiments" in first
    )
    assert f"greedy needs {needed:.1f}" in first


@pytest.mark.parametrize(("rules", "start"), [(4, "Loses 8 of its 8 games"), (5, "Stops too")])
def test_a_cause_is_named_once_five_hidden_rules_were_lost_to_it(tmp_path, rules, start):
    items = zbench.manifest().items[100:]
    chosen = list(dict.fromkeys(item.rule for item in items))[:rules]
    lines = [retold(item, []) for item in zbench.manifest().items if item.rule in chosen]
    (sentence,) = said_of(tmp_path, lines)
    assert sentence.startswith(start)


def retold(item, turns):
    names = {name: getattr(item, name) for name in ("task_id", "tier", "rule")}
    seeds = [scene.to_json() for scene, _ in item.seeds]
    return transcript(**names, seeds=seeds, turns=turns, finished=True)


def test_experiments_after_the_last_submission_are_not_held_against_its_cause(tmp_path):
    tried = {"action": "experiment", "scene": scene("red").to_json()}
    turns = [tried, {"action": "submit", "rule": "false"}, *[tried] * 20]
    lines = [retold(item, turns) for item in zbench.manifest().items[100:300:10]]
    assert "its last answer comes after 1.0 experiments" in said_of(tmp_path, lines)[0]


def test_a_yoked_player_is_not_blamed_for_the_experiments_that_it_was_given(cli):
    zbench.run("greedy", "brief.jsonl", tiers="T2", first=24, max_experiments=2)
    options = {"yoke": "brief.jsonl", "tiers": "T2", "first": 24}
    zbench.run("greedy", "yoked.jsonl", hypotheses=True, **options)
    zbench.run(lambda _: "Hmm.", "mute.jsonl", keep_going=True, **options)
    yoked, mute = (
        zbench.diagnose(zbench.load(f"{name}.jsonl"), prior="catalog") for name in ("yoked", "mute")
    )
    (sentence,) = sentences(yoked)
    assert sentence.startswith("Was given too few experiments")
    assert mute.habits["all"].malformed.rate == 1


def test_a_player_that_knows_the_rules_is_called_out(tmp_path):
    items = zbench.manifest().items[30::10]
    lines = [retold(item, [{"action": "submit", "rule": item.rule}]) for item in items]
    first, second, third = said_of(tmp_path, lines)
    assert first == "Loses none of its 43 games."
    assert second.startswith(
        "Nearly always wins. It runs 0.0 experiments a game, and greedy submits after 6"
    )
    assert third.startswith("Wins beyond its evidence")


@pytest.mark.parametrize(
    ("reply", "fault"),
    [
        (Reply("It is red."), "168 of 168 replies (100%) were malformed."),
        (Reply("", finish="length"), "168 of 168 replies (100%) were cut off."),
        (
            Reply(Submit("red things").to_text()),
            "12 of 12 replies (100%) were malformed; 12 of 12 submissions held an invalid rule.",
        ),
    ],
)
def test_bad_replies_lead_when_they_dominate(tmp_path, reply, fault):
    zbench.run(lambda _: reply, tmp_path / "a.jsonl", first=1, keep_going=True)
    diagnosis = zbench.diagnose(zbench.load(tmp_path / "a.jsonl"))
    losses = "Of its 6 lost games in all tiers, 6 had a bad reply."
    assert sentences(diagnosis) == [f"Fix the replies first: {fault} {losses}"]


def test_unfinished_games_lead_when_they_dominate(cli, tmp_path):
    unfinished = transcript(task_id="open", turns=[], finished=False)
    assert said_of(tmp_path, [transcript(), unfinished]) == [
        "Unfinished, and only in the bounds: 1 of 2 games.",
        "Loses none of its 1 finished game.",
    ]
    write_lines(tmp_path / "none.jsonl", [unfinished])
    assert "in the bounds: 1 of 1 game." in cli("diagnose", "none.jsonl", "--by-tier").stdout


def test_arms_over_different_tiers_are_flagged(cli, small_run, tmp_path):
    text = cli("diagnose", small_run, write_lines(tmp_path / "a.jsonl", [transcript()])).stdout
    assert "different tiers. small: T2-T6 of the standard game; a: T1 of" in " ".join(text.split())


def test_rounding_never_hides_a_few():
    shares = [0, 0.001, 0.5, 0.999, 1]
    assert list(map(cells.percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%"]


@pytest.mark.parametrize(("prior", "ideal"), [("language", "occam"), ("catalog", "greedy")])
def test_an_ideal_player_is_named_only_if_it_played(cli, prior, ideal):
    for player in ("hasty", "forgetful"):
        zbench.run(player, f"{player}.jsonl", tiers="T2", first=2, hypotheses=True)
    files = "hasty.jsonl", "forgetful.jsonl"
    for command in (["diagnose", *files], ["compare", "--a", files[0], "--b", files[1]]):
        command += ["--prior", prior, "--details"]
        assert f"Measured against {ideal}" in cli(*command).stdout
        quick = cli(*command, "--no-causes").stdout
        assert "Measured with no ideal player" in quick
        assert not re.search("occam|greedy", quick)


def test_markdown_is_one_document_with_the_overview_first(cli, small_run, tmp_path):
    other = write_lines(tmp_path / "a.jsonl", [transcript(arm="a|b")])
    text = cli("diagnose", small_run, other, "--markdown", "-", "--legend").stdout
    headings = [line.partition(" (")[0] for line in text.splitlines() if line.startswith("## ")]
    assert headings == [
        "## Games won, and why the others were lost",
        "## small: 12 of 12 games finished",
        "## a\\|b: 1 of 1 games finished",
        "## Legend",
    ]


def test_the_tables_for_a_paper_hold_the_figures_of_the_json(cli, small_run):
    report = cli.json("diagnose", small_run)
    (row,) = read_csv(cli("diagnose", small_run, "--csv", "-").stdout)
    assert float(row["stopping_low"]) == report["causes"]["stopping"]["ci"][0]
    assert int(row["contradicting_n"]) == report["summary"]["all"]["contradicting"]["n"]
    assert float(row["conversion_expected"]) == report["summary"]["all"]["conversion_expected"]
    latex = cli("diagnose", small_run, "--latex", "-").stdout
    assert latex.count(r"\toprule") == 2
    assert "U+" not in latex


def test_rows_of_games_and_decisions(cli, tmp_path):
    turns = [{"action": "invalid", "rule": "=cmd|' /C calc'!A0"}, *transcript()["turns"]]
    path = write_lines(tmp_path / "a.jsonl", [transcript(arm="@me", task_id="+1+1", turns=turns)])
    for _ in range(2):  # the second time replaces the first
        cli("diagnose", path, "--games", "games.csv", "--decisions", "decisions.csv")
    (game,) = read_csv((tmp_path / "games.csv").read_text())
    decisions = read_csv((tmp_path / "decisions.csv").read_text())
    expected = {"arm": "'@me", "task_id": "'+1+1", "win": "1", "malformed": "1", "submissions": "2"}
    assert game.items() >= expected.items()
    assert [(row["action"], row["rule"], row["correct"]) for row in decisions] == [
        ("invalid", "'=cmd|' /C calc'!A0", ""),
        ("experiment", "", ""),
        ("submit", BLUE, "0"),
        ("submit", RED, "1"),
    ]
    assert decisions[1]["alive"] == game["alive_seeds"]
    assert decisions[2]["alive"] == game["alive_first"]
    arms = zbench.load(path)
    assert list(zbench.game_rows(arms)[0]) == list(game)
    assert [list(row) for row in zbench.decision_rows(arms)] == [list(row) for row in decisions]
    assert zbench.decision_rows(arms)[0]["rule"].startswith("=cmd")


def test_no_file_is_written_if_two_share_a_path(cli, small_run, tmp_path):
    assert "already reads or writes" in cli.error(
        "diagnose", small_run, "--games", "a.csv", "--decisions", "a.csv"
    )
    assert not (tmp_path / "a.csv").exists()


def test_bad_replies_are_counted_in_the_lost_games_with_no_claim_of_cost(cli):
    def mistyping(messages):
        move = greedy_move(messages)
        is_basic = json.loads(messages[-1]["content"])["constraints"]["max_pieces"] == 3
        return move if is_basic or "submit" not in move else move.replace("(", "[", 1)

    zbench.run(mistyping, "typos.jsonl", first=8)
    zbench.run("greedy", "greedy.jsonl", first=4)
    said = " ".join(
        cli("diagnose", "typos.jsonl", "greedy.jsonl", "--prior", "catalog").stdout.split()
    )
    assert "Of its 16 lost games in all tiers, 16 had a bad reply." in said
    assert "These arms finished different games" in said
    said = " ".join(cli("compare", "--baseline", "greedy.jsonl", "typos.jsonl").stdout.split())
    assert "typos and greedy share only 24 games" in said
    assert "typos has 0.67 malformed or cut-off replies a game, and greedy 0.00" in said


def test_one_bad_reply_in_many_games_is_not_shown_as_none(runs):
    comparison = zbench.compare(*zbench.load(runs["forgetful"], runs["greedy"], first=2))
    rare = replace(comparison.measures["bad_replies"], a=1 / 460)
    comparison = replace(comparison, measures=comparison.measures | {"bad_replies": rare})
    assert "has <0.01 malformed or cut-off replies" in str(contrasts.against_baseline([comparison]))


def test_the_rows_of_a_sealed_run_carry_its_notice(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("ZBENCH_SEALED_SECRET", "a secret that is long enough to be accepted")
    zbench.run("greedy", "sealed.jsonl", manifest="sealed", tiers="T1", first=1)
    (arm,) = zbench.load("sealed.jsonl")
    for flag in ("--games", "--decisions"):
        result = cli("diagnose", "sealed.jsonl", flag, "-")
        assert arm.notice in result.stderr
        assert {row["notice"] for row in read_csv(result.stdout)} == {arm.notice}


def test_a_model_that_invents_its_results_is_told_so_first(tmp_path):
    tried = Experiment(scene("red")).to_text()
    reply = f"{tried}\nThat is true, so:\n{Submit(RED).to_text()}"
    zbench.run(lambda _: reply, tmp_path / "a.jsonl", tiers="T2", first=6, keep_going=True)
    first, *_ = sentences(zbench.diagnose(zbench.load(tmp_path / "a.jsonl"), prior="catalog"))
    assert first.startswith("12 replies held different actions")
