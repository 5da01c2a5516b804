import csv
import io
import json
from pathlib import Path

import pytest

import zbench
from support.files import read_lines, write_lines
from zbench.players import Reply


def table(path, wins):
    rows = [f"g{k},c{k},{win}" for k, win in enumerate(wins)]
    path.write_text("\n".join(["task_id,class,win", *rows]))
    return path


@pytest.fixture
def tables(tmp_path):
    """The truth of "easy" is 0.27, but only its wins are scored."""
    table(tmp_path / "easy.csv", [1] * 27 + [""] * 73)
    table(tmp_path / "good.csv", [1, 1, 1, 0] * 25)
    table(tmp_path / "poor.csv", [0, 1, 0, 0] * 24 + [0, 0, "", ""])
    return ["easy.csv", "good.csv", "poor.csv"]


def test_wide_bounds_lead_and_give_no_rank(cli, tables):
    assert cli.json("score", "easy.csv")["headline"]["bounds"] == [0.27, 1]
    assert cli.json("score", "good.csv")["headline"]["bounds"] is None
    rows = [line.split() for line in cli("score", *tables).stdout.splitlines()]
    good, poor, easy = [row for row in rows if row[:1] in (["easy"], ["good"], ["poor"])]
    assert (good[-1], poor[:2]) == ("better", ["poor", "0.245"])
    assert easy == ["easy", "0.270", "to", "1.000", "bounds", "only", "27/100", "no", "rank"]
    assert "between 0.240 (all lost)" in cli("score", "poor.csv", "--markdown", "-").stdout
    assert "easy & 0.270 to 1.000 &" in cli("score", *tables, "--latex", "-").stdout
    *_, row = csv.DictReader(io.StringIO(cli("score", *tables, "--csv", "-").stdout))
    assert (row["win_rate"], row["bound_low"], row["bound_high"]) == ("", "0.27", "1.0")


def test_wide_bounds_give_no_verdict(cli, tables):
    wide = cli.json("compare", "--a", "easy.csv", "--b", "poor.csv")["headline"]
    assert wide["bounds"] == pytest.approx([0.27 - 0.26, 1 - 0.24])
    assert wide["p"] is wide["p_holm"] is None
    narrow = cli.json("compare", "--a", "good.csv", "--b", "poor.csv")["headline"]
    assert narrow["bounds"] == pytest.approx([0.49, 0.51])
    assert narrow["p"] < 0.001
    for way in (["--a", "easy.csv", "--b", "poor.csv"], ["--all-pairs", *tables]):
        text = cli("compare", *way, "--markdown", "-").stdout
        assert "+1.0 to +76.0 points" in text
        assert "no verdict" in text


def test_bounds_weigh_tiers_classes_and_repeats_as_the_headline_does(cli, tmp_path):
    rows = ["a,x,A,1,1", "b,x,A,1,", "c,y,A,1,0", "d,z,B,1,", "a,x,A,2,", "c,y,A,2,0"]
    (tmp_path / "t.csv").write_text("\n".join(["task_id,class,tier,repeat,win", *rows]))
    score = cli.json("score", "t.csv")
    assert score["tiers"]["A"]["bounds"] == pytest.approx([1 / 6, 1 / 2])
    assert score["headline"]["bounds"] == pytest.approx([1 / 12, 3 / 4])


def test_a_run_whose_losses_are_unfinished(cli, tmp_path):
    zbench.run("seed-only", tmp_path / "all.jsonl", first=4)
    truth = cli.json("score", "all.jsonl")["headline"]["estimate"]
    records = read_lines(tmp_path / "all.jsonl")
    lost = [each["task_id"] for each in records if each.get("outcome") == "loss"]
    never_started = set(lost[::2])
    write_lines(
        tmp_path / "won.jsonl",
        [
            each | {"arm": "won"} if each["type"] == "header" else each
            for each in records
            if each.get("outcome") != "loss" and each.get("task_id") not in never_started
        ],
    )
    headline = cli.json("score", "won.jsonl")["headline"]
    assert headline["bounds"] == pytest.approx([truth, 1])
    assert cli.json("diagnose", "won.jsonl")["win_rate"] == headline
    span = f"{100 * truth:.1f} to 100.0"
    screen = cli("diagnose", "won.jsonl").stdout
    assert span in screen
    assert "won: its causes are those of its finished games alone" in screen
    cli("report", "won.jsonl", "all.jsonl", "--out", "page.html")
    page = (tmp_path / "page.html").read_text()
    assert span in page
    assert "no rank" in page


def test_all_commands_average_the_tiers_that_were_played(cli, runs):
    tiers = ["--tiers", "T1,T2,T3", "--first", 8]
    assert "mean of T2, T3" in cli("score", runs["random"], *tiers, "--json", "score.json").stdout
    score = json.loads(Path("score.json").read_text())
    mean = (score["tiers"]["T2"]["estimate"] + score["tiers"]["T3"]["estimate"]) / 2
    assert score["headline"]["estimate"] == pytest.approx(mean)
    diagnosis = cli.json("diagnose", runs["random"], "--no-causes", *tiers)
    assert diagnosis["win_rate"] == score["headline"]
    compare = ["compare", "--a", runs["greedy"], "--b", runs["random"], "--no-causes", *tiers]
    assert "mean of T2, T3" in cli(*compare, "--json", "gain.json").stdout
    gain = json.loads(Path("gain.json").read_text())
    assert gain["headline"]["estimate"] == pytest.approx(1 - mean)


def test_the_replies_that_stopped_a_run_are_counted(cli, tmp_path):
    with pytest.raises(zbench.RunStopped):
        zbench.run(lambda messages: Reply("Well,", finish="length"), tmp_path / "a.jsonl", first=8)
    replies = len(read_lines(tmp_path / "a.jsonl.unplayed"))
    text = cli("score", "a.jsonl", "--markdown", "-").stdout
    assert f"{replies} replies, {replies} of them cut off" in text
    assert "Cut off: 0" not in text


def test_no_file_gives_a_verdict_that_the_screen_withholds(cli, runs, tmp_path):
    zbench.run("greedy", tmp_path / "cut.jsonl", per_family=2, batch=1)
    records = read_lines(tmp_path / "cut.jsonl")
    write_lines(tmp_path / "cut.jsonl", records[: len(records) * 3 // 4])
    report = cli.json("compare", "--a", "cut.jsonl", "--b", runs["seed-only"], "--per-family", 2)
    assert all(own["evidence"]["ci"][0] > 0 for own in report["split_by_reader"].values())
    assert "no verdict" in report["warnings"][0]
    assert report["verdicts"] == report["verdicts_of_other"] == []


def test_a_table_with_no_game_in_the_chosen_tiers_has_an_empty_score(cli, tmp_path):
    (tmp_path / "t.csv").write_text("arm,task_id,tier,win\nx,a,T2,1\nx,b,T2,0\ny,c,T3,1\n")
    x, y = map(zbench.score, zbench.load("t.csv", tiers="T2"))
    assert (x.headline.estimate, y.headline.estimate, y.items) == (0.5, None, 0)
    assert "0.500" in cli("score", "t.csv", "--tiers", "T2").stdout
    cli("report", "t.csv", "--tiers", "T2", "--out", "page.html")
    assert "50.0" in (tmp_path / "page.html").read_text()
