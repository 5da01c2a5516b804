"""Walk every scene of a world, and draw scenes from the scene law.

Pieces that pass the same of a rule's tests are one *kind* to it, so only scenes of kinds are
walked, each standing for many. The order is by size and then lexicographic; where order means
nothing, only sorted scenes are visited. Stored counterexamples depend on this order.

Scenes are never packed one by one. The planes of all *tails* (the last few slots) are packed once,
and a word of scenes is one *head* (the other slots, constant across the word) with 64 tails.
"""

import numpy as np

from zendo_core.kernels.bits import lowest_bit, pack, planes_a_slot, split_mix, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.labelling import BLOCK, run_block
from zendo_core.kernels.layout import (
    MAX_PIECES,
    NO_PIECE,
    ONE,
    SCENE_BYTES,
    Bits,
    Bytes,
    Ints,
    Wires,
)
from zendo_core.kernels.vectors import empty_bit_sets

_ENOUGH_TAILS = 192


@kernel
def scan(
    program: Wires,
    num_registers: int,
    piece_masks: Ints,
    tests: int,
    slots: int,
    ordered: bool,
    limit: int,
) -> tuple[int, Bytes]:
    """Add up the weights of the scenes that a one-output program labels positive.

    Stop at the scene that takes the sum past `limit`, and return the sum and that scene, each
    piece the first of its kind. If none does, the scene is empty. A weight is a probability under
    the scene law, times `slots * pieces ** slots`.
    """
    following, multiplicity = _kinds(piece_masks, tests)
    num_planes = planes_a_slot(piece_masks)
    wanted = np.uint64(tests | 1 << (num_planes - 1))
    registers = empty_bit_sets(num_registers, BLOCK)
    registers[: 1 + slots * num_planes] = 0
    labels = np.empty((1, BLOCK), np.uint64)
    heads, tail_words = np.empty((BLOCK, MAX_PIECES), np.uint8), np.empty(BLOCK, np.int64)
    head, scene = np.empty(MAX_PIECES, np.uint8), np.empty(MAX_PIECES, np.uint8)
    total = tail_size = 0
    tails, planes, first_tail = _tails(following, tail_size, ordered, piece_masks)
    for size in range(1, slots + 1):
        if len(tails) < _ENOUGH_TAILS:
            tail_size += 1
            tails, planes, first_tail = _tails(following, tail_size, ordered, piece_masks)
        head_size, word, num_words = size - tail_size, 0, (len(tails) + 63) // 64
        head[:] = 0
        while word >= 0:
            width = 0
            while word >= 0 and width < BLOCK:
                run = min(num_words - word, BLOCK - width)
                _load(
                    registers,
                    width,
                    run,
                    wanted,
                    head[:head_size],
                    planes,
                    word,
                    piece_masks,
                    num_planes,
                )
                for _ in range(run):
                    for slot in range(head_size):
                        heads[width, slot] = head[slot]
                    tail_words[width] = word
                    width, word = width + 1, word + 1
                if word == num_words:
                    more = _advance(head[:head_size], following, ordered)
                    word = first_tail[head[head_size - 1]] >> 6 if more else -1
            run_block(program, registers, width, labels, 0)
            for column in range(width):
                positive = labels[0, column]
                while positive:
                    tail = tail_words[column] * 64 + lowest_bit(positive)
                    positive &= positive - ONE
                    if tail >= len(tails):
                        break
                    for slot in range(size):
                        in_head = slot < head_size
                        scene[slot] = (
                            heads[column, slot] if in_head else tails[tail, slot - head_size]
                        )
                    total += _weight(scene[:size], multiplicity, slots, ordered)
                    if total > limit:
                        return total, scene[:size]
    return total, scene[:0]


@kernel
def _kinds(piece_masks: Ints, tests: int) -> tuple[Ints, Ints]:
    """For a kind's first piece: the next kind's (0 at the end), and the kind's size."""
    num_pieces = 0
    while piece_masks[num_pieces]:
        num_pieces += 1
    following = np.zeros(num_pieces, np.int64)
    multiplicity = np.zeros(num_pieces, np.int64)
    for piece in range(num_pieces):
        kind = 0
        while (piece_masks[kind] ^ piece_masks[piece]) & tests:
            if not following[kind]:
                following[kind] = piece  # it is like no earlier piece, so it starts a kind
            kind = following[kind]
        multiplicity[kind] += 1
    return following, multiplicity


@kernel
def _tails(
    following: Ints, size: int, ordered: bool, piece_masks: Ints
) -> tuple[Bytes, Bits, Ints]:
    """All scenes of this size, their planes, and the first that may follow each kind."""
    kinds, count = 1, 1
    for piece in range(len(following)):
        kinds += following[piece] > 0
    for slot in range(size):
        count = count * kinds if ordered else count * (kinds + slot) // (slot + 1)
    tails, tail = np.empty((count, size), np.uint8), np.zeros(size, np.uint8)
    first_tail = np.zeros(len(following), np.int64)
    for index in range(count):
        for slot in range(size):
            tails[index, slot] = tail[slot]
        if not ordered and index and tail[0] != tails[index - 1, 0]:
            first_tail[tail[0]] = index
        _advance(tail, following, ordered)
    return tails, pack(tails, size, piece_masks), first_tail


@helper
def _advance(scene: Bytes, following: Ints, ordered: bool) -> bool:
    """Step to the next scene of the same size, if there is one."""
    for slot in range(len(scene) - 1, -1, -1):
        if following[scene[slot]]:
            scene[slot] = following[scene[slot]]
            for later in range(slot + 1, len(scene)):
                scene[later] = 0 if ordered else scene[slot]
            return True
    return False


@helper
def _load(
    registers: Bits,
    column: int,
    run: int,
    wanted: np.uint64,
    head: Bytes,
    planes: Bits,
    word: int,
    piece_masks: Ints,
    num_planes: int,
) -> None:
    """Fill `run` columns of the planes that the program reads, with one head and its tails."""
    while wanted:
        plane = lowest_bit(wanted)
        wanted &= wanted - ONE
        for slot in range(len(head) + len(planes) // num_planes):
            target = registers[1 + slot * num_planes + plane, column:]
            if slot < len(head):
                constant = spread(piece_masks[head[slot]] >> plane & 1)
                for offset in range(run):
                    target[offset] = constant
            else:
                source = planes[(slot - len(head)) * num_planes + plane, word:]
                for offset in range(run):
                    target[offset] = source[offset]


@helper
def _weight(scene: Bytes, multiplicity: Ints, slots: int, ordered: bool) -> int:
    weight = orders = symmetries = repeats = 1
    for slot in range(slots):
        weight *= multiplicity[scene[slot]] if slot < len(scene) else len(multiplicity)
    if ordered:
        return weight
    for slot in range(1, len(scene)):
        if scene[slot] < scene[slot - 1]:
            return 0  # a head's first word can hold tails that belong to an earlier head
        repeats = repeats + 1 if scene[slot] == scene[slot - 1] else 1
        orders, symmetries = orders * (slot + 1), symmetries * repeats
    return weight * (orders // symmetries)


@kernel
def draw_scenes(seed: int, count: int, slots: int, num_pieces: int) -> Bytes:
    """Scenes from the scene law. A longer draw from one seed extends a shorter one."""
    scenes = np.full((count, SCENE_BYTES), NO_PIECE, np.uint8)
    for scene in range(count):
        digits = split_mix(seed, scene)
        size, digits = digits % np.uint64(slots) + ONE, digits // np.uint64(slots)
        for slot in range(size):
            scenes[scene, slot] = digits % np.uint64(num_pieces)
            digits //= np.uint64(num_pieces)
    return scenes
