"""The benchmark as a task of Inspect."""

import asyncio
import math
import re
from collections import defaultdict
from collections.abc import Mapping

import msgspec
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from zbench.analysis.scores.estimator import Estimator
from zbench.analysis.scores.figure import Figure
from zbench.files.storage import read_text
from zbench.formats.played.arms import Outcome
from zbench.formats.played.selection import Selection, parse_tiers
from zbench.formats.records import GameStart, Header
from zbench.players.inspect_models import InspectModel, as_message
from zbench.players.protocol import Reply
from zbench.players.retrying import backoff
from zbench.reading.inspect_logs import RECORDS_KEY
from zbench.running import runner, splits
from zbench.running.conversation import make_settings
from zbench.running.early_stop import Trial
from zbench.running.reply_checks import Handling, ReplyChecks
from zbench.running.text_game import TextGame
from zendo_core import Interventions, Item, ZendoError

_RETRIES = 3
"""Of a reply that may be the server's fault. Inspect retries failed calls itself."""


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
    count_overflow: bool = False,
    hypotheses: bool = False,
    allow_model_change: bool = False,
    counterexamples: bool = True,
    yoke: str | None = None,
) -> Task:
    """Find a hidden rule by experiment: the games of `zbench run`, a sample each.

    The options are those of `zbench.run`, but for these.

    Args:
        prompt: A file with your own system prompt.
        whole_reason: A stop reason that also means a whole reply, such as "unknown".
        arm: The name in zbench's reports; by default, the model's with the options that are set.
        allow_model_change: Go on if another model answers, such as one of `fallback_models`.

    Returns:
        The task, whose metric is zbench's headline win rate with its 95% interval.

    Raises:
        ZendoError: If an option is unknown or impossible.

    Example:
        >>> len(zendo(per_family=2, presentation="chat").dataset)
        102
    """
    source = splits.manifest(manifest, game)
    interventions = Interventions(
        force, max_experiments, show_consistent, budget, submissions, counterexamples, bool(yoke)
    )
    player = {"player": "inspect", "whole_reason": whole_reason, "keep_going": keep_going}
    if count_overflow:
        player["count_overflow"] = True
    own_prompt = None if prompt is None else read_text(prompt)
    settings = make_settings(
        player, presentation, interventions, own_prompt, scaffold, hypotheses=hypotheses
    )
    selection = Selection(parse_tiers(tiers, source.definition.tiers), first, per_family)
    header, items = runner.new_run(arm or "", source, settings, selection, yoke=yoke)
    handling = Handling(1, _RETRIES, keep_going, allow_model_change, count_overflow)
    return Task(
        dataset=[_sample(item, header) for item in items],
        solver=_play({item.task_id: item for item in items}, header, handling),
        scorer=[won(), finished()],
        score_on_error=True,
        continue_on_fail=True,
        metadata={RECORDS_KEY: _line(header)},
    )


def _sample(item: Item, header: Header) -> Sample:
    opening = list(map(as_message, TextGame.in_run(item, header).messages()))
    metadata = {
        "tier": item.tier,
        "family": item.family,
        "class": item.rule,
        "headline_tiers": list(item.definition.headline_tiers),
    }
    return Sample(opening, target=item.rule, id=item.task_id, metadata=metadata)


def _play(items: Mapping[str, Item], header: Header, handling: Handling) -> Solver:
    trials: defaultdict[str, Trial] = defaultdict(Trial)  # a task may be run with several models
    checks: defaultdict[str, ReplyChecks] = defaultdict(ReplyChecks)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        item = items[str(state.sample_id)]
        text_game = TextGame.in_run(item, header)
        model = InspectModel(state.epoch, header.settings.player["whole_reason"])
        trial = trials[model.name]
        records = [_line(GameStart.of(item))]
        state.store.set(RECORDS_KEY, records)  # it grows in place, so an error keeps earlier moves
        while not text_game.outcome:
            request = text_game.request()
            trial.asked(request, text_game.game)
            try:
                reply, tries = await _reply(model, text_game, checks[model.name], handling)
            except BaseException:
                trial.failed(request)
                raise
            played = checks[model.name].play(reply, text_game, handling)
            decision = played.decision
            decision.tries = tries if tries > 1 else None  # Inspect's own retries are not known
            if model.output:
                decision.latency = model.output.time
                state.output = model.output
                state.messages = [*map(as_message, request.messages), model.output.message]
            if not (trial.is_passed or handling.keep_going):
                trial.holds(request, played)
                if trial.is_failed or (text_game.outcome == "loss" and trial.looks_bad):
                    del records[1:]
                    raise _error(f"{trial.explanation()}. --keep-going counts such replies")
            records.append(_line(decision))
        state.store.set("outcome", text_game.outcome)
        return state

    # Inspect logs a solver's arguments, so the items stay out of them.
    return solver(name="play")(lambda: solve)()


async def _reply(
    model: InspectModel, text_game: TextGame, checks: ReplyChecks, handling: Handling
) -> tuple[Reply, int]:
    """The reply to play, and the tries it took. Without one, the sample is left unfinished."""
    tries = 0
    while True:
        tries += 1
        result = await model.ask(text_game.request(), is_retry=tries > 1)
        if model.output and model.output.fallback and not handling.allow_model_change:
            raise _error("another model answered as a fallback (--allow-model-change accepts that)")
        result = checks.playable(result, text_game, handling)
        if isinstance(result, Reply):
            return result, tries
        if tries > handling.retries or not result.is_transient:
            raise _error(result.cause)
        await asyncio.sleep(backoff(tries))


def _error(cause: str) -> ZendoError:
    """The cause, with the flags of `zbench run` that it names as this task's options."""
    flags = re.compile("--(keep-going|whole-reason|count-overflow|allow-model-change)")
    return ZendoError(flags.sub(lambda flag: f"-T {flag[1].replace('-', '_')}", cause))


@metric(scores="unreduced")
def headline() -> Metric:
    """The finished games' win rate and its 95% interval, or NaN where zbench withholds them."""

    def estimate(scores: list[SampleScore]) -> dict[str, float]:
        figure = _headline(scores)
        low, high = figure.ci or (math.nan, math.nan)
        win_rate = math.nan if figure.estimate is None else figure.estimate
        return {"win_rate": win_rate, "ci_low": low, "ci_high": high}

    return estimate


@metric(scores="unreduced")
def bounds() -> Metric:
    """What the win rate would be if the unfinished games were all lost, and all won."""

    def estimate(scores: list[SampleScore]) -> dict[str, float]:
        figure = _headline(scores)
        whole = math.nan if figure.estimate is None else figure.estimate
        low, high = figure.bounds or (whole, whole)
        return {"if_all_lost": low, "if_all_won": high}

    return estimate


@scorer(metrics=[headline()])
def won() -> Scorer:
    """1 for a win and 0 for a loss. A game that an error or a limit ended has no score."""

    async def score(state: TaskState, target: Target) -> Score:
        if (outcome := state.store.get("outcome")) is None:
            return Score.unscored(explanation="the game is unfinished")
        return Score(value=int(outcome == "win"), answer=outcome)

    return score


@scorer(metrics=[bounds()])
def finished() -> Scorer:
    """1 for a game that ended. Inspect shows a metric only the samples that have a score."""

    async def score(state: TaskState, target: Target) -> Score:
        outcome = state.store.get("outcome")
        return Score(value=int(outcome is not None), answer=outcome)

    return score


def _headline(scores: list[SampleScore]) -> Figure:
    if not scores:
        return Figure()
    tiers = tuple(scores[0].sample_metadata["headline_tiers"])
    wins = [(_outcome(s), float(s.score.answer == "win")) for s in scores if s.score.answer]
    gaps = [(_outcome(s), 0.0, 1.0) for s in scores if not s.score.answer]
    return Estimator(tiers=tiers, headline_tiers=tiers).headline(wins, gaps)


def _outcome(sample: SampleScore) -> Outcome:
    about = sample.sample_metadata
    is_win = sample.score.answer == "win"
    return Outcome(str(sample.sample_id), about["tier"], about["family"], about["class"], is_win)


def _line(record: msgspec.Struct) -> str:
    return msgspec.json.encode(record).decode()
