"""What real chat servers do, each against a mock that answers as that server does."""

import email.utils
import functools
import itertools
import json
import time
from pathlib import Path

import pytest

import zbench
from support.files import RED, decisions_in, read_lines
from support.server import calling, chat_server, completion, events, greedy_move, play
from zbench.players import Failure, Reply, Request, ServerBackend, ToolCall
from zbench.players.retrying import Retrier
from zendo_core import Submit

ONE_GAME = "--tiers", "T1"
DRAFT = Submit(RED).to_text()
STREAM = {"Content-Type": "text/event-stream"}
SILENT = {"reasoning_content": None}
streamed_or_not = pytest.mark.parametrize("sent", [str, lambda text: (200, text)], ids="SW")


def ask(server, request=None, url=None, retries=0, **settings):
    """One call, through the retry loop that runs and `ask --open` share."""
    backend = ServerBackend(url or server.url, "m", **settings)
    try:
        return Retrier(backend, retries).ask(request or Request("system", "user", 1), "test")
    finally:
        backend.close()


def moves(body, finish="stop", **fields):
    return completion(greedy_move(body["messages"]), finish, **fields)


@streamed_or_not
@pytest.mark.parametrize(
    "failed",
    [
        completion("", "stop", SILENT, usage={"completion_tokens": 0}),
        completion("", None, SILENT, usage=None),
        completion(None, "stop", SILENT, usage=None),
        completion(" \n", "stop", SILENT, usage=None),
        completion(DRAFT, "stop", choice={"native_finish_reason": "upstream_error"}),
        completion(DRAFT, "abort"),
        completion(DRAFT, "a new reason"),
    ],
    ids=range(7),
)
def test_a_failed_call_in_the_shape_of_a_reply_is_retried(sent, failed):
    with chat_server([sent(failed), completion("second")]) as server:
        assert ask(server, retries=1).text == "second"


def test_a_server_that_only_sends_empty_replies_loses_no_game(cli):
    with chat_server(itertools.repeat(completion("", "stop", SILENT, usage=None))) as server:
        assert "the reply is empty" in play(cli, server, "--retries", 1, status=4).stderr
    assert decisions_in("a.jsonl") == []


@pytest.mark.parametrize(
    ("finish", "native"),
    [
        ("model_length", None),
        ("repetition", None),
        ("model_context_window_exceeded", None),
        ("content_filter: RECITATION", None),
        ("stop", "MAX_TOKENS"),
        (None, None),
    ],
)
def test_a_draft_in_a_reply_that_was_cut_off_is_not_played(cli, finish, native):
    cut = completion(DRAFT, finish, choice={"native_finish_reason": native})
    with chat_server([cut]) as server:
        play(cli, server, *ONE_GAME)
    first = decisions_in("a.jsonl")[0]
    assert first["turn"]["fault"] == "cut_off"
    assert first["raw_finish"] == {"finish_reason": finish, "native_finish_reason": native}
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1


def test_a_run_of_the_first_version_plays_no_draft_either(cli):
    with chat_server([completion(DRAFT, "model_length")]) as server:
        play(cli, server, *ONE_GAME, "--presentation", "stateless:1")
    first = decisions_in("a.jsonl")[0]
    assert (first["finish"], first["raw_finish"]) == ("length", {"finish_reason": "model_length"})
    assert cli.json("score", "a.jsonl", "--verify")["malformed"]["cut_off"] == 1


@pytest.mark.parametrize(("usage", "status"), [({"completion_tokens": 7}, 2), (None, 4)])
def test_a_server_that_never_gives_a_reason_is_played_only_on_request(cli, usage, status):
    with chat_server(respond=functools.partial(moves, finish=None, usage=usage)) as server:
        assert "--whole-reason none" in play(cli, server, *ONE_GAME, status=status).stderr
        assert decisions_in("a.jsonl") == []
        play(cli, server, *ONE_GAME, "--whole-reason", "none")
    assert decisions_in("a.jsonl")[-1]["raw_finish"] == {"finish_reason": None}
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1


def test_an_unknown_reason_is_kept_counted_and_named(cli):
    with chat_server(respond=functools.partial(moves, finish="all_said")) as server:
        stopped = play(cli, server, *ONE_GAME, "--retries", 2, status=4).stderr
        assert 'the finish reason "all_said" is not known' in stopped
        assert "a.jsonl.unplayed: 3" in stopped
        assert decisions_in("a.jsonl") == []
        kept = read_lines(Path("a.jsonl.unplayed"))
        assert [each["reply"]["finish"] for each in kept] == ["all_said"] * 3
        assert "is not whole" in play(cli, server, "--whole-reason", "length", status=2).stderr
        assert "1 won" in play(cli, server, *ONE_GAME, "--whole-reason", "all_said").stderr
    assert decisions_in("a.jsonl")[0]["raw_finish"] == {"finish_reason": "all_said"}


@streamed_or_not
def test_a_tool_call_without_content_is_recorded_and_played(cli, sent):
    def call(body):
        arguments = json.loads(greedy_move(body["messages"]))
        return sent(calling(ToolCall(arguments.pop("action"), json.dumps(arguments))))

    with chat_server(respond=call) as server:
        play(cli, server, *ONE_GAME)
    assert decisions_in("a.jsonl")[-1]["tool_calls"][0]["name"] == "submit"
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1


def test_a_stray_closing_tag_hides_no_answer(cli):
    with chat_server(
        answer=lambda m: f"<think>{DRAFT}</think> {greedy_move(m)} </think>"
    ) as server:
        play(cli, server, *ONE_GAME)
    report = cli.json("score", "a.jsonl", "--verify")
    assert (report["wins"], report["malformed"]["count"]) == (1, 0)


@pytest.mark.parametrize(
    ("part", "is_refused", "refusal"),
    [
        ("seed", lambda body: "seed" in body, (400, 'Unknown name "seed": Cannot find field.')),
        ("seed", lambda body: "seed" in body, (422, '{"loc":["body","seed"],"msg":"Extra"}')),
        ("stream_options", lambda body: "stream_options" in body, (400, "stream_options: extra")),
        ("stream", lambda body: "stream" in body, (400, "You must be verified to stream")),
        ("maxItems", lambda body: "maxItems" in str(body), (400, "'maxItems' is not supported")),
        (
            "system role",
            lambda body: body["messages"][0]["role"] == "system",
            (404, '{"error": "System role not supported"}'),
        ),
    ],
)
def test_a_refused_part_is_left_out_and_that_is_recorded(cli, part, is_refused, refusal):
    def respond(body):
        state = body["messages"][-1]["content"].rpartition("\n\n")[2]
        return refusal if is_refused(body) else completion(greedy_move([{"content": state}]))

    with chat_server(respond=respond) as server:
        assert play(cli, server, *ONE_GAME, "--guided").stderr.count("got HTTP 4") == 1
    decisions = decisions_in("a.jsonl")
    assert [each["dropped"] for each in decisions] == [[part]] * (len(server.calls) - 1)
    assert decisions[-1]["outcome"] == "win"


def test_a_refused_schema_is_left_out_unless_it_was_asked_for(cli):
    def deepseek(body):
        refusal = 400, "This response_format type is unavailable now"
        return refusal if "response_format" in body else completion("{}")

    with chat_server(respond=deepseek) as server:
        assert ask(server, Request("s", "u", 1, schema={"type": "object"})).dropped == ("schema",)
        assert "type is unavailable" in play(cli, server, "--guided", status=4).stderr
    assert decisions_in("a.jsonl") == []


def test_a_server_without_tools_stops_the_run_in_its_own_words(cli):
    refusal = 400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'
    with chat_server(itertools.repeat(refusal)) as server:
        stopped = play(cli, server, "--presentation", "tools", status=4).stderr
    assert "--enable-auto-tool-choice" in stopped.partition("error: ")[2]
    assert decisions_in("a.jsonl") == []


def test_a_query_in_the_url_is_kept():
    with chat_server([completion("a")]) as server:
        ask(server, url=f"{server.url}/deployments/d/?api-version=2024-10-21")
    assert server.paths == ["/v1/deployments/d/chat/completions?api-version=2024-10-21"]


MISTRAL_THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "why"}]}


@streamed_or_not
@pytest.mark.parametrize(
    "message",
    [
        {"content": [MISTRAL_THOUGHT, {"type": "text", "text": "what"}]},
        {"reasoning_details": [{"type": "reasoning.text", "text": "why"}]},
        {"reasoning": "why"},
    ],
)
def test_reasoning_is_kept_under_any_name(sent, message):
    with chat_server([sent(completion("what", message=SILENT | message))]) as server:
        reply = ask(server)
    assert (reply.reasoning, reply.text) == ("why", "what")


@pytest.mark.parametrize("refusal", [(402, "pay"), (429, '{"code":"insufficient_quota"}')])
def test_no_credit_stops_at_once(cli, refusal):
    with chat_server(itertools.repeat(refusal)) as server:
        assert "no credit or quota" in play(cli, server, *ONE_GAME, status=2).stderr
    assert len(server.calls) == 1


@pytest.mark.parametrize(
    "limit",
    [
        (429, "", {"retry-after-ms": 200}),
        (429, "", {"Retry-After": 0.2}),
        (429, '[{"error": {"code": 429, "details": [{"retryDelay": "0.2s"}]}}]'),
    ],
)
def test_a_server_says_how_long_to_wait(limit):
    with chat_server([limit, completion("a")]) as server:
        ask(server, retries=1)
    assert server.calls[1][0] - server.calls[0][0] >= 0.2


def test_a_server_may_give_its_wait_as_a_date():
    in_a_minute = email.utils.formatdate(time.time() + 60, usegmt=True)
    with chat_server([(429, "", {"Retry-After": in_a_minute})]) as server:
        assert 50 < ask(server).retry_after <= 60


def test_dripped_newlines_do_not_outlast_the_time_limit():
    with chat_server(["drip", (200, "\n\n" + completion("a"))]) as server:
        assert ask(server, timeout=0.2).cause == "the server did not answer in 0.2 s"
        assert ask(server).text == "a"


def test_a_schema_that_may_keep_vllms_model_from_thinking_gets_one_warning(cli):
    respond = functools.partial(moves, message=SILENT, system_fingerprint="vllm-0.21.0-1a2b3c4d")
    with chat_server(respond=respond) as server:
        assert play(cli, server, *ONE_GAME, "--guided").stderr.count("--reasoning-parser") == 1


def test_a_null_leaves_a_field_out():
    backend = ServerBackend("http://localhost/v1", "m", sampling={"seed": None})
    assert "seed" not in backend.sent(Request("system", "user", 1))


def test_a_stream_that_breaks_anywhere_is_a_failed_call():
    *pieces, finish, _, _ = events(completion(DRAFT))
    error = 'data: {"error": {"message": "the engine died"}}\n\n'
    starts = ["".join(pieces[:count]) for count in range(1, len(pieces) + 1)]
    broken = [*starts, starts[-1] + finish[:30], starts[-1] + error + "data: [DONE]\n\n"]
    with chat_server([(200, text, STREAM) for text in broken]) as server:
        results = [ask(server) for _ in broken]
    assert all(isinstance(result, Failure) and result.is_transient for result in results)


def test_a_decision_says_when_and_what_answered_it(cli):
    respond = functools.partial(moves, model="served-7b", system_fingerprint="fp_1")
    before = time.time()
    with chat_server([(500, ""), (500, "")], respond=respond) as server:
        play(cli, server, *ONE_GAME)
    first, second, *_ = decisions_in("a.jsonl")
    assert (first["tries"], second["tries"]) == (3, 1)
    assert before < first["time"] <= second["time"] < time.time()
    assert 0 < first["latency"] <= first["time"] - before
    assert (first["model"], first["fingerprint"]) == ("served-7b", "fp_1")
    assert first["raw_finish"] == {"finish_reason": "stop"}


def test_checkpoints_whose_paths_end_alike_are_two_models(cli):
    with chat_server(respond=lambda body: moves(body, model=body["model"])) as server:
        play(cli, server, "--model", "/ckpt/sft/final", "--shard", "1/6")
        again = play(cli, server, "--model", "/ckpt/grpo/final", "--shard", "1/6", status=2)
        play(cli, server, "--model", "/ckpt/grpo/final", "--shard", "2/6", out="b.jsonl")
    assert "cannot resume: checkpoint was" in again.stderr
    assert "another checkpoint" in cli.error("score", "a.jsonl", "b.jsonl")
    assert "ckpt" not in Path("a.jsonl").read_text()


def test_another_model_under_the_same_name_is_refused_unless_it_is_allowed(cli):
    names = itertools.chain(["sft"] * 2, itertools.repeat("grpo"))
    with chat_server(respond=lambda body: moves(body, model=next(names))) as server:
        for _ in ("in the run", "on a resume"):
            stopped = play(cli, server, *ONE_GAME, status=2).stderr
            assert 'answered as "sft", and now as "grpo" (--allow-model-change' in stopped
            assert len(decisions_in("a.jsonl")) == 2
        play(cli, server, *ONE_GAME, "--allow-model-change")
    assert {each["model"] for each in decisions_in("a.jsonl")} == {"sft", "grpo"}
    assert cli.json("score", "a.jsonl", "--verify")["wins"] == 1


def test_shards_that_other_models_answered_are_not_one_arm(cli):
    for number, name in enumerate(["sft", "grpo", "sft"], 1):
        with chat_server(respond=functools.partial(moves, model=name)) as server:
            play(cli, server, "--shard", f"{number}/6", out=f"{number}.jsonl")
    assert cli.json("score", "1.jsonl", "3.jsonl")["wins"] == 2
    refusal = cli.error("score", "1.jsonl", "2.jsonl")
    assert '2.jsonl: arm "m" was answered as "grpo" and "sft"' in refusal


def test_a_dry_run_shows_the_body_that_is_sent_and_calls_nothing(cli):
    flags = "--guided", "--sampling", '{"top_k": 5}', "--batch", 1, "--tiers", "T1,T2"
    with chat_server([None, (401, "")]) as server:
        shown = play(cli, server, *flags, "--dry-run")
        assert (server.calls, list(Path().iterdir())) == ([], [])
        assert "2 of 2 games to play" in shown.stderr
        play(cli, server, *flags, status=2)
        resumed = play(cli, server, *flags, "--dry-run")
        assert "cannot resume" in play(cli, server, "--dry-run", status=2).stderr
    assert [json.loads(each.stdout) for each in (shown, resumed)] == [c[1] for c in server.calls]


def test_progress_counts_the_tokens_of_a_reply_that_has_not_ended(tmp_path):
    def stop_at_a_token(tally):
        if tally.streamed:
            raise InterruptedError(tally.streamed, tally.decisions)

    with chat_server(["think"]) as server:
        backend = ServerBackend(server.url, "m", timeout=30)
        with pytest.raises(InterruptedError) as stop:
            zbench.run(backend, tmp_path / "a.jsonl", tiers="T1", first=1, progress=stop_at_a_token)
    streamed, decisions = stop.value.args
    assert (streamed > 0, decisions) == (True, 0)


def test_a_reply_that_no_line_can_hold_leaves_only_its_game_unfinished(tmp_path):
    thoughts = iter(["x" * (22 << 20)])

    def wordy(messages):
        return Reply(greedy_move(messages), next(thoughts, ""))

    with pytest.raises(zbench.RunStopped, match="over 21 MB"):
        zbench.run(wordy, tmp_path / "a.jsonl", tiers="T1,T2", first=1)
    score = zbench.score(zbench.load(tmp_path / "a.jsonl", verify=True))
    assert (score.wins, score.unfinished) == (1, 1)
