"""The ideal player of a language: it splits the shortest rules that fit, until one stands out.

A move needs only the first classes alive, so the classes are brought in one size at a time, for all
games in one pass. Between two passes each game goes on for as long as larger classes cannot change
its move. By the time that it needs the largest, its evidence leaves few of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from zendo_core.circuits import is_member
from zendo_core.histories import Histories, offsets_of
from zendo_core.hypotheses import NO_CLASS
from zendo_core.kernels.layout import Bits, Flags, Ints
from zendo_core.kernels.splitting import evenest_split
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.languages.classes import Classes
from zendo_core.rules.rule import Rule
from zendo_core.threads import for_ranges

CONSIDERED = 128
"""An experiment splits so many of the first alive classes."""
SURE = 0.95
"""The share of all alive weight at which the first class is submitted."""

_GAMES_A_THREAD = 4


@dataclass(eq=False)
class Path:
    """One game's experiments, as places in the pool, and the first class alive around each."""

    hidden: Rule
    most: int
    scenes: list[int] = field(default_factory=list)
    labels: list[bool] = field(default_factory=list)
    leaders: list[int] = field(default_factory=list)
    is_whole: bool = False
    """Whether it ended by itself, and not at `most`."""


def best_scene(classes: Classes, alive: Ints) -> int:
    """The first scene of the pool that splits the first alive classes most evenly, by weight."""
    first = alive[:CONSIDERED]
    return _split(classes, classes.table(first, classes.pool.stage), np.arange(len(first)), first)


def play(classes: Classes, starts: Histories, paths: Sequence[Path], threads: int | None) -> None:
    """Fill in each empty path, from its game's evidence in `starts`."""
    games = [_Game(classes, path, number) for number, path in enumerate(paths)]
    for size in classes.sizes:
        if games:
            _play_with(classes, size, starts, games, threads)
        games = [game for game in games if not game.is_over]


def experiments_of(classes: Classes, paths: Sequence[Path]) -> Histories:
    """The paths' experiments."""
    scenes = np.array([scene for path in paths for scene in path.scenes], np.int64)
    labels = np.array([label for path in paths for label in path.labels], bool)
    lengths = np.array([len(path.scenes) for path in paths], np.int64)
    return Histories(classes.pool.scenes[scenes], labels, offsets_of(lengths))


def _play_with(
    classes: Classes, size: int, starts: Histories, games: list[_Game], threads: int | None
) -> None:
    own_starts = starts.take(np.array([game.number for game in games]))
    evidence = own_starts.then(experiments_of(classes, [game.path for game in games]))
    newcomers = classes.survivors(evidence, size, threads)

    def work(start: int, stop: int) -> None:
        table = empty_bit_sets(CONSIDERED, classes.pool.stage.words)
        for game, more in zip(games[start:stop], newcomers[start:stop], strict=True):
            game.go_on(more, size == classes.sizes[-1], table)

    for_ranges(work, len(games), _GAMES_A_THREAD, threads)


def _split(classes: Classes, table: Bits, rows: Ints, first: Ints) -> int:
    weights = classes.weights[classes.size_of(first)]
    return evenest_split(table, len(classes.pool.scenes), rows, weights)[0]


class _Game:
    def __init__(self, classes: Classes, path: Path, number: int) -> None:
        self.path = path
        self.number = number
        self.is_over = False
        self._classes = classes
        self._alive = np.empty(0, np.int64)
        self._truth: Bits | None = None

    def go_on(self, newcomers: Ints, knows_all: bool, table: Bits) -> None:
        """Take in the alive classes of the next size, and experiment while they are enough."""
        self._alive = np.concatenate([self._alive, newcomers])
        rows = np.arange(CONSIDERED)  # the table's row for each of the first alive classes
        filled = 0
        while self._wants_experiment(knows_all):
            first = self._alive[:CONSIDERED]
            pool = self._classes.pool
            table[rows[filled : len(first)]] = self._classes.table(first[filled:], pool.stage)
            scene = _split(self._classes, table, rows[: len(first)], first)
            fits = self._experiment(scene)
            stays = fits[: len(first)]
            rows[: len(first)] = rows[np.argsort(~stays, kind="stable")]
            filled = int(stays.sum())

    def _wants_experiment(self, knows_all: bool) -> bool:
        """Notes the leader and the end, where the classes so far settle them."""
        alive = self._alive
        path = self.path
        if not len(alive) and not knows_all:
            return False
        if len(path.leaders) == len(path.scenes):
            path.leaders.append(int(alive[0]) if len(alive) else NO_CLASS)
        weights = self._classes.weights[self._classes.size_of(alive)]
        is_sure = not len(alive) or weights[0] >= SURE * weights.sum()
        path.is_whole = knows_all and bool(is_sure)
        self.is_over = path.is_whole or len(path.scenes) >= path.most
        return not self.is_over and not is_sure and (knows_all or len(alive) >= CONSIDERED)

    def _experiment(self, scene: int) -> Flags:
        """Returns which of the classes that were alive fit its label."""
        if self._truth is None:
            self._truth = self._classes.pool.labels(self.path.hidden)
        label = is_member(scene, self._truth)
        fits: Flags = self._classes.labels(self._alive, scene) == label
        self._alive = self._alive[fits]
        self.path.scenes.append(scene)
        self.path.labels.append(label)
        return fits
