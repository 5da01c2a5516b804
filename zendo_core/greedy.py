"""The greedy strategy for whole batches of games: its experiments, and its guesses."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.batches import VersionSpaces
from zendo_core.catalogs.catalog import Catalog
from zendo_core.errors import ZendoError
from zendo_core.kernels import greedy
from zendo_core.kernels.layout import Bits, Ints
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges

NO_CLASS = -1
_MEMO_SLOTS = 1 << 18
_GAMES_A_CALL = 32
_memos: weakref.WeakKeyDictionary[Catalog, Bits] = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class GreedyPaths:
    """The experiments that `greedy_paths` ran in each game of a batch."""

    catalog: Catalog
    lengths: Ints
    """The number of experiments in each game."""
    _offsets: Ints
    _steps: Ints

    def alive(self, game: int) -> list[int]:
        """The number of classes alive at a game's start, and after each experiment."""
        counts: list[int] = self._own(game)[:, greedy.ALIVE].tolist()
        return counts

    def evidence(self, game: int, most: int | None = None) -> list[tuple[Scene, bool]]:
        """A game's experiments with their labels, or only the first `most` of them."""
        steps = self._own(game)[1:][:most].tolist()
        scene_of = self.catalog.pool_scene
        return [(scene_of(step[greedy.SCENE]), bool(step[greedy.LABEL])) for step in steps]

    def leaders(self, after: ArrayLike) -> Ints:
        """Each game's most probable class after so many experiments, or after its last."""
        rows = self._offsets[:-1] + np.minimum(after, self.lengths)
        leaders: Ints = self._steps[rows, greedy.LEADER]
        return leaders

    def _own(self, game: int) -> Ints:
        start = self._offsets[game]
        return self._steps[start : start + self.lengths[game] + 1]


def greedy_paths(
    spaces: VersionSpaces,
    hidden: ArrayLike,
    most: ArrayLike | None = None,
    threads: int | None = None,
) -> GreedyPaths:
    """Run the best experiment in each game, again and again, until one class is left.

    Each experiment is the one that `VersionSpace.best_experiment` proposes.

    Args:
        spaces: The version space that each game starts from.
        hidden: The index of each game's hidden class, which labels the experiments.
        most: The most experiments to run: one number, or one for each game.
        threads: How many threads to use; by default, one a core.

    Returns:
        The experiments, and what each of them left alive.

    Raises:
        ZendoError: If `hidden` does not name one class of the catalog for each game.

    Example:
        >>> from zendo_core import catalog
        >>> paths = greedy_paths(VersionSpaces.of(catalog("T6"), [[]]), hidden=[7])
        >>> paths.alive(0)[0], paths.alive(0)[-1], paths.leaders(after=99).tolist()
        (431, 1, [7])
    """
    catalog = cast(Catalog, spaces.catalog)
    bits = _bits_of(spaces)
    truths = _class_of_each(spaces, hidden, lowest=0)
    # The pool separates every two classes, so each experiment rules out at least one.
    limits = spaces.alive - 1 if most is None else np.minimum(spaces.alive - 1, most)
    offsets = np.zeros(len(spaces) + 1, np.int64)
    offsets[1:] = np.cumsum(np.maximum(limits, 0) + 1)
    steps = np.empty((offsets[-1], 4), np.int64)
    lengths = np.empty(len(spaces), np.int64)
    if catalog not in _memos:
        _memos[catalog] = np.zeros((_MEMO_SLOTS, 2), np.uint64)
    shared = catalog.pool_table, len(catalog.pool), catalog.weights, _memos[catalog]

    def work(start: int, stop: int) -> None:
        own = slice(start, stop)
        greedy.play(*shared, bits[own], truths[own], offsets[start:], steps, lengths[own])

    for_ranges(work, len(spaces), _GAMES_A_CALL, threads)
    return GreedyPaths(catalog, lengths, offsets, steps)


def most_probable(spaces: VersionSpaces, preferred: ArrayLike) -> Ints:
    """Make the best guess in each game.

    Args:
        spaces: A batch of version spaces.
        preferred: For each, the class to choose if it is one of the tied best, or `NO_CLASS`.
            Otherwise the first in catalog order is chosen.

    Returns:
        The index of each space's most probable class, or `NO_CLASS` if none is alive.

    Raises:
        ZendoError: If `preferred` does not have one entry for each space.

    Example:
        >>> from zendo_core import VersionSpace, catalog
        >>> (best,) = most_probable(VersionSpaces.of(catalog("T6"), [[]]), [NO_CLASS])
        >>> int(best) == VersionSpace("T6").posterior(1)[0].rule_class.index
        True
    """
    wishes = _class_of_each(spaces, preferred, lowest=NO_CLASS)
    return greedy.choose(_bits_of(spaces), spaces.catalog.weights, wishes)


def _bits_of(spaces: VersionSpaces) -> Bits:
    return spaces.bits & spaces.catalog.everything


def _class_of_each(spaces: VersionSpaces, indexes: ArrayLike, lowest: int) -> Ints:
    classes = np.array(indexes, np.int64)
    size = len(spaces.catalog)
    if classes.shape != (len(spaces),) or not ((lowest <= classes) & (classes < size)).all():
        raise ZendoError(f"expected for each game one class, numbered from 0 to {size - 1:,}")
    return classes
