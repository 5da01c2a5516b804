import gzip
import json
import os
import threading

import pytest

import zbench
from support import DATA
from support.files import transcript, write_lines
from zbench import stats
from zendo_core import ZendoError

WINS = [1, 0, 1, 1, 0, 1, 1, 1]
HEADLINE = stats.korn_graubard(stats.mean(WINS))


def table(path, header, rows):
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


def assert_is_the_plain_table(score):
    assert score["headline"]["estimate"] == 0.75
    assert score["headline"]["ci"] == pytest.approx(HEADLINE.ci)


def test_without_classes_each_game_is_one(cli, tmp_path):
    table(tmp_path / "t.csv", "task_id,win", (f"q{k},{win}" for k, win in enumerate(WINS)))
    assert_is_the_plain_table(cli.json("score", "t.csv"))
    assert "Each game is a class of its own" in cli("score", "t.csv").stdout


def test_a_table_without_classes_takes_those_of_the_other_arm(cli, tmp_path):
    rows = [line.split(",") for line in (DATA / "force16.csv").read_text().splitlines()[1:]]
    table(tmp_path / "bare.csv", "task_id,win", (f"{row[0]},{row[-1]}" for row in rows))
    other = ["--b", DATA / "force16-show.csv"]
    whole = cli.json("compare", "--a", DATA / "force16.csv", *other)
    assert cli.json("compare", "--a", "bare.csv", *other)["headline"] == whole["headline"]


SAVED_AS = {
    "t.jsonl": str.encode,
    "t.json": lambda text: ("\n" + text).replace("\n", "\r\n").encode("utf-16"),
    "t.txt.gz": lambda text: gzip.compress(text.encode("utf-8-sig")),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_json_lines_with_other_fields(cli, tmp_path, name):
    others = {"type": "game", "turns": ["hello"], "log": "x" * 70_000, "loss": float("nan")}
    rows = [{"Task ID": k, "win": bool(win), **others} for k, win in enumerate(WINS)]
    (tmp_path / name).write_bytes(SAVED_AS[name]("\n".join(map(json.dumps, rows))))
    assert_is_the_plain_table(cli.json("score", name))


def test_json_lines_with_a_long_first_line_come_through_a_pipe(cli, tmp_path):
    rows = [{"log": "x" * 200_000, "task_id": k, "win": win} for k, win in enumerate(WINS)]
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_lines, args=(tmp_path / "pipe", rows), daemon=True).start()
    assert_is_the_plain_table(cli.json("score", "pipe"))


def test_a_transcript_is_no_table(cli, tmp_path):
    assert zbench.load(write_lines(tmp_path / "a.jsonl", [transcript(win=True)]))[0].games
    broken = {key: value for key, value in transcript().items() if key != "rule"}
    assert '"rule" is missing' in cli.error("score", write_lines(tmp_path / "b.jsonl", [broken]))


def test_columns_of_other_names(cli, tmp_path):
    for name, wins in {"a": WINS, "b": WINS[::-1]}.items():
        rows = [{"doc_id": k, "acc": float(w), "doc": {"set": k // 2}} for k, w in enumerate(wins)]
        rows[0]["turns"] = ["A question."]  # a transcript has these too
        write_lines(tmp_path / f"{name}.jsonl", rows)
    message = cli.error("score", "a.jsonl")
    assert '"doc_id", "acc", "doc"' in message
    assert "--columns task_id=NAME,win=NAME" in message
    names = ["--columns", "task_id=doc_id,win=acc"]
    assert_is_the_plain_table(cli.json("score", "a.jsonl", *names))
    assert cli.json("score", "a.jsonl", *names, "--columns", "class=doc.set")["classes"] == 4
    assert cli.json("compare", "--a", "a.jsonl", "--b", "b.jsonl", *names)["scored"] == 8
    assert cli.json("power", "a.jsonl", "b.jsonl", *names)["design"]["games"] == 8
    arms = zbench.load("a.jsonl", columns={"task_id": "doc_id", "win": "acc"})
    assert zbench.score(arms).wins == 6
    with pytest.raises(ZendoError, match="columns is a mapping"):
        zbench.load("a.jsonl", columns=names[1])
    for flag, cause in {
        "class=topic": "no column is named topic",
        "class=doc": 'such as "doc.set"',
        "score=acc": 'no column "score"',
        "win=doc_id": "each column once",
    }.items():
        assert cause in cli.error("score", "a.jsonl", *names, "--columns", flag)


def test_a_column_is_read_only_as_what_it_was_named_for(cli, tmp_path):
    rows = (f"q{k},{win},gpt,T{k}" for k, win in enumerate(WINS))
    table(tmp_path / "t.csv", 'task_id,"ok, mostly",family,tier', rows)
    score = cli.json("score", "t.csv", "--columns", "win=ok, mostly,arm=family,tier=")
    assert_is_the_plain_table(score)
    assert (score["arm"], score["families"]) == ("gpt", {})


@pytest.mark.parametrize(
    ("wins", "rate"),
    [("C I P N c NA", 0.5), ("0.2 0,4 60% 8e-1 .5", 0.5), ("pass FAIL correct 1", 0.75)],
)
def test_grades_and_shares(cli, tmp_path, wins, rate):
    table(tmp_path / "t.csv", "task_id;win", (f"q{k};{w}" for k, w in enumerate(wins.split())))
    score = cli.json("score", "t.csv")
    assert score["headline"]["estimate"] == pytest.approx(rate)
    assert score["wins"] == score["headline"]["wins"] == pytest.approx(rate * score["scored"])


@pytest.mark.parametrize("wins", ["P F", "P N", "C F", "C B", "1 85", "1 -1", "0 inf"])
def test_a_win_that_could_mean_two_things_is_refused(cli, tmp_path, wins):
    table(tmp_path / "t.csv", "task_id,win", (f"q{k},{w}" for k, w in enumerate(wins.split())))
    assert "expected a share from 0 to 1" in cli.error("score", "t.csv")


@pytest.mark.parametrize("again", ["7,1.0,1", "7,1.00,1", "7.0,1,1"])
def test_a_number_in_another_spelling_is_no_new_repeat_or_game(cli, tmp_path, again):
    table(tmp_path / "t.csv", "task_id,repeat,win", ["7,1,1", "8,1,0", again])
    assert 'game "7" is already at t.csv:2' in cli.error("score", "t.csv")


def test_unequal_classes_weigh_the_same_unless_games_do(cli, tmp_path):
    for name, won in {"a": 4, "b": 10}.items():
        big = [f"big{k},big,{int(k < won)}" for k in range(20)]
        small = [f"{k},{k},{int(name == 'a')}" for k in range(4)]
        table(tmp_path / f"{name}.csv", "task_id,class,win", big + small)
    assert cli.json("score", "a.csv")["headline"]["estimate"] == pytest.approx(0.84)
    for command in (
        "score a.csv",
        "compare --a a.csv --b b.csv",
        "compare --all-pairs a.csv b.csv",
    ):
        shown = cli(*command.split()).stdout
        assert "1 to 20 games, and all weigh the same" in shown
        assert "\nall  " not in shown
    by_games = cli.json("score", "a.csv", "--weigh", "games")["headline"]
    assert (by_games["estimate"], by_games["classes"]) == (pytest.approx(8 / 24), 5)
    contrast = cli.json("compare", "--a", "a.csv", "--b", "b.csv", "--weigh", "games")["headline"]
    assert contrast["estimate"] == pytest.approx(-2 / 24)
    board = cli("score", "a.csv", "b.csv", "--weigh", "games", "--csv", "-").stdout.splitlines()
    assert [row[0] for row in board[1:]] == ["b", "a"]
    assert ",0.0833" in board[1]


def test_weighing_by_size_keeps_the_error_of_equal_clusters():
    samples = [stats.Sample(str(k // 15), str(k // 3), k % 7 < 3) for k in range(45)]
    plain, weighed = stats.clustered_mean(samples), stats.clustered_mean(samples, by_size=True)
    assert (weighed.value, weighed.se) == pytest.approx((plain.value, plain.se))
    assert weighed.effective_clusters == 15


def test_a_closing_row_with_the_mean_is_no_game(cli, tmp_path):
    table(tmp_path / "t.csv", "task_id,win", ["a,1", "b,0", "Average,0.5"])
    assert 't.csv:4: "Average" may sum up' in cli.error("score", "t.csv")
