"""Run a flat program over planes, a block of words at a time."""

import numpy as np

from zendo_core.kernels.bits import bit_at, pack, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import LANES, Bits, Bytes, Flags, Ints, Wires
from zendo_core.kernels.vectors import empty_bit_sets, load, repeat, store, stream

BLOCK = 4 * LANES
"""Words a register: enough to pay for a step's set-up, few enough to stay in cache."""

_CACHED_WORDS = 1 << 19
"""A larger table would leave the near caches before anyone read it."""


@kernel
def fill_table(
    program: Wires, num_registers: int, planes: Bits, table: Bits, start: int, stop: int
) -> None:
    """Write the words from `start` to `stop` of the program's table, made by `empty_bit_sets`."""
    registers = empty_bit_sets(num_registers, min(BLOCK, stop - start))
    registers[0] = 0
    for first in range(start, stop, BLOCK):
        width = min(BLOCK, stop - first)
        for plane in range(len(planes)):
            for word in range(0, width, LANES):
                store(registers[1 + plane], word, load(planes[plane], first + word))
        run_block(program, registers, width, table, first)


@kernel
def label_scenes(
    program: Wires, num_registers: int, scenes: Bytes, slots: int, piece_masks: Ints
) -> Flags:
    """A one-output program's label for each scene."""
    planes = pack(scenes, slots, piece_masks)
    table, labels = empty_bit_sets(1, planes.shape[1]), np.empty(len(scenes), np.bool_)
    fill_table(program, num_registers, planes, table, np.int64(0), planes.shape[1])  # type: ignore[arg-type]
    for scene in range(len(scenes)):
        labels[scene] = bit_at(table[0, scene >> 6], scene)
    return labels


@kernel
def label_scene(
    program: Wires, num_registers: int, scene: bytes, planes_a_slot: int, piece_masks: Ints
) -> bool:
    """A one-output program's label for one scene, with a register of one bit and no packing."""
    registers = np.zeros(num_registers, np.uint8)
    for slot in range(len(scene)):
        for plane in range(planes_a_slot):
            registers[1 + slot * planes_a_slot + plane] = piece_masks[scene[slot]] >> plane & 1
    result = 0
    for step in range(len(program)):
        left = registers[program[step, 1] >> 1] ^ (program[step, 1] & 1)
        right = registers[program[step, 2] >> 1] ^ (program[step, 2] & 1)
        result = left & right
        if program[step, 0] < 0:
            break
        registers[program[step, 0]] = result
    return bool(result)


@helper
def run_block(program: Wires, registers: Bits, width: int, table: Bits, first: int) -> None:
    """Run the program on registers whose first rows hold zeros and then the planes."""
    is_large = table.size > _CACHED_WORDS
    for step in range(len(program)):
        target, a, b = program[step, 0], program[step, 1], program[step, 2]
        left, negate_left = registers[np.uint32(a >> 1)], repeat(spread(a & 1))
        right, negate_right = registers[np.uint32(b >> 1)], repeat(spread(b & 1))
        for word in range(0, width, LANES):
            result = (load(left, word) ^ negate_left) & (load(right, word) ^ negate_right)
            if target >= 0:
                store(registers[target], word, result)
            elif is_large:
                stream(table[~target], first + word, result)
            else:
                store(table[~target], first + word, result)
