"""The scenes on which a language's formulas are told apart, and their evaluation on any scenes."""

from __future__ import annotations

import functools
import hashlib
import itertools

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels.language import formulas, hashing
from zendo_core.kernels.language.formulas import Stage
from zendo_core.kernels.language.nodes import Nodes
from zendo_core.kernels.language.planning import Plan, Units, make_plan
from zendo_core.kernels.layout import (
    LANES,
    MAX_BINDERS,
    MAX_PLACES,
    NO_PIECE,
    SCENE_BYTES,
    Bits,
    Bytes,
    Wires,
    words_for,
)
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.circuits import compiled
from zendo_core.labelling.scene_arrays import all_scenes, num_distinct, planes_of, slot_values
from zendo_core.rules.rule import Rule
from zendo_core.threads import for_ranges

POOL_SCENES = 32768
"""The pool of a world whose scenes are too many to list."""

_CHANCES_OF_COPYING = np.array([0, 0, 128, 192, 230, 256])
"""In 256ths. A scene draws one for each attribute: that a piece takes an earlier piece's value."""
_ROOTS_A_THREAD = 4096
_CHUNK_UNITS = 2048
"""A chunk has this many roots, over the units of a root's child. Measured: about 0.6 MB."""
_MOST_NARROW_WORDS = 5
_NO_SALTS = np.empty(0, np.uint64)


class Pool:
    """Every scene of a small world, or a fixed sample of a large one; smallest first."""

    def __init__(self, world: World, scenes: Bytes | None = None) -> None:
        """`scenes` are those of an earlier pool of this world, which spares drawing them."""
        if scenes is None:
            scenes = all_scenes(world) if world.is_small else _sample(world)
        self.world = world
        self.scenes = scenes
        self.stage = stage_of(self.scenes, world)
        units = world.max_pieces**MAX_BINDERS
        self._salts = empty_bit_sets(1, units * self.stage.words)[0]
        self._salts[:] = _noise("salts", self._salts.nbytes).view("<u8")

    def keys(self, nodes: Nodes, roots: Nodes, scope: int, threads: int | None) -> Bits:
        """A hash of what each root says of every scene, and every place of `scope` variables."""
        keys = np.empty(len(roots), np.uint64)

        def work(first: int, stop: int) -> None:
            sums = empty_bit_sets(min(_ROOTS_A_THREAD, stop - first), LANES)
            for start in range(first, stop, _ROOTS_A_THREAD):
                part = slice(start, min(start + _ROOTS_A_THREAD, stop))
                plan = plan_of(nodes, roots[part], self.world, self.stage.words)
                sums.fill(0)
                formulas.evaluate(plan, self.stage, self._salts, scope, sums)
                hashing.fold(sums, keys[part])

        for_ranges(work, len(roots), _ROOTS_A_THREAD, threads)
        return keys

    def labels(self, rule: Rule) -> Bits:
        """The bit set of the scenes that a rule labels positive."""
        planes = self.stage.planes.reshape(-1, self.stage.words)
        labels: Bits = compiled([rule], self.world).table(planes)[0]
        return labels

    def key(self, rule: Rule) -> int:
        """The hash that `keys` gives to the formulas that label the pool as this rule does."""
        sums = empty_bit_sets(1, LANES)
        key = np.empty(1, np.uint64)
        hashing.sum_labels(self.labels(rule), self._salts, sums[0])
        hashing.fold(sums, key)
        return int(key[0])


def stage_of(scenes: Bytes, world: World) -> Stage:
    """A scene array of at least one scene, ready for `fill_table`."""
    planes = planes_of(scenes, world)
    aligned = empty_bit_sets(*planes.shape)
    aligned[:] = planes
    sizes = np.count_nonzero(scenes != NO_PIECE, axis=1)
    slots = np.maximum.reduceat(sizes, np.arange(0, len(scenes), 64 * LANES))
    planes_a_slot = len(world.vocabulary.values) + 1
    columns = columns_of(scenes, world, planes.shape[1])
    return Stage(aligned.ravel(), columns, planes.shape[1], planes_a_slot, slots, *_unit_tables())


def columns_of(scenes: Bytes, world: World, words: int) -> Wires | None:
    """Flat rows of integers: each numeric attribute on each slot, and then each `distinct`."""
    vocabulary = world.vocabulary
    if not vocabulary.is_numeric:
        return None
    rows = [row for name in vocabulary.numbers for row in slot_values(scenes, world, name)]
    rows += [num_distinct(scenes, world, name) for name in vocabulary.names]
    columns = np.zeros((len(rows), 64 * words), np.int32)
    columns[:, : len(scenes)] = rows
    return columns.ravel()


def width_for(num_scenes: int) -> int:
    """The words in a row of a table. Under `LANES` of them call for a narrow plan."""
    words = -(-num_scenes // 64)
    return words if words <= _MOST_NARROW_WORDS else words_for(num_scenes)


def plan_of(nodes: Nodes, roots: Nodes, world: World, width: int) -> Plan:
    """How to evaluate some roots on so many words of scenes."""
    bundle = LANES if width < LANES else 1
    slots = world.max_pieces
    return make_plan(nodes, roots, slots, bundle, bundle * _CHUNK_UNITS // slots)


def fill_table(plan: Plan, stage: Stage, table: Bits) -> None:
    """Write for each root of a plan the bit set of the stage's scenes that it is true of."""
    formulas.evaluate(plan, stage, _NO_SALTS, 0, table)


@functools.cache
def _unit_tables() -> tuple[Units, Units]:
    """`Stage.unit_of` and `Stage.last_slot`."""
    sets = 1 << MAX_BINDERS
    units = np.arange(MAX_PLACES**MAX_BINDERS)
    unit_of = np.zeros((MAX_PLACES + 1, sets, sets, len(units)), np.uint16)
    last_slot = np.zeros((MAX_PLACES + 1, len(units)), np.uint16)
    for slots in range(1, MAX_PLACES + 1):
        digits = [units // slots**place % slots for place in range(MAX_BINDERS)]
        last_slot[slots] = np.max(digits, axis=0)
        for free, fewer in itertools.product(range(sets), repeat=2):
            variables = [variable for variable in range(MAX_BINDERS) if free >> variable & 1]
            kept = [digits[k] for k, variable in enumerate(variables) if fewer >> variable & 1]
            unit_of[slots, free, fewer] = sum(each * slots**k for k, each in enumerate(kept))
    return unit_of, last_slot


def _sample(world: World) -> Bytes:
    """Scenes whose pieces are often alike.

    Under the scene law, five pieces are hardly ever all red and all flat, so it would merge most
    rules that speak of all pieces. Here each size has as many draws, and the smallest run out.
    """
    draws = np.concatenate(
        [_alike(world, size, 4 * POOL_SCENES) for size in range(1, world.max_pieces + 1)], axis=1
    ).reshape(-1, SCENE_BYTES)
    if not world.ordered:
        draws.sort(axis=1)
    _, firsts = np.unique(draws.view(np.uint64), return_index=True)
    scenes = draws[np.sort(firsts)[:POOL_SCENES]]
    return scenes[np.argsort(np.count_nonzero(scenes != NO_PIECE, axis=1), kind="stable")]


def _alike(world: World, size: int, count: int) -> Bytes:
    scenes = np.full((count, SCENE_BYTES), NO_PIECE, np.uint8)
    scenes[:, :size] = 0
    for number, values in enumerate(world.vocabulary.fields.values()):
        noise = _noise(f"{size} {number}", (3 * size + 1) * count).reshape(-1, count)
        chances = _CHANCES_OF_COPYING[noise[-1] % len(_CHANCES_OF_COPYING)]
        drawn = noise[:size] % np.uint8(len(values))
        for slot in range(1, size):
            earlier = drawn[noise[size + slot] % slot, np.arange(count)]
            drawn[slot] = np.where(noise[2 * size + slot] < chances, earlier, drawn[slot])
        scenes[:, :size] = scenes[:, :size] * len(values) + drawn.T
    return scenes


def _noise(name: str, count: int) -> Bytes:
    """Random bytes that are the same on every machine."""
    return np.frombuffer(hashlib.shake_128(name.encode()).digest(count), np.uint8)
