"""Ideal play for a batch of version spaces: whole games of best experiments, and best guesses.

A game keeps its alive classes as a list, which soon becomes short. It asks `splitting` for the
scene that splits them most evenly, and keeps the side that its hidden class is on.
"""

import numpy as np

from zendo_core.kernels.bits import bit_at, list_members
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import Bits, Floats, Ints
from zendo_core.kernels.spaces.splitting import evenest_split

SCENE, LABEL, LEADER = range(3)
"""The columns of a step: an experiment's pool number and label, and the leading class after it."""


@kernel
def play(
    table: Bits,
    num_scenes: int,
    weights: Floats,
    steps: Ints,
    totals: Floats,
    spaces: Bits,
    hidden: Ints,
    offsets: Ints,
    lengths: Ints,
) -> None:
    """Experiment in each game until one class is left, or until its rows of `steps` are full.

    Game g has the rows from `offsets[g]` to `offsets[g + 1]`. The first describes its start.
    `totals` gets the alive weight for each row.
    """
    for game in range(len(spaces)):
        alive = list_members(spaces[game])
        row = offsets[game]
        totals[row] = _record(steps[row], -1, False, alive, weights)
        while len(alive) > 1 and row + 1 < offsets[game + 1]:
            scene, _ = evenest_split(table, num_scenes, alive, weights[alive])
            label = bit_at(table[hidden[game], scene >> 6], scene)
            alive = alive[: _keep_agreeing(table, scene, label, alive)]
            row += 1
            totals[row] = _record(steps[row], scene, label, alive, weights)
        lengths[game] = row - offsets[game]


@kernel
def leaders(spaces: Bits, weights: Floats) -> Ints:
    """Each space's most probable class, and of equals the first; -1 if the space is empty."""
    found = np.empty(len(spaces), np.int64)
    for game in range(len(spaces)):
        found[game] = _leader(list_members(spaces[game]), weights)
    return found


@helper
def _keep_agreeing(table: Bits, scene: int, label: bool, classes: Ints) -> int:
    """Move the classes that give the scene this label to the front, and count them."""
    count = 0
    for member in classes:
        classes[count] = member
        count += bit_at(table[member, scene >> 6], scene) == label
    return count


@helper
def _leader(classes: Ints, weights: Floats) -> int:
    """The first class of the largest weight; -1 if there is none."""
    leader = -1
    top = 0.0
    for member in classes:
        if weights[member] > top:
            leader = member
            top = weights[member]
    return leader


@helper
def _record(step: Ints, scene: int, label: bool, classes: Ints, weights: Floats) -> float:
    """Fill in a step, and return the weight of its classes."""
    step[SCENE] = scene
    step[LABEL] = label
    step[LEADER] = _leader(classes, weights)
    total = 0.0
    for member in classes:
        total += weights[member]
    return total
