"""How scenes, code and bit tables lie in memory.

Bit set
    `uint64[words]`. Member i is bit `i % 64` of word `i // 64`. Its length is a whole number of
    vectors of `LANES` words, so that no loop has a remainder. Spare bits are zero.
Scene array
    `uint8[scenes, MAX_PIECES]`: piece numbers from the left, then `NO_PIECE`.
Planes
    `uint64[slots * PLANES_PER_SLOT, words]`. Each row is a bit set of scenes. A slot is a place
    in the scene; its first 12 rows say that the piece there passes a test "attribute = value",
    and the row `PRESENT` that there is a piece at all.
Table
    `uint64[rules, words]`: for each rule, the bit set of the scenes that it labels positive.
Rows
    `uint64[scenes, words]`, a table transposed: for each scene, a bit set of rules.
Code
    `uint8[instructions, 5]`, in postfix order: opcode, binders in scope, and three operands.
    A variable is named by its binder's depth, the outermost being 0.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Wires = NDArray[np.int32]

LANES = 16
MAX_PIECES = 5
NO_PIECE = 255
NUM_PIECES = 72
NUM_TESTS = 12
PRESENT = NUM_TESTS
PLANES_PER_SLOT = NUM_TESTS + 1

FIRST_TEST = (0, 4, 7, 10, NUM_TESTS)
"""Attribute a owns the tests from `FIRST_TEST[a]` up to `FIRST_TEST[a + 1]`."""
SMALL, MEDIUM, LARGE = range(FIRST_TEST[2], FIRST_TEST[3])

TESTS_PASSED = np.array(
    list(itertools.product(*itertools.starmap(range, itertools.pairwise(FIRST_TEST)))), np.uint8
)
"""The four tests that each piece passes."""
TEST_MASKS = (1 << TESTS_PASSED.astype(np.int64)).sum(axis=1)
"""The same, as bits."""

# Opcodes, with their operands.
CONSTANT = 0  # truth
HAS = 1  # variable, test
SAME = 2  # variable, variable, attribute
LARGER = 3  # variable, variable
IDENTICAL = 4  # variable, variable
LEFT_OF = 5  # variable, variable
TOUCHING = 6  # variable, variable
NUMERAL = 7  # number
DISTINCT = 8  # attribute
NOT = 9
ODD = 10
EXISTS = 11
COUNT = 12
AND = 13
OR = 14
AT_LEAST = 15
EQUAL = 16
DIFFER = 17
OUTPUT = 18
INSTRUCTION_BYTES = 5

# Numba turns uint64 with a plain literal into int64 or float64, so word arithmetic uses these.
ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL = ~ZERO


def words_for(num_bits: int) -> int:
    return -(-num_bits // (64 * LANES)) * LANES
