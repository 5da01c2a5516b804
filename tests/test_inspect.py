"""The task for Inspect, played by its mock model. `make test-inspect` runs these.

Inspect is imported inside the fixtures, so that collecting this file needs no extra.
"""

import doctest
import json
import math
import sys

import pytest

import zbench
from zbench.players.zendo import scripted
from zendo_core import Interventions, ZendoError

needs_inspect = pytest.mark.inspect
GIVE_UP = '{"action": "submit", "rule": "true"}'


@pytest.fixture
def evaluate(cli, tmp_path, monkeypatch):
    """Runs the task by its public name, with a function from Inspect's messages to its output."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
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
        quiet = {"display": "none", "ctl_server": False, "log_realtime": False}
        (log,) = inspect_ai.eval("zbench/zendo", model, task_args=options, **quiet, **settings)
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


def metrics(log):
    return {name: each.value for name, each in log.results.scores[0].metrics.items()}


def headline(score):
    low, high = score.headline.ci
    return {"win_rate": score.headline.estimate, "ci_low": low, "ci_high": high}


@needs_inspect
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
    model = mimic(scripted.greedy, "greedy.jsonl", options["presentation"], limit)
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


@needs_inspect
def test_an_errored_sample_is_unfinished_and_keeps_its_moves(evaluate, cli):
    zbench.run("greedy", "greedy.jsonl", first=3, presentation="chat")
    greedy = mimic(scripted.greedy, "greedy.jsonl", "chat")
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


@needs_inspect
def test_a_game_that_a_limit_ends_is_unfinished(evaluate):
    log = evaluate(lambda *_: "Hmm.", {"first": 1, "tiers": ["T2", "T3"]}, token_limit=40)
    score = zbench.score(zbench.load(log.location))
    assert (score.items, score.scored) == (2, 0)
    assert all(math.isnan(value) for value in metrics(log).values())


@needs_inspect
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


@needs_inspect
@pytest.mark.parametrize(
    ("text", "stop", "options", "result"),
    [
        (GIVE_UP, "max_tokens", {}, "cut_off"),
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


@needs_inspect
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


@needs_inspect
def test_the_docstrings_example():
    from zbench import inspect_task

    assert doctest.testmod(inspect_task) == (0, 1)


def test_without_the_extra_a_log_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "zbench.inspect_task", None)
    with pytest.raises(ZendoError, match=r"a\.eval: this needs the inspect extra"):
        zbench.load("a.eval")
