"""The version spaces of a batch of games, which may be of several worlds."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.spaces import SpaceOf
from zbench.training.items import train_class
from zendo_core import Item, Scene, VersionSpace, VersionSpaces, ZendoError, catalog, language
from zendo_core.definitions import World
from zendo_core.errors import one_of, quoted
from zendo_core.kernels.layout import Flags, Ints

_PRIORS: dict[str, SpaceOf] = {"catalog": catalog, "language": language}


def spaces_of(prior: str) -> SpaceOf:
    """The spaces that rewards and step measures are taken in, under a prior."""
    if not isinstance(prior, str) or prior not in _PRIORS:
        raise ZendoError(f"unknown prior {quoted(prior)}; expected {one_of(_PRIORS)}")
    return _PRIORS[prior]


class _Group(NamedTuple):
    """The games of one world: their places in the batch, hidden classes and version spaces."""

    places: Ints
    hidden: Ints
    labelling: VersionSpaces
    """In the catalog, which holds the hidden classes, and so labels a whole batch in one call."""
    spaces: VersionSpaces
    """Under the prior. If that is the catalog, they are the very same."""

    @classmethod
    def start(cls, world: World, places: Ints, hidden: Ints, space_of: SpaceOf) -> _Group:
        labelling = spaces = VersionSpaces.start(catalog(world), len(places))
        if space_of(world) is not labelling.catalog:
            spaces = VersionSpaces.start(space_of(world), len(places))
        return cls(places, hidden, labelling, spaces)

    def shown(self, scenes: Sequence[Scene | None]) -> tuple[_Group, Flags]:
        labelling, labels = self.labelling.experiment(scenes, self.hidden)
        spaces = labelling if self.spaces is self.labelling else self.spaces.observe(scenes, labels)
        return _Group(self.places, self.hidden, labelling, spaces), labels

    def take(self, rows: Ints, places: Ints) -> _Group:
        labelling = self.labelling.take(rows)
        spaces = labelling if self.spaces is self.labelling else self.spaces.take(rows)
        return _Group(places, self.hidden[rows], labelling, spaces)


class Beliefs:
    """What an ideal reader knows in each game. It never changes: a step gives a new one."""

    def __init__(self, groups: Sequence[_Group]) -> None:
        self._groups = groups
        self._count = sum(len(group.places) for group in groups)
        self.alive = np.zeros(self._count, np.int64)
        self.p_ideal = np.zeros(self._count)
        for group in groups:
            self.alive[group.places] = group.spaces.alive
            self.p_ideal[group.places] = group.spaces.p_ideal

    @classmethod
    def after_seeds(cls, items: Sequence[Item], space_of: SpaceOf = catalog) -> Beliefs:
        """Raises `ZendoError` unless each item is a sound one of a train class."""
        hidden = np.array([_hidden_index(item) for item in items], np.int64)
        groups = [
            _Group.start(world, np.array(places), hidden[places], space_of)
            for world, places in _places_by_world(items).items()
        ]
        beliefs = cls(groups)
        for seeds in itertools.zip_longest(*(item.seeds for item in items)):
            beliefs, labels = beliefs.shown([seed and seed[0] for seed in seeds])
            for item, seed, label in zip(items, seeds, labels, strict=True):
                if seed and seed[1] != label:
                    raise ZendoError(f"item {quoted(item.task_id)} has a mislabelled seed")
        return beliefs

    def shown(self, scenes: Sequence[Scene | None]) -> tuple[Beliefs, Flags]:
        """The beliefs once each game's hidden rule has labelled its scene, and those labels."""
        labels = np.zeros(self._count, bool)
        groups = []
        for group in self._groups:
            own_scenes = [scenes[place] for place in group.places.tolist()]
            after, labels[group.places] = group.shown(own_scenes)
            groups.append(after)
        return Beliefs(groups), labels

    def take(self, chosen: Ints) -> Beliefs:
        """The beliefs of the games at these places, in this order."""
        groups = []
        for group in self._groups:
            places = np.flatnonzero(np.isin(chosen, group.places))
            rows = np.searchsorted(group.places, chosen[places])
            if len(rows):
                groups.append(group.take(rows, places))
        return Beliefs(groups)

    def spaces(self) -> dict[int, VersionSpace]:
        return {
            place: group.spaces[row]
            for group in self._groups
            for row, place in enumerate(group.places.tolist())
        }


def _places_by_world(items: Sequence[Item]) -> dict[World, list[int]]:
    places: dict[World, list[int]] = {}
    for place, item in enumerate(items):
        places.setdefault(item.world, []).append(place)
    return places


def _hidden_index(item: Item) -> int:
    if not isinstance(item, Item):
        raise ZendoError(f"a game starts from an Item, not from {type(item).__name__}")
    try:
        world = item.world
        for scene, _ in item.seeds:
            world.check(scene)
        return train_class(item.rule, world).index
    except ZendoError as error:
        raise ZendoError(f"item {quoted(item.task_id)}: {error}") from None
