"""The forms of the rule language as nodes without children, and a node's way back to a tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels import nodes as op
from zendo_core.kernels.nodes import NEGATION, NODE, Nodes
from zendo_core.rules import tree

_UNEQUAL = NEGATION + 1
"""A little more than an `implies`, which says the same more plainly than an `or` with a `!=`."""


class _Form(NamedTuple):
    """The fields of a `NODE`, in its order."""

    first: int
    second: int
    op: int
    negated: int
    free: int
    shared: int
    size: int
    is_list: int
    cost: int


def _form(
    kind: int, cost: int = 0, *, first: int = 0, second: int = 0, negated: int = 0, free: int = 0
) -> _Form:
    return _Form(first, second, kind, negated, free, shared=0, size=1, is_list=0, cost=cost)


def _equalities(kind: int, **fields: int) -> list[_Form]:
    return [_form(kind, **fields), _form(kind, _UNEQUAL, negated=1, **fields)]


CONNECTIVES = np.array([_form(op.AND), _form(op.OR), _form(op.IMPLIES, NEGATION)], NODE)
NOT = np.array([_form(op.NOT, NEGATION)], NODE)
TWO_NUMBERS = np.array([*_equalities(op.AS_MANY), _form(op.MORE), _form(op.MORE, negated=1)], NODE)


def atoms(world: World, scope: int) -> Nodes:
    """The formulas of one node, over so many variables. The two constants come first."""
    forms = [_form(op.TRUE), _form(op.TRUE, negated=1)]
    for inner in range(scope):
        for test in range(len(world.vocabulary.values)):
            forms += _equalities(op.HAS, first=test, free=1 << inner)
        for outer in range(inner):
            forms += _relations(world, 1 << outer | 1 << inner)
    return np.array(forms, NODE)


def _relations(world: World, free: int) -> Iterator[_Form]:
    for name, (start, stop) in _tests(world).items():
        yield from _equalities(op.SAME, first=start, second=stop, free=free)
        if name == world.vocabulary.larger:
            yield _form(op.LARGER, first=start, second=stop, free=free)
            yield _form(op.SMALLER, first=start, second=stop, free=free)
    yield from _equalities(op.IDENTICAL, free=free)
    if world.ordered:
        yield from (_form(kind, free=free) for kind in (op.LEFT_OF, op.RIGHT_OF, op.TOUCHING))


def varieties(world: World, scope: int) -> Nodes:
    """Each `distinct`. Under a binder it ignores the variables, which reads oddly."""
    tests = _tests(world).values()
    return np.array([_form(op.DISTINCT, 4 * scope, first=a, second=b) for a, b in tests], NODE)


def quantifiers(scope: int) -> Nodes:
    """`exists` and `forall`, which read the worse the deeper they nest."""
    return np.array([_form(kind, scope, second=scope) for kind in (op.EXISTS, op.FORALL)], NODE)


def count(scope: int) -> Nodes:
    """`count`."""
    return np.array([_form(op.COUNT, 2 * scope + 1, second=scope)], NODE)


def one_number(world: World) -> Nodes:
    """What can be said of one number. "Above 0" is an `exists`, and the ends repeat an equality."""
    most = world.max_pieces
    forms = [_form(op.EXACTLY, second=numeral) for numeral in range(1, most + 1)]
    forms += [_form(op.ABOVE, second=numeral) for numeral in range(1, most - 1)]
    forms += [_form(op.ABOVE, second=numeral, negated=1) for numeral in range(most)]
    forms += [_form(op.ODD), _form(op.ODD, negated=1)]
    forms += [_form(op.EXACTLY, _UNEQUAL, second=numeral, negated=1) for numeral in range(1, most)]
    return np.array(forms, NODE)


def _tests(world: World) -> dict[str, tuple[int, int]]:
    """The start and stop of each attribute's tests."""
    values = world.vocabulary.values
    attributes = world.vocabulary.attributes.items()
    return {name: (values.index(own[0]), values.index(own[-1]) + 1) for name, own in attributes}


def formula_of(nodes: Nodes, place: int, world: World) -> tree.Formula:
    """The tree of a node that is no number."""
    first, second, kind, negated = nodes[place].item()[:4]
    equals = "!=" if negated else "="
    match kind:
        case op.EXISTS | op.FORALL:
            word = "exists" if kind == op.EXISTS else "forall"
            return tree.Quantifier(word, f"x{second}", formula_of(nodes, first, world))
        case op.NOT:
            return tree.Connective("not", (formula_of(nodes, first, world),))
        case op.AND | op.OR | op.IMPLIES:
            word = {op.AND: "and", op.OR: "or", op.IMPLIES: "implies"}[kind]
            left = formula_of(nodes, first, world)
            right = formula_of(nodes, second, world)
            if isinstance(left, tree.Connective) and left.op == word != "implies":
                return tree.Connective(word, (*left.operands, right))
            return tree.Connective(word, (left, right))
        case op.ODD:
            return tree.Parity("even" if negated else "odd", _number(nodes, first, world))
        case op.EXACTLY:
            return tree.Comparison(equals, _number(nodes, first, world), second)
        case op.ABOVE if negated:
            return tree.Comparison("<=" if second else "=", _number(nodes, first, world), second)
        case op.ABOVE:
            return tree.Comparison(">=", _number(nodes, first, world), second + 1)
        case op.AS_MANY | op.MORE:
            word = equals if kind == op.AS_MANY else "<=" if negated else ">"
            return tree.Comparison(
                word, _number(nodes, first, world), _number(nodes, second, world)
            )
    return _atom(kind, first, negated, int(nodes[place]["free"]), world)


def _number(nodes: Nodes, place: int, world: World) -> tree.Number:
    first, second, kind = nodes[place].item()[:3]
    if kind == op.COUNT:
        return tree.Count(f"x{second}", formula_of(nodes, first, world))
    return tree.Distinct(world.vocabulary.attribute_of[world.vocabulary.values[first]])


def _atom(kind: int, test: int, negated: int, free: int, world: World) -> tree.Formula:
    if kind == op.TRUE:
        return tree.Constant(not negated)
    variables = [f"x{depth}" for depth in range(free.bit_length()) if free >> depth & 1]
    equals = "!=" if negated else "="
    value = world.vocabulary.values[test]
    attribute = world.vocabulary.attribute_of[value]
    if kind == op.HAS:
        return tree.ValueTest(equals, attribute, variables[0], value)
    if kind == op.SAME:
        return tree.AttributeMatch(equals, attribute, *variables)
    if kind in (op.SMALLER, op.RIGHT_OF):
        variables.reverse()
    words = {
        op.IDENTICAL: equals,
        op.LARGER: "larger",
        op.SMALLER: "larger",
        op.TOUCHING: "touching",
    }
    return tree.Relation(words.get(kind, "left_of"), *variables)
