"""Find the scene that splits weighted classes most evenly, exactly.

Adding up weights scene by scene is slow. Instead the weights are rounded to a few bits, and whole
words of scenes are summed at once by a bit-sliced adder: plane b of a number holds bit b for every
scene. The rounding's error is known, so only the few scenes that it leaves in doubt are summed
exactly.
"""

import numpy as np

from zendo_core.kernels.bits import lowest_bit, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ALL, ONE, ZERO, Bits, Floats, Ints

_EXACT_TOTAL = 2.0**60
_MEAN_ROUGH_WEIGHT = 96
"""More makes the adder slower; fewer leaves more scenes in doubt."""
_BLOCK = 128


@kernel
def evenest_split(
    table: Bits, num_scenes: int, classes: Ints, weights: Floats
) -> tuple[int, float]:
    """The first scene whose positive classes hold closest to half the weight, and their share."""
    # Integer sums do not depend on their order, so equal splits tie exactly.
    exact, rough = np.empty(len(classes), np.int64), np.empty(len(classes), np.int64)
    scale, unit = (
        _EXACT_TOTAL / weights.sum(),
        int(_EXACT_TOTAL) // _MEAN_ROUGH_WEIGHT // len(classes),
    )
    total = error = 0
    for k in range(len(classes)):
        exact[k] = weights[k] * scale
        rough[k] = (exact[k] + unit // 2) // unit
        total, error = total + exact[k], error + abs(exact[k] - rough[k] * unit)

    distances = _distances_from_half(table, classes, rough)
    chosen = np.empty(table.shape[1], np.uint64)
    scene = _first_smallest(distances, num_scenes, chosen)
    weight = _exact_sum(table, scene, classes, exact)
    gap = abs(2 * weight - total)

    _select_at_most(distances, (gap + error) // (2 * unit), chosen)
    for word in range(len(chosen)):
        left = chosen[word]
        while left:
            rival = word * 64 + lowest_bit(left)
            left &= left - ONE
            if rival >= num_scenes or (gap == 0 and rival >= scene):
                return scene, weight / total
            rival_weight = _exact_sum(table, rival, classes, exact)
            if (abs(2 * rival_weight - total), rival) < (gap, scene):
                scene, weight, gap = rival, rival_weight, abs(2 * rival_weight - total)
    return scene, weight / total


@kernel
def _distances_from_half(table: Bits, classes: Ints, weights: Ints) -> Bits:
    """Planes of how far each scene's weight is from half of all: never more, at most 1 less."""
    half, levels = (weights.sum() + 1) // 2, 1
    while half >> levels:
        levels += 1
    # With this added, the top plane says which side of half a sum is on.
    offset = (1 << levels) - half
    sums = np.empty((levels + 1, table.shape[1]), np.uint64)
    carries = np.empty((2, len(classes) + 2, _BLOCK), np.uint64)
    with_bit = np.empty((levels + 1, len(classes)), np.int64)
    num_with_bit = np.zeros(levels + 1, np.int64)
    for level in range(levels + 1):
        for k in range(len(classes)):
            with_bit[level, num_with_bit[level]] = classes[k]
            num_with_bit[level] += weights[k] >> level & 1
    for first in range(0, table.shape[1], _BLOCK):
        num_carries = 0
        for level in range(levels + 1):
            total = sums[level, first : first + _BLOCK]
            total[:] = spread(offset >> level & 1)
            rows, incoming = (
                with_bit[level, : num_with_bit[level]],
                carries[level & 1, :num_carries],
            )
            num_carries = _add_column(table, first, rows, incoming, total, carries[~level & 1])
    for level in range(levels):
        plane, above = sums[level], sums[levels]
        for word in range(len(plane)):
            plane[word] ^= ~above[word]
    return sums[:levels]


@helper
def _add_column(
    table: Bits, first: int, rows: Ints, incoming: Bits, total: Bits, outgoing: Bits
) -> int:
    """Add table rows and carries, two at a time, to one plane. Return the number of carries out."""
    count = len(rows) + len(incoming)
    for k in range(0, count, 2):
        a = table[rows[k], first:] if k < len(rows) else incoming[k - len(rows)]
        carry = outgoing[k >> 1]
        if k + 1 == count:
            for word in range(len(total)):
                carry[word], total[word] = total[word] & a[word], total[word] ^ a[word]
            break
        b = table[rows[k + 1], first:] if k + 1 < len(rows) else incoming[k + 1 - len(rows)]
        for word in range(len(total)):
            x, y, z = a[word], b[word], total[word]
            carry[word], total[word] = (x & y) | ((x ^ y) & z), x ^ y ^ z
    return (count + 1) >> 1


@helper
def _first_smallest(planes: Bits, num_scenes: int, chosen: Bits) -> int:
    chosen[:] = ALL
    chosen[-1] >>= np.uint64(-num_scenes & 63)
    for level in range(len(planes) - 1, -1, -1):
        plane, any_clear = planes[level], ZERO
        for word in range(len(chosen)):
            any_clear |= chosen[word] & ~plane[word]
        if any_clear:
            for word in range(len(chosen)):
                chosen[word] &= ~plane[word]
    word = 0
    while not chosen[word]:
        word += 1
    return word * 64 + lowest_bit(chosen[word])


@helper
def _select_at_most(planes: Bits, limit: int, chosen: Bits) -> None:
    chosen[:] = ALL
    if limit >> len(planes):
        return
    for level in range(len(planes)):
        plane, allowed = planes[level], spread(limit >> level & 1)
        for word in range(len(chosen)):
            chosen[word] = (chosen[word] & (~plane[word] | allowed)) | (~plane[word] & allowed)


@helper
def _exact_sum(table: Bits, scene: int, classes: Ints, weights: Ints) -> int:
    word, bit, total = np.uint64(scene >> 6), np.uint64(scene & 63), 0
    for k in range(len(classes)):
        total += weights[k] * np.int64(table[np.uint64(classes[k]), word] >> bit & ONE)
    return total
