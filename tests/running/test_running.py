import errno
import fcntl
import json
import socket
import subprocess
import sys

import numpy as np
import pytest

import zbench
from support import DATA
from support.files import read_lines, turns_of
from zbench.formats.writer import RunWriter
from zendo_core import ZendoError


def summary(path):
    return zbench.diagnose(*zbench.load(path), prior="catalog", causes=False).summary["all"]


def test_the_scripted_players_play_as_described(runs):
    greedy, random, seed_only, forgetful = map(summary, runs.values())
    assert (greedy.games, greedy.wins, greedy.p_first) == (460, 460, 1)
    assert greedy.exp_per_game <= 8
    assert (random.exp_per_game, random.contradicting.n, seed_only.exp_per_game) == (16, 0, 0)
    assert 0.11 < zbench.score(*zbench.load(runs["seed-only"])).headline.estimate < 0.17
    assert forgetful.exp_per_game < 4
    assert forgetful.contradicting.n > forgetful.contradicting.m / 4


def test_the_header_names_no_machine(small_run):
    header = read_lines(small_run)[0]
    assert (header["format"], header["version"], len(header["planned"])) == ("zbench-run", 2, 12)
    assert header["manifest"]["hash"] == zbench.manifest().hash
    assert "/" not in json.dumps(header)
    assert f'"{socket.gethostname()}"' not in json.dumps(header)


def test_a_run_cut_anywhere_resumes_to_the_same_bytes(small_run):
    whole = small_run.read_bytes()
    ends = [k + 1 for k, byte in enumerate(whole) if byte == 10]
    for cut in [
        0,
        5,
        40,
        *ends[:8],
        ends[0] - 1,
        ends[3] - 1,
        *range(ends[0], len(whole), 1499),
        len(whole),
    ]:
        small_run.write_bytes(whole[:cut])
        zbench.run("forgetful", small_run, first=2)
        assert small_run.read_bytes() == whole, cut


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seed", "1"], "seed was 0, and is now 1"),
        (["--force", "2"], "force was 0"),
        (["--player", "greedy"], 'player was "forgetful"'),
        (["--arm", "other"], 'arm was "small"'),
        (["--tiers", "T1"], "plans other games"),
    ],
)
def test_other_settings_are_refused_and_change_nothing(cli, small_run, flags, cause):
    small_run.write_bytes(before := small_run.read_bytes()[:-50])
    assert cause in cli.error(
        "run", "--player", "forgetful", "--first", 2, "--out", small_run, *flags
    )
    assert small_run.read_bytes() == before


@pytest.mark.parametrize("content", [b"my notes", b'{"task_id": "g', b"a,b\n1,2\n"])
def test_a_file_that_is_no_run_is_left_alone(cli, tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    cli.error("run", "--player", "greedy", "--out", "x")
    assert (tmp_path / "x").read_bytes() == content


def no_flock(*args, **kwargs):
    raise OSError(errno.ENOSYS, "Function not implemented")


@pytest.mark.parametrize("flock", [fcntl.flock, no_flock])
def test_a_second_writer_is_refused(cli, small_run, monkeypatch, flock):
    monkeypatch.setattr(fcntl, "flock", flock)
    command = "run", "--player", "forgetful", "--first", 2, "--out", small_run
    first = RunWriter(small_run)
    assert "another zbench is writing" in cli.error(*command)
    first.close()
    assert "already complete" in cli(*command).stderr
    assert not list(small_run.parent.glob("*.lock"))


def test_shards_score_as_the_whole(cli, runs):
    for part in (1, 2, 3):
        cli("run", "--player", "seed-only", "--shard", f"{part}/3", "--out", f"{part}.jsonl")
    parts, whole = (
        cli.json("score", "2.jsonl", "1.jsonl", "3.jsonl"),
        cli.json("score", runs["seed-only"]),
    )
    assert parts | {"files": None} == whole | {"files": None}


@pytest.mark.parametrize("player", ["greedy", "random", "seed-only", "forgetful"])
@pytest.mark.parametrize(
    ("interventions", "experiments"),
    [
        ({"force": 16}, 16),
        ({"max_experiments": 0}, 0),
        ({"force": 3, "max_experiments": 3, "show_consistent": True}, 3),
    ],
)
def test_interventions_hold_for_every_player(tmp_path, player, interventions, experiments):
    zbench.run(player, tmp_path / "a.jsonl", first=1, **interventions)
    (arm,) = zbench.load(tmp_path / "a.jsonl", verify=True)
    counts = [sum(t.action == "experiment" for t in g.turns) for g in arm.finished()]
    assert counts == [experiments] * 6
    assert zbench.score(arm).malformed.count == 0


def test_games_do_not_depend_on_the_batch(small_run, tmp_path):
    zbench.run("forgetful", tmp_path / "b.jsonl", first=2, batch=5)
    assert turns_of(tmp_path / "b.jsonl") == turns_of(small_run)


def test_a_stored_run_of_version_1_still_verifies():
    (arm,) = zbench.load(DATA / "run-v1.jsonl.gz", verify=True)
    assert zbench.score(arm).complete


@pytest.mark.parametrize("args", [["--help"], ["score", str(DATA / "force16.csv")]])
def test_no_numba_is_imported(args):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "zbench", *args], capture_output=True, text=True
    )
    assert result.returncode == 0
    assert "click" in result.stderr
    assert "numba" not in result.stderr


def test_numpy_integers_are_as_good_as_any(tmp_path):
    for name, whole in (("a", int), ("b", np.int64)):
        zbench.run("random", tmp_path / name, first=whole(1), seed=whole(3), force=whole(1))
    assert turns_of(tmp_path / "a") == turns_of(tmp_path / "b")


def test_a_player_that_exits_does_not_end_the_run_as_a_success(tmp_path):
    with pytest.raises(zbench.RunStopped, match="SystemExit"):
        zbench.run(lambda _: sys.exit(0), tmp_path / "a", first=1, retries=0)


def test_a_dash_is_no_file_name(cli):
    assert "needs a file" in cli.error("run", "--player", "greedy", "--out", "-")


def test_without_the_extra_an_inspect_log_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "zbench.reading.inspect_logs", None)
    with pytest.raises(ZendoError, match=r"a\.eval: this needs the inspect extra"):
        zbench.load("a.eval")
