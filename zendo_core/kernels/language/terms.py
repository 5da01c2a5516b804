"""The steps of a plan that compute with integers, which only a numeric game's language has.

Formulas are bit-sliced, but terms are not: a unit of a term is one int32 for each scene of the
block, in the same registers. Comparing two terms gives bits again.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels.bits import spread
from zendo_core.kernels.jit import helper, inlined
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.nodes import Node, Nodes
from zendo_core.kernels.language.planning import OUTCOMES, Group, Run, Units, slots_of, units_of
from zendo_core.kernels.layout import LANES, ONE, Bits, Wires
from zendo_core.kernels.vectors import exceeds, odd_ones


class Integers(NamedTuple):
    """A block of scenes, as terms see it."""

    registers: Bits
    present: Bits
    values: Wires
    """The registers, as int32."""
    orders: Bits
    """Room for the words of scenes where one term is less than another, and where greater."""
    columns: Wires
    """From the block's first scene on: a row of `row_length` for each number of each slot."""
    row_length: int
    slots: int
    words: int
    """Of 64 scenes."""


@helper
def run_terms(group: Group, run: Run, leaves: Nodes, unit_of: Units, block: Integers) -> None:
    """Work out steps that are terms, or that read them."""
    kind = group["op"]
    if kind == op.NUMERAL or kind == op.COLUMN:
        for step in range(run.steps):
            _leaf(leaves[run.lefts[step]], _term_place(group, run, step, block), block)
        return
    for unit in range(units_of(group["free"], block.slots)):
        if kind == op.TALLY:
            _tally(group, run, unit, block)
        elif kind == op.ODD_TERM:
            _odd(group, run, unit, block)
        else:
            left_unit = unit_of[group["left_free"], unit]
            right_unit = unit_of[group["right_free"], unit]
            if kind == op.COMPARE:
                _compare(group, run, unit, left_unit, right_unit, block)
            else:
                _arithmetic(group, run, unit, left_unit, right_unit, block)


@inlined
def _term_place(group: Group, run: Run, step: int, block: Integers) -> int:
    place: int = run.place + step * group["spacing"] * block.words // LANES
    return place


@inlined
def _truth_place(group: Group, run: Run, step: int, unit: int, block: Integers) -> int:
    """A formula's words lie side by side. Those of a bundle of formulas fill a vector."""
    vector, lane = divmod(step * block.words, LANES)
    place: int = run.place + vector * group["spacing"] + unit * LANES + lane
    return place


@inlined
def _start(block: Integers, place: int, unit: int) -> int:
    """Where a unit of the term at this place begins among the `values`."""
    return 2 * np.int64(place) + unit * 64 * block.words  # type: ignore[return-value]


@inlined
def _leaf(leaf: Node, place: int, block: Integers) -> None:
    if leaf["op"] == op.NUMERAL:
        block.values[_start(block, place, 0) :][: 64 * block.words] = leaf["first"]
        return
    for unit, slot in enumerate(slots_of(leaf, 0, block.slots)):
        column = block.columns[(leaf["first"] + slot) * block.row_length :]
        out = block.values[_start(block, place, unit) :]
        for scene in range(64 * block.words):
            out[scene] = column[scene]


@inlined
def _tally(group: Group, run: Run, unit: int, block: Integers) -> None:
    is_bound = group["left_free"] != group["free"]
    stride = units_of(group["free"], block.slots) if is_bound else 0
    for step in range(run.steps):
        out = block.values[_start(block, _term_place(group, run, step, block), unit) :]
        out[: 64 * block.words] = 0
        for slot in range(block.slots):
            body = block.registers[run.lefts[step] + (unit + slot * stride) * LANES :]
            for word in range(block.words):
                holds = body[word] & block.present[slot * LANES + word]
                counts = out[64 * word :]
                for bit in range(64):
                    counts[bit] += np.int32(holds >> np.uint64(bit) & ONE)


@inlined
def _odd(group: Group, run: Run, unit: int, block: Integers) -> None:
    for step in range(run.steps):
        place = _truth_place(group, run, step, unit, block)
        numbers = block.values[_start(block, run.lefts[step], unit) :]
        for word in range(block.words):
            block.registers[place + word] = odd_ones(numbers, 64 * word) ^ spread(group["negated"])


@inlined
def _arithmetic(
    group: Group, run: Run, unit: int, left_unit: int, right_unit: int, block: Integers
) -> None:
    kind = group["op"]
    for step in range(run.steps):
        out = block.values[_start(block, _term_place(group, run, step, block), unit) :]
        left = block.values[_start(block, run.lefts[step], left_unit) :]
        right = left
        if kind != op.ABS:
            right = block.values[_start(block, run.rights[step], right_unit) :]
        scenes = range(64 * block.words)
        if kind == op.PLUS:
            for scene in scenes:
                out[scene] = left[scene] + right[scene]
        elif kind == op.MINUS:
            for scene in scenes:
                out[scene] = left[scene] - right[scene]
        elif kind == op.TIMES:
            for scene in scenes:
                out[scene] = left[scene] * right[scene]
        elif kind == op.ABS:
            for scene in scenes:
                out[scene] = abs(left[scene])
        else:
            for scene in scenes:  # exact for int32, and processors divide only floats in vectors
                quotient = np.int32(np.floor(left[scene] / right[scene]))
                out[scene] = left[scene] - quotient * right[scene]


@inlined
def _compare(
    group: Group, run: Run, unit: int, left_unit: int, right_unit: int, block: Integers
) -> None:
    """Neighbouring steps often compare the same terms, which is then done once."""
    orders = block.orders
    step = 0
    while step < run.steps:
        left_place = run.lefts[step]
        right_place = run.rights[step] & ~OUTCOMES
        left = block.values[_start(block, left_place, left_unit) :]
        right = block.values[_start(block, right_place, right_unit) :]
        for word in range(block.words):
            orders[word] = exceeds(right, left, 64 * word)
            orders[LANES + word] = exceeds(left, right, 64 * word)
        while (
            step < run.steps
            and run.lefts[step] == left_place
            and run.rights[step] & ~OUTCOMES == right_place
        ):
            place = _truth_place(group, run, step, unit, block)
            _choose(run.rights[step], orders, block.registers[place : place + block.words])
            step += 1


@inlined
def _choose(outcomes: int, orders: Bits, out: Bits) -> None:
    """The scenes whose outcome is one of these, given those of `LESS` and those of `GREATER`."""
    if_equal = spread(outcomes & op.EQUAL)
    if_less = spread(outcomes & op.LESS) ^ if_equal
    if_greater = spread(outcomes & op.GREATER) ^ if_equal
    for word in range(len(out)):
        out[word] = if_equal ^ (orders[word] & if_less) ^ (orders[LANES + word] & if_greater)
