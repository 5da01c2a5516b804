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
from support.server import greedy_reply

calls = 0

def play(messages, tools=None):
    global calls
    calls += 1
    if calls == int(os.environ.get("STOP_AT", 0)):
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    with open("asked", "a") as log:
        log.write(".")
    return greedy_reply(messages, tools)
"""


FLAGS = "run", "--player", "mine:play", "--first", "1", "--out", "a.jsonl"


@pytest.fixture
def start(tmp_path):
    (tmp_path / "mine.py").write_text(PLAYER)

    def run(*flags, before=None, **numbers):
        environment = os.environ | {name: str(int(value)) for name, value in numbers.items()}
        return subprocess.run(
            [sys.executable, "-m", "zbench", *FLAGS, *flags],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": str(ROOT / "tests")},
            preexec_fn=before,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def finish(cli, tmp_path, greedy_turns, monkeypatch):
    """Resume in this process, and see that nothing was lost or asked twice."""

    def resume(*flags):
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop("mine", None)
        cli(*FLAGS, *flags)
        del sys.modules["mine"]
        assert turns_of(tmp_path / "a.jsonl") == greedy_turns
        assert len((tmp_path / "asked").read_text()) == len(greedy_turns)
        assert not (tmp_path / "a.jsonl.spare").exists()
        assert cli.json("score", "a.jsonl", "--verify")["wins"] == 6

    return resume


@pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])
def test_each_presentation_resumes_after_a_kill(start, finish, presentation):
    flags = "--presentation", presentation
    assert start(*flags, STOP_AT=9, SIGNAL=signal.SIGKILL).returncode == -9
    finish(*flags)


def test_signals_one_after_another(start, finish):
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143)):
        result = start(STOP_AT=5, SIGNAL=number)
        assert (result.returncode, "same command again" in result.stderr) == (status, True)
    finish()


def test_a_full_disk(start, finish, tmp_path):
    result = start(before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert (result.returncode, "cannot write a.jsonl" in result.stderr) == (2, True)
    assert zbench.load(tmp_path / "a.jsonl", verify=True)[0].games
    finish()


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
