"""The version spaces of a batch of games, which may be of several worlds."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zbench.training.items import train_class
from zendo_core import Item, Scene, VersionSpace, VersionSpaces, ZendoError, catalog
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Flags, Ints
from zendo_core.worlds import World


class _Group(NamedTuple):
    """The games of one world: their places in the batch, hidden classes and version spaces."""

    places: Ints
    hidden: Ints
    spaces: VersionSpaces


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
    def after_seeds(cls, items: Sequence[Item]) -> Beliefs:
        """Raises `ZendoError` unless each item is a sound one of a train class."""
        hidden = np.array([_hidden_index(item) for item in items], np.int64)
        groups = []
        for world, places in _places_by_world(items).items():
            spaces = VersionSpaces.start(catalog(world), len(places))
            groups.append(_Group(np.array(places), hidden[places], spaces))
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
            spaces, labels[group.places] = group.spaces.experiment(own_scenes, group.hidden)
            groups.append(group._replace(spaces=spaces))
        return Beliefs(groups), labels

    def take(self, chosen: Ints) -> Beliefs:
        """The beliefs of the games at these places, in this order."""
        groups = []
        for group in self._groups:
            places = np.flatnonzero(np.isin(chosen, group.places))
            rows = np.searchsorted(group.places, chosen[places])
            if len(rows):
                groups.append(_Group(places, group.hidden[rows], group.spaces.take(rows)))
        return Beliefs(groups)

    def spaces(self) -> dict[int, VersionSpace]:
        """Each game's version space, by its place."""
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
