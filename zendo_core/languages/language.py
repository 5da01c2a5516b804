"""The whole rule language of a world, as a space of hypotheses."""

from __future__ import annotations

import functools
import logging
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.cache import Arrays, cached_arrays, folder_for
from zendo_core.circuits import bit_set_of, members
from zendo_core.definitions import World, world_of
from zendo_core.equivalence import equivalent, mass
from zendo_core.errors import ZendoError
from zendo_core.histories import Evidence, Histories
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Paths, RuleClass
from zendo_core.kernels.enumeration import Level
from zendo_core.kernels.layout import Bits, Bytes, Floats, Ints
from zendo_core.languages import budget, occam
from zendo_core.languages.classes import Classes
from zendo_core.languages.forms import formula_of
from zendo_core.languages.pools import Pool
from zendo_core.languages.search import INDEX_BITS, search
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scene_arrays import checked_scene_array, scene_from
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed

log = logging.getLogger("zendo_core")

_QUIET_SECONDS = 2
_MOST_KEPT_PATHS = 1 << 16
_STAGES = (
    "4 of 4: whole rules",
    "3 of 4: formulas of one variable",
    "2 of 4: formulas of two variables",
    "1 of 4: formulas of three variables",
)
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

    def __init__(self, world: World, arrays: Arrays) -> None:
        self._classes = Classes(world, arrays["nodes"], arrays["counts"], arrays["pool"])
        self._by_key: Bits = arrays["by_key"]
        self.depth = len(arrays["counts"]) - 1
        super().__init__(world, bit_set_of(np.ones(len(self), bool)))
        self._paths: dict[tuple[bytes, bytes, str], occam.Path] = {}
        self._index_of = functools.lru_cache(maxsize=1 << 16)(self._look_up)

    @property
    def exact(self) -> bool:
        """Whether classes were told apart on every scene. If on a pool, a few may be merged."""
        return self.world.is_small

    @property
    def counts(self) -> dict[int, int]:
        """The number of classes of each size."""
        return dict(enumerate(self._classes.counts[2:].tolist(), start=2))

    @cached_property
    def weights(self) -> Floats:
        return np.repeat(self._classes.weights, self._classes.counts)

    @cached_property
    def nodes(self) -> Ints:
        return np.repeat(np.arange(self.depth + 1), self._classes.counts)

    def __len__(self) -> int:
        return len(self._by_key)

    def __getitem__(self, index: int) -> RuleClass:
        index = range(len(self))[index]
        text = self.text_of(index)
        return RuleClass(index, text, float(mass(text, self.world)), world=self.world)

    def __iter__(self) -> Iterator[RuleClass]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        world = self.world.name
        return f"<Language of {len(self):,} classes to {self.depth} nodes in the {world} world>"

    def __reduce__(self) -> tuple[Any, ...]:
        return language, (self.world, self.depth)

    def text_of(self, index: int) -> str:
        return str(formula_of(self._classes.nodes, range(len(self))[index], self.world))

    def index_of(self, rule: Rule | str) -> int | None:
        return self._index_of(rule if isinstance(rule, str) else rule_in(rule, self.world).text)

    def rows(self, scenes: Sequence[Scene] | Bytes, threads: int | None = 1) -> Bits:
        return self._classes.rows(checked_scene_array(scenes, self.world), threads)

    def fitting(self, space: Bits, evidence: Evidence) -> Bits:
        steps = Histories.of([evidence], self.world)
        return self.narrow(steps, space[None], threads=None)[0][0] if len(steps.labels) else space

    def best_split(self, space: Bits) -> tuple[Scene, float]:
        """`occam`'s experiment, which splits the first 128 classes. The share is of them all."""
        alive = members(self.checked_bits(space))
        number = occam.best_scene(self._classes, alive) if len(alive) > 1 else 0
        scene = scene_from(self._classes.pool.scenes[number], self.world)
        weights = self.weights[alive]
        positive = weights[self._classes.labels(alive, number)].sum()
        return scene, float(positive / weights.sum()) if len(alive) > 1 else 0.0

    def summaries(self, histories: Histories, threads: int | None = None) -> Floats:
        alive = self._classes.count_alive(histories, threads)
        shortest = (alive > 0).argmax(axis=1)
        ties = alive[np.arange(len(alive)), shortest]
        weights = self._classes.weights
        total_weight = (alive * weights).sum(axis=1)
        top_weight = np.where(ties, weights[shortest], 0)
        fewest_nodes = np.where(ties, shortest, np.inf)
        return np.stack([alive.sum(axis=1), total_weight, top_weight, ties, fewest_nodes], axis=1)

    def leaders(
        self,
        histories: Histories,
        preferred: ArrayLike | None = None,
        barred: Sequence[Collection[int]] = (),
        threads: int | None = None,
    ) -> Ints:
        wishes = self._wishes(preferred, histories.num_games)
        leaders = np.full(histories.num_games, NO_CLASS)
        for size in self._classes.sizes:
            games = np.flatnonzero(leaders == NO_CLASS)
            if not len(games):
                break
            found = self._classes.survivors(histories.take(games), size, threads)
            for game, fitting in zip(games.tolist(), found, strict=True):
                if barred and barred[game]:
                    fitting = np.setdiff1d(fitting, list(barred[game]))
                if len(fitting):
                    leaders[game] = wishes[game] if wishes[game] in fitting else fitting[0]
        return leaders

    def ideal_paths(
        self,
        histories: Histories,
        hidden: Sequence[str],
        most: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Paths:
        """`occam` experiments until its first class has 0.95 of the weight, or none is left.

        A path depends on its start and its hidden rule alone, so it is kept for the next caller.
        """
        if len(hidden) != histories.num_games:
            raise ZendoError(f"expected {histories.num_games} hidden rules, not {len(hidden)}")
        limits = np.broadcast_to(len(self) if most is None else most, len(hidden)).tolist()
        paths = self._walked(histories, hidden, limits, threads)
        experiments = occam.experiments_of(self._classes, paths).prefixes(limits)
        kept = zip(paths, experiments.lengths.tolist(), strict=True)
        leaders = [leader for path, length in kept for leader in path.leaders[: length + 1]]
        return Paths(experiments, np.array(leaders, np.int64))

    def _walked(
        self, histories: Histories, hidden: Sequence[str], limits: list[int], threads: int | None
    ) -> list[occam.Path]:
        """For each game, a path that is at least as long as its limit, or whole."""
        paths = []
        fresh: dict[tuple[bytes, bytes, str], occam.Path] = {}
        games = []
        for game, (rule, limit) in enumerate(zip(hidden, limits, strict=True)):
            steps = slice(histories.offsets[game], histories.offsets[game + 1])
            key = histories.scenes[steps].tobytes(), histories.labels[steps].tobytes(), rule
            path = self._paths.get(key)
            if path is None or not (path.is_whole or path.most >= limit):
                if key not in fresh:
                    fresh[key] = occam.Path(rule_in(rule, self.world), limit)
                    games.append(game)
                path = fresh[key]
                path.most = max(path.most, limit)
            paths.append(path)
        starts = histories.take(np.array(games, np.int64))
        occam.play(self._classes, starts, list(fresh.values()), threads)
        if len(self._paths) > _MOST_KEPT_PATHS:
            self._paths.clear()
        self._paths.update(fresh)
        return paths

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
        vocabulary = world.vocabulary
        shape = vocabulary.attributes, vocabulary.larger, world.max_pieces, world.ordered
        name = f"{derive_seed(*shape, folder_for('kernels').name):016x}-{depth}"
        arrays = cached_arrays(name, lambda: _search(world, depth, threads), "languages")
        _languages[world, depth] = Language(world, arrays)
    return _languages[world, depth]


def _search(world: World, depth: int, threads: int | None) -> Arrays:
    cost = budget.estimate(world, depth)
    if cost.seconds < _QUIET_SECONDS:
        return search(Pool(world), depth, threads)
    log.info(
        f"Finding every rule of the {world.name} world up to {depth} nodes: about {cost}. "
        "It is kept for next time."
    )

    def report(level: Level) -> None:
        if level.is_last:
            log.info(f"  {_STAGES[level.scope]}")

    return search(Pool(world), depth, threads, report)
