"""Helpers on single words, the members of bit sets, and the two kernels that turn data on its side.

A rule is evaluated on 64 scenes with one instruction if each scene is one bit of a word. `pack`
brings scenes into that form, the planes. What comes out has a bit for each scene and a row for each
rule, whereas a version space needs a bit for each rule, so `transpose` turns it back.
"""

import numpy as np

from zendo_core.kernels.jit import helper, inlined, kernel
from zendo_core.kernels.layout import ALL, LANES, ONE, ZERO, Bits, Bytes, Ints, words_for
from zendo_core.kernels.vectors import LINE, Vector, empty_bit_sets, interleave, load, repeat, store

_PAIRS = np.uint64(0x5555555555555555)
_NIBBLES = np.uint64(0x3333333333333333)
_BYTES = np.uint64(0x0F0F0F0F0F0F0F0F)
_EACH_BYTE = np.uint64(0x0101010101010101)
_PLANE_NUMBERS = np.arange(64, dtype=np.uint64)
_SQUARE = 64 * LANES + LINE
"""The words from one square of a transposition to the next. The odd line spreads them in cache."""
_MOST_COPIED_WORDS = 3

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
def count_members(bit_set: Bits) -> int:
    """The size of a bit set."""
    count = 0
    for word in range(len(bit_set)):
        count += popcount(bit_set[word])
    return count


@kernel
def list_members(bit_set: Bits) -> Ints:
    """A bit set's members, in order."""
    found = np.empty(count_members(bit_set), np.int64)
    count = 0
    for word in range(len(bit_set)):
        left = bit_set[word]
        while left:
            found[count] = 64 * word + lowest_bit(left)
            left &= left - ONE
            count += 1
    return found


@kernel
def add_members(bit_set: Bits, members: Ints) -> None:
    """Put these numbers into a bit set that has room for them."""
    for member in members:
        bit_set[member >> 6] |= ONE << np.uint64(member & 63)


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
    """Write the rows of a table: first whole words change places, and then the bits of words."""
    squares = empty_bit_sets(LANES + 1, _SQUARE)
    for column in range(0, rows.shape[1], LANES):
        rules = table[64 * column : 64 * (column + LANES)]
        for first in range(0, len(rows), 64 * LANES):
            words = min(LANES, (len(rows) - first + 63) // 64)
            _fill_squares(rules.ravel(), table.shape[1], first // 64, words, squares.ravel())
            for word in range(words):
                _transpose_square(squares[word])
                start = first + 64 * word
                for scene in range(min(64, len(rows) - start)):
                    store(rows[start + scene], column, load(squares[word], scene * LANES))


@helper
def _fill_squares(rules: Bits, width: int, first: int, words: int, squares: Bits) -> None:
    """Square w gets word `first + w` of each rule r: in its vector `r % 64`, lane `r // 64`."""
    count = len(rules) // width
    if count == 64 * LANES and words > _MOST_COPIED_WORDS and first + LANES <= width:
        aside = squares[LANES * _SQUARE :]
        for rule in range(64):
            _shuffle_twice(rules[rule * width + first :], 64 * width, aside, LANES)
            _shuffle_twice(aside, LANES, squares[rule * LANES :], _SQUARE)
        return
    for word in range(words):
        for rule in range(64 * LANES):
            place = word * _SQUARE + (rule & 63) * LANES + (rule >> 6)
            value = rules[np.uint64(rule * width + first + word)] if rule < count else ZERO
            squares[np.uint64(place)] = value


@inlined
def _shuffle_twice(source: Bits, apart: int, target: Bits, target_apart: int) -> None:
    """Riffle the words of 16 vectors twice. Four riffles make lane k of each into vector k."""
    for k in range(4):
        a, b = interleave(load(source, k * apart), load(source, (k + 8) * apart))
        c, d = interleave(load(source, (k + 4) * apart), load(source, (k + 12) * apart))
        a, c = interleave(a, c)
        b, d = interleave(b, d)
        store(target, 4 * k * target_apart, a)
        store(target, (4 * k + 1) * target_apart, c)
        store(target, (4 * k + 2) * target_apart, b)
        store(target, (4 * k + 3) * target_apart, d)


@inlined
def _transpose_square(square: Bits) -> None:
    """Transpose each lane of 64 vectors, by swapping ever smaller corners, two sizes a pass."""
    for half in (16, 4, 1):
        apart = half * LANES
        for block in range(0, 64 * LANES, 4 * apart):
            for line in range(block, block + apart, LANES):
                a, c = _swap(load(square, line), load(square, line + 2 * apart), 2 * half)
                b, d = _swap(load(square, line + apart), load(square, line + 3 * apart), 2 * half)
                a, b = _swap(a, b, half)
                c, d = _swap(c, d, half)
                store(square, line, a)
                store(square, line + apart, b)
                store(square, line + 2 * apart, c)
                store(square, line + 3 * apart, d)


@inlined
def _swap(upper: Vector, lower: Vector, half: int) -> tuple[Vector, Vector]:
    """In each run of `2 * half` bits, exchange the high half of one with the other's low half."""
    shift = np.uint64(half)
    low_halves = repeat(ALL // ((ONE << shift) + ONE))
    swapped = ((upper >> repeat(shift)) ^ lower) & low_halves
    return upper ^ (swapped << repeat(shift)), lower ^ swapped
