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
from zendo_core.languages import forms
from zendo_core.languages.pools import POOL_SCENES

USUAL_DEPTH = 7
MAX_DEPTH = 12
DEPTH_VARIABLE = "ZBENCH_NODES"
"""In the environment, it takes the place of `USUAL_DEPTH`."""

_NEW = 0.6
"""The share of wordings that mean something new; fitted to the shipped games."""
_SECONDS_A_SCENE = 1e-11
"""For one candidate and one place of its variables, on one core; fitted likewise."""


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
    if world.is_tabulated or world.vocabulary.operators or world.vocabulary.derived:
        raise ZendoError(f"the search does not cover the {world.name} world's language")
    if nodes is None:
        depths = range(3, usual_depth() + 1)
        return max([2, *(depth for depth in depths if estimate(world, depth).is_within(BUDGET))])
    depth = whole_number(nodes, "nodes", least=2)
    if depth > MAX_DEPTH:
        raise ZendoError(f"a language goes to at most {MAX_DEPTH} nodes, not {depth:,}")
    if not (cost := estimate(world, depth)).is_within(LIMIT):
        deepest = max(each for each in range(2, depth) if estimate(world, each).is_within(LIMIT))
        raise ZendoError(
            f"the {world.name} world's language to {depth} nodes would take about {cost}; "
            f"the limit is {LIMIT}, which allows {deepest} nodes"
        )
    return depth


@functools.cache
def estimate(world: World, depth: int) -> SearchCost:
    """Follow the search's recipes with counts in place of formulas."""
    scenes = world.num_scenes if world.is_small else POOL_SCENES
    seconds = 0.0
    inner = [0.0] * depth
    for scope in range(min(MAX_BINDERS, depth - 1), -1, -1):
        inner = _formulas_by_size(world, scope, depth - scope, inner)
        seconds += sum(inner) * world.max_pieces**scope * max(scenes, 4096) * _SECONDS_A_SCENE
    return SearchCost(sum(inner), seconds)


def _formulas_by_size(world: World, scope: int, largest: int, inner: list[float]) -> list[float]:
    formulas = [0.0, len(forms.atoms(world, scope)) - 2.0]
    numbers = [0.0, len(world.vocabulary.attributes), *inner[1:]]
    lists = [0.0, 0.0]
    for size in range(2, largest + 1):
        splits = [(left, size - 1 - left) for left in range(1, size - 1)]
        pairs = sum(formulas[left] * formulas[right] for left, right in splits)
        longer = sum(lists[left] * formulas[size - left] for left in range(1, size)) / size
        compared = sum(numbers[left] * numbers[right] for left, right in splits)
        counted = len(forms.one_number(world)) * numbers[size - 1]
        lists.append(_NEW * (pairs + longer))
        formulas.append(lists[-1] + _NEW * (inner[size - 1] + counted + 3 * compared))
    return formulas


def usual_depth() -> int:
    """The default depth, where the budget allows it."""
    setting = os.environ.get(DEPTH_VARIABLE) or str(USUAL_DEPTH)
    if setting not in map(str, range(2, MAX_DEPTH + 1)):
        raise ZendoError(f"{DEPTH_VARIABLE} is from 2 to {MAX_DEPTH}, not {quoted(setting)}")
    return int(setting)


def _rounded(number: float) -> int:
    return max(1, round(float(f"{number:.2g}")))
