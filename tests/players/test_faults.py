"""Whose fault a call is, and what a server needs back, each against a mock of that server."""

import itertools
import json
from pathlib import Path

import pytest

import zbench
from support.files import RED, decisions_in, turns_of
from support.server import (
    calling,
    chat_server,
    completion,
    events,
    greedy_completion,
    greedy_move,
    play,
)
from zbench.players import Failure, Reply, ToolCall
from zbench.players.faults import judged

ONE_GAME = "--tiers", "T1"
TOOLS = "--presentation", "tools"
STREAM = {"Content-Type": "text/event-stream"}
SILENT = {"reasoning_content": None}
GIVE_UP = json.dumps({"action": "submit", "rule": "true"})
HIDDEN = {"prompt_tokens": 810, "completion_tokens": 0}
SWALLOWED = "".join(events(completion(""))[k] for k in (0, 1, 0))
"""Ollama's stream of a thought, and then an empty piece where its parser failed."""


def stream(*deltas):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]})
    return 200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), STREAM


def turns_in(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ((500, "Failed to parse tool call arguments as JSON: unexpected end"), "no_action"),
        ((200, 'data: {"error":{"message":"Failed to parse input at pos 9"}}\n\n'), "no_action"),
        ((500, "error parsing tool call: raw='{', err=unexpected end"), "no_action"),
        ((400, '{"error":{"message":"no tool choice met","failed_generation":""}}'), "no_action"),
        (
            completion("", "error", choice={"native_finish_reason": "MALFORMED_FUNCTION_CALL"}),
            "no_action",
        ),
        ((500, "XML syntax error on line 8: element <function> closed by </x>"), "no_action"),
        ((200, SWALLOWED, STREAM), "no_action"),
        (completion(None, message={"reasoning_content": GIVE_UP}), "no_action"),
        (completion(" ", message=SILENT), "no_action"),
        (calling(ToolCall("experiment", "{}")), "no_action"),
        (calling(ToolCall("submit", '{"rule": "(a'), usage={"completion_tokens": 99}), "cut_off"),
        (completion(None, "length", SILENT, usage=HIDDEN | {"total_tokens": 900}), "cut_off"),
        (completion(None, "length", SILENT, usage=HIDDEN | {"reasoning_tokens": 90}), "cut_off"),
        (completion(None, "length", SILENT, usage=None), "cut_off"),
        ((500, "prediction aborted, token repeat limit reached"), "cut_off"),
        ((200, "".join(events(completion("la " * 40), 3)[:-3]), STREAM), "cut_off"),
    ],
    ids=range(16),
)
def test_the_models_own_fault_costs_it_a_move(cli, answer, fault):
    with chat_server([answer], answer=lambda messages: GIVE_UP) as server:
        limit = "--sampling", '{"max_tokens": 99}'
        assert "trying again" not in play(cli, server, *ONE_GAME, *TOOLS, *limit).stderr
    assert decisions_in("a.jsonl")[0]["turn"]["fault"] == fault
    malformed = cli.json("score", "a.jsonl", "--verify")["malformed"]
    assert malformed["count"] + malformed["cut_off"] == 1


def test_a_server_that_can_parse_no_call_stops_the_run_and_is_quoted(cli):
    with chat_server(itertools.repeat((500, "error parsing tool call"))) as server:
        assert "error parsing tool call" in play(cli, server, *TOOLS, status=2).stderr
    assert decisions_in("a.jsonl") == []


@pytest.mark.parametrize(
    "refusal",
    [
        (400, "This model's maximum context length is 4096 tokens"),
        (400, "prompt is too long: 201000 tokens > 200000 maximum"),
        (400, "The input token count (9) exceeds the maximum number of tokens allowed (8)"),
        (400, "You passed 8193 input tokens. However, the model's context length is only 8192"),
        (400, "Unable to submit request because the input token count is 9 but model only takes 8"),
        (400, "Invalid request: Your request exceeded model token limit: 262144"),
        (400, "Please reduce the length of the messages or completion."),
        (500, "the request exceeds the available context size, try increasing it"),
    ],
)
def test_each_wording_of_an_overflow_is_known(refusal):
    failure = Failure("HTTP {}: {}".format(*refusal), "request")
    assert (judged(failure).kind, judged(failure, count_overflow=True).finish) == (
        "overflow",
        "model_length",
    )


def test_a_context_that_the_whole_batch_has_filled_is_no_fault_of_the_models(cli):
    with chat_server([None, (500, "Context size has been exceeded.")]) as server:
        assert "lower --batch" in play(cli, server, *ONE_GAME, "--count-overflow").stderr
    assert [each["tries"] for each in decisions_in("a.jsonl")[:3]] == [1, 2, 1]


def test_an_outgrown_context_is_named_and_can_be_counted(cli, greedy_turns):
    refusal = 500, "the request exceeds the available context size"

    def respond(body):
        return refusal if len(turns_in(body)) >= 3 else greedy_completion(body)

    assert min(number for (_, number), turn in greedy_turns.items() if turn.get("correct")) > 3
    flags = "--presentation", "chat"
    with chat_server(respond=respond) as server:
        stopped = play(cli, server, *flags, status=4).stderr
        assert ("outgrown the model's context" in stopped, "again in" in stopped) == (True, False)
        assert cli.json("score", "a.jsonl")["unfinished"] == 6
        play(cli, server, *flags, "--count-overflow")
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["wins"], report["scored"]) == (0, 6)


@pytest.mark.parametrize("flags", [(), ("--yoke", "other.jsonl")])
def test_a_first_prompt_that_does_not_fit_is_never_the_models_fault(cli, flags):
    zbench.run("random", "other.jsonl", first=1)
    with chat_server(itertools.repeat((400, "context_length_exceeded"))) as server:
        assert "lower max_tokens" in play(cli, server, "--count-overflow", *flags, status=4).stderr
    assert decisions_in("a.jsonl") == []


SIGNATURE = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
DETAILS = {"reasoning_details": [{"type": "reasoning.encrypted", "data": "x", "id": "id0"}]}


@pytest.mark.parametrize(
    ("message", "call"),
    [(SILENT, SIGNATURE), ({"reasoning_content": "because " * 9}, {}), (SILENT | DETAILS, {})],
    ids=["Gemini", "DeepSeek", "OpenRouter"],
)
def test_what_is_attached_goes_back_also_after_a_resume(cli, message, call):
    needed = {name: value for name, value in message.items() if value}

    def respond(body):
        for turn in turns_in(body):
            if any(turn.get(k) != v for k, v in needed.items()):
                return 400, "the reasoning must be passed back"
            if any(turn["tool_calls"][0].get(name) != value for name, value in call.items()):
                return 400, "Function call is missing a thought_signature"
        return greedy_completion(body, message=message, call=call)

    with chat_server([None, None, (401, "")], respond=respond) as server:
        play(cli, server, *ONE_GAME, *TOOLS, status=2)
        assert "1 won" in play(cli, server, *ONE_GAME, *TOOLS).stderr
    last = server.calls[-1][1]
    ids = [turn["tool_calls"][0]["id"] for turn in turns_in(last)]
    assert ids[:2] == ["id0", "call00002"]  # the server's own, unless it is taken
    assert ids == [each["tool_call_id"] for each in last["messages"] if each["role"] == "tool"]
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1
    zbench.run("greedy", "plain.jsonl", tiers="T1", first=1, presentation="tools")
    attached, plain = ([d["shown"] for d in decisions_in(f)] for f in ("a.jsonl", "plain.jsonl"))
    assert attached == plain


def test_a_signed_thought_is_put_together_from_its_pieces(cli):
    block = {"type": "reasoning.text", "index": 0}
    pieces = [
        {"text": "Let"},
        {"text": " me", "signature": None},
        {"signature": "s"},
        {"text": "b"},
    ]
    call = {"function": {"name": "submit", "arguments": '{"rule":"true"}'}}
    first = stream(*({"reasoning_details": [block | p]} for p in pieces), {"tool_calls": [call]})
    with chat_server([first], answer=lambda messages: GIVE_UP) as server:
        play(cli, server, *ONE_GAME, *TOOLS)
    (turn,) = turns_in(server.calls[1][1])
    whole = [block | {"text": "Let me", "signature": "s"}, block | {"text": "b"}]
    assert turn["reasoning_details"] == whole


def test_a_server_that_refuses_its_own_thoughts_gets_none(cli):
    def respond(body):
        if any("reasoning_content" in turn for turn in turns_in(body)):
            return 400, "messages.2: property 'reasoning_content' is unsupported"
        return greedy_completion(body)

    with chat_server(respond=respond) as server:
        assert play(cli, server, *ONE_GAME, *TOOLS).stderr.count("earlier thoughts") == 1
    assert decisions_in("a.jsonl")[-1]["outcome"] == "win"


def test_a_conversation_sends_back_what_its_reply_had_attached():
    conversation = zbench.Conversation(zbench.manifest().items[0], "tools")
    call = ToolCall("submit", '{"rule": "true"}')
    conversation.reply(Reply("", tool_calls=(call,), attached={"signature": "s"}))
    assert conversation.messages[2]["signature"] == "s"
    assert conversation.copy().request().messages == conversation.messages


@pytest.mark.parametrize("identity", [{}, {"id": ""}, {"id": "same"}])
def test_of_parallel_calls_under_one_index_the_first_is_played(cli, identity):
    def piece(**function):
        return {"tool_calls": [{"index": 0, **identity, "function": function}]}

    first = stream(
        piece(name="submit", arguments='{"rule":'),
        piece(arguments=f'"{RED}"}}'),
        piece(name="submit", arguments=""),
        piece(arguments='{"rule":"false"}'),
    )
    with chat_server([first], answer=lambda messages: GIVE_UP) as server:
        play(cli, server, *ONE_GAME, *TOOLS)
    assert decisions_in("a.jsonl")[0]["turn"]["rule"] == RED


@pytest.mark.parametrize("index", [0, 1])
def test_empty_arguments_ahead_of_the_real_ones_are_not_played(cli, index):
    stub = {"index": 0, "function": {"name": "submit", "arguments": "{}"}}
    real = {"index": index, "function": {"name": "submit", "arguments": f'{{"rule":"{RED}"}}'}}
    first = stream({"tool_calls": [stub]}, {"tool_calls": [real]})
    with chat_server([first], answer=lambda messages: GIVE_UP) as server:
        play(cli, server, *ONE_GAME, *TOOLS)
    assert decisions_in("a.jsonl")[0]["turn"]["rule"] == RED


def test_a_connection_that_stays_open_after_the_end_holds_nothing_up(cli):
    with chat_server(["linger"]) as server:
        play(cli, server, *ONE_GAME, "--timeout", 20, "--retries", 0)
    assert decisions_in("a.jsonl")[0]["reply"] == "a"


def counting(count):
    """Greedy, behind a server whose count of a prompt's tokens depends on its true size."""

    def respond(body):
        usage = {"prompt_tokens": count(len(json.dumps(body["messages"])) // 3)}
        is_lost = "(cut off)" in str(body)
        whole = completion(GIVE_UP) if is_lost else greedy_completion(body)
        return json.dumps(json.loads(whole) | {"usage": usage})

    return chat_server(respond=respond)


@pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])
def test_a_shortened_prompt_leaves_its_game_unfinished_also_on_a_resume(cli, presentation):
    flags = *ONE_GAME, "--presentation", presentation
    with counting(lambda tokens: tokens) as server:
        assert "1 won" in play(cli, server, *flags, out="whole.jsonl").stderr
    context = decisions_in("whole.jsonl")[2]["usage"]["prompt_tokens"]
    with counting(lambda tokens: min(tokens, context + 2)) as server:
        for _ in range(2):
            assert "dropped part of the prompt" in play(cli, server, *flags, status=4).stderr
            assert len(decisions_in("a.jsonl")) == 3
        Path("counted.jsonl").write_bytes(Path("a.jsonl").read_bytes())
        play(cli, server, *flags, "--count-overflow", out="counted.jsonl")
    assert decisions_in("counted.jsonl")[3]["turn"]["fault"] == "cut_off"
    with counting(lambda tokens: tokens) as server:
        play(cli, server, *flags)
    assert turns_of(Path("a.jsonl")) == turns_of(Path("whole.jsonl"))


def test_a_placeholder_is_not_taken_for_a_count_that_has_stopped(cli):
    with counting(lambda tokens: 100) as server:
        assert "1 won" in play(cli, server, *ONE_GAME).stderr


def test_hosts_count_tokens_in_their_own_ways_and_the_score_names_them(cli):
    hosts = itertools.cycle([("fp8", 2000), ("bf16", 1000)])

    def respond(body):
        host, tokens = next(hosts)
        usage = {"prompt_tokens": tokens}
        return completion(greedy_move(body["messages"]), provider=host, model="m", usage=usage)

    with chat_server(respond=respond) as server:
        play(cli, server, *ONE_GAME)
    half, odd = divmod(len(server.calls), 2)
    named = cli.json("score", "a.jsonl")["serving"]["hosts"]
    assert named == {"m at fp8": half + odd, "m at bf16": half}
    assert "m at bf16" in " ".join(cli("score", "a.jsonl").stdout.split())


@pytest.mark.parametrize(("fault", "free"), [((500, ""), 3), ((429, ""), 0)])
def test_a_score_says_when_its_wins_needed_free_retries(cli, fault, free):
    with chat_server([fault] * 3) as server:
        play(cli, server, "--tiers", "T1,T2", "--batch", 1)
    serving = cli.json("score", "a.jsonl")["serving"]
    assert (serving["free_retries"], serving["retried_wins"]) == (free, bool(free))
    assert ("1 of the 2 wins needed" in cli("score", "a.jsonl").stdout) == bool(free)


@pytest.mark.parametrize(
    "faults",
    [[(402, "in flight", {"Retry-After": 0.01})], [None, (429, '{"code":"insufficient_quota"}')]],
)
def test_a_throttle_in_the_words_of_an_empty_account_is_retried(cli, greedy_turns, faults):
    with chat_server(faults) as server:
        play(cli, server, "--batch", 1)
    assert turns_of(Path("a.jsonl")) == greedy_turns
