"""Rules compiled for a world, and the labels that they give to scenes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from zendo_core.checks import checked_seed, whole_number
from zendo_core.definitions import World, world_of
from zendo_core.kernels import bits, layout
from zendo_core.kernels.gates.labelling import fill_table, label_scenes
from zendo_core.kernels.gates.lowering import lower
from zendo_core.kernels.layout import Bits, Bytes, Flags, Wires
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.scene_arrays import (
    checked_scene_array,
    draw_scene_array,
    piece_masks,
    planes_of,
    scene_array,
    scene_from,
    scene_numbers,
)
from zendo_core.labelling.truth_tables import truth_table
from zendo_core.rules.compiler import OUTPUT
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene

_SCENES_AT_ONCE = 2048
"""So few that their table is still in cache when it is transposed."""


@dataclass(frozen=True, eq=False, slots=True)
class Circuit:
    """Some rules as one flat program, with an output for each rule."""

    world: World
    program: Wires
    num_registers: int
    num_outputs: int

    @classmethod
    def of_rules(cls, rules: Sequence[Rule], world: World) -> Circuit:
        """Compile rules that are valid in the world. They share the gates that they can."""
        # Rules about the same tests share most. Side by side, they hold few registers at a time.
        order = sorted(range(len(rules)), key=lambda k: rules[k].code.tests)
        code = b"".join(rules[k].code.instructions + OUTPUT for k in order)
        program, num_registers = lower_code(code, world)
        program = program.copy()  # it was a view of a much larger array
        is_output = program[:, 0] < 0
        program[is_output, 0] = np.invert(order)
        return cls(world, program, num_registers, len(rules))

    def table(self, planes: Bits) -> Bits:
        """For each rule, the bit set of the scenes that it labels positive."""
        table = empty_bit_sets(self.num_outputs, planes.shape[1])
        fill_table(self.program, self.num_registers, planes, table)
        return table

    def labels(self, scenes: Bytes) -> Flags:
        """The label that a circuit of one rule gives to each scene."""
        masks = piece_masks(self.world.vocabulary)
        return label_scenes(self.program, self.num_registers, scenes, self.world.max_pieces, masks)

    def rows(self, scenes: Bytes) -> Bits:
        """For each scene, the bit set of the rules that label it positive."""
        rows = empty_bit_sets(len(scenes), layout.words_for(self.num_outputs))
        for first in range(0, len(scenes), _SCENES_AT_ONCE):
            part = slice(first, first + _SCENES_AT_ONCE)
            bits.transpose(self.table(planes_of(scenes[part], self.world)), rows[part])
        return rows


@dataclass(frozen=True, eq=False, slots=True)
class Lookup:
    """What stands for a `Circuit` in a tabulated world: the rules' truth tables."""

    world: World
    truths: Bits

    def table(self, planes: Bits) -> Bits:
        """As a circuit's, for the planes of all the world's scenes."""
        return self.truths

    def labels(self, scenes: Bytes) -> Flags:
        labels: Flags = self._flags(scenes)[0]
        return labels

    def rows(self, scenes: Bytes) -> Bits:
        rows = empty_bit_sets(len(scenes), layout.words_for(len(self.truths)))
        for first in range(0, len(scenes), _SCENES_AT_ONCE):
            part = slice(first, first + _SCENES_AT_ONCE)
            rows[part] = bit_set_of(self._flags(scenes[part]).T)
        return rows

    def _flags(self, scenes: Bytes) -> Flags:
        """`[rule, scene]`. An empty row of the scene array is false, as it is for gates."""
        byte, bit = np.divmod(scene_numbers(scenes, self.world), 8)
        masks = (scenes[:, 0] != layout.NO_PIECE) << bit
        flags: Flags = self.truths.view(np.uint8).take(byte, axis=1) & masks.astype(np.uint8) != 0
        return flags


def compiled(rules: Sequence[Rule], world: World) -> Circuit | Lookup:
    """What labels scenes by rules that are valid in the world."""
    if not world.is_tabulated:
        return Circuit.of_rules(rules, world)
    truths = empty_bit_sets(len(rules), layout.words_for(world.num_scenes))
    for row, rule in zip(truths, rules, strict=True):
        row[:] = truth_table(rule, world)
    return Lookup(world, truths)


def lower_code(code: bytes, world: World) -> tuple[Wires, int]:
    """The program for some rules' code, and the number of registers that it needs."""
    instructions = np.frombuffer(code, np.uint8).reshape(-1, layout.INSTRUCTION_BYTES)
    planes_a_slot = len(world.vocabulary.values) + 1
    return lower(instructions, world.max_pieces, planes_a_slot, 0)


def unpack(bit_sets: Bits, size: int) -> Flags:
    """Bit sets as Booleans, along the last axis."""
    return np.unpackbits(bit_sets.view(np.uint8), axis=-1, count=size, bitorder="little").view(bool)


def is_member(index: int, bit_set: Bits) -> bool:
    """Whether a bit set holds this number, which may be out of its range."""
    word, bit = divmod(index, 64)
    return 0 <= word < len(bit_set) and bool(int(bit_set[word]) >> bit & 1)


def bit_set_of(flags: Flags) -> Bits:
    """Booleans as bit sets, along the last axis."""
    padded = np.zeros((*flags.shape[:-1], 64 * layout.words_for(flags.shape[-1])), bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def label(rule: Rule | str, scenes: Iterable[Scene], world: World | str) -> list[bool]:
    """Say whether a rule is true of each of some scenes. Many cost little more than one.

    Example:
        >>> scenes = [Scene.parse("red block small flat"), Scene.parse("blue wedge large flat")]
        >>> label("(exists x (= (color x) RED))", scenes, "basic")
        [True, False]
    """
    world = world_of(world)
    circuit = _labeller(rule.text if isinstance(rule, Rule) else rule, world)
    labels: list[bool] = circuit.labels(checked_scene_array(list(scenes), world)).tolist()
    return labels


def label_one(rule: str, scene: Scene, world: World) -> bool:
    """`label` for a single scene, which is what each turn of a game needs."""
    return bool(_labeller(rule, world).labels(scene_array([world.check(scene)]))[0])


@lru_cache(maxsize=4096)
def _labeller(rule: str, world: World) -> Circuit | Lookup:
    return compiled([Rule.parse(rule, world)], world)


def random_scenes(world: World | str, count: int, seed: int = 0) -> list[Scene]:
    """Draw scenes from the scene law: each size is equally likely, and then each piece.

    A seed gives the same scenes on every machine, and a longer draw extends a shorter one.
    """
    world = world_of(world)
    drawn = draw_scene_array(checked_seed(seed), whole_number(count, "count", least=0), world)
    return [scene_from(row, world) for row in drawn]
