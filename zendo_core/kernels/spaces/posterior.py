"""Version spaces as bit sets of classes: narrow them by evidence, and weigh what is left.

A scene's *row* is the bit set of the classes that label it positive. So a positive scene narrows a
version space by one AND with its row, and a negative scene by one AND with the row's complement.
Weighing then visits the surviving classes one by one, skipping the empty words, which are most.
It adds their weights in catalog order, so a space has the same total however it was reached.
"""

import numpy as np

from zendo_core.kernels.bits import bit_at, lowest_bit, popcount, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import LANES, ONE, Bits, Flags, Floats, Ints
from zendo_core.kernels.vectors import LINE, load, occupied, prefetch, repeat, store

TIE = 1e-9
"""Weights this close, relatively, are equal."""

ALIVE, TOTAL, TOP, TIES, FEWEST_NODES = range(5)
"""The columns of a summary. A short one ends with `TOP`, and takes half as long to make."""

LABELS_GIVEN = -1
"""In place of a hidden class: the labels are known already."""

_SCENES_AHEAD = 32
"""How early a row is prefetched. Rows lie at random in a table larger than the near caches."""


@kernel
def narrow(
    rows: Bits,
    row_of: Ints,
    labels: Flags,
    offsets: Ints,
    hidden: Ints,
    parents: Ints,
    before: Bits,
    weights: Floats,
    nodes: Ints,
    after: Bits,
    summaries: Floats,
) -> None:
    """The batched step: write each version space of `after`, and its summary.

    Space k is `before[parents[k]]`, narrowed by the scenes from `offsets[k]` up to
    `offsets[k + 1]`. Scene s has the row `rows[row_of[s]]` and the label `labels[s]`, which is
    first written from the class `hidden[k]`, unless that is `LABELS_GIVEN`.

    Spaces are written in order, so `before` may share memory with `after` to chain them.
    """
    last_scene = len(row_of) - 1
    for k in range(len(after)):
        scenes = range(offsets[k], offsets[k + 1])
        if hidden[k] != LABELS_GIVEN:
            for scene in scenes:
                labels[scene] = bit_at(rows[row_of[scene], hidden[k] >> 6], hidden[k])
        for word in range(0, after.shape[1], LANES):
            alive = load(before[parents[k]], word)
            for scene in scenes:
                upcoming = rows[row_of[min(scene + _SCENES_AHEAD, last_scene)]]
                for line in range(0, LANES, LINE):
                    prefetch(upcoming, word + line)
                flip = repeat(spread(not labels[scene]))
                alive = alive & (load(rows[row_of[scene]], word) ^ flip)
            store(after[k], word, alive)
        _summarise(after[k], weights, nodes, summaries[k])


@kernel
def summarise(space: Bits, weights: Floats, nodes: Ints, summary: Floats) -> None:
    """Write one version space's summary."""
    _summarise(space, weights, nodes, summary)


@helper
def _summarise(space: Bits, weights: Floats, nodes: Ints, summary: Floats) -> None:
    alive, total, top = _weigh(space, weights)
    summary[ALIVE] = alive
    summary[TOTAL] = total
    summary[TOP] = top
    if len(summary) > TIES:
        ties, fewest_nodes = _ties_and_fewest_nodes(space, weights, nodes, top * (1 - TIE))
        summary[TIES] = ties
        summary[FEWEST_NODES] = fewest_nodes if alive else np.inf


@helper
def _weigh(space: Bits, weights: Floats) -> tuple[int, float, float]:
    """The number of members, their total weight and the largest."""
    count = 0
    total = 0.0
    top = 0.0
    for first in range(0, len(space), LANES):
        lanes_left = occupied(load(space, first))
        while lanes_left:
            word = first + lowest_bit(lanes_left)
            members_left = space[np.uint64(word)]
            count += popcount(members_left)
            while members_left:
                weight = weights[np.uint64(word * 64 + lowest_bit(members_left))]
                total += weight
                top = top if top > weight else weight  # `max` is slower, as it minds NaN
                members_left &= members_left - ONE
            lanes_left &= lanes_left - ONE
    return count, total, top


@helper
def _ties_and_fewest_nodes(
    space: Bits, weights: Floats, nodes: Ints, tying_weight: float
) -> tuple[int, int]:
    """How many members weigh at least this much, and the size of the smallest member."""
    ties = 0
    fewest_nodes = 1 << 62
    for first in range(0, len(space), LANES):
        lanes_left = occupied(load(space, first))
        while lanes_left:
            word = first + lowest_bit(lanes_left)
            members_left = space[np.uint64(word)]
            while members_left:
                member = np.uint64(word * 64 + lowest_bit(members_left))
                ties += weights[member] >= tying_weight
                fewest_nodes = min(fewest_nodes, nodes[member])
                members_left &= members_left - ONE
            lanes_left &= lanes_left - ONE
    return ties, fewest_nodes
