import itertools
import json
import re
import subprocess
import sys

import pytest

from support.files import read_lines, turns_of
from support.server import chat_server, completion, greedy_move, play

KEY = "sk-a-secret-key"
FAULTS = [
    (429, "slow down", {"Retry-After": "0"}),
    (500, "oops"),
    (503, "<html>", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
    "drop",
    "half",
    (200, ""),
    (200, "<html>"),
    (200, '{"choices":[]}'),
    (200, '{"error":{"message":"overloaded","code":502}}'),
    (200, completion("", "error")),
]


def test_every_fault_is_retried_and_the_games_come_out_as_greedys(cli, tmp_path, greedy_turns):
    with chat_server(itertools.chain(*((fault, None) for fault in FAULTS))) as server:
        result = play(cli, server, "--retries", 12)
    assert turns_of(tmp_path / "a.jsonl") == greedy_turns
    assert (
        len(server.calls) - len(greedy_turns) == result.stderr.count("trying again") == len(FAULTS)
    )
    decision = read_lines(tmp_path / "a.jsonl")[-1]
    assert (decision["reasoning"], decision["usage"], decision["provider"]) == (
        "hm",
        {"completion_tokens": 7},
        "loopback",
    )
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 6


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((401, f"bad key {KEY}"), "the API key in MY_KEY was refused"),
        ((404, "only in v1/responses"), 'no model "m", or the base URL is wrong (HTTP 404: "only'),
    ],
)
def test_a_bad_key_or_model_stops_at_once(cli, tmp_path, monkeypatch, fault, cause):
    monkeypatch.setenv("MY_KEY", KEY)
    with chat_server(itertools.repeat(fault)) as server:
        result = play(cli, server, "--api-key-env", "MY_KEY", "--batch", 1, status=2)
    assert cause in result.stderr
    assert [call[2] for call in server.calls] == [f"Bearer {KEY}"]
    assert KEY not in result.output + (tmp_path / "a.jsonl").read_text()


def test_a_run_that_never_began_does_not_hold_on_to_its_settings(cli):
    with chat_server([(404, "{}")]) as server:
        play(cli, server, "--model", "typo", "--batch", 1, status=2)
        assert "6/6 games" in play(cli, server).stderr


def test_repeated_failures_exit_4_and_a_resume_may_change_plumbing(cli, tmp_path, greedy_turns):
    with chat_server(itertools.chain([None] * 9, itertools.repeat((500, "down")))) as first:
        assert "same command again" in play(cli, first, "--retries", 1, status=4).stderr
    assert cli.json("score", "a.jsonl")["unfinished"] > 0
    with chat_server() as second:
        assert (
            "sampling was {}"
            in play(cli, second, "--sampling", '{"temperature":0}', status=2).stderr
        )
        play(cli, second, "--batch", 2, "--timeout", 50)
    assert turns_of(tmp_path / "a.jsonl") == greedy_turns
    assert len(second.calls) == len(greedy_turns) - 9


def test_one_bad_call_leaves_one_game_unfinished(cli):
    with chat_server([None, (400, "the context is too long")]) as server:
        play(cli, server, status=4)
    report = cli.json("score", "a.jsonl")
    assert (report["wins"], report["scored"], report["unfinished"]) == (5, 5, 1)


def schema_in(body):
    return body["response_format"]["json_schema"]["schema"]


@pytest.mark.parametrize(
    "refusal",
    [(400, "anyOf is not supported"), (422, "bad root"), (200, '{"error":{"code":400}}')],
)
def test_a_refused_choice_of_actions_is_wrapped_in_an_object(cli, tmp_path, greedy_turns, refusal):
    with chat_server([refusal], lambda messages: f'{{"move":{greedy_move(messages)}}}') as server:
        assert 'root": it got HTTP 4' in play(cli, server, "--guided", "--batch", 1).stderr
    refused, *later = (schema_in(call[1]) for call in server.calls)
    assert later[0]["properties"] == {"move": refused}
    assert {schema["type"] for schema in later} == {"object"}
    assert turns_of(tmp_path / "a.jsonl") == greedy_turns


@pytest.mark.parametrize(("first", "wrapped"), [(None, 0), ((400, "too long"), 1)])
def test_another_refusal_leaves_the_schema_as_it_is(cli, first, wrapped):
    with chat_server([first, (400, "too long for this schema")]) as server:
        play(cli, server, "--guided", "--batch", 1, status=4)
    assert sum("anyOf" not in schema_in(call[1]) for call in server.calls) == wrapped


def test_what_is_sent(cli):
    with chat_server([(200, completion(None, "length")), (200, completion("\ud83d"))]) as server:
        play(cli, server, "--tiers", "T5", "--guided", "--force", 1, "--sampling", '{"top_k":5}')
    bodies = [call[1] for call in server.calls]
    assert (bodies[0]["model"], bodies[0]["top_k"], len({body["seed"] for body in bodies})) == (
        "m",
        5,
        len(bodies),
    )
    assert "left_of" in bodies[0]["messages"][0]["content"]
    assert "T5" not in json.dumps(bodies)
    first, *_, last = map(schema_in, bodies)
    assert first["properties"]["action"]["enum"] == ["experiment"]
    assert [each["required"] for each in last["anyOf"]] == [["action", "scene"], ["action", "rule"]]
    assert cli.json("score", "a.jsonl", "--verify")["malformed"]["cut_off"] == 1


def test_shards_on_several_servers_score_as_the_whole(cli):
    with chat_server() as one, chat_server() as two:
        play(cli, one, "--shard", "1/2", out="1.jsonl")
        play(cli, two, "--shard", "2/2", out="2.jsonl")
        play(cli, one, "--arm", "m")
    shards, whole = cli.json("score", "1.jsonl", "2.jsonl"), cli.json("score", "a.jsonl")
    for score in (shards, whole):
        del score["files"], score["cost"]["reply_seconds"], score["cost"]["elapsed_seconds"]
    assert shards == whole


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["openai", "--model", "m"], "needs --base-url"),
        (["openai", "--model", "m", "--base-url", "localhost"], "must look like"),
        (["greedy", "--model", "m"], "--model means nothing"),
        (["mlx", "--model", "./nowhere"], "no such folder"),
        (["mlx", "--model", ".", "--sampling", '{"temp":1}'], "unknown field `temp`"),
        (["nobody"], "expected greedy"),
    ],
)
def test_bad_players(cli, tmp_path, flags, cause):
    assert cause in cli.error("run", "--out", "a.jsonl", "--player", *flags)
    assert not list(tmp_path.iterdir())


WITHOUT_EXTRAS = """
import sys
from zbench.cli import main
sys.modules["aiohttp"] = sys.modules["llguidance"] = None
for player in (["openai", "--base-url", "no url"], ["mlx"]):
    print(main(["run", "--out", "a", "--model", "./m", "--player", *player], standalone_mode=False))
"""


def test_a_missing_extra_gives_the_install_command(tmp_path):
    command = sys.executable, "-c", WITHOUT_EXTRAS
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == ["2", "2"]
    assert re.findall(r"pip install '\.\[(\w+)\]'", result.stderr) == ["openai", "mlx"]


def test_games_that_always_fail_do_not_block_a_resume(cli):
    refused = (400, "the context is too long")
    with chat_server([None, refused] * 3 + [(401, "")]) as server:
        play(cli, server, "--batch", 1, status=2)
    with chat_server([refused] * 3) as server:
        play(cli, server, "--batch", 1, status=4)
    assert cli.json("score", "a.jsonl")["wins"] == 3


def test_a_key_that_the_server_echoes_with_escapes_stays_hidden(cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-abc/def+SECRET")
    with chat_server([(400, r'{"error":"API key not valid: sk-abc\/def\u002BSECRET"}')]) as server:
        message = play(cli, server, "--batch", 1, status=2).stderr
    assert "was refused" in message
    assert "SECRET" not in message
