"""The ideal player that knows the rule language, and no catalog."""

from zbench.players.protocol import Reply
from zbench.players.zendo.pondering import Adviser
from zbench.players.zendo.scripted import random_experiment, should_experiment
from zendo_core import Experiment, Observation, Submit


def occam(observation: Observation, seed: int, adviser: Adviser) -> Reply:
    """Splits the shortest rules that fit, until the first of them has 0.95 of the weight."""
    if not should_experiment(observation, wanted=True):
        return Reply(Submit(adviser.shortest(observation)).to_text())
    rule, scene = adviser.advice(observation)
    if scene is not None:
        return Reply(Experiment(scene).to_text())
    if should_experiment(observation, wanted=False):
        return random_experiment(observation, seed)
    return Reply(Submit(rule).to_text())
