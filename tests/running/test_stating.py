"""A run that asks for a hypothesis and a confidence with each move."""

import gzip
import json

import pytest

import zbench
from support import DATA
from support.files import RED, read_lines, scene, transcript, turns_of, write_lines
from support.server import chat_server, completion, play
from zbench import training
from zbench.players import Reply, ToolCall
from zbench.players.lookup import SCRIPTED
from zbench.training.export import export
from zendo_core import Submit, ZendoError, label

ITEM = training.sample(1, tiers="T2").items[0]
TRY = {"action": "experiment", "scene": scene("red").to_json()}
RESERVED = "(exists x0 (= (orientation x0) UPRIGHT))"
each_presentation = pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])


def as_reply(action, presentation):
    if presentation != "tools":
        return Reply(f"Let me see. {json.dumps(action)}")
    arguments = {key: value for key, value in action.items() if key != "action"}
    return Reply("", tool_calls=(ToolCall(action["action"], json.dumps(arguments)),))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"hypothesis": RED, "confidence": 1 / 3}, (RED, 1 / 3)),
        ({" Hypothesis": "(exists  x0 (= (color x0) red))", "CONFIDENCE": "80%"}, (RED, 0.8)),
        ({"hypothesis": RED, "confidence": "0"}, (RED, 0.0)),
        *[
            ({"hypothesis": RED, "confidence": bad}, (RED, None))
            for bad in (80, -0.1, True, None, "high", float("nan"), [0.5], 10**400)
        ],
        *[
            ({"hypothesis": bad, "confidence": 0.5}, (None, None))
            for bad in ("some piece is red", "", 7, [RED], "\ud800", "(exists x (touching x x))")
        ],
        ({}, (None, None)),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_replies_and_transcripts_are_read_alike_and_no_move_is_spoilt(tmp_path, fields, expected):
    turns = []
    for presentation in ("stateless", "chat", "tools"):
        conversation = zbench.Conversation(ITEM, presentation, hypotheses=True)
        turns.append(conversation.reply(as_reply(TRY | fields, presentation)))
        zbench.save_run(path := tmp_path / f"{presentation}.jsonl", [conversation])
        turns += next(iter(zbench.load(path, verify=True)[0].games.values())).turns
    path = write_lines(tmp_path / "t.jsonl", [transcript(turns=[TRY | fields])])
    turns += zbench.load(path)[0].games["g1"].turns
    found = [(turn.action, turn.hypothesis, turn.confidence) for turn in turns]
    assert found == [("experiment", *expected)] * 7


@each_presentation
def test_without_the_setting_nothing_is_asked_read_or_stored(tmp_path, presentation):
    conversation = zbench.Conversation(ITEM, presentation)
    request = conversation.request()
    assert "confidence" not in str([request.messages, request.tools])
    turn = conversation.reply(as_reply(TRY | {"hypothesis": RED, "confidence": 1}, presentation))
    assert turn.hypothesis is turn.confidence is None
    zbench.save_run(tmp_path / "a.jsonl", [conversation])
    header = read_lines(tmp_path / "a.jsonl")[0]
    assert (header["version"], "hypotheses" in header["settings"]) == (2, False)


@pytest.mark.parametrize("player", SCRIPTED)
def test_scripted_players_state_theirs_and_play_as_before(tmp_path, player):
    games = {"tiers": "T2", "first": 2, "presentation": "tools"}
    zbench.run(player, tmp_path / "plain.jsonl", **games)
    zbench.run(player, tmp_path / "a.jsonl", hypotheses=True, **games)
    stated = turns_of(tmp_path / "a.jsonl")
    for turn in stated.values():
        assert 0 <= turn.pop("confidence") <= 1
        assert bool(turn.pop("hypothesis", None)) == (turn["action"] == "experiment")
    assert stated == turns_of(tmp_path / "plain.jsonl")
    for game in zbench.load(tmp_path / "a.jsonl", verify=True)[0].finished():
        scenes, labels = zip(*game.item.seeds, strict=True)
        assert tuple(label(game.turns[0].hypothesis or game.turns[0].rule, scenes, "T2")) == labels


def test_a_run_resumes_and_verifies_only_as_it_was_played(cli, tmp_path):
    command = "run", "--player", "greedy", "--first", 1, "--out", "a.jsonl"
    cli(*command, "--hypotheses")
    records = read_lines(tmp_path / "a.jsonl")
    assert records[0]["version"] == 3
    write_lines(tmp_path / "a.jsonl", records[:4])
    assert "hypotheses was true, and is now not set" in cli.error(*command)
    cli(*command, "--hypotheses")
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 6
    del records[2]["turn"]["hypothesis"]
    write_lines(tmp_path / "b.jsonl", records)
    with pytest.raises(ZendoError, match='"hypothesis" is recorded as'):
        zbench.load(tmp_path / "b.jsonl", verify=True)
    assert "reads no hypotheses" in cli.error(
        *command, "--hypotheses", "--presentation", "stateless:1"
    )


def test_the_stored_run_of_version_3_opens():
    arms = zbench.load(DATA / "run-v3.jsonl.gz", verify=True)
    assert [arm.settings["presentation"] for arm in arms] == ["stateless", "chat", "tools"]
    stated = sum(
        bool(turn.hypothesis) for arm in arms for game in arm.finished() for turn in game.turns
    )
    assert (
        stated
        == gzip.decompress((DATA / "run-v3.jsonl.gz").read_bytes()).count(b'"hypothesis":"')
        > 0
    )


def test_a_guided_server_is_asked_for_both_fields(cli):
    with chat_server(respond=lambda body: completion(Submit("true").to_text())) as server:
        play(cli, server, "--guided", "--hypotheses")
    choices = server.calls[0][1]["response_format"]["json_schema"]["schema"]["anyOf"]
    assert [choice["required"] for choice in choices] == [
        ["action", "scene", "hypothesis", "confidence"],
        ["action", "rule", "confidence"],
    ]


@each_presentation
def test_the_guard_reads_hypotheses_and_lessons_keep_the_others(tmp_path, presentation):
    conversation = zbench.Conversation(ITEM, presentation, hypotheses=True)
    for rule in (ITEM.rule, RESERVED):
        conversation.reply(as_reply(TRY | {"hypothesis": rule, "confidence": 0.5}, presentation))
    conversation.reply(Submit(ITEM.rule).to_text())
    assert training.Guard().trainable(conversation) == [True, False, presentation == "stateless"]
    zbench.save_run(tmp_path / "a.jsonl", [conversation])
    for reasoning in (False, True):
        chats = list(export([tmp_path / "a.jsonl"], reasoning=reasoning))
        assert RESERVED not in str(chats)
        assert ITEM.rule in str(chats[0].messages[2])
        assert ("confidence" in str(chats[0].tools)) == (presentation == "tools")
