"""Find every class of rule up to a size, bottom-up.

A formula under k binders is built from smaller ones under k, and from those under k + 1. So the
innermost scope is searched first, size by size, and then each scope outside it. Within a scope two
formulas are one if they agree on every scene of the pool, wherever the variables stand.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from zendo_core.cache import Arrays
from zendo_core.kernels.language import enumeration
from zendo_core.kernels.language.enumeration import EMPTY, Known, Level
from zendo_core.kernels.language.nodes import NODE, TRUE, Nodes
from zendo_core.kernels.layout import MAX_BINDERS, Bits, Ints
from zendo_core.languages import forms, terms
from zendo_core.languages.forms import Recipe
from zendo_core.languages.pools import Pool
from zendo_core.progress import Progress

INDEX_BITS = 28
"""The low bits of an entry of `by_key` are a class's index, and the others begin its key."""

_CANDIDATES_AT_ONCE = 1 << 18
_MOST_LOAD = 0.7


def _by_size() -> dict[int, Ints]:
    return defaultdict(lambda: np.empty(0, np.int64))


@dataclass
class _Scope:
    """The places of the nodes that were kept under so many binders, by size."""

    formulas: dict[int, Ints] = field(default_factory=_by_size)
    lists: dict[int, Ints] = field(default_factory=_by_size)
    numbers: dict[int, Ints] = field(default_factory=_by_size)


def search(pool: Pool, depth: int, threads: int | None = None) -> Arrays:
    """The arrays of a `Language`."""
    state = _Search(pool, threads)
    scope = _Scope()
    for binders in range(min(MAX_BINDERS, depth - 1), -1, -1):
        scope = state.search_scope(binders, depth - binders, scope)
    return state.arrays(scope) | {"pool": pool.scenes}


class _Search:
    def __init__(self, pool: Pool, threads: int | None) -> None:
        self._pool = pool
        self._threads = threads
        self._nodes = np.empty(0, NODE)
        self._count = 0
        self._known = _empty_table(2)
        self._scope_start = 0
        self._progress = Progress()

    def search_scope(self, binders: int, largest: int, inner: _Scope) -> _Scope:
        """Keep every formula under so many binders, given those under one more."""
        world = self._pool.world
        self._known = _empty_table(2)
        self._scope_start = self._count
        own = _Scope()
        self._keep(terms.plain(world, binders), Level(0, binders, False))
        own.numbers[0] = np.arange(self._scope_start, self._count)
        for size in range(1, largest + 1):
            level = Level(size, binders, size == largest)
            start = self._count
            if size == 1:
                self._keep(forms.atoms(world, binders), level)
            for recipe in self._recipes(level, own, inner):
                for candidates in self._candidates(recipe, level):
                    self._keep(candidates, level)
            is_list = self._nodes["is_list"][start : self._count] != 0
            own.formulas[size] = start + np.flatnonzero(~is_list)
            own.lists[size] = start + np.flatnonzero(is_list)
            if not level.is_last:
                own.numbers[size] = self._add_numbers(level, own, inner)
        return own

    def arrays(self, closed: _Scope) -> Arrays:
        """The classes in order, then the nodes that they are made of; and the classes by key."""
        nodes = self._nodes[: self._count]
        keys = self._take_keys()
        closed.formulas[1] = closed.formulas[1][nodes["op"][closed.formulas[1]] != TRUE]
        sizes = [size for size in sorted(closed.formulas) if size]
        counts = np.array([0, *(len(closed.formulas[size]) for size in sizes)])
        levels = map(closed.formulas.pop, sizes)  # each is freed once it is sorted
        classes = np.concatenate(
            [places[np.argsort(nodes["cost"][places], kind="stable")] for places in levels],
            dtype=np.int32,
        )
        by_key = keys[classes - self._scope_start] >> INDEX_BITS << INDEX_BITS
        del keys
        by_key |= np.arange(len(classes), dtype=np.uint32)
        by_key.sort()
        is_part = np.zeros(len(nodes), bool)
        is_part[classes] = True
        enumeration.mark_descendants(nodes, is_part)
        is_part[classes] = False
        order = np.concatenate([classes, np.flatnonzero(is_part)], dtype=np.int32)
        return {"nodes": enumeration.renumber(nodes, order), "counts": counts, "by_key": by_key}

    def _take_keys(self) -> Bits:
        """Return the hash of each node of the last scope, and free the hash table."""
        keys = np.empty(self._count - self._scope_start, np.uint64)
        enumeration.write_keys(self._known, self._scope_start, keys)
        self._known = _empty_table(2)
        return keys

    def _recipes(self, level: Level, own: _Scope, inner: _Scope) -> Iterator[Recipe]:
        """All the ways to make a formula of this level. Of equally plain ones the first is kept."""
        world, size = self._pool.world, level.size
        yield Recipe(forms.quantifiers(level.scope), inner.formulas[size - 1])
        yield Recipe(forms.one_number(world), own.numbers[size - 1])
        yield Recipe(forms.NOT, own.formulas[size - 1])
        if world.vocabulary.is_numeric:
            yield from terms.comparisons(world, size, self._nodes, own.numbers)
        for left in range(1, size):
            right = size - 1 - left
            yield Recipe(forms.LISTS, own.lists[left], own.formulas[right + 1])
            yield Recipe(forms.connectives(world), own.formulas[left], own.formulas[right])
            if not world.vocabulary.is_numeric:
                yield Recipe(forms.TWO_COUNTS, own.numbers[left], own.numbers[right])

    def _candidates(self, recipe: Recipe, level: Level) -> Iterator[Nodes]:
        """The recipe's formulas, a bounded number at a time."""
        shapes, firsts, seconds = recipe
        longer = max(len(firsts), len(seconds))
        for_each = len(shapes) * min(len(firsts), len(seconds))
        if not for_each:
            return
        step = max(1, _CANDIDATES_AT_ONCE // for_each)
        room = np.empty(min(step, longer) * for_each, NODE)
        for start in range(0, longer, step):
            part = slice(start, start + step)
            children = (firsts[part], seconds) if len(firsts) == longer else (firsts, seconds[part])
            yield room[: enumeration.combine(self._nodes, shapes, *children, level, room)]

    def _keep(self, candidates: Nodes, level: Level) -> None:
        if not len(candidates):
            return
        keys = self._pool.keys(self._nodes, candidates, level.scope, self._threads)
        most = self._make_room(len(candidates) * (1 if level.is_last else 2))
        needed = int((most - self._scope_start) / _MOST_LOAD) + 1
        if needed > len(self._known.keys):
            larger = _empty_table(1 << needed.bit_length())
            enumeration.copy_entries(self._known, larger)
            self._known = larger
        self._count = enumeration.merge(
            self._nodes, self._count, candidates, keys, self._known, not level.is_last
        )
        found = self._count - self._scope_start
        stage = MAX_BINDERS + 1 - level.scope
        self._progress.tell(f"  Stage {stage} of {MAX_BINDERS + 1}: {found:,} formulas so far.")

    def _add_numbers(self, level: Level, own: _Scope, inner: _Scope) -> Ints:
        """Terms are told apart by their values. Mere counts nearly always differ, so all stay."""
        world, start = self._pool.world, self._count
        add = partial(self._keep, level=level) if world.vocabulary.is_numeric else self._append
        if level.size == 1:
            add(forms.varieties(world, level.scope))
        recipes = terms.arithmetic(world, level.size, self._nodes, own.numbers)
        recipes.append(Recipe(forms.count(world, level.scope), inner.formulas[level.size - 1]))
        for recipe in recipes:
            for numbers in self._candidates(recipe, level):
                add(numbers)
        return np.arange(start, self._count)

    def _append(self, nodes: Nodes) -> None:
        stop = self._make_room(len(nodes))
        self._nodes[self._count : stop] = nodes
        self._count = stop

    def _make_room(self, more: int) -> int:
        """Returns the count with so many more nodes."""
        most = self._count + more
        if most > len(self._nodes):
            self._nodes.resize(most + most // 8, refcheck=False)  # in place, where the system can
        return most


def _empty_table(length: int) -> Known:
    return Known(np.empty(length, np.uint64), np.full(length, EMPTY, np.int32))
