"""What an ideal reader knows in each game of a batch, whose games may be of several worlds."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zbench.training.items import places_by_world
from zendo_core import Game, VersionSpaces, ZendoError, catalog, language
from zendo_core.definitions import World
from zendo_core.errors import one_of, quoted
from zendo_core.hypotheses import HypothesisSpace
from zendo_core.kernels.layout import Floats, Ints

SpaceOf = Callable[[World], HypothesisSpace]
_PRIORS: dict[str, SpaceOf] = {"catalog": catalog, "language": language}


def spaces_of(prior: str) -> SpaceOf:
    """The spaces that rewards and step measures are taken in, under a prior."""
    if not isinstance(prior, str) or prior not in _PRIORS:
        raise ZendoError(f"unknown prior {quoted(prior)}; expected {one_of(_PRIORS)}")
    return _PRIORS[prior]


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

    @property
    def alive(self) -> Ints:
        alive = np.zeros(len(self._items), np.int64)
        for group in self._groups.values():
            alive[group.places] = group.spaces.alive
        return alive

    @property
    def p_ideal(self) -> Floats:
        p_ideal = np.zeros(len(self._items))
        for group in self._groups.values():
            p_ideal[group.places] = group.spaces.p_ideal
        return p_ideal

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
