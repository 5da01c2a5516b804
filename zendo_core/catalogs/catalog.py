"""A catalog whose classes are listed one by one: a world's own, or a user's own."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.cache import Arrays, cached_arrays
from zendo_core.catalogs.building import NO_FAMILY, arrays_of_own_rules, enumerate_families
from zendo_core.checks import checked_label
from zendo_core.definitions import STANDARD, GameDefinition, World, world_of
from zendo_core.errors import RuleError, ZendoError, quoted
from zendo_core.hypotheses import HypothesisSpace, Paths, RuleClass
from zendo_core.kernels.bits import list_members
from zendo_core.kernels.layout import Bits, Bytes, Flags, Floats, Ints
from zendo_core.kernels.spaces import greedy
from zendo_core.kernels.spaces.posterior import ALIVE
from zendo_core.kernels.spaces.splitting import evenest_split
from zendo_core.labelling.circuits import Circuit, Lookup, compiled
from zendo_core.labelling.equivalence import equivalent
from zendo_core.labelling.histories import Evidence, Histories, offsets_of, runs
from zendo_core.labelling.scene_arrays import (
    planes_of,
    scene_array,
    scene_from,
    scene_numbers,
)
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed
from zendo_core.threads import for_ranges

_MOST_KEPT_ROW_BYTES = 64 << 20
"""A small world keeps every scene's row if they fit in this. The basic world's take 17 MB."""

_GAMES_A_CALL = 32


class Catalog(HypothesisSpace):
    """Rule classes in order: none is always true or always false, and no two are equivalent.

    Get a world's own with `catalog`, or make one with `Catalog.from_rules`. Index it or iterate
    over it for each `RuleClass`.

    Example:
        >>> basic = catalog("basic")
        >>> len(basic), basic[0].text
        (1765, '(exists x0 (= (color x0) RED))')
    """

    def __init__(self, world: World, arrays: Arrays) -> None:
        self._arrays = arrays
        self._texts: list[str] = arrays["texts"].tobytes().decode().splitlines()
        super().__init__(world, len(self._texts))
        self._circuit = (
            Lookup(world, arrays["truths"])
            if world.is_tabulated
            else Circuit(world, arrays["program"], int(arrays["registers"]), len(self))
        )
        self._row = functools.lru_cache(maxsize=16384)(self._compute_row)

    @classmethod
    def from_rules(cls, rules: Iterable[Rule | str], world: World | str) -> Catalog:
        """The classes of at most 100,000 rules, in order, less the constant and the repeated.

        Example:
            >>> red = "(exists x (= (color x) RED))"
            >>> Catalog.from_rules([red, "true", "(> (count y (= (color y) RED)) 0)"], "basic")
            <Catalog of 1 classes in the basic world>
        """
        world = world_of(world)
        return cls(world, arrays_of_own_rules(rules, world))

    def __getitem__(self, index: int) -> RuleClass:
        return self._classes[index]

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} classes in the {self.world.name} world>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._arrays["families"][0] == NO_FAMILY:
            return Catalog, (self.world, self._arrays)
        return catalog, (self.world,)

    @cached_property
    def weights(self) -> Floats:
        """Each class's weight: 1 / (mass ** true seeds * (1 - mass) ** false seeds)."""
        seeds = self.world.definition.terms.seeds
        total = self.world.total_weight
        # From whole numbers, so that a mass and its complement can get the very same weight.
        positive = self._arrays["positive"].astype(np.float64)
        negative = (total - self._arrays["positive"]).astype(np.float64)
        product = positive**seeds.true * negative**seeds.false
        weights: Floats = float(total) ** (seeds.true + seeds.false) / product
        return weights

    @property
    def nodes(self) -> Ints:
        return self._arrays["nodes"]

    @property
    def ors(self) -> Ints:
        """Each class's `Rule.ors`."""
        return self._arrays["ors"]

    @property
    def compares_pieces(self) -> Flags:
        """Each class's `Rule.compares_pieces`."""
        return self._arrays["compares_pieces"]

    @property
    def pool(self) -> Bytes:
        """Scenes that separate every two classes, smallest first; in a small world, all.

        It is a *scene array*: a row for each scene, of its pieces' numbers and then 255.
        """
        return self._arrays["pool"]

    @cached_property
    def pool_table(self) -> Bits:
        """For each class, the bit set of the pool's scenes that it labels positive."""
        return self._circuit.table(self._pool_planes)

    @cached_property
    def pool_rows(self) -> Bits:
        """For each scene of the pool, the bit set of the classes that label it positive."""
        return self._circuit.rows(self.pool)

    def pool_scene(self, number: int) -> Scene:
        """The scene at this place in `pool`."""
        return scene_from(self.pool[number], self.world)

    def fitting(self, space: Bits, evidence: Evidence) -> Bits:
        for scene, label in evidence:
            row = self._row(self.world.check(scene))
            space = space & (row if checked_label(label) else ~row)
        return space

    def index_of(self, rule: Rule | str) -> int | None:
        if (index := self._by_text.get(str(rule))) is not None:
            return index
        rule = rule_in(rule, self.world)
        labels = compiled([rule], self.world).table(self._pool_planes)[0]
        for index in self._by_labels.get(hash(labels.tobytes()), ()):
            if equivalent(rule, self._texts[index], self.world):
                return index
        return None

    def locate(self, scenes: Bytes) -> tuple[Bits, Ints]:
        row_bytes = len(self.pool) * self._everything.nbytes
        if self.world.is_small and row_bytes <= _MOST_KEPT_ROW_BYTES:
            return self.pool_rows, scene_numbers(scenes, self.world)
        return self._circuit.rows(scenes), np.arange(len(scenes))

    def best_split(self, space: Bits) -> tuple[Scene, float]:
        """Of the pool's scenes that split the weight most evenly, the first, so a smallest."""
        alive = list_members(self.checked_bits(space))
        if len(alive) < 2:
            return self.pool_scene(0), 0.0
        number, share = evenest_split(self.pool_table, len(self.pool), alive, self.weights[alive])
        return self.pool_scene(number), share

    def ideal_paths(
        self,
        histories: Histories,
        hidden: Sequence[str],
        most: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Paths:
        """`greedy` runs the best split until one class is left. Hidden rules must be classes."""
        truths = self._indexes_of(hidden)
        spaces, summaries = self.track(histories, threads=threads)
        # The pool separates every two classes, so each experiment rules out at least one.
        needed = summaries[:, ALIVE].astype(np.int64) - 1
        limits = needed if most is None else np.minimum(needed, most).astype(np.int64)
        offsets = offsets_of(np.maximum(limits, 0) + 1)
        steps = np.empty((offsets[-1], 3), np.int64)
        totals = np.empty(offsets[-1])
        lengths = np.empty(len(spaces), np.int64)
        shared = self.pool_table, len(self.pool), self.weights, steps, totals

        def work(start: int, stop: int) -> None:
            own = slice(start, stop)
            greedy.play(*shared, spaces[own], truths[own], offsets[start:], lengths[own])

        for_ranges(work, len(spaces), _GAMES_A_CALL, threads)
        tried = steps[runs(offsets[:-1] + 1, lengths)]
        scenes = self.pool[tried[:, greedy.SCENE]]
        experiments = Histories(scenes, tried[:, greedy.LABEL] > 0, offsets_of(lengths))
        reached = runs(offsets[:-1], lengths + 1)
        return Paths(experiments, steps[reached, greedy.LEADER], totals[reached])

    def _indexes_of(self, hidden: Sequence[str]) -> Ints:
        index_of = {rule: self.index_of(rule) for rule in dict.fromkeys(hidden)}
        for rule, index in index_of.items():
            if index is None:
                raise ZendoError(f"the hidden rule {quoted(rule)} is no class of {self!r}")
        return np.array([index_of[rule] for rule in hidden], np.int64)

    def _compute_row(self, scene: Scene) -> Bits:
        rows, row_of = self.locate(scene_array([scene]))
        row: Bits = rows[row_of[0]]
        return row

    @cached_property
    def _classes(self) -> list[RuleClass]:
        masses = (self._arrays["positive"] / self.world.total_weight).tolist()
        described = zip(self._texts, masses, self._arrays["families"].tolist(), strict=True)
        classes = []
        for index, (text, mass, number) in enumerate(described):
            if number == NO_FAMILY:
                classes.append(RuleClass(index, text, mass, world=self.world))
            else:
                family = self.world.definition.families[number]
                classes.append(RuleClass(index, text, mass, family.tier, family.name, self.world))
        return classes

    @cached_property
    def _pool_planes(self) -> Bits:
        return planes_of(self.pool, self.world)

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return {text: index for index, text in enumerate(self._texts)}

    @cached_property
    def _by_labels(self) -> dict[int, list[int]]:
        """The classes, by the hash of their labels on the pool."""
        found: dict[int, list[int]] = {}
        for index, labels in enumerate(self.pool_table):
            found.setdefault(hash(labels.tobytes()), []).append(index)
        return found


def catalog(world: World | str) -> Catalog:
    """The classes that a world's hidden rules come from: built once, and then kept on disk.

    The name of a standard world or tier stands for that world. An error names the family at fault.
    """
    return _of_families(world_of(world))


@functools.cache
def _of_families(world: World) -> Catalog:
    name = f"{world.definition.hash[:32]}-{world.definition.worlds.index(world)}"
    arrays = cached_arrays(name, lambda: enumerate_families(world, avoided_rules(world)))
    return Catalog(world, arrays)


@functools.cache
def split_classes(definition: GameDefinition = STANDARD) -> dict[str, dict[str, list[RuleClass]]]:
    """Each split's classes, by family. A small family fills dev first, and then sealed."""
    families: dict[str, list[RuleClass]] = {}
    for rule_class in itertools.chain(*map(catalog, definition.worlds)):
        families.setdefault(str(rule_class.family), []).append(rule_class)
    stated = {family.name: family.dev for family in definition.families}
    splits: dict[str, dict[str, list[RuleClass]]] = {"dev": {}, "sealed": {}, "train": {}}
    for name, classes in families.items():
        classes.sort(key=lambda rule_class: derive_seed("split", rule_class.text))
        if (size := stated[name]) is None:
            size = max(1, len(classes) // 4)
        splits["dev"][name] = classes[:size]
        splits["sealed"][name] = classes[size : 2 * size]
        splits["train"][name] = classes[2 * size :]
    return splits


def avoided_rules(world: World) -> dict[Rule, str]:
    """The dev and sealed rules of the games that this one avoids, if they are valid in the world.

    Each comes with the name of its split. They are from every world of their own game.
    """
    avoided: dict[Rule, str] = {}
    for game, split in itertools.product(world.definition.avoided, ("dev", "sealed")):
        for rule_class in itertools.chain(*split_classes(game)[split].values()):
            with contextlib.suppress(RuleError):
                avoided.setdefault(Rule.parse(rule_class.text, world), split)
    return avoided
