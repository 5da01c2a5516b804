"""Each presentation, played by servers and by functions."""

import asyncio

import pytest

import zbench
from support.files import turns_of
from support.server import calling, chat_server, completion, greedy_reply, play
from zendo_core import ZendoError

each_presentation = pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])


@pytest.mark.parametrize("presentation", ["chat", "tools"])
def test_a_server_plays_as_greedy_does(cli, tmp_path, greedy_turns, presentation):
    def respond(body):
        reply = greedy_reply(body["messages"], body.get("tools"))
        return calling(*reply.tool_calls) if reply.tool_calls else completion(reply.text)

    with chat_server(respond=respond) as server:
        play(cli, server, "--presentation", presentation, "--guided")
    assert turns_of(tmp_path / "a.jsonl") == greedy_turns
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 6
    body = server.calls[0][1]
    if presentation == "tools":
        assert (body["tool_choice"], "response_format" in body) == ("required", False)
    else:
        assert "red block small flat" in str(body["response_format"])


@each_presentation
@pytest.mark.parametrize("batch", [1, 3])
def test_a_function_plays_as_greedy_does(tmp_path, greedy_turns, presentation, batch):
    zbench.run(greedy_reply, tmp_path / "a.jsonl", first=1, presentation=presentation, batch=batch)
    assert turns_of(tmp_path / "a.jsonl") == greedy_turns


@each_presentation
def test_an_async_function_has_its_calls_open_together(tmp_path, greedy_turns, presentation):
    all_open, calls = asyncio.Event(), []

    async def player(messages, tools=None):
        calls.append(messages)
        if len(calls) == 6:
            all_open.set()
        await asyncio.wait_for(all_open.wait(), 30)
        return greedy_reply(messages, tools)

    player.settings = {"model": "mine"}
    path = tmp_path / "a.jsonl"
    zbench.run(player, path, first=1, presentation=presentation, batch=6, retries=0)
    assert turns_of(path) == greedy_turns
    assert zbench.load(path, verify=True)[0].settings["model"] == "mine"


def test_a_function_without_tools_is_told_so(tmp_path):
    with pytest.raises(ZendoError, match="a function a `tools` argument"):
        zbench.run(lambda messages: "", tmp_path / "a.jsonl", presentation="tools")
    assert not list(tmp_path.iterdir())
