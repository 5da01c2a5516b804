"""Players that need no model. Each sees the observation and nothing else."""

import json
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from zbench.players.protocol import Reply, Request, ToolCall
from zbench.players.zendo.stated_hypotheses import StatedRule
from zendo_core import Experiment, Observation, Scene, Submit, VersionSpace, catalog, random_scenes
from zendo_core.definitions import Terms, World
from zendo_core.errors import ZendoError
from zendo_core.game.moves import compact_json
from zendo_core.histories import Histories
from zendo_core.hypotheses import HypothesisSpace
from zendo_core.seeding import derive_seed

Strategy = Callable[[Observation, int], Reply]
Believer = Callable[[Observation, int], StatedRule]
Evidence = tuple[tuple[Scene, bool], ...]

RANDOM_EXPERIMENTS = 16
FORGETFUL_MEMORY = 4
FORGETFUL_EXPERIMENTS = (1, 2, 3, 4)
_MOST_KEPT_SUBMISSIONS = 2


def greedy(observation: Observation, seed: int) -> Reply:
    """The most informative experiment until one class is left."""
    space = possible(observation)
    if not should_experiment(observation, wanted=space.alive > 1):
        return _most_probable(space)
    if space.alive > 1:
        return Reply(Experiment(space.best_experiment().scene).to_text())
    return random_experiment(observation, seed)


def random(observation: Observation, seed: int) -> Reply:
    """Scenes from the scene law, then the most probable class."""
    if should_experiment(observation, wanted=observation.num_experiments < RANDOM_EXPERIMENTS):
        return random_experiment(observation, seed)
    return _most_probable(possible(observation))


def seed_only(observation: Observation, seed: int) -> Reply:
    """The most probable class, with no experiment."""
    if should_experiment(observation, wanted=False):
        return random_experiment(observation, seed)
    return _most_probable(possible(observation))


def forgetful(observation: Observation, seed: int) -> Reply:
    """A few experiments, then the simplest rule that fits the last few scenes."""
    # Decisions are stateless, so how many it wants is read off what never changes: the seeds.
    whim = derive_seed(
        *(seen.scene.hex() for seen in observation.evidence if "seed" in seen.sources)
    )
    wanted = FORGETFUL_EXPERIMENTS[whim % len(FORGETFUL_EXPERIMENTS)]
    if should_experiment(observation, wanted=observation.num_experiments < wanted):
        return random_experiment(observation, seed)
    return Reply(Submit(forgetful_belief(observation, seed).rule).to_text())


def forgetful_belief(observation: Observation, seed: int) -> StatedRule:
    """One of the simplest rules that fit the last few scenes. It thinks of no others."""
    classes = catalog(observation.world)
    fitting = possible(observation, memory=FORGETFUL_MEMORY).indexes
    simplest = fitting[classes.nodes[fitting] == classes.nodes[fitting].min()]
    return StatedRule(classes[simplest[seed % len(simplest)]].text, 1 / len(simplest))


def catalog_belief(observation: Observation, seed: int) -> StatedRule:
    """The most probable class of the catalog, with its probability."""
    (leader,) = possible(observation).posterior(1)
    return StatedRule(leader.rule_class.text, leader.probability)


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


def answer(strategy: Strategy, believer: Believer, request: Request) -> Reply:
    """A scripted player's reply, with what it believes if the run asks for that."""
    observation = observation_in(request)
    reply = strategy(observation, request.seed)
    if request.hypotheses:
        reply = believer(observation, request.seed).added_to(reply)
    return as_presented(reply, request, observation.world)


def observation_in(request: Request) -> Observation:
    if request.observation is None:
        raise ZendoError("a scripted player can only play Zendo")
    return request.observation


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


def ideal_positions(
    classes: HypothesisSpace, games: Sequence[tuple[Evidence, str]]
) -> Iterator[tuple[Evidence, int, Scene | None]]:
    """Let a space's ideal player go on from each game's evidence, under the rule that it hides.

    A position is the evidence, the leading class, and the next experiment if there is one.
    """
    starts = Histories.of([evidence for evidence, _ in games], classes.world)
    paths = classes.ideal_paths(starts, [rule for _, rule in games])
    leaders = iter(paths.leaders.tolist())
    for number, (evidence, _) in enumerate(games):
        for scene, label in paths.experiments.evidence(number, classes.world):
            yield evidence, next(leaders), scene
            evidence += ((scene, label),)
        yield evidence, next(leaders), None


def _most_probable(space: VersionSpace) -> Reply:
    return Reply(Submit(space.posterior(1)[0].rule_class.text).to_text())


def random_experiment(observation: Observation, seed: int) -> Reply:
    """A scene from the scene law."""
    return Reply(Experiment(random_scenes(observation.world, 1, seed)[0]).to_text())
