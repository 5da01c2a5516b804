"""What an unattended run meets: limits, an edited player, and later repeats."""

import gzip
import itertools
import math
import resource
from pathlib import Path

import pytest

import zbench
from support import DATA
from support.files import decisions_in, read_lines
from support.server import chat_server, greedy_move, play
from zbench.players import Failure
from zendo_core import ZendoError

ONE_GAME = "--tiers", "T1", "--retries", 0


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ((429, "usage limit reached"), 4),
        ((429, "slow down", {"Retry-After": 0.01}), 4),
        ((402, "no credit"), 2),
    ],
)
def test_a_limit_is_waited_out_if_that_is_allowed(cli, limit, status):
    with chat_server([limit] * 6) as server:
        assert "--wait-hours" in play(cli, server, *ONE_GAME, status=status).stderr
        waited = play(cli, server, *ONE_GAME, "--wait-hours", 1).stderr
    assert waited.count("and for up to 1.0 hours") == 1
    assert decisions_in("a.jsonl")[0]["tries"] == 6


@pytest.mark.parametrize("fault", [(429, ""), (429, "", {"Retry-After": 9000}), (500, "")])
def test_the_wait_has_an_end_and_is_for_limits_only(cli, fault):
    hours = 1e-5 if fault == (429, "") else 1
    with chat_server(itertools.repeat(fault)) as server:
        play(cli, server, *ONE_GAME, "--wait-hours", hours, status=4)
    assert (len(server.calls) > 1) == (hours < 1)


def test_a_limit_may_be_waited_out_for_ever(tmp_path):
    limits = iter([Failure("HTTP 429")] * 2)
    options = {"tiers": "T1", "first": 1, "retries": 0, "wait_hours": math.inf}
    tally = zbench.run(lambda m: next(limits, None) or greedy_move(m), tmp_path / "a", **options)
    assert tally.wins == 1


def test_an_edited_function_is_resumed_only_on_purpose_and_that_is_recorded(cli):
    calls = itertools.count()

    def player(messages):
        return greedy_move(messages) if next(calls) < 4 else Failure("a bug", "fatal")

    with pytest.raises(zbench.RunStopped):
        zbench.run(player, "a.jsonl", first=1)

    def player(messages):
        return greedy_move(messages)

    with pytest.raises(ZendoError, match="--allow-player-change"):
        zbench.run(player, "a.jsonl", first=1)
    assert zbench.run(player, "a.jsonl", first=1, allow_player_change=True).wins == 6
    sources = [each.get("source") for each in decisions_in("a.jsonl")]
    assert (sources[:4], len(set(sources[4:]) - {None})) == ([None] * 4, 1)
    zbench.run(player, "b.jsonl", first=1, seed=1, arm="a", allow_player_change=True)
    assert decisions_in("b.jsonl")[0]["source"] == sources[-1]
    assert cli.json("score", "a.jsonl", "b.jsonl", "--verify")["wins"] == 12
    note = f"has {len(sources) - 4} decisions made after its player was edited"
    assert note in cli("score", "a.jsonl").stderr


def version_of(path):
    return read_lines(Path(path))[0]["settings"]["prompts"]


def test_repeats_and_shards_take_an_older_runs_version(cli):
    greedy = "run", "--player", "greedy", "--first", 1
    old = "--presentation", "stateless:1"
    Path("0-notes.jsonl").write_text("not a run\n")
    cli(*greedy, *old, "--out", "a.jsonl")
    cli(*greedy, "--repeats", 2, "--out", "a.jsonl")
    assert cli.json("score", "a.jsonl", "a.seed1.jsonl", "--verify")["wins"] == 12
    cli(*greedy, *old, "--shard", "1/2", "--out", "1.jsonl")
    cli(*greedy, "--shard", "2/2", "--out", "2.jsonl")
    assert cli.json("score", "1.jsonl", "2.jsonl", "--verify")["wins"] == 6
    cli(*greedy, "--arm", "other", "--out", "b.jsonl")
    cli(*greedy, "--arm", "a", "--presentation", "stateless:2", "--out", "c.jsonl")
    assert [version_of(f"{name}.jsonl") for name in ("a.seed1", "2", "b", "c")] == [1, 1, 3, 2]


def test_a_repeat_pools_with_a_run_of_the_first_release(cli):
    def give_up(messages):
        return '{"action": "submit", "rule": "true"}'

    give_up.__module__, give_up.__qualname__ = "mine", "play"
    Path("old.jsonl").write_bytes(gzip.decompress((DATA / "unfinished-v1.jsonl.gz").read_bytes()))
    zbench.run(give_up, "new.jsonl", tiers="T1", first=1, arm="unfinished-v1", seed=1)
    (arm,) = zbench.load("old.jsonl", "new.jsonl", verify=True)
    assert len(arm.repeats) == 2


def test_repeats_with_one_seed_for_the_server_are_refused(cli):
    with chat_server() as server:
        refusal = play(cli, server, "--repeats", 2, "--sampling", '{"seed": 1}', status=2)
    assert "would play copies" in refusal.stderr


def test_the_limit_on_open_files_is_raised_for_the_batch(tmp_path):
    limits = []

    def player(messages):
        limits.append(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
        return Failure("enough", "fatal")

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        with pytest.raises(zbench.RunStopped):
            zbench.run(player, tmp_path / "a.jsonl", first=10, batch=1024)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert set(limits) == {256 + 2 * 60}


def test_the_batch_is_cut_to_a_limit_on_open_files_that_cannot_be_raised(cli, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda _: (6, 6))
    monkeypatch.setattr(resource, "setrlimit", lambda *_: None)
    with chat_server(itertools.repeat((401, "no"))) as server:
        said = play(cli, server, "--batch", 1024, status=2).stderr
    assert "ulimit -n allows 3 calls at once, not 6" in said
    assert len(server.calls) <= 3
