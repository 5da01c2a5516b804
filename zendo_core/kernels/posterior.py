"""Version spaces as bit sets of classes: narrow them by evidence, and weigh what is left."""

import numpy as np

from zendo_core.kernels.bits import lowest_bit, popcount, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import LANES, ONE, Bits, Flags, Floats, Ints
from zendo_core.kernels.vectors import LINE, load, occupied, prefetch, repeat, store

_STEPS_AHEAD = 32
"""Rows lie at random in a table that is larger than the near caches."""

TIE = 1e-9
"""Weights this close, relatively, are equal."""

ALIVE, TOTAL, TOP, TIES, FEWEST_NODES = range(5)
"""The columns of a summary."""


@kernel
def narrow(
    rows: Bits,
    scenes: Ints,
    labels: Flags,
    offsets: Ints,
    everything: Bits,
    weights: Floats,
    spaces: Bits,
    alive: Ints,
    p_ideal: Floats,
) -> None:
    """Write each history's version space, its size and its largest probability.

    History h is `scenes[offsets[h]:offsets[h + 1]]`, which number `rows`, with their labels.
    """
    for history in range(len(spaces)):
        space = spaces[history]
        for word in range(0, len(space), LANES):
            left = load(everything, word)
            for step in range(offsets[history], offsets[history + 1]):
                ahead = rows[scenes[min(step + _STEPS_AHEAD, len(scenes) - 1)]]
                for line in range(0, LANES, LINE):
                    prefetch(ahead, word + line)
                left = left & (load(rows[scenes[step]], word) ^ repeat(spread(not labels[step])))
            store(space, word, left)
        count, total, top = _weigh(space, weights)
        alive[history], p_ideal[history] = count, top / total if count else 0.0


@kernel
def trace(
    rows: Bits, labels: Flags, offsets: Ints, everything: Bits, weights: Floats, nodes: Ints
) -> Floats:
    """A summary of the version space after each step of each history. A step has its own row."""
    summaries = np.empty((len(rows), 5))
    space = np.empty_like(everything)
    for history in range(len(offsets) - 1):
        for word in range(len(space)):
            space[word] = everything[word]
        for step in range(offsets[history], offsets[history + 1]):
            row, negate = rows[step], spread(not labels[step])
            for word in range(len(space)):
                space[word] &= row[word] ^ negate
            summarise(space, weights, nodes, summaries[step])
    return summaries


@kernel
def summarise(space: Bits, weights: Floats, nodes: Ints, summary: Floats) -> None:
    count, total, top = _weigh(space, weights)
    ties, fewest = 0, np.inf
    for first in range(0, len(space), LANES):
        if not occupied(load(space, first)):
            continue
        for word in range(first, first + LANES):
            left = space[word]
            while left:
                member = word * 64 + lowest_bit(left)
                ties += weights[member] >= top * (1 - TIE)
                fewest = min(fewest, nodes[member])
                left &= left - ONE
    summary[ALIVE], summary[TOTAL], summary[TOP] = count, total, top
    summary[TIES], summary[FEWEST_NODES] = ties, fewest


@helper
def _weigh(space: Bits, weights: Floats) -> tuple[int, float, float]:
    """The number of members, their total weight and the largest."""
    count, total, top = 0, 0.0, 0.0
    for first in range(0, len(space), LANES):
        lanes = occupied(load(space, first))  # most words are empty
        while lanes:
            word = first + lowest_bit(lanes)
            left = space[word]
            while left:
                weight = weights[np.uint64(word * 64 + lowest_bit(left))]
                count, total, top = count + 1, total + weight, max(top, weight)
                left &= left - ONE
            lanes &= lanes - ONE
    return count, total, top


@kernel
def count_members(space: Bits) -> int:
    count = 0
    for word in range(len(space)):
        count += popcount(space[word])
    return count


@kernel
def weigh_each(spaces: Bits, weights: Floats) -> tuple[Ints, Floats]:
    """Each version space's size and largest probability."""
    alive, p_ideal = np.empty(len(spaces), np.int64), np.empty(len(spaces))
    for k in range(len(spaces)):
        count, total, top = _weigh(spaces[k], weights)
        alive[k], p_ideal[k] = count, top / total if count else 0.0
    return alive, p_ideal
