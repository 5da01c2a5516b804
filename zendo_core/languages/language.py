"""The whole rule language of a world, as a space of hypotheses."""

from __future__ import annotations

import functools
import logging
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.cache import Arrays, cached_arrays, folder_for
from zendo_core.definitions import World, world_of
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Paths, RuleClass, Snapshot, Spaces
from zendo_core.kernels.bits import count_members, list_members
from zendo_core.kernels.layout import Bits, Bytes, Floats, Ints
from zendo_core.labelling.equivalence import equivalent, mass
from zendo_core.labelling.histories import Evidence, Histories
from zendo_core.labelling.scene_arrays import scene_from
from zendo_core.languages import budget, occam, survivors
from zendo_core.languages.classes import Classes
from zendo_core.languages.forms import formula_of
from zendo_core.languages.paths import KnownPaths
from zendo_core.languages.pools import Pool
from zendo_core.languages.search import INDEX_BITS, search
from zendo_core.languages.survivors import Survivors
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed

log = logging.getLogger("zendo_core")

_QUIET_SECONDS = 2
_languages: dict[tuple[World, int], Language] = {}


class Language(HypothesisSpace):
    """Every class of rule up to a size, but for the two constant ones. `language` makes it.

    A class's size is the fewest nodes of any of its rules. Classes are numbered by size, and then
    by the fewest `not`, `!=` and `implies`. Each weighs 1 over the number of classes of its size or
    less, so the most probable classes are the shortest that fit. Index it for a `RuleClass`, whose
    text is the plainest wording of that size.

    Attributes:
        world: The world whose scenes its rules label.
        depth: The size of its largest classes.
    """

    sure = occam.SURE

    def __init__(self, world: World, arrays: Arrays, paths_file: Path) -> None:
        self._classes = Classes(world, arrays["nodes"], arrays["counts"], arrays["pool"])
        self._by_key: Bits = arrays["by_key"]
        self.depth = len(arrays["counts"]) - 1
        super().__init__(world, len(self._by_key))
        self._paths = KnownPaths(self._classes, paths_file)
        self._index_of = functools.lru_cache(maxsize=1 << 16)(self._look_up)

    @property
    def exact(self) -> bool:
        """Whether classes were told apart on every scene. If on a pool, a few may be merged."""
        return self.world.is_small

    @property
    def counts(self) -> dict[int, int]:
        """The number of classes of each size."""
        smallest = 1 if self._classes.counts[1] else 2  # only places make rules of one node
        return dict(enumerate(self._classes.counts[smallest:].tolist(), start=smallest))

    @cached_property
    def weights(self) -> Floats:
        return np.repeat(self._classes.weights, self._classes.counts)

    @cached_property
    def nodes(self) -> Ints:
        return np.repeat(np.arange(self.depth + 1), self._classes.counts)

    def __getitem__(self, index: int) -> RuleClass:
        index = range(len(self))[index]
        text = self.text_of(index)
        return RuleClass(index, text, float(mass(text, self.world)), world=self.world)

    def __repr__(self) -> str:
        world = self.world.name
        return f"<Language of {len(self):,} classes to {self.depth} nodes in the {world} world>"

    def __reduce__(self) -> tuple[Any, ...]:
        return language, (self.world, self.depth)

    def text_of(self, index: int) -> str:
        return str(formula_of(self._classes.nodes, range(len(self))[index], self.world))

    def weights_of(self, indexes: Ints) -> Floats:
        classes = self._classes
        return np.where(indexes == NO_CLASS, 0, classes.weights[classes.size_of(indexes)])

    def index_of(self, rule: Rule | str) -> int | None:
        return self._index_of(rule if isinstance(rule, str) else rule_in(rule, self.world).text)

    def locate(self, scenes: Bytes) -> tuple[Bits, Ints]:
        return self._classes.rows(scenes), np.arange(len(scenes))

    def fitting(self, space: Bits, evidence: Evidence) -> Bits:
        steps = Histories.of([evidence], self.world)
        if not len(steps.labels):
            return space
        classes = self._classes
        if count_members(space) > survivors.most_listed(classes, 1):
            return space & classes.bit_set_fitting(steps)
        return classes.bit_set(classes.fitting(list_members(space), steps.scenes, steps.labels))

    def best_split(self, space: Bits) -> tuple[Scene, float]:
        """`occam`'s experiment, which splits the first 128 classes. The share is of them all."""
        alive = list_members(self.checked_bits(space))
        number = occam.best_scene(self._classes, alive) if len(alive) > 1 else 0
        scene = scene_from(self._classes.pool.scenes[number], self.world)
        if len(alive) < 2:
            return scene, 0.0
        positive = self.snapshot(self.fitting(space, [(scene, True)]))
        return scene, positive.total_weight / self.snapshot(space).total_weight

    def snapshot(self, space: Bits) -> Snapshot:
        counts = self._classes.count_bits(self.checked_bits(space))
        return Snapshot(*self._summaries(counts[None])[0].tolist())

    def summaries(self, histories: Histories, threads: int | None = None) -> Floats:
        classes = self._classes
        return self._summaries(classes.count_alive(histories, classes.everyone, threads))

    def track(
        self,
        shown: Histories,
        before: Spaces | None = None,
        hidden: Ints | None = None,
        threads: int | None = 1,
    ) -> tuple[Spaces, Floats]:
        if hidden is not None:
            shown.labels[:] = self._classes.labels(np.repeat(hidden, shown.lengths), shown.scenes)
        starts = [Survivors(self._classes.counts)] * shown.num_games if before is None else before
        after = survivors.narrowed(self._classes, starts, shown, threads)
        counts = np.array([each.counts for each in after]).reshape(-1, self.depth + 1)
        return np.array(after, object), self._summaries(counts)

    def bit_set(self, own: Survivors) -> Bits:
        if own.members is None:
            return self._classes.bit_set_fitting(survivors.histories_of([own.past]))
        return self._classes.bit_set(own.members)

    def leaders(
        self,
        histories: Histories,
        barred: Sequence[Collection[int]] = (),
        threads: int | None = None,
    ) -> Ints:
        leaders = np.full(histories.num_games, NO_CLASS)
        for size in self._classes.sizes:
            games = np.flatnonzero(leaders == NO_CLASS)
            if not len(games):
                break
            among = self._classes.of_size(size)
            _, found = self._classes.survivors(histories.take(games), among, threads)
            for game, fitting in zip(games.tolist(), found, strict=True):
                if barred and barred[game]:
                    fitting = np.setdiff1d(fitting, list(barred[game]))
                if len(fitting):
                    leaders[game] = fitting[0]
        return leaders

    def ideal_paths(
        self,
        histories: Histories,
        hidden: Sequence[str],
        most: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Paths:
        """`occam` experiments until its first class has 0.95 of the weight, or none is left."""
        limits = np.broadcast_to(len(self) if most is None else most, len(hidden)).tolist()
        whole = self._paths.of(histories, hidden, threads)
        paths = [path[: max(limit, 0) + 1] for path, limit in zip(whole, limits, strict=True)]
        reached = np.frombuffer(b"".join(path.tobytes() for path in paths), occam.POSITION)
        experiments = occam.experiments_of(self._classes, paths)
        return Paths(experiments, reached["leader"].astype(np.int64), reached["total"])

    def _summaries(self, alive: Ints) -> Floats:
        """The fields of a `Snapshot`, for each row of counts by size."""
        shortest = (alive > 0).argmax(axis=1)
        ties = alive[np.arange(len(alive)), shortest]
        weights = self._classes.weights
        total_weight = (alive * weights).sum(axis=1)
        top_weight = np.where(ties, weights[shortest], 0)
        fewest_nodes = np.where(ties, shortest, np.inf)
        return np.stack([alive.sum(axis=1), total_weight, top_weight, ties, fewest_nodes], axis=1)

    def _look_up(self, text: str) -> int | None:
        rule = rule_in(text, self.world)
        beginning = self._classes.pool.key(rule) >> INDEX_BITS
        first = int(np.searchsorted(self._by_key, np.uint64(beginning << INDEX_BITS)))
        for entry in map(int, self._by_key[first:]):
            key, index = divmod(entry, 1 << INDEX_BITS)
            if key != beginning:
                break
            if equivalent(rule, self.text_of(index), self.world):
                return index
        return None


def language(
    world: World | str, nodes: int | None = None, *, threads: int | None = None
) -> Language:
    """Return every class of rule that a world's language holds, up to a size.

    It is found once, and then kept on disk. It depends on the pieces and the world
    alone, never on a game's families.

    Args:
        world: A world of any game, or the name of a world or tier of the standard game.
        nodes: The depth. By default it is 7, or the environment's `ZBENCH_NODES`; or less, if that
            would take over half a minute of one core or six million classes.
        threads: How many threads share the search; by default, one a core.

    Returns:
        The language. Every call for one world and depth gives the same object.

    Raises:
        ZendoError: At once and with an estimate, if the depth is past the limit.

    Example:
        >>> short = language("basic", nodes=4)
        >>> short.counts
        {2: 64, 3: 262, 4: 1674}
        >>> short.find("(not (forall y (not (= (color y) RED))))").text
        '(exists x0 (= (color x0) RED))'
    """
    world = world_of(world)
    depth = budget.depth_of(world, nodes)
    if (world, depth) not in _languages:
        name = f"language-{_key_of(world):016x}-{depth}"
        arrays = cached_arrays(name, lambda: _search(world, depth, threads))
        _languages[world, depth] = Language(world, arrays, folder_for("") / f"{name}.paths")
    return _languages[world, depth]


def _key_of(world: World) -> int:
    """A hash of all that decides a world's language, and what the text of a rule means in it."""
    _, words = world.vocabulary.__reduce__()
    shape = world.places, world.max_pieces, world.ordered, world.positional
    return derive_seed(words, world.definition.constants, shape)


def _search(world: World, depth: int, threads: int | None) -> Arrays:
    cost = budget.estimate(world, depth)
    if cost.seconds >= _QUIET_SECONDS:
        log.info(
            f"Finding every rule of the {world.name} world up to {depth} nodes: about {cost}. "
            "It is kept for next time."
        )
    return search(Pool(world), depth, threads)
