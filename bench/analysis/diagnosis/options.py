"""Experiments that were chosen among options, as a card is from a hand."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis.priors import Snapshots, SpaceOf, classes_of, entropies, ratio
from zbench.analysis.scores.figure import Figure
from zbench.formats.played.steps import EXPERIMENT, NONE, SEED
from zbench.formats.played.table import GameTable
from zendo_core.hypotheses import NO_CLASS, TIE, HypothesisSpace, Snapshot, is_settled
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bytes, Flags, Floats, Ints
from zendo_core.labelling.histories import Histories
from zendo_core.languages.occam import SURE


class Choice(Struct, frozen=True):
    """The bits that experiments promised under the posterior, where there were options.

    Attributes:
        turns: How many count: those of finished games with two options or more, before the hidden
            rule was settled. A game whose rule is beyond the space has none.
        played: The mean of the experiments that were run.
        any: That of an option at random.
        best: That of the best option.
        skill: (played - any) / (best - any), so 0 is chance and 1 the best.
    """

    turns: int
    played: float | None
    any: float | None
    best: float | None
    skill: Figure


class Choices(NamedTuple):
    """A row for each step. The bits are as in `Choice`, and NaN where there were no options."""

    played: Floats
    any: Floats
    best: Floats
    best_scene: Bytes
    counts: Flags
    """Whether it is one of the turns that a `Choice` is of."""

    def counted(self) -> dict[str, Floats]:
        """The three kinds of bits, with NaN at every step that does not count."""
        bits = {"played": self.played, "any": self.any, "best": self.best}
        return {name: np.where(self.counts, own, np.nan) for name, own in bits.items()}


def measure_choices(table: GameTable, space_of: SpaceOf, threads: int | None) -> Choices:
    played, random, best = np.full((3, len(table.steps)), np.nan)
    best_scene = np.full((len(table.steps), SCENE_BYTES), NO_PIECE, np.uint8)
    counts = np.zeros(len(table.steps), bool)
    for world, rows, part in table.by_world():
        space = space_of(world)
        steps = np.flatnonzero(part.steps["options"] != NONE)
        games = part.owners[steps]
        seen = part.count_before(part.has_scene)[steps]
        evidence = part.evidence()
        snapshots = Snapshots.of(space, evidence, threads)
        before = snapshots.starts[games] + seen
        totals = snapshots.total_weight[before]
        options = part.options(steps)
        bits = _promised(space, evidence.take(games, seen), totals, options, threads)
        firsts = _first_best(bits, options)
        hidden = classes_of(part.games["rule"].tolist(), space)[games]

        places = table.offsets[rows][games] + steps - part.offsets[games]
        played[places] = entropies(ratio(snapshots.total_weight[before + 1], totals))
        random[places] = np.add.reduceat(bits, options.offsets[:-1]) / options.lengths
        best[places] = bits[firsts]
        best_scene[places] = options.scenes[firsts]
        is_open = ~is_settled(ratio(space.weights_of(hidden), totals))
        counts[places] = is_open & (hidden != NO_CLASS) & (options.lengths > 1)
    return Choices(played, random, best, best_scene, counts)


def ideal_choices(table: GameTable, space: HypothesisSpace, threads: int | None) -> Histories:
    """The best option of each turn, on the ideal player's own evidence, until it is sure.

    It ends with a game's last options. At an earlier turn that has none, the choice is free.
    """
    seeds = table.evidence(table.does(SEED))
    chosen = seeds.prefixes(0)
    turns = table.count_before(table.does(EXPERIMENT))
    has_options = table.steps["options"] != NONE
    lasts = np.full(len(table), NONE)
    lasts[table.owners[has_options]] = turns[has_options]  # the latest is written last
    for turn in range(lasts.max(initial=NONE) + 1):
        is_due = table.does(EXPERIMENT) & (turns == turn) & (turn <= lasts[table.owners])
        steps = np.flatnonzero(is_due & (chosen.lengths == turn)[table.owners])
        known = seeds.then(chosen).take(table.owners[steps])
        snapshots = Snapshots.of(space, known, threads)
        now = snapshots.starts + known.lengths
        unsure = np.flatnonzero((snapshots.p_ideal(now) < SURE) & (snapshots.alive[now] > 0))
        steps, known = steps[unsure], known.take(unsure)
        totals = snapshots.total_weight[now[unsure]]
        games = table.owners[steps]
        options = table.options(steps)
        free = np.flatnonzero(options.lengths == 0)
        offered = np.flatnonzero(options.lengths > 0)

        options = options.take(offered)
        bits = _promised(space, known.take(offered), totals[offered], options, threads)
        scenes = np.full((len(table), SCENE_BYTES), NO_PIECE, np.uint8)
        scenes[games[offered]] = options.scenes[_first_best(bits, options)]
        hidden = table.games["rule"][games[free]].tolist()
        scenes[games[free]] = space.ideal_paths(known.take(free), hidden, 1).experiments.scenes
        labels = np.zeros(len(table), bool)
        labels[games] = table.labels_by_class(
            table.games["index"][games], scenes[games], space.world
        )
        chosen = chosen.then(Histories.one_each(scenes, labels))
    return chosen


def _promised(
    space: HypothesisSpace,
    known: Histories,
    totals: Floats,
    options: Histories,
    threads: int | None,
) -> Floats:
    """The bits that each option promises, after the evidence whose alive weight is `totals`."""
    owners = np.repeat(np.arange(options.num_games), options.lengths)
    if_true = known.take(owners).then(Histories.one_each(options.scenes, options.labels))
    after = Snapshot(*space.summaries(if_true, threads)[if_true.offsets[1:] - 1].T)
    return entropies(ratio(np.asarray(after.total_weight), totals[owners]))


def _first_best(bits: Floats, options: Histories) -> Ints:
    """For each turn, the place of its first option that no other beats."""
    most = np.maximum.reduceat(bits, options.offsets[:-1])
    places = np.flatnonzero(bits >= np.repeat(most, options.lengths) - TIE)
    return places[np.searchsorted(places, options.offsets[:-1])]
