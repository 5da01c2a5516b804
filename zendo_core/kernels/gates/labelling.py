"""Label scenes, by running the program of AND gates that `lowering` makes of some rules.

Each scene is one bit, so a gate labels a whole vector of scenes in a few instructions. A register
holds one gate's value for a *block* of scenes, and the program runs once for each block. Reading a
step is then paid for by thousands of scenes, while the registers still fit in cache. Register 0 is
false, the planes come next, and the others are scratch.
"""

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
def fill_table(program: Wires, num_registers: int, planes: Bits, table: Bits) -> None:
    """Write the program's table, which `empty_bit_sets` made."""
    words = planes.shape[1]
    registers = empty_bit_sets(num_registers, min(BLOCK, words))
    registers[0] = 0
    for first in range(0, words, BLOCK):
        width = min(BLOCK, words - first)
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
    table = empty_bit_sets(1, planes.shape[1])
    labels = np.empty(len(scenes), np.bool_)
    fill_table(program, num_registers, planes, table)
    for scene in range(len(scenes)):
        labels[scene] = bit_at(table[0, scene >> 6], scene)
    return labels


@helper
def run_block(program: Wires, registers: Bits, width: int, table: Bits, first: int) -> None:
    """Run the program on registers whose first rows hold zeros and then the planes."""
    is_large = table.size > _CACHED_WORDS
    for step in range(len(program)):
        target = program[step, 0]
        left_wire = program[step, 1]
        right_wire = program[step, 2]
        left = registers[np.uint32(left_wire >> 1)]  # an unsigned index needs no test of its sign
        right = registers[np.uint32(right_wire >> 1)]
        negate_left = repeat(spread(left_wire & 1))
        negate_right = repeat(spread(right_wire & 1))
        for word in range(0, width, LANES):
            result = (load(left, word) ^ negate_left) & (load(right, word) ^ negate_right)
            if target >= 0:
                store(registers[target], word, result)
            elif is_large:
                stream(table[~target], first + word, result)
            else:
                store(table[~target], first + word, result)
