"""Ideal play for a batch of version spaces: whole games of best experiments, and best guesses.

A game keeps its alive classes as a list, which soon becomes short. It asks `splitting` for the
scene that splits them most evenly, and keeps the side that its hidden class is on. Games with like
evidence reach the same spaces, so each answer is remembered.

Memo
    `uint64[slots, 2]`: the best experiments of version spaces met before, shared by all threads.
    A slot holds two hashes of the alive classes, and the scene in the low half of the second.
    Threads need no lock: a slot that two wrote at once matches neither's pair of hashes.
"""

import numpy as np

from zendo_core.kernels.bits import bit_at, list_members, split_mix
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ZERO, Bits, Floats, Ints
from zendo_core.kernels.spaces.splitting import evenest_split

SCENE, LABEL, LEADER = range(3)
"""The columns of a step: an experiment's pool number and label, and the leading class after it."""

_LOW_HALF = np.uint64(0xFFFFFFFF)


@kernel
def play(
    table: Bits,
    num_scenes: int,
    weights: Floats,
    memo: Bits,
    spaces: Bits,
    hidden: Ints,
    offsets: Ints,
    steps: Ints,
    lengths: Ints,
) -> None:
    """Experiment in each game until one class is left, or until its rows of `steps` are full.

    Game g has the rows from `offsets[g]` to `offsets[g + 1]`. The first describes its start.
    """
    for game in range(len(spaces)):
        alive = list_members(spaces[game])
        row = offsets[game]
        _record(steps[row], -1, False, alive, weights)
        while len(alive) > 1 and row + 1 < offsets[game + 1]:
            scene = _best_scene(table, num_scenes, alive, weights, memo)
            label = bit_at(table[hidden[game], scene >> 6], scene)
            alive = alive[: _keep_agreeing(table, scene, label, alive)]
            row += 1
            _record(steps[row], scene, label, alive, weights)
        lengths[game] = row - offsets[game]


@kernel
def leaders(spaces: Bits, weights: Floats) -> Ints:
    """Each space's most probable class, and of equals the first; -1 if the space is empty."""
    found = np.empty(len(spaces), np.int64)
    for game in range(len(spaces)):
        found[game] = _leader(list_members(spaces[game]), weights)
    return found


@kernel
def _best_scene(table: Bits, num_scenes: int, classes: Ints, weights: Floats, memo: Bits) -> int:
    """The evenest split of these classes, from the memo if it is there."""
    first = ZERO
    second = ZERO
    for member in classes:
        first += split_mix(0, 2 * member)
        second += split_mix(0, 2 * member + 1)
    slot = memo[(second & _LOW_HALF) % np.uint64(len(memo))]
    stored = slot[1]
    high_halves_match = (stored ^ second) <= _LOW_HALF
    if slot[0] == first and high_halves_match:
        return np.int64(stored & _LOW_HALF)  # type: ignore[return-value]
    scene, _ = evenest_split(table, num_scenes, classes, weights[classes])
    slot[0] = first
    slot[1] = (second & ~_LOW_HALF) | np.uint64(scene)
    return scene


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
def _record(step: Ints, scene: int, label: bool, classes: Ints, weights: Floats) -> None:
    step[SCENE] = scene
    step[LABEL] = label
    step[LEADER] = _leader(classes, weights)
