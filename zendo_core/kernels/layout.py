"""How scenes, code and bit tables lie in memory.

Bit set
    `uint64[words]`. Member i is bit `i % 64` of word `i // 64`. Its length is a whole number of
    vectors of `LANES` words, so that no loop has a remainder. Spare bits are zero.
Scene array
    `uint8[scenes, SCENE_BYTES]`: piece numbers from the left, then `NO_PIECE`.
Planes
    `uint64[slots * planes a slot, words]`. Each row is a bit set of scenes. A slot is a place in
    the scene. It has a row for each test "attribute = value", which says that the piece there
    passes it, and a last row which says that there is a piece at all.
Piece masks
    `int64[256]`: for each piece, a bit for each of a slot's planes that it is in; 0 for a number
    that is no piece. This is all that kernels know of a game, so one compile serves every game.
Table
    `uint64[rules, words]`: for each rule, the bit set of the scenes that it labels positive.
Rows
    `uint64[scenes, words]`, a table transposed: for each scene, a bit set of rules.
Code
    `uint8[instructions, 6]`, in postfix order: opcode, binders in scope, two operands, and the
    start and stop of the tests that it reads.
    A variable is named by its binder's depth, the outermost being 0. One that stays on slot k, as
    a world's named places do, is `PLACE + k`.
"""

import numpy as np
from numpy.typing import NDArray

Bits = NDArray[np.uint64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Wires = NDArray[np.int32]

LANES = 16
MAX_PLACES = 7
MAX_BINDERS = 3
PLACE = MAX_BINDERS
SCENE_BYTES = 8
NO_PIECE = 255

# Opcodes, with their operands. Those before NOT push a value, those before AND replace the top
# one, and the rest take one away.
CONSTANT = 0  # truth
HAS = 1  # variable; one test
SAME = 2  # variable, variable; an attribute's tests
LARGER = 3  # variable, variable; an attribute's tests, smallest value first
IDENTICAL = 4  # variable, variable
LEFT_OF = 5  # variable, variable
TOUCHING = 6  # variable, variable
NUMERAL = 7  # number
DISTINCT = 8  # an attribute's tests
LEAF = 9  # none: each assignment of the variables in scope reads the next plane after the slots'
NOT = 10
ODD = 11
EXISTS = 12
COUNT = 13
AND = 14
OR = 15
AT_LEAST = 16
EQUAL = 17
DIFFER = 18
OUTPUT = 19
INSTRUCTION_BYTES = 6

# Numba turns uint64 with a plain literal into int64 or float64, so word arithmetic uses these.
ZERO = np.uint64(0)
ONE = np.uint64(1)
ALL = ~ZERO


def words_for(num_bits: int) -> int:
    """The length of a bit set with room for so many members."""
    return -(-num_bits // (64 * LANES)) * LANES
