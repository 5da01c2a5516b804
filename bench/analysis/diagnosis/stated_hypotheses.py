"""What players say that they believe, held against the evidence and the hidden rule.

Each measure is a number for each step of a table of games, and NaN where it does not apply. A
game's figure, an arm's and a comparison's are all means of those numbers.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis.diagnostics import Share, mean_of
from zbench.formats.played.steps import EXPERIMENT, NONE, PROSE, SEED, SUBMIT
from zbench.formats.played.table import GameTable
from zendo_core import equivalent
from zendo_core.definitions import World
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.labelling.equivalence import agreement, implies
from zendo_core.labelling.histories import offsets_of, runs
from zendo_core.threads import for_ranges

RELATIONS = ("right", "narrower", "wider", "other")
SHARES = ("stated", "positive_tests", "refuted", "fitting", "kept_refuted", *RELATIONS, "rated")
MEANS = ("severity", "lingering", "brier", "overconfidence")
BINS = 10

ByStep = dict[str, Floats]
"""Measures by their names."""

_Measures = Iterator[tuple[str, Ints, Floats | Flags | Ints]]
_PAIRS_A_THREAD = 16


class Bin(Struct, frozen=True):
    """The `m` confidences from `low` up to `high`, their mean, and the `n` that were right."""

    low: float
    high: float
    confidence: float | None
    n: int
    m: int


class Hypotheses(Struct, frozen=True):
    """The hypotheses of some finished games. A share is of the experiments that state one.

    Attributes:
        stated: Of the player's own valid experiments, those with a valid hypothesis.
        positive_tests: It calls the experiment's scene true.
        refuted: The scene's label then disagrees with it.
        fitting: It fits all the evidence before the experiment.
        kept_refuted: Of refuted ones after which the next experiment states a hypothesis, those
            to which that one is equivalent.
        right: It is equivalent to the hidden rule.
        narrower: It strictly implies the hidden rule.
        wider: The hidden rule strictly implies it.
        other: It is none of those three.
        rated: Of the hypotheses and the valid submissions, those with a valid confidence.
        severity: The mean chance, under the language's posterior, that the experiment refutes it.
        lingering: The mean number of them in a won game from which on all were right. A game
            whose experiments state none is left out.
        brier: The mean squared difference between a confidence and being right, as 1 or 0. Like
            the next two, it is undefined if the confidences seem to be on another scale.
        overconfidence: The mean confidence, less the share that were right.
        calibration: The confidences in hypotheses and submissions, in ten bins.
        right_by: For k = 0, 1, 2...: the share of games whose hypothesis after k experiments is
            right. Once a game has no more experiments, its last submission counts.
    """

    stated: Share
    positive_tests: Share
    refuted: Share
    fitting: Share
    kept_refuted: Share
    right: Share
    narrower: Share
    wider: Share
    other: Share
    rated: Share
    severity: float | None
    lingering: float | None
    brier: float | None
    overconfidence: float | None
    calibration: list[Bin]
    right_by: list[float]


def has_hypotheses(table: GameTable) -> bool:
    """Whether any of these games states a hypothesis or a confidence, or was asked to."""
    is_stated = (table.steps["hypothesis"] != NONE) | (table.steps["confidence"] != NONE)
    headers = (source.header for source in table.sources if source.header)
    return bool(is_stated.any()) or any(each.settings.asks_hypotheses for each in headers)


def measure_hypotheses(table: GameTable, chances: Floats | None, won: Flags) -> ByStep:
    """Each of `SHARES` and `MEANS`, and the "confidence".

    Severity needs `chances`: for each valid experiment, the probability of the label that it got.
    `won` has a flag for each game.
    """
    found = {name: np.full(len(table.steps), np.nan) for name in (*SHARES, *MEANS, "confidence")}
    for world, rows, part in table.by_world():
        places = runs(table.offsets[rows], part.games["steps"])
        for name, steps, values in _measures(part, world, won[rows]):
            found[name][places[steps]] = values
    if chances is not None:
        refuted = found["refuted"][table.does(EXPERIMENT)]
        severity = refuted * chances + (1 - refuted) * (1 - chances)
        found["severity"][table.does(EXPERIMENT)] = severity
    if _is_off_scale(found["rated"], found["confidence"]):
        for name in ("confidence", "overconfidence", "brier"):
            found[name][:] = np.nan
    return found


def _is_off_scale(rated: Floats, confidences: Floats) -> bool:
    """Whether more confidences could not be read than lie between 0 and 1.

    Of percentages or marks out of ten only the lowest are read, and a 1 would pass for certainty.
    """
    return bool((rated == 0).sum() > ((confidences > 0) & (confidences < 1)).sum())


def _measures(table: GameTable, world: World, won: Flags) -> _Measures:
    """Each measure, with the steps that it applies to."""
    experiments = np.flatnonzero(table.does(EXPERIMENT) & ~table.steps["given"])
    is_stated = table.steps["hypothesis"][experiments] != NONE
    yield "stated", experiments, is_stated
    steps = experiments[is_stated]
    games = table.owners[steps]
    numbers = table.steps["hypothesis"][steps]
    rules = [table.texts.listed[number] for number in numbers.tolist()]

    calls_true = table.labels_by(numbers, steps, world)
    refuted = calls_true != table.steps["label"][steps]
    misfits, _ = table.mislabelled(steps, world, "hypothesis")
    yield "positive_tests", steps, calls_true
    yield "refuted", steps, refuted
    yield "fitting", steps, np.bincount(misfits, minlength=len(steps)) == 0

    is_followed = (np.diff(np.flatnonzero(is_stated)) == 1) & (np.diff(games) == 0)
    challenged = np.flatnonzero(refuted[:-1] & is_followed)
    kept = [_relation(rules[k], rules[k + 1], world) == "right" for k in challenged.tolist()]
    yield "kept_refuted", steps[challenged], np.array(kept, bool)

    pairs = zip(rules, table.games["rule"][games].tolist(), strict=True)
    relations = np.array([_relation(rule, hidden, world) for rule, hidden in pairs], str)
    for name in RELATIONS:
        yield name, steps, relations == name
    yield from _of_being_right(table, steps, relations == "right", won)


def _of_being_right(table: GameTable, steps: Ints, right: Flags, won: Flags) -> _Measures:
    """The measures that need only to know which of the hypotheses at `steps` are right."""
    is_right = table.steps["correct"] == 1
    is_stated = table.steps["hypothesis"] != NONE
    is_silent = (table.count(table.does(EXPERIMENT)) > 0) & (table.count(is_stated) == 0)
    wins = np.flatnonzero(won & ~is_silent)
    is_right[steps] = right
    games = table.owners[steps]
    last_wrong = np.full(len(table), NONE)
    np.maximum.at(last_wrong, games[~right], steps[~right])
    settled = np.bincount(games[steps > last_wrong[games]], minlength=len(table))
    yield "lingering", table.offsets[wins + 1] - 1, settled[wins]

    is_rated = table.steps["confidence"] != NONE
    rules = np.flatnonzero(is_stated | table.does(SUBMIT))
    yield "rated", rules, is_rated[rules]
    sure = np.flatnonzero(is_rated)
    texts = table.texts.listed
    confidences = np.array([float(texts[n]) for n in table.steps["confidence"][sure].tolist()])
    yield "confidence", sure, confidences
    yield "overconfidence", sure, confidences - is_right[sure]
    yield "brier", sure, (confidences - is_right[sure]) ** 2


@functools.lru_cache(maxsize=1 << 16)
def _relation(rule: str, hidden: str, world: World) -> str:
    if equivalent(rule, hidden, world):
        return "right"
    if implies(rule, hidden, world):
        return "narrower"
    return "wider" if implies(hidden, rule, world) else "other"


def measure_agreement(table: GameTable, threads: int | None = None) -> Floats:
    """The `agreement` of each game's last valid submission, unless a guess in prose follows it."""
    found = np.full(len(table.steps), np.nan)
    submissions = np.flatnonzero(table.does(SUBMIT) | table.does(PROSE))
    lasts = submissions[np.diff(table.owners[submissions], append=len(table)) > 0]
    lasts = lasts[table.does(SUBMIT)[lasts]]
    found[lasts] = 1
    wrong = lasts[table.steps["correct"][lasts] != 1]
    rules = [table.texts.listed[number] for number in table.steps["rule"][wrong].tolist()]
    classes = table.games["hidden"][table.owners[wrong]]

    def work(start: int, stop: int) -> None:
        for k in range(start, stop):
            found[wrong[k]] = _agreement(rules[k], classes[k].text, classes[k].world)

    for_ranges(work, len(wrong), _PAIRS_A_THREAD, threads)
    return found


_agreement = functools.lru_cache(maxsize=1 << 16)(agreement)


def summary_of(table: GameTable, measures: ByStep, won: Flags) -> dict[str, Any]:
    """The fields of `Hypotheses`, for the measures of these games' steps."""
    shares = {name: Share.of(measures[name][~np.isnan(measures[name])] == 1) for name in SHARES}
    confidences = measures["confidence"]
    is_right = np.round(confidences - measures["overconfidence"]) == 1
    places = np.minimum(np.floor(confidences * BINS), BINS - 1)
    bins = []
    for k in range(BINS):
        right = Share.of(is_right[places == k])
        claimed = mean_of(confidences[places == k])
        bins.append(Bin(k / BINS, (k + 1) / BINS, claimed, right.n, right.m))
    means = {name: mean_of(measures[name]) for name in MEANS}
    right_by = _right_by(table, measures["right"], won)
    return {**shares, **means, "calibration": bins, "right_by": right_by}


def _right_by(table: GameTable, right: Floats, won: Flags) -> list[float]:
    if not len(table):
        return []
    experiments = table.does(EXPERIMENT)
    counts = table.count(experiments)
    length = int(counts.max()) + 1
    stated = np.bincount(table.count_before(experiments)[right == 1], minlength=length)
    ended = np.bincount(counts[won], minlength=length)
    return list(((stated + ended.cumsum()) / len(table)).tolist())


def by_turn(table: GameTable, measures: ByStep) -> list[list[dict[str, float]]]:
    """For each turn of each game, the measures that apply to it. One of `SHARES` is a bool."""
    is_turn = ~table.does(SEED)
    rows = zip(*(values[is_turn].tolist() for values in measures.values()), strict=True)
    turns = [
        {
            name: bool(value) if name in SHARES else value
            for name, value in zip(measures, row, strict=True)
            if not math.isnan(value)
        }
        for row in rows
    ]
    bounds = offsets_of(is_turn)[table.offsets].tolist()
    return [turns[bounds[game] : bounds[game + 1]] for game in range(len(table))]
