"""A catalog whose classes are listed one by one: a world's own, or a user's own."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from zendo_core.cache import Arrays, cached_arrays
from zendo_core.catalogs.building import NO_FAMILY, arrays_of_own_rules, enumerate_families
from zendo_core.catalogs.classes import Classes, RuleClass, Snapshot, posterior_weights
from zendo_core.catalogs.narrowing import Shown, follow
from zendo_core.circuits import Circuit, bit_set_of
from zendo_core.definitions import world_of
from zendo_core.equivalence import equivalent
from zendo_core.errors import ZendoError
from zendo_core.kernels.layout import LANES, Bits, Bytes, Flags, Floats, Ints
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scene_arrays import (
    checked_scene_array,
    planes_of,
    scene_array,
    scene_from,
    scene_numbers,
)
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges
from zendo_core.worlds import World

_MOST_KEPT_ROW_BYTES = 64 << 20
"""A small world keeps every scene's row if they fit in this. The basic world's take 17 MB."""

_HISTORIES_AT_ONCE = 256
"""So few that the version spaces after all their steps stay in cache."""


class Catalog(Classes):
    """Rule classes in order: none is always true or always false, and no two are equivalent.

    Get a world's own with `catalog`, or make one with `Catalog.from_rules`. Index it or iterate
    over it for each `RuleClass`.

    Args:
        world: The world whose scenes its rules label. It is kept as an attribute.
        arrays: Its contents, which only `catalog` and `from_rules` can make.

    Example:
        >>> basic = catalog("basic")
        >>> len(basic), basic[0].text
        (1765, '(exists x0 (= (color x0) RED))')
    """

    def __init__(self, world: World, arrays: Arrays) -> None:
        self.world = world
        self._arrays = arrays
        self._texts: list[str] = arrays["texts"].tobytes().decode().splitlines()
        self._everything = bit_set_of(np.ones(len(self), bool))
        self._circuit = Circuit(world, arrays["program"], int(arrays["registers"]), len(self))
        self._row = functools.lru_cache(maxsize=16384)(self._compute_row)

    @classmethod
    def from_rules(cls, rules: Iterable[Rule | str], world: World | str) -> Catalog:
        """Make a catalog of your own rules.

        Args:
            rules: At most 100,000 rules, parsed or as text.
            world: A world of any game, or the name of a world or tier of the standard game.

        Returns:
            Their classes, in order. Constant rules are dropped, and so is any rule that is
            equivalent to an earlier one.

        Raises:
            RuleError: With its number, if a rule is malformed or uses what the world lacks.
            ZendoError: If there are too many rules, or all are constant.

        Example:
            >>> red = "(exists x (= (color x) RED))"
            >>> Catalog.from_rules([red, "true", "(> (count y (= (color y) RED)) 0)"], "basic")
            <Catalog of 1 classes in the basic world>
        """
        world = world_of(world)
        return cls(world, arrays_of_own_rules(rules, world))

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: int) -> RuleClass:
        return self._classes[index]

    def __iter__(self) -> Iterator[RuleClass]:
        return iter(self._classes)

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} classes in the {self.world.name} world>"

    def __reduce__(self) -> tuple[Any, ...]:
        if self._arrays["families"][0] == NO_FAMILY:
            return Catalog, (self.world, self._arrays)
        return catalog, (self.world,)

    @cached_property
    def weights(self) -> Floats:
        return posterior_weights(self._arrays["positive"], self.world)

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
        """Look up one of the pool's scenes.

        Args:
            number: Its place in `pool`.

        Returns:
            The scene.

        Raises:
            IndexError: If the pool is not that large.

        Example:
            >>> print(catalog("basic").pool_scene(0))
            red pyramid small upright
        """
        return scene_from(self.pool[number], self.world)

    def table(self, planes: Bits, threads: int | None = 1) -> Bits:
        """Compute a truth table. `rows` gives its transpose, and takes plain scenes.

        Args:
            planes: Scenes, as `zendo_core.scene_arrays.planes_of` packs them.
            threads: How many threads share the work; None for one a core.

        Returns:
            For each class, the bit set of the scenes that it labels positive.

        Raises:
            ZendoError: If the planes are not of this world's shape.

        Example:
            >>> basic = catalog("basic")
            >>> int(basic.table(planes_of(basic.pool[17:19], basic.world))[0, 0])
            1
        """
        planes = np.ascontiguousarray(planes)
        num_planes = self.world.max_pieces * (len(self.world.vocabulary.values) + 1)
        is_matrix = planes.dtype == np.uint64 and planes.ndim == 2
        if not is_matrix or len(planes) != num_planes or planes.shape[1] % LANES:
            raise ZendoError(f"these are not the planes of scenes of the {self.world.name} world")
        return self._circuit.table(planes, threads)

    def rows(self, scenes: Sequence[Scene] | Bytes, threads: int | None = 1) -> Bits:
        """Label many scenes under every class.

        Args:
            scenes: Scenes of this world, or a scene array like `pool`.
            threads: How many threads share the work; None for one a core.

        Returns:
            For each scene, the bit set of the classes that label it positive.

        Raises:
            SceneError: If the world does not have one of the scenes.

        Example:
            >>> catalog("basic").rows([Scene.parse("red block small flat")]).shape
            (1, 32)
        """
        return self._circuit.rows(checked_scene_array(scenes, self.world), threads)

    def row(self, scene: Scene) -> Bits:
        """Label one scene under every class.

        Args:
            scene: A scene of this world.

        Returns:
            The bit set of the classes that label it positive.

        Raises:
            SceneError: If the world does not have it.

        Example:
            >>> row = catalog("basic").row(Scene.parse("red block small flat"))
            >>> int(np.bitwise_count(row).sum())
            364
        """
        return self._row(self.world.check(scene)).copy()

    def index_of(self, rule: Rule | str) -> int | None:
        if (index := self._by_text.get(str(rule))) is not None:
            return index
        rule = rule_in(rule, self.world)
        labels = Circuit.of_rules([rule], self.world).table(self._pool_planes)[0]
        for index in self._by_labels.get(hash(labels.tobytes()), ()):
            if equivalent(rule, self._texts[index], self.world):
                return index
        return None

    def find(self, rule: Rule | str) -> RuleClass | None:
        """Find the class that holds a rule.

        Args:
            rule: The rule, in whatever wording.

        Returns:
            The class, or None if the rule is equivalent to no class of this catalog.

        Raises:
            RuleError: If the rule is malformed, or uses what the world lacks.

        Example:
            >>> catalog("basic").find("(not (forall y (!= (color y) RED)))").text
            '(exists x0 (= (color x0) RED))'
        """
        index = self.index_of(rule)
        return None if index is None else self[index]

    def _trace(self, scenes: Bytes, labels: Flags, offsets: Ints, threads: int | None) -> Floats:
        summaries = np.empty((len(scenes), len(Snapshot._fields)))

        def work(start: int, stop: int) -> None:
            for first in range(start, stop, _HISTORIES_AT_ONCE):
                bounds = offsets[first : min(first + _HISTORIES_AT_ONCE, stop) + 1]
                steps = slice(bounds[0], bounds[-1])
                shown = Shown(*self._locate(scenes[steps]), labels[steps], bounds - bounds[0])
                follow(self, shown, summaries[steps])

        self._locate(scenes[:0])  # the kept rows are built once, before the threads need them
        for_ranges(work, len(offsets) - 1, 4 * _HISTORIES_AT_ONCE, threads)
        return summaries

    def _locate(self, scenes: Bytes, threads: int | None = 1) -> tuple[Bits, Ints]:
        """Rows that include those of these checked scenes, and which of them is each scene's."""
        row_bytes = len(self.pool) * self._everything.nbytes
        if self.world.is_small and row_bytes <= _MOST_KEPT_ROW_BYTES:
            return self.pool_rows, scene_numbers(scenes, self.world)
        return self._circuit.rows(scenes, threads), np.arange(len(scenes))

    def _agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        row = self._row(scene)
        return space & row if label else space & ~row

    def _compute_row(self, scene: Scene) -> Bits:
        rows, row_of = self._locate(scene_array([scene]))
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
    """Return the classes that a world's hidden rules come from.

    It is built once, and then kept on disk.

    Args:
        world: A world of any game, or the name of a world or tier of the standard game. A tier
            gives its whole world's catalog.

    Returns:
        The catalog. Every call for one world gives the same object.

    Raises:
        ZendoError: Naming the family, if a template makes an invalid rule or no class at all.

    Example:
        >>> catalog("T6")
        <Catalog of 431 classes in the counting world>
    """
    return _of_families(world_of(world))


@functools.cache
def _of_families(world: World) -> Catalog:
    name = f"{world.definition.hash[:32]}-{world.definition.worlds.index(world)}"
    return Catalog(world, cached_arrays(name, lambda: enumerate_families(world)))
