"""What many games leave of a language, in far less memory than a bit for each class and game.

While many classes are alive, a game has seen few scenes. Only those are kept, and one pass over the
whole language serves all such games. Once few are alive they are listed, and only they are
evaluated from then on.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from zendo_core.kernels.layout import SCENE_BYTES, Ints
from zendo_core.labelling.histories import Histories, offsets_of
from zendo_core.languages.classes import Classes
from zendo_core.threads import for_ranges

_LISTED_COST = 16
"""A class of a list takes about so many times as long as one of a pass for a single game."""
_MOST_SHARING = 16
"""Each game of a large batch takes about so many times less of a pass than a single one does."""
_GAMES_A_THREAD = 8


class Steps(NamedTuple):
    """Some scenes of one game and their labels, as `Histories.as_bytes` gives them."""

    scenes: bytes
    labels: bytes


_NO_STEPS = Steps(b"", b"")


@dataclass(frozen=True, eq=False, slots=True)
class Survivors:
    """One game's alive classes. It never changes, so games with the same past share it.

    Attributes:
        counts: How many there are of each size.
        members: Their indexes in order, or None if they are too many to list.
        past: If they are too many, the game's evidence.
    """

    counts: Ints
    members: Ints | None = None
    past: Steps = _NO_STEPS


class _Move(NamedTuple):
    before: Survivors
    steps: Steps


def most_listed(classes: Classes, num_games: int) -> int:
    """The most classes that are quicker to evaluate from a list, in a batch of so many games."""
    return len(classes.everyone) // (_LISTED_COST * min(num_games, _MOST_SHARING))


def narrowed(
    classes: Classes, before: Iterable[Survivors], shown: Histories, threads: int | None
) -> list[Survivors]:
    """What each game's further steps leave of its survivors."""
    moves = [_Move(own, Steps(*shown.as_bytes(game))) for game, own in enumerate(before)]
    after = {move: move.before for move in moves}
    listed = [move for move in after if move.steps.labels and move.before.members is not None]
    unlisted = [move for move in after if move.steps.labels and move.before.members is None]

    def work(start: int, stop: int) -> None:
        for move in listed[start:stop]:
            after[move] = _from_list(classes, move)

    for_ranges(work, len(listed), _GAMES_A_THREAD, threads)
    if unlisted:
        after.update(zip(unlisted, _from_pass(classes, unlisted, threads), strict=True))
    return [after[move] for move in moves]


def _from_list(classes: Classes, move: _Move) -> Survivors:
    assert move.before.members is not None
    steps = histories_of([move.steps])
    members = classes.fitting(move.before.members, steps.scenes, steps.labels)
    return Survivors(classes.count(members), members)


def _from_pass(classes: Classes, moves: list[_Move], threads: int | None) -> list[Survivors]:
    pasts = [
        Steps(own.past.scenes + steps.scenes, own.past.labels + steps.labels)
        for own, steps in moves
    ]
    histories = histories_of(pasts)
    most = most_listed(classes, len(moves))
    counts, lists = classes.survivors(histories, classes.everyone, threads, most)
    ends = counts[histories.offsets[1:] - 1]
    return [
        Survivors(own, members) if own.sum() <= most else Survivors(own, None, past)
        for own, members, past in zip(ends, lists, pasts, strict=True)
    ]


def histories_of(pasts: list[Steps]) -> Histories:
    """A game for each of some lists of steps."""
    scenes = np.frombuffer(bytearray().join(scenes for scenes, _ in pasts), np.uint8)
    labels = np.frombuffer(bytearray().join(labels for _, labels in pasts), bool)
    lengths = np.array([len(labels) for _, labels in pasts], np.int64)
    return Histories(scenes.reshape(-1, SCENE_BYTES), labels, offsets_of(lengths))
