"""The terms of a numeric game's language, and the comparisons that are made of them.

Terms are built by size and told apart by their values, as formulas are by their labels. Nearly all
of a search's time goes into comparing them, so a comparison that another repeats is left out.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.nodes import NODE, Nodes
from zendo_core.kernels.layout import MAX_PLACES, Flags, Ints
from zendo_core.languages.forms import ARITHMETIC, COMPARISONS, UNEQUAL, Recipe, form, pieces_in

_TILE = 16
"""So many terms stay in the cache while a long list of others is compared with each."""
_ALL = np.array(
    [form(op.COMPARE, UNEQUAL * (word == "!="), negated=own) for own, word in COMPARISONS.items()],
    NODE,
)
_STRICT = _ALL[[word not in ("<=", ">=") for word in COMPARISONS.values()]]


def plain(world: World, scope: int) -> Nodes:
    """The terms that are no node: each piece's numbers, and then the numerals."""
    forms = [
        form(op.COLUMN, size=0, first=number * world.max_pieces, shared=place, free=variable)
        for number in range(len(world.vocabulary.numbers))
        for place, variable in pieces_in(world, scope)
    ]
    if world.vocabulary.is_numeric:
        forms += [form(op.NUMERAL, size=0, first=each) for each in world.definition.constants]
    return np.array(forms, NODE)


def arithmetic(world: World, size: int, nodes: Nodes, terms: Mapping[int, Ints]) -> list[Recipe]:
    """The ways to make a term of this size, given the smaller ones by size."""

    def forms(*words: str) -> Nodes:
        listed = set(words) & set(world.vocabulary.operators)
        return np.array([form(kind) for kind, word in ARITHMETIC.items() if word in listed], NODE)

    is_divisor = (nodes["op"][terms[0]] == op.NUMERAL) & (nodes["first"][terms[0]] > 0)
    splits = [(left, size - 1 - left) for left in reversed(range(size))]
    return [
        *(Recipe(forms("+", "-", "*"), terms[left], terms[right]) for left, right in splits),
        Recipe(forms("mod"), terms[size - 1], terms[0][is_divisor]),
        Recipe(forms("abs"), terms[size - 1]),
    ]


def comparisons(
    world: World, size: int, nodes: Nodes, terms: Mapping[int, Ints]
) -> Iterator[Recipe]:
    """The comparisons of this size, each with its larger term first."""
    can_move = {"+", "-"} <= set(world.vocabulary.operators)
    for right in range((size + 1) // 2):
        left = size - 1 - right
        firsts = terms[left]
        if can_move and left > 2 * right + 2:
            # Moving the smaller part of a sum across gives sides that are closer in size.
            firsts = firsts[~np.isin(nodes["op"][firsts], (op.PLUS, op.MINUS))]
        for start in range(0, len(terms[right]), _TILE):
            seconds = terms[right][start : start + _TILE]
            is_inner = _are_inner_numerals(nodes[seconds], world)
            yield Recipe(_ALL, firsts, seconds[~is_inner])
            yield Recipe(_STRICT, firsts, seconds[is_inner])


def _are_inner_numerals(terms: Nodes, world: World) -> Flags:
    """Which terms are numerals whose two neighbours are too. For those, `<= 4` is `< 5`."""
    numerals = world.definition.constants
    inner = [each for each in numerals if each - 1 in numerals and each + 1 in numerals]
    are_inner: Flags = (terms["op"] == op.NUMERAL) & np.isin(terms["first"], inner)
    return are_inner


def fit_kernels(world: World, depth: int) -> bool:
    """Whether every term of the language to this depth is sure to fit in 32 bits."""
    ends = [end for each in world.vocabulary.numbers.values() for end in (each[0], each[-1])]
    largest = max(map(abs, [*ends, *world.definition.constants, MAX_PLACES]))
    return "*" not in world.vocabulary.operators or bool(largest**depth < 2**31)
