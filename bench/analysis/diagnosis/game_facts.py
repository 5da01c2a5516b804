"""What the evidence allowed at every moment of a game, as a record of that game."""

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.step_measures import Experiments, Submissions
from zbench.formats.played.table import OUTCOMES
from zendo_core.hypotheses import NEVER
from zendo_core.kernels.layout import Flags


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
        over_simplest: Whether it has more nodes than the smallest alive rule.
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
        w0: The chance that the catalog's most probable class after the seeds is the hidden one.
        p_first: The catalog's largest posterior probability at the first valid submission.
        alive_seeds: The number of classes alive after the seeds.
        p_seeds: The largest posterior probability among them.
        alive_first: The number alive at the first submission; None if there was none.
        chance_first: The largest posterior probability among those.
        alive_end: The number alive after all the evidence.
        p_end: The largest posterior probability among those.
        experiments: Its valid experiments.
        submissions: Its valid submissions.
        prose: How many more were guesses in prose.
        p_hidden: The hidden rule's probability at the last submission, or at the end if there was
            none. It is 0 for a rule beyond the space.
        settled_after: After how many scenes beyond the seeds that passed 1/2; None if it did not.
        cause: Why it was lost; None for any other game. The last three are None without causes.
        ideal_needs: After how many experiments the ideal player has it settled; None if never.
        reader_wins: Whether an ideal reader wins from the player's experiments.
    """

    tier: str
    family: str
    outcome: str
    w0: float
    p_first: float | None
    alive_seeds: int
    p_seeds: float
    alive_first: int | None
    chance_first: float | None
    alive_end: int
    p_end: float
    experiments: tuple[ExperimentFacts, ...]
    submissions: tuple[SubmissionFacts, ...]
    prose: int
    p_hidden: float
    settled_after: int | None
    cause: str | None = None
    ideal_needs: int | None = None
    reader_wins: bool | None = None


def facts_of(measured: Measurement, causes: bool) -> list[GameFacts]:
    """The measurement's columns, cut into a record for each game."""
    games = measured.table.games
    own, experiments, submissions, endings = measured.columns
    p_first, alive_first, chance_first = (
        _or_none(column, own.submissions > 0)
        for column in (own.p_first, own.alive_first, own.chance_first)
    )
    figures = own.w0, p_first, own.alive_seeds, own.p_seeds, alive_first, chance_first
    fits = _or_none(submissions.fits_counterexample, submissions.follows_counterexample)
    fields: list[Iterable[Any]] = [
        [hidden.tier for hidden in games["hidden"]],
        [hidden.family for hidden in games["hidden"]],
        [OUTCOMES[outcome] or "unfinished" for outcome in games["outcome"].tolist()],
        *(column.tolist() for column in (*figures, own.alive_end, own.p_end)),
        _by_game(ExperimentFacts, experiments, len(games)),
        _by_game(SubmissionFacts, submissions._replace(fits_counterexample=fits), len(games)),
        own.prose.tolist(),
        endings.p_hidden.tolist(),
        _or_none(endings.settled_after, endings.settled_after != NEVER).tolist(),
    ]
    if causes:
        fields.append(np.array([*CAUSES, None])[measured.causes].tolist())
        fields.append(_or_none(measured.needed, measured.needed != NEVER).tolist())
        fields.append(measured.reader_wins.tolist())
    return list(map(GameFacts, *fields))


def _or_none(column: NDArray[Any], is_defined: Flags) -> NDArray[Any]:
    return np.where(is_defined, column, np.array(None))


def _by_game(kind: type[Struct], rows: Experiments | Submissions, games: int) -> list[Any]:
    """For each game, a tuple with a record for each of its rows."""
    records = tuple(map(kind, *(getattr(rows, name).tolist() for name in kind.__struct_fields__)))
    offsets = np.searchsorted(rows.game, np.arange(games + 1)).tolist()
    return [records[start:stop] for start, stop in itertools.pairwise(offsets)]
