"""The task for Inspect, played by its mock model. `make test-inspect` runs these.

Inspect is imported inside the fixtures, so that collecting this file needs no extra.
"""

import doctest
import json
import math

import pytest

import zbench
from support import plain_players
from support.server import calling, chat_server, completion, play
from zbench.players import ToolCall, retrying
from zbench.players.zendo import scripted
from zendo_core import Interventions

pytestmark = pytest.mark.inspect
QUIET = {"display": "none", "ctl_server": False, "log_realtime": False}
GIVE_UP = '{"action": "submit", "rule": "true"}'


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    """Runs the task by its public name, with a function from Inspect's messages to its output."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.001)
    import inspect_ai
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    def evaluate(answer, options, **settings):
        def output(messages, tools, choice, config):
            given = answer(messages, tools)
            made = ModelOutput.from_content("mock", given) if isinstance(given, str) else given
            # Without a usage, the mock would download a tokenizer to count one.
            made.usage = ModelUsage(
                input_tokens=7, input_tokens_cache_read=3, output_tokens=5, total_tokens=15
            )
            return made

        model = get_model("mockllm/model", custom_outputs=output, memoize=False)
        (log,) = inspect_ai.eval("zbench/zendo", model, task_args=options, **QUIET, **settings)
        return log

    return evaluate


@pytest.fixture
def evaluate_server(evaluate):
    """Runs the task against a server on loopback, through Inspect's own client."""
    import inspect_ai
    from inspect_ai.model import get_model

    def evaluate(server, options, provider="openai-api/mock", **settings):
        client = {"base_url": server.url, "api_key": "none", **settings.pop("arguments", {})}
        model = get_model(f"{provider}/m", memoize=False, **client)
        settings |= {"max_retries": 1, **QUIET}
        (log,) = inspect_ai.eval("zbench/zendo", model, task_args=options, **settings)
        return log

    return evaluate


def mimic(strategy, run, presentation="stateless", interventions=None):
    """A model that knows a scripted player's reply to just the messages that zbench would send."""
    from inspect_ai.model import ModelOutput

    script = {}
    for game in zbench.load(run)[0].games.values():
        conversation = zbench.Conversation(game.item, presentation, interventions=interventions)
        while not conversation.outcome:
            request = conversation.request()
            reply = strategy(request.observation, request.seed)
            reply = scripted.as_presented(reply, request, game.item.world)
            shown = tuple(
                (
                    each["role"],
                    each["content"],
                    *(json.dumps(json.loads(c["function"]["arguments"])) for c in calls),
                )
                for each in request.messages
                for calls in [each.get("tool_calls", ())]
            )
            script[shown] = reply, [tool["function"] for tool in request.tools or ()]
            conversation.reply(reply)

    def answer(messages, tools):
        shown = tuple(
            (each.role, each.text, *(json.dumps(call.arguments) for call in calls or ()))
            for each in messages
            for calls in [getattr(each, "tool_calls", None)]
        )
        reply, offered = script[shown]
        assert [tool.model_dump(exclude_none=True) for tool in tools] == offered
        if not reply.tool_calls:
            return reply.text
        (call,) = reply.tool_calls
        return ModelOutput.for_tool_call("mock", call.name, json.loads(call.arguments), content="")

    return answer


def metrics(log, scorer=0):
    return {name: each.value for name, each in log.results.scores[scorer].metrics.items()}


def headline(score):
    low, high = score.headline.ci
    return {"win_rate": score.headline.estimate, "ci_low": low, "ci_high": high}


def test_hypotheses_are_asked_for_and_kept(evaluate):
    from inspect_ai.model import ModelOutput

    def answer(messages, tools):
        assert '"confidence"' in messages[0].text
        assert "hypothesis" in tools[0].parameters.required
        stated = {"scene": ["red block small flat"], "hypothesis": "true", "confidence": 0.25}
        return ModelOutput.for_tool_call("mock", "experiment", stated, content="")

    options = {"presentation": "tools", "hypotheses": True, "tiers": "T1", "first": 1, "budget": 4}
    (game,) = zbench.load(evaluate(answer, options).location, verify=True)[0].finished()
    assert {(turn.hypothesis, turn.confidence) for turn in game.turns} == {("true", 0.25)}


@pytest.mark.parametrize(
    "options",
    [
        {"presentation": "stateless"},
        {"presentation": "chat", "game": "cards"},
        {"presentation": "tools", "max_experiments": 6},
    ],
    ids=lambda options: options["presentation"],
)
def test_greedys_moves_give_greedys_results(evaluate, cli, options):
    zbench.run("greedy", "greedy.jsonl", first=2, **options)
    limit = Interventions(max_experiments=options.get("max_experiments"))
    model = mimic(plain_players.greedy, "greedy.jsonl", options["presentation"], limit)
    log = evaluate(model, {"first": 2, **options})
    assert log.status == "success", log.error.message

    own, logged = zbench.load("greedy.jsonl", log.location, verify=True)
    assert {key: game.turns for key, game in logged.games.items()} == {
        key: game.turns for key, game in own.games.items()
    }
    assert metrics(log) == headline(zbench.score(own)) == headline(zbench.score(logged))
    assert (metrics(log)["win_rate"] == 1) == ("max_experiments" not in options)
    assert zbench.diagnose(logged).summary == zbench.diagnose(own).summary
    assert cli.json("compare", "--a", log.location, "--b", "greedy.jsonl")["scored"] == 12


def test_an_errored_sample_is_unfinished_and_keeps_its_moves(evaluate, cli):
    zbench.run("greedy", "greedy.jsonl", first=3, presentation="chat")
    greedy = mimic(plain_players.greedy, "greedy.jsonl", "chat")
    item = next(item for item in zbench.manifest().items if item.tier == "T3")
    opening = zbench.Conversation(item, "chat").messages[1]["content"]

    def failing(messages, tools):
        if messages[1].text == opening and len(messages) > 4:
            raise RuntimeError("the server is down")
        return greedy(messages, tools)

    log = evaluate(failing, {"first": 3, "presentation": "chat"}, fail_on_error=False)
    (arm,) = zbench.load(log.location)
    score = zbench.score(arm)
    assert (score.items, score.wins, score.unfinished) == (18, 17, 1)
    assert (arm.games[item.task_id].outcome, len(arm.games[item.task_id].turns)) == (None, 2)
    assert metrics(log) == headline(score)
    assert metrics(log)["win_rate"] == 1
    assert tuple(metrics(log, 1).values()) == score.headline.bounds == pytest.approx((14 / 15, 1))


def test_a_game_that_a_limit_ends_is_unfinished(evaluate):
    log = evaluate(lambda *_: "Hmm.", {"first": 1, "tiers": ["T2", "T3"]}, token_limit=40)
    score = zbench.score(zbench.load(log.location))
    assert (score.items, score.scored) == (2, 0)
    assert all(math.isnan(value) for value in metrics(log).values())


def test_epochs_are_repeats_and_every_command_reads_the_log(evaluate, cli, tmp_path):
    from inspect_ai.model import ContentReasoning, ContentText, ModelOutput

    content = [ContentReasoning(reasoning="a private thought"), ContentText(text=GIVE_UP)]
    log = evaluate(
        lambda *_: ModelOutput.from_content("mock", content),
        {"first": 3, "budget": 9},
        epochs=2,
        limit=12,
        temperature=0.5,
    )
    (arm,) = zbench.load(log.location)
    assert (arm.name, list(arm.repeats), len(arm.planned)) == ("model-budget9", ["0", "1"], 24)
    assert (arm.settings["model"], arm.settings["temperature"]) == ("mockllm/model", 0.5)
    assert metrics(log) == headline(zbench.score(arm))
    assert cli.json("score", log.location, "--verify")["scored"] == 24
    assert cli.json("diagnose", log.location)["summary"]["all"]["subs_per_game"] == 2
    cli("report", log.location)
    assert "a private thought" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("text", "stop", "options", "result"),
    [
        (GIVE_UP, "max_tokens", {}, "error"),
        (GIVE_UP, "max_tokens", {"keep_going": True}, "cut_off"),
        (GIVE_UP, "unknown", {}, "error"),
        (GIVE_UP, "unknown", {"whole_reason": "unknown"}, None),
        (GIVE_UP, "unknown", {"keep_going": True}, "cut_off"),
        ("", "stop", {}, "error"),
        ("", "stop", {"keep_going": True}, "no_action"),
    ],
)
def test_only_a_whole_reply_is_played(evaluate, text, stop, options, result):
    from inspect_ai.model import ModelOutput

    log = evaluate(
        lambda *_: ModelOutput.from_content("mock", text, stop_reason=stop),
        {"first": 1, "tiers": "T1", "budget": 6, **options},
    )
    (game,) = zbench.load(log.location)[0].games.values()
    if result == "error":
        assert (log.status, game.outcome, game.turns) == ("error", None, ())
    else:
        assert (game.outcome, game.turns[0].fault) == ("loss", result)


def error(status, message, **fields):
    return status, json.dumps({"error": {"message": message, **fields}})


def counted(whole, tokens=7):
    """Inspect's client needs these fields."""
    usage = {"prompt_tokens": 1, "completion_tokens": tokens, "total_tokens": 1 + tokens}
    body = json.loads(whole) | {"usage": usage, "model": "m"}
    body["choices"][0]["index"] = 0
    return json.dumps(body)


TOO_LONG = error(400, "The maximum context length is 9 tokens", code="context_length_exceeded")


@pytest.mark.parametrize(
    ("refusal", "options", "ending"),
    [
        (TOO_LONG, {}, "unfinished"),
        (TOO_LONG, {"count_overflow": True}, "cut_off"),
        (error(400, "exceeds the available context size"), {"count_overflow": True}, "cut_off"),
        (error(400, "The prompt was filtered", code="content_filter"), {}, "unfinished"),
        (error(400, "Invalid prompt", code="invalid_prompt"), {}, "unfinished"),
        (error(400, "Failed to call a function", failed_generation="{"), {}, "no_action"),
        (error(500, "error parsing tool call"), {}, "no_action"),
        (counted(completion("la " * 40, None)), {}, "cut_off"),
    ],
    ids=range(8),
)
def test_one_mock_gives_one_score_through_run_and_inspect(
    evaluate_server, cli, refusal, options, ending
):
    """The model wins one game at once. In the other, every call after its third is refused."""
    easy = next(item for item in zbench.manifest().items if item.tier == "T1")
    opening = zbench.Conversation(easy, "tools").messages[1]["content"].partition("Budget")[0]

    def respond(body):
        if body["messages"][1]["content"].startswith(opening):
            return counted(calling(ToolCall("submit", json.dumps({"rule": easy.rule}))))
        trying = calling(ToolCall("experiment", '{"scene": ["red block small flat"]}'))
        return refusal if len(body["messages"]) > 2 * 3 else counted(trying)

    chosen = {"presentation": "tools", "tiers": "T1,T4", "first": 1, "budget": 7}
    flags = [f"--{name}={value}" for name, value in chosen.items()]
    flags += ["--count-overflow"] * len(options)
    with chat_server(respond=respond) as server:
        play(cli, server, *flags, status=4 if ending == "unfinished" else 0)
        calls = len(server.calls)
        log = evaluate_server(server, chosen | options)
    assert len(server.calls) == 2 * calls
    own, logged = zbench.load("a.jsonl", log.location, verify=True)
    assert {key: game.turns for key, game in logged.games.items()} == {
        key: game.turns for key, game in own.games.items()
    }
    score = zbench.score(logged)
    assert (score.wins, score.unfinished) == (1, ending == "unfinished")
    assert log.status == ("error" if score.unfinished else "success")
    faults = {turn.fault for game in logged.games.values() for turn in game.turns}
    assert faults == {None, ending} - {"unfinished"}


def test_signed_thoughts_go_back_in_a_tool_loop(evaluate_server):
    signed = [{"type": "reasoning.text", "text": "hm", "signature": "s", "format": "f", "id": "r"}]

    def respond(body):
        call = ToolCall("submit", '{"rule": "true"}')
        return counted(calling(call, message={"reasoning_details": signed}))

    with chat_server(respond=respond) as server:
        options = {"presentation": "tools", "tiers": "T1", "first": 1}
        log = evaluate_server(server, options, "openrouter/anthropic")
    turns = [each for each in server.calls[-1][1]["messages"] if each["role"] == "assistant"]
    assert [turn["reasoning_details"] for turn in turns] == [signed]
    assert zbench.score(zbench.load(log.location, verify=True)).scored == 1


def test_a_short_token_limit_is_named_and_loses_no_game(evaluate):
    from inspect_ai.model import ModelOutput

    log = evaluate(lambda *_: ModelOutput.from_content("m", "Well", "max_tokens"), {"first": 1})
    assert all("--max-tokens" in sample.error.message for sample in log.samples)
    assert zbench.score(zbench.load(log.location)).unfinished == 6


def test_each_epoch_is_sent_its_own_seed(evaluate_server):
    with chat_server(respond=lambda body: counted(completion(GIVE_UP))) as server:
        log = evaluate_server(server, {"first": 1, "tiers": "T1"}, seed=5, epochs=2)
    assert sorted(call[1]["seed"] for call in server.calls) == [5, 5, 6, 6]
    assert list(zbench.load(log.location)[0].repeats) == ["5", "6"]


def test_logs_whose_model_had_other_arguments_do_not_pool(evaluate_server, cli):
    options = {"first": 1, "tiers": "T1"}
    arguments = [{}, {"max_retries": 3}, {"strict_tools": False}]
    with chat_server(respond=lambda body: counted(completion(GIVE_UP))) as server:
        plain, patient, other = (
            evaluate_server(server, options, arguments=each, seed=seed).location
            for seed, each in enumerate(arguments)
        )
    assert cli.json("score", plain, patient)["scored"] == 2
    assert "another model_args" in cli.error("score", plain, other)


@pytest.mark.parametrize("is_allowed", [False, True])
def test_another_models_answer_is_played_only_if_that_is_allowed(evaluate, is_allowed):
    from inspect_ai.model import ModelOutput

    names = iter(["first", "second"])
    options = {"first": 1, "tiers": "T1", "allow_model_change": is_allowed}
    log = evaluate(lambda *_: ModelOutput.from_content(next(names), GIVE_UP), options)
    score = zbench.score(zbench.load(log.location))
    assert list(score.serving.hosts) == ["first", "second"] * is_allowed
    assert is_allowed or "-T allow_model_change" in log.samples[0].error.message


def test_a_retry_passes_the_cache_and_is_recorded(evaluate_server, tmp_path, monkeypatch):
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "cache"))
    empty = counted(completion("", message={"reasoning_content": None}), tokens=0)
    with chat_server([empty], respond=lambda body: counted(completion(GIVE_UP))) as server:
        log = evaluate_server(server, {"first": 1, "tiers": "T1"}, cache=True)
    score = zbench.score(zbench.load(log.location))
    assert (score.scored, score.serving.free_retries, len(server.calls)) == (1, 1, 3)


def test_a_log_that_is_not_ours_is_refused_by_name(evaluate, cli, tmp_path):
    from inspect_ai.log import write_eval_log

    log = evaluate(lambda *_: GIVE_UP, {"first": 1, "tiers": "T1"})
    records = log.samples[0].store["zbench"]
    records[1] = records[1].replace('"correct":false', '"correct":true')
    write_eval_log(log, "forged.eval")
    records[1] = records[1][:-9]
    write_eval_log(log, "torn.eval")
    log.eval.metadata = {}
    write_eval_log(log, "other.eval")
    (tmp_path / "cut.eval").write_bytes((tmp_path / "other.eval").read_bytes()[:-99])
    assert "forged.eval: game" in cli.error("score", "forged.eval")
    assert "torn.eval: a record in this log is damaged" in cli.error("score", "torn.eval")
    assert "other.eval: this Inspect log is of another task" in cli.error("score", "other.eval")
    assert "cut.eval: Inspect cannot read this log" in cli.error("score", "cut.eval")
    assert "none.eval: No such file" in cli.error("score", "none.eval")


def test_the_docstrings_example():
    from zbench import inspect_task

    assert doctest.testmod(inspect_task) == (0, 1)


def test_a_yoked_task_shows_the_other_runs_experiments(evaluate):
    zbench.run("random", "other.jsonl", game="triples", tiers="order", first=1)
    options = {"game": "triples", "tiers": "order", "first": 1, "presentation": "chat"}
    log = evaluate(lambda *_: GIVE_UP, options | {"yoke": "other.jsonl"})
    (game,) = zbench.load(log.location, verify=True)[0].finished()
    assert [turn.given for turn in game.turns] == [True] * 16 + [False] * 2
    assert (
        log.samples[0].input[1].text.endswith("Budget 20, submissions 2\nOnly submit is on offer")
    )


def test_a_log_gives_traces_under_the_same_guard(evaluate, cli):
    cli("train-sample", "--n", 2, "--out", "items.json")
    log = evaluate(lambda *_: GIVE_UP, {"manifest": "items.json"})
    assert "4 examples" in cli("sft-export", log.location, "--out", "a.jsonl").output
    log = evaluate(lambda *_: GIVE_UP, {"first": 1, "tiers": "T2"})
    assert "is a dev class" in cli.error("sft-export", log.location, "--out", "b.jsonl")
