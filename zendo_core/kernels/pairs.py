"""The `and` and the `or` of every two rules of a table, without ever storing their labels.

Candidates lie in a square. Candidate (i, j) is rule i `and` rule j above the diagonal, rule i
`or` rule j below it, and rule i itself on it. Its number is `i * stride + j`, where the stride is
a whole number of vectors, so a bit set of candidates has one run of words for each i.

Repeats are found in three passes: hash every candidate's labels, give each the first candidate with
the same hash as its *twin*, and compare the two on every scene. So a hash never decides anything.
"""

import numpy as np

from zendo_core.kernels.bits import bit_at, popcount, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import LANES, ONE, ZERO, Bits, Ints, Wires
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

EMPTY = -1
"""In a slot of the hash table, in place of a candidate."""

_CANDIDATES_AHEAD = 16
"""How early a candidate's slot of the hash table is prefetched."""


@kernel
def hash_ands(table: Bits, hashes: Bits, start: int, stop: int) -> None:
    """Hash the candidates on and above the diagonal, in these rows of the square."""
    lanes = np.empty(LANES, np.uint64)
    for tile in range(start, stop, TILE):
        for j in range(tile, len(table)):
            for i in range(tile, min(tile + TILE, stop, j + 1)):
                store(lanes, 0, _hash_lanes(table[i], table[j]))
                hashes[i, j] = _hash_words(lanes)


@helper
def _hash_lanes(first: Bits, second: Bits) -> Vector:
    """Fold the AND of two rows into one vector, with half a step of xorshift after each part.

    Shifts and XORs make the hash linear, which `derive_or_hashes` needs. A sum of products is
    linear too, but takes 1.45 times as long on AVX2.
    """
    state = repeat(ZERO)
    for word in range(0, len(first), 2 * LANES):
        state = state ^ (load(first, word) & load(second, word))
        state = state ^ (state << repeat(np.uint64(7)))
        if word + LANES < len(first):
            state = state ^ (load(first, word + LANES) & load(second, word + LANES))
        state = state ^ (state >> repeat(np.uint64(9)))
    return state


@helper
def _hash_words(words: Bits) -> np.uint64:
    """Fold words into one, by another xorshift than the lanes', so that the two cannot cancel."""
    state = ZERO
    for word in words:
        state ^= state << np.uint64(13)
        state ^= state >> np.uint64(7)
        state ^= state << np.uint64(17)
        state ^= word
    return state


@kernel
def derive_or_hashes(hashes: Bits) -> None:
    """Fill in below the diagonal: a OR b is a XOR b XOR (a AND b), and so is its hash."""
    own = np.empty(len(hashes), np.uint64)
    for i in range(len(hashes)):
        own[i] = hashes[i, i]
        for j in range(i):
            hashes[i, j] = own[i] ^ own[j] ^ hashes[j, i]


@kernel
def weigh_ands(table: Bits, weights: Ints, bounds: Ints, sums: Ints, start: int, stop: int) -> None:
    """Like `hash_ands`, for masses. Words from `bounds[k]` up hold scenes of `weights[k]`."""
    for tile in range(start, stop, TILE):
        for j in range(tile, len(table)):
            for i in range(tile, min(tile + TILE, stop, j + 1)):
                total = 0
                for k in range(len(weights)):
                    first = table[i, bounds[k] : bounds[k + 1]]
                    second = table[j, bounds[k] : bounds[k + 1]]
                    total += weights[k] * _count_common(first, second)
                sums[i, j] = total


@helper
def _count_common(first: Bits, second: Bits) -> int:
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count


@kernel
def derive_or_weights(sums: Ints) -> None:
    """Fill in below the diagonal, by inclusion and exclusion."""
    own = np.empty(len(sums), np.int64)
    for i in range(len(sums)):
        own[i] = sums[i, i]
        for j in range(i):
            sums[i, j] = own[i] + own[j] - sums[j, i]


@kernel
def match_hashes(hashes: Bits, pending: Bits, slots: Wires, twins: Wires) -> None:
    """Give each pending candidate the first pending one with its hash: the rules, then the rest.

    `slots` is an empty hash table, whose length is a power of two.
    """
    size, stride = hashes.shape
    flat = hashes.reshape(-1)
    for i in range(size):
        _match(i * stride + i, flat, pending, slots, twins)
    for i in range(size):
        for j in range(size):
            _match(i * stride + j, flat, pending, slots, twins)


@helper
def _match(candidate: int, hashes: Bits, pending: Bits, slots: Wires, twins: Wires) -> None:
    """Look a pending candidate's hash up, and enter the candidate if its hash is new."""
    if not bit_at(pending[candidate >> 6], candidate):
        return
    upcoming = min(candidate + _CANDIDATES_AHEAD, len(hashes) - 1)
    prefetch(slots, _home(hashes[upcoming], len(slots)))
    slot = _home(hashes[candidate], len(slots))
    while slots[slot] != EMPTY and hashes[slots[slot]] != hashes[candidate]:
        slot = (slot + 1) & (len(slots) - 1)
    if slots[slot] == EMPTY:
        slots[slot] = candidate
    twins[candidate] = slots[slot]


@helper
def _home(hashed: np.uint64, num_slots: int) -> int:
    """The first slot to try for a hash."""
    scrambled = hashed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)
    return int(np.int64(scrambled)) & (num_slots - 1)


@kernel
def confirm(table: Bits, twins: Wires, pending: Bits, kept: Bits, start: int, stop: int) -> None:
    """Settle these rows' pending candidates: keep the firsts, and drop those equal to theirs.

    One that only shares its twin's hash stays pending.
    """
    stride = len(twins) // len(table)
    for tile in range(start, stop, TILE):
        for j in range(len(table)):
            for i in range(tile, min(tile + TILE, stop)):
                candidate = i * stride + j
                word = candidate >> 6
                bit = ONE << np.uint64(candidate & 63)
                if not pending[word] & bit:
                    continue
                twin = twins[candidate]
                if twin == candidate:
                    kept[word] |= bit
                if twin == candidate or _same_labels(table, i, j, twin // stride, twin % stride):
                    pending[word] ^= bit


@helper
def _same_labels(table: Bits, i: int, j: int, twin_i: int, twin_j: int) -> bool:
    differences = repeat(ZERO)
    for word in range(0, table.shape[1], LANES):
        own = _labels(table, i, j, word)
        differences = differences | (own ^ _labels(table, twin_i, twin_j, word))
    return not occupied(differences)


@helper
def _labels(table: Bits, i: int, j: int, word: int) -> Vector:
    """A vector of the labels of candidate (i, j)."""
    first = load(table[i], word)
    second = load(table[j], word)
    return first | second if j < i else first & second


@kernel
def narrow_pairs(space: Bits, row: Bits, label: bool) -> Bits:
    """The candidates that give this label to a scene, given the rules' labels for it.

    Line i of the square combines rule i's own label with the whole row: by `or` before the
    diagonal, and by `and` after it. So the 64 lines whose diagonal is in one word share two masks,
    one for each own label, and only that word is worked out line by line.
    """
    words = len(row)
    negate = spread(not label)
    narrowed = empty_bit_sets(len(space) // words, words)
    masks = empty_bit_sets(2, words)
    for diagonal in range((len(narrowed) + 63) // 64):
        for own in range(2):
            for word in range(words):
                ors = spread(word < diagonal)
                masks[own, word] = _combine(spread(own), row[word], ors) ^ negate
        lines = narrowed[64 * diagonal : 64 * diagonal + 64]
        before = space[64 * diagonal * words :]
        own_labels = row[diagonal]
        for i in range(len(lines)):
            mask = masks[own_labels >> np.uint64(i) & ONE]
            for word in range(0, words, LANES):
                store(lines[i], word, load(before, i * words + word) & load(mask, word))
        for i in range(len(lines)):
            ors = (ONE << np.uint64(i)) - ONE
            positive = _combine(spread(bit_at(own_labels, i)), own_labels, ors)
            lines[i, diagonal] = before[np.uint64(i * words + diagonal)] & (positive ^ negate)
    return narrowed.reshape(-1)


@helper
def _combine(a: np.uint64, b: np.uint64, ors: np.uint64) -> np.uint64:
    """The `or` in these bits, and the `and` in the others."""
    return (a & b) | ((a | b) & ors)
