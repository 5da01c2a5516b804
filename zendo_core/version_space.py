"""What the evidence still allows, how probable each class is, and what to try next."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zendo_core.catalogs.catalog import Catalog
from zendo_core.catalogs.catalog import catalog as worlds_catalog
from zendo_core.catalogs.classes import Classes, Evidence, RuleClass, Snapshot
from zendo_core.checks import checked_label, whole_number
from zendo_core.circuits import is_member, members
from zendo_core.errors import ZendoError
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import Bits, Ints
from zendo_core.kernels.splitting import evenest_split
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.worlds import World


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
        catalog: A catalog, wide or not. A world, or the name of a standard world or tier, stands
            for that world's own catalog.
        evidence: Scenes with their labels.

    Raises:
        ZendoError: If a scene is not of the catalog's world, or a label is not True or False.

    Example:
        >>> space = VersionSpace("basic", [(Scene.parse("red block small flat"), True)])
        >>> space.alive, "(exists x (= (color x) RED))" in space
        (364, True)
    """

    def __init__(self, catalog: Classes | World | str, evidence: Evidence = ()) -> None:
        self._catalog = catalog if isinstance(catalog, Classes) else worlds_catalog(catalog)
        self._bits = self.catalog._everything
        for scene, label in evidence:
            self._bits = self._agreeing(scene, label)

    @property
    def catalog(self) -> Classes:
        """The classes that it started from."""
        return self._catalog

    def observe(self, scene: Scene, label: bool) -> VersionSpace:
        """Take in one more labelled scene.

        Args:
            scene: A scene of the catalog's world.
            label: Whether the hidden rule is true of it.

        Returns:
            A new version space, of the alive classes that give the scene this label.

        Raises:
            ZendoError: If the scene is not of this world, or the label is not True or False.

        Example:
            >>> VersionSpace("basic").observe(Scene.parse("red block small flat"), False).alive
            1401
        """
        return self._of_bits(self.catalog, self._agreeing(scene, label))

    @cached_property
    def alive(self) -> int:
        """How many classes fit the evidence."""
        return posterior.count_members(self._bits)

    @property
    def indexes(self) -> Ints:
        """The alive classes' indexes in the catalog, in order."""
        return members(self._bits)

    @property
    def p_ideal(self) -> float:
        """The largest posterior probability; 0 if nothing is alive."""
        return self._snapshot.p_ideal

    def posterior(self, limit: int | None = None) -> list[Candidate]:
        """List the alive classes.

        Args:
            limit: How many to list at most; by default, all.

        Returns:
            Each class with its probability, the most probable first and ties in catalog order.

        Raises:
            ZendoError: If the limit is no whole number.

        Example:
            >>> rules = [f"(exists x (= (color x) {color}))" for color in ("RED", "BLUE")]
            >>> space = VersionSpace(Catalog.from_rules(rules, "basic"))
            >>> [candidate.probability for candidate in space.posterior()]
            [0.5, 0.5]
        """
        indexes = self.indexes
        weights = self.catalog.weights[indexes]
        total = weights.sum()
        order = np.argsort(-weights, kind="stable")
        if limit is not None:
            order = order[: whole_number(limit, "limit")]
        return [Candidate(self.catalog[int(indexes[k])], float(weights[k] / total)) for k in order]

    def w0(self, hidden: Rule | str) -> float:
        """Find the chance of winning by submitting the most probable class now.

        Args:
            hidden: The hidden rule, in whatever wording.

        Returns:
            1 over the number of most probable classes if the hidden one is among them; else 0.

        Raises:
            RuleError: If the rule is malformed, or uses what the world lacks.

        Example:
            >>> rules = [f"(exists x (= (color x) {color}))" for color in ("RED", "BLUE")]
            >>> VersionSpace(Catalog.from_rules(rules, "basic")).w0(rules[1])
            0.5
        """
        index = self.catalog.index_of(hidden)
        if index is None or not is_member(index, self._bits):
            return 0.0
        return self._snapshot.chance_of_choosing(self.catalog.weights[index])

    def information(self, scene: Scene) -> float:
        """Find how much an experiment is expected to tell.

        Args:
            scene: A scene of the catalog's world.

        Returns:
            The entropy of its label under the posterior, from 0 to 1 bit.

        Raises:
            SceneError: If the scene is not of this world.

        Example:
            >>> rules = [f"(exists x (= (color x) {color}))" for color in ("RED", "BLUE")]
            >>> space = VersionSpace(Catalog.from_rules(rules, "basic"))
            >>> space.information(Scene.parse("red block small flat"))
            1.0
        """
        positive = self.observe(scene, True)._snapshot.total_weight
        return binary_entropy(positive / self._snapshot.total_weight) if self.alive else 0.0

    def best_experiment(self) -> Proposal:
        """Search the catalog's pool, which in a small world is every scene.

        Returns:
            The scene of most `information`, with that information. Of equals it is the first in
            the pool, and so one of fewest pieces.

        Raises:
            ZendoError: If the catalog is a wide one.

        Example:
            >>> round(VersionSpace("basic").best_experiment().bits, 3)
            0.304
        """
        catalog = self.catalog
        if not isinstance(catalog, Catalog):
            raise ZendoError("experiments are chosen under a Catalog, not under a wide one")
        if self.alive < 2:
            return Proposal(catalog.pool_scene(0), 0.0)
        indexes = self.indexes
        weights = catalog.weights[indexes]
        number, share = evenest_split(catalog.pool_table, len(catalog.pool), indexes, weights)
        return Proposal(catalog.pool_scene(number), binary_entropy(share))

    def __contains__(self, rule: Rule | str) -> bool:
        index = self.catalog.index_of(rule)
        return index is not None and is_member(index, self._bits)

    def __repr__(self) -> str:
        size = len(self.catalog)
        return f"<VersionSpace: {self.alive:,} of {size:,} alive, p_ideal {self.p_ideal:.3f}>"

    @classmethod
    def _of_bits(cls, catalog: Classes, bits: Bits) -> VersionSpace:
        """The version space of bits that are known to be a set of the catalog's classes."""
        space = cls.__new__(cls)
        space._catalog = catalog
        space._bits = bits
        return space

    def _agreeing(self, scene: Scene, label: bool) -> Bits:
        catalog = self.catalog
        return catalog._agreeing(self._bits, catalog.world.check(scene), checked_label(label))

    @cached_property
    def _snapshot(self) -> Snapshot:
        return self.catalog._snapshot(self._bits)


def binary_entropy(share: float) -> float:
    """The bits in an answer that is yes with this probability."""
    if not 0 < share < 1:
        return 0.0
    return -share * math.log2(share) - (1 - share) * math.log2(1 - share)
