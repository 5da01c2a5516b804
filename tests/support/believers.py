"""Players with one habit each in what they believe. They know no catalog."""

import dataclasses

from zbench.players import Reply
from zbench.players.zendo.backend import Script, ScriptedBackend
from zbench.players.zendo.queries import Query
from zbench.players.zendo.scripted import Guess, random_experiment, should_experiment
from zbench.players.zendo.strategies import ideal as occam
from zbench.players.zendo.strategies import leading_rule
from zbench.players.zendo.systematic import next_experiment
from zendo_core import Experiment, Submit, label, language, random_scenes


def seeking(wanted, most=14):
    """Runs only experiments to which its favourite rule gives this label."""

    def play(seen, seed):
        rule = (yield Query(seen)).rule
        if not should_experiment(seen, seen.num_experiments < most):
            return Reply(Submit(rule).to_text())
        for count in (10, 500):  # a few are nearly always enough
            scenes = random_scenes(seen.world, count, seed)
            labels = label(rule, scenes, seen.world)
            if wanted in labels:
                return Reply(Experiment(scenes[labels.index(wanted)]).to_text())
        return Reply(Experiment(scenes[0]).to_text())

    return play


def first_impression(seen, seed):
    return leading_rule(dataclasses.replace(seen, evidence=seen.evidence[:4]), seed)


def clinging(seen, seed):
    """Experiments soundly, and submits the rule that its first four scenes gave it."""
    scene = next_experiment(seen)
    if should_experiment(seen, scene is not None):
        return Reply(Experiment(scene).to_text())
    belief = yield from first_impression(seen, seed)
    return Reply(Submit(belief.rule).to_text())


def sure(seen, seed):
    return Guess((yield Query(seen)).rule, 0.95)


def rash(seen, seed):
    """`occam`, for four experiments."""
    if seen.num_experiments < 4:
        return (yield from occam(seen, seed))
    rule = (yield Query(seen)).rule
    return Reply(Submit(rule).to_text())


def thorough(seen, seed):
    """`occam`, but it spends all that it can before it submits."""
    experiment = (yield Query(seen, wants_experiment=True)).experiment
    if experiment or not should_experiment(seen, True):
        return (yield from occam(seen, seed))
    return random_experiment(seen, seed)


_PLAYERS = {
    "confirming": (seeking(True), leading_rule),
    "denying": (seeking(False), leading_rule),
    "clinging": (clinging, first_impression),
    "boastful": (occam, sure),
    "rash": (rash, sure),
    "thorough": (thorough, leading_rule),
    "occam": (occam, leading_rule),
}


def believer(name):
    return ScriptedBackend(name, Script(language, *_PLAYERS[name]))
