"""Why games were lost: each is played again with one more part of the player made ideal."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis import replays
from zbench.analysis.diagnosis.columns import by_game
from zbench.analysis.diagnosis.replays import Guesses
from zbench.analysis.diagnosis.spaces import SpaceOf
from zbench.formats.table import UNFINISHED, GameTable
from zendo_core import catalog
from zendo_core.kernels.layout import Flags, Ints

CAUSES = ("reading", "choosing", "stopping", "beyond")


class Replays(Struct, frozen=True, gc=False):
    """Who wins one game (1) and who does not (0), and the four causes, which add up to 1 - win."""

    player: int
    reader: int
    """An ideal reader who sees all that the player sees."""
    chooser: int
    """An ideal reader who runs as many experiments as the player, but those of `greedy`."""
    greedy: int
    """The `greedy` player, within the game's budget."""
    reading: int
    choosing: int
    stopping: int
    beyond: int
    greedy_experiments: int
    """How many experiments `greedy` runs in this game."""


class Replayed(NamedTuple):
    """The replays of a table's games. An unfinished game has none, and no cause."""

    table: GameTable
    reader: Guesses
    chooser: Guesses
    ideal: Guesses

    def wins(self) -> list[Flags]:
        """Whether each game is won by the player, the reader, the chooser and the ideal player."""
        return [self.table.won, *(guesses.wins(len(self.table)) for guesses in self[1:])]

    def causes(self) -> dict[str, Ints]:
        """For each game, what each step from one replay to the next gains."""
        wins = np.array([*self.wins(), self.table.games["outcome"] != UNFINISHED], np.int64)
        return dict(zip(CAUSES, np.diff(wins, axis=0), strict=True))

    def ideal_experiments(self) -> Ints:
        """How many experiments the ideal player runs in each game."""
        totals = np.bincount(self.ideal.game, self.ideal.experiments, len(self.table))
        return totals.astype(np.int64)

    def each(self) -> list[Replays | None]:
        """A record for each game; None if it is unfinished."""
        columns = [*self.wins(), *self.causes().values(), self.ideal_experiments()]
        rows = np.array(columns, np.int64).T.tolist()
        record = functools.cache(Replays)
        outcomes = self.table.games["outcome"].tolist()
        return [record(*row) if ended else None for row, ended in zip(rows, outcomes, strict=True)]


def replay(table: GameTable, space_of: SpaceOf = catalog, threads: int | None = None) -> Replayed:
    """Play each finished game again three times, with one more part of the player made ideal."""
    finished = np.flatnonzero(table.games["outcome"] != UNFINISHED)
    readers, choosers, ideals = [], [], []
    for world, rows, part in table.take(finished).by_world():
        space, games = space_of(world), finished[rows]
        like_player, whole = replays.like_player(part), replays.within_budget(part)
        most = np.maximum(like_player.experiments(0), whole.experiments(0))
        paths = replays.first_paths(part, space, most, threads)
        readers.append((games, replays.read_beside(part, space, threads)))
        choosers.append((games, replays.play_alone(part, space, like_player, paths, threads)))
        ideals.append((games, replays.play_alone(part, space, whole, paths, threads)))
    return Replayed(table, *(by_game(Guesses, parts) for parts in (readers, choosers, ideals)))
