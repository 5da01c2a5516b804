"""Tree to postfix code, whose format `kernels.layout` gives."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from zendo_core.errors import RuleError
from zendo_core.kernels import layout as op
from zendo_core.rules import tree
from zendo_core.scenes import Vocabulary

OUTPUT = bytes([op.OUTPUT]).ljust(op.INSTRUCTION_BYTES, b"\0")
"""The instruction that ends a rule's code."""

_RELATIONS = {
    "=": op.IDENTICAL,
    "!=": op.IDENTICAL,
    "left_of": op.LEFT_OF,
    "touching": op.TOUCHING,
}
COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_JOINS = {"and": op.AND, "or": op.OR, "implies": op.OR, "iff": op.DIFFER}
_NEGATED = frozenset(["not", "forall", "!=", "<", ">", "even", "iff"])
"""Operators that compile to another one and a NOT: `<` is "not >=", and `>` the same, swapped."""


class Leaf(NamedTuple):
    """A numeric game's statement about numbers. `truth_tables` gives its planes."""

    formula: tree.Comparison | tree.Parity
    scope: dict[str, int]
    depth: int


class Code(NamedTuple):
    instructions: bytes
    tests: int
    """A bit for each test "attribute = value" that the rule can depend on."""
    positional: bool
    """Whether the rule speaks of the order of pieces."""
    leaves: tuple[Leaf, ...]


def compile_formula(formula: tree.Formula, vocabulary: Vocabulary, scope: dict[str, int]) -> Code:
    """`scope` gives the names that are bound before the formula starts, each as `PLACE + slot`."""
    compiler = _Compiler(vocabulary)
    compiler.formula(formula, scope, 0)
    depths = compiler.code[1 :: op.INSTRUCTION_BYTES]
    if max(depths) > op.MAX_BINDERS:  # the parser refuses this, but a tree can be built by hand
        raise RuleError(f"at most {op.MAX_BINDERS} of exists, forall and count can be nested")
    return Code(bytes(compiler.code), compiler.tests, compiler.positional, tuple(compiler.leaves))


@functools.cache
def scope_of(places: tuple[str, ...]) -> dict[str, int]:
    return {name: op.PLACE + slot for slot, name in enumerate(places)}


@functools.cache
def _test_numbers(vocabulary: Vocabulary) -> dict[str, int]:
    return {value: test for test, value in enumerate(vocabulary.values)}


class _Compiler:
    """Walks a tree. `scope` gives each variable's binder, and `depth` counts the binders."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.test_of = _test_numbers(vocabulary)
        self.code: list[int] = []
        self.tests = 0
        self.positional = False
        self.leaves: list[Leaf] = []

    def formula(self, node: tree.Formula, scope: dict[str, int], depth: int) -> None:
        # Class patterns with captures would double the time of an equivalence check's Python half.
        if isinstance(node, tree.ValueTest):
            test = self.test_of[node.value]
            self.tests |= 1 << test
            self.code += (op.HAS, depth, scope[node.variable], 0, test, test + 1)
        elif isinstance(node, tree.Connective):
            self.connective(node, scope, depth)
        elif isinstance(node, tree.Quantifier):
            self.formula(node.body, {**scope, node.variable: depth}, depth + 1)
            if node.op == "forall":
                self.code += (op.NOT, depth + 1, 0, 0, 0, 0)
            self.code += (op.EXISTS, depth, 0, 0, 0, 0)
        elif self.vocabulary.is_numeric and isinstance(node, tree.Comparison | tree.Parity):
            self.leaves.append(Leaf(node, scope, depth))
            self.code += (op.LEAF, depth, 0, 0, 0, 0)
            return
        elif isinstance(node, tree.Comparison):
            self.comparison(node, scope, depth)
        elif isinstance(node, tree.AttributeMatch):
            tests = self.use_tests_of(node.attribute)
            self.code += (op.SAME, depth, scope[node.left], scope[node.right], *tests)
        elif isinstance(node, tree.Relation) and node.op == "larger":
            tests = self.use_tests_of(str(self.vocabulary.larger))
            self.code += (op.LARGER, depth, scope[node.left], scope[node.right], *tests)
        elif isinstance(node, tree.Relation):
            self.positional |= node.op in tree.POSITIONAL
            self.code += (_RELATIONS[node.op], depth, scope[node.left], scope[node.right], 0, 0)
        elif isinstance(node, tree.Parity):
            # Kernels count no higher than a scene's size, so a numeral is reduced here.
            self.number(
                node.number % 2 if isinstance(node.number, int) else node.number, scope, depth
            )
            self.code += (op.ODD, depth, 0, 0, 0, 0)
        else:
            self.code += (op.CONSTANT, depth, node.value, 0, 0, 0)
            return
        if node.op in _NEGATED:
            self.code += (op.NOT, depth, 0, 0, 0, 0)

    def connective(self, node: tree.Connective, scope: dict[str, int], depth: int) -> None:
        self.formula(node.operands[0], scope, depth)
        if node.op == "implies":
            self.code += (op.NOT, depth, 0, 0, 0, 0)
        for operand in node.operands[1:]:
            self.formula(operand, scope, depth)
            self.code += (_JOINS[node.op], depth, 0, 0, 0, 0)

    def comparison(self, node: tree.Comparison, scope: dict[str, int], depth: int) -> None:
        left, right = node.left, node.right
        if isinstance(left, int) and isinstance(right, int):
            truth = COMPARE[node.op](left, right) != (node.op in _NEGATED)
            self.code += (op.CONSTANT, depth, truth, 0, 0, 0)
            return
        for side in (right, left) if node.op in ("<=", ">") else (left, right):
            self.number(side, scope, depth)
        self.code += (op.EQUAL if node.op in ("=", "!=") else op.AT_LEAST, depth, 0, 0, 0, 0)

    def number(self, node: tree.Number, scope: dict[str, int], depth: int) -> None:
        if isinstance(node, int):
            self.code += (op.NUMERAL, depth, node, 0, 0, 0)
        elif isinstance(node, tree.Count):
            self.formula(node.body, {**scope, node.variable: depth}, depth + 1)
            self.code += (op.COUNT, depth, 0, 0, 0, 0)
        elif isinstance(node, tree.Distinct):
            self.code += (op.DISTINCT, depth, 0, 0, *self.use_tests_of(node.attribute))

    def use_tests_of(self, attribute: str) -> tuple[int, int]:
        """Note that the rule depends on an attribute, and return the range of its tests."""
        values = self.vocabulary.attributes[attribute]
        start = self.test_of[values[0]]
        stop = start + len(values)
        self.tests |= (1 << stop) - (1 << start)
        return start, stop
