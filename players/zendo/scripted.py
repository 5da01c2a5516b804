"""What scripted players share. Each sees the observation and nothing else."""

import json
from typing import NamedTuple

import numpy as np

from zbench.players.protocol import Reply, Request, ToolCall
from zendo_core import Experiment, Observation, Scene, VersionSpace, catalog, random_scenes
from zendo_core.definitions import Terms, World
from zendo_core.game.moves import compact_json
from zendo_core.hypotheses import HypothesisSpace

_MOST_KEPT_SUBMISSIONS = 2


class Guess(NamedTuple):
    """The rule that a player would submit now."""

    rule: str
    confidence: float
    """Its chance of being right. Only runs with hypotheses need to compute it."""
    experiment: Scene | None = None
    """What the ideal player would try next. It may be left out unless a query wants it."""


def should_experiment(observation: Observation, wanted: bool) -> bool:
    """Whether to experiment: when it must, or when it wants to and can still submit after."""
    if len(observation.available_actions) == 1:
        return observation.available_actions[0] == "experiment"
    return wanted and spare_experiments(observation) > 0


def spare_experiments(observation: Observation) -> int:
    """How many a scripted player may still run."""
    left = observation.budget_remaining, observation.submissions_remaining
    return experiments_within(observation.terms, *left)


def experiments_within(terms: Terms, budget: int, submissions: int) -> int:
    """How many leave the price of two submissions, or of as many as are left and affordable."""
    kept = min(submissions, _MOST_KEPT_SUBMISSIONS, budget // terms.submission_cost)
    return (budget - kept * terms.submission_cost) // terms.experiment_cost


def stating(action: str, hypothesis: str | None, confidence: float | None) -> str:
    """An action's JSON, with those of the two fields that are given."""
    fields = {"hypothesis": hypothesis, "confidence": confidence}
    given = {name: value for name, value in fields.items() if value is not None}
    return f"{action[:-1]},{compact_json(given)[1:]}" if given else action


def as_presented(reply: Reply, request: Request, world: World) -> Reply:
    """A strategy's reply, written as the request's presentation asks a model to write it."""
    if not request.words:
        return reply
    arguments = json.loads(reply.text)
    if "scene" in arguments:
        arguments["scene"] = json.loads(world.vocabulary.from_json(arguments["scene"]).to_words())
    if not request.tools:
        return Reply(compact_json(arguments), reply.reasoning)
    name = arguments.pop("action")
    return Reply("", reply.reasoning, tool_calls=(ToolCall(name, compact_json(arguments)),))


def possible(
    observation: Observation, classes: HypothesisSpace | None = None, memory: int = 0
) -> VersionSpace:
    """The classes, by default the catalog's, that fit the evidence and were not called wrong.

    With a `memory`, only so many of the last scenes count.
    """
    classes = catalog(observation.world) if classes is None else classes
    evidence = observation.labelled[-memory:]
    if not (wrong := called_wrong(observation)):
        return VersionSpace(classes, evidence)
    among = classes.everything.copy()
    for index in map(classes.index_of, wrong):
        if index is not None:
            among[index // 64] &= ~np.uint64(1 << index % 64)
    return VersionSpace(classes, evidence, among=among)


def called_wrong(observation: Observation) -> list[str]:
    """The rules that are known to be wrong, though no counterexample shows it."""
    if observation.terms.counterexamples:
        return []
    return [rule for rule, verdict in observation.submissions if verdict == "wrong"]


def random_experiment(observation: Observation, seed: int) -> Reply:
    """A scene from the scene law."""
    return Reply(Experiment(random_scenes(observation.world, 1, seed)[0]).to_text())
