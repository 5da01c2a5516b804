"""Walk every scene of a world, and draw scenes from the scene law.

Pieces that pass the same of a rule's tests are one *kind* to it, so only scenes of kinds are
walked, each standing for many. The order is by size and then lexicographic; where order means
nothing, only sorted scenes are visited. Stored counterexamples depend on this order.

Scenes are never packed one by one. The planes of all *tails* (the last few slots) are packed once,
and a word of scenes is one *head* (the other slots, constant across the word) with 64 tails.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels.bits import lowest_bit, pack, planes_a_slot, split_mix, spread
from zendo_core.kernels.gates.labelling import BLOCK, run_block
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import (
    MAX_PLACES,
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
_DONE = -1
"""In place of a word of tails: every head of this size has been visited."""


class Kinds(NamedTuple):
    """The kinds of piece. A kind is named by its first piece, which indexes these arrays."""

    following: Ints
    """The next kind, or 0 after the last."""
    sizes: Ints
    """How many pieces are of this kind."""


class Tails(NamedTuple):
    """Every way to fill the last few slots with kinds, in order."""

    scenes: Bytes
    planes: Bits
    first_after: Ints
    """For each kind that may end a head, the first tail that can follow it."""


class Block(NamedTuple):
    """The scenes that the program labels at one go. Each column is one word of 64 scenes."""

    registers: Bits
    heads: Bytes
    """Each column's head."""
    tail_words: Ints
    """Which word of the tails each column holds."""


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
    kinds = _kinds(piece_masks, tests)
    registers = empty_bit_sets(num_registers, BLOCK)
    registers[: 1 + slots * planes_a_slot(piece_masks)] = 0
    block = Block(registers, np.empty((BLOCK, MAX_PLACES), np.uint8), np.empty(BLOCK, np.int64))
    labels = np.empty((1, BLOCK), np.uint64)
    total = 0
    tail_size = 0
    tails = _tails(kinds.following, tail_size, ordered, piece_masks)
    for size in range(1, slots + 1):
        if len(tails.scenes) < _ENOUGH_TAILS:
            tail_size += 1
            tails = _tails(kinds.following, tail_size, ordered, piece_masks)
        scene = np.empty(size, np.uint8)
        head = np.zeros(size - tail_size, np.uint8)
        word = 0
        while word != _DONE:
            width, word = _fill(block, head, word, tails, kinds, piece_masks, tests, ordered)
            run_block(program, registers, width, labels, 0)
            positive = labels[0, :width]
            total += _add_up(positive, block, tails, kinds, slots, ordered, limit - total, scene)
            if total > limit:
                return total, scene
    return total, np.empty(0, np.uint8)


@kernel
def _kinds(piece_masks: Ints, tests: int) -> Kinds:
    num_pieces = 0
    while piece_masks[num_pieces]:
        num_pieces += 1
    following = np.zeros(num_pieces, np.int64)
    sizes = np.zeros(num_pieces, np.int64)
    for piece in range(num_pieces):
        kind = 0
        while (piece_masks[kind] ^ piece_masks[piece]) & tests:
            if not following[kind]:
                following[kind] = piece  # it is like no earlier piece, so it starts a kind
            kind = following[kind]
        sizes[kind] += 1
    return Kinds(following, sizes)


@kernel
def _tails(following: Ints, size: int, ordered: bool, piece_masks: Ints) -> Tails:
    scenes = np.empty((_count_scenes(following, size, ordered), size), np.uint8)
    first_after = np.zeros(len(following), np.int64)
    tail = np.zeros(size, np.uint8)
    for index in range(len(scenes)):
        for slot in range(size):
            scenes[index, slot] = tail[slot]
        if not ordered and index and tail[0] != scenes[index - 1, 0]:
            first_after[tail[0]] = index
        _advance(tail, following, ordered)
    return Tails(scenes, pack(scenes, size, piece_masks), first_after)


@helper
def _count_scenes(following: Ints, size: int, ordered: bool) -> int:
    """The sequences of kinds of this size; where order means nothing, the sorted ones."""
    num_kinds = 1
    for piece in range(len(following)):
        num_kinds += following[piece] > 0
    count = 1
    for slot in range(size):
        count = count * num_kinds if ordered else count * (num_kinds + slot) // (slot + 1)
    return count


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
def _fill(
    block: Block,
    head: Bytes,
    word: int,
    tails: Tails,
    kinds: Kinds,
    piece_masks: Ints,
    tests: int,
    ordered: bool,
) -> tuple[int, int]:
    """Fill the block, from this head and this word of tails onwards, and advance the head.

    Return the number of columns filled, and the word at which the next block starts.
    """
    num_words = (len(tails.scenes) + 63) // 64
    width = 0
    while word != _DONE and width < BLOCK:
        run = min(num_words - word, BLOCK - width)
        _load(block.registers, width, run, head, tails.planes, word, piece_masks, tests)
        for offset in range(run):
            block.tail_words[width + offset] = word + offset
            for slot in range(len(head)):
                block.heads[width + offset, slot] = head[slot]
        width += run
        word += run
        if word == num_words:
            has_next = _advance(head, kinds.following, ordered)
            word = tails.first_after[head[-1]] >> 6 if has_next else _DONE
    return width, word


@helper
def _load(
    registers: Bits,
    column: int,
    run: int,
    head: Bytes,
    tail_planes: Bits,
    word: int,
    piece_masks: Ints,
    tests: int,
) -> None:
    """Fill `run` columns of the planes that the program reads, with one head and its tails."""
    num_planes = planes_a_slot(piece_masks)
    size = len(head) + len(tail_planes) // num_planes
    presence = 1 << (num_planes - 1)
    planes_left = np.uint64(tests | presence)
    while planes_left:
        plane = lowest_bit(planes_left)
        planes_left &= planes_left - ONE
        for slot in range(size):
            target = registers[1 + slot * num_planes + plane, column:]
            if slot < len(head):
                constant = spread(piece_masks[head[slot]] >> plane & 1)
                for offset in range(run):
                    target[offset] = constant
            else:
                source = tail_planes[(slot - len(head)) * num_planes + plane, word:]
                for offset in range(run):
                    target[offset] = source[offset]


@helper
def _add_up(
    labels: Bits,
    block: Block,
    tails: Tails,
    kinds: Kinds,
    slots: int,
    ordered: bool,
    limit: int,
    scene: Bytes,
) -> int:
    """The weight of the block's positive scenes. Once past `limit`, it stops at `scene`."""
    head_size = len(scene) - tails.scenes.shape[1]
    total = 0
    for column in range(len(labels)):
        positives_left = labels[column]
        while positives_left:
            tail = block.tail_words[column] * 64 + lowest_bit(positives_left)
            positives_left &= positives_left - ONE
            if tail >= len(tails.scenes):
                break
            for slot in range(len(scene)):
                if slot < head_size:
                    scene[slot] = block.heads[column, slot]
                else:
                    scene[slot] = tails.scenes[tail, slot - head_size]
            total += _weight(scene, kinds.sizes, slots, ordered)
            if total > limit:
                return total
    return total


@helper
def _weight(scene: Bytes, kind_sizes: Ints, slots: int, ordered: bool) -> int:
    """The weight of all the scenes that this scene of kinds stands for."""
    num_pieces = len(kind_sizes)
    weight = 1
    for slot in range(slots):
        weight *= kind_sizes[scene[slot]] if slot < len(scene) else num_pieces
    return weight if ordered else weight * _orders(scene)


@helper
def _orders(scene: Bytes) -> int:
    """The number of distinct orders of a sorted scene, or 0 if it is not sorted."""
    permutations = 1
    symmetries = 1
    run = 1
    for slot in range(1, len(scene)):
        if scene[slot] < scene[slot - 1]:
            return 0  # a head's first word can hold tails that belong to an earlier head
        run = run + 1 if scene[slot] == scene[slot - 1] else 1
        permutations *= slot + 1
        symmetries *= run
    return permutations // symmetries


@kernel
def draw_scenes(seed: int, count: int, fewest: int, slots: int, num_pieces: int) -> Bytes:
    """Scenes from the scene law. A longer draw from one seed extends a shorter one."""
    scenes = np.full((count, SCENE_BYTES), NO_PIECE, np.uint8)
    num_sizes = np.uint64(slots - fewest + 1)
    for scene in range(count):
        digits = split_mix(seed, scene)
        size = digits % num_sizes + np.uint64(fewest)
        digits //= num_sizes
        for slot in range(size):
            scenes[scene, slot] = digits % np.uint64(num_pieces)
            digits //= np.uint64(num_pieces)
    return scenes
