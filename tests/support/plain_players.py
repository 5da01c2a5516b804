"""Scripted players as plain functions, which work each move out when it is asked for."""

from zbench.players import Reply
from zbench.players.zendo.scripted import possible, random_experiment, should_experiment
from zendo_core import Experiment, Submit


def greedy(seen, seed):
    space = possible(seen)
    if space.alive > 1 and should_experiment(seen, wanted=True):
        return Reply(Experiment(space.best_experiment().scene).to_text())
    return seed_only(seen, seed)


def seed_only(seen, seed):
    if should_experiment(seen, wanted=False):
        return random_experiment(seen, seed)
    return Reply(Submit(possible(seen).posterior(1)[0].rule_class.text).to_text())
