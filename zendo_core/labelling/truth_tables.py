"""A rule's label for every scene of a tabulated world, which is one with places or numbers.

Gates do no arithmetic. A comparison of numeric terms is a *leaf*: its terms are computed on arrays
of the narrowest integers that hold them, and the gates read its result as one more plane.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zendo_core.definitions import World
from zendo_core.kernels import layout
from zendo_core.kernels.gates.labelling import fill_table
from zendo_core.kernels.gates.lowering import lower
from zendo_core.kernels.layout import NO_PIECE, Bits, Bytes, Flags, Ints, Wires
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.scene_arrays import all_scenes, num_distinct, planes_of, slot_values
from zendo_core.rules import tree
from zendo_core.rules.compiler import COMPARE, OUTPUT, Code, Leaf, compile_formula
from zendo_core.rules.rule import Rule

Integers = NDArray[np.signedinteger[Any]]
Source = Callable[[Bytes, World, str], Wires]


@functools.lru_cache(maxsize=4096)
def truth_table(rule: Rule, world: World) -> Bits:
    """The bit set of the scenes, as `all_scenes` lists them, that a valid rule is true of."""
    table = listing_of(world).run(rule.code)
    table.flags.writeable = False
    return table


class Listing:
    """All the scenes of a tabulated world, in the forms that rules are evaluated on."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.scenes = all_scenes(world)
        self._planes = planes_of(self.scenes, world)
        self._present = np.ascontiguousarray(self.scenes.T[: world.max_pieces] != NO_PIECE)
        self._column = functools.cache(self._compute_column)

    @functools.cached_property
    def weights(self) -> Ints:
        """Each scene's probability under the scene law, times the world's `total_weight`."""
        world = self.world
        sizes = self._present.sum(axis=0)
        weights: Ints = len(world.vocabulary.pieces) ** (world.max_pieces - sizes)
        if not world.ordered:
            weights *= [_orders(scene) for scene in self.scenes.tolist()]
        return weights

    def flags(self, table: Bits) -> Flags:
        """A truth table as Booleans."""
        count = len(self.scenes)
        return np.unpackbits(table.view(np.uint8), count=count, bitorder="little").view(bool)

    def run(self, code: Code) -> Bits:
        """The truth table of some code."""
        slots = self.world.max_pieces
        num_leaves = sum(slots**leaf.depth for leaf in code.leaves)
        planes = np.zeros((len(self._planes) + num_leaves, self._planes.shape[1]), np.uint64)
        planes[: len(self._planes)] = self._planes
        truths = itertools.chain.from_iterable(map(self._truths, code.leaves))
        for plane, truth in zip(planes[len(self._planes) :].view(np.uint8), truths, strict=True):
            packed = np.packbits(truth, bitorder="little")
            plane[: len(packed)] = packed
        instructions = np.frombuffer(code.instructions + OUTPUT, np.uint8)
        program, num_registers = lower(
            instructions.reshape(-1, layout.INSTRUCTION_BYTES),
            slots,
            len(self._planes) // slots,
            num_leaves,
        )
        table = empty_bit_sets(1, planes.shape[1])
        fill_table(program, num_registers, planes, table)
        labels: Bits = table[0]
        return labels

    def _truths(self, leaf: Leaf) -> Iterator[Flags]:
        """The leaf's labels under each assignment of its scope, the innermost variable fastest."""
        formula = leaf.formula
        if isinstance(formula, tree.Parity):
            remainder = tree.Arithmetic("mod", (formula.number, 2))
            formula = tree.Comparison("=", remainder, int(formula.op == "odd"))
        ranges = self.world.vocabulary.numbers
        largest = max(tree.magnitude(formula.left, ranges), tree.magnitude(formula.right, ranges))
        width = np.min_scalar_type(-largest - 1)
        for assignment in itertools.product(range(self.world.max_pieces), repeat=leaf.depth):
            slots = {
                name: variable - layout.PLACE if variable >= layout.PLACE else assignment[variable]
                for name, variable in leaf.scope.items()
            }
            left = self._term(formula.left, slots, width)
            truth = COMPARE[formula.op](left, self._term(formula.right, slots, width))
            yield np.full(len(self.scenes), truth) if isinstance(truth, bool) else truth

    def _term(self, number: tree.Number, slots: dict[str, int], width: np.dtype[Any]) -> Any:
        """A term's value in each scene; or one integer, if it has the same in all."""
        if isinstance(number, tree.Value):
            return self._column(slot_values, number.attribute, width)[slots[number.variable]]
        if isinstance(number, tree.Count):
            return self._count(number, slots, width)
        if isinstance(number, tree.Distinct):
            return self._column(num_distinct, number.attribute, width)
        if isinstance(number, int):
            return number
        first = self._term(number.operands[0], slots, width)
        if number.op == "abs":
            return abs(first)
        second = self._term(number.operands[1], slots, width)
        match number.op:
            case "+":
                return first + second
            case "-":
                return first - second
            case "*":
                return first * second
        # NumPy vectorises `//` but not `%`. If the product wraps around, the difference wraps back.
        return first & 1 if second == 2 else first - first // second * second

    def _count(self, count: tree.Count, slots: dict[str, int], width: np.dtype[Any]) -> Integers:
        total = np.zeros(len(self.scenes), width)
        scope = {name: layout.PLACE + slot for name, slot in slots.items()}
        for slot, is_present in enumerate(self._present):
            own = {**scope, count.variable: layout.PLACE + slot}
            body = self.run(compile_formula(count.body, self.world.vocabulary, own))
            total += self.flags(body) & is_present
        return total

    def _compute_column(self, source: Source, attribute: str, width: np.dtype[Any]) -> Integers:
        return source(self.scenes, self.world, attribute).astype(width)


listing_of = functools.cache(Listing)


def _orders(scene: list[int]) -> int:
    """In how many distinct orders the pieces of a scene array's row can be drawn."""
    pieces = [piece for piece in scene if piece != NO_PIECE]
    repeats = [math.factorial(pieces.count(piece)) for piece in set(pieces)]
    return math.factorial(len(pieces)) // math.prod(repeats)
