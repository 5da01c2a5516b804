"""What an ideal reader knows in each game of a batch, whose games may be of several worlds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zbench.analysis.diagnosis.priors import SpaceOf
from zbench.training.items import places_by_world
from zendo_core import Game, VersionSpaces
from zendo_core.definitions import World
from zendo_core.kernels.layout import Floats, Ints


class _Group(NamedTuple):
    """The games of one world: their places in the batch, their numbers of scenes, their spaces."""

    places: Ints
    lengths: Ints
    spaces: VersionSpaces


class Posteriors:
    """The games' version spaces at one moment. They take time, so they wait until they are read."""

    def __init__(self, games: Sequence[Game], space_of: SpaceOf) -> None:
        self._items = [game.item for game in games]
        self._turns = [game.turns for game in games]
        self._space_of = space_of
        self._earlier: dict[World, _Group] = {}
        """Those that were last read of these games, or of the games that they were forked from."""
        self._earlier_places = np.arange(len(games))

    def later(self, games: Sequence[Game], places: Ints) -> Posteriors:
        """Those of games that went on from the ones at these places."""
        later = Posteriors(games, self._space_of)
        was_read = "_groups" in vars(self)
        later._earlier = self._groups if was_read else self._earlier
        later._earlier_places = places if was_read else self._earlier_places[places]
        return later

    def column(self, name: Literal["alive", "p_ideal"]) -> NDArray[Any]:
        """That measure of each game's space, in the order of the batch."""
        values = np.zeros(len(self._items), np.int64 if name == "alive" else float)
        for group in self._groups.values():
            values[group.places] = getattr(group.spaces, name)
        return values

    def best_bits(self, chosen: Sequence[int]) -> Floats:
        """The bits that the best experiment promises in each of these games, and else 0."""
        bits = np.zeros(len(self._items))
        for group in self._groups.values():
            for row in np.flatnonzero(np.isin(group.places, chosen)).tolist():
                bits[group.places[row]] = group.spaces[row].best_experiment().bits
        return bits

    @cached_property
    def _groups(self) -> dict[World, _Group]:
        groups = {}
        for world, places in places_by_world(self._items).items():
            evidence = [self._items[place].evidence(self._turns[place]) for place in places]
            if earlier := self._earlier.get(world):
                rows = np.searchsorted(earlier.places, self._earlier_places[places])
                pairs = zip(evidence, earlier.lengths[rows], strict=True)
                spaces = earlier.spaces.take(rows).extend([own[known:] for own, known in pairs])
            else:
                spaces = VersionSpaces.of(self._space_of(world), evidence)
            groups[world] = _Group(np.array(places), np.array(list(map(len, evidence))), spaces)
        return groups
