"""What the evidence still allows, how probable each class is, and what to try next."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zendo_core.catalogs.catalog import catalog as worlds_catalog
from zendo_core.checks import whole_number
from zendo_core.definitions import World
from zendo_core.hypotheses import TIE, HypothesisSpace, RuleClass, Snapshot
from zendo_core.kernels.bits import count_members, list_members
from zendo_core.kernels.layout import Bits, Ints
from zendo_core.labelling.circuits import is_member
from zendo_core.labelling.histories import Evidence
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene


class Candidate(NamedTuple):
    """An alive class, and its posterior probability."""

    rule_class: RuleClass
    probability: float


class Proposal(NamedTuple):
    """An experiment, and the bits that it is expected to give under the posterior."""

    scene: Scene
    bits: float


class VersionSpace:
    """The classes of a catalog that label all the evidence as shown. It never changes.

    Those classes are *alive*. Each has a posterior probability in proportion to its weight in the
    catalog. `rule in space` says whether a rule's class is alive.

    Args:
        catalog: Any space of hypotheses. A world, or the name of a standard world or tier, stands
            for that world's own catalog.
        evidence: Scenes with their labels.
        among: The bit set of the classes to start from; by default, all.

    Raises:
        ZendoError: If a scene is not of the catalog's world, or a label is not True or False.

    Example:
        >>> space = VersionSpace("basic", [(Scene.parse("red block small flat"), True)])
        >>> space.alive, "(exists x (= (color x) RED))" in space
        (364, True)
    """

    def __init__(
        self,
        catalog: HypothesisSpace | World | str,
        evidence: Evidence = (),
        *,
        among: Bits | None = None,
    ) -> None:
        space = catalog if isinstance(catalog, HypothesisSpace) else worlds_catalog(catalog)
        self._catalog = space
        start = space.everything if among is None else space.checked_bits(among).copy()
        self._bits = space.fitting(start, evidence)

    @property
    def catalog(self) -> HypothesisSpace:
        """The classes that it started from."""
        return self._catalog

    def observe(self, scene: Scene, label: bool) -> VersionSpace:
        """A new version space, of the alive classes that give the scene this label."""
        after = object.__new__(VersionSpace)  # our own bits need neither a check nor a copy
        after._catalog = self._catalog
        after._bits = self._catalog.fitting(self._bits, [(scene, label)])
        return after

    @cached_property
    def alive(self) -> int:
        """How many classes fit the evidence."""
        return count_members(self._bits)

    @property
    def indexes(self) -> Ints:
        """The alive classes' indexes in the catalog, in order."""
        return list_members(self._bits)

    @property
    def p_ideal(self) -> float:
        """The largest posterior probability; 0 if nothing is alive."""
        return self._snapshot.p_ideal

    def posterior(self, limit: int | None = None) -> list[Candidate]:
        """The alive classes, or `limit` of them: the most probable first, and ties in order."""
        indexes = self.indexes
        weights = self.catalog.weights_of(indexes)
        total = weights.sum()
        order = np.argsort(-weights, kind="stable")
        if limit is not None:
            order = order[: whole_number(limit, "limit")]
        return [Candidate(self.catalog[int(indexes[k])], float(weights[k] / total)) for k in order]

    def w0(self, hidden: Rule | str) -> float:
        """The chance of winning against this hidden rule by submitting a most probable class."""
        index = self.catalog.index_of(hidden)
        if index is None or not is_member(index, self._bits):
            return 0.0
        (weight,) = self.catalog.weights_of(np.array([index]))
        return 1 / self._snapshot.ties if weight >= self._snapshot.top_weight * (1 - TIE) else 0.0

    def information(self, scene: Scene) -> float:
        """The entropy of a scene's label under the posterior, from 0 to 1 bit."""
        positive = self.catalog.snapshot(self.catalog.fitting(self._bits, [(scene, True)]))
        total = self._snapshot.total_weight
        return binary_entropy(positive.total_weight / total) if self.alive else 0.0

    def best_experiment(self) -> Proposal:
        """The scene of most `information`, with that information.

        A catalog searches its pool, which in a small world is every scene. Of equals it gives the
        first, and so one of fewest pieces.
        """
        scene, share = self.catalog.best_split(self._bits)
        return Proposal(scene, binary_entropy(share))

    def __contains__(self, rule: Rule | str) -> bool:
        index = self.catalog.index_of(rule)
        return index is not None and is_member(index, self._bits)

    def __repr__(self) -> str:
        size = len(self.catalog)
        return f"<VersionSpace: {self.alive:,} of {size:,} alive, p_ideal {self.p_ideal:.3f}>"

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self.catalog.snapshot(self._bits)


def binary_entropy(share: float) -> float:
    """The bits in an answer that is yes with this probability."""
    if not 0 < share < 1:
        return 0.0
    return -share * math.log2(share) - (1 - share) * math.log2(1 - share)
