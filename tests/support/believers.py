"""Players with one habit each in what they believe. They know no catalog."""

import dataclasses

from zbench.players import Reply
from zbench.players.zendo.occam import occam
from zbench.players.zendo.pondering import PonderingBackend, shortest_belief
from zbench.players.zendo.scripted import random_experiment, should_experiment
from zbench.players.zendo.stating import StatedRule
from zbench.players.zendo.systematic import next_experiment
from zendo_core import Experiment, Submit, label, random_scenes


def seeking(wanted, most=14):
    """Runs only experiments to which its favourite rule gives this label."""

    def play(seen, seed, adviser):
        rule = adviser.shortest(seen)
        if not should_experiment(seen, seen.num_experiments < most):
            return Reply(Submit(rule).to_text())
        scenes = random_scenes(seen.world, 500, seed)
        labels = list(label(rule, scenes, seen.world))
        return Reply(Experiment(scenes[labels.index(wanted) if wanted in labels else 0]).to_text())

    return play


def first_impression(seen, seed, adviser):
    return adviser.belief(dataclasses.replace(seen, evidence=seen.evidence[:4]))


def clinging(seen, seed, adviser):
    """Experiments soundly, and submits the rule that its first four scenes gave it."""
    scene = next_experiment(seen)
    if should_experiment(seen, scene is not None):
        return Reply(Experiment(scene).to_text())
    return Reply(Submit(first_impression(seen, seed, adviser).rule).to_text())


def sure(seen, seed, adviser):
    return StatedRule(shortest_belief(seen, seed, adviser).rule, 0.95)


def rash(seen, seed, adviser):
    """`occam`, for four experiments."""
    if seen.num_experiments < 4:
        return occam(seen, seed, adviser)
    rule, _ = adviser.advice(seen)
    return Reply(Submit(rule).to_text())


def thorough(seen, seed, adviser):
    """`occam`, but it spends all that it can before it submits."""
    _, experiment = adviser.advice(seen)
    if experiment or not should_experiment(seen, True):
        return occam(seen, seed, adviser)
    return random_experiment(seen, seed)


_PLAYERS = {
    "confirming": (seeking(True), shortest_belief),
    "soon-content": (seeking(True, 5), shortest_belief),
    "denying": (seeking(False), shortest_belief),
    "clinging": (clinging, first_impression),
    "boastful": (occam, sure),
    "rash": (rash, sure),
    "thorough": (thorough, shortest_belief),
    "occam": (occam, shortest_belief),
}


def believer(name):
    return PonderingBackend(name, *_PLAYERS[name])
