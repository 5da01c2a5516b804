"""Postfix code to a flat program of AND gates.

A scene has at most seven slots, so binders unroll, and what is left is a Boolean circuit over the
planes. Each gate is the AND of two wires; wire `2 * g` is gate g's value and `2 * g + 1` its
negation. Gate 0 is false, and the next gates are the planes. Equal gates are built once, which
hoists what a binder does not change and lets the rules of a catalog share their parts.

While code runs, a stack entry holds one value for each assignment of slots to the variables in
scope. A value is in unary: its wire k says "more than k". A truth is wire 0 alone.
"""

import numpy as np

from zendo_core.kernels import layout as op
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import Bytes, Wires

Netlist = tuple[Wires, Wires, int]
"""Gates as (wire, wire, next in its hash bucket), the buckets, and the number of planes a slot.

`gates[0, 0]` counts the gates.
"""

_FALSE, _TRUE = 0, 1
_IS_OUTPUT = -1
_MAX_STACK = 100
_DIGITS = np.fromfunction(
    lambda base, number, place: number // np.maximum(base, 1) ** place % np.maximum(base, 1),
    (op.MAX_PIECES + 1, op.MAX_PIECES**3, 3),
    dtype=np.int64,
)
"""An assignment is a number in base `slots`, with a digit for each variable, the innermost last."""


@kernel
def lower(code: Bytes, slots: int, planes_a_slot: int) -> tuple[Wires, int]:
    """The program for some rules' code, and the number of registers that it needs.

    A step is (target, wire, wire), its wires naming registers as they did gates. The target is a
    register, or `~k` for output k.
    """
    first_gate = capacity = 1 + slots * planes_a_slot
    unary = slots + 2 - slots % 2  # even, and past the largest count
    for line in range(len(code)):
        capacity += _most_gates(code[line], slots, unary) * _power(slots, code[line, 1])
    gates = np.empty((capacity, 3), np.int32)
    gates[0, 0] = first_gate
    net = gates, np.zeros(capacity // 2 + 1, np.int32), planes_a_slot
    stack = np.empty((_MAX_STACK, _power(slots, 3), unary), np.int32)
    top = -1
    for line in range(len(code)):
        top = _execute(net, code[line], slots, stack, top)
    return _assign_registers(gates[: gates[0, 0]], first_gate)


@helper
def _most_gates(instruction: Bytes, slots: int, unary: int) -> int:
    """The most gates that an instruction adds under one assignment."""
    opcode = instruction[0]
    tests = int(instruction[5]) - int(instruction[4])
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
def _execute(net: Netlist, instruction: Bytes, slots: int, stack: Wires, top: int) -> int:
    """Run one instruction under every assignment, and return the stack's new top."""
    opcode, depth = instruction[0], instruction[1]
    if opcode == op.OUTPUT:
        # Every scene has a first piece, so this AND clears just the spare bits.
        _append(net[0], stack[top, 0, 0], _present(net, 0), _IS_OUTPUT)
        return top - 1
    top += 1 if opcode < op.NOT else 0 if opcode < op.AND else -1
    for assignment in range(_power(slots, depth)):
        value = stack[top, assignment]
        if opcode < op.NUMERAL:
            value[0] = _atom(net, instruction, slots, assignment)
        elif opcode == op.NUMERAL:
            for k in range(len(value)):
                value[k] = _TRUE if instruction[2] > k else _FALSE
        elif opcode == op.DISTINCT:
            _distinct(net, instruction[4], instruction[5], slots, value)
        elif opcode == op.NOT:
            value[0] ^= 1
        elif opcode == op.ODD:
            value[0] = _odd(net, value)
        elif opcode < op.AND:
            bodies = stack[top, assignment * slots : (assignment + 1) * slots]
            _bind(net, bodies, 1 if opcode == op.EXISTS else slots, stack[top + 1, 0])
            for k in range(len(value)):
                value[k] = stack[top + 1, 0, k]
        else:
            value[0] = _combine(net, opcode, value, stack[top + 1, assignment])
    return top


@helper
def _atom(net: Netlist, instruction: Bytes, slots: int, assignment: int) -> int:
    opcode, depth, first, second, first_test, stop_test = instruction
    if opcode == op.CONSTANT:
        return _TRUE if first else _FALSE
    x = _DIGITS[slots, assignment, depth - 1 - first]
    if opcode == op.HAS:
        return _plane(net, x, first_test)
    y = _DIGITS[slots, assignment, depth - 1 - second]
    if x != y and opcode == op.SAME:
        same = _FALSE
        for test in range(first_test, stop_test):
            same = _or(net, same, _and(net, _plane(net, x, test), _plane(net, y, test)))
        return same
    if x != y and opcode == op.LARGER:
        larger = y_is_smaller = _FALSE
        for test in range(first_test + 1, stop_test):
            y_is_smaller = _or(net, y_is_smaller, _plane(net, y, test - 1))
            larger = _or(net, larger, _and(net, _plane(net, x, test), y_is_smaller))
        return larger
    if opcode == op.LEFT_OF:
        return _TRUE if x < y else _FALSE
    if opcode == op.TOUCHING:
        return _TRUE if abs(x - y) == 1 else _FALSE
    return _TRUE if x == y and opcode != op.LARGER else _FALSE


@helper
def _bind(net: Netlist, bodies: Wires, up_to: int, count: Wires) -> None:
    """Count, as far as `up_to`, the slots that hold a piece and whose body is true."""
    count[:] = _FALSE
    for slot in range(len(bodies)):
        present = _present(net, slot) if slot else _TRUE
        _increment(net, count[:up_to], _and(net, present, np.int64(bodies[slot, 0])))  # type: ignore[arg-type]


@helper
def _distinct(net: Netlist, first_test: int, stop_test: int, slots: int, count: Wires) -> None:
    count[:] = _FALSE
    for test in range(first_test, stop_test):
        occurs = _FALSE
        for slot in range(slots):
            occurs = _or(net, occurs, _plane(net, slot, test))
        _increment(net, count, occurs)


@helper
def _increment(net: Netlist, count: Wires, condition: int) -> None:
    for k in range(len(count) - 1, 0, -1):
        count[k] = _or(net, count[k], _and(net, count[k - 1], condition))
    count[0] = _or(net, count[0], condition)


@helper
def _odd(net: Netlist, count: Wires) -> int:
    odd = _FALSE
    for k in range(0, len(count), 2):
        odd = _or(net, odd, _and(net, count[k], count[k + 1] ^ 1))
    return odd


@helper
def _combine(net: Netlist, opcode: int, left: Wires, right: Wires) -> int:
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
    low, high = int(min(a, b)), int(max(a, b))
    if low == _FALSE or low == high ^ 1:
        return _FALSE
    if low == _TRUE or low == high:
        return high
    gates, buckets, _ = net
    bucket = ((low * 0x9E3779B1 + high * 0x85EBCA6B) & 0xFFFFFFFF) * len(buckets) >> 32
    gate = buckets[bucket]
    while gate and (gates[gate, 0] != low or gates[gate, 1] != high):
        gate = gates[gate, 2]
    if not gate:
        gate = buckets[bucket] = _append(gates, low, high, buckets[bucket])
    return 2 * gate  # type: ignore[no-any-return]


@helper
def _append(gates: Wires, a: int, b: int, link: int) -> int:
    gate: int = gates[0, 0]
    gates[gate, 0], gates[gate, 1], gates[gate, 2] = a, b, link
    gates[0, 0] += 1
    return gate


@helper
def _plane(net: Netlist, slot: int, plane: int) -> int:
    return 2 * (1 + slot * net[2] + np.int64(plane))  # type: ignore[return-value]


@helper
def _present(net: Netlist, slot: int) -> int:
    """The wire which says that the slot holds a piece."""
    return _plane(net, slot, net[2] - 1)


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
    register = np.zeros(len(gates), np.int32)
    free = np.empty(len(gates), np.int32)
    program = np.empty((len(gates), 3), np.int32)
    num_free, num_registers, step = 0, first_gate, len(gates)
    num_outputs = 0
    for gate in range(1, len(gates)):
        if gate < first_gate:
            register[gate] = gate
        elif gates[gate, 2] == _IS_OUTPUT:
            register[gate] = ~num_outputs
            num_outputs += 1
    for gate in range(len(gates) - 1, first_gate - 1, -1):
        if not register[gate]:
            continue
        step -= 1
        program[step, 0] = register[gate]
        if register[gate] > 0:
            free[num_free] = register[gate]
            num_free += 1
        for side in range(2):
            source = gates[gate, side] >> 1
            if source and not register[source]:
                if num_free:
                    num_free -= 1
                    register[source] = free[num_free]
                else:
                    register[source] = num_registers
                    num_registers += 1
            program[step, 1 + side] = 2 * register[source] + (gates[gate, side] & 1)
    return program[step:], num_registers
