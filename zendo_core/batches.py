"""The version spaces of many games at once, which one kernel call narrows and weighs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.catalogs.catalog import Catalog
from zendo_core.catalogs.classes import Evidence, flatten
from zendo_core.catalogs.narrowing import Shown, narrow
from zendo_core.checks import checked_indexes, checked_labels, whole_number
from zendo_core.errors import ZendoError
from zendo_core.kernels.layout import NO_PIECE, Bits, Bytes, Flags, Floats, Ints
from zendo_core.kernels.posterior import ALIVE, TOP, TOTAL
from zendo_core.scene_arrays import checked_scene_array
from zendo_core.scenes import Scene
from zendo_core.version_space import VersionSpace

NewScenes = Sequence[Scene | None] | Bytes
"""One entry a game: a scene, or None. Or a scene array, in which a row of 255s is no scene."""


@dataclass(frozen=True, eq=False)
class VersionSpaces:
    """One version space for each of many games in one catalog. It never changes.

    Make it with `start` or `of`, and step it with `experiment` or `observe`. Index it for one
    game's `VersionSpace`.

    Attributes:
        catalog: The classes that the games' hidden rules come from.
        bits: For each game, the bit set of the classes that fit its evidence.
        alive: For each game, how many they are.
        p_ideal: For each game, the largest posterior probability; 0 if nothing is alive.

    Example:
        >>> from zendo_core import catalog
        >>> red = Scene.parse("red block small flat")
        >>> spaces = VersionSpaces.start(catalog("basic"), 3)
        >>> spaces, labels = spaces.experiment([red, red, None], hidden=[0, 1, 2])
        >>> labels.tolist(), spaces.alive.tolist()
        ([True, False, False], [364, 1401, 1765])
    """

    catalog: Catalog
    bits: Bits
    alive: Ints
    p_ideal: Floats

    @classmethod
    def start(cls, catalog: Catalog, count: int) -> VersionSpaces:
        """Begin games that have no evidence yet.

        Args:
            catalog: A catalog that is not a wide one.
            count: How many games there are.

        Returns:
            Spaces in which every class is alive.

        Raises:
            ZendoError: If the catalog is a wide one, or the count is negative.

        Example:
            >>> from zendo_core import catalog
            >>> VersionSpaces.start(catalog("T6"), 2).alive.tolist()
            [431, 431]
        """
        copies = np.zeros(whole_number(count, "count", least=0), np.int64)
        return cls.of(catalog, [[]]).take(copies)

    @classmethod
    def of(
        cls, catalog: Catalog, histories: Sequence[Evidence], threads: int | None = None
    ) -> VersionSpaces:
        """Find what each of many histories leaves alive.

        Args:
            catalog: A catalog that is not a wide one.
            histories: For each game, any number of scenes with their labels.
            threads: How many threads share the work; by default, one a core.

        Returns:
            The space at the end of each history.

        Raises:
            ZendoError: If the catalog is a wide one, a scene is not of its world, or a label is
                not True or False.

        Example:
            >>> from zendo_core import catalog
            >>> red = Scene.parse("red block small flat")
            >>> VersionSpaces.of(catalog("basic"), [[], [(red, True)]]).alive.tolist()
            [1765, 364]
        """
        scenes, labels, offsets = flatten(histories, _listed(catalog).world)
        shown = Shown(*catalog._locate(scenes, threads), labels, offsets)
        return cls._of_step(catalog, *narrow(catalog, None, shown, threads=threads))

    @classmethod
    def of_pool_scenes(
        cls, catalog: Catalog, scenes: ArrayLike, labels: ArrayLike, threads: int | None = None
    ) -> VersionSpaces:
        """Do as `of` does, for histories of one length that are given as arrays.

        Args:
            catalog: A catalog that is not a wide one.
            scenes: A row for each history, of its scenes' places in `catalog.pool`.
            labels: Their labels, in an array of the same shape.
            threads: How many threads share the work; by default, one a core.

        Returns:
            The space at the end of each history.

        Raises:
            ZendoError: If the shapes differ, a number is not the pool's, or a label is not True
                or False.

        Example:
            >>> from zendo_core import catalog
            >>> VersionSpaces.of_pool_scenes(catalog("basic"), [[0, 0]], [[True, False]]).alive
            array([0])
        """
        numbers = checked_indexes(scenes, len(_listed(catalog).pool), "the pool's scenes")
        flags = checked_labels(labels)
        if numbers.ndim != 2 or numbers.shape != flags.shape:
            raise ZendoError("scenes and labels must be two-dimensional, and of one shape")
        count, length = numbers.shape
        offsets = np.arange(count + 1) * length
        shown = Shown(catalog.pool_rows, numbers.ravel(), flags.ravel(), offsets)
        return cls._of_step(catalog, *narrow(catalog, None, shown, threads=threads))

    def experiment(
        self, scenes: NewScenes, hidden: ArrayLike, threads: int | None = 1
    ) -> tuple[VersionSpaces, Flags]:
        """Have each game's hidden class label one more scene, and narrow its space by that.

        Args:
            scenes: A scene for each game, or None where a game has none. A scene array, like
                `catalog.pool`, is faster; a row that is all 255 is no scene.
            hidden: For each game, the index of its hidden class in the catalog.
            threads: How many threads share the work; None for one a core.

        Returns:
            The new spaces, and each game's label, which is False where it had no scene.

        Raises:
            ZendoError: Unless there is one scene of this world and one class for each game.

        Example:
            >>> from zendo_core import catalog
            >>> spaces = VersionSpaces.start(catalog("basic"), 1)
            >>> spaces, labels = spaces.experiment([Scene.parse("red block small flat")], [0])
            >>> int(spaces.alive[0]), bool(labels[0])
            (364, True)
        """
        classes = checked_indexes(hidden, len(self.catalog), "the catalog's classes")
        self._check_one_a_game(classes.shape, "hidden classes")
        return self._stepped(scenes, np.zeros(len(self), bool), classes, threads)

    def observe(
        self, scenes: NewScenes, labels: ArrayLike, threads: int | None = 1
    ) -> VersionSpaces:
        """Narrow each game's space by one more scene, whose label is known.

        Args:
            scenes: As for `experiment`.
            labels: A label for each game. It is ignored where there is no scene.
            threads: How many threads share the work; None for one a core.

        Returns:
            The new spaces.

        Raises:
            ZendoError: Unless there is one scene of this world and one label for each game.

        Example:
            >>> from zendo_core import catalog
            >>> red = Scene.parse("red block small flat")
            >>> VersionSpaces.start(catalog("basic"), 2).observe([red, red], [True, False]).alive
            array([ 364, 1401])
        """
        flags = checked_labels(labels)
        self._check_one_a_game(flags.shape, "labels")
        return self._stepped(scenes, flags, None, threads)[0]

    def take(self, games: ArrayLike) -> VersionSpaces:
        """Choose some of the games, to drop those that have ended or to fork the rest.

        Args:
            games: Their places in this batch, in any order and with any repeats.

        Returns:
            A batch of their spaces.

        Raises:
            ZendoError: If a place is not in this batch.

        Example:
            >>> from zendo_core import catalog
            >>> len(VersionSpaces.start(catalog("basic"), 2).take([1, 1, 0]))
            3
        """
        chosen = checked_indexes(games, len(self), "the batch's games").ravel()
        bits = self.bits.take(chosen, axis=0)
        return VersionSpaces(self.catalog, bits, self.alive[chosen], self.p_ideal[chosen])

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, history: int) -> VersionSpace:
        bits = self.catalog._own_bits(self.bits[operator.index(history)].copy())
        return VersionSpace._of_bits(self.catalog, bits)

    def _stepped(
        self, scenes: NewScenes, labels: Flags, hidden: Ints | None, threads: int | None
    ) -> tuple[VersionSpaces, Flags]:
        """The step itself. With `hidden`, it fills in `labels`."""
        catalog = self.catalog
        before = self._checked_bits()
        present, has_scene = self._present(scenes)
        offsets = np.zeros(len(self) + 1, np.int64)
        np.cumsum(has_scene, out=offsets[1:])
        shown = Shown(*catalog._locate(present, threads), labels[has_scene], offsets)
        bits, summaries = narrow(catalog, before, shown, hidden, threads)
        labels[has_scene] = shown.labels
        return self._of_step(catalog, bits, summaries), labels

    def _checked_bits(self) -> Bits:
        """The bits, if they have the shape of the catalog's sets. They may hold stray members."""
        shape = _listed(self.catalog)._everything.shape
        if self.bits.dtype != np.uint64 or self.bits.shape[1:] != shape:
            raise ZendoError(f"these bits are not sets of the classes of {self.catalog!r}")
        return np.ascontiguousarray(self.bits)

    def _present(self, scenes: NewScenes) -> tuple[Bytes, Flags]:
        """The scene array of the scenes that are there, and which games have one."""
        self._check_one_a_game((len(scenes),), "scenes")
        world = self.catalog.world
        if isinstance(scenes, np.ndarray) and scenes.dtype != object:
            array = checked_scene_array(scenes, world)
            has_scene = array[:, 0] != NO_PIECE
            return array.compress(has_scene, axis=0), has_scene
        has_scene = np.array([scene is not None for scene in scenes], bool)
        present = [scene for scene in scenes if scene is not None]
        return checked_scene_array(present, world), has_scene

    def _check_one_a_game(self, shape: tuple[int, ...], what: str) -> None:
        if shape != (len(self),):
            given = shape[0] if len(shape) == 1 else f"an array of shape {shape}"
            raise ZendoError(f"expected {len(self)} {what}, one a game, not {given}")

    @classmethod
    def _of_step(cls, catalog: Catalog, bits: Bits, summaries: Floats) -> VersionSpaces:
        alive = summaries[:, ALIVE].astype(np.int64)
        p_ideal = np.zeros(len(alive))
        np.divide(summaries[:, TOP], summaries[:, TOTAL], out=p_ideal, where=alive > 0)
        return cls(catalog, bits, alive, p_ideal)


def _listed(catalog: Catalog) -> Catalog:
    if not isinstance(catalog, Catalog):
        raise ZendoError('a batch needs a Catalog, such as catalog("basic")')
    return catalog
