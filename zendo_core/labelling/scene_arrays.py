"""Scenes in the forms that kernels take. `kernels.layout` describes each form."""

import functools
import itertools
import math
import operator
from collections.abc import Iterable

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels import bits, numbering
from zendo_core.kernels.gates.scanning import draw_scenes
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bits, Bytes, Ints, Wires
from zendo_core.scenes import Scene, Vocabulary

_BYTES = bytes(range(256))
_PADDING = bytes([NO_PIECE])


def scene_array(scenes: Iterable[bytes]) -> Bytes:
    """The scene array of scenes that their world has checked."""
    padded = bytearray().join([scene.ljust(SCENE_BYTES, _PADDING) for scene in scenes])
    return np.frombuffer(padded, np.uint8).reshape(-1, SCENE_BYTES)


def checked_scene_array(scenes: Iterable[Scene], world: World) -> Bytes:
    """The scene array of a caller's scenes, if the world has them."""
    listed = list(scenes)
    array = _array_if_held(listed, world)
    return scene_array(map(world.check, listed)) if array is None else array


def _array_if_held(scenes: list[Scene], world: World) -> Bytes | None:
    """The scene array if `world.holds` every scene, found without a Python call for each."""
    if operator.countOf(map(type, scenes), type(world.vocabulary.scene(b""))) < len(scenes):
        return None
    try:
        sizes = bytes(map(len, scenes))
    except ValueError:  # a scene has over 255 pieces
        return None
    pieces = b"".join(scenes)
    has_unknown_piece = pieces.translate(None, _BYTES[: len(world.vocabulary.pieces)])
    if has_unknown_piece or sizes.translate(None, bytes(world.sizes)):
        return None
    return numbering.spread_out(pieces, sizes)


def scene_from(row: Bytes, world: World) -> Scene:
    return world.vocabulary.scene(row.tobytes().rstrip(_PADDING))


def draw_scene_array(seed: int, count: int, world: World) -> Bytes:
    """A scene array from the scene law. The seed is below 2 ** 63."""
    return draw_scenes(seed, count, world.sizes[0], world.max_pieces, len(world.vocabulary.pieces))


def all_scenes(world: World) -> Bytes:
    """Every scene of a small world, smallest first and then in lexicographic order."""
    pieces = range(len(world.vocabulary.pieces))
    scenes: list[tuple[int, ...]] = []
    for size in world.sizes:
        if world.ordered:
            scenes += itertools.product(pieces, repeat=size)
        else:
            scenes += itertools.combinations_with_replacement(pieces, size)
    return scene_array(map(bytes, scenes))


def scene_numbers(scenes: Bytes, world: World) -> Ints:
    """Each checked scene's place in `all_scenes(world)`."""
    return numbering.number_scenes(scenes, _numbering_terms(world), world.ordered)


@functools.cache
def _numbering_terms(world: World) -> Ints:
    """`terms[size, slot, piece]`. The scenes that follow one differ from it first in some slot.

    So its place is that of the last scene of its size, less the scenes that follow it: for each
    slot, those that match it up to there and then have a higher piece.
    """
    num_pieces = len(world.vocabulary.pieces)
    terms = np.zeros((world.max_pieces + 1, world.max_pieces, NO_PIECE + 1), np.int64)

    def endings(length: int, choices: int) -> int:
        """The ways to fill the last `length` slots, the first with one of the highest pieces."""
        if world.ordered:
            return int(choices * num_pieces ** (length - 1))
        return math.comb(choices + length - 1, length)

    last = -1
    for size in world.sizes:
        last += endings(size, num_pieces)
        for slot, piece in itertools.product(range(size), range(num_pieces)):
            terms[size, slot, piece] = -endings(size - slot, num_pieces - 1 - piece)
        terms[size, 0, :num_pieces] += last
    return terms


@functools.cache
def piece_masks(vocabulary: Vocabulary) -> Ints:
    """What kernels know of a vocabulary: the tests that each piece passes."""
    bit_of = {value: 1 << test for test, value in enumerate(vocabulary.values)}
    present = 1 << len(vocabulary.values)
    masks = np.zeros(NO_PIECE + 1, np.int64)
    masks[: len(vocabulary.pieces)] = present
    for attribute in vocabulary.attributes:
        values = vocabulary.values_of(attribute)
        masks[: len(values)] += [bit_of[value] for value in values]
    return masks


@functools.cache
def piece_values(vocabulary: Vocabulary, attribute: str) -> Wires:
    """Each piece's number, or the position of its word. Any other byte has that of piece 0."""
    values = vocabulary.values_of(attribute)
    if words := vocabulary.attributes.get(attribute):
        values = list(map(words.index, values))
    return np.array(values + values[:1] * (NO_PIECE + 1 - len(values)), np.int32)


def slot_values(scenes: Bytes, world: World, attribute: str) -> Wires:
    """For each slot, the attribute's `piece_values` in each scene."""
    pieces = np.ascontiguousarray(scenes.T[: world.max_pieces])
    return piece_values(world.vocabulary, attribute)[pieces]


def num_distinct(scenes: Bytes, world: World, attribute: str) -> Wires:
    """How many of the attribute's values each scene holds."""
    values = slot_values(scenes, world, attribute)
    total = np.zeros(len(scenes), np.int32)
    for slot, own in enumerate(values):
        total += (scenes[:, slot] != NO_PIECE) & (values[:slot] != own).all(axis=0)
    return total


def planes_of(scenes: Bytes, world: World) -> Bits:
    return bits.pack(scenes, world.max_pieces, piece_masks(world.vocabulary))
