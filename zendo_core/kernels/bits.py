"""Word-level helpers, and the kernels that pack scenes and transpose tables."""

import numpy as np

from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import (
    ALL,
    NO_PIECE,
    ONE,
    PLANES_PER_SLOT,
    PRESENT,
    TESTS_PASSED,
    ZERO,
    Bits,
    Bytes,
)

_PAIRS = np.uint64(0x5555555555555555)
_NIBBLES = np.uint64(0x3333333333333333)
_BYTES = np.uint64(0x0F0F0F0F0F0F0F0F)
_EACH_BYTE = np.uint64(0x0101010101010101)
_TRANSPOSE_WORDS = 32


@helper
def popcount(word: np.uint64) -> int:
    """LLVM recognises this form, and emits the processor's own instruction."""
    word -= (word >> ONE) & _PAIRS
    word = (word & _NIBBLES) + ((word >> np.uint64(2)) & _NIBBLES)
    word = (word + (word >> np.uint64(4))) & _BYTES
    return np.int64((word * _EACH_BYTE) >> np.uint64(56))  # type: ignore[return-value]


@helper
def lowest_bit(word: np.uint64) -> int:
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


@kernel
def pack(scenes: Bytes, num_slots: int) -> Bits:
    """The planes of a scene array."""
    planes = np.zeros((num_slots * PLANES_PER_SLOT, (len(scenes) + 63) // 64), np.uint64)
    for scene in range(len(scenes)):
        word, bit = scene >> 6, ONE << np.uint64(scene & 63)
        for slot in range(num_slots):
            piece = scenes[scene, slot]
            if piece == NO_PIECE:
                break
            first = np.uint64(slot * PLANES_PER_SLOT)
            planes[first + np.uint64(PRESENT), word] |= bit
            for attribute in range(4):
                planes[first + TESTS_PASSED[piece, attribute], word] |= bit
    return planes


@kernel
def transpose(table: Bits, rows: Bits) -> None:
    """Write the rows of a table."""
    num_scenes, (num_rules, num_words) = len(rows), table.shape
    squares = np.empty((64, _TRANSPOSE_WORDS), np.uint64)
    for start in range(0, num_words, _TRANSPOSE_WORDS):
        width = min(_TRANSPOSE_WORDS, num_words - start)
        for column in range(rows.shape[1]):
            for line in range(64):
                rule = column * 64 + line
                for word in range(width):
                    squares[line, word] = table[rule, start + word] if rule < num_rules else ZERO
            _transpose_squares(squares, width)
            for scene in range(start * 64, min((start + width) * 64, num_scenes)):
                rows[scene, column] = squares[scene & 63, (scene >> 6) - start]


@helper
def _transpose_squares(squares: Bits, width: int) -> None:
    """Transpose each column, a square of 64 by 64 bits, by swapping ever smaller corners."""
    half, mask = 32, np.uint64(0xFFFFFFFF)
    while half:
        shift = np.uint64(half)
        for block in range(0, 64, 2 * half):
            for line in range(block, block + half):
                upper, lower = squares[line], squares[line + half]
                for word in range(width):
                    swapped = ((upper[word] >> shift) ^ lower[word]) & mask
                    upper[word] ^= swapped << shift
                    lower[word] ^= swapped
        half >>= 1
        mask ^= mask << np.uint64(half)
