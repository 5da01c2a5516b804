"""What a search will cost, before it starts; and so how deep it may go.

The estimate counts wordings and depends on the world alone, so every machine picks the same depth.
"""

from __future__ import annotations

import functools
import os
from typing import NamedTuple

from zendo_core.checks import whole_number
from zendo_core.definitions import World
from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import MAX_BINDERS
from zendo_core.languages import forms, terms
from zendo_core.languages.pools import POOL_SCENES

USUAL_DEPTH = 7
MAX_DEPTH = 12
DEPTH_VARIABLE = "ZBENCH_NODES"
"""In the environment, it takes the place of `USUAL_DEPTH`."""

_NEW = 0.6
"""The share of wordings that mean something new; fitted to the shipped games."""
_SECONDS_A_SCENE = 1e-11
"""For one candidate and one place of its variables, on one core; fitted likewise."""
_NEW_TERMS = 0.38
_NEW_COMPARISONS = 0.13
"""As `_NEW`. Arithmetic has many ways to say one thing."""
_COMPARISON_WORK = 1.3
"""What each comparison of terms costs, new or not, where a new formula costs 1."""


class SearchCost(NamedTuple):
    """Roughly what a search finds, and its time on one core."""

    classes: float
    seconds: float

    def is_within(self, other: SearchCost) -> bool:
        return self.classes <= other.classes and self.seconds <= other.seconds

    def __str__(self) -> str:
        return f"{_rounded(self.classes):,} classes and {_rounded(self.seconds):,} s on one core"


BUDGET = SearchCost(6e6, 30)
"""What the default depth stays within."""
LIMIT = SearchCost(5e7, 900)


def depth_of(world: World, nodes: int | None) -> int:
    """The depth that was asked for, if it is within the limit; or else the default."""
    if nodes is None:
        return _deepest(world, usual_depth(), BUDGET)
    depth = whole_number(nodes, "nodes", least=2)
    if depth > MAX_DEPTH:
        raise ZendoError(f"a language goes to at most {MAX_DEPTH} nodes, not {depth:,}")
    if (deepest := _deepest(world, depth, LIMIT)) < depth:
        cause = "could have terms past 32 bits"
        if terms.fit_kernels(world, depth):
            cause = f"would take about {estimate(world, depth)}; the limit is {LIMIT}"
        raise ZendoError(
            f"the {world.name} world's language to {depth} nodes {cause}, "
            f"which allows {deepest} nodes"
        )
    return depth


def _deepest(world: World, most: int, allowed: SearchCost) -> int:
    depths = [depth for depth in range(3, most + 1) if terms.fit_kernels(world, depth)]
    return max([2, *(depth for depth in depths if estimate(world, depth).is_within(allowed))])


@functools.cache
def estimate(world: World, depth: int) -> SearchCost:
    """Follow the search's recipes with counts in place of formulas."""
    scenes = world.num_scenes if world.is_small else POOL_SCENES
    seconds = 0.0
    inner = [0.0] * depth
    for scope in range(min(MAX_BINDERS, depth - 1), -1, -1):
        inner, work = _formulas_by_size(world, scope, depth - scope, inner)
        seconds += work * world.max_pieces**scope * max(scenes, 4096) * _SECONDS_A_SCENE
    return SearchCost(sum(inner), seconds)


def _formulas_by_size(
    world: World, scope: int, largest: int, inner: list[float]
) -> tuple[list[float], float]:
    """How many formulas there are of each size, and the work of finding them."""
    is_numeric = world.vocabulary.is_numeric
    numbers = _numbers_by_size(world, scope, largest, inner)
    compared = [3 * _pairs(numbers, size) for size in range(largest + 1)]
    new_comparisons = _NEW_COMPARISONS if is_numeric else _NEW
    joins = 1 + ("iff" in world.vocabulary.operators) / 2
    constant = 3 * len(world.definition.constants) ** 2 * is_numeric
    formulas = [0.0, len(forms.atoms(world, scope)) - 2 + _NEW * (compared[1] - constant)]
    lists = [0.0, 0.0]
    for size in range(2, largest + 1):
        longer = sum(lists[left] * formulas[size - left] for left in range(1, size)) / size
        counted = len(forms.one_number(world)) * numbers[size - 1]
        lists.append(_NEW * (joins * _pairs(formulas, size) + longer))
        others = _NEW * (inner[size - 1] + counted) + new_comparisons * compared[size]
        formulas.append(lists[-1] + others)
    return formulas, sum(formulas) + is_numeric * _COMPARISON_WORK * sum(compared)


def _numbers_by_size(world: World, scope: int, largest: int, inner: list[float]) -> list[float]:
    has = world.vocabulary.operators.__contains__
    of_two = (has("+") + has("*")) / 2 + has("-")
    of_one = has("mod") * len(world.definition.constants) + has("abs")
    counts = [0.0, len(world.vocabulary.names), *inner[1:]]
    numbers = [float(len(terms.plain(world, scope)))]
    for size in range(1, largest):
        computed = of_two * _pairs(numbers, size) + of_one * numbers[size - 1]
        numbers.append(counts[size] + _NEW_TERMS * computed)
    return numbers


def _pairs(by_size: list[float], size: int) -> float:
    """The ways to give a node of this size two children."""
    return sum(by_size[left] * by_size[size - 1 - left] for left in range(size))


def usual_depth() -> int:
    """The default depth, where the budget allows it."""
    setting = os.environ.get(DEPTH_VARIABLE) or str(USUAL_DEPTH)
    if setting not in map(str, range(2, MAX_DEPTH + 1)):
        raise ZendoError(f"{DEPTH_VARIABLE} is from 2 to {MAX_DEPTH}, not {quoted(setting)}")
    return int(setting)


def _rounded(number: float) -> int:
    return max(1, round(float(f"{number:.2g}")))
