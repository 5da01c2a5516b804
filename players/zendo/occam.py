"""The ideal player that knows the rule language, and no catalog."""

from zbench.players.protocol import Reply
from zbench.players.zendo.language_queries import Query, Querying
from zbench.players.zendo.scripted import random_experiment, should_experiment
from zendo_core import Experiment, Observation, Submit


def occam(observation: Observation, seed: int) -> Querying[Reply]:
    """Splits the shortest rules that fit, until the first of them has 0.95 of the weight."""
    advice = yield Query(observation, wants_experiment=should_experiment(observation, wanted=True))
    if advice.experiment:
        return Reply(Experiment(advice.experiment).to_text())
    if should_experiment(observation, wanted=False):
        return random_experiment(observation, seed)
    return Reply(Submit(advice.rule).to_text())
