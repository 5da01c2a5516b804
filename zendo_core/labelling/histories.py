"""The evidence of many games, end to end in arrays."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.checks import checked_label
from zendo_core.definitions import World
from zendo_core.kernels.layout import NO_PIECE, Bytes, Flags, Ints
from zendo_core.labelling.scene_arrays import checked_scene_array, scene_from
from zendo_core.scenes import Scene

Evidence = Iterable[tuple[Scene, bool]]
"""Scenes with their labels."""


class Histories(NamedTuple):
    """Game k has the *steps* from `offsets[k]` up to `offsets[k + 1]`: each a labelled scene.

    Kernels trust these arrays, so a caller's data comes in through `of`.
    """

    scenes: Bytes
    labels: Flags
    offsets: Ints

    @classmethod
    def of(cls, histories: Iterable[Evidence], world: World) -> Histories:
        """Each game's scenes and labels, if they are this world's."""
        steps: list[tuple[Scene, bool]] = []
        offsets = [0]
        for history in histories:
            steps += history
            offsets.append(len(steps))
        scenes = checked_scene_array([scene for scene, _ in steps], world)
        labels = [
            label if label is True or label is False else checked_label(label) for _, label in steps
        ]
        return cls(scenes, np.frombuffer(bytearray(labels), bool), np.array(offsets, np.int64))

    @classmethod
    def one_each(cls, scenes: Bytes, labels: Flags) -> Histories:
        """A game for each row of a scene array: of one step, or of none if the row is empty."""
        has_scene = scenes[:, 0] != NO_PIECE
        return cls(scenes.compress(has_scene, axis=0), labels[has_scene], offsets_of(has_scene))

    @property
    def num_games(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    def evidence(self, game: int, world: World) -> list[tuple[Scene, bool]]:
        """One game's steps."""
        steps = slice(self.offsets[game], self.offsets[game + 1])
        scenes = [scene_from(row, world) for row in self.scenes[steps]]
        return list(zip(scenes, self.labels[steps].tolist(), strict=True))

    def as_bytes(self, game: int) -> tuple[bytes, bytes]:
        """One game's scenes and its labels, in a form that can be a key."""
        steps = slice(self.offsets[game], self.offsets[game + 1])
        return self.scenes[steps].tobytes(), self.labels[steps].tobytes()

    def take(self, games: Ints, most: ArrayLike | None = None) -> Histories:
        """Some games, in any order and with any repeats, each cut to its first `most` steps."""
        lengths = self.lengths[games]
        if most is not None:
            lengths = np.clip(most, 0, lengths).astype(np.int64)
        steps = runs(self.offsets[:-1][games], lengths)
        return Histories(self.scenes.take(steps, axis=0), self.labels[steps], offsets_of(lengths))

    def prefixes(self, most: ArrayLike) -> Histories:
        """Every game, cut to its first `most` steps."""
        return self.take(np.arange(self.num_games), most)

    def then(self, later: Histories) -> Histories:
        """Each game's steps, followed by those of the same game in `later`."""
        starts = np.stack([self.offsets[:-1], later.offsets[:-1] + len(self.labels)], axis=1)
        lengths = np.stack([self.lengths, later.lengths], axis=1)
        steps = runs(starts.ravel(), lengths.ravel())
        scenes = np.concatenate([self.scenes, later.scenes]).take(steps, axis=0)
        labels = np.concatenate([self.labels, later.labels])[steps]
        return Histories(scenes, labels, self.offsets + later.offsets)


def offsets_of(lengths: Ints | Flags) -> Ints:
    """Where each of some runs starts when they lie end to end, and then where the last stops."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def runs(starts: Ints, lengths: Ints) -> Ints:
    """So many consecutive numbers from each start, end to end."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
