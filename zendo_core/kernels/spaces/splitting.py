"""Find the scene that splits weighted classes most evenly, exactly.

Adding up weights scene by scene is slow. Instead the weights are rounded to a few bits, and a whole
vector of scenes is summed at once by a bit-sliced adder: plane b of a number holds bit b for every
scene. The rounding's error is known, so only the few scenes that might beat the best so far are
summed exactly.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels.bits import lowest_bit, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ALL, LANES, ONE, ZERO, Bits, Floats, Ints
from zendo_core.kernels.vectors import (
    LINE,
    Vector,
    empty_bit_sets,
    load,
    occupied,
    prefetch,
    repeat,
    store,
)

_FEW_CLASSES = 10
_EXACT_TOTAL = 2.0**60
_MEAN_ROUGH_WEIGHT = 192
"""At least this, and under twice it. More slows the adder; less leaves more scenes in doubt."""

_PLACE, _NEGATIVE, _UNLIKE = range(3)
"""For each lane: a scene's bit, the weight that is false of it, and the scenes unlike it."""


class WholeWeights(NamedTuple):
    """The weights as integers, whose sums do not depend on order, so that equal splits tie."""

    exact: Ints
    rough: Ints
    unit: int
    """What a rough 1 is worth exactly."""
    error: int
    """The most by which rounding can change the difference between the two sides of a split."""


class Addends(NamedTuple):
    """For each plane, the classes whose rough weight has that bit."""

    fours: Bits
    """By plane, in groups of four. A plane's last group is not full."""
    counts: Ints


@kernel
def evenest_split(
    table: Bits, num_scenes: int, classes: Ints, weights: Floats
) -> tuple[int, float]:
    """The first scene whose positive classes hold closest to half the weight, and their share.

    A scene's *gap* is the difference in weight between its positive and its negative classes.
    """
    exact, rough, unit, error = _whole_weights(weights)
    total = exact.sum()
    rough_half = (rough.sum() + 1) // 2
    top_plane = _bit_length(rough_half)
    start = (1 << top_plane) - rough_half  # so the top plane says which side of half a sum is on
    addends = _addends(classes, rough, top_plane + 1)
    sums = empty_bit_sets(top_plane + 1, LANES)
    # A queue holds at most a carry for every two classes, three odd rows and three of padding.
    carries = empty_bit_sets(2, (len(classes) + 8) * LANES)
    rivals = np.empty(LANES, np.uint64)  # the scenes of this vector that might beat the best
    tried = np.empty((3, LANES), np.uint64)
    least_gap = _least_gap(exact, total)
    best = 0
    best_weight = 0
    best_gap = total + 1
    reach = 1 << top_plane  # how far from half a rival's rough sum can be
    for first in range(0, table.shape[1], LANES):
        _add_up(table, first, classes, addends, start, carries, sums)
        store(rivals, 0, _near_half(sums, reach))
        while occupied(load(rivals, 0)):
            lanes_left = occupied(load(rivals, 0))
            _sum_exactly(table, first, classes, exact, rivals, tried)
            while lanes_left:
                lane = lowest_bit(lanes_left)
                lanes_left &= lanes_left - ONE
                scene = (first + lane) * 64 + np.int64(tried[_PLACE, lane])
                weight = total - np.int64(tried[_NEGATIVE, lane])
                gap = abs(2 * weight - total)
                if scene < num_scenes and (gap < best_gap or (gap == best_gap and scene < best)):
                    best = scene  # type: ignore[assignment]
                    best_weight = weight
                    best_gap = gap
                    # As good a scene's rough gap is at most this one's exact gap plus the error.
                    reach = (gap + error) // (2 * unit)
                    store(rivals, 0, load(rivals, 0) & _near_half(sums, reach))
            store(rivals, 0, load(rivals, 0) & load(tried[_UNLIKE], 0))
        if best_gap <= least_gap:
            break
    return best, best_weight / total


@helper
def _least_gap(weights: Ints, total: int) -> int:
    """A gap that no scene can beat. For a few classes it is the least of all ways to split them."""
    if len(weights) > _FEW_CLASSES:
        return 0
    least = total
    difference = total
    for step in range(1, 1 << (len(weights) - 1)):
        # In a Gray code, each step moves one class to the other side.
        moved = lowest_bit(np.uint64(step))
        is_negative = (step ^ step >> 1) >> moved & 1
        difference += -2 * weights[moved] if is_negative else 2 * weights[moved]
        least = min(least, abs(difference))
    return least


@helper
def _bit_length(number: int) -> int:
    """The bits that a positive number takes."""
    length = 1
    while number >> length:
        length += 1
    return length


@kernel
def _whole_weights(weights: Floats) -> WholeWeights:
    total = 0.0
    least = np.inf
    for weight in weights:
        total += weight
        least = min(least, weight)
    scale = _EXACT_TOTAL / total
    # The unit makes the least weight a power of two. Most are near it, and so have few bits set.
    doublings = np.floor(np.log2(total / len(weights) / least / _MEAN_ROUGH_WEIGHT))
    unit = int(scale * least * 2.0**doublings)
    exact = np.empty(len(weights), np.int64)
    rough = np.empty(len(weights), np.int64)
    error = 0
    for k in range(len(weights)):
        exact[k] = max(1.0, scale * weights[k])  # at 0, no split would seem to rule it out
        rough[k] = (exact[k] + unit // 2) // unit
        error += abs(exact[k] - rough[k] * unit)
    return WholeWeights(exact, rough, unit, error)


@kernel
def _addends(classes: Ints, weights: Ints, num_planes: int) -> Addends:
    fours = np.empty((num_planes, len(classes) // 4 + 1, 4), np.uint64)
    counts = np.empty(num_planes, np.int64)
    for plane in range(num_planes):
        count = 0
        for k in range(len(classes)):
            fours[plane, count >> 2, count & 3] = classes[k]  # kept only if the count moves on
            count += weights[k] >> plane & 1
        counts[plane] = count
    return Addends(fours, counts)


@helper
def _add_up(
    table: Bits, word: int, classes: Ints, addends: Addends, start: int, carries: Bits, sums: Bits
) -> None:
    """Write the planes of `start` plus the weights, for the vector of scenes at this word.

    A plane takes its rows four at a time, so a carry skips a plane. The even and the odd planes
    each have a queue of carries, which they rewrite in place. It is one function so that `ones`
    and `twos`, the running sums of this plane and the next, stay in the processor's registers.
    """
    twos = repeat(spread(start & 1))
    queued = 0  # words in this plane's queue
    queued_above = 0  # and in the next plane's
    asked = 0  # classes whose next vector has been prefetched
    for plane in range(len(sums)):
        ones = twos
        twos = repeat(spread(start >> (plane + 1) & 1))
        queue = carries[plane & 1]
        num_fours = addends.counts[plane] >> 2
        odd_rows = addends.fours[plane, num_fours, : addends.counts[plane] & 3]
        queued = _join_queue(table, word, odd_rows, queue, queued)
        carried = 0
        for k in range(0, queued, 4 * LANES):
            asked = _ask_for_next(table, word, classes, asked)
            a, b = load(queue, k), load(queue, k + LANES)
            c, d = load(queue, k + 2 * LANES), load(queue, k + 3 * LANES)
            ones, twos, carry = _add_four(ones, twos, a, b, c, d)
            store(queue, carried, carry)
            carried += LANES
        for k in range(num_fours):
            asked = _ask_for_next(table, word, classes, asked)
            rows = addends.fours[plane, k]
            a, b = load(table[rows[0]], word), load(table[rows[1]], word)
            c, d = load(table[rows[2]], word), load(table[rows[3]], word)
            ones, twos, carry = _add_four(ones, twos, a, b, c, d)
            store(queue, carried, carry)
            carried += LANES
        store(sums[plane], 0, ones)
        queued = queued_above
        queued_above = carried
    while asked < len(classes):
        asked = _ask_for_next(table, word, classes, asked)


@helper
def _join_queue(table: Bits, word: int, rows: Bits, queue: Bits, queued: int) -> int:
    """Append rows to a queue, and return its length. Zeros after it fill up its last four."""
    for row in rows:
        store(queue, queued, load(table[row], word))
        queued += LANES
    for spare in range(3):
        store(queue, queued + spare * LANES, repeat(ZERO))
    return queued


@helper
def _ask_for_next(table: Bits, word: int, classes: Ints, k: int) -> int:
    """Prefetch a class's next vector. One for each addition keeps both memory and adder busy."""
    if k < len(classes):
        for line in range(LANES, 2 * LANES, LINE):
            prefetch(table[np.uint64(classes[np.uint64(k)])], word + line)
    return k + 1


@helper
def _add_four(
    ones: Vector, twos: Vector, a: Vector, b: Vector, c: Vector, d: Vector
) -> tuple[Vector, Vector, Vector]:
    """Add four bits to a number of two bits, and return its new bits and the carry."""
    ones, first = _add_three(ones, a, b)
    ones, second = _add_three(ones, c, d)
    twos, carry = _add_three(twos, first, second)
    return ones, twos, carry


@helper
def _add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    """A full adder: the low and the high bit of the sum of three bits."""
    odd = b ^ c
    return a ^ odd, (b & c) | (a & odd)


@helper
def _near_half(sums: Bits, reach: int) -> Vector:
    """The scenes whose sum is at most `reach` over half, or one more than that under it.

    It compares each distance from half with `reach`, bit by bit from the lowest.
    """
    top_plane = len(sums) - 1
    near = repeat(ALL)
    if reach >> top_plane:
        return near
    over = load(sums[top_plane], 0)
    for plane in range(top_plane):
        clear = load(sums[plane], 0) ^ over  # where the distance from half lacks this bit
        near = near | clear if reach >> plane & 1 else near & clear
    return near


@helper
def _sum_exactly(
    table: Bits, word: int, classes: Ints, weights: Ints, rivals: Bits, tried: Bits
) -> None:
    """Try the first rival of each lane, all at once, and write the rows of `tried`."""
    for lane in range(LANES):
        tried[_PLACE, lane] = lowest_bit(rivals[lane]) & 63
    places = load(tried[_PLACE], 0)
    total = repeat(ZERO)
    alike = repeat(ALL)
    for k in range(len(classes)):
        labels = load(table[np.uint64(classes[k])], word)
        negative = ((labels >> places) & repeat(ONE)) + repeat(ALL)  # all ones or all zeros
        total = total + (negative & repeat(np.uint64(weights[k])))
        alike = alike & (labels ^ negative)
    store(tried[_NEGATIVE], 0, total)
    store(tried[_UNLIKE], 0, alike ^ repeat(ALL))
