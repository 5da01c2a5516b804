"""A catalog whose classes are listed one by one: a world's own, or a user's own."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from zendo_core.cache import Arrays, cached_arrays
from zendo_core.catalogs.classes import (
    Classes,
    Evidence,
    RuleClass,
    checked_label,
    posterior_weights,
)
from zendo_core.catalogs.deduplication import deduplicate
from zendo_core.circuits import Circuit, bit_set_of, planes_of, scene_array, scene_from
from zendo_core.definitions import world_of
from zendo_core.definitions.families import Family
from zendo_core.definitions.schema import MAX_CANDIDATES, under
from zendo_core.equivalence import equivalent, positive_weight
from zendo_core.errors import RuleError, ZendoError, quoted
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import Bits, Bytes, Flags, Floats, Ints
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges
from zendo_core.worlds import World


class Catalog(Classes):
    """Non-constant, pairwise distinct rule classes, in order."""

    def __init__(self, world: World, arrays: Arrays) -> None:
        """Use `catalog(world)` or `Catalog.from_rules`."""
        self.world = world
        self._arrays = arrays
        self._texts: list[str] = arrays["texts"].tobytes().decode().splitlines()
        self._circuit = Circuit(
            world, arrays["program"], int(arrays["registers"]), len(self._texts)
        )
        self._row = functools.lru_cache(maxsize=16384)(self._compute_row)

    @classmethod
    def from_rules(cls, rules: Iterable[Rule | str], world: World | str) -> Catalog:
        """Drop the constant rules, and of equivalent ones keep the first."""
        world = world_of(world)
        given = list(itertools.islice(rules, MAX_CANDIDATES + 1))
        if len(given) > MAX_CANDIDATES:
            raise ZendoError(f"a catalog is made from at most {MAX_CANDIDATES:,} rules")
        parsed = []
        for number, rule in enumerate(given, 1):
            try:
                parsed.append(rule_in(rule, world))
            except RuleError as error:
                raise RuleError(f"rule {number}: {error}") from None
        kept, pool = deduplicate(parsed, world)
        if not kept:
            raise ZendoError("a catalog needs a rule that is neither always true nor always false")
        firsts = [parsed[position] for position in kept]
        return cls(world, _arrays_of(firsts, [-1] * len(firsts), pool, world))

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: int) -> RuleClass:
        return self._classes[index]

    def __iter__(self) -> Iterator[RuleClass]:
        return iter(self._classes)

    def __repr__(self) -> str:
        return f"<Catalog of {len(self):,} classes in the {self.world.name} world>"

    @cached_property
    def everything(self) -> Bits:
        return bit_set_of(np.ones(len(self), bool))

    @cached_property
    def weights(self) -> Floats:
        return posterior_weights(self._arrays["positive"], self.world)

    @property
    def nodes(self) -> Ints:
        return self._arrays["nodes"]

    @property
    def pool(self) -> Bytes:
        """Scenes that separate every two classes, smallest first; in a small world, all."""
        return self._arrays["pool"]

    @cached_property
    def pool_table(self) -> Bits:
        return self.table(self._pool_planes)

    @cached_property
    def pool_rows(self) -> Bits:
        return self.rows(self.pool)

    def pool_scene(self, number: int) -> Scene:
        return scene_from(self.pool[number], self.world)

    def table(self, planes: Bits, threads: int | None = 1) -> Bits:
        return self._circuit.table(planes, threads)

    def rows(self, scenes: Bytes, threads: int | None = 1) -> Bits:
        return self._circuit.rows(scenes, threads)

    def row(self, scene: Scene) -> Bits:
        """The bit set of the classes that label the scene positive."""
        return self._row(self.world.check(scene))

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
        """The class that holds this rule, in whatever wording."""
        index = self.index_of(rule)
        return None if index is None else self[index]

    def agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        return space & self.row(scene) if label else space & ~self.row(scene)

    def trace(self, histories: Sequence[Evidence], threads: int | None = None) -> list[Floats]:
        scenes, labels, offsets = flatten(histories, self.world)
        traces: list[Floats] = [np.empty(0)] * len(histories)
        everything, weights = self.everything, self.weights

        def work(start: int, stop: int) -> None:
            steps, bounds = (
                slice(offsets[start], offsets[stop]),
                offsets[start : stop + 1] - offsets[start],
            )
            rows = self.rows(scenes[steps])
            summaries = posterior.trace(
                rows, labels[steps], bounds, everything, weights, self.nodes
            )
            traces[start:stop] = [summaries[a:b] for a, b in itertools.pairwise(bounds.tolist())]

        for_ranges(work, len(histories), 512, threads)
        return traces

    @cached_property
    def _classes(self) -> list[RuleClass]:
        masses = (self._arrays["positive"] / self.world.total_weight).tolist()
        described = zip(self._texts, masses, self._arrays["families"].tolist(), strict=True)
        classes = []
        for index, (text, mass, number) in enumerate(described):
            if number < 0:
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
        found: dict[int, list[int]] = {}
        for index, labels in enumerate(self.pool_table):
            found.setdefault(hash(labels.tobytes()), []).append(index)
        return found

    def _compute_row(self, scene: Scene) -> Bits:
        row: Bits = self.rows(scene_array([scene]))[0]
        return row


def catalog(world: World | str) -> Catalog:
    """Return the classes that a world's hidden rules come from.

    It is built once, and then kept on disk.

    Args:
        world: A world of any game, or the name of a world or tier of the standard game. A tier
            gives its whole world's catalog.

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


def enumerate_families(world: World) -> Arrays:
    """Fill in a world's templates, drop constant rules, and keep the first of equivalent ones."""
    families = dict(enumerate(world.definition.families))
    families = {number: each for number, each in families.items() if each.tier in world.tiers}
    _check_size(families.values(), world)
    candidates: list[Rule] = []
    owners: list[int] = []
    for number, family in families.items():
        own = [_candidate(text, family, world) for text in family.candidates()]
        candidates += own
        owners += [number] * len(own)
    kept, pool = deduplicate(candidates, world)
    kept_owners = [owners[position] for position in kept]
    for number, family in families.items():
        _check_classes(family, owners.count(number), kept_owners.count(number))
    return _arrays_of([candidates[position] for position in kept], kept_owners, pool, world)


def _check_size(families: Iterable[Family], world: World) -> None:
    count = 0
    for family in families:
        with under(f"family {quoted(family.name)}"):
            count += family.num_candidates()
    if count > MAX_CANDIDATES:
        raise ZendoError(
            f"worlds.{world.name}: there are {count:,} candidate rules, "
            f"and the limit is {MAX_CANDIDATES:,}"
        )


def _candidate(text: str, family: Family, world: World) -> Rule:
    try:
        return Rule.parse(text, world)
    except RuleError as error:
        raise RuleError(f"family {quoted(family.name)}: in {quoted(text, 200)}, {error}") from None


def _check_classes(family: Family, candidates: int, classes: int) -> None:
    with under(f"family {quoted(family.name)}"):
        if not candidates:
            raise ZendoError("it has no class: where allows no choice of its parameters")
        if not classes:
            raise ZendoError(
                "it has no class: each of its rules is always true, always false, "
                "or equivalent to an earlier one"
            )
        if (family.dev or 0) > classes:
            raise ZendoError(f"dev is {family.dev:,}, but it has only {classes:,} classes")


def _arrays_of(rules: Sequence[Rule], families: list[int], pool: Bytes, world: World) -> Arrays:
    circuit = Circuit.of_rules(rules, world)
    return {
        "texts": np.frombuffer("\n".join(rule.text for rule in rules).encode(), np.uint8),
        "families": np.array(families, np.int64),
        "positive": np.array([positive_weight(rule, world) for rule in rules], np.int64),
        "nodes": np.array([rule.nodes for rule in rules], np.int64),
        "program": circuit.program.copy(),
        "registers": np.array(circuit.num_registers),
        "pool": pool,
    }


def flatten(histories: Sequence[Evidence], world: World) -> tuple[Bytes, Flags, Ints]:
    """All histories' scenes and labels end to end, and where each history starts."""
    steps: list[tuple[Scene, bool]] = []
    offsets = [0]
    for history in histories:
        steps += history
        offsets.append(len(steps))
    scenes = scene_array([world.check(scene) for scene, _ in steps])
    return (
        scenes,
        np.array([checked_label(label) for _, label in steps], bool),
        np.array(offsets, np.int64),
    )
