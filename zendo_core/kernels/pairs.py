"""The `and` and the `or` of every two rules of a table, without ever storing their labels.

Candidates lie in a square. Candidate (i, j) is rule i `and` rule j above the diagonal, rule i
`or` rule j below it, and rule i itself on it. Its number is `i * stride + j`, where the stride is
a whole number of vectors, so a bit set of candidates has one run of words for each i.
"""

from typing import TypeVar

import numpy as np

from zendo_core.kernels.bits import bit_at, popcount, split_mix, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import LANES, ONE, ZERO, Bits, Ints
from zendo_core.kernels.vectors import (
    Vector,
    empty_bit_sets,
    load,
    occupied,
    prefetch,
    repeat,
    store,
)

TILE = 24
"""Rows that stay in the second-level cache while all the others stream past."""

_Words = TypeVar("_Words", np.uint64, Vector)
_AHEAD = 16
_LOW = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)


@kernel
def hash_keys(num_words: int) -> Bits:
    keys = empty_bit_sets(1, num_words).reshape(-1)
    for word in range(num_words):
        keys[word] = split_mix(0, word)
    return keys


@kernel
def hash_ands(table: Bits, keys: Bits, hashes: Bits, start: int, stop: int) -> None:
    """Hash the candidates on and above the diagonal, in these rows of the square.

    The hash is a sum over the set bits, so that of an `or` follows from three of these.
    """
    low, half, sums = repeat(_LOW), repeat(_HALF), np.empty(LANES, np.uint64)
    for tile in range(start, stop, TILE):
        for j in range(tile, len(table)):
            for i in range(tile, min(tile + TILE, stop, j + 1)):
                total = repeat(ZERO)
                for word in range(0, len(keys), LANES):
                    # Products of 32-bit halves are what AVX2 and NEON can multiply in vectors.
                    both, key = load(table[i], word) & load(table[j], word), load(keys, word)
                    total = total + (both & low) * (key & low) + (both >> half) * (key >> half)
                store(sums, 0, total)
                hashes[i, j] = sums.sum()


@kernel
def weigh_ands(table: Bits, weights: Ints, bounds: Ints, sums: Bits, start: int, stop: int) -> None:
    """Like `hash_ands`, for masses. Words from `bounds[k]` up hold scenes of `weights[k]`."""
    for tile in range(start, stop, TILE):
        for j in range(tile, len(table)):
            for i in range(tile, min(tile + TILE, stop, j + 1)):
                total = 0
                for k in range(len(weights)):
                    left, right = table[i, bounds[k] : bounds[k + 1]], table[j, bounds[k] :]
                    count = 0
                    for word in range(len(left)):
                        count += popcount(left[word] & right[word])
                    total += count * weights[k]
                sums[i, j] = total


@kernel
def derive_ors(sums: Bits) -> None:
    """Fill in below the diagonal, by inclusion and exclusion."""
    own = np.empty(len(sums), np.uint64)
    for i in range(len(sums)):
        own[i] = sums[i, i]
        for j in range(i):
            sums[i, j] = own[i] + own[j] - sums[j, i]


@kernel
def match_hashes(hashes: Bits, pending: Bits, twins: Ints) -> None:
    """Give each pending candidate the first pending one with its hash: the rules, then the rest."""
    size, stride = hashes.shape
    shift = 63
    while 1 << (64 - shift) < 2 * size * size:
        shift -= 1
    slots = np.zeros(1 << (64 - shift), np.int32)
    flat = hashes.reshape(-1)
    for turn in range(size + 1):
        for j in range(size):
            candidate = (turn - 1 if turn else j) * stride + j
            if turn == j + 1 or not bit_at(pending[candidate >> 6], candidate):
                continue
            prefetch(slots, _slot(flat[min(candidate + _AHEAD, len(flat) - 1)], shift))
            slot = _slot(flat[candidate], shift)
            while slots[slot] and flat[slots[slot] - 1] != flat[candidate]:
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                slots[slot] = candidate + 1
            twins[candidate] = slots[slot] - 1


@helper
def _slot(hashed: np.uint64, shift: int) -> int:
    return int(np.int64(hashed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(shift)))


@kernel
def confirm(table: Bits, twins: Ints, pending: Bits, kept: Bits, start: int, stop: int) -> None:
    """Settle these rows' pending candidates: keep the firsts, and drop those equal to theirs.

    One that only shares its twin's hash stays pending.
    """
    stride = len(twins) // len(table)
    for tile in range(start, stop, TILE):
        for j in range(len(table)):
            for i in range(tile, min(tile + TILE, stop)):
                candidate = i * stride + j
                word, bit = candidate >> 6, ONE << np.uint64(candidate & 63)
                if not pending[word] & bit:
                    continue
                twin = twins[candidate]
                if twin == candidate:
                    kept[word] |= bit
                if twin == candidate or _same_labels(table, i, j, twin // stride, twin % stride):
                    pending[word] ^= bit


@helper
def _same_labels(table: Bits, i: int, j: int, k: int, m: int) -> bool:
    first_or, second_or, differences = repeat(spread(j < i)), repeat(spread(m < k)), repeat(ZERO)
    for word in range(0, table.shape[1], LANES):
        first = _combine(load(table[i], word), load(table[j], word), first_or)
        second = _combine(load(table[k], word), load(table[m], word), second_or)
        differences = differences | (first ^ second)
    return not occupied(differences)


@kernel
def narrow_pairs(space: Bits, row: Bits, label: bool) -> Bits:
    """The candidates that give this label to a scene, given the rules' labels for it."""
    words, negate = len(row), spread(not label)
    size = len(space) // words
    narrowed, masks = empty_bit_sets(size, words), empty_bit_sets(2, words)
    for diagonal in range((size + 63) // 64):
        # Off the diagonal's word, 64 rules in a row need only two masks: one for each own label.
        for own in range(2):
            for word in range(words):
                masks[own, word] = (
                    _combine(spread(own), row[word], spread(word < diagonal)) ^ negate
                )
        lines, labels = narrowed[64 * diagonal : 64 * diagonal + 64], row[diagonal]
        before = space[64 * diagonal * words :]
        for i in range(len(lines)):
            mask = masks[labels >> np.uint64(i) & ONE]
            for word in range(0, words, LANES):
                store(lines[i], word, load(before, i * words + word) & load(mask, word))
        for i in range(len(lines)):
            split = _combine(spread(bit_at(labels, i)), labels, (ONE << np.uint64(i)) - ONE)
            lines[i, diagonal] = before[np.uint64(i * words + diagonal)] & (split ^ negate)
    return narrowed.reshape(-1)


@helper
def _combine(a: _Words, b: _Words, ors: _Words) -> _Words:
    """The `or` in these bits, and the `and` in the others."""
    combined: _Words = (a & b) | ((a | b) & ors)
    return combined
