"""A language's classes as nodes, and passes over them that store no row of labels."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels.bits import add_members, count_members, list_members, transpose
from zendo_core.kernels.language.formulas import Stage
from zendo_core.kernels.language.nodes import Nodes
from zendo_core.kernels.language.planning import Plan
from zendo_core.kernels.language.sieving import sieve
from zendo_core.kernels.layout import LANES, SCENE_BYTES, Bits, Bytes, Flags, Ints, words_for
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.circuits import bit_set_of, unpack
from zendo_core.labelling.histories import Histories, offsets_of
from zendo_core.labelling.scene_arrays import scene_array
from zendo_core.languages.pools import Pool, fill_table, plan_of, stage_of, width_for
from zendo_core.progress import Progress
from zendo_core.threads import for_ranges

_ONE_PIECE = scene_array([b"\0"]).view(np.uint64)
_STEPS_AT_ONCE = 8192
_WIDE_PART = 4096
_NARROW_PART = 32768
"""So many classes are evaluated at once, on many scenes and on few."""
_LISTED_PART = 4096
_PARTS_A_THREAD = 16

_Note = Callable[[int, int, Bits], None]
"""Takes a first game, a first class, and for each game from there a bit set of classes that fit."""


class Classes:
    """Class i is node i, and those of one size lie together.

    Attributes:
        counts: How many classes there are of each size, from 0 on.
        starts: Where each size begins, and then where the last ends.
        weights: What one class of each size weighs.
        everyone: The indexes of all classes.
    """

    def __init__(self, world: World, nodes: Nodes, counts: Ints, pool: Bytes) -> None:
        self.world = world
        self.nodes = nodes
        self.counts = counts
        self.starts = offsets_of(counts)
        self.weights = 1 / np.maximum(self.starts[1:], 1)
        self.everyone = range(self.starts[-1])
        self._pool_scenes = pool
        self._plans: dict[tuple[range, bool], Plan] = {}

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.world, self._pool_scenes)

    @property
    def sizes(self) -> list[int]:
        """The sizes that have a class, in order."""
        sizes: list[int] = np.flatnonzero(self.counts).tolist()
        return sizes

    def of_size(self, size: int) -> range:
        return range(self.starts[size], self.starts[size + 1])

    def size_of(self, indexes: Ints) -> Ints:
        return self.starts.searchsorted(indexes, "right") - 1

    def count(self, members: Ints) -> Ints:
        """How many of these classes, which are in order, have each size."""
        before = members.searchsorted(self.starts)
        counts: Ints = before[1:] - before[:-1]
        return counts

    def count_bits(self, space: Bits) -> Ints:
        """How many classes of a bit set have each size."""
        before = []
        for start in self.starts.tolist():
            word, bit = divmod(start, 64)
            rest = int(space[word]) % (1 << bit) if bit else 0
            before.append(count_members(space[:word]) + rest.bit_count())
        return np.diff(before)

    def table(self, indexes: Ints, stage: Stage, width: int) -> Bits:
        """For each of these classes, so many words of the bit set of the scenes true under it."""
        table = empty_bit_sets(len(indexes), width)
        for start in range(0, len(indexes), _LISTED_PART):
            roots = self.nodes.take(indexes[start : start + _LISTED_PART])
            fill_table(plan_of(self.nodes, roots, self.world, width), stage, table[start:])
        return table

    def pool_table(self, indexes: Ints) -> Bits:
        """For each of these classes, the bit set of the pool's scenes that it is true of."""
        return self.table(indexes, self.pool.stage, self.pool.stage.words)

    def pool_labels(self, indexes: Ints, scene: int) -> Flags:
        """What each of these classes says of one scene of the pool."""
        word, bit = divmod(scene, 64)
        stage = self.pool.stage
        from_word = stage._replace(
            planes=stage.planes[word:],
            columns=None if stage.columns is None else stage.columns[64 * word :],
            slots=stage.slots[word // LANES :],
        )
        labels: Flags = self.table(indexes, from_word, 1)[:, 0] & 1 << bit != 0
        return labels

    def fitting(self, indexes: Ints, scenes: Bytes, labels: Flags) -> Ints:
        """Those of these classes that label some scenes as shown. No other class is evaluated."""
        for start in range(0, len(scenes), 64):
            part = slice(start, start + 64)
            words = self.table(indexes, stage_of(scenes[part], self.world), 1)[:, 0]
            indexes = indexes[words == bit_set_of(labels[part])[0]]
        return indexes

    def labels(self, indexes: Ints, scenes: Bytes) -> Flags:
        """What each of these classes says of the scene at the same place."""
        labels = np.empty(len(indexes), bool)
        for start in range(0, len(indexes), 64):
            part = slice(start, start + 64)
            words = self.table(indexes[part], stage_of(scenes[part], self.world), 1)
            labels[part] = unpack(words, len(words)).diagonal()
        return labels

    def rows(self, scenes: Bytes) -> Bits:
        """For each scene, the bit set of all the classes that are true of it."""
        rows = empty_bit_sets(len(scenes), words_for(len(self.everyone)))
        if len(scenes):
            stage = stage_of(scenes, self.world)
            transpose(
                self.table(np.arange(len(self.everyone)), stage, width_for(len(scenes))), rows
            )
        return rows

    def bit_set(self, indexes: Ints) -> Bits:
        """These classes as a bit set."""
        space = np.zeros(words_for(len(self.everyone)), np.uint64)
        add_members(space, indexes)
        return space

    def bit_set_fitting(self, history: Histories) -> Bits:
        """The bit set of all the classes that fit one game's evidence."""
        space = np.empty(words_for(len(self.everyone)), np.uint64)

        def note(game: int, start: int, after: Bits) -> None:
            space[start // 64 : start // 64 + after.shape[1]] = after[0]

        self.count_alive(history, self.everyone, None, note)
        return space

    def survivors(
        self, histories: Histories, among: range, threads: int | None, most: int | None = None
    ) -> tuple[Ints, list[Ints]]:
        """`count_alive`, and for each game the classes that fit all its evidence, in order.

        Where they are over `most`, a game's list is left incomplete.
        """
        total = len(self.everyone)
        found = [np.empty(0, np.int64)]
        seen = np.zeros(histories.num_games, np.int64)
        lock = threading.Lock()

        def note(game: int, start: int, after: Bits) -> None:
            if most is not None:
                with lock:
                    own = seen[game : game + len(after)]
                    own += np.bitwise_count(after).sum(axis=1, dtype=np.int64)
                    after[own > most] = 0
            games, classes = np.divmod(list_members(after.ravel()), 64 * after.shape[1])
            found.append((game + games) * total + start + classes)

        counts = self.count_alive(histories, among, threads, note)
        pairs = np.sort(np.concatenate(found))
        cuts = pairs.searchsorted(np.arange(histories.num_games + 1) * total).tolist()
        return counts, [pairs[a:b] % total for a, b in itertools.pairwise(cuts)]

    def count_alive(
        self, histories: Histories, among: range, threads: int | None, note: _Note | None = None
    ) -> Ints:
        """`[step, size]`: how many of some classes fit the evidence up to and with each step."""
        cuts = histories.offsets[:-1].searchsorted(
            np.arange(0, len(histories.labels) + 1, _STEPS_AT_ONCE)
        )
        firsts = np.unique(cuts[cuts < histories.num_games]).tolist()
        parts = [np.empty((0, len(self.counts)), np.int64)]
        progress = Progress()
        for first, stop in itertools.pairwise([*firsts, histories.num_games]):
            progress.tell(f"Weighed the rules of {first:,} of {histories.num_games:,} games.")
            own = histories.take(np.arange(first, stop))
            parts.append(self._sieve(own, among, note and partial(note, first), threads).T)
        return np.concatenate(parts)

    def _sieve(
        self,
        histories: Histories,
        among: range,
        note: Callable[[int, Bits], None] | None,
        threads: int | None,
    ) -> Ints:
        """`count_alive` of few enough games for one pass, as `[size, step]`."""
        # As words, scenes sort by their number of pieces, so most vectors need few slots. One
        # more scene is there so that a batch is never without.
        words = np.append(histories.scenes.view(np.uint64), _ONE_PIECE)
        distinct, row_of = np.unique(words, return_inverse=True)
        stage = stage_of(distinct.view(np.uint8).reshape(-1, SCENE_BYTES), self.world)
        width = width_for(len(distinct))
        parts = self._parts(among, _NARROW_PART if width < LANES else _WIDE_PART)
        longest = max(map(len, parts))
        steps = row_of, histories.labels, histories.offsets
        starts = self.starts.clip(among.start, among.stop)
        total = np.zeros((len(self.counts), len(histories.labels)), np.int64)
        lock = threading.Lock()

        def work(first: int, stop: int) -> None:
            counts = np.zeros_like(total)
            # Each part's labels take the place of the last's, since new memory is slow to touch.
            table = empty_bit_sets(longest, width)
            room = empty_bit_sets(1, len(distinct) * words_for(longest))[0]
            for part in parts[first:stop]:
                rows = room[: len(distinct) * words_for(len(part))].reshape(len(distinct), -1)
                fill_table(self._plan(part, width), stage, table)
                transpose(table[: len(part)], rows)
                after = np.empty((histories.num_games, rows.shape[1]), np.uint64)
                sieve(rows, *steps, starts - part.start, counts, after)
                if note:
                    note(part.start, after)
            with lock:
                np.add(total, counts, out=total)

        for_ranges(work, len(parts), _PARTS_A_THREAD, threads)
        return total

    def _parts(self, among: range, longest: int) -> list[range]:
        """Runs that cover some classes. Each starts a vector of a bit set, and so a size nearly."""
        total = len(self.everyone)
        near_sizes = [min(total, 64 * words_for(start)) for start in self.starts.tolist()]
        cuts = sorted({*near_sizes, *range(0, total, longest)})
        runs = itertools.starmap(range, itertools.pairwise(cuts))
        return [run for run in runs if run.start < among.stop and among.start < run.stop]

    def _plan(self, part: range, width: int) -> Plan:
        """Planning takes longer than evaluating a thousand scenes, so a part's plan is kept."""
        key = part, width < LANES
        if key not in self._plans:
            roots = self.nodes[part.start : part.stop]
            self._plans[key] = plan_of(self.nodes, roots, self.world, width)
        return self._plans[key]
