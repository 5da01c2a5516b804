"""Working greedy's moves out ahead changes none of them."""

import pytest

import zbench
from zbench.players.zendo import precomputed_greedy, scripted


@pytest.mark.parametrize(
    "settings", [{}, {"force": 9}, {"max_experiments": 2}, {"budget": 9, "batch": 3}], ids=str
)
def test_a_run_is_the_same_with_or_without_precomputing(tmp_path, monkeypatch, settings):
    def play(name):
        zbench.run("greedy", tmp_path / name, arm="greedy", first=2, **settings)
        return (tmp_path / name).read_bytes()

    monkeypatch.setattr(precomputed_greedy, "GAMES_AT_ONCE", 5)
    precomputed = play("precomputed.jsonl")
    monkeypatch.setattr(precomputed_greedy.PrecomputedGreedy, "foresee", lambda *_: None)
    assert play("plain.jsonl") == precomputed


def test_a_plain_run_is_all_precomputed(tmp_path, monkeypatch):
    monkeypatch.delattr(scripted, "greedy")
    assert zbench.run("greedy", tmp_path / "a.jsonl", first=1).wins == 6
