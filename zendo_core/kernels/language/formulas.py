"""Evaluate the nodes of a language on many scenes, and keep either the labels or their hash.

A plan (see `planning`) runs on one *block* of scenes after another. In a wide plan a vector holds
one node's value on `64 * LANES` scenes. In a narrow plan it holds the values of `LANES` like nodes
on 64 scenes, so that few scenes do not pay for many. Only `_get` and `_passes` read them apart.

Where a variable's slot is empty a value means nothing, and whoever reads it masks it out.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels.bits import spread
from zendo_core.kernels.jit import inlined, kernel
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.hashing import next_salt, product
from zendo_core.kernels.language.nodes import Node, Nodes
from zendo_core.kernels.language.planning import (
    ROOTS,
    TERM_VECTORS,
    Group,
    Places,
    Plan,
    Run,
    Units,
    is_term,
    operands_of,
    slots_of,
    units_of,
    vectors_of,
)
from zendo_core.kernels.language.terms import Integers, run_terms
from zendo_core.kernels.layout import ALL, LANES, MAX_PLACES, ZERO, Bits, Ints, Wires
from zendo_core.kernels.vectors import Vector, empty_bit_sets, gather, load, repeat, store


class Stage(NamedTuple):
    """Scenes, ready for formulas to be evaluated on them."""

    planes: Bits
    """As `layout` has them, but flat."""
    columns: Wires | None
    """The numbers that terms read, flat, with `64 * words` to a row. With None, no code for terms
    is compiled."""
    words: int
    planes_a_slot: int
    slots: Ints
    """For each vector of scenes, the most pieces that one of them has."""
    unit_of: Units
    """`[slots, free, fewer, unit]`: the same slots, as a unit over fewer variables."""
    last_slot: Units
    """`[slots, unit]`: the highest slot that a unit puts a variable on."""


class _Block(NamedTuple):
    planes: Bits
    """From the block's first word on."""
    words: int
    planes_a_slot: int
    slots: int
    present: Bits
    """For each slot, the vector of the scenes that have a piece there."""
    registers: Bits
    bundle: int


@kernel
def evaluate(plan: Plan, stage: Stage, salts: Bits, scope: int, out: Bits) -> None:
    """Write a row of `out` for each root of the plan.

    With no salts, the roots have no free variable and the row is their labels, on as many words as
    it has. Otherwise the plan is wide, and it adds to a vector of sums for `hashing.fold`, over
    every way to put `scope` variables on a scene's pieces.
    """
    registers = empty_bit_sets(1, plan.words)[0]
    present = empty_bit_sets(1, MAX_PLACES * LANES)[0]
    room = registers.view(np.int32), empty_bit_sets(1, 2 * LANES)[0]
    for chunk in range(len(plan.chunks) - 1):
        for word in range(0, stage.words if len(salts) else out.shape[1], LANES // plan.bundle):
            slots = min(stage.slots[word // LANES], MAX_PLACES)  # so loops over them can unroll
            planes = stage.planes[word:]
            scenes = planes, stage.words, stage.planes_a_slot, slots, present
            # With the bundle a constant, each kind of plan gets loops of its own.
            if plan.bundle == 1:
                wide = _Block(*scenes, registers, 1)
                _run_chunk(plan, chunk, stage, wide, stage.columns, room, word, salts, scope, out)
            else:
                narrow = _Block(*scenes, registers, LANES)
                _run_chunk(plan, chunk, stage, narrow, stage.columns, room, word, salts, scope, out)


@inlined
def _run_chunk(
    plan: Plan,
    chunk: int,
    stage: Stage,
    block: _Block,
    columns: Wires | None,
    room: tuple[Wires, Bits],
    word: int,
    salts: Bits,
    scope: int,
    out: Bits,
) -> None:
    for slot in range(block.slots):
        store(block.present, slot * LANES, _passes(block, slot, block.planes_a_slot - 1))
    unit_of = stage.unit_of[block.slots]
    everyone = (1 << scope) - 1
    for group in plan.groups[plan.chunks[chunk] : plan.chunks[chunk + 1]]:
        count = group["count"]
        is_root = group["level"] == ROOTS
        # Roots go through the scratch registers, which stay in the first-level cache.
        at_once = plan.scratch // group["spacing"] * plan.bundle if is_root else count
        for done in range(0, count, at_once):
            lefts = plan.operands[group["start"] + done :]
            place = 0 if is_root else group["place"]
            run = Run(lefts, lefts[count:], min(at_once, count - done), place)
            if columns is not None and op.ON_TERMS >> group["op"] & 1:
                scenes = columns[64 * word :], 64 * stage.words, block.slots, LANES // block.bundle
                values, orders = room
                integers = Integers(block.registers, block.present, values, orders, *scenes)
                run_terms(group, run, plan.leaves, unit_of[group["free"]], integers)
            elif group["op"] < op.FIRST_UNARY:
                _leaves(group, run, plan.leaves, plan.words - plan.scratch, block)
            elif group["op"] < op.FIRST_BINARY:
                _unary(group, run, block)
            else:
                _binary(group, run, unit_of[group["free"]], block)
            if not is_root:
                continue
            rows = lefts[count * operands_of(group["op"]) :][: run.steps]
            if len(salts) and block.bundle == 1:
                own_units = unit_of[everyone, group["free"], : units_of(everyone, block.slots)]
                last_slot = stage.last_slot[block.slots]
                if columns is not None and is_term(group["op"]):
                    _add_up_terms(rows, group["spacing"], own_units, block, word, salts, out)
                else:
                    _add_up(rows, group["spacing"], own_units, last_slot, block, word, salts, out)
            else:
                _copy_out(rows, block, word, out)


@inlined
def _add_up(
    rows: Places,
    spacing: int,
    own_units: Units,
    last_slot: Units,
    block: _Block,
    word: int,
    salts: Bits,
    sums: Bits,
) -> None:
    for unit in range(len(own_units)):
        present = _present(block, last_slot[unit])
        salt = load(salts, unit * block.words + word)
        place = own_units[unit] * LANES
        for root in range(np.uint64(len(rows))):
            term = product(load(block.registers, place) & present, salt)
            store(sums[rows[root]], 0, load(sums[rows[root]], 0) + term)
            place += spacing


@inlined
def _add_up_terms(
    rows: Places, spacing: int, own_units: Units, block: _Block, word: int, salts: Bits, sums: Bits
) -> None:
    """Empty slots are not masked. Terms that differ only there are both kept, which is harmless."""
    for root, row in enumerate(rows):
        total = load(sums[row], 0)
        for unit in range(len(own_units)):
            salt = load(salts, unit * block.words + word)
            first = root * spacing + own_units[unit] * LANES * TERM_VECTORS
            for place in range(first, first + LANES * TERM_VECTORS, LANES):
                salt = next_salt(salt)
                total = total + product(load(block.registers, place), salt)
        store(sums[row], 0, total)


@inlined
def _copy_out(rows: Places, block: _Block, word: int, table: Bits) -> None:
    if block.bundle == 1:
        scenes = _present(block, 0)
        for root, row in enumerate(rows):
            store(table[row], word, load(block.registers, root * LANES) & scenes)
    else:
        few_scenes = block.present[0]
        for root in range(np.uint64(len(rows))):
            table[rows[root], np.uint64(word)] = block.registers[root] & few_scenes


@inlined
def _get(block: _Block, children: Places, bundle: int, unit: int) -> Vector:
    """A unit of the children of one of a run's bundles."""
    if block.bundle == 1:
        return load(block.registers, children[np.uint64(bundle)] + unit * LANES)
    return gather(block.registers, unit * LANES, children, bundle * LANES)


@inlined
def _put(block: _Block, place: int, unit: int, value: Vector) -> None:
    store(block.registers, place + unit * LANES, value)


@inlined
def _passes(block: _Block, slot: int, test: int) -> Vector:
    word = (slot * block.planes_a_slot + test) * block.words
    return load(block.planes, word) if block.bundle == 1 else repeat(block.planes[word])


@inlined
def _present(block: _Block, slot: int) -> Vector:
    return load(block.present, slot * LANES)


_Number = tuple[Vector, Vector, Vector]


@inlined
def _get_number(block: _Block, children: Places, bundle: int, unit: int) -> _Number:
    ones = _get(block, children, bundle, 3 * unit)
    twos = _get(block, children, bundle, 3 * unit + 1)
    return ones, twos, _get(block, children, bundle, 3 * unit + 2)


@inlined
def _put_number(block: _Block, place: int, unit: int, number: _Number) -> None:
    _put(block, place, 3 * unit, number[0])
    _put(block, place, 3 * unit + 1, number[1])
    _put(block, place, 3 * unit + 2, number[2])


@inlined
def _numeral(value: int) -> _Number:
    return repeat(spread(value & 1)), repeat(spread(value & 2)), repeat(spread(value & 4))


@inlined
def _plus(number: _Number, bit: Vector) -> _Number:
    ones, twos, fours = number
    carry = ones & bit
    return ones ^ bit, twos ^ carry, fours | (twos & carry)


@inlined
def _compare(is_equality: bool, a: _Number, b: _Number) -> Vector:
    """Where a equals b, or else where it is more: the highest bit that differs decides."""
    if is_equality:
        differ: Vector = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2])
        return differ ^ repeat(ALL)
    more: Vector = a[0] & (a[0] ^ b[0])
    more = more ^ ((more ^ a[1]) & (a[1] ^ b[1]))
    return more ^ ((more ^ a[2]) & (a[2] ^ b[2]))


@inlined
def _leaves(group: Group, run: Run, leaves: Nodes, aside: int, block: _Block) -> None:
    """Leaves differ in more than children. So in a narrow plan each is worked out `aside`."""
    units = units_of(group["free"], block.slots) * vectors_of(group["op"])
    for step in range(run.steps):
        place = run.place + step * group["spacing"] if block.bundle == 1 else aside
        _leaf(leaves[run.lefts[step]], place, block)
        if block.bundle != 1:
            place = run.place + step // LANES * group["spacing"] + step % LANES
            for word in range(0, units * LANES, LANES):
                block.registers[place + word] = block.registers[aside + word]


@inlined
def _leaf(leaf: Node, place: int, block: _Block) -> None:
    """Write each unit of a node that has no children. It reads the scenes with `_passes`."""
    flip = repeat(spread(leaf["negated"]))
    if leaf["op"] == op.TRUE:
        _put(block, place, 0, flip ^ repeat(ALL))
    elif leaf["op"] == op.HAS:
        for unit, slot in enumerate(slots_of(leaf, 0, block.slots)):
            _put(block, place, unit, _passes(block, slot, leaf["first"]) ^ flip)
    elif leaf["op"] == op.DISTINCT:
        _put_number(block, place, 0, _distinct(leaf, block))
    else:
        unit = 0
        for inner in slots_of(leaf, 1, block.slots):
            for outer in slots_of(leaf, 0, block.slots):
                _put(block, place, unit, _related(leaf, block, outer, inner) ^ flip)
                unit += 1


@inlined
def _distinct(leaf: Node, block: _Block) -> _Number:
    number = _numeral(0)
    for test in range(leaf["first"], leaf["second"]):
        is_there = repeat(ZERO)
        for slot in range(block.slots):
            is_there = is_there | _passes(block, slot, test)
        number = _plus(number, is_there)
    return number


@inlined
def _related(leaf: Node, block: _Block, a: int, b: int) -> Vector:
    """Where the piece in slot a stands in the leaf's relation to that in slot b."""
    kind = leaf["op"]
    if kind == op.SMALLER or kind == op.RIGHT_OF:
        a, b = b, a
    if kind == op.IDENTICAL:
        return repeat(spread(a == b))
    if kind == op.TOUCHING:
        return repeat(spread(abs(a - b) == 1))
    if kind == op.LEFT_OF or kind == op.RIGHT_OF:
        return repeat(spread(a < b))
    holds = repeat(ZERO)
    b_is_lower = repeat(ZERO)
    for test in range(leaf["first"], leaf["second"]):
        b_passes = _passes(block, b, test)
        matches = b_passes if kind == op.SAME else b_is_lower
        holds = holds | (_passes(block, a, test) & matches)
        b_is_lower = b_is_lower | b_passes
    return holds


@inlined
def _unary(group: Group, run: Run, block: _Block) -> None:
    kind = group["op"]
    units = units_of(group["free"], block.slots)
    stride = units if group["left_free"] != group["free"] else 0  # a bound variable's, a slot
    bundles = (run.steps + block.bundle - 1) // block.bundle
    spacing = group["spacing"]
    if kind == op.COUNT:
        for unit in range(units):
            for bundle in range(bundles):
                number = _numeral(0)
                for slot in range(block.slots):
                    holds = _get(block, run.lefts, bundle, unit + slot * stride)
                    number = _plus(number, holds & _present(block, slot))
                _put_number(block, run.place + bundle * spacing, unit, number)
    elif kind == op.EXISTS or kind == op.FORALL:
        flip = repeat(spread(kind == op.FORALL))
        for unit in range(units):
            for bundle in range(bundles):
                found = repeat(ZERO)
                for slot in range(block.slots):
                    holds = _get(block, run.lefts, bundle, unit + slot * stride) ^ flip
                    found = found | (holds & _present(block, slot))
                _put(block, run.place + bundle * spacing, unit, found ^ flip)
    elif kind == op.NOT or kind == op.ODD:
        flip = repeat(spread(kind == op.NOT or group["negated"] != 0))
        stride = 1 if kind == op.NOT else 3
        for unit in range(units):
            for bundle in range(bundles):
                holds = _get(block, run.lefts, bundle, unit * stride)
                _put(block, run.place + bundle * spacing, unit, holds ^ flip)
    else:
        flip = repeat(spread(group["negated"]))
        numeral = _numeral(group["numeral"])
        for unit in range(units):
            for bundle in range(bundles):
                number = _get_number(block, run.lefts, bundle, unit)
                holds = _compare(kind == op.EXACTLY, number, numeral)
                _put(block, run.place + bundle * spacing, unit, holds ^ flip)


@inlined
def _binary(group: Group, run: Run, unit_of: Units, block: _Block) -> None:
    kind = group["op"]
    units = units_of(group["free"], block.slots)
    left_units = unit_of[group["left_free"]]
    right_units = unit_of[group["right_free"]]
    bundles = (run.steps + block.bundle - 1) // block.bundle
    spacing = group["spacing"]
    if kind < op.AND:
        flip = repeat(spread(group["negated"]))
        for unit in range(units):
            left_unit, right_unit = left_units[unit], right_units[unit]
            for bundle in range(bundles):
                a = _get_number(block, run.lefts, bundle, left_unit)
                b = _get_number(block, run.rights, bundle, right_unit)
                holds = _compare(kind == op.AS_MANY, a, b)
                _put(block, run.place + bundle * spacing, unit, holds ^ flip)
        return
    flip_left = repeat(spread(kind == op.OR or kind == op.IFF))
    flip = repeat(spread(kind != op.AND))
    for unit in range(units):
        left_unit, right_unit = left_units[unit], right_units[unit]
        for bundle in range(bundles):
            left = _get(block, run.lefts, bundle, left_unit) ^ flip_left
            right = _get(block, run.rights, bundle, right_unit) ^ flip
            joined = left ^ right if kind == op.IFF else left & right
            _put(block, run.place + bundle * spacing, unit, joined ^ flip)
