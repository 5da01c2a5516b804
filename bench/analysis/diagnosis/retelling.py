"""The guesses of the replay that explains each lost game, and how sure each of them was."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.causes import Replayed
from zbench.analysis.diagnosis.grounds import Ground
from zbench.analysis.diagnosis.replays import Guesses
from zbench.analysis.diagnosis.spaces import summaries
from zbench.formats.steps import SEED, SUBMIT
from zbench.formats.table import GameTable
from zendo_core import Scene
from zendo_core.histories import Histories, offsets_of
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Snapshot
from zendo_core.kernels.layout import Ints


class Odds(NamedTuple):
    """How many rules were alive when one was submitted, and that one's probability."""

    alive: int
    chance: float

    @classmethod
    def of(cls, index: int, snapshot: Snapshot, space: HypothesisSpace) -> Odds:
        return cls(int(snapshot.alive), float(space.weights[index] / snapshot.total_weight))


class Guess(NamedTuple):
    """One submission of a replay."""

    experiments: int
    """How many it ran, or saw the player run, since its last submission."""
    rule: str | None
    """None if no rule is alive."""
    counterexample: tuple[Scene, bool] | None
    """None if the replay ends here, or if it shares the player's guess and its result."""
    odds: Odds | None = None
    """Those of a correct guess, on the replay's own evidence."""


class _Round(NamedTuple):
    """One submission of a replay in some games, with the evidence that each rested on."""

    due: Guesses
    known: Histories


def retell(ground: Ground, replayed: Replayed) -> dict[int, list[Guess]]:
    """For each lost game, by its place: the first replay that wins it, or else the ideal player."""
    replays = replayed.reader, replayed.chooser, replayed.ideal
    explaining = np.minimum(replayed.first_causes(), len(replays) - 1)
    lost = np.flatnonzero(explaining >= 0)
    told: dict[int, list[Guess]] = {game: [] for game in lost.tolist()}
    for world, rows, part in ground.table.take(lost).by_world():
        space = ground.space_of(world)
        rounds: list[_Round] = []
        for number, guesses in enumerate(replays):
            own = explaining[lost[rows]] == number
            reads_as = None if number else ground.prior
            rounds += _rounds(part.take(own), space, guesses, lost[rows][own], reads_as)
        for game, guess in _guesses(rounds, space):
            told[game].append(guess)
    return told


def _rounds(
    table: GameTable, space: HypothesisSpace, guesses: Guesses, games: Ints, reads_as: str | None
) -> Iterator[_Round]:
    """Gather a replay's evidence again. `games` are the table's numbers in `guesses`.

    `reads_as` is the prior of a reader, and None for a replay that runs its own experiments.
    """
    firsts = np.searchsorted(guesses.game, games)
    counts = np.searchsorted(guesses.game, games, "right") - firsts
    own = table.evidence(table.does(SEED)).prefixes(0 if reads_as else table.games["seeds"])
    for number in range(counts.max(initial=0)):
        goes_on = np.flatnonzero(counts > number)
        table, own = table.take(goes_on), own.take(goes_on)
        firsts, counts = firsts[goes_on], counts[goes_on]
        due = Guesses._make(column[firsts + number] for column in guesses)
        if reads_as:
            yield _Round(due, _seen(table, number, reads_as).then(own))
        else:
            paths = space.ideal_paths(own, table.games["rule"].tolist(), due.experiments)
            own = own.then(paths.experiments)
            yield _Round(due, own)
        own = own.then(Histories.one_each(due.counterexample, due.label))


def _seen(table: GameTable, number: int, prior: str) -> Histories:
    """What a reader has of the player's evidence when a submission is due."""
    is_earlier = table.count_before(table.has_rule) + table.has_rule <= number
    return table.evidence(is_earlier & ~table.does(SUBMIT) if prior == "language" else is_earlier)


def _guesses(rounds: Sequence[_Round], space: HypothesisSpace) -> Iterator[tuple[int, Guess]]:
    """Each with its game. The winning ones are weighed in one pass."""
    won = [known.take(np.flatnonzero(due.correct)) for due, known in rounds]
    columns = ((each.scenes, each.labels, each.lengths) for each in won)
    scenes, labels, lengths = map(np.concatenate, zip(*columns, strict=True))
    evidence = Histories(scenes, labels, offsets_of(lengths))
    snapshots = map(Snapshot._make, summaries(space, evidence)[evidence.offsets[1:] - 1].tolist())
    for due, _ in rounds:
        answers = Histories.one_each(due.counterexample, due.label)
        for row, index in enumerate(due.guess.tolist()):
            guess = Guess(
                int(due.experiments[row]),
                None if index == NO_CLASS else space.text_of(index),
                next(iter(answers.evidence(row, space.world)), None),
                Odds.of(index, next(snapshots), space) if due.correct[row] else None,
            )
            yield int(due.game[row]), guess
