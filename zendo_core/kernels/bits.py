"""Helpers on single words, and the two kernels that turn data on its side.

A rule is evaluated on 64 scenes with one instruction if each scene is one bit of a word. `pack`
brings scenes into that form, the planes. What comes out has a bit for each scene and a row for each
rule, whereas a version space needs a bit for each rule, so `transpose` turns it back.
"""

import numpy as np

from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ALL, LANES, ONE, ZERO, Bits, Bytes, Ints, words_for
from zendo_core.kernels.vectors import Vector, load, repeat, store

_PAIRS = np.uint64(0x5555555555555555)
_NIBBLES = np.uint64(0x3333333333333333)
_BYTES = np.uint64(0x0F0F0F0F0F0F0F0F)
_EACH_BYTE = np.uint64(0x0101010101010101)
_PLANE_NUMBERS = np.arange(64, dtype=np.uint64)

_words_for = helper(words_for)


@helper
def popcount(word: np.uint64) -> int:
    """LLVM recognises this form, and emits the processor's own instruction."""
    word -= (word >> ONE) & _PAIRS
    word = (word & _NIBBLES) + ((word >> np.uint64(2)) & _NIBBLES)
    word = (word + (word >> np.uint64(4))) & _BYTES
    return np.int64((word * _EACH_BYTE) >> np.uint64(56))  # type: ignore[return-value]


@helper
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest set bit, found by counting the zeros below it."""
    return popcount(~word & (word - ONE))


@helper
def spread(flag: int | bool) -> np.uint64:
    """A word of ones if the flag is set, else of zeros."""
    return ALL if flag else ZERO


@helper
def bit_at(word: np.uint64, member: int) -> bool:
    """Whether the word of a bit set that would hold this member does."""
    return bool((word >> np.uint64(member & 63)) & ONE)


@helper
def split_mix(seed: int, index: int) -> np.uint64:
    """Output number `index` of the SplitMix64 generator (Steele, Lea and Flood, 2014)."""
    state = np.uint64(seed) + np.uint64(index + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@helper
def planes_a_slot(piece_masks: Ints) -> int:
    """The highest bit of any piece's mask is that of a slot's last plane."""
    mask = np.uint64(piece_masks[0])
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask >> np.uint64(shift)  # sets every bit below the highest
    return popcount(mask)


@kernel
def pack(scenes: Bytes, num_slots: int, piece_masks: Ints) -> Bits:
    """The planes of a scene array."""
    num_planes = planes_a_slot(piece_masks)
    planes = np.zeros((num_slots * num_planes, _words_for(len(scenes))), np.uint64)
    words = np.empty(LANES, np.uint64)
    for first_plane in range(0, num_planes, LANES):
        for first in range(0, len(scenes), 64):
            for slot in range(num_slots):
                store(
                    words, 0, _passing(scenes[first : first + 64, slot], piece_masks, first_plane)
                )
                for plane in range(first_plane, min(first_plane + LANES, num_planes)):
                    planes[slot * num_planes + plane, first >> 6] = words[plane - first_plane]
    return planes


@helper
def _passing(pieces: Bytes, piece_masks: Ints, first_plane: int) -> Vector:
    """Lane k has a bit for each of up to 64 pieces that is in the plane `first_plane + k`."""
    plane_of_lane = load(_PLANE_NUMBERS, first_plane)
    passing = repeat(ZERO)
    for bit, piece in enumerate(pieces):
        mask = repeat(np.uint64(piece_masks[piece]))
        passes = (mask >> plane_of_lane) & repeat(ONE)
        passing = passing | (passes << repeat(np.uint64(bit)))
    return passing


@kernel
def transpose(table: Bits, rows: Bits) -> None:
    """Write the rows of a table."""
    squares = np.empty((64, LANES), np.uint64)
    for column in range(0, rows.shape[1], LANES):
        rules = table[64 * column : 64 * (column + LANES)]
        for first in range(0, len(rows), 64):
            squares[:] = ZERO
            for rule in range(len(rules)):
                squares[rule & 63, rule >> 6] = rules[rule, first >> 6]
            _transpose_squares(squares)
            for scene in range(first, min(first + 64, len(rows))):
                store(rows[scene], column, load(squares[scene & 63], 0))


@helper
def _transpose_squares(squares: Bits) -> None:
    """Transpose each lane, a square of 64 by 64 bits, by swapping ever smaller corners."""
    half = 32
    mask = np.uint64(0xFFFFFFFF)  # the low half of every run of 2 * half bits
    while half:
        shift = repeat(np.uint64(half))
        for block in range(0, 64, 2 * half):
            for line in range(block, block + half):
                upper = load(squares[line], 0)
                lower = load(squares[line + half], 0)
                swapped = ((upper >> shift) ^ lower) & repeat(mask)
                store(squares[line], 0, upper ^ (swapped << shift))
                store(squares[line + half], 0, lower ^ swapped)
        half >>= 1
        mask ^= mask << np.uint64(half)
