"""A function is another player when the values that it holds are others."""

import functools
import json
import os
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import zbench
from support.files import read_lines, write_lines
from zendo_core import ZendoError

GAME = {"tiers": "T1", "first": 1}


def submit(messages, held=None):
    return json.dumps({"action": "submit", "rule": "true"})


def closure(held):
    return lambda messages: submit(messages, held)


class Model:
    def __init__(self, name):
        self.name = name

    def __call__(self, messages):
        return submit(messages)


class Discreet(Model):
    def __init__(self, name):
        self._name = name


def notebook(cell):
    names = {"__name__": "notebook", "submit": submit}
    exec(f"{cell}\ndef play(messages): return submit(messages, MODEL)", names)
    return names["play"]


MAKERS = {
    "closure": closure,
    "nested": lambda name: closure({"sampling": [types.SimpleNamespace(model=name)]}),
    "array": lambda name: closure(np.array([ord(name)])),
    "partial": lambda name: functools.partial(submit, held={"model": name}),
    "default": lambda name: lambda messages, held=name: submit(messages, held),
    "object": Model,
    "private": Discreet,
    "key": lambda key: lambda messages: submit(messages, key),
    "address": lambda base_url: lambda messages: submit(messages, base_url),
    "method": lambda name: Model(name).__call__,
    "global": lambda name: notebook(f"MODEL = {name!r}"),
    "helper": lambda name: notebook(f"def MODEL(): return {name!r}"),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_other_values_neither_resume_nor_pool(cli, make):
    zbench.run(make("a"), "a.jsonl", **GAME)
    assert zbench.run(make("a"), "a.jsonl", **GAME).decisions == 0
    with pytest.raises(ZendoError, match=r"captured was.*--allow-player-change"):
        zbench.run(make("b"), "a.jsonl", **GAME)
    zbench.run(make("b"), "b.jsonl", arm="a", seed=1, **GAME)
    assert "another captured" in cli.error("score", "a.jsonl", "b.jsonl")
    zbench.run(make("b"), "c.jsonl", arm="a", seed=2, allow_player_change=True, **GAME)
    assert "after its player was edited" in cli("score", "a.jsonl", "c.jsonl").stderr


def test_a_new_key_and_what_a_player_changes_itself_leave_it_the_same(cli):
    state = {"calls": 0, "api_key": "old"}

    def player(messages):
        state["calls"] += 1
        return submit(messages)

    for seed in range(3):
        zbench.run(player, f"{seed}.jsonl", arm="a", seed=seed, **GAME)
        state["api_key"] = "new"
    assert cli.json("score", "0.jsonl", "1.jsonl", "2.jsonl")["scored"] == 3


def test_a_run_that_recorded_no_values_resumes(cli):
    zbench.run(closure("a"), "a.jsonl", **GAME)
    header, *records = read_lines(Path("a.jsonl"))
    del header["settings"]["player"]["captured"]
    write_lines(Path("a.jsonl"), [header, *records[:-1]])
    assert zbench.run(closure("a"), "a.jsonl", **GAME).decisions == 1


def test_the_digest_is_the_same_in_every_process():
    program = (
        "import logging, threading\n"
        "from zbench.players.identity import identity\n"
        "held = set('abcdef'), threading.Lock(), logging.getLogger('a'), object(), [].append\n"
        "with identity(lambda messages: held) as settings: print(settings)"
    )
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(digests) == 1
