"""A catalog widened by the `and` and the `or` of every two of its classes.

The basic catalog widens to 2.2 million classes, whose table would take 18 GB. It is never held:
`kernels.pairs` works from the base catalog's table, and says how classes are numbered.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from zendo_core.catalogs.catalog import Catalog, catalog, posterior_weights
from zendo_core.checks import checked_label
from zendo_core.circuits import Circuit, bit_set_of, is_member, members
from zendo_core.definitions import MAX_LISTED_SCENES, World, world_of
from zendo_core.errors import ZendoError
from zendo_core.histories import Histories
from zendo_core.hypotheses import HypothesisSpace, RuleClass, Snapshot
from zendo_core.kernels import layout, pairs, posterior
from zendo_core.kernels.layout import Bits, Bytes, Floats, Ints
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scene_arrays import planes_of
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges

MAX_BASE_CLASSES = 4096
_HISTORIES_A_THREAD = 8


class WideCatalog(HypothesisSpace):
    """A catalog's classes, and the `and` and the `or` of every two, without constants or repeats.

    It serves as a broader prior for a `VersionSpace`. Its indexes have gaps, so iterate over it or
    use `index_of`. `wide_catalog` gives a world's own.

    Args:
        base: A catalog of at most 4,096 classes, in a world of at most 100,000 scenes.
        threads: How many threads build it; by default, one a core.

    Raises:
        ZendoError: If the catalog or its world is larger.

    Example:
        >>> rules = [f"(exists x (= (color x) {color}))" for color in ("RED", "BLUE")]
        >>> [each.text[:7] for each in WideCatalog(Catalog.from_rules(rules, "basic"))]
        ['(exists', '(exists', '(and (e', '(or (ex']
    """

    def __init__(self, base: Catalog, threads: int | None = None) -> None:
        if obstacle := why_not_wide(base):
            raise ZendoError(obstacle)
        self.base = base
        self._threads = threads
        self._stride = 64 * layout.words_for(len(base))
        self._shape = (len(base), self._stride)
        self._hashes = self._hash()
        super().__init__(base.world, self._deduplicate())

    @property
    def num_candidates(self) -> int:
        """How many rules there were before constants and repeats were dropped."""
        return len(self.base) ** 2

    @cached_property
    def weights(self) -> Floats:
        return posterior_weights(self._positive, self.world)

    @cached_property
    def nodes(self) -> Ints:
        own = self.base.nodes
        nodes = np.zeros(self._shape, np.int64)
        nodes[:, : len(own)] = 1 + own[:, None] + own
        np.fill_diagonal(nodes, own)
        return nodes.ravel()

    def __getitem__(self, index: int) -> RuleClass:
        index = operator.index(index)
        if not is_member(index, self._everything):
            raise IndexError(f"no class has the index {index}; iterate, or use index_of")
        row, column = divmod(index, self._stride)
        if row == column:
            return dataclasses.replace(self.base[row], index=index)
        first = self.base[min(row, column)]
        second = self.base[max(row, column)]
        connective = "and" if row < column else "or"
        mass = int(self._positive[index]) / self.world.total_weight
        return RuleClass(
            index, f"({connective} {first.text} {second.text})", mass, world=self.world
        )

    def __iter__(self) -> Iterator[RuleClass]:
        """The base's classes, then the rest."""
        indexes = members(self._everything)
        is_pair = indexes % (self._stride + 1) != 0
        return (self[int(index)] for index in indexes[np.argsort(is_pair, kind="stable")])

    def __repr__(self) -> str:
        return f"<WideCatalog of {len(self):,} classes from {self.num_candidates:,} candidates>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Building it again takes less time than sending its arrays would.
        if _built.get(self.world) is self:
            return wide_catalog, (self._threads, self.world)
        return WideCatalog, (self.base, self._threads)

    def index_of(self, rule: Rule | str) -> int | None:
        if (index := self.base.index_of(rule)) is not None:
            return index * (self._stride + 1)
        circuit = Circuit.of_rules([rule_in(rule, self.world)], self.world)
        labels = circuit.table(planes_of(self.base.pool, self.world))
        return next(self._with_labels(labels[0], self._everything), None)

    def rows(self, *_: object, **__: object) -> NoReturn:
        raise ZendoError('a batch needs a Catalog, such as catalog("basic"), not a wide one')

    def best_split(self, *_: object, **__: object) -> NoReturn:
        raise ZendoError("experiments are chosen under a Catalog, not under a wide one")

    ideal_paths = best_split

    def agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        row = self.base.row(scene)
        bits = self.checked_bits(space, form_only=True)
        return pairs.narrow_pairs(bits, row, checked_label(label))

    def summaries(self, histories: Histories, threads: int | None = None) -> Floats:
        scenes, labels, offsets = histories
        rows = self.base.rows(scenes)
        summaries = np.empty((len(scenes), len(Snapshot._fields)))
        prior = self.weights, self.nodes

        def work(start: int, stop: int) -> None:
            for history in range(start, stop):
                space = self._everything
                for step in range(offsets[history], offsets[history + 1]):
                    space = pairs.narrow_pairs(space, rows[step], bool(labels[step]))
                    posterior.summarise(space, *prior, summaries[step])

        for_ranges(work, len(offsets) - 1, _HISTORIES_A_THREAD, threads)
        return summaries

    def _hash(self) -> Bits:
        """A hash of each candidate's labels on every scene of the world."""
        hashes = np.zeros(self._shape, np.uint64)
        self._by_rows(functools.partial(pairs.hash_ands, self.base.pool_table, hashes))
        pairs.derive_or_hashes(hashes)
        return hashes

    def _deduplicate(self) -> Bits:
        """The bit set of the first candidate of each class, but for the two constant classes."""
        table = self.base.pool_table
        pending = np.tile(self.base.everything, len(self.base))
        kept = empty_bit_sets(1, len(pending)).ravel()
        kept[:] = 0
        twins = np.empty(self._hashes.size, np.int32)
        num_slots = 1 << (2 * self.num_candidates).bit_length()
        while pending.any():  # more than once only if two different rows share a hash
            slots = np.full(num_slots, pairs.EMPTY, np.int32)
            pairs.match_hashes(self._hashes, pending, slots, twins)
            self._by_rows(functools.partial(pairs.confirm, table, twins, pending, kept))
        for constant in (False, True):
            labels = bit_set_of(np.full(len(self.base.pool), constant))
            for index in self._with_labels(labels, kept):
                word, bit = divmod(index, 64)
                kept[word] ^= np.uint64(1 << bit)
        return kept

    def _with_labels(self, labels: Bits, among: Bits) -> Iterator[int]:
        """Those of some candidates that give every scene these labels."""
        table = self.base.pool_table
        wanted = np.empty((1, 1), np.uint64)
        pairs.hash_ands(labels[None], wanted, 0, 1)
        same_hash = bit_set_of(self._hashes.ravel() == wanted[0, 0])
        for index in members(same_hash & among).tolist():
            row, column = divmod(index, self._stride)
            combine = np.bitwise_and if row < column else np.bitwise_or
            if np.array_equal(labels, combine(table[row], table[column])):
                yield index

    @cached_property
    def _positive(self) -> Ints:
        """Each candidate's mass, in units of 1 / `world.total_weight`."""
        scenes, weights, bounds = _grouped_by_weight(self.base.pool, self.world)
        table = self.base.table(planes_of(scenes, self.world))
        sums = np.zeros(self._shape, np.int64)
        self._by_rows(functools.partial(pairs.weigh_ands, table, weights, bounds, sums))
        pairs.derive_or_weights(sums)
        return sums.ravel()

    def _by_rows(self, work: functools.partial[None]) -> None:
        for_ranges(work, len(self.base), pairs.TILE, self._threads)


def why_not_wide(base: Catalog) -> str | None:
    world = base.world
    if not world.is_small:
        return (
            f"the {world.name} world has {world.num_scenes:,} scenes, and only a catalog "
            f"of a world with at most {MAX_LISTED_SCENES:,} can be widened"
        )
    if len(base) > MAX_BASE_CLASSES:
        return f"at most {MAX_BASE_CLASSES:,} classes can be widened, not {len(base):,}"
    return None


def _scene_weights(scenes: Bytes, world: World) -> Ints:
    """Each scene's chance under the scene law, in units of 1 / `world.total_weight`."""
    sizes = (scenes != layout.NO_PIECE).sum(axis=1)
    weights: Ints = len(world.vocabulary.pieces) ** (world.max_pieces - sizes)
    if world.ordered:
        return weights
    # A sorted scene stands for all its orders: size! over the factorial of each run of equals.
    orders = np.array([math.factorial(size) for size in range(world.max_pieces + 1)])[sizes]
    run = np.ones(len(scenes), np.int64)
    for slot in range(1, world.max_pieces):
        repeats = (scenes[:, slot] == scenes[:, slot - 1]) & (slot < sizes)
        run = np.where(repeats, run + 1, 1)
        orders //= run
    weights *= orders
    return weights


def _grouped_by_weight(scenes: Bytes, world: World) -> tuple[Bytes, Ints, Ints]:
    """A small world's scenes in runs of whole words, each run's weight, and its start."""
    weights = _scene_weights(scenes, world)
    distinct = np.unique(weights)
    runs = [scenes[weights == weight] for weight in distinct]
    runs = [
        np.pad(run, ((0, -len(run) % 64), (0, 0)), constant_values=layout.NO_PIECE) for run in runs
    ]
    return np.concatenate(runs), distinct, np.cumsum([0, *(len(run) // 64 for run in runs)])


_built: dict[World, WideCatalog] = {}


def wide_catalog(threads: int | None = None, world: World | str = "basic") -> WideCatalog:
    """A world's own `WideCatalog`, which is built once a process."""
    world = world_of(world)
    if world not in _built:
        _built[world] = WideCatalog(catalog(world), threads)
    return _built[world]
