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

from zbench.analysis.averaging import mean
from zbench.analysis.diagnosis import replays, spaces
from zbench.analysis.diagnosis.summaries import Share
from zbench.formats.games import NewGame
from zbench.formats.steps import EXPERIMENT, NONE, SEED, SUBMIT, Texts, pack_seeds, pack_turn
from zbench.formats.table import GameTable
from zendo_core import Turn, equivalent, language
from zendo_core.definitions import World
from zendo_core.equivalence import agreement, implies
from zendo_core.histories import offsets_of, runs
from zendo_core.hypotheses import NO_CLASS, Snapshot
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.threads import for_ranges

RELATIONS = ("right", "narrower", "wider", "other")
SHARES = ("stated", "positive_tests", "refuted", "fitting", "kept_refuted", *RELATIONS, "rated")
MEANS = ("severity", "lingering", "brier", "overconfidence")
BINS = 10

ByStep = dict[str, Floats]
"""Measures by their names."""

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
        stated: Of all valid experiments, those with a valid hypothesis.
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
        brier: The mean squared difference between a confidence and being right, as 1 or 0.
        overconfidence: The mean confidence, less the share that were right.
        calibration: The confidences in hypotheses and submissions, in ten bins.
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


def has_hypotheses(table: GameTable) -> bool:
    """Whether any of these games states a hypothesis or a confidence, or was asked to."""
    is_stated = (table.steps["hypothesis"] != NONE) | (table.steps["confidence"] != NONE)
    headers = (source.header for source in table.sources if source.header)
    return bool(is_stated.any()) or any(each.settings.asks_hypotheses for each in headers)


def measure_hypotheses(table: GameTable, in_language: bool, threads: int | None) -> ByStep:
    """Each of `SHARES` and `MEANS`, and the "confidence". Severity needs the language."""
    found = {name: np.full(len(table.steps), np.nan) for name in (*SHARES, *MEANS, "confidence")}
    for world, rows, part in table.by_world():
        places = runs(table.offsets[rows], part.games["steps"])
        for name, steps, values in _measures(part, world, in_language, threads):
            found[name][places[steps]] = values
    return found


def _measures(
    table: GameTable, world: World, in_language: bool, threads: int | None
) -> Iterator[tuple[str, Ints, Floats | Flags | Ints]]:
    """Each measure, with the steps that it applies to."""
    experiments = np.flatnonzero(table.does(EXPERIMENT))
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
    if in_language:
        yield "severity", steps, _severity(table, steps, refuted, world, threads)
    yield from _of_being_right(table, steps, relations == "right")


def _of_being_right(
    table: GameTable, steps: Ints, right: Flags
) -> Iterator[tuple[str, Ints, Floats | Flags | Ints]]:
    """The measures that need only to know which of the hypotheses at `steps` are right."""
    is_right = table.steps["correct"] == 1
    is_stated = table.steps["hypothesis"] != NONE
    is_silent = (table.count(table.does(EXPERIMENT)) > 0) & (table.count(is_stated) == 0)
    wins = np.flatnonzero(is_right & ~is_silent[table.owners])
    is_right[steps] = right
    games = table.owners[steps]
    last_wrong = np.full(len(table), NONE)
    np.maximum.at(last_wrong, games[~right], steps[~right])
    settled = np.bincount(games[steps > last_wrong[games]], minlength=len(table))
    yield "lingering", wins, settled[table.owners[wins]]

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


def _severity(
    table: GameTable, steps: Ints, refuted: Flags, world: World, threads: int | None
) -> Floats:
    """The chance of the label that came is the share of the weight that it leaves alive."""
    weights = Snapshot(*spaces.summaries(language(world), table.evidence(), threads).T).total_weight
    after = offsets_of(table.has_scene)[steps]
    with np.errstate(invalid="ignore"):  # with nothing alive, there is no posterior
        chance = np.take(weights, after) / np.take(weights, after - 1)
    return np.asarray(np.where(refuted, chance, 1 - chance))


def measure_agreement(table: GameTable, threads: int | None = None) -> Floats:
    """The `agreement` of each game's last valid submission, at that step."""
    found = np.full(len(table.steps), np.nan)
    submissions = np.flatnonzero(table.does(SUBMIT))
    lasts = submissions[np.diff(table.owners[submissions], append=len(table)) > 0]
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


def occams_games(table: GameTable, threads: int | None) -> GameTable:
    """The same items as `occam` plays them up to its first submission, stating its first rule."""
    texts = Texts()
    played: dict[int, NewGame] = {}
    for world, rows, part in table.by_world():
        space = language(world)
        most = replays.within_budget(part).experiments(0)
        paths = replays.first_paths(part, space, most, threads)
        evidence = part.evidence(part.does(SEED)).then(paths.experiments)
        summaries = spaces.summaries(space, evidence, threads)
        leaders = iter(paths.leaders.tolist())
        for game, row in enumerate(part.games):
            shown = evidence.evidence(game, world)
            seeds = int(row["seeds"])
            steps = pack_seeds(shown[:seeds], world)
            for known in range(seeds, len(shown) + 1):
                leader = next(leaders)
                rule = "false" if leader == NO_CLASS else space.text_of(leader)
                share = Snapshot(*summaries[evidence.offsets[game] + known - 1].tolist()).p_ideal
                if known < len(shown):
                    turn = Turn("experiment", *shown[known], hypothesis=rule, confidence=share)
                else:
                    wins = _relation(rule, row["rule"], world) == "right"
                    turn = Turn("submit", rule=rule, correct=wins, confidence=share)
                steps.append(pack_turn(turn, world, texts))
            names = part.sources[row["source"]], row["task_id"], row["hidden"], row["rule"]
            played[rows[game]] = NewGame(*names, None, seeds, steps, [0] * len(steps))
    return GameTable.of_new([played[game] for game in range(len(table))], texts)


def mean_of(values: Floats) -> float | None:
    """Over the steps that a measure applies to."""
    return mean(values[~np.isnan(values)].tolist())


def summary_of(measures: ByStep) -> dict[str, Any]:
    """The fields of `Hypotheses`."""
    shares = {name: Share.of(measures[name][~np.isnan(measures[name])] == 1) for name in SHARES}
    confidences = measures["confidence"]
    is_right = np.round(confidences - measures["overconfidence"]) == 1
    places = np.minimum(np.floor(confidences * BINS), BINS - 1)
    bins = []
    for k in range(BINS):
        right = Share.of(is_right[places == k])
        bins.append(
            Bin(k / BINS, (k + 1) / BINS, mean_of(confidences[places == k]), right.n, right.m)
        )
    return {**shares, **{name: mean_of(measures[name]) for name in MEANS}, "calibration": bins}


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
