"""What the evidence allowed at every moment of many games, as arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from zbench.analysis.diagnosis.replays import Guesses
from zbench.analysis.diagnosis.spaces import SpaceOf, classes_of, summaries
from zbench.formats.steps import EXPERIMENT, NONE, SUBMIT
from zbench.formats.table import GameTable, listed_rules
from zendo_core import Rule, catalog
from zendo_core.histories import offsets_of
from zendo_core.hypotheses import NO_CLASS, TIE, HypothesisSpace
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.version_space import binary_entropy


class Games(NamedTuple):
    """A row for each game. In every table, `game` is the game's position among those measured."""

    game: Ints
    is_within: Flags
    """Whether the space holds the hidden rule."""
    w0: Floats
    alive_seeds: Ints
    p_seeds: Floats
    alive_end: Ints
    p_end: Floats
    won: Flags
    malformed: Ints
    cut_off: Ints
    attempts: Ints
    """The submissions that it used, valid or not."""
    allowed: Ints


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
    in_relational_tier: Flags
    in_headline: Flags
    follows_counterexample: Flags
    fits_counterexample: Flags
    is_first: Flags
    experiments_before: Ints


Table = TypeVar("Table", Games, Experiments, Submissions, Guesses)


class Columns(NamedTuple):
    """Three tables, each in the order of the games and then of their turns."""

    games: Games
    experiments: Experiments
    submissions: Submissions

    def of_games(self, chosen: Flags) -> Columns:
        """The rows of some games. `chosen` has a flag for each game that was measured."""
        if chosen[self.games.game].all():
            return self
        return Columns._make(_rows(table, np.flatnonzero(chosen[table.game])) for table in self)  # type: ignore[type-var]


def measure(table: GameTable, space_of: SpaceOf = catalog, threads: int | None = None) -> Columns:
    """Follow the version space through each game, and weigh each decision against it."""
    games, experiments, submissions = [], [], []
    for world, rows, part in table.by_world():
        batch = _Batch(part, space_of(world), threads)
        games.append((rows, batch.games()))
        experiments.append((rows, batch.experiments()))
        submissions.append((rows, batch.submissions()))
    return Columns(
        by_game(Games, games), by_game(Experiments, experiments), by_game(Submissions, submissions)
    )


def by_game(kind: type[Table], parts: Sequence[tuple[Ints, Table]]) -> Table:
    """One table from those of the batches of `GameTable.by_world`, each with its games' places."""
    if not parts:
        names = kind.__annotations__
        return kind._make(np.zeros(0, np.int64 if name == "game" else bool) for name in names)
    placed = [part._replace(game=rows[part.game]) for rows, part in parts]
    whole = kind._make(map(np.concatenate, zip(*placed, strict=True)))
    return _rows(whole, np.argsort(whole.game, kind="stable"))


class _Batch:
    """Games of one world, with the version space after each of their scenes."""

    def __init__(self, table: GameTable, space: HypothesisSpace, threads: int | None) -> None:
        self.table = table
        self.space = space
        self.owners = table.owners
        self.evidence = table.evidence()
        self.latest = offsets_of(table.has_scene)[:-1] - 1
        """For each step, the place in `evidence` of the last scene before it."""
        alive, total, self.top, self.ties, self.fewest_nodes = summaries(
            space, self.evidence, threads
        ).T
        self.alive: Ints = alive.astype(np.int64)
        self.p_ideal = _ratio(self.top, total)

    def games(self) -> Games:
        table = self.table
        seeded = self.evidence.offsets[:-1] + table.games["seeds"] - 1
        end = self.evidence.offsets[1:] - 1
        hidden = classes_of(table.games["rule"].tolist(), self.space)
        leads = self.space.weights[hidden] >= self.top[seeded] * (1 - TIE)
        malformed, cut_off = table.bad_replies()
        return Games(
            game=np.arange(len(table)),
            is_within=hidden != NO_CLASS,
            w0=_ratio(leads & (hidden != NO_CLASS), self.ties[seeded]),
            alive_seeds=self.alive[seeded],
            p_seeds=self.p_ideal[seeded],
            alive_end=self.alive[end],
            p_end=self.p_ideal[end],
            won=table.won,
            malformed=malformed,
            cut_off=cut_off,
            attempts=table.count(table.has_rule),
            allowed=table.of_terms(lambda terms: terms.usable_submissions),
        )

    def experiments(self) -> Experiments:
        steps = np.flatnonzero(self.table.does(EXPERIMENT))
        before = self.latest[steps]
        alive, alive_after = self.alive[before], self.alive[before + 1]
        bits, eig = _information(alive, alive_after)
        repeats = self._repeats()[before + 1]
        return Experiments(self.owners[steps], alive, alive_after, bits, eig, repeats)

    def submissions(self) -> Submissions:
        table, listed = self.table, catalog(self.space.world)
        steps = np.flatnonzero(table.does(SUBMIT))
        games, before = self.owners[steps], self.latest[steps]
        hidden = table.games["index"][games]
        nodes, ors, compares_pieces = self._wordings(table.steps["rule"][steps])
        correct = table.steps["correct"][steps] == 1
        wrong = np.flatnonzero(~correct)
        rows, mislabelled = table.mislabelled(steps[wrong], listed.world)
        rows = wrong[rows]
        # The latest counterexample before each, if it is late enough to be of the same game.
        answered = np.where(table.has_scene[steps], steps, NONE)
        latest = np.maximum.accumulate(np.concatenate([[NONE], answered]))[:-1]
        follows = latest >= table.offsets[games]
        is_ignored = np.bincount(rows[mislabelled == latest[rows]], minlength=len(steps)) > 0
        relational = {
            listed[index].tier for index in np.flatnonzero(listed.compares_pieces).tolist()
        }
        return Submissions(
            game=games,
            alive=self.alive[before],
            p_ideal=self.p_ideal[before],
            consistent=np.bincount(rows, minlength=len(steps)) == 0,
            correct=correct,
            nodes_ratio=nodes / listed.nodes[hidden],
            over_simplest=nodes > self.fewest_nodes[before],
            extra_ors=np.maximum(0, ors - listed.ors[hidden]),
            relational=compares_pieces.astype(bool),
            in_relational_tier=table.in_tiers(relational)[games],
            in_headline=table.in_tiers(table.definition.headline_tiers)[games],
            follows_counterexample=follows,
            fits_counterexample=follows & ~is_ignored,
            is_first=np.diff(games, prepend=-1) > 0,
            experiments_before=table.count_before(table.does(EXPERIMENT))[steps],
        )

    def _repeats(self) -> Flags:
        """Whether each scene of the evidence was shown earlier in its game."""
        scenes = self.evidence.scenes
        names = (scenes if self.space.world.ordered else np.sort(scenes)).view(np.uint64).ravel()
        games = self.owners[self.table.has_scene]
        # The sort is stable, so a game's equal scenes end up side by side, the earliest first.
        order = np.argsort(names, kind="stable")
        repeats = np.zeros(len(order), bool)
        repeats[order[1:]] = (np.diff(names[order]) == 0) & (np.diff(games[order]) == 0)
        return repeats

    def _wordings(self, rules: Ints) -> Ints:
        """Each rule's nodes, its ors, and whether it compares pieces. The catalog knows its own."""
        listed = catalog(self.space.world)
        known = np.column_stack([listed.nodes, listed.ors, listed.compares_pieces]).tolist()
        indexes = listed_rules(listed.world)

        def wording(text: str) -> Sequence[int]:
            if text in indexes:
                return list(known[indexes[text]])
            rule = Rule.parse(text, listed.world)
            return rule.nodes, rule.ors, rule.compares_pieces

        return self.table.of_texts(rules, wording).reshape(-1, 3).T


def _ratio(parts: Floats | Flags, wholes: Floats) -> Floats:
    """It is 0 where nothing is alive."""
    return np.divide(parts, wholes, out=np.zeros(len(wholes)), where=wholes > 0)


def _information(before: Ints, after: Ints) -> tuple[Floats, Floats]:
    """The bits that each experiment gave, and those that it promised.

    NumPy's logarithm differs in its last digit between processors, so Python's is called, once for
    each distinct pair. The survivors are one side of the split, and entropy is symmetric. An
    experiment that leaves nothing alive gives as much as one that leaves one class.
    """
    base = int(before.max(initial=0)) + 1
    distinct, pair_of = np.unique(before * base + after, return_inverse=True)
    wholes, parts = np.divmod(distinct, base)
    wholes = np.maximum(wholes, 1)
    bits = np.array(list(map(math.log2, (wholes / np.maximum(parts, 1)).tolist())))
    eig = np.array(list(map(binary_entropy, (parts / wholes).tolist())))
    return bits[pair_of], eig[pair_of]


def _rows(table: Table, rows: Ints) -> Table:
    return type(table)._make(column.take(rows, axis=0) for column in table)
