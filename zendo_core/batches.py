"""The version spaces of many games at once, which one kernel call narrows and weighs."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.checks import checked_indexes, checked_labels, whole_number
from zendo_core.errors import ZendoError
from zendo_core.histories import Evidence, Histories
from zendo_core.hypotheses import HypothesisSpace, Spaces
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bits, Bytes, Flags, Floats, Ints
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
    game's `VersionSpace`. `threads` says how many share a call's work; None is one a core.

    Attributes:
        catalog: The classes that the games' hidden rules come from.
        alive: For each game, how many classes fit its evidence.
        p_ideal: For each game, the largest posterior probability; 0 if nothing is alive.

    Example:
        >>> from zendo_core import catalog
        >>> red = Scene.parse("red block small flat")
        >>> spaces = VersionSpaces.start(catalog("basic"), 3)
        >>> spaces, labels = spaces.experiment([red, red, None], hidden=[0, 1, 2])
        >>> labels.tolist(), spaces.alive.tolist()
        ([True, False, False], [364, 1401, 1765])
    """

    catalog: HypothesisSpace
    alive: Ints
    p_ideal: Floats
    _spaces: Spaces = field(repr=False)

    @property
    def bits(self) -> Bits:
        """For each game, a new bit set of the classes that fit its evidence."""
        return self.catalog.bit_sets(self._spaces)

    @classmethod
    def start(cls, catalog: HypothesisSpace, count: int) -> VersionSpaces:
        """So many games that have no evidence yet."""
        copies = np.zeros(whole_number(count, "count", least=0), np.int64)
        return cls.of(catalog, [[]]).take(copies)

    @classmethod
    def of(
        cls, catalog: HypothesisSpace, histories: Sequence[Evidence], threads: int | None = None
    ) -> VersionSpaces:
        """What each game's list of scenes with labels leaves alive."""
        steps = Histories.of(histories, catalog.world)
        return cls._of_step(catalog, *catalog.track(steps, threads=threads))

    def experiment(
        self, scenes: NewScenes, hidden: ArrayLike, threads: int | None = 1
    ) -> tuple[VersionSpaces, Flags]:
        """Narrow each space by one more scene, which the class of index `hidden[game]` labels.

        A game that has no scene gives None, or in a scene array a row of 255s. With the new spaces
        come the labels, which are False where there was no scene.
        """
        classes = checked_indexes(hidden, len(self.catalog), "the catalog's classes")
        self._check_one_a_game(classes.shape, "hidden classes")
        return self._stepped(scenes, np.zeros(len(self), bool), classes, threads)

    def observe(
        self, scenes: NewScenes, labels: ArrayLike, threads: int | None = 1
    ) -> VersionSpaces:
        """As `experiment`, for known labels. A label is ignored where there is no scene."""
        flags = checked_labels(labels)
        self._check_one_a_game(flags.shape, "labels")
        return self._stepped(scenes, flags, None, threads)[0]

    def extend(self, histories: Sequence[Evidence], threads: int | None = None) -> VersionSpaces:
        """Narrow each space by its game's list of further scenes with labels."""
        self._check_one_a_game((len(histories),), "lists of scenes")
        steps = Histories.of(histories, self.catalog.world)
        return self._of_step(self.catalog, *self.catalog.track(steps, self._spaces, None, threads))

    def take(self, games: ArrayLike) -> VersionSpaces:
        """A batch of the games at these places, in any order and with any repeats."""
        chosen = checked_indexes(games, len(self), "the batch's games").ravel()
        spaces = self._spaces.take(chosen, axis=0)
        return VersionSpaces(self.catalog, self.alive[chosen], self.p_ideal[chosen], spaces)

    def __len__(self) -> int:
        return len(self._spaces)

    def __getitem__(self, history: int) -> VersionSpace:
        own = self._spaces[[operator.index(history)]]
        return VersionSpace(self.catalog, among=self.catalog.bit_sets(own)[0])

    def _stepped(
        self, scenes: NewScenes, labels: Flags, hidden: Ints | None, threads: int | None
    ) -> tuple[VersionSpaces, Flags]:
        """The step itself. With `hidden`, it fills in `labels`."""
        array = self._scene_array(scenes)
        steps = Histories.one_each(array, labels)
        spaces, summaries = self.catalog.track(steps, self._spaces, hidden, threads)
        labels[array[:, 0] != NO_PIECE] = steps.labels
        return self._of_step(self.catalog, spaces, summaries), labels

    def _scene_array(self, scenes: NewScenes) -> Bytes:
        """A row for each game, which is empty where it has no scene."""
        self._check_one_a_game((len(scenes),), "scenes")
        world = self.catalog.world
        if isinstance(scenes, np.ndarray) and scenes.dtype != object:
            return checked_scene_array(scenes, world)
        present = checked_scene_array([scene for scene in scenes if scene is not None], world)
        if len(present) == len(scenes):
            return present
        array = np.full((len(scenes), SCENE_BYTES), NO_PIECE, np.uint8)
        array[np.array([scene is not None for scene in scenes])] = present
        return array

    def _check_one_a_game(self, shape: tuple[int, ...], what: str) -> None:
        if shape != (len(self),):
            given = shape[0] if len(shape) == 1 else f"an array of shape {shape}"
            raise ZendoError(f"expected {len(self)} {what}, one a game, not {given}")

    @classmethod
    def _of_step(cls, catalog: HypothesisSpace, spaces: Spaces, summaries: Floats) -> VersionSpaces:
        alive = summaries[:, ALIVE].astype(np.int64)
        p_ideal = np.zeros(len(alive))
        np.divide(summaries[:, TOP], summaries[:, TOTAL], out=p_ideal, where=alive > 0)
        return cls(catalog, alive, p_ideal, spaces)
