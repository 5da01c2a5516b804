"""A user's own player, whose run is stopped in every way."""

import os
import resource
import signal
import subprocess
import sys
import threading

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
def start(cli, tmp_path, monkeypatch):
    """Run the command in this process, with the player freshly imported."""
    (tmp_path / "mine.py").write_text(PLAYER)
    monkeypatch.syspath_prepend(tmp_path)

    def run(*flags, status=0, **numbers):
        with pytest.MonkeyPatch.context() as patch:
            for name, number in numbers.items():
                patch.setenv(name, str(int(number)))
            try:
                return cli(*FLAGS, *flags, status=status)
            finally:
                del sys.modules["mine"]

    return run


@pytest.fixture
def finish(start, cli, tmp_path, greedy_turns):
    """Resume, and see that nothing was lost or asked twice."""

    def resume(*flags):
        start(*flags)
        assert turns_of(tmp_path / "a.jsonl") == greedy_turns
        assert len((tmp_path / "asked").read_text()) == len(greedy_turns)
        assert not (tmp_path / "a.jsonl.spare").exists()
        assert cli.json("score", "a.jsonl", "--verify")["wins"] == 6

    return resume


def test_a_run_resumes_after_a_kill(finish):
    flags = "--presentation", "tools"
    environment = {"STOP_AT": "9", "SIGNAL": "9", "PYTHONPATH": str(ROOT / "tests")}
    command = sys.executable, "-m", "zbench", *FLAGS, *flags
    assert subprocess.run(command, env=os.environ | environment).returncode == -9
    finish(*flags)


@pytest.mark.parametrize("presentation", ["stateless", "chat"])
def test_signals_one_after_another(start, finish, presentation):
    assert threading.current_thread() is threading.main_thread()  # or the signal would end pytest
    flags = "--presentation", presentation
    for number, status in ((signal.SIGINT, 130), (signal.SIGTERM, 143)):
        assert "same command again" in start(*flags, status=status, STOP_AT=5, SIGNAL=number).stderr
    finish(*flags)


def test_a_full_disk(start, finish, tmp_path):
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, hard))
    try:
        result = start(status=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert "cannot write a.jsonl" in result.stderr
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
