"""Zendo by the protocol of `zbench ask`: five steps before each move, written as its reasoning."""

import dataclasses
import functools
import re

import numpy as np

from zbench.players.mindmap import INFERRED_ABOVE, Leaf, mindmap
from zbench.players.protocol import Reply
from zbench.players.zendo.scripted import possible, should_experiment
from zendo_core import Experiment, Observation, Scene, Submit, VersionSpace, catalog, random_scenes
from zendo_core.definitions import World
from zendo_core.kernels.layout import Ints
from zendo_core.scenes import Vocabulary

LEADERS = 6


def entropy(observation: Observation, seed: int) -> Reply:
    evidence = observation.labelled
    space = possible(observation)
    leaders = space.posterior(LEADERS)
    steps = [
        f"Eliminate: {_news(observation, space)} and leaves {space.alive}.",
        "Hypothesize:",
        *(
            f"  {k}. {c.rule_class.rule.english} ({c.probability:.0%})"
            for k, c in enumerate(leaders, 1)
        ),
    ]
    if should_experiment(observation, wanted=space.alive > 1):
        scene = (
            space.best_experiment().scene
            if space.alive > 1
            else random_scenes(observation.world, 1, seed)[0]
        )
        steps += _experiment_steps(observation, space, scene)
        move = Experiment(scene).to_text()
    else:
        reason = "one rule is left" if space.alive == 1 else "no experiment can be spared"
        steps += [
            f"Distinguish: {reason}.",
            "Design: submit rule 1.",
            f"Verify: it labels all {len(evidence)} scenes as shown.",
        ]
        move = Submit(leaders[0].rule_class.text).to_text()
    return Reply(move, "\n".join([*steps, "```mermaid", _memory(space), "```"]))


def _news(observation: Observation, space: VersionSpace) -> str:
    if not observation.evidence:
        return "no scene is known, which rules out nothing"
    *earlier, last = observation.evidence
    before = possible(dataclasses.replace(observation, evidence=tuple(earlier)))
    ruled_out = before.alive - space.alive
    return f"the last scene was {str(last.label).lower()}, which rules out {ruled_out} rules"


def _experiment_steps(observation: Observation, space: VersionSpace, scene: Scene) -> list[str]:
    positive = space.observe(scene, True)
    agreeing = [
        str(k) for k, c in enumerate(space.posterior(LEADERS), 1) if c.rule_class.text in positive
    ]
    identity = observation.world.identity
    is_new = identity(scene) not in {identity(each.scene) for each in observation.evidence}
    return [
        f"Distinguish: the best test splits them {positive.alive} "
        f"to {space.alive - positive.alive}, "
        f"worth {space.information(scene):.2f} bits.",
        f"Design: {scene}. Of the leaders, it is true under {', '.join(agreeing) or 'none'}.",
        f"Verify: every leader fits all {len(observation.evidence)} scenes, and this scene is "
        f"{'new' if is_new else 'a repeat'}.",
    ]


def _memory(space: VersionSpace) -> str:
    weights = space.catalog.weights[space.indexes]
    leaves = []
    for dimension, (names, codes) in _features(space.catalog.world).items():
        shares = np.bincount(codes[space.indexes], weights) / weights.sum()
        value = names[shares.argmax()]
        if np.count_nonzero(shares) == 1:
            leaves.append(Leaf(dimension, value, "stated"))
        elif shares.max() > INFERRED_ABOVE:
            leaves.append(Leaf(dimension, value, "inferred"))
        else:
            leaves.append(Leaf(dimension))
    return mindmap("hidden rule", {"Form": leaves[:1], "Attributes": leaves[1:]})


@functools.cache
def _features(world: World) -> dict[str, tuple[list[str], Ints]]:
    """For each dimension of a rule: its values' names, and each class's value."""
    classes = list(catalog(world))
    columns = {"family": [str(each.family) for each in classes]}
    columns |= {
        attribute: [role_of(attribute, each.text, world.vocabulary) for each in classes]
        for attribute in world.vocabulary.attributes
    }
    distinct = {name: np.unique(column, return_inverse=True) for name, column in columns.items()}
    return {name: (values.tolist(), codes) for name, (values, codes) in distinct.items()}


def role_of(attribute: str, rule: str, vocabulary: Vocabulary = Scene.vocabulary) -> str:
    """What a rule's standard text says of an attribute: some values, "compared" or "not used"."""
    words = dict.fromkeys(re.findall(r"\w+", rule))
    if named := [word for word in words if word in vocabulary.attributes[attribute]]:
        return " and ".join(named).lower()
    is_ranked = attribute == vocabulary.larger and "larger" in words
    return "compared" if attribute in words or is_ranked else "not used"
