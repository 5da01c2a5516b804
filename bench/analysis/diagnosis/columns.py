"""What the evidence allowed at every moment of many games, as arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from zbench.analysis.diagnosis.timelines import Timeline, batches
from zbench.formats.games import PlayedGame
from zendo_core import Catalog, Rule, ZendoError, catalog, label, wide_catalog
from zendo_core.catalogs.classes import Classes, Snapshot
from zendo_core.catalogs.wide import why_not_wide
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.kernels.posterior import TIE
from zendo_core.version_space import binary_entropy
from zendo_core.worlds import World

Prior = Literal["catalog", "wide"]


class Games(NamedTuple):
    """A row for each game. In every table, `game` is the game's position among those measured."""

    game: Ints
    w0: Floats
    alive_seeds: Ints
    p_seeds: Floats
    alive_end: Ints
    p_end: Floats


class Experiments(NamedTuple):
    """A row for each valid experiment."""

    game: Ints
    alive: Ints
    alive_after: Ints
    bits: Floats
    eig: Floats
    repeat: Flags


class Submissions(NamedTuple):
    """A row for each valid submission."""

    game: Ints
    alive: Ints
    p_ideal: Floats
    consistent: Flags
    correct: Flags
    nodes_ratio: Floats
    over_simplest: Flags
    extra_ors: Ints
    relational: Flags
    follows_counterexample: Flags
    fits_counterexample: Flags
    is_first: Flags
    experiments_before: Ints


class Faults(NamedTuple):
    """A row for each reply that held no valid move."""

    game: Ints
    is_cut_off: Flags
    is_invalid_rule: Flags


Table = TypeVar("Table", Games, Experiments, Submissions, Faults)


class Columns(NamedTuple):
    """Four tables, each in the order of the games and then of their turns."""

    games: Games
    experiments: Experiments
    submissions: Submissions
    faults: Faults

    def of_games(self, chosen: Flags) -> Columns:
        """The rows of some games. `chosen` has a flag for each game that was measured."""
        if chosen[self.games.game].all():
            return self
        return Columns._make(_rows(table, np.flatnonzero(chosen[table.game])) for table in self)  # type: ignore[type-var]


def measure_columns(
    games: Sequence[PlayedGame], prior: Prior = "catalog", threads: int | None = None
) -> Columns:
    """Follow the version space through games of any worlds, and weigh each decision against it."""
    if prior not in ("catalog", "wide"):
        raise ZendoError(f"unknown prior {quoted(prior)}; expected catalog or wide")
    parts = []
    for world, positions in batches(games):
        is_wide = prior == "wide" and has_wide_prior(world)
        classes = wide_catalog(threads, world) if is_wide else catalog(world)
        batch = _Batch([games[position] for position in positions], positions, classes, threads)
        parts.append(batch.columns())
    if len(parts) < 2:
        return parts[0] if parts else _no_games()
    return Columns._make(map(_joined, zip(*parts, strict=True)))


def has_wide_prior(world: World) -> bool:
    """Whether the world and its catalog are small enough for a wide catalog."""
    return not why_not_wide(catalog(world))


class _Wordings(NamedTuple):
    nodes: Ints
    ors: Ints
    compares_pieces: Flags


class _Batch:
    """Games of one world, with the version space after each of their scenes."""

    def __init__(
        self, games: list[PlayedGame], positions: list[int], classes: Classes, threads: int | None
    ) -> None:
        self.games = games
        self.positions = np.array(positions)
        self.catalog = catalog(classes.world)
        self.hidden = np.array([game.hidden.index for game in games])
        self.timeline = Timeline(games)
        self.after = Snapshot(*classes.trace_steps(*self.timeline.steps, threads).T)
        self.alive = np.asarray(self.after.alive, np.int64)
        self.p_ideal = np.divide(self.after.top_weight, self.after.total_weight)

    def columns(self) -> Columns:
        return Columns(self._games(), self._experiments(), self._submissions(), self._faults())

    def _games(self) -> Games:
        seeded = self.timeline.last_seed
        end = self.timeline.steps.offsets[1:] - 1
        top_weight = np.take(self.after.top_weight, seeded)
        leads = self.catalog.weights[self.hidden] >= top_weight * (1 - TIE)
        return Games(
            game=self.positions,
            w0=leads / np.take(self.after.ties, seeded),
            alive_seeds=self.alive[seeded],
            p_seeds=self.p_ideal[seeded],
            alive_end=self.alive[end],
            p_end=self.p_ideal[end],
        )

    def _experiments(self) -> Experiments:
        turns = self.timeline.where("experiment")
        before = self.timeline.latest[turns]
        bits, eig = _information(self.alive[before], self.alive[before + 1])
        return Experiments(
            game=self.positions[self.timeline.game[turns]],
            alive=self.alive[before],
            alive_after=self.alive[before + 1],
            bits=bits,
            eig=eig,
            repeat=self.timeline.steps.repeats(self.catalog.world)[before + 1],
        )

    def _submissions(self) -> Submissions:
        turns = self.timeline.where("submit")
        games = self.timeline.game[turns]
        before = self.timeline.latest[turns]
        submitted = [self.timeline.turns[turn] for turn in turns.tolist()]
        wording = _wordings([str(turn.rule) for turn in submitted], self.catalog)
        correct = np.array([turn.correct for turn in submitted], bool)
        counterexamples = self._latest_counterexamples(turns)
        consistent, fits = self._fits(turns, np.flatnonzero(~correct), counterexamples)
        return Submissions(
            game=self.positions[games],
            alive=self.alive[before],
            p_ideal=self.p_ideal[before],
            consistent=consistent,
            correct=correct,
            nodes_ratio=wording.nodes / self.catalog.nodes[self.hidden[games]],
            over_simplest=wording.nodes > np.take(self.after.fewest_nodes, before),
            extra_ors=np.maximum(0, wording.ors - self.catalog.ors[self.hidden[games]]),
            relational=wording.compares_pieces,
            follows_counterexample=counterexamples >= 0,
            fits_counterexample=fits,
            is_first=np.diff(games, prepend=-1) > 0,
            experiments_before=self._experiments_before(turns),
        )

    def _latest_counterexamples(self, turns: Ints) -> Ints:
        """For each submission, the place in its game's evidence of the last one; or below 0."""
        timeline = self.timeline
        own_steps = np.where(timeline.has_scene[turns], timeline.latest[turns] + 1, -1)
        earlier_steps = np.maximum.accumulate(np.concatenate([[-1], own_steps]))[:-1]
        places: Ints = earlier_steps - timeline.steps.offsets[timeline.game[turns]]
        return places

    def _fits(self, turns: Ints, wrong: Ints, counterexamples: Ints) -> tuple[Flags, Flags]:
        """Whether each submission fits all evidence, and whether it fits the counterexample."""
        timeline = self.timeline
        consistent = np.ones(len(turns), bool)
        fits_counterexample = counterexamples >= 0
        known = timeline.latest[turns] + 1 - timeline.steps.offsets[timeline.game[turns]]
        for row, turn in zip(wrong.tolist(), turns[wrong].tolist(), strict=True):
            game = self.games[timeline.game[turn]]
            scenes, shown = zip(*game.item.evidence(game.turns)[: known[row]], strict=True)
            given = label(str(timeline.turns[turn].rule), scenes, self.catalog.world)
            consistent[row] = given == list(shown)
            if (place := counterexamples[row]) >= 0:
                fits_counterexample[row] = given[place] == shown[place]
        return consistent, fits_counterexample

    def _experiments_before(self, turns: Ints) -> Ints:
        experiments = self.timeline.where("experiment")
        first_turns = np.searchsorted(self.timeline.game, self.timeline.game[turns])
        return np.searchsorted(experiments, turns) - np.searchsorted(experiments, first_turns)

    def _faults(self) -> Faults:
        turns = self.timeline.where("invalid")
        invalid = [self.timeline.turns[turn] for turn in turns.tolist()]
        return Faults(
            game=self.positions[self.timeline.game[turns]],
            is_cut_off=np.array([turn.fault == "cut_off" for turn in invalid], bool),
            is_invalid_rule=np.array([turn.rule is not None for turn in invalid], bool),
        )


def _information(before: Ints, after: Ints) -> tuple[Floats, Floats]:
    """The bits that each experiment gave, and those that it promised.

    NumPy's logarithm differs in its last digit between processors, so Python's is called, once for
    each distinct pair. The survivors are one side of the split, and entropy is symmetric.
    """
    base = int(before.max(initial=0)) + 1
    distinct, pair_of = np.unique(before * base + after, return_inverse=True)
    wholes, parts = np.divmod(distinct, base)
    bits = np.array(list(map(math.log2, (wholes / parts).tolist())))
    eig = np.array(list(map(binary_entropy, (parts / wholes).tolist())))
    return bits[pair_of], eig[pair_of]


def _wordings(rules: Sequence[str], classes: Catalog) -> _Wordings:
    """The catalog knows its own rules, so only those in other words are parsed."""
    listed = _listed_wordings(classes)
    rows = [listed.get(rule) or _parsed_wording(rule, classes.world) for rule in rules]
    nodes, ors, compares_pieces = np.array(rows, np.int64).reshape(-1, 3).T
    return _Wordings(nodes, ors, compares_pieces.astype(bool))


@functools.cache
def _listed_wordings(classes: Catalog) -> dict[str, tuple[int, int, bool]]:
    arrays = classes.nodes, classes.ors, classes.compares_pieces
    wordings = zip(*(array.tolist() for array in arrays), strict=True)
    return dict(zip([each.text for each in classes], wordings, strict=True))


def _parsed_wording(text: str, world: World) -> tuple[int, int, bool]:
    rule = Rule.parse(text, world)
    return rule.nodes, rule.ors, rule.compares_pieces


def _rows(table: Table, rows: Ints) -> Table:
    return type(table)._make(column[rows] for column in table)


def _joined(parts: Sequence[Table]) -> Table:
    order = np.argsort(np.concatenate([part.game for part in parts]), kind="stable")
    columns = (np.concatenate(pieces) for pieces in zip(*parts, strict=True))
    return type(parts[0])._make(column[order] for column in columns)


def _no_games() -> Columns:
    no_flags = np.zeros(0, bool)
    tables = Games, Experiments, Submissions, Faults
    return Columns._make(
        table(np.zeros(0, np.int64), *[no_flags] * (len(table._fields) - 1)) for table in tables
    )
