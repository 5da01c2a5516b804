"""What the evidence still allows, how probable each class is, and what to try next."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.catalogs.catalog import Catalog, flatten
from zendo_core.catalogs.catalog import catalog as standard_catalog
from zendo_core.catalogs.classes import Classes, Evidence, RuleClass, Snapshot, checked_label
from zendo_core.circuits import members
from zendo_core.errors import ZendoError
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import Bits, Flags, Floats, Ints
from zendo_core.kernels.splitting import evenest_split
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges
from zendo_core.worlds import World


class Candidate(NamedTuple):
    rule_class: RuleClass
    probability: float


class Proposal(NamedTuple):
    """An experiment, and the bits that it is expected to give under the posterior."""

    scene: Scene
    bits: float


class VersionSpace:
    """The classes of a catalog that label all the evidence as shown. It never changes."""

    def __init__(self, catalog: Classes | World | str, evidence: Evidence = ()) -> None:
        self.catalog = catalog if isinstance(catalog, Classes) else standard_catalog(catalog)
        self._bits = self.catalog.everything
        for scene, label in evidence:
            self._bits = self.catalog.agreeing(self._bits, scene, checked_label(label))

    @classmethod
    def _of_bits(cls, catalog: Classes, bits: Bits) -> VersionSpace:
        space = cls.__new__(cls)
        space.catalog, space._bits = catalog, bits
        return space

    def observe(self, scene: Scene, label: bool) -> VersionSpace:
        """The version space after one more labelled scene."""
        return self._of_bits(
            self.catalog, self.catalog.agreeing(self._bits, scene, checked_label(label))
        )

    @cached_property
    def alive(self) -> int:
        return posterior.count_members(self._bits)

    @cached_property
    def indexes(self) -> Ints:
        """The alive classes' indexes in the catalog."""
        return members(self._bits)

    @property
    def p_ideal(self) -> float:
        """The largest posterior probability; 0 if nothing is alive."""
        return self._snapshot.p_ideal

    def posterior(self, limit: int | None = None) -> list[Candidate]:
        """The alive classes, most probable first and ties in catalog order."""
        weights = self.catalog.weights[self.indexes]
        total = weights.sum()
        return [
            Candidate(self.catalog[int(self.indexes[k])], float(weights[k] / total))
            for k in np.argsort(-weights, kind="stable")[:limit]
        ]

    def w0(self, hidden: Rule | str) -> float:
        """The chance that the most probable class is the hidden one, ties broken uniformly."""
        index = self.catalog.index_of(hidden)
        if index is None or not self._holds(index):
            return 0.0
        return self._snapshot.chance_of_choosing(self.catalog.weights[index])

    def information(self, scene: Scene) -> float:
        """The bits that this experiment is expected to give under the posterior."""
        positive = self.observe(scene, True)._snapshot.total_weight
        return binary_entropy(positive / self._snapshot.total_weight) if self.alive else 0.0

    def best_experiment(self) -> Proposal:
        """The most informative scene of the catalog's pool; of equals, one of fewest pieces."""
        catalog = self.catalog
        if not isinstance(catalog, Catalog):
            raise ZendoError("experiments are chosen under a Catalog, not under a wide one")
        if self.alive < 2:
            return Proposal(catalog.pool_scene(0), 0.0)
        number, share = evenest_split(
            catalog.pool_table, len(catalog.pool), self.indexes, catalog.weights[self.indexes]
        )
        return Proposal(catalog.pool_scene(number), binary_entropy(share))

    def __contains__(self, rule: Rule | str) -> bool:
        index = self.catalog.index_of(rule)
        return index is not None and self._holds(index)

    def _holds(self, index: int) -> bool:
        return bool(int(self._bits[index >> 6]) >> (index & 63) & 1)

    def __repr__(self) -> str:
        size = len(self.catalog)
        return f"<VersionSpace: {self.alive:,} of {size:,} alive, p_ideal {self.p_ideal:.3f}>"

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self.catalog.snapshot(self._bits)


@dataclass(frozen=True, eq=False)
class VersionSpaces:
    """The version spaces of a batch of histories. Index it for one of them."""

    catalog: Catalog
    bits: Bits
    alive: Ints
    p_ideal: Floats

    @classmethod
    def of(
        cls, catalog: Catalog, histories: Sequence[Evidence], threads: int | None = None
    ) -> VersionSpaces:
        if not isinstance(catalog, Catalog):
            raise ZendoError('a batch needs a Catalog, such as catalog("basic")')
        scenes, labels, offsets = flatten(histories, catalog.world)
        rows = catalog.rows(scenes, threads)
        return cls._narrowed(catalog, rows, np.arange(len(rows)), labels, offsets, threads)

    @classmethod
    def of_pool_scenes(
        cls, catalog: Catalog, scenes: ArrayLike, labels: ArrayLike, threads: int | None = None
    ) -> VersionSpaces:
        """The fastest way: two arrays of (history, step), the scenes numbered as in the pool."""
        numbers, flags = np.asarray(scenes, np.int64), np.asarray(labels, bool)
        if numbers.ndim != 2 or numbers.shape != flags.shape:
            raise ZendoError("scenes and labels must be two-dimensional, and of one shape")
        if numbers.size and numbers.view(np.uint64).max() >= len(catalog.pool):
            raise ZendoError(f"the pool's scenes are numbered 0 to {len(catalog.pool) - 1}")
        offsets = np.arange(len(numbers) + 1) * numbers.shape[1]
        rows = catalog.pool_rows
        return cls._narrowed(catalog, rows, numbers.ravel(), flags.ravel(), offsets, threads)

    @classmethod
    def _narrowed(
        cls,
        catalog: Catalog,
        rows: Bits,
        scenes: Ints,
        labels: Flags,
        offsets: Ints,
        threads: int | None,
    ) -> VersionSpaces:
        size, everything, weights = len(offsets) - 1, catalog.everything, catalog.weights
        bits = empty_bit_sets(size, rows.shape[1])
        alive, p_ideal = np.empty(size, np.int64), np.empty(size)

        def work(start: int, stop: int) -> None:
            results = bits[start:stop], alive[start:stop], p_ideal[start:stop]
            posterior.narrow(rows, scenes, labels, offsets[start:], everything, weights, *results)

        for_ranges(work, size, 8192, threads)
        return cls(catalog, bits, alive, p_ideal)

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, history: int) -> VersionSpace:
        return VersionSpace._of_bits(self.catalog, self.bits[operator.index(history)])


def binary_entropy(share: float) -> float:
    if not 0 < share < 1:
        return 0.0
    return -share * math.log2(share) - (1 - share) * math.log2(1 - share)
