"""The version spaces of many games at once, which one kernel call narrows and weighs."""

from __future__ import annotations

import operator
from collections.abc import Sequence, Sized
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.checks import checked_indexes, whole_number
from zendo_core.errors import ZendoError
from zendo_core.hypotheses import HypothesisSpace, Spaces
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.kernels.spaces.posterior import ALIVE, TOP, TOTAL
from zendo_core.labelling.histories import Evidence, Histories, offsets_of
from zendo_core.labelling.scene_arrays import checked_scene_array
from zendo_core.scenes import Scene
from zendo_core.version_space import VersionSpace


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
        self, scenes: Sequence[Scene | None], hidden: ArrayLike, threads: int | None = 1
    ) -> tuple[VersionSpaces, Flags]:
        """Narrow each space by one more scene, which the class of index `hidden[game]` labels.

        A game that has no scene gives None. With the new spaces come the labels, which are False
        where there was no scene.
        """
        classes = checked_indexes(hidden, len(self.catalog), "the catalog's classes")
        self._check_one_a_game(classes, "hidden classes")
        self._check_one_a_game(scenes, "scenes")
        present = [scene for scene in scenes if scene is not None]
        has_scene = np.ones(len(self), bool)
        if len(present) < len(self):
            has_scene[:] = [scene is not None for scene in scenes]
        array = checked_scene_array(present, self.catalog.world)
        steps = Histories(array, np.zeros(len(array), bool), offsets_of(has_scene))
        spaces, summaries = self.catalog.track(steps, self._spaces, classes, threads)
        labels = np.zeros(len(self), bool)
        labels[has_scene] = steps.labels
        return self._of_step(self.catalog, spaces, summaries), labels

    def observe(
        self, scenes: Sequence[Scene | None], labels: Sequence[bool], threads: int | None = 1
    ) -> VersionSpaces:
        """As `experiment`, for known labels. A label is ignored where there is no scene."""
        self._check_one_a_game(scenes, "scenes")
        self._check_one_a_game(labels, "labels")
        steps = zip(scenes, labels, strict=True)
        histories = [[] if scene is None else [(scene, label)] for scene, label in steps]
        return self.extend(histories, threads)

    def extend(self, histories: Sequence[Evidence], threads: int | None = None) -> VersionSpaces:
        """Narrow each space by its game's list of further scenes with labels."""
        self._check_one_a_game(histories, "lists of scenes")
        steps = Histories.of(histories, self.catalog.world)
        return self._of_step(self.catalog, *self.catalog.track(steps, self._spaces, None, threads))

    def take(self, games: ArrayLike) -> VersionSpaces:
        """A batch of the games at these places, in any order and with any repeats."""
        chosen = checked_indexes(games, len(self), "the batch's games")
        spaces = self._spaces.take(chosen, axis=0)
        return VersionSpaces(self.catalog, self.alive[chosen], self.p_ideal[chosen], spaces)

    def __len__(self) -> int:
        return len(self._spaces)

    def __getitem__(self, game: int) -> VersionSpace:
        own = self._spaces[operator.index(game)]
        return VersionSpace(self.catalog, among=self.catalog.bit_set(own))

    def _check_one_a_game(self, given: Sized, what: str) -> None:
        if len(given) != len(self):
            raise ZendoError(f"expected {len(self)} {what}, one a game, not {len(given)}")

    @classmethod
    def _of_step(cls, catalog: HypothesisSpace, spaces: Spaces, summaries: Floats) -> VersionSpaces:
        alive = summaries[:, ALIVE].astype(np.int64)
        p_ideal = np.zeros(len(alive))
        np.divide(summaries[:, TOP], summaries[:, TOTAL], out=p_ideal, where=alive > 0)
        return cls(catalog, alive, p_ideal, spaces)
