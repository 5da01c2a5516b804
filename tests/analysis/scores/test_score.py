import dataclasses
import hashlib
import json
import os
import subprocess
import sys

import pytest

import zbench
from support import DATA, assert_close
from support.files import BLUE, read_lines, scene, write_lines
from zbench import stats
from zbench.players import Reply
from zendo_core import Experiment, Submit, catalog

PUBLISHED = json.loads((DATA / "published.json").read_text())
TABLE = (DATA / "force16.csv").read_text()


@pytest.mark.parametrize("name", PUBLISHED)
def test_every_published_figure(cli, name):
    files = [DATA / each for each in name.split(" minus ")]
    args = ["score", *files] if len(files) == 1 else ["compare", "--a", files[0], "--b", files[1]]
    assert_close(cli.json(*args), PUBLISHED[name])


def test_the_published_headline_as_people_read_it(cli):
    assert "0.191  [0.114, 0.348]" in cli("score", DATA / "force16.csv").stdout


SAVED_AS = {
    "semicolons": lambda t: (
        t.replace(",1\n", ",1.0\n").replace(",", ";").replace(".0", ",0").encode()
    ),
    "tabs in utf-16": lambda t: t.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "bom": lambda t: t.encode("utf-8-sig"),
    "header": lambda t: t.replace(
        "task_id,tier,family,class,win", " Task ID , TIER,Family,Class , Win"
    ).encode(),
    "title and gaps": lambda t: (
        "Results, run 2\n,,,,\n" + t.replace("\nT3", "\n\n,,,,\nT3")
    ).encode(),
    "words": lambda t: t.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n").encode(),
    "sep line": lambda t: ("sep=;\n" + t.replace(",", ";")).encode(),
    "empty columns": lambda t: "".join(f",{line},,\n" for line in t.splitlines()).encode(),
    "windows-1252": lambda t: ("Résultats\n" + t).encode("cp1252"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_a_spreadsheet_saves_it(cli, tmp_path, form):
    (tmp_path / "force16.csv").write_bytes(SAVED_AS[form](TABLE))
    assert cli.json("score", "force16.csv") | {"files": 0} == cli.json(
        "score", DATA / "force16.csv"
    ) | {"files": 0}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,T2,f,c,1.5", 'win is "1.5"'),
        ("a,T2,f,c,1", 'game "a" is already at t.csv:2'),
        ("b,T3,f,c,1", 'class "c" is in tier "T3" here, but in "T2" at t.csv:2'),
        ("b,T2,g,c,1", 'class "c" is in family "g"'),
        ("b,,f,d,1", "the tier is empty"),
        ("b,T2,f,NA,1", 'the class is missing ("NA")'),
        ("b,T2,f,,1", "the class is empty"),
        ("b,T2,f,c", "has 4 cells, but the header has 5"),
        ("b,T2,f,c,1,0", "has 6 cells"),
    ],
)
def test_bad_rows(cli, tmp_path, row, cause):
    (tmp_path / "t.csv").write_text(f"task_id,tier,family,class,win\na,T2,f,c,1\n{row}\n")
    message = cli.error("score", "t.csv")
    assert message.startswith("error: t.csv:3: ")
    assert cause in message


def test_unscored_games_arms_and_missing_intervals(cli, tmp_path):
    rows = [
        f"{arm},{tier}-{k},T{tier},{tier}-{k},{win}"
        for arm in "xy"
        for tier in range(2, 7)
        for k, win in enumerate(["1", "", "0"])
    ]
    (tmp_path / "t.csv").write_text("\n".join(["arm,task_id,tier,class,win", *rows[:-1]]))
    x, y = map(json.loads, cli("score", "t.csv", "--json", "-").stdout.splitlines())
    assert (x["items"], x["scored"], x["unfinished"], x["complete"], x["headline"]["estimate"]) == (
        15,
        10,
        5,
        False,
        0.5,
    )
    assert (y["headline"]["ci"], y["headline"]["reason"]) == (
        None,
        "one class gives no interval, in T6",
    )
    assert "mean of T2, T3" in cli("score", "t.csv", "--tiers", "T2,T3").stdout
    assert "Leaderboard" in cli("score", "t.csv").stdout


def test_names_stay_text(cli, tmp_path):
    name = "[bold]<b>*a*|[x](y)\x1b[2J"
    (tmp_path / "t.csv").write_text(f"arm,task_id,tier,family,class,win\n{name},a,T2,{name},c,1\n")
    assert "[bold]<b>*a*|[x](y)\\x1b[2J" in cli("score", "t.csv").stdout
    assert (
        r"| [bold]&lt;b&gt;\*a\*\|[x\](y)\\x1b[2J |"
        in cli("score", "t.csv", "--markdown", "-").stdout
    )


def test_w0_bands_and_the_baseline(cli, runs):
    report = cli.json("score", runs["random"])
    games = cli.json("diagnose", runs["random"], "--no-causes", "--prior", "catalog")["games"]
    rules = {item.task_id: item.rule for item in zbench.manifest().items}

    def tiers(value, keep):
        chosen = [
            (name, game) for name, game in games.items() if keep(game) and game["tier"] != "T1"
        ]
        return [
            stats.clustered_mean(
                stats.Sample(g["family"], rules[name], value(g))
                for name, g in chosen
                if g["tier"] == tier
            )
            for tier in sorted({game["tier"] for _, game in chosen})
        ]

    band = tiers(lambda game: game["outcome"] == "win", lambda game: game["w0"] >= 0.5)
    assert len(band) < 5
    assert report["w0"]["w0>=0.5"]["ci"] == pytest.approx(stats.mover(band).ci)
    assert sum(band["scored"] for band in report["w0"].values()) == 430
    assert report["context"]["seed_only_map_win"] == pytest.approx(
        stats.average(tiers(lambda game: game["w0"], bool)).value
    )
    assert report["files"] == [
        {"name": "random.jsonl", "sha256": hashlib.sha256(runs["random"].read_bytes()).hexdigest()}
    ]


def test_malformed_replies_by_kind(cli, tmp_path):
    true, broken, false = (Submit(rule).to_text() for rule in ("true", "(", "false"))
    empty, valid = '{"action":"experiment","scene":[]}', Experiment(scene("red")).to_text()
    replies = iter([true, "hm", empty, Reply(true, finish="length"), valid, broken, false])
    zbench.run(lambda messages: next(replies), tmp_path / "a.jsonl", tiers="T2", first=1, force=1)
    malformed = cli.json("score", "a.jsonl", "--verify")["malformed"]
    assert malformed["kinds"] == {
        "no_action": 1,
        "bad_scene": 1,
        "not_on_offer": 1,
        "invalid_rule": 1,
    }
    assert (malformed["rate"], malformed["cut_off"]) == (4 / 7, 1)
    row = cli.json("diagnose", "a.jsonl")["summary"]["all"]
    assert (row["exp_per_game"], row["subs_per_game"]) == (1, 1)


def test_a_stopped_run_is_incomplete_and_has_no_loss_for_it(cli, tmp_path):
    zbench.run("greedy", tmp_path / "a.jsonl", first=4, batch=1)
    write_lines(tmp_path / "a.jsonl", read_lines(tmp_path / "a.jsonl")[:104])
    report = cli.json("score", "a.jsonl", "--verify")
    assert report["scored"] == report["wins"] == 24 - report["unfinished"] > 5
    assert not report["complete"]


@pytest.mark.parametrize("flags", [["--per-family", 2], ["--first", 7, "--tiers", "T3,T5"]])
def test_cutting_a_run_down_equals_playing_the_subset(cli, runs, flags):
    cli("run", "--player", "forgetful", "--out", "forgetful.jsonl", *flags)
    for command in ("score", "diagnose"):
        cut, played = (
            cli.json(command, runs["forgetful"], *flags),
            cli.json(command, "forgetful.jsonl"),
        )
        assert cut | {"files": 0} == played | {"files": 0}


def first(records, test):
    return next(record for record in records if record["type"] == "decision" and test(record))


def flip(turn):
    turn["label"] = not turn["label"]


TAMPERING = {
    "label": lambda r: flip(first(r, lambda d: d["turn"]["action"] == "experiment")["turn"]),
    "seed": lambda r: flip(r[1]["seeds"][0]),
    "hidden rule": lambda r: r[1].update(rule=BLUE),
    "submitted rule": lambda r: first(r, lambda d: "rule" in d["turn"])["turn"].update(rule="true"),
    "reply": lambda r: r[2].update(reply="no"),
    "counterexample": lambda r: first(r, lambda d: "counterexample" in d["turn"])["turn"].update(
        counterexample=r[1]["seeds"][0]["scene"]
    ),
    "outcome": lambda r: first(r, lambda d: d.get("outcome") == "loss").update(outcome="win"),
    "no outcome": lambda r: first(r, lambda d: "outcome" in d).pop("outcome"),
    "intervention": lambda r: r[0]["settings"].update(show_consistent=True),
    "family": lambda r: r[0]["planned"][0].update(family="other"),
}


@pytest.mark.parametrize("what", TAMPERING)
def test_a_changed_record_fails_verification(cli, small_run, what):
    assert cli.json("score", small_run, "--verify")["verified"]
    records = read_lines(small_run)
    TAMPERING[what](records)
    message = cli("score", write_lines(small_run, records), "--verify", status=1).stderr
    assert 'game "dev-' in message
    assert what == "family" or ", decision " in message


def test_only_runs_can_be_verified(cli):
    assert "no replies to replay" in cli.error("score", DATA / "force16.csv", "--verify")


@pytest.mark.parametrize("name", ["dev", "other"])
def test_a_hidden_rule_that_was_changed_to_fit_the_guess_fails_verification(cli, tmp_path, name):
    items = dataclasses.replace(zbench.manifest(), name=name)
    zbench.run("seed-only", tmp_path / "a.jsonl", manifest=items, tiers="T3", first=1)
    header, start, guess, *_ = read_lines(tmp_path / "a.jsonl")
    start["rule"] = guess["turn"]["rule"]
    start["family"] = header["planned"][0]["family"] = catalog("T3").find(start["rule"]).family
    guess |= {
        "turn": {"action": "submit", "rule": start["rule"], "correct": True},
        "outcome": "win",
    }
    forged = write_lines(tmp_path / "a.jsonl", [header, start, guess])
    assert "not its item in the manifest" in cli("score", forged, "--verify", status=1).stderr


@pytest.mark.parametrize("second_quote", ["", '"'])
def test_a_quotation_mark_left_open_loses_no_rows(cli, tmp_path, second_quote):
    notes = ["fine", '"two\nlines"', '"open', "", f"x{second_quote}"]
    rows = [f"g{k},T2,c{k},1,{note}" for k, note in enumerate(notes)]
    (tmp_path / "t.csv").write_text("\n".join(["task_id,tier,class,win,note", *rows]))
    assert "t.csv:5: a cell runs on over other rows" in cli.error("score", "t.csv")


def test_names_that_differ_only_in_case_are_one(cli, tmp_path):
    header, *rows = (DATA / "force16.csv").read_text().splitlines()
    shouted = [row.upper() if k % 2 else row for k, row in enumerate(rows)]
    (tmp_path / "a.csv").write_text("\n".join([header, *shouted]))
    assert "a.csv:3: the class" in cli("score", "a.csv").stderr
    clean = cli.json("score", DATA / "force16.csv")
    assert cli.json("score", "a.csv")["headline"] == clean["headline"]
    (tmp_path / "b").mkdir()
    (tmp_path / "a.csv").write_text("\n".join([header, *shouted[::2]]))
    (tmp_path / "b/a.csv").write_text("\n".join([header, *shouted[1::2]]))
    assert cli.json("score", "a.csv", "b/a.csv")["headline"]["ci"] == pytest.approx(
        clean["headline"]["ci"]
    )
    (tmp_path / "a.csv").write_text("\n".join([header, *rows, rows[0].upper()]))
    assert "is already at a.csv:2" in cli.error("score", "a.csv")


def test_a_score_says_which_games_it_covers(cli, runs):
    for part in (1, 2, 3):
        cli("run", "--player", "seed-only", "--first", 2, "--shard", f"{part}/3", "--out", part)
    assert "has no file for shard 2/3" in cli("diagnose", 1, 3).stderr
    assert "but without shard 2/3" in cli("score", 1, 3).stdout
    whole = cli("score", 1, 2, 3, runs["greedy"])
    assert "shard" not in whole.output
    assert "Planned: 12 of the 460 games of the dev manifest" in whole.stdout
    assert "These arms played different games" in whole.stdout
    assert "different games" not in cli("score", 1, 2, 3, runs["greedy"], "--first", 2).stdout


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has /dev/full")
def test_a_full_disk_under_standard_output_is_no_mismatch():
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "zbench", "score", DATA / "force16.csv"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr == "error: standard output: No space left on device\n"
