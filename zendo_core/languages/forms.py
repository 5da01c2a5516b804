"""The forms of the rule language as nodes without children, and a node's way back to a tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.nodes import NEGATION, NODE, Node, Nodes
from zendo_core.kernels.layout import Ints
from zendo_core.rules import tree

UNEQUAL = NEGATION + 1
"""A little more than an `implies`, which says the same more plainly than an `or` with a `!=`."""


_CONNECTIVES = {op.AND: "and", op.OR: "or", op.IMPLIES: "implies", op.IFF: "iff"}
ARITHMETIC = {op.PLUS: "+", op.MINUS: "-", op.TIMES: "*", op.MOD: "mod", op.ABS: "abs"}
COMPARISONS = {
    op.EQUAL: "=",
    op.LESS: "<",
    op.GREATER: ">",
    op.LESS | op.EQUAL: "<=",
    op.GREATER | op.EQUAL: ">=",
    op.LESS | op.GREATER: "!=",
}


class Recipe(NamedTuple):
    """Each of some forms, over each first and each second child."""

    forms: Nodes
    firsts: Ints
    seconds: Ints = np.zeros(1, np.int64)


def form(kind: int, cost: int = 0, **fields: int) -> tuple[int, ...]:
    """A node's fields in order. Its size is 1 and the others are 0, unless they are given."""
    given = {"op": kind, "cost": cost, "size": 1, **fields}
    return tuple(given.get(name, 0) for name in NODE.names or ())


def _equalities(kind: int, **fields: int) -> list[tuple[int, ...]]:
    return [form(kind, **fields), form(kind, UNEQUAL, negated=1, **fields)]


LISTS = np.array([form(op.AND), form(op.OR)], NODE)
NOT = np.array([form(op.NOT, NEGATION)], NODE)
TWO_COUNTS = np.array([*_equalities(op.AS_MANY), form(op.MORE), form(op.MORE, negated=1)], NODE)


def connectives(world: World) -> Nodes:
    """What joins two formulas. An `iff` is the hardest to read."""
    iff = [form(op.IFF, 2)] * ("iff" in world.vocabulary.operators)
    return np.array([form(op.AND), form(op.OR), form(op.IMPLIES, NEGATION), *iff], NODE)


def atoms(world: World, scope: int) -> Nodes:
    """The formulas of one node that read no number. The two constants come first."""
    forms = [form(op.TRUE), form(op.TRUE, negated=1)]
    pieces = pieces_in(world, scope)
    for count, (place, variable) in enumerate(pieces):
        for test in range(len(world.vocabulary.values)):
            forms += _equalities(op.HAS, first=test, shared=place, free=variable)
        for other_place, other in pieces[:count]:
            forms += _relations(world, shared=other_place | place << 4, free=other | variable)
    return np.array(forms, NODE)


def pieces_in(world: World, scope: int) -> list[tuple[int, int]]:
    """What can name a piece, as a leaf's `shared` and `free`: the places, then the variables."""
    places = [(slot + 1, 0) for slot in range(len(world.places))]
    return places + [(0, 1 << variable) for variable in range(scope)]


def _relations(world: World, **pieces: int) -> Iterator[tuple[int, ...]]:
    for name, (start, stop) in _tests(world).items():
        yield from _equalities(op.SAME, first=start, second=stop, **pieces)
        if name == world.vocabulary.larger:
            yield form(op.LARGER, first=start, second=stop, **pieces)
            yield form(op.SMALLER, first=start, second=stop, **pieces)
    if not world.vocabulary.bare:  # there `=` compares the values
        yield from _equalities(op.IDENTICAL, **pieces)
    if world.positional:
        yield from (form(kind, **pieces) for kind in (op.LEFT_OF, op.RIGHT_OF, op.TOUCHING))


def varieties(world: World, scope: int) -> Nodes:
    """Each `distinct`. Under a binder it ignores the variables, which reads oddly."""
    if world.vocabulary.is_numeric:
        first = len(world.vocabulary.numbers) * world.max_pieces
        rows = range(first, first + len(world.vocabulary.names))
        return np.array([form(op.COLUMN, 4 * scope, first=row, shared=1) for row in rows], NODE)
    tests = _tests(world).values()
    return np.array([form(op.DISTINCT, 4 * scope, first=a, second=b) for a, b in tests], NODE)


def quantifiers(scope: int) -> Nodes:
    """`exists` and `forall`, which read the worse the deeper they nest."""
    return np.array([form(kind, scope, second=scope) for kind in (op.EXISTS, op.FORALL)], NODE)


def count(world: World, scope: int) -> Nodes:
    """`count`."""
    kind = op.TALLY if world.vocabulary.is_numeric else op.COUNT
    return np.array([form(kind, 2 * scope + 1, second=scope)], NODE)


def one_number(world: World) -> Nodes:
    """What can be said of one number. "Above 0" is an `exists`, and the ends repeat an equality."""
    if world.vocabulary.is_numeric:
        return np.array([form(op.ODD_TERM, negated=1), form(op.ODD_TERM)], NODE)
    most = world.max_pieces
    forms = [form(op.EXACTLY, second=numeral) for numeral in range(1, most + 1)]
    forms += [form(op.ABOVE, second=numeral) for numeral in range(1, most - 1)]
    forms += [form(op.ABOVE, second=numeral, negated=1) for numeral in range(most)]
    forms += [form(op.ODD), form(op.ODD, negated=1)]
    forms += [form(op.EXACTLY, UNEQUAL, second=numeral, negated=1) for numeral in range(1, most)]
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
        case op.AND | op.OR | op.IMPLIES | op.IFF:
            word = _CONNECTIVES[kind]
            left = formula_of(nodes, first, world)
            right = formula_of(nodes, second, world)
            if isinstance(left, tree.Connective) and left.op == word and kind <= op.OR:
                return tree.Connective(word, (*left.operands, right))
            return tree.Connective(word, (left, right))
        case op.ODD | op.ODD_TERM:
            return tree.Parity("even" if negated else "odd", _number(nodes, first, world))
        case op.EXACTLY:
            return tree.Comparison(equals, _number(nodes, first, world), second)
        case op.ABOVE if negated:
            return tree.Comparison("<=" if second else "=", _number(nodes, first, world), second)
        case op.ABOVE:
            return tree.Comparison(">=", _number(nodes, first, world), second + 1)
        case op.AS_MANY | op.MORE | op.COMPARE:
            words = {op.AS_MANY: equals, op.MORE: "<=" if negated else ">"}
            word = words.get(kind) or COMPARISONS[negated]
            return tree.Comparison(
                word, _number(nodes, first, world), _number(nodes, second, world)
            )
    return _atom(kind, first, negated, _names(nodes[place], world), world)


def _number(nodes: Nodes, place: int, world: World) -> tree.Number:
    first, second, kind = nodes[place].item()[:3]
    vocabulary = world.vocabulary
    match kind:
        case op.COUNT | op.TALLY:
            return tree.Count(f"x{second}", formula_of(nodes, first, world))
        case op.DISTINCT:
            return tree.Distinct(vocabulary.attribute_of[vocabulary.values[first]])
        case op.NUMERAL:
            return int(first)
        case op.COLUMN if (rest := first - len(vocabulary.numbers) * world.max_pieces) >= 0:
            return tree.Distinct(vocabulary.names[rest])
        case op.COLUMN:
            attribute = list(vocabulary.numbers)[first // world.max_pieces]
            return tree.Value(attribute, _names(nodes[place], world)[0], bool(vocabulary.bare))
    children = [first] if kind == op.ABS else [first, second]
    return tree.Arithmetic(ARITHMETIC[kind], tuple(_number(nodes, k, world) for k in children))


def _names(leaf: Node, world: World) -> list[str]:
    """Those of the pieces that a leaf reads."""
    free, shared = int(leaf["free"]), int(leaf["shared"])
    places = [world.places[place - 1] for place in (shared & 15, shared >> 4) if place]
    return places + [f"x{depth}" for depth in range(free.bit_length()) if free >> depth & 1]


def _atom(kind: int, test: int, negated: int, variables: list[str], world: World) -> tree.Formula:
    if kind == op.TRUE:
        return tree.Constant(not negated)
    equals = "!=" if negated else "="
    if kind in (op.HAS, op.SAME):
        value = world.vocabulary.values[test]
        attribute = world.vocabulary.attribute_of[value]
        if kind == op.HAS:
            return tree.ValueTest(equals, attribute, variables[0], value)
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
