"""The benchmark as a task of Inspect, and the reader of its logs.

A log holds the records of a run file: the header in the task's metadata, and each game's own in
its sample's store. So a log is checked, verified and pooled by the code that reads run files.
"""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from inspect_ai import Task, task
from inspect_ai import model as models
from inspect_ai import tool as tools
from inspect_ai.dataset import Sample
from inspect_ai.log import EvalLog, read_eval_log
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from zbench.analysis.scores.estimates import Estimator
from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.storage import read_text
from zbench.formats.outcomes import Outcome
from zbench.formats.records import GameStart, Header, Settings
from zbench.formats.selection import Selection, parse_tiers
from zbench.players.protocol import Reply, Request, ToolCall
from zbench.players.retrying import doubt
from zbench.running import runner, splits
from zbench.running.conversation import make_settings
from zbench.running.recording import decide, make_header
from zbench.running.text_game import TextGame
from zendo_core import Interventions, Item, ZendoError

_KEY = "zbench"
_NO_EFFECT_ON_REPLIES = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "extra_headers"),
    *("max_connections", "adaptive_connections", "batch", "cache", "cache_prompt"),
}


@task
def zendo(
    game: str | None = None,
    manifest: str = "dev",
    tiers: str | list[str] | None = None,
    first: int | None = None,
    per_family: int | None = None,
    presentation: str = "stateless",
    prompt: str | None = None,
    budget: int | None = None,
    submissions: int | None = None,
    force: int = 0,
    max_experiments: int | None = None,
    show_consistent: bool = False,
    scaffold: str | None = None,
    whole_reason: str | None = None,
    keep_going: bool = False,
    arm: str | None = None,
) -> Task:
    """Find a hidden rule by experiment: the games of `zbench run`, a sample each.

    Args:
        game: A shipped game's name, or a game's file.
        manifest: "dev", "sealed" or a manifest's file.
        tiers: Play only these tiers.
        first: Play only so many games of each tier.
        per_family: Play only so many games of each family.
        presentation: "stateless", "chat" or "tools".
        prompt: A file with your own system prompt.
        budget: Replaces the game's own budget.
        submissions: Replaces the game's own number of submissions.
        force: No submitting before so many experiments.
        max_experiments: No experiment after so many.
        show_consistent: Tell the player how many classes are alive.
        scaffold: "entropy" adds a way of reasoning to the prompt.
        whole_reason: A stop reason that also means a whole reply, such as "unknown".
        keep_going: Play an empty reply as malformed, and one that stopped for an unknown reason
            as cut off. Otherwise either is an error of its sample.
        arm: The name in zbench's reports; by default, the model's with the options that are set.

    Returns:
        The task, whose metric is zbench's headline win rate with its 95% interval.

    Raises:
        ZendoError: If an option is unknown or impossible.

    Example:
        >>> len(zendo(per_family=2, presentation="chat").dataset)
        102
    """
    source = splits.manifest(manifest, game)
    definition = source.definition
    interventions = Interventions(force, max_experiments, show_consistent, budget, submissions)
    player = {"player": "inspect", "whole_reason": whole_reason, "keep_going": keep_going}
    own_prompt = None if prompt is None else read_text(prompt)
    settings = make_settings(player, presentation, interventions, own_prompt, scaffold)
    selection = Selection(parse_tiers(tiers, definition.tiers), first, per_family)
    planned = runner.plan(source, selection)
    items = {item.task_id: item for item in source.items}
    return Task(
        dataset=[_sample(items[plan.task_id], settings) for plan in planned],
        solver=_play(items, settings),
        scorer=won(),
        metrics=[headline(list(definition.headline_tiers))],
        metadata={_KEY: _line(make_header(arm or "", source, planned, settings))},
    )


def _sample(item: Item, settings: Settings) -> Sample:
    opening = list(map(_message, TextGame(item, settings).messages()))
    metadata = {"tier": item.tier, "family": item.family, "class": item.rule}
    return Sample(opening, target=item.rule, id=item.task_id, metadata=metadata)


def _play(items: Mapping[str, Item], settings: Settings) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        item = items[str(state.sample_id)]
        conversation = TextGame(item, settings)
        records = [_line(GameStart.of(item))]
        state.store.set(_KEY, records)  # it grows in place, so an error keeps the moves before it
        while not conversation.outcome:
            request = conversation.request()
            messages = list(map(_message, request.messages))
            state.output = await models.get_model().generate(messages, tools=_tools(request))
            reply = _reply(state.output, settings.player["whole_reason"])
            if failure := doubt(reply, trusting=settings.player["keep_going"]):
                raise ZendoError(f"{failure.cause}; see the options whole_reason and keep_going")
            decision = decide(conversation, request, reply)
            decision.time = time.time()
            decision.latency = state.output.time
            records.append(_line(decision))
            state.messages = [*messages, state.output.message]
        state.store.set("outcome", conversation.outcome)
        return state

    # Inspect logs a solver's arguments, so the items stay out of them.
    return solver(name="play")(lambda: solve)()


def _message(message: Mapping[str, Any]) -> models.ChatMessage:
    """A message of the OpenAI chat API as one of Inspect's."""
    role, content = message["role"], message["content"]
    if role == "system":
        return models.ChatMessageSystem(content=content)
    if role == "user":
        return models.ChatMessageUser(content=content)
    if role == "tool":
        return models.ChatMessageTool(content=content, tool_call_id=message["tool_call_id"])
    calls = [_call(each["id"], **each["function"]) for each in message.get("tool_calls", ())]
    return models.ChatMessageAssistant(content=content, tool_calls=calls or None)


def _call(identifier: str, name: str, arguments: str) -> tools.ToolCall:
    return tools.ToolCall(identifier, name, json.loads(arguments))


def _tools(request: Request) -> list[tools.ToolInfo]:
    return [tools.ToolInfo.model_validate(tool["function"]) for tool in request.tools or ()]


def _reply(output: models.ModelOutput, whole_reason: str | None) -> Reply:
    if output.empty or (output.error and output.stop_reason == "unknown"):
        raise ZendoError(f"the model gave no reply: {output.error or 'its output is empty'}")
    message = output.message
    thoughts = [
        (part.summary or "") if part.redacted else part.reasoning
        for part in message.content_list
        if part.type == "reasoning"
    ]
    calls = [
        ToolCall(call.function, call.parse_error or json.dumps(call.arguments))
        for call in message.tool_calls or ()
    ]
    return Reply(
        message.text,
        "\n".join(thoughts),
        "stop" if output.stop_reason == whole_reason else output.stop_reason,
        usage=output.usage and _usage(output.usage),
        tool_calls=tuple(calls),
        model=output.model,
    )


def _usage(usage: models.ModelUsage) -> dict[str, Any]:
    """Under the names of the OpenAI chat API, whose prompt tokens include the cached ones."""
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return {
        "prompt_tokens": usage.input_tokens + cached,
        "completion_tokens": usage.output_tokens,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "cost": usage.total_cost,
    }


@scorer(metrics=[])
def won() -> Scorer:
    """1 for a win and 0 for a loss. A game that one of Inspect's limits ended has no score."""

    async def score(state: TaskState, target: Target) -> Score:
        if (outcome := state.store.get("outcome")) is None:
            return Score.unscored(explanation="the game is unfinished")
        return Score(value=int(outcome == "win"), answer=outcome)

    return score


@metric(scores="unreduced")
def headline(tiers: list[str]) -> Metric:
    """The win rate over these tiers and its 95% interval, or NaN where zbench withholds them."""
    estimator = Estimator(tiers=tuple(tiers), headline_tiers=tuple(tiers))

    def estimate(scores: list[SampleScore]) -> dict[str, float]:
        figure = estimator.headline([(_outcome(each), each.score.as_float()) for each in scores])
        low, high = figure.ci or (math.nan, math.nan)
        win_rate = math.nan if figure.estimate is None else figure.estimate
        return {"win_rate": win_rate, "ci_low": low, "ci_high": high}

    return estimate


def _outcome(sample: SampleScore) -> Outcome:
    about = sample.sample_metadata
    is_win = sample.score.as_float() == 1
    return Outcome(str(sample.sample_id), about["tier"], about["family"], about["class"], is_win)


def read_log(path: AnyPath, decode: Callable[[bytes], Any]) -> Iterator[tuple[Place, Any]]:
    """A log's records, as `read_records` gives those of a run file. Each epoch is a repeat."""
    place = Place(path)
    log = _open(place)
    if _KEY not in (log.eval.metadata or {}):
        raise FileError(place, "this Inspect log is of another task than zbench/zendo")
    try:
        for epoch in range(1, (log.eval.config.epochs or 1) + 1):
            with at(place):
                header = decode(log.eval.metadata[_KEY].encode())
            yield place, _as_played(header, log, epoch)
            for sample in log.samples or ():
                if sample.epoch == epoch and not sample.invalidation:
                    lines: Sequence[str] = sample.store.get(_KEY, ())
                    yield from ((place, decode(line.encode())) for line in lines)
    except msgspec.DecodeError as error:
        raise FileError(place, f"a record in this log is damaged: {error}") from None


def _open(place: Place) -> EvalLog:
    with at(place):
        # Resolved, since Inspect would take a name such as s3://logs for an address to fetch.
        path = Path(place.path).resolve(strict=True)
        try:
            return read_eval_log(path, format="eval", exclude_fields={"events", "messages"})
        except Exception as error:  # noqa: BLE001  (zip, zstd, JSON and pydantic share no base)
            raise ZendoError(f"Inspect cannot read this log: {error}") from None


def _as_played(header: Header, log: EvalLog, epoch: int) -> Header:
    """The task's header, with what only Inspect knew: the model, its settings and the samples."""
    config = log.eval.model_generate_config.merge(log.plan.config)
    sampling = config.model_dump(mode="json", exclude_none=True, exclude=_NO_EFFECT_ON_REPLIES)
    first_seed = sampling.pop("seed", 0)
    player = {**header.settings.player, "model": log.eval.model, **sampling}
    settings = msgspec.structs.replace(header.settings, player=player)
    chosen = set(map(str, log.eval.dataset.sample_ids or ()))
    return msgspec.structs.replace(
        header,
        arm=header.arm or runner.default_arm(settings, header.definition),
        settings=msgspec.structs.replace(settings, seed=first_seed + epoch - 1),
        planned=[plan for plan in header.planned if plan.task_id in chosen],
    )


def _line(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
