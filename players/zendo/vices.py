"""Players with one known vice each. They know no catalog, and use none of `occam`'s experiments."""

from zbench.players.protocol import Reply
from zbench.players.zendo.language_queries import Query, Querying
from zbench.players.zendo.scripted import random_experiment, should_experiment
from zbench.players.zendo.systematic import next_experiment
from zendo_core import Experiment, Observation, Submit

HASTY_EXPERIMENTS = 6
AIMLESS_EXPERIMENTS = 16
CARELESS_MEMORY = 8


def hasty(observation: Observation, seed: int) -> Querying[Reply]:
    """Stops too early: the first few of `systematic`'s experiments, and then the shortest rule."""
    wanted = observation.num_experiments < HASTY_EXPERIMENTS
    return _by_method(observation, seed, wanted) or (yield from _shortest(observation))


def aimless(observation: Observation, seed: int) -> Querying[Reply]:
    """Chooses badly: many scenes from the scene law, and then the shortest rule."""
    if should_experiment(observation, observation.num_experiments < AIMLESS_EXPERIMENTS):
        return random_experiment(observation, seed)
    return (yield from _shortest(observation))


def careless(observation: Observation, seed: int) -> Querying[Reply]:
    """Misreads: all of `systematic`'s experiments, and the shortest rule for the last few."""
    experiment = _by_method(observation, seed, True)
    return experiment or (yield from _shortest(observation, CARELESS_MEMORY))


def _by_method(observation: Observation, seed: int, wanted: bool) -> Reply | None:
    is_on_offer = "experiment" in observation.available_actions
    scene = next_experiment(observation) if wanted and is_on_offer else None
    if not should_experiment(observation, scene is not None):
        return None
    if scene is None:
        return random_experiment(observation, seed)
    return Reply(Experiment(scene).to_text())


def _shortest(observation: Observation, memory: int = 0) -> Querying[Reply]:
    advice = yield Query(observation, memory)
    return Reply(Submit(advice.rule).to_text())
