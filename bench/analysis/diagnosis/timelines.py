"""The turns and the evidence of many games of one world, laid end to end as arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from zbench.formats.games import PlayedGame
from zendo_core import Turn
from zendo_core.kernels.layout import Bytes, Flags, Ints
from zendo_core.scene_arrays import scene_array
from zendo_core.worlds import World

_GAMES_AT_ONCE = 4096
_ACTIONS = {"experiment": 0, "submit": 1, "invalid": 2}


def batches(games: Sequence[PlayedGame]) -> Iterator[tuple[World, list[int]]]:
    """The games' positions, in batches that are each of one world and fit in the caches."""
    by_world: dict[World, list[int]] = {}
    for position, game in enumerate(games):
        by_world.setdefault(game.hidden.world or game.item.world, []).append(position)
    for world, positions in by_world.items():
        for start in range(0, len(positions), _GAMES_AT_ONCE):
            yield world, positions[start : start + _GAMES_AT_ONCE]


class Steps(NamedTuple):
    """The labelled scenes of all games: of each, its seeds and then those of its turns."""

    scenes: Bytes
    labels: Flags
    offsets: Ints
    """Game k has the steps from `offsets[k]` up to `offsets[k + 1]`."""

    def repeats(self, world: World) -> Flags:
        """Whether each step's scene was shown earlier in its game."""
        scenes = self.scenes if world.ordered else np.sort(self.scenes, axis=1)
        names = scenes.view(np.uint64).ravel()
        games = _owners(np.diff(self.offsets))
        # The sort is stable, so a game's equal scenes end up side by side, the earliest first.
        order = np.argsort(names, kind="stable")
        repeats = np.zeros(len(order), bool)
        repeats[order[1:]] = (np.diff(names[order]) == 0) & (np.diff(games[order]) == 0)
        return repeats


class Timeline:
    """Every turn of some games in order, and where each stands among their `steps`.

    Attributes:
        turns: The turns of all games.
        game: For each turn, its game's position.
        latest: For each turn, the last step that the player had seen before it.
        last_seed: For each game, the step of its last seed.
    """

    def __init__(self, games: Sequence[PlayedGame]) -> None:
        self.turns: list[Turn] = list(itertools.chain.from_iterable(game.turns for game in games))
        self.game = _owners(np.array([len(game.turns) for game in games]))
        self._actions = _small_numbers([_ACTIONS[turn.action] for turn in self.turns])
        self.has_scene = _small_numbers([turn.scene is not None for turn in self.turns]).view(bool)

        num_seeds = np.array([len(game.item.seeds) for game in games])
        num_shown = np.bincount(self.game[self.has_scene], minlength=len(games))
        offsets = np.concatenate([[0], np.cumsum(num_seeds + num_shown)])
        shown_earlier = np.cumsum(self.has_scene) - self.has_scene
        self.latest: Ints = np.cumsum(num_seeds)[self.game] + shown_earlier - 1
        self.last_seed: Ints = offsets[:-1] + num_seeds - 1
        self.steps = self._steps(games, offsets)

    def where(self, action: str) -> Ints:
        """The positions of the turns that are an "experiment", a "submit" or "invalid"."""
        return np.flatnonzero(self._actions == _ACTIONS[action])

    def _steps(self, games: Sequence[PlayedGame], offsets: Ints) -> Steps:
        seeds = [seed for game in games for seed in game.item.seeds]
        shown: list[Any] = [turn for turn in self.turns if turn.scene is not None]
        scenes = scene_array([scene for scene, _ in seeds] + [turn.scene for turn in shown])
        labels = _small_numbers([label for _, label in seeds] + [turn.label for turn in shown])
        is_seed = np.ones(offsets[-1], bool)
        is_seed[self.latest[self.has_scene] + 1] = False
        sources = np.where(is_seed, np.cumsum(is_seed), len(seeds) + np.cumsum(~is_seed)) - 1
        return Steps(scenes.take(sources, axis=0), labels[sources].view(bool), offsets)


def _owners(counts: Ints) -> Ints:
    """For things that are listed game by game, the game of each."""
    return np.repeat(np.arange(len(counts)), counts)


def _small_numbers(numbers: Sequence[int]) -> Bytes:
    """Numbers below 256 as an array, several times as fast as `np.array` makes one."""
    return np.frombuffer(bytes(numbers), np.uint8)
