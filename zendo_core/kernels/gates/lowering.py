"""Postfix code to a flat program of AND gates.

A scene has at most seven slots, so binders unroll, and what is left is a Boolean circuit over the
planes. Each gate is the AND of two wires; wire `2 * g` is gate g's value and `2 * g + 1` its
negation. Gate 0 is false, and the next gates are the planes. Equal gates are built once, which
hoists what a binder does not change and lets the rules of a catalog share their parts.

While code runs, a stack entry holds one value for each assignment of slots to the variables in
scope. A value is in unary: its wire k says "more than k". A truth is wire 0 alone.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels import layout as op
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import Bytes, Wires

_FALSE = 0
_TRUE = 1
_OPCODE, _DEPTH, _OPERAND, _, _FIRST_TEST, _STOP_TEST = range(op.INSTRUCTION_BYTES)
_LEFT, _RIGHT, _NEXT = range(3)
"""The columns of a gate: its two wires, and the next gate in its bucket."""
_COUNT = (0, 0)
"""Gate 0 has no wires, so this place in its row holds the number of gates."""
_IS_OUTPUT = -1
"""In place of the next gate. An output is in no bucket, as two outputs are never merged."""

_DIGITS = np.fromfunction(
    lambda base, number, place: number // np.maximum(base, 1) ** place % np.maximum(base, 1),
    (op.MAX_PLACES + 1, op.MAX_PLACES**op.MAX_BINDERS, op.MAX_BINDERS),
    dtype=np.int64,
)
"""An assignment is a number in base `slots`, with a digit for each variable, the innermost last."""


class Netlist(NamedTuple):
    """The gates built so far, in a hash table that finds a gate by its wires."""

    gates: Wires
    buckets: Wires
    """The newest gate of each bucket, or 0."""
    planes_a_slot: int


@kernel
def lower(code: Bytes, slots: int, planes_a_slot: int, num_leaves: int) -> tuple[Wires, int]:
    """The program for some rules' code, and the number of registers that it needs.

    A step is (target, wire, wire), its wires naming registers as they did gates. The target is a
    register, or `~k` for output k. The planes of the slots are followed by those of the leaves.
    """
    next_leaf = 1 + slots * planes_a_slot
    first_gate = next_leaf + num_leaves
    unary = slots + 2 - slots % 2  # the wires of a value: even, and past the largest count
    capacity = first_gate
    for line in range(len(code)):
        capacity += _most_gates(code[line], slots, unary) * _power(slots, code[line, _DEPTH])
    gates = np.empty((capacity, 3), np.int32)
    gates[_COUNT] = first_gate
    net = Netlist(gates, np.zeros(capacity // 2 + 1, np.int32), planes_a_slot)
    num_entries = _stack_height(code) + 1  # a binder works in the entry above the top
    stack = np.empty((num_entries, _power(slots, op.MAX_BINDERS), unary), np.int32)
    top = -1
    for line in range(len(code)):
        top += _growth(code[line, _OPCODE])
        if code[line, _OPCODE] == op.LEAF:
            for assignment in range(_power(slots, code[line, _DEPTH])):
                stack[top, assignment, 0] = 2 * next_leaf
                next_leaf += 1
        else:
            _execute(net, code[line], slots, stack, top)
    return _assign_registers(gates[: gates[_COUNT]], first_gate)


@helper
def _growth(opcode: int) -> int:
    """How an instruction changes the stack's height. Opcodes are in order of their operands."""
    if opcode < op.NOT:
        return 1
    return 0 if opcode < op.AND else -1


@helper
def _stack_height(code: Bytes) -> int:
    """The most entries that the code has on the stack at once."""
    height = 0
    highest = 0
    for line in range(len(code)):
        height += _growth(code[line, _OPCODE])
        highest = max(highest, height)
    return highest


@helper
def _most_gates(instruction: Bytes, slots: int, unary: int) -> int:
    """The most gates that an instruction adds under one assignment."""
    opcode = instruction[_OPCODE]
    tests = int(instruction[_STOP_TEST]) - int(instruction[_FIRST_TEST])
    if opcode == op.SAME or opcode == op.LARGER:
        return 3 * tests
    if opcode == op.DISTINCT:
        return tests * (slots + 2 * unary)
    if opcode == op.EXISTS:
        return 2 * slots
    if opcode == op.COUNT:
        return 2 * slots * slots
    if opcode == op.ODD or opcode == op.AT_LEAST or opcode == op.EQUAL:
        return 4 * unary + 1
    return 3


@helper
def _execute(net: Netlist, instruction: Bytes, slots: int, stack: Wires, top: int) -> None:
    """Run one instruction under every assignment. `top` is the stack's top after it."""
    opcode = instruction[_OPCODE]
    depth = instruction[_DEPTH]
    if opcode == op.OUTPUT:
        # Every scene has a first piece, so this AND clears just the spare bits.
        _append(net.gates, stack[top + 1, 0, 0], _present(net, 0), _IS_OUTPUT)
        return
    for assignment in range(_power(slots, depth)):
        value = stack[top, assignment]
        if opcode < op.NUMERAL:
            value[0] = _atom(net, instruction, slots, assignment)
        elif opcode == op.NUMERAL:
            for k in range(len(value)):
                value[k] = _TRUE if instruction[_OPERAND] > k else _FALSE
        elif opcode == op.DISTINCT:
            _distinct(net, instruction[_FIRST_TEST], instruction[_STOP_TEST], slots, value)
        elif opcode == op.NOT:
            value[0] ^= 1
        elif opcode == op.ODD:
            value[0] = _odd(net, value)
        elif opcode == op.EXISTS or opcode == op.COUNT:
            bodies = stack[top, assignment * slots : (assignment + 1) * slots]
            _bind(net, bodies, 1 if opcode == op.EXISTS else slots, stack[top + 1, 0])
            for k in range(len(value)):
                value[k] = stack[top + 1, 0, k]
        else:
            value[0] = _combine(net, opcode, value, stack[top + 1, assignment])


@helper
def _atom(net: Netlist, instruction: Bytes, slots: int, assignment: int) -> int:
    """The wire of a constant, or of a test on the pieces in the slots that are assigned."""
    opcode, depth, first, second, first_test, stop_test = instruction
    if opcode == op.CONSTANT:
        return _TRUE if first else _FALSE
    x = _slot_of(first, depth, slots, assignment)
    if opcode == op.HAS:
        return _plane(net, x, first_test)
    y = _slot_of(second, depth, slots, assignment)
    if opcode == op.SAME:
        return _TRUE if x == y else _same(net, x, y, first_test, stop_test)
    if opcode == op.LARGER:
        return _FALSE if x == y else _larger(net, x, y, first_test, stop_test)
    if opcode == op.LEFT_OF:
        return _TRUE if x < y else _FALSE
    if opcode == op.TOUCHING:
        return _TRUE if abs(x - y) == 1 else _FALSE
    return _TRUE if x == y else _FALSE


@helper
def _slot_of(variable: int, depth: int, slots: int, assignment: int) -> int:
    if variable >= op.PLACE:
        return np.int64(variable) - op.PLACE  # type: ignore[return-value]
    slot: int = _DIGITS[slots, assignment, depth - 1 - variable]
    return slot


@helper
def _same(net: Netlist, x: int, y: int, first_test: int, stop_test: int) -> int:
    """Some one of an attribute's tests is passed in both slots."""
    same = _FALSE
    for test in range(first_test, stop_test):
        both = _and(net, _plane(net, x, test), _plane(net, y, test))
        same = _or(net, same, both)
    return same


@helper
def _larger(net: Netlist, x: int, y: int, first_test: int, stop_test: int) -> int:
    """Slot x passes some test of an attribute, and slot y an earlier one."""
    larger = _FALSE
    y_is_smaller = _FALSE
    for test in range(first_test + 1, stop_test):
        y_is_smaller = _or(net, y_is_smaller, _plane(net, y, test - 1))
        larger = _or(net, larger, _and(net, _plane(net, x, test), y_is_smaller))
    return larger


@helper
def _bind(net: Netlist, bodies: Wires, up_to: int, count: Wires) -> None:
    """Count, as far as `up_to`, the slots that hold a piece and whose body is true."""
    count[:] = _FALSE
    for slot in range(len(bodies)):
        present = _present(net, slot) if slot else _TRUE
        _increment(net, count[:up_to], _and(net, present, np.int64(bodies[slot, 0])))  # type: ignore[arg-type]


@helper
def _distinct(net: Netlist, first_test: int, stop_test: int, slots: int, count: Wires) -> None:
    """Count the tests of an attribute that some slot passes."""
    count[:] = _FALSE
    for test in range(first_test, stop_test):
        occurs = _FALSE
        for slot in range(slots):
            occurs = _or(net, occurs, _plane(net, slot, test))
        _increment(net, count, occurs)


@helper
def _increment(net: Netlist, count: Wires, condition: int) -> None:
    """Add one to a count where the condition holds."""
    for k in range(len(count) - 1, 0, -1):
        count[k] = _or(net, count[k], _and(net, count[k - 1], condition))
    count[0] = _or(net, count[0], condition)


@helper
def _odd(net: Netlist, count: Wires) -> int:
    """A count is odd if, for some even k, it is more than k but not more than k + 1."""
    odd = _FALSE
    for k in range(0, len(count), 2):
        odd = _or(net, odd, _and(net, count[k], count[k + 1] ^ 1))
    return odd


@helper
def _combine(net: Netlist, opcode: int, left: Wires, right: Wires) -> int:
    """The wire of an operator on two values."""
    a, b = left[0], right[0]
    if opcode == op.AND:
        return _and(net, a, b)
    if opcode == op.OR:
        return _or(net, a, b)
    if opcode == op.DIFFER:
        return _or(net, _and(net, a, b ^ 1), _and(net, a ^ 1, b))
    if opcode == op.AT_LEAST:
        return _at_least(net, left, right)
    return _and(net, _at_least(net, left, right), _at_least(net, right, left))


@helper
def _at_least(net: Netlist, left: Wires, right: Wires) -> int:
    """For every k, if the right count is more than k then so is the left."""
    holds = _TRUE
    for k in range(len(left)):
        # Skipping the terms that a neighbour implies leaves a comparison with a numeral one wire.
        if right[k] == _TRUE:
            implied = k + 1 < len(left) and right[k + 1] == _TRUE
        else:
            implied = k > 0 and left[k - 1] == _FALSE
        if not implied:
            holds = _and(net, holds, _or(net, left[k], right[k] ^ 1))
    return holds


@helper
def _or(net: Netlist, a: int, b: int) -> int:
    return _and(net, a ^ 1, b ^ 1) ^ 1


@helper
def _and(net: Netlist, a: int, b: int) -> int:
    """The wire of an AND. A gate is added only if the AND is neither trivial nor built already."""
    low = int(min(a, b))
    high = int(max(a, b))
    if low == _FALSE or low == high ^ 1:
        return _FALSE
    if low == _TRUE or low == high:
        return high
    gates = net.gates
    hashed = (low * 0x9E3779B1 + high * 0x85EBCA6B) & 0xFFFFFFFF
    bucket = hashed * len(net.buckets) >> 32
    gate: int = net.buckets[bucket]
    while gate and (gates[gate, _LEFT] != low or gates[gate, _RIGHT] != high):
        gate = gates[gate, _NEXT]
    if not gate:
        gate = _append(gates, low, high, net.buckets[bucket])
        net.buckets[bucket] = gate
    return 2 * gate


@helper
def _append(gates: Wires, left: int, right: int, following: int) -> int:
    gate: int = gates[_COUNT]
    gates[gate, _LEFT] = left
    gates[gate, _RIGHT] = right
    gates[gate, _NEXT] = following
    gates[_COUNT] = gate + 1
    return gate


@helper
def _plane(net: Netlist, slot: int, plane: int) -> int:
    """The wire of one of a slot's planes."""
    return 2 * (1 + slot * net.planes_a_slot + np.int64(plane))  # type: ignore[return-value]


@helper
def _present(net: Netlist, slot: int) -> int:
    """The wire which says that the slot holds a piece."""
    return _plane(net, slot, net.planes_a_slot - 1)


@helper
def _power(base: int, exponent: int) -> int:
    power = 1
    for _ in range(exponent):
        power *= base
    return power


@kernel
def _assign_registers(gates: Wires, first_gate: int) -> tuple[Wires, int]:
    """Drop the gates that feed no output, and reuse registers so that they stay in cache.

    Going backwards, a gate takes a register at its last use and gives it up where it is computed.
    """
    register_of = np.zeros(len(gates), np.int32)  # 0 until a use is found
    _place_inputs_and_outputs(gates, first_gate, register_of)
    program = np.empty((len(gates), 3), np.int32)
    step = len(program)
    free = np.empty(len(gates), np.int32)
    num_free = 0
    num_registers = first_gate
    for gate in range(len(gates) - 1, first_gate - 1, -1):
        target = register_of[gate]
        if not target:
            continue
        step -= 1
        program[step, 0] = target
        if target > 0:
            free[num_free] = target
            num_free += 1
        for side in range(2):
            source = gates[gate, side] >> 1
            is_negated = gates[gate, side] & 1
            if source and not register_of[source]:
                if num_free:
                    num_free -= 1
                    register_of[source] = free[num_free]
                else:
                    register_of[source] = num_registers
                    num_registers += 1
            program[step, 1 + side] = 2 * register_of[source] + is_negated
    return program[step:], num_registers


@helper
def _place_inputs_and_outputs(gates: Wires, first_gate: int, register_of: Wires) -> None:
    """A plane keeps its gate's number as its register, and output k has the target `~k`."""
    for plane in range(first_gate):
        register_of[plane] = plane
    num_outputs = 0
    for gate in range(first_gate, len(gates)):
        if gates[gate, _NEXT] == _IS_OUTPUT:
            register_of[gate] = ~num_outputs
            num_outputs += 1
