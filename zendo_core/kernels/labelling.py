"""Run a flat program over planes, a block of words at a time."""

import numpy as np

from zendo_core.kernels.bits import bit_at, pack, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import Bits, Bytes, Flags, Wires

BLOCK = 176
"""Words a register: enough to pay for a step's set-up, few enough to stay in cache."""


@kernel
def fill_table(
    program: Wires, num_registers: int, planes: Bits, table: Bits, start: int, stop: int
) -> None:
    """Write the words from `start` to `stop` of the program's table."""
    registers = np.empty((num_registers, min(BLOCK, stop - start)), np.uint64)
    registers[0] = 0
    for first in range(start, stop, BLOCK):
        width = min(BLOCK, stop - first)
        for plane in range(len(planes)):
            source, target = planes[plane, first:], registers[1 + plane]
            for word in range(width):
                target[word] = source[word]
        run_block(program, registers, width, table, first)


@kernel
def label_scenes(program: Wires, num_registers: int, scenes: Bytes, slots: int) -> Flags:
    """A one-output program's label for each scene."""
    planes = pack(scenes, slots)
    table, labels = np.empty((1, planes.shape[1]), np.uint64), np.empty(len(scenes), np.bool_)
    fill_table(program, num_registers, planes, table, np.int64(0), planes.shape[1])  # type: ignore[arg-type]
    for scene in range(len(scenes)):
        labels[scene] = bit_at(table[0, scene >> 6], scene)
    return labels


@helper
def run_block(program: Wires, registers: Bits, width: int, table: Bits, first: int) -> None:
    """Run the program on registers whose first rows hold zeros and then the planes."""
    for step in range(len(program)):
        target, a, b = program[step, 0], program[step, 1], program[step, 2]
        left, negate_left = registers[np.uint32(a >> 1)], spread(a & 1)
        right, negate_right = registers[np.uint32(b >> 1)], spread(b & 1)
        result = registers[np.uint32(target)] if target >= 0 else table[~target, first:]
        for word in range(width):
            result[word] = (left[word] ^ negate_left) & (right[word] ^ negate_right)
