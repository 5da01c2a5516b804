"""The guesses of the replay that explains each lost game, and how sure each of them was."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.causes import Replayed
from zbench.analysis.diagnosis.grounds import Ground
from zbench.analysis.diagnosis.replays import Guesses
from zbench.formats.steps import SEED, SUBMIT
from zbench.formats.table import GameTable
from zendo_core import Scene
from zendo_core.histories import Histories
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace
from zendo_core.kernels.layout import Ints


class Guess(NamedTuple):
    """One submission of a replay."""

    experiments: int
    """How many it ran, or saw the player run, since its last submission."""
    rule: str | None
    """None if no rule is alive."""
    correct: bool
    alive: int
    chance: float
    """The rule's probability, given the replay's evidence."""
    counterexample: tuple[Scene, bool] | None
    """None if the replay ends here, or if it shares the player's guess and its result."""


def retell(ground: Ground, replayed: Replayed) -> dict[int, list[Guess]]:
    """For each lost game, by its place: the first replay that wins it, or else the ideal player."""
    causes = replayed.first_causes()
    parts = (
        (causes == 0, replayed.reader),
        (causes == 1, replayed.chooser),
        (causes >= 2, replayed.ideal),
    )
    told: dict[int, list[Guess]] = {}
    for is_explained, guesses in parts:
        games = np.flatnonzero(is_explained)
        reads_as = ground.prior if guesses is replayed.reader else None
        for world, rows, part in ground.table.take(games).by_world():
            own = _guesses(part, ground.space_of(world), guesses, games[rows], reads_as)
            for game, guess in own:
                told.setdefault(game, []).append(guess)
    return told


def _guesses(
    table: GameTable, space: HypothesisSpace, guesses: Guesses, games: Ints, reads_as: str | None
) -> Iterator[tuple[int, Guess]]:
    """Gather each guess's evidence again, one submission of all games at a time.

    `games` are the table's numbers in `guesses`. A reader `reads_as` its prior has it.
    """
    firsts = np.searchsorted(guesses.game, games)
    counts = np.searchsorted(guesses.game, games, "right") - firsts
    own = table.evidence(table.does(SEED)).prefixes(0 if reads_as else table.games["seeds"])
    for number in itertools.count():
        goes_on = np.flatnonzero(counts > number)
        if not len(goes_on):
            return
        table, own = table.take(goes_on), own.take(goes_on)
        firsts, counts = firsts[goes_on], counts[goes_on]
        due = Guesses._make(column[firsts + number] for column in guesses)
        if reads_as:
            known = _seen(table, number, reads_as).then(own)
        else:
            paths = space.ideal_paths(own, table.games["rule"].tolist(), due.experiments)
            known = own = own.then(paths.experiments)
        answers = Histories.one_each(due.counterexample, due.label)
        yield from zip(due.game.tolist(), _weighed(due, known, answers, space), strict=True)
        own = own.then(answers)


def _seen(table: GameTable, number: int, prior: str) -> Histories:
    """What a reader has of the player's evidence when a submission is due."""
    used = table.count_before(table.has_rule)
    is_earlier = used + table.has_rule <= number
    return table.evidence(is_earlier & ~table.does(SUBMIT) if prior == "language" else is_earlier)


def _weighed(
    due: Guesses, known: Histories, answers: Histories, space: HypothesisSpace
) -> Iterator[Guess]:
    snapshots = space.summaries(known)[known.offsets[1:] - 1].tolist()
    for row, (alive, total, *_) in enumerate(snapshots):
        index = int(due.guess[row])
        yield Guess(
            int(due.experiments[row]),
            None if index == NO_CLASS else space.text_of(index),
            bool(due.correct[row]),
            int(alive),
            0.0 if index == NO_CLASS else float(space.weights[index] / total),
            next(iter(answers.evidence(row, space.world)), None),
        )
