"""What the evidence allowed at every moment of a game, as a record of that game."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis.causes import LanguageReplays, Replayed, Replays
from zbench.analysis.diagnosis.columns import Columns, Experiments, Submissions
from zbench.formats.table import OUTCOMES, GameTable
from zendo_core.kernels.layout import Ints

Record = TypeVar("Record")


class ExperimentFacts(Struct, frozen=True, gc=False):
    """One valid experiment.

    Attributes:
        alive: The number of classes alive before it.
        bits: What it gave: log2(alive before / alive after).
        eig: What it promised: the entropy of how it splits the alive classes.
        repeat: Whether its scene was in the evidence already.
    """

    alive: int
    bits: float
    eig: float
    repeat: bool


class SubmissionFacts(Struct, frozen=True, gc=False):
    """One valid submission.

    Attributes:
        alive: The number of classes alive before it.
        p_ideal: The largest posterior probability among them.
        consistent: Whether the rule labels all the evidence as it was shown.
        correct: Whether it won.
        nodes_ratio: Its nodes over those of the hidden class's catalog rule.
        over_simplest: Whether it has more nodes than the smallest alive catalog rule.
        extra_ors: How many more ors it has than the hidden class's rule; never below 0.
        relational: Whether it compares two pieces.
        fits_counterexample: Whether it fits the latest counterexample; None if there was none.
    """

    alive: int
    p_ideal: float
    consistent: bool
    correct: bool
    nodes_ratio: float
    over_simplest: bool
    extra_ors: int
    relational: bool
    fits_counterexample: bool | None


class GameFacts(Struct, frozen=True, gc=False):
    """One game.

    Attributes:
        tier: The hidden rule's tier.
        family: Its family.
        outcome: "win", "loss" or "unfinished".
        w0: The chance that the most probable class after the seeds is the hidden one.
        alive_seeds: The number of classes alive after the seeds.
        p_seeds: The largest posterior probability among them.
        alive_end: The number alive after all the evidence.
        p_end: The largest posterior probability among those.
        experiments: Its valid experiments.
        submissions: Its valid submissions.
        causes: Its replays; None if the game is unfinished, or was not replayed.
    """

    tier: str
    family: str
    outcome: str
    w0: float
    alive_seeds: int
    p_seeds: float
    alive_end: int
    p_end: float
    experiments: tuple[ExperimentFacts, ...]
    submissions: tuple[SubmissionFacts, ...]
    causes: Replays | LanguageReplays | None = None


def records(table: GameTable, columns: Columns, replayed: Replayed | None) -> list[GameFacts]:
    """The columns of these games, cut into a record for each."""
    own = columns.games
    figures = own.w0, own.alive_seeds, own.p_seeds, own.alive_end, own.p_end
    experiments = _experiment_records(columns.experiments)
    submissions = _submission_records(columns.submissions)
    fields: list[Iterable[Any]] = [
        [hidden.tier for hidden in table.games["hidden"]],
        [hidden.family for hidden in table.games["hidden"]],
        [OUTCOMES[outcome] or "unfinished" for outcome in table.games["outcome"].tolist()],
        *(column.tolist() for column in figures),
        _by_game(experiments, columns.experiments.game, len(table)),
        _by_game(submissions, columns.submissions.game, len(table)),
        replayed.each() if replayed else itertools.repeat(None),
    ]
    return list(map(GameFacts, *fields))


def _experiment_records(table: Experiments) -> tuple[ExperimentFacts, ...]:
    """Most experiments have the same facts as some other, and then share one record."""
    base = int(table.alive.max(initial=0)) + 1
    keys = (table.alive * base + table.alive_after) * 2 + table.repeat
    distinct, record_of = np.unique(keys, return_inverse=True)
    samples = np.empty(len(distinct), np.int64)
    samples[record_of] = np.arange(len(keys))
    fields = (getattr(table, name)[samples].tolist() for name in ExperimentFacts.__struct_fields__)
    shared = np.fromiter(map(ExperimentFacts, *fields), object, len(distinct))
    return tuple(shared[record_of].tolist())


def _submission_records(table: Submissions) -> tuple[SubmissionFacts, ...]:
    fits = np.where(table.follows_counterexample, table.fits_counterexample, np.array(None))
    table = table._replace(fits_counterexample=fits)
    fields = (getattr(table, name).tolist() for name in SubmissionFacts.__struct_fields__)
    return tuple(map(SubmissionFacts, *fields))


def _by_game(rows: tuple[Record, ...], games: Ints, count: int) -> Iterator[tuple[Record, ...]]:
    offsets = np.searchsorted(games, np.arange(count + 1)).tolist()
    return (rows[start:stop] for start, stop in itertools.pairwise(offsets))
