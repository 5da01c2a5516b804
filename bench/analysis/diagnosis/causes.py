"""Why games were lost: each is played again with one more part of the player made ideal."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis import replays
from zbench.analysis.diagnosis.columns import by_game
from zbench.analysis.diagnosis.replays import Guesses
from zbench.analysis.diagnosis.spaces import Prior, spaces_under
from zbench.formats.table import UNFINISHED, GameTable
from zendo_core.hypotheses import HypothesisSpace
from zendo_core.kernels.layout import Flags, Ints

CAUSES = ("reading", "choosing", "stopping", "beyond")
_ROUNDING = 1e-12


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


class LanguageReplays(Struct, frozen=True, gc=False):
    """Who wins one game (1) and who does not (0), among those who know only the language."""

    player: int
    reader: int
    """It sees the player's experiments, and takes the player's rule if that is a shortest one."""
    evidence: int
    """The same reader, who never takes the player's rule."""
    chooser: int
    """`occam`, with at most as many experiments as the player ran."""
    occam: int
    """`occam`, within the game's budget."""
    cause: str | None
    """That of the first replay to win a lost game; None if the player won."""
    occam_experiments: int


class Replayed(NamedTuple):
    """The replays of a table's games. An unfinished game has none, and no cause."""

    table: GameTable
    reader: Guesses
    chooser: Guesses
    ideal: Guesses
    evidence: Guesses | None = None
    """Only the language has this replay."""

    def wins(self) -> Ints:
        """Rows for the player, the reader, the chooser, the ideal player, and one that never loses.

        Cause k is what row k + 1 gains.
        """
        replayed = (each.wins(len(self.table)) for each in (self.reader, self.chooser, self.ideal))
        is_finished = self.table.games["outcome"] != UNFINISHED
        return np.array([self.table.won, *replayed, is_finished], np.int64)

    def first_causes(self) -> Ints:
        """Each lost game's place in `CAUSES`, by the first replay that wins it; otherwise -1."""
        return np.asarray(self.wins().argmax(axis=0) - 1)

    def losses(self, mean: Callable[[Ints], float]) -> dict[str, Loss]:
        """What each cause loses, for one way to average the games.

        Under a catalog, that is its replay less the one before. Under the language, a player with
        a good prior can beat a replay, so it is its replay less the best before it on average.
        """
        best, *later = self.wins()
        losses = {}
        for cause, wins in zip(CAUSES, later, strict=True):
            is_counted = self.evidence is None or mean(wins - best) > _ROUNDING
            losses[cause] = Loss(wins - best, is_counted)
            best = wins if is_counted else best
        return losses

    def lost_to(self) -> dict[str, Flags]:
        """The lost games that describe each cause."""
        if self.evidence is None:
            gains = np.diff(self.wins(), axis=0) > 0
            return dict(zip(CAUSES, gains & ~self.table.won, strict=True))
        return {cause: self.first_causes() == number for number, cause in enumerate(CAUSES)}

    def evidence_wins(self) -> Ints:
        """Whether the player's evidence alone wins each game."""
        return (self.evidence or self.reader).wins(len(self.table)).astype(np.int64)

    def ideal_experiments(self) -> Ints:
        """How many experiments the ideal player runs in each game."""
        totals = np.bincount(self.ideal.game, self.ideal.experiments, len(self.table))
        return totals.astype(np.int64)

    def each(self) -> list[Any]:
        """`Replays` or `LanguageReplays` for each game; None if it is unfinished."""
        player, reader, chooser, ideal, is_finished = wins = self.wins()
        record: Callable[..., Any]
        if self.evidence is None:
            record = functools.cache(Replays)
            columns = [player, reader, chooser, ideal, *np.diff(wins, axis=0)]
        else:
            record = functools.cache(LanguageReplays)
            causes = np.array([*CAUSES, None])[self.first_causes()]
            columns = [player, reader, self.evidence_wins(), chooser, ideal, causes]
        rows = zip(*(each.tolist() for each in [*columns, self.ideal_experiments()]), strict=True)
        return [
            record(*row) if ended else None for row, ended in zip(rows, is_finished, strict=True)
        ]


class Loss(NamedTuple):
    """A cause, game by game."""

    gains: Ints
    is_counted: bool
    """False for a step that gains nothing on average, under the language. It is then no cause."""

    @property
    def values(self) -> Ints:
        """Those of all four causes add up to 1 - win, in every game."""
        return self.gains * self.is_counted


def replay(table: GameTable, prior: Prior = "catalog", threads: int | None = None) -> Replayed:
    """Play each finished game again, with one more part of the player made ideal each time."""
    space_of = spaces_under("catalog" if prior == "wide" else prior, threads)
    finished = np.flatnonzero(table.games["outcome"] != UNFINISHED)
    parts: list[list[tuple[Ints, Guesses]]] = [[] for _ in range(4 if prior == "language" else 3)]
    for world, rows, part in table.take(finished).by_world():
        found = _replays(part, space_of(world), prior == "language", threads)
        for own, guesses in zip(parts, found, strict=True):
            own.append((finished[rows], guesses))
    return Replayed(table, *(by_game(Guesses, own) for own in parts))


def _replays(
    table: GameTable, space: HypothesisSpace, is_language: bool, threads: int | None
) -> list[Guesses]:
    like_player = replays.like_player(table)
    whole = replays.within_budget(table)
    most = np.maximum(like_player.experiments(0), whole.experiments(0))
    paths = replays.first_paths(table, space, most, threads)
    alone = [
        replays.play_alone(table, space, each, paths, threads) for each in (like_player, whole)
    ]
    if not is_language:
        return [replays.read_beside(table, space, threads), *alone]
    reader, evidence = replays.read_experiments(table, space, threads)
    return [reader, *alone, evidence]
