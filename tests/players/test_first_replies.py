"""A run whose first replies hold no action stops, and those replies never become losses."""

import collections
import itertools
import json
import pickle
import threading
from pathlib import Path

import pytest

import zbench
from support.files import decisions_in, read_lines, turns_of
from support.server import calling, chat_server, completion, greedy_move, play
from zbench.players import Reply, ToolCall
from zendo_core import ZendoError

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
    with chat_server([None] * 5 + [(401, "")]) as server:
        play(cli, server, "--batch", 1, status=2)
    with chat_server(answer=lambda messages: "Hm.") as server:
        assert "18 of the first 18" in play(cli, server, "--batch", 1, status=2).stderr
    assert (len(server.calls), len(decisions_in("a.jsonl"))) == (18, 5)
    with chat_server() as server:
        play(cli, server)
    assert turns_of(Path("a.jsonl")) == greedy_turns


FAULTS = {
    "prose": completion("Hm."),
    "a wrong parser": completion(None, message={"reasoning_content": MOVE}),
    "a blank": completion("\n", None, {"reasoning_content": ""}, usage=None),
    "no tokens": completion(
        "", "length", {"reasoning_content": ""}, usage={"completion_tokens": 0}
    ),
    "a filtered prompt": completion("", "content_filter", {"reasoning_content": ""}, usage=None),
    "a dead upstream": completion('{"action":', None, usage=None),
}


@pytest.mark.parametrize(
    ("fault", "batch"), [*((fault, 8) for fault in FAULTS), ("prose", 1), ("a blank", 1)]
)
def test_a_server_that_goes_wrong_later_loses_no_game(cli, fault, batch):
    with chat_server(itertools.chain([None] * 8, itertools.repeat(FAULTS[fault]))) as server:
        flags = "--batch", batch, "--retries", 0
        play(cli, server, *flags, status=2 if fault in ("prose", "a wrong parser") else 4)
    with chat_server() as server:
        play(cli, server)
    report = cli.json("score", "a.jsonl", "--verify")
    assert report["wins"] == 6
    assert report["malformed"]["count"] == 0


def test_a_reply_that_was_already_on_its_way_vouches_for_no_bad_one(cli):
    numbers = itertools.count(1)
    has_gone_wrong = threading.Event()

    def answer(messages):
        number = next(numbers)
        if number in (7, 8):
            has_gone_wrong.wait(20)
        if number == 20:
            has_gone_wrong.set()
        return greedy_move(messages) if number <= 8 else "Hm."

    with chat_server(answer=answer) as server:
        play(cli, server, "--batch", 8, status=2)
    assert "Hm." not in Path("a.jsonl").read_text()
    with chat_server() as server:
        play(cli, server)
    assert cli.json("score", "a.jsonl")["wins"] == 6


@pytest.mark.parametrize("batch", [1, 8])
def test_a_model_that_is_stuck_in_a_few_games_loses_them(tmp_path, batch):
    def player(messages):
        seen = json.loads(messages[-1]["content"])
        is_stuck = seen["constraints"]["max_pieces"] > 3 and len(seen["evidence"]) > 4
        return "Hm." if is_stuck else greedy_move(messages)

    tally = zbench.run(player, tmp_path / "a.jsonl", first=1, batch=batch)
    assert (tally.finished, tally.wins) == (6, 4)


def test_a_model_that_stumbles_in_every_game_at_once_plays_on(tmp_path):
    def player(messages):
        seen = json.loads(messages[-1]["content"])
        stumbles[game := json.dumps(seen["evidence"][:4])] += len(seen["evidence"]) == 4
        if stumbles[game] == 1:
            together.wait(20)
        return "Hm." if 1 <= stumbles[game] <= 3 else greedy_move(messages)

    stumbles, together = collections.Counter(), threading.Barrier(6)
    tally = zbench.run(player, tmp_path / "a.jsonl", first=1, batch=8)
    assert (tally.finished, tally.wins) == (6, 6)
    assert (tmp_path / "a.jsonl").read_text().count('"fault":"no_action"') == 18


def test_the_advice_of_a_stop_can_be_followed(cli):
    with chat_server(
        itertools.chain([None], itertools.repeat(completion("{", "length")))
    ) as server:
        assert "raise max_tokens" in play(cli, server, status=2).stderr
    with chat_server() as server:
        play(cli, server, "--sampling", '{"max_tokens": 1000}')


def test_a_conversation_plays_no_reply_that_is_not_whole():
    conversation = zbench.Conversation(zbench.manifest().items[0])
    with pytest.raises(ZendoError, match="the server gave up"):
        conversation.reply(Reply("", finish="error"))
    assert not conversation.game.turns
    assert conversation.reply(Reply(MOVE, finish="none")).fault == "cut_off"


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
