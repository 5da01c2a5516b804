"""Evaluate the nodes of a language on many scenes, and keep either the labels or their hash.

A *unit* is a formula's value on a block of scenes, with each free variable on one slot. A formula
of v free variables has `slots ** v` units, the outermost variable counting fastest, and a number
has three for each of those: its ones, twos and fours. Where a variable's slot is empty the value
means nothing, and whoever reads it masks it out.

The roots are taken a few hundred at a time. Their descendants are listed once, as *steps*, and the
steps then run on block after block, in registers that fit in the second-level cache.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zendo_core.kernels import nodes as op
from zendo_core.kernels.bits import popcount, split_mix, spread
from zendo_core.kernels.jit import inlined, kernel
from zendo_core.kernels.layout import ALL, LANES, ZERO, Bits, Ints
from zendo_core.kernels.nodes import NODE, Node, Nodes
from zendo_core.kernels.vectors import Vector, empty_bit_sets, load, repeat, store

Units = NDArray[np.uint16]

_BLOCK = 4 * LANES
_MOST_STEPS = 1024
_MOST_NODES = 32
"""No root has more descendants than this."""
_SEEN = 4 * _MOST_STEPS
_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)


class Stage(NamedTuple):
    """Scenes, ready for formulas to be evaluated on them."""

    planes: Bits
    """As `layout` has them, but flat."""
    words: int
    planes_a_slot: int
    slots: Ints
    """For each vector of scenes, the most pieces that one of them has."""
    unit_of: Units
    """`[slots, free, fewer, unit]`: the same slots, as a unit over fewer variables."""
    last_slot: Units
    """`[slots, unit]`: the highest slot that a unit puts a variable on."""


class _Plan(NamedTuple):
    steps: Nodes
    """Nodes whose children are named by their place among the steps."""
    places: Ints
    """Each step's first unit among the registers. Every root has place 0, and is used at once."""
    seen: Ints
    """A hash table from a node to its step."""
    stack: Ints


class _Block(NamedTuple):
    planes: Bits
    """From the block's first word on."""
    words: int
    planes_a_slot: int
    slots: int
    width: int
    registers: Bits


@kernel
def evaluate(nodes: Nodes, roots: Nodes, stage: Stage, salts: Bits, scope: int, out: Bits) -> None:
    """Write a row of `out` for each root, whose children are in `nodes`.

    With no salts, the roots have no free variable and the row is their labels. Otherwise it is one
    vector of sums for `fold`, over every way to put `scope` variables on a scene's pieces.
    """
    most_slots = stage.slots.max()
    most_units = 512 + 16 * most_slots**3
    room = most_units + 3 * _MOST_NODES * most_slots**3
    registers = empty_bit_sets(1, room * min(_BLOCK, stage.words))[0]
    plan = _Plan(
        np.empty(_MOST_STEPS + _MOST_NODES, NODE),
        np.empty(_MOST_STEPS + _MOST_NODES, np.int64),
        np.empty(2 * _SEEN, np.int64),
        np.empty(2 * _MOST_NODES, np.int64),
    )
    done = 0
    while done < len(roots):
        num_steps, num_roots = _make_plan(nodes, roots[done:], most_slots, most_units, plan)
        first = 0
        while first < stage.words:
            slots, width = _next_block(stage, first)
            planes = stage.planes[first:]
            block = _Block(planes, stage.words, stage.planes_a_slot, slots, width, registers)
            _run_plan(plan, num_steps, stage, block, first, salts, scope, out[done:])
            first += width
        done += num_roots


@kernel
def fold(sums: Bits, keys: Bits) -> None:
    """Mix each vector of sums into one word."""
    for row in range(len(keys)):
        key = ZERO
        for lane in range(LANES):
            key += split_mix(sums[row, lane], lane)
        keys[row] = key


@kernel
def sum_labels(labels: Bits, salts: Bits, sums: Bits) -> None:
    """Write the sums that `evaluate` gives for a rule with these labels."""
    total = repeat(ZERO)
    for word in range(0, len(labels), LANES):
        total = total + _product(load(labels, word), load(salts, word))
    store(sums, 0, total)


@inlined
def _product(values: Vector, salts: Vector) -> Vector:
    """A term of the NH hash (Black and others, 1999), under which each lane is hashed apart."""
    salted = values ^ salts
    return (salted & repeat(_LOW_HALF)) * (salted >> repeat(_HALF))


@inlined
def _next_block(stage: Stage, first: int) -> tuple[int, int]:
    """The slots and the width of a block. All its vectors have the same number of slots."""
    slots = stage.slots[first // LANES]
    width = LANES
    while width < min(_BLOCK, stage.words - first):
        if stage.slots[(first + width) // LANES] != slots:
            break
        width += LANES
    return slots, width


@inlined
def _make_plan(
    nodes: Nodes, roots: Nodes, slots: int, most_units: int, plan: _Plan
) -> tuple[int, int]:
    """List as many roots as fit, each after its descendants. Returns the steps and the roots."""
    steps, places, seen, stack = plan
    for entry in range(_SEEN):
        seen[2 * entry] = -1
    count = 0
    units = slots**3
    for number in range(len(roots)):
        if count >= _MOST_STEPS or units >= most_units:
            return count, number
        depth = 0  # the root is below the stack
        while depth >= 0:
            node = nodes[stack[depth - 1]] if depth else roots[number]
            first = _step_of(node["first"], seen) if node["op"] >= op.FIRST_UNARY else 0
            second = _step_of(node["second"], seen) if node["op"] >= op.FIRST_BINARY else 0
            if first < 0 or second < 0:
                stack[depth] = node["first"] if first < 0 else node["second"]
                depth += 1
                continue
            steps[count] = node
            if node["op"] >= op.FIRST_UNARY:
                steps[count]["first"] = first
            if node["op"] >= op.FIRST_BINARY:
                steps[count]["second"] = second
            places[count] = units if depth else 0
            if depth:
                entry = _entry_of(stack[depth - 1], seen)
                seen[entry] = stack[depth - 1]
                seen[entry + 1] = count
                is_number = node["op"] == op.COUNT or node["op"] == op.DISTINCT
                units += _units(node["free"], slots) * (3 if is_number else 1)
            count += 1
            depth -= 1
    return count, len(roots)


@inlined
def _entry_of(node: int, seen: Ints) -> int:
    entry = np.uint64((node * 0x9E3779B1 >> 12) % _SEEN * 2)
    while seen[entry] != node and seen[entry] >= 0:
        entry = (entry + np.uint64(2)) % np.uint64(2 * _SEEN)
    return np.int64(entry)  # type: ignore[return-value]


@inlined
def _step_of(node: int, seen: Ints) -> int:
    entry = _entry_of(node, seen)
    return seen[entry + 1] if seen[entry] == node else -1


@inlined
def _units(free: int, slots: int) -> int:
    variables = popcount(np.uint64(free))
    return (
        (slots if variables > 0 else 1)
        * (slots if variables > 1 else 1)
        * (slots if variables > 2 else 1)
    )


@inlined
def _run_plan(
    plan: _Plan,
    num_steps: int,
    stage: Stage,
    block: _Block,
    first: int,
    salts: Bits,
    scope: int,
    out: Bits,
) -> None:
    unit_of = stage.unit_of[block.slots]
    root = 0
    for number in range(num_steps):
        step = plan.steps[number]
        place = plan.places[number]
        if step["op"] < op.FIRST_UNARY:
            _leaf(step, place, block)
        elif step["op"] < op.FIRST_BINARY:
            child = np.uint32(step["first"])
            _unary(step, place, plan.steps[child]["free"], plan.places[child], block)
        else:
            left = np.uint32(step["first"])
            right = np.uint32(step["second"])
            left_units = unit_of[step["free"], plan.steps[left]["free"]]
            right_units = unit_of[step["free"], plan.steps[right]["free"]]
            places = place, plan.places[left], plan.places[right]
            _binary(step, places, left_units, right_units, block)
        if place:
            continue
        if len(salts):
            everyone = (1 << scope) - 1
            own_units = unit_of[everyone, step["free"], : _units(everyone, block.slots)]
            _add_up(own_units, stage.last_slot[block.slots], block, first, salts, out[root])
        else:
            for word in range(0, block.width, LANES):
                store(out[root], first + word, _get(block, 0, word) & _present(block, 0, word))
        root += 1


@inlined
def _add_up(
    own_units: Units, last_slot: Units, block: _Block, first: int, salts: Bits, sums: Bits
) -> None:
    total = load(sums, 0) if first else repeat(ZERO)
    for unit in range(len(own_units)):
        for word in range(0, block.width, LANES):
            values = _get(block, own_units[unit], word) & _present(block, last_slot[unit], word)
            total = total + _product(values, load(salts, unit * block.words + first + word))
    store(sums, 0, total)


@inlined
def _get(block: _Block, unit: int, word: int) -> Vector:
    return load(block.registers, unit * block.width + word)


@inlined
def _put(block: _Block, unit: int, word: int, value: Vector) -> None:
    store(block.registers, unit * block.width + word, value)


@inlined
def _passes(block: _Block, slot: int, test: int, word: int) -> Vector:
    return load(block.planes, (slot * block.planes_a_slot + test) * block.words + word)


@inlined
def _present(block: _Block, slot: int, word: int) -> Vector:
    return _passes(block, slot, block.planes_a_slot - 1, word)


_Number = tuple[Vector, Vector, Vector]


@inlined
def _get_number(block: _Block, unit: int, word: int) -> _Number:
    return _get(block, unit, word), _get(block, unit + 1, word), _get(block, unit + 2, word)


@inlined
def _put_number(block: _Block, unit: int, word: int, number: _Number) -> None:
    _put(block, unit, word, number[0])
    _put(block, unit + 1, word, number[1])
    _put(block, unit + 2, word, number[2])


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
def _leaf(step: Node, place: int, block: _Block) -> None:
    flip = repeat(spread(step["negated"]))
    for word in range(0, block.width, LANES):
        if step["op"] == op.TRUE:
            _put(block, place, word, flip ^ repeat(ALL))
        elif step["op"] == op.HAS:
            for slot in range(block.slots):
                _put(block, place + slot, word, _passes(block, slot, step["first"], word) ^ flip)
        elif step["op"] == op.DISTINCT:
            _put_number(block, place, word, _distinct(step, block, word))
        else:
            for inner in range(block.slots):
                for outer in range(block.slots):
                    holds = _related(step, block, outer, inner, word)
                    _put(block, place + inner * block.slots + outer, word, holds ^ flip)


@inlined
def _distinct(step: Node, block: _Block, word: int) -> _Number:
    number = _numeral(0)
    for test in range(step["first"], step["second"]):
        is_there = repeat(ZERO)
        for slot in range(block.slots):
            is_there = is_there | _passes(block, slot, test, word)
        number = _plus(number, is_there)
    return number


@inlined
def _related(step: Node, block: _Block, a: int, b: int, word: int) -> Vector:
    """Where the piece in slot a stands in the step's relation to that in slot b."""
    kind = step["op"]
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
    for test in range(step["first"], step["second"]):
        b_passes = _passes(block, b, test, word)
        matches = b_passes if kind == op.SAME else b_is_lower
        holds = holds | (_passes(block, a, test, word) & matches)
        b_is_lower = b_is_lower | b_passes
    return holds


@inlined
def _unary(step: Node, place: int, child_free: int, child: int, block: _Block) -> None:
    kind = step["op"]
    units = _units(step["free"], block.slots)
    stride = units if child_free != step["free"] else 0  # from slot to slot of a bound variable
    if kind == op.COUNT:
        for unit in range(units):
            for word in range(0, block.width, LANES):
                number = _numeral(0)
                for slot in range(block.slots):
                    holds = _get(block, child + unit + slot * stride, word)
                    number = _plus(number, holds & _present(block, slot, word))
                _put_number(block, place + 3 * unit, word, number)
    elif kind == op.EXISTS or kind == op.FORALL:
        flip = repeat(spread(kind == op.FORALL))
        for unit in range(units):
            for word in range(0, block.width, LANES):
                found = repeat(ZERO)
                for slot in range(block.slots):
                    holds = _get(block, child + unit + slot * stride, word) ^ flip
                    found = found | (holds & _present(block, slot, word))
                _put(block, place + unit, word, found ^ flip)
    elif kind == op.NOT or kind == op.ODD:
        flip = repeat(spread(kind == op.NOT or step["negated"] != 0))
        stride = 1 if kind == op.NOT else 3
        for unit in range(units):
            for word in range(0, block.width, LANES):
                _put(block, place + unit, word, _get(block, child + unit * stride, word) ^ flip)
    else:
        flip = repeat(spread(step["negated"]))
        numeral = _numeral(step["second"])
        for unit in range(units):
            for word in range(0, block.width, LANES):
                number = _get_number(block, child + 3 * unit, word)
                _put(
                    block, place + unit, word, _compare(kind == op.EXACTLY, number, numeral) ^ flip
                )


@inlined
def _binary(
    step: Node, places: tuple[int, int, int], left_units: Units, right_units: Units, block: _Block
) -> None:
    kind = step["op"]
    place, left, right = places
    units = _units(step["free"], block.slots)
    if kind < op.AND:
        flip = repeat(spread(step["negated"]))
        for unit in range(units):
            for word in range(0, block.width, LANES):
                a = _get_number(block, left + 3 * left_units[unit], word)
                b = _get_number(block, right + 3 * right_units[unit], word)
                _put(block, place + unit, word, _compare(kind == op.AS_MANY, a, b) ^ flip)
        return
    flip_left = repeat(spread(kind == op.OR))
    flip = repeat(spread(kind != op.AND))
    for unit in range(units):
        left_unit = left + left_units[unit]
        right_unit = right + right_units[unit]
        for word in range(0, block.width, LANES):
            both = (_get(block, left_unit, word) ^ flip_left) & (
                _get(block, right_unit, word) ^ flip
            )
            _put(block, place + unit, word, both ^ flip)
