import csv
import io
import json
import re
from dataclasses import replace

import pytest
from msgspec import structs

import zbench
from support.files import BLUE, RED, transcript, write_lines
from support.server import greedy_move
from zbench.analysis.scores.estimates import Figure
from zbench.players import Reply
from zbench.reports import cells
from zbench.reports.layouts import contrasts
from zbench.reports.layouts.overview import bar
from zbench.reports.layouts.verdicts import sentences
from zendo_core import Submit


@pytest.fixture(scope="module")
def forgetful(runs):
    return zbench.diagnose(zbench.load(runs["forgetful"]), prior="catalog")


def said_of(tmp_path, lines):
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", lines))
    return sentences(zbench.diagnose(arms, prior="catalog"))


def with_causes(diagnosis, **causes):
    return structs.replace(diagnosis, causes=dict.fromkeys(diagnosis.causes, Figure(0.0)) | causes)


def read_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_four_arms_fit_one_screen(cli, runs):
    lines = cli("diagnose", *runs.values(), "--prior", "catalog").stdout.splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 50
    words = [" ".join(line.split()) for line in lines]
    assert "forgetful 4.3 [2.5, 8.8] 27.3 4.0 64.5 █rrrrcssssssssss" in words
    assert "that contradict a scene 0 0 0 386 (43%)" in words
    assert "greedy Loses none of its 460 games." in words


def test_many_arms_with_long_names_lose_no_figure(cli, tmp_path):
    names = [f"some-lab/a-very-long-model-name-instruct-{size}B-4bit" for size in range(101, 113)]
    path = write_lines(tmp_path / "a.jsonl", [transcript(arm=name) for name in names])
    text = cli("diagnose", path).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "…" not in text
    contradicting = re.findall(r"(?m)^  that contradict a scene.*", text)
    assert "".join(contradicting).count("1 (50%)") == len(names)


def test_the_largest_cause_leads_and_one_whose_interval_holds_0_is_not_named(forgetful):
    assert forgetful.causes["choosing"].ci[0] < 0 < forgetful.causes["choosing"].estimate
    stopping, reading = sentences(forgetful)
    assert stopping.startswith("Stops too early (64 points)")
    assert reading.startswith("Misreads its evidence (27 points)")


def test_a_sentences_figures_are_those_of_the_games_lost_to_its_cause(runs, forgetful):
    rows = zbench.game_rows(zbench.load(runs["forgetful"]))
    rows = [row for row in rows if row["tier"] != "T1" and not row["win"]]
    stopped = [row for row in rows if row["stopping"] == 1]
    misread = [row for row in rows if row["reading"] == 1]
    alive = sorted(row["alive_first"] for row in stopped)[len(stopped) // 2]
    ran = sum(row["experiments"] for row in stopped) / len(stopped)
    needed = sum(row["greedy_experiments"] for row in stopped) / len(stopped)
    contradicted = sum(row["contradicting"] > 0 for row in misread) / len(misread)
    stopping, reading = sentences(forgetful)
    assert f"{alive} rules alive after {ran:.1f} experiments; greedy needs {needed:.1f}" in stopping
    assert f"in {contradicted:.0%} of those games it submits a rule that contradicts" in reading


@pytest.mark.parametrize(
    ("reading", "start"),
    [
        (Figure(0.3, (-0.01, 0.61), se=0.1, classes=9), "Loses 412 of its 430 games in T2-T6, wh"),
        (Figure(0.3, (0.01, 0.59), se=0.1, classes=9), "Misreads its evidence (30 points)"),
        (Figure(1.0, se=0.0, classes=5), "Loses 412"),
        (Figure(1.0, se=0.0, classes=6), "Misreads its evidence (100 points)"),
        (Figure(1.0, classes=9), "Loses 412"),
    ],
)
def test_a_cause_is_named_only_if_the_games_establish_it(forgetful, reading, start):
    (sentence,) = sentences(with_causes(forgetful, reading=reading))
    assert sentence.startswith(start)


def test_a_player_that_knows_the_rules_is_called_out(tmp_path):
    lines = [
        transcript(
            task_id=item.task_id,
            tier=item.tier,
            rule=item.rule,
            seeds=[scene.to_json() for scene, _ in item.seeds],
            turns=[{"action": "submit", "rule": item.rule}],
        )
        for item in zbench.manifest().items[30::10]
    ]
    first, second = said_of(tmp_path, lines)
    assert first == "Loses none of its 43 games."
    assert second.startswith("Beats the ideal reader")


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
    assert sentences(diagnosis) == [f"Fix the replies first: {fault}"]


def test_a_few_faults_are_named_last_even_beside_three_causes(forgetful):
    large = Figure(0.3, (0.2, 0.4))
    habits = forgetful.habits["all"]
    habits = structs.replace(habits, cut_off=structs.replace(habits.cut_off, n=1))
    faulty = structs.replace(forgetful, unfinished=2, habits=forgetful.habits | {"all": habits})
    *causes, last = sentences(with_causes(faulty, reading=large, choosing=large, stopping=large))
    assert len(causes) == 2
    assert last == (
        "2 of 460 games are unfinished and count only in the bounds. "
        "1 of 2,022 replies (<1%) was cut off."
    )


def test_unfinished_games_lead_when_they_dominate(cli, tmp_path):
    unfinished = transcript(task_id="open", turns=[], finished=False)
    assert said_of(tmp_path, [transcript(), unfinished]) == [
        "1 of 2 games is unfinished and counts only in the bounds.",
        "Loses none of its 1 finished game.",
    ]
    write_lines(tmp_path / "none.jsonl", [unfinished])
    assert "1 of 1 game is unfinished" in cli("diagnose", "none.jsonl", "--by-tier").stdout


def test_arms_over_different_tiers_are_flagged(cli, small_run, tmp_path):
    text = cli("diagnose", small_run, write_lines(tmp_path / "a.jsonl", [transcript()])).stdout
    assert "different tiers. small: T2-T6 of the standard game; a: T1 of" in " ".join(text.split())


def test_a_bar_keeps_its_length_when_a_cause_is_negative(forgetful):
    half_won = structs.replace(forgetful, win_rate=Figure(0.5))
    diagnosis = with_causes(half_won, reading=Figure(-0.2), stopping=Figure(0.7))
    assert bar(diagnosis, 10) == "█████sssss"


def test_rounding_never_hides_a_few():
    assert list(map(cells.percent, [0, 0.001, 0.5, 0.999, 1])) == [
        "0%",
        "<1%",
        "50%",
        ">99%",
        "100%",
    ]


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


def test_bad_replies_that_cause_every_loss_are_blamed_though_most_replies_are_good(cli):
    def mistyping(messages):
        move = greedy_move(messages)
        is_basic = json.loads(messages[-1]["content"])["constraints"]["max_pieces"] == 3
        return move if is_basic or "submit" not in move else move.replace("(", "[", 1)

    zbench.run(mistyping, "typos.jsonl", first=8)
    zbench.run("greedy", "greedy.jsonl", first=4)
    said = " ".join(
        cli("diagnose", "typos.jsonl", "greedy.jsonl", "--prior", "catalog").stdout.split()
    )
    assert "Misreads" not in said
    assert "typos: its losses to reading come from bad replies" in said
    assert "These arms finished different games" in said
    zbench.run(mistyping, "few.jsonl", first=8, tiers="T1,T2,T3,T6")
    assert sentences(zbench.diagnose(zbench.load("few.jsonl"), prior="catalog"))[0].startswith(
        "Loses to bad replies"
    )
    said = " ".join(cli("compare", "--baseline", "greedy.jsonl", "typos.jsonl").stdout.split())
    assert "typos and greedy share only 24 games" in said
    assert "typos has 0.67 malformed or cut-off replies a game, and greedy 0.00" in said


def test_one_bad_reply_in_many_games_is_not_shown_as_none(runs):
    comparison = zbench.compare(zbench.load(runs["forgetful"]), zbench.load(runs["greedy"]))
    rare = replace(comparison.measures["bad_replies"], a=1 / 460)
    comparison = replace(comparison, measures=comparison.measures | {"bad_replies": rare})
    assert "has <0.01 malformed or cut-off replies" in str(contrasts.against_baseline([comparison]))


def test_experiments_after_a_first_guess_are_mentioned(tmp_path):
    def guesser(messages):
        seen = json.loads(messages[-1]["content"])
        if seen["submissions_remaining"] == 2 or len(seen["evidence"]) >= 5:
            seen["available_actions"] = ["submit"]
        return greedy_move([{"content": json.dumps(seen)}])

    zbench.run(guesser, tmp_path / "a.jsonl", first=8)
    first, *_ = sentences(zbench.diagnose(zbench.load(tmp_path / "a.jsonl")))
    assert "after no experiment, and runs 2.0 in all" in first
