"""The ideal player of a language: it splits the shortest rules that fit, until one stands out.

A move needs only the first classes alive, so the classes are brought in one size at a time, for all
games in one pass. Between two passes each game goes on for as long as larger classes cannot change
its move. By the time that it needs the largest, its evidence leaves few of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zendo_core.hypotheses import NO_CLASS
from zendo_core.kernels.layout import Bits, Flags, Ints
from zendo_core.kernels.spaces.splitting import evenest_split
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.circuits import is_member
from zendo_core.labelling.histories import Histories, offsets_of
from zendo_core.languages.classes import Classes
from zendo_core.progress import Progress
from zendo_core.rules.rule import Rule
from zendo_core.threads import for_ranges

CONSIDERED = 128
"""An experiment splits so many of the first alive classes."""
SURE = 0.95
"""The share of all alive weight at which the first class is submitted."""

POSITION = np.dtype([("scene", np.int32), ("label", bool), ("leader", np.int32), ("total", float)])
"""An experiment, as a place in the pool; and then the first class alive, and the weight of all."""
Path = NDArray[Any]
"""A game's positions. The first is its start, where there is no experiment."""

_GAMES_AT_ONCE = 1024
_GAMES_A_THREAD = 8


def best_scene(classes: Classes, alive: Ints) -> int:
    """The first scene of the pool that splits the first alive classes most evenly, by weight."""
    first = alive[:CONSIDERED]
    return _split(classes, classes.pool_table(first), np.arange(len(first)), first)


def play(
    classes: Classes, starts: Histories, hidden: Sequence[Rule], threads: int | None
) -> list[Path]:
    """Each game's path from its evidence in `starts`."""
    progress = Progress()
    paths: list[Path] = []
    for first in range(0, len(hidden), _GAMES_AT_ONCE):
        games = [_Game(classes, rule) for rule in hidden[first : first + _GAMES_AT_ONCE]]
        own_starts = starts.take(first + np.arange(len(games)))
        for size in classes.sizes:
            progress.tell(f"occam has played {first:,} of {len(hidden):,} games.")
            _play_with(classes, size, own_starts, games, threads)
        paths += [game.path() for game in games]
    return paths


def experiments_of(classes: Classes, paths: Sequence[Path]) -> Histories:
    """The paths' experiments."""
    steps = np.concatenate([np.empty(0, POSITION), *(path[1:] for path in paths)])
    lengths = np.array([len(path) - 1 for path in paths], np.int64)
    return Histories(
        classes.pool.scenes[steps["scene"]], steps["label"].copy(), offsets_of(lengths)
    )


def _play_with(
    classes: Classes, size: int, starts: Histories, games: list[_Game], threads: int | None
) -> None:
    evidence = starts.then(experiments_of(classes, [game.path() for game in games]))
    counts, newcomers = classes.survivors(evidence, classes.of_size(size), threads)

    def work(start: int, stop: int) -> None:
        table = empty_bit_sets(CONSIDERED, classes.pool.stage.words)
        for number in range(start, stop):
            steps = counts[evidence.offsets[number] : evidence.offsets[number + 1], size]
            along = np.append(classes.counts[size], steps)[starts.lengths[number] :]
            games[number].take_in(size, along, newcomers[number])
            games[number].go_on(size == classes.sizes[-1], table)

    for_ranges(work, len(games), _GAMES_A_THREAD, threads)


def _split(classes: Classes, table: Bits, rows: Ints, first: Ints) -> int:
    weights = classes.weights[classes.size_of(first)]
    return evenest_split(table, len(classes.pool.scenes), rows, weights)[0]


class _Game:
    """Its lists have an entry for each position."""

    def __init__(self, classes: Classes, hidden: Rule) -> None:
        self._classes = classes
        self._truth = classes.pool.labels(hidden)
        self._alive = np.empty(0, np.int64)
        self._scenes = [0]
        self._labels = [False]
        self._leaders = [NO_CLASS]
        self._counts = [np.zeros_like(classes.counts)]

    def path(self) -> Path:
        path = np.empty(len(self._scenes), POSITION)
        path["scene"] = self._scenes
        path["label"] = self._labels
        path["leader"] = self._leaders
        path["total"] = (np.array(self._counts) * self._classes.weights).sum(axis=1)
        return path

    def take_in(self, size: int, along: Ints, newcomers: Ints) -> None:
        """Learn how many classes of the next size each position had, and which are still alive."""
        for counts, count in zip(self._counts, along.tolist(), strict=True):
            counts[size] = count
        self._alive = np.concatenate([self._alive, newcomers])
        self._leaders[-1] = self._leader()

    def go_on(self, knows_all: bool, table: Bits) -> None:
        """Experiment for as long as the classes taken in so far are enough to choose by."""
        rows = np.arange(CONSIDERED)  # the table's row for each of the first alive classes
        filled = 0
        while (knows_all or len(self._alive) >= CONSIDERED) and not self._is_sure():
            first = self._alive[:CONSIDERED]
            table[rows[filled : len(first)]] = self._classes.pool_table(first[filled:])
            scene = _split(self._classes, table, rows[: len(first)], first)
            stays = self._experiment(scene)[: len(first)]
            rows[: len(first)] = rows[np.argsort(~stays, kind="stable")]
            filled = int(stays.sum())

    def _leader(self) -> int:
        return int(self._alive[0]) if len(self._alive) else NO_CLASS

    def _is_sure(self) -> bool:
        weights = self._classes.weights[self._classes.size_of(self._alive)]
        return not len(weights) or bool(weights[0] >= SURE * weights.sum())

    def _experiment(self, scene: int) -> Flags:
        """Returns which of the classes that were alive fit its label."""
        label = is_member(scene, self._truth)
        fits: Flags = self._classes.pool_labels(self._alive, scene) == label
        self._alive = self._alive[fits]
        self._scenes.append(scene)
        self._labels.append(label)
        self._leaders.append(self._leader())
        self._counts.append(self._classes.count(self._alive))
        return fits
