"""The version spaces of a batch of games, which may be of several worlds."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from zbench.analysis.diagnosis.spaces import SpaceOf
from zbench.training.items import train_class
from zendo_core import Item, Scene, VersionSpaces, ZendoError, catalog, language
from zendo_core.definitions import World
from zendo_core.errors import one_of, quoted
from zendo_core.kernels.layout import Flags, Floats, Ints

_PRIORS: dict[str, SpaceOf] = {"catalog": catalog, "language": language}


def spaces_of(prior: str) -> SpaceOf:
    """The spaces that rewards and step measures are taken in, under a prior."""
    if not isinstance(prior, str) or prior not in _PRIORS:
        raise ZendoError(f"unknown prior {quoted(prior)}; expected {one_of(_PRIORS)}")
    return _PRIORS[prior]


_Shown = tuple[Sequence[Scene | None], Flags]
"""One step: each game's scene, if it has one, and its label."""


@dataclass(frozen=True, eq=False)
class _Group:
    """The games of one world: their places in the batch, hidden classes and version spaces."""

    places: Ints
    hidden: Ints
    space_of: SpaceOf
    labelling: VersionSpaces
    """In the catalog, which holds the hidden classes, and so labels a whole batch in one call."""
    last_read: VersionSpaces | None = None
    unread: tuple[_Shown, ...] = ()
    """The steps since `spaces` was last read."""

    @cached_property
    def spaces(self) -> VersionSpaces:
        """Under the prior. A pass over the language is slow, so it waits until it is needed."""
        if self.space_of is catalog:
            return self.labelling
        evidence: list[list[tuple[Scene, bool]]] = [[] for _ in self.places]
        for scenes, labels in self.unread:
            for own, scene, label in zip(evidence, scenes, labels.tolist(), strict=True):
                if scene is not None:
                    own.append((scene, label))
        if self.last_read is None:
            return VersionSpaces.of(self.space_of(self.labelling.catalog.world), evidence)
        return self.last_read.extend(evidence)

    def shown(self, scenes: Sequence[Scene | None]) -> tuple[_Group, Flags]:
        labelling, labels = self.labelling.experiment(scenes, self.hidden)
        last_read, unread = self._latest()
        unread += ((scenes, labels),)
        return replace(self, labelling=labelling, last_read=last_read, unread=unread), labels

    def take(self, rows: Ints, places: Ints) -> _Group:
        last_read, unread = self._latest()
        return _Group(
            places,
            self.hidden[rows],
            self.space_of,
            self.labelling.take(rows),
            None if last_read is None else last_read.take(rows),
            tuple(([scenes[row] for row in rows], labels[rows]) for scenes, labels in unread),
        )

    def _latest(self) -> tuple[VersionSpaces | None, tuple[_Shown, ...]]:
        return (self.spaces, ()) if "spaces" in vars(self) else (self.last_read, self.unread)


class Beliefs:
    """What an ideal reader knows in each game. It never changes: a step gives a new one."""

    def __init__(self, groups: Sequence[_Group]) -> None:
        self._groups = groups
        self._count = sum(len(group.places) for group in groups)

    @property
    def alive(self) -> Ints:
        alive = np.zeros(self._count, np.int64)
        for group in self._groups:
            alive[group.places] = group.spaces.alive
        return alive

    @property
    def p_ideal(self) -> Floats:
        p_ideal = np.zeros(self._count)
        for group in self._groups:
            p_ideal[group.places] = group.spaces.p_ideal
        return p_ideal

    @classmethod
    def after_seeds(cls, items: Sequence[Item], space_of: SpaceOf = catalog) -> Beliefs:
        """Raises `ZendoError` unless each item is a sound one of a train class."""
        hidden = np.array([_hidden_index(item) for item in items], np.int64)
        groups = []
        for world, places in _places_by_world(items).items():
            labelling = VersionSpaces.start(catalog(world), len(places))
            groups.append(_Group(np.array(places), hidden[places], space_of, labelling))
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

    def best_bits(self, chosen: Sequence[int]) -> Floats:
        """The bits that the best experiment promises in each of these games, and else 0."""
        bits = np.zeros(self._count)
        for group in self._groups:
            for row in np.flatnonzero(np.isin(group.places, chosen)).tolist():
                bits[group.places[row]] = group.spaces[row].best_experiment().bits
        return bits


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
