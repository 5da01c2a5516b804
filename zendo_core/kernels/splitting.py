"""Find the scene that splits weighted classes most evenly, exactly.

Adding up weights scene by scene is slow. Instead the weights are rounded to a few bits, and a whole
vector of scenes is summed at once by a bit-sliced adder: plane b of a number holds bit b for every
scene. The rounding's error is known, so only the few scenes that might beat the best so far are
summed exactly.
"""

import numpy as np

from zendo_core.kernels.bits import lowest_bit, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ALL, LANES, ONE, ZERO, Bits, Floats, Ints
from zendo_core.kernels.vectors import LINE, Vector, empty_bit_sets, load, prefetch, repeat, store

Addends = tuple[Bits, Ints]
"""For each plane, the classes whose weight has that bit, in fours; and how many they are."""

_EXACT_TOTAL = 2.0**60
_MEAN_ROUGH_WEIGHT = 96
"""At least this, and under twice it. More slows the adder; less leaves more scenes in doubt."""


@kernel
def evenest_split(
    table: Bits, num_scenes: int, classes: Ints, weights: Floats
) -> tuple[int, float]:
    """The first scene whose positive classes hold closest to half the weight, and their share."""
    exact, rough, unit, error = _whole_weights(weights)
    total, half, levels = exact.sum(), (rough.sum() + 1) // 2, 1
    while half >> levels:
        levels += 1
    addends = _addends(classes, rough, levels + 1)
    sums, rivals = empty_bit_sets(levels + 1, LANES), np.empty(LANES, np.uint64)
    # A queue holds at most a carry for every two classes, three odd rows and three of padding.
    carries = empty_bit_sets(2, (len(classes) + 8) * LANES)
    best, best_weight, gap, limit = 0, 0, total + 1, 1 << levels
    for first in range(0, table.shape[1], LANES):
        # With this start, the top plane says which side of half a sum is on.
        _add_up(table, first, classes, addends, (1 << levels) - half, carries, sums)
        store(rivals, 0, _near_half(sums, limit))
        for lane in range(LANES):
            while rivals[lane]:
                scene = (first + lane) * 64 + lowest_bit(rivals[lane])
                if scene >= num_scenes or gap == 0:
                    return best, best_weight / total
                weight, alike = _exact_sum(table, scene, classes, exact, (total + gap) // 2)
                if abs(2 * weight - total) < gap:
                    best, best_weight, gap = scene, weight, abs(2 * weight - total)
                    # A better scene's rough gap is under this one's exact gap plus the error.
                    limit = (gap + error) // (2 * unit)
                    store(rivals, 0, load(rivals, 0) & _near_half(sums, limit))
                rivals[lane] &= ~alike
    return best, best_weight / total


@kernel
def _whole_weights(weights: Floats) -> tuple[Ints, Ints, int, int]:
    """Exact weights, rough ones, the exact size of a rough unit, and the sum of rounding errors.

    Integer sums do not depend on their order, so equal splits tie exactly.
    """
    total, least = 0.0, np.inf
    for weight in weights:
        total, least = total + weight, min(least, weight)
    # The unit makes the least weight a power of two. Most are near it, and so have few bits set.
    doublings = np.floor(np.log2(total / len(weights) / least / _MEAN_ROUGH_WEIGHT))
    unit, error = int(_EXACT_TOTAL / total * least * 2.0**doublings), 0
    exact, rough = np.empty(len(weights), np.int64), np.empty(len(weights), np.int64)
    for k in range(len(weights)):
        exact[k] = _EXACT_TOTAL / total * weights[k]
        rough[k] = (exact[k] + unit // 2) // unit
        error += abs(exact[k] - rough[k] * unit)
    return exact, rough, unit, error


@kernel
def _addends(classes: Ints, weights: Ints, num_planes: int) -> Addends:
    fours = np.empty((num_planes, len(classes) // 4 + 1, 4), np.uint64)
    counts = np.empty(num_planes, np.int64)
    for plane in range(num_planes):
        count = 0
        for k in range(len(classes)):
            fours[plane, count >> 2, count & 3] = classes[k]
            count += weights[k] >> plane & 1
        counts[plane] = count
    return fours, counts


@helper
def _add_up(
    table: Bits, word: int, classes: Ints, addends: Addends, start: int, carries: Bits, sums: Bits
) -> None:
    """Write the planes of `start` plus the weights, for the vector of scenes at this word.

    A plane takes its rows four at a time, so a carry skips a plane. The even and the odd planes
    each have a queue of carries, which they rewrite in place.
    """
    fours, counts = addends
    twos, waiting, waiting_above, asked = repeat(spread(start & 1)), 0, 0, 0
    for plane in range(len(sums)):
        ones, twos = twos, repeat(spread(start >> (plane + 1) & 1))
        count, queue, carried = counts[plane], carries[plane & 1], 0
        for row in fours[plane, count >> 2, : count & 3]:
            store(queue, waiting, load(table[row], word))
            waiting += LANES
        for spare in range(3):
            store(queue, waiting + spare * LANES, repeat(ZERO))
        for k in range(0, waiting, 4 * LANES):
            asked = _ask_for_next(table, word, classes, asked)
            a, b = load(queue, k), load(queue, k + LANES)
            c, d = load(queue, k + 2 * LANES), load(queue, k + 3 * LANES)
            ones, twos, carry = _add_four(ones, twos, a, b, c, d)
            store(queue, carried, carry)
            carried += LANES
        for k in range(count >> 2):
            asked, rows = _ask_for_next(table, word, classes, asked), fours[plane, k]
            a, b = load(table[rows[0]], word), load(table[rows[1]], word)
            c, d = load(table[rows[2]], word), load(table[rows[3]], word)
            ones, twos, carry = _add_four(ones, twos, a, b, c, d)
            store(queue, carried, carry)
            carried += LANES
        store(sums[plane], 0, ones)
        waiting, waiting_above = waiting_above, carried
    while asked < len(classes):
        asked = _ask_for_next(table, word, classes, asked)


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
    ones, first = _add_three(ones, a, b)
    ones, second = _add_three(ones, c, d)
    twos, carry = _add_three(twos, first, second)
    return ones, twos, carry


@helper
def _add_three(a: Vector, b: Vector, c: Vector) -> tuple[Vector, Vector]:
    odd = b ^ c
    return a ^ odd, (b & c) | (a & odd)


@helper
def _near_half(sums: Bits, limit: int) -> Vector:
    """The scenes whose sum is at most `limit` over half, or one more than that under it."""
    levels, near = len(sums) - 1, repeat(ALL)
    if limit >> levels:
        return near
    over = load(sums[levels], 0)
    for plane in range(levels):
        clear = load(sums[plane], 0) ^ over  # where the distance from half lacks this bit
        near = near | clear if limit >> plane & 1 else near & clear
    return near


@helper
def _exact_sum(
    table: Bits, scene: int, classes: Ints, weights: Ints, most: int
) -> tuple[int, np.uint64]:
    """The weight of a scene's positive classes, or some weight over `most` if it is that large.

    With it come the scenes in the same word for which the answer would be the same.
    """
    word, total, unlike = np.uint64(scene >> 6), 0, ZERO
    for k in range(len(classes)):
        labels = table[np.uint64(classes[k]), word]
        positive = ZERO - (labels >> np.uint64(scene & 63) & ONE)
        total += weights[k] & np.int64(positive)
        unlike |= labels ^ positive
        if total > most:  # the exit also keeps the loop scalar, which beats gathering vectors
            break
    return total, ~unlike
