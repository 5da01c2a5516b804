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

from zendo_core.kernels.bits import bit_at, lowest_bit, split_mix
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ONE, ZERO, Bits, Floats, Ints
from zendo_core.kernels.posterior import TIE
from zendo_core.kernels.splitting import evenest_split

SCENE, LABEL, ALIVE, LEADER = range(4)
"""The columns of a step: an experiment's pool number and label, and what was left after it."""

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
    classes = np.empty(len(weights), np.int64)
    for game in range(len(spaces)):
        alive = _list_members(spaces[game], classes)
        row = offsets[game]
        _record(steps[row], -1, False, classes[:alive], weights)
        while alive > 1 and row + 1 < offsets[game + 1]:
            scene = _best_scene(table, num_scenes, classes[:alive], weights, memo)
            label = bit_at(table[hidden[game], scene >> 6], scene)
            alive = _keep_agreeing(table, scene, label, classes[:alive])
            row += 1
            _record(steps[row], scene, label, classes[:alive], weights)
        lengths[game] = row - offsets[game]


@kernel
def choose(spaces: Bits, weights: Floats, preferred: Ints) -> Ints:
    """Each space's most probable class: the preferred one if it ties, and else the first."""
    classes = np.empty(len(weights), np.int64)
    chosen = np.empty(len(spaces), np.int64)
    for game in range(len(spaces)):
        alive = _list_members(spaces[game], classes)
        leader = _leader(classes[:alive], weights)
        wish = preferred[game]
        is_alive = wish >= 0 and bit_at(spaces[game, wish >> 6], wish)
        is_tied = is_alive and weights[wish] >= weights[leader] * (1 - TIE)
        chosen[game] = wish if is_tied else leader
    return chosen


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
def _list_members(space: Bits, classes: Ints) -> int:
    """Write a bit set's members at the front of `classes`, and count them."""
    count = 0
    for word in range(len(space)):
        left = space[word]
        while left:
            classes[count] = word * 64 + lowest_bit(left)
            count += 1
            left &= left - ONE
    return count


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
    step[ALIVE] = len(classes)
    step[LEADER] = _leader(classes, weights)
