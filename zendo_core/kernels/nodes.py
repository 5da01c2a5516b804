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
# from the outer of its two free variables to the inner.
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
# With one child, `first`. A binder's variable, or a comparison's numeral, is `second`.
COUNT = 10
EXISTS = 11
FORALL = 12
NOT = 13
ODD = 14
EXACTLY = 15
ABOVE = 16
# With two children. An `and` whose first child is an `and` is one list of operands; likewise `or`.
AS_MANY = 17
MORE = 18
AND = 19
OR = 20
IMPLIES = 21

FIRST_UNARY = COUNT
FIRST_BINARY = AS_MANY
