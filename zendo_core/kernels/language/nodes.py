"""How the formulas of a whole language lie in memory: one record a node, and no rows of labels.

A node names its children by their places in the same array, so formulas share their parts. A
variable is named by its binder's depth, the outermost being 0.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

NODE = np.dtype(
    [
        ("first", np.int32),
        ("second", np.int32),
        ("op", np.uint8),
        ("negated", np.uint8),  # the operator's opposite: != for =, <= for >, even for odd
        ("free", np.uint8),  # a bit for each variable that it mentions and does not bind
        ("shared", np.uint8),  # of a connective: the variables that two operands mention
        ("size", np.uint8),
        ("is_list", np.uint8),  # an `and` or `or` that is kept only to take more operands
        ("cost", np.uint16),  # how far from plain its wording is
    ]
)
Nodes = NDArray[Any]
Node = Any

NEGATION = 256
"""The cost of a `not`, a `!=` or an `implies`. All other costs of a rule add up to less."""

# Leaves. `first` and `second` are the start and stop of the tests that they read. A relation is
# from the outer of its two free variables to the inner. A leaf may read fixed places, which come
# before its variables: each half of `shared`, the low one first, is a slot plus 1, or else 0.
TRUE = 0
HAS = 1
SAME = 2
LARGER = 3
SMALLER = 4
IDENTICAL = 5
LEFT_OF = 6
RIGHT_OF = 7
TOUCHING = 8
DISTINCT = 9
NUMERAL = 10  # whose value is `first`
COLUMN = 11  # `first` is its row of the stage's `columns`, for slot 0
# With one child, `first`. A binder's variable, or a comparison's numeral, is `second`.
TALLY = 12  # a count, as a term
COUNT = 13
EXISTS = 14
FORALL = 15
NOT = 16
ODD = 17
EXACTLY = 18
ABOVE = 19
ODD_TERM = 20
ABS = 21
# With two children. An `and` whose first child is an `and` is one list of operands; likewise `or`.
PLUS = 22
MINUS = 23
TIMES = 24
MOD = 25
COMPARE = 26  # of two terms. `negated` has a bit for each outcome that makes it true
AS_MANY = 27
MORE = 28
AND = 29
OR = 30
IMPLIES = 31
IFF = 32

FIRST_UNARY = TALLY
FIRST_BINARY = PLUS

LESS = 1
EQUAL = 2
GREATER = 4

TERMS = sum(1 << kind for kind in (NUMERAL, COLUMN, TALLY, ABS, PLUS, MINUS, TIMES, MOD))
"""A bit for each kind of *term*. In a numeric game, terms take the place of all other numbers."""
ON_TERMS = TERMS | 1 << ODD_TERM | 1 << COMPARE
