"""A user's own player, in a real process that is stopped in every way."""

import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import zbench
from support import ROOT
from support.files import turns_of
from support.server import greedy_move
from zbench.players import Reply

PLAYER = """
import os
from support.server import greedy_move

calls = 0

def play(messages):
    global calls
    calls += 1
    if calls == int(os.environ.get("STOP_AT", 0)):
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    with open("asked", "a") as log:
        log.write(".")
    return greedy_move(messages)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "mine.py").write_text(PLAYER)
    zbench.run("greedy", tmp_path / "greedy.jsonl", first=1)

    def run(before=None, **environment):
        command = [
            sys.executable,
            "-m",
            "zbench",
            "run",
            "--player",
            "mine:play",
            "--first",
            "1",
            "--out",
            "a.jsonl",
        ]
        environment = (
            os.environ
            | {"PYTHONPATH": str(ROOT / "tests")}
            | {k: str(int(v)) for k, v in environment.items()}
        )
        return subprocess.run(
            command,
            cwd=tmp_path,
            env=environment,
            preexec_fn=before,
            capture_output=True,
            text=True,
        )

    return run


def assert_nothing_lost_or_asked_twice(folder):
    expected = turns_of(folder / "greedy.jsonl")
    assert turns_of(folder / "a.jsonl") == expected
    assert len((folder / "asked").read_text()) == len(expected)
    assert not (folder / "a.jsonl.spare").exists()


def test_signals_one_after_another(start, tmp_path):
    for number, status in (
        (signal.SIGKILL, -9),
        (signal.SIGKILL, -9),
        (signal.SIGINT, 130),
        (signal.SIGTERM, 143),
    ):
        result = start(STOP_AT=5, SIGNAL=number)
        assert result.returncode == status, result.stderr
    assert "same command again" in result.stderr
    assert start().returncode == 0
    assert_nothing_lost_or_asked_twice(tmp_path)


def test_a_full_disk(start, tmp_path):
    result = start(lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)))
    assert (result.returncode, "cannot write a.jsonl" in result.stderr) == (2, True)
    assert zbench.load(tmp_path / "a.jsonl", verify=True)[0].games
    assert start().returncode == 0
    assert_nothing_lost_or_asked_twice(tmp_path)


@pytest.mark.parametrize("batch", [1, 4])
def test_an_exception_in_a_function_is_no_loss(tmp_path, batch):
    calls = iter(range(10_000))

    def flaky(messages):
        return greedy_move(messages) if next(calls) % 5 else 1 / 0

    assert zbench.run(flaky, tmp_path / "a.jsonl", first=1, batch=batch, retries=20).wins == 6


def test_a_function_must_return_text(tmp_path):
    with pytest.raises(zbench.RunStopped, match="returned dict, not text"):
        zbench.run(lambda messages: {}, tmp_path / "a.jsonl", first=1)


def test_a_reply_takes_what_sdks_give(tmp_path):
    def loose(messages):
        usage = {"completion_tokens": np.int64(3), "note": "\ud83d"}
        return Reply(greedy_move(messages), None, None, usage=usage, provider=3)

    tally = zbench.run(loose, tmp_path / "a.jsonl", first=1)
    assert tally.tokens == 3 * tally.decisions
    assert zbench.score(zbench.load(tmp_path / "a.jsonl", verify=True)).wins == 6
