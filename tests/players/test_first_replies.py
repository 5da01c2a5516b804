"""A run whose first replies hold no action stops, and those replies never become losses."""

import itertools
import pickle
from pathlib import Path

import pytest

import zbench
from support.files import decisions_in, read_lines, turns_of
from support.server import calling, chat_server, completion, greedy_move, play
from zbench.players import ToolCall

MOVE = '{"action":"submit","rule":"true"}'


@pytest.mark.parametrize(
    ("reply", "flags", "cause"),
    [
        (completion(None, message={"reasoning_content": MOVE}), [], "--reasoning-parser"),
        (completion(MOVE, "length"), ["--batch", 1], "raise max_tokens"),
        (completion(f"<think>{MOVE}"), ["--presentation", "chat"], "all thought"),
        (calling(ToolCall("submit", "{}")), ["--presentation", "stateless:1"], "tools"),
        (completion("I like red."), ["--budget", 3, "--tiers", "T1"], 'ends: "I like red."'),
    ],
    ids=range(5),
)
def test_the_stop_names_the_likely_cause(cli, reply, flags, cause):
    with chat_server(itertools.repeat(reply)) as server:
        stopped = play(cli, server, *flags, status=2).stderr
    assert cause in stopped
    assert "--keep-going" in stopped
    assert decisions_in("a.jsonl") == []
    assert 0 < len(read_lines(Path("a.jsonl.unplayed"))) <= len(server.calls) < 6 * 28


def test_a_mended_run_comes_out_as_if_nothing_had_happened(cli, greedy_turns):
    def wrong_parser(body):
        return completion(None, message={"reasoning_content": greedy_move(body["messages"])})

    with chat_server([None] * 5 + [(401, "")]) as server:
        play(cli, server, "--batch", 1, status=2)
    with chat_server(respond=wrong_parser) as server:
        assert "18 of the first 18" in play(cli, server, "--batch", 1, status=2).stderr
    assert (len(server.calls), len(decisions_in("a.jsonl"))) == (18, 5)
    with chat_server() as server:
        play(cli, server)
    assert turns_of(Path("a.jsonl")) == greedy_turns


def test_one_flag_goes_on_with_a_model_that_really_is_that_bad(cli):
    with chat_server(answer=lambda messages: "No idea.") as server:
        play(cli, server, "--tiers", "T1", status=2)
        play(cli, server, "--tiers", "T1", "--keep-going")
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["scored"], report["wins"], report["malformed"]["count"]) == (1, 0, 28)


@pytest.mark.parametrize("silent", [17, 18])
def test_three_actions_in_twenty_replies_keep_every_reply(tmp_path, silent):
    path, calls = tmp_path / "a.jsonl", itertools.count()

    def slow_starter(messages):
        return "Hm." if next(calls) < silent else greedy_move(messages)

    if silent == 17:
        zbench.run(slow_starter, path, first=1, tiers="T1,T2")
        (arm,) = zbench.load(path, verify=True)
        assert [turn.fault for turn in arm.finished()[0].turns[:18]] == ["no_action"] * 17 + [None]
    else:
        with pytest.raises(zbench.RunStopped) as stop:
            zbench.run(slow_starter, path, first=1, tiers="T1,T2")
        assert pickle.loads(pickle.dumps(stop.value)).kind == "no_action"
