"""A language's classes as nodes, and passes over them that store no row of labels."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from zendo_core.circuits import bit_set_of, unpack
from zendo_core.definitions import World
from zendo_core.histories import Histories, offsets_of
from zendo_core.kernels.bits import transpose
from zendo_core.kernels.formulas import Stage
from zendo_core.kernels.layout import LANES, SCENE_BYTES, Bits, Bytes, Flags, Ints, words_for
from zendo_core.kernels.nodes import Nodes
from zendo_core.kernels.sieving import sieve
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.languages.pools import Pool, stage_of, table_of
from zendo_core.scene_arrays import scene_array
from zendo_core.threads import for_ranges

_ONE_PIECE = scene_array([b"\0"]).view(np.uint64)
_STEPS_AT_ONCE = 16384
_TABLE_WORDS = 1 << 18
"""So few classes are evaluated at once that their labels take no more."""


class Classes:
    """Class i is node i, and those of one size lie together.

    Attributes:
        counts: How many classes there are of each size, from 0 on.
        starts: Where each size begins, and then where the last ends.
        weights: What one class of each size weighs.
    """

    def __init__(self, world: World, nodes: Nodes, counts: Ints, pool: Bytes) -> None:
        self.world = world
        self.nodes = nodes
        self.counts = counts
        self.starts = offsets_of(counts)
        self.weights = 1 / np.maximum(self.starts[1:], 1)
        self._pool_scenes = pool

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.world, self._pool_scenes)

    @property
    def sizes(self) -> list[int]:
        """The sizes that have a class, in order."""
        sizes: list[int] = np.flatnonzero(self.counts).tolist()
        return sizes

    def size_of(self, indexes: Ints) -> Ints:
        return np.searchsorted(self.starts, indexes, "right") - 1

    def table(self, indexes: Ints | slice, stage: Stage) -> Bits:
        """For each of these classes, the bit set of the stage's scenes that it is true of."""
        return table_of(self.nodes, self.nodes[indexes], stage)

    def labels(self, indexes: Ints, scene: int) -> Flags:
        """What each of these classes says of one scene of the pool."""
        stage, place = self.pool.around(scene)
        word, bit = divmod(place, 64)
        starts = range(0, len(indexes), _TABLE_WORDS // LANES)
        words = [self.table(part, stage)[:, word].copy() for part in np.split(indexes, starts[1:])]
        labels: Flags = np.concatenate(words) >> bit & 1 != 0
        return labels

    def rows(self, scenes: Bytes, threads: int | None) -> Bits:
        """For each scene, the bit set of all the classes that are true of it."""
        total = int(self.starts[-1])
        rows = empty_bit_sets(len(scenes), words_for(total))

        def place(start: int, part: Bits) -> None:
            rows[:, start // 64 : start // 64 + part.shape[1]] = part

        if len(scenes):
            self._sweep(scenes, range(total), place, threads)
        return rows

    def count_alive(self, histories: Histories, threads: int | None) -> Ints:
        """`[step, size]`: how many classes fit the evidence up to and with each step."""
        alive = np.zeros((len(histories.labels), len(self.counts)), np.int64)
        for size in self.sizes:
            alive[:, size] = self._sieve(histories, size, None, threads)
        return alive

    def survivors(self, histories: Histories, size: int, threads: int | None) -> list[Ints]:
        """For each game, the classes of this size that fit all its evidence, in order."""
        found: list[Ints] = []
        total = self.starts[-1]

        def note(first_game: int, first_class: int, after: Bits) -> None:
            games, words = np.nonzero(after)
            which, bits = np.nonzero(unpack(after[games, words, None], 64))
            found.append(
                (first_game + games[which]) * total + first_class + 64 * words[which] + bits
            )

        self._sieve(histories, size, note, threads)
        games, classes = np.divmod(np.sort(np.concatenate(found)), total)
        return np.split(classes, np.searchsorted(games, np.arange(1, histories.num_games)))

    def _sieve(
        self,
        histories: Histories,
        size: int,
        note: Callable[[int, int, Bits], None] | None,
        threads: int | None,
    ) -> Ints:
        """How many classes of a size each step leaves. `note` is shown the games' last bit sets."""
        cuts = np.searchsorted(
            histories.offsets[:-1], np.arange(0, len(histories.labels) + 1, _STEPS_AT_ONCE)
        )
        firsts = np.unique(cuts[cuts < histories.num_games]).tolist()
        parts = [np.empty(0, np.int64)]
        for first, stop in zip(firsts, [*firsts[1:], histories.num_games], strict=False):
            own = histories.take(np.arange(first, stop))
            parts.append(self._sieve_batch(own, size, note and partial(note, first), threads))
        return np.concatenate(parts)

    def _sieve_batch(
        self,
        histories: Histories,
        size: int,
        note: Callable[[int, Bits], None] | None,
        threads: int | None,
    ) -> Ints:
        # As words, scenes sort by their number of pieces, so most vectors need few slots. One
        # more scene is there so that a batch is never without.
        words = np.append(histories.scenes.view(np.uint64), _ONE_PIECE)
        distinct, row_of = np.unique(words, return_inverse=True)
        classes = range(self.starts[size], self.starts[size + 1])
        counts = np.zeros(len(histories.labels), np.int64)
        lock = threading.Lock()

        def narrow(start: int, rows: Bits) -> None:
            everyone = bit_set_of(np.ones(min(64 * rows.shape[1], classes.stop - start), bool))
            after = np.tile(everyone, (histories.num_games, 1))
            own = np.zeros_like(counts)
            sieve(rows, row_of, histories.labels, histories.offsets, after, own)
            with lock:
                np.add(counts, own, out=counts)
            if note:
                note(start, after)

        self._sweep(distinct.view(np.uint8).reshape(-1, SCENE_BYTES), classes, narrow, threads)
        return counts

    def _sweep(
        self, scenes: Bytes, classes: range, take: Callable[[int, Bits], None], threads: int | None
    ) -> None:
        """Hand `take` the scenes' rows over run after run of the classes, with each run's start."""
        stage = stage_of(scenes, self.world)
        at_once = max(1, _TABLE_WORDS // stage.words // (64 * LANES)) * 64 * LANES

        def work(first: int, last: int) -> None:
            for start in classes[first:last:at_once]:
                table = self.table(slice(start, min(start + at_once, classes.stop)), stage)
                rows = empty_bit_sets(len(scenes), words_for(len(table)))
                transpose(table, rows)
                take(start, rows)

        for_ranges(work, len(classes), 4 * at_once, threads)
