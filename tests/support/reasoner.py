"""A player with hypotheses of its own, which shares nothing with a catalog or with `occam`."""

import functools
import itertools
import random

import numpy as np

from zbench.players import Reply
from zbench.players.function_backends import InlineBackend
from zbench.players.zendo.scripted import should_experiment
from zendo_core import Experiment, Submit, random_scenes

FORMS = {
    "(exists x {})": lambda hits, pieces: hits > 0,
    "(not (exists x {}))": lambda hits, pieces: hits == 0,
    "(forall x {})": lambda hits, pieces: hits == pieces,
    "(= (count x {}) 1)": lambda hits, pieces: hits == 1,
    "(= (count x {}) 2)": lambda hits, pieces: hits == 2,
    "(>= (count x {}) 2)": lambda hits, pieces: hits >= 2,
    "(odd (count x {}))": lambda hits, pieces: hits % 2 == 1,
}


@functools.cache
def hypotheses(world):
    """Their texts, the simplest first, and for each kind of piece whether each phrase holds."""
    pieces = world.vocabulary.pieces
    single = {
        f"(= ({name} x) {value})": np.array([getattr(each, name) == value for each in pieces])
        for name, values in world.vocabulary.attributes.items()
        for value in values
    }
    phrases = dict(single)
    for (a, ours), (b, theirs) in itertools.combinations(single.items(), 2):
        phrases |= {f"(and {a} {b})": ours & theirs, f"(or {a} {b})": ours | theirs}
    texts = [form.format(phrase) for phrase in phrases for form in FORMS]
    return texts, np.array(list(phrases.values())).T


@functools.cache
def labels(world, scene):
    hits = hypotheses(world)[1][list(scene)].sum(axis=0)
    return np.column_stack([form(hits, len(scene)) for form in FORMS.values()]).ravel()


def reasoner(experiments=20, tries=300, memory=99, scenes=2000):
    """It tests the best of some tries among so many scenes, and concludes from the last few."""

    def play(request):
        seen, world = request.observation, request.observation.world
        agrees = np.array([labels(world, scene) == label for scene, label in seen.labelled])
        if not should_experiment(seen, seen.num_experiments < experiments):
            return Reply(Submit(hypotheses(world)[0][agrees[-memory:].sum(0).argmax()]).to_text())
        rivals = np.flatnonzero(agrees.all(axis=0))
        offered = random.Random(request.seed).sample(pool(world)[:scenes], tries)
        shares = np.array([labels(world, scene)[rivals].sum() for scene in offered])
        return Reply(Experiment(offered[np.abs(2 * shares - len(rivals)).argmin()]).to_text())

    return InlineBackend(play, {"player": "reasoner"})


@functools.cache
def pool(world):
    return random_scenes(world, 2000, 0)
