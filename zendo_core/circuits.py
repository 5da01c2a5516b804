"""Rules compiled for a world, and the scene arrays that they run on."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from zendo_core.definitions import world_of
from zendo_core.kernels import bits, layout
from zendo_core.kernels.labelling import BLOCK, fill_table, label_scenes
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bits, Bytes, Flags, Ints, Wires
from zendo_core.kernels.lowering import lower
from zendo_core.kernels.scanning import draw_scenes
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene, Vocabulary
from zendo_core.threads import for_ranges
from zendo_core.worlds import World

OUTPUT = bytes([layout.OUTPUT]).ljust(layout.INSTRUCTION_BYTES, b"\0")
_PADDING = bytes([NO_PIECE])


@dataclass(frozen=True, eq=False, slots=True)
class Circuit:
    """Some rules as one flat program, with an output a rule."""

    world: World
    program: Wires
    num_registers: int
    num_outputs: int

    @classmethod
    def of_rules(cls, rules: Sequence[Rule], world: World) -> Circuit:
        code = b"".join(rule.code.instructions + OUTPUT for rule in rules)
        return cls(world, *lower_code(code, world), len(rules))

    def table(self, planes: Bits, threads: int | None = 1) -> Bits:
        """For each rule, the bit set of the scenes that it labels positive."""
        table = empty_bit_sets(self.num_outputs, planes.shape[1])

        def fill(start: int, stop: int) -> None:
            fill_table(self.program, self.num_registers, planes, table, start, stop)

        for_ranges(fill, planes.shape[1], 9 * BLOCK, threads)
        return table

    def labels(self, scenes: Bytes) -> Flags:
        """The labels that a circuit of one rule gives."""
        masks = piece_masks(self.world.vocabulary)
        return label_scenes(self.program, self.num_registers, scenes, self.world.max_pieces, masks)

    def rows(self, scenes: Bytes, threads: int | None = 1) -> Bits:
        """For each scene, the bit set of the rules that label it positive."""
        table = self.table(planes_of(scenes, self.world), threads)
        rows = empty_bit_sets(len(scenes), layout.words_for(self.num_outputs))
        bits.transpose(table, rows)
        return rows


def lower_code(code: bytes, world: World) -> tuple[Wires, int]:
    instructions = np.frombuffer(code, np.uint8).reshape(-1, layout.INSTRUCTION_BYTES)
    return lower(instructions, world.max_pieces, len(world.vocabulary.values) + 1)


@cache
def piece_masks(vocabulary: Vocabulary) -> Ints:
    """What kernels know of a vocabulary, as `kernels.layout` describes it."""
    bit_of = {value: 1 << test for test, value in enumerate(vocabulary.values)}
    present = 1 << len(vocabulary.values)
    masks = np.zeros(NO_PIECE + 1, np.int64)
    for number, piece in enumerate(vocabulary.pieces):
        masks[number] = present + sum(bit_of[value] for value in piece)
    return masks


def planes_of(scenes: Bytes, world: World) -> Bits:
    """The planes of a scene array."""
    return bits.pack(scenes, world.max_pieces, piece_masks(world.vocabulary))


def draw_scene_array(seed: int, count: int, world: World) -> Bytes:
    """A scene array from the scene law. The seed is below 2 ** 63."""
    return draw_scenes(seed, count, world.max_pieces, len(world.vocabulary.pieces))


def scene_array(scenes: Iterable[bytes]) -> Bytes:
    """The scene array of scenes that their world has checked."""
    padded = bytearray().join([scene.ljust(SCENE_BYTES, _PADDING) for scene in scenes])
    return np.frombuffer(padded, np.uint8).reshape(-1, SCENE_BYTES)


def scene_from(row: Bytes, world: World) -> Scene:
    return world.vocabulary.scene(row.tobytes().rstrip(_PADDING))


def all_scenes(world: World) -> Bytes:
    """Every scene of a small world, smallest first."""
    pieces = range(len(world.vocabulary.pieces))
    scenes: list[tuple[int, ...]] = []
    for size in range(1, world.max_pieces + 1):
        if world.ordered:
            scenes += itertools.product(pieces, repeat=size)
        else:
            scenes += itertools.combinations_with_replacement(pieces, size)
    return scene_array(map(bytes, scenes))


def unpack(bit_sets: Bits, size: int) -> Flags:
    """Bit sets as Booleans, along the last axis."""
    return np.unpackbits(bit_sets.view(np.uint8), axis=-1, count=size, bitorder="little").view(bool)


def members(bit_set: Bits) -> Ints:
    return np.flatnonzero(unpack(bit_set, 64 * len(bit_set)))


def bit_set_of(flags: Flags) -> Bits:
    """Booleans as bit sets, along the last axis."""
    padded = np.zeros((*flags.shape[:-1], 64 * layout.words_for(flags.shape[-1])), bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def label(rule: Rule | str, scenes: Iterable[Scene], world: World | str) -> list[bool]:
    """The rule's label for each scene."""
    world = world_of(world)
    circuit = _circuit(rule if isinstance(rule, str) else rule.text, world)
    labels: list[bool] = circuit.labels(scene_array(map(world.check, scenes))).tolist()
    return labels


@lru_cache(maxsize=8192)
def _circuit(rule: str, world: World) -> Circuit:
    program, num_registers = lower_code(Rule.parse(rule, world).code.instructions + OUTPUT, world)
    return Circuit(world, program.copy(), num_registers, 1)  # the copy frees the lowering's slack


def random_scenes(world: World | str, count: int, seed: int = 0) -> list[Scene]:
    """Scenes from the scene law. A seed gives the same ones on every machine."""
    world = world_of(world)
    return [scene_from(row, world) for row in draw_scene_array(seed % 2**63, count, world)]
