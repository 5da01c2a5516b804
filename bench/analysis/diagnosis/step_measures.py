"""What the evidence allowed at every moment of many games, as arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from zbench.analysis.diagnosis.causes import Endings, endings_of, last_answers
from zbench.analysis.diagnosis.priors import Snapshots, SpaceOf, entropies, ratio
from zbench.analysis.diagnosis.published_measures import w0_and_p_first
from zbench.formats.played.steps import EXPERIMENT, NONE, PROSE, SEED, SUBMIT
from zbench.formats.played.table import GameTable, listed_rules
from zendo_core import Rule, catalog
from zendo_core.hypotheses import HypothesisSpace
from zendo_core.kernels.layout import Flags, Floats, Ints


class Games(NamedTuple):
    """A row for each game. In every table, `game` is the game's position among those measured."""

    game: Ints
    w0: Floats
    p_first: Floats
    """Under the catalog, as w0 is. It is NaN for a game with no valid submission."""
    in_headline: Flags
    alive_seeds: Ints
    p_seeds: Floats
    alive_first: Ints
    chance_first: Floats
    """These two are at the first submission that is valid or in prose, or else at the end."""
    alive_end: Ints
    p_end: Floats
    won: Flags
    replies: Ints
    """Its turns, but for the experiments that a yoked player was given."""
    malformed: Ints
    cut_off: Ints
    submissions: Ints
    """Those that are valid or in prose."""
    prose: Ints
    invalid_rules: Ints


class Experiments(NamedTuple):
    """A row for each valid experiment."""

    game: Ints
    alive: Ints
    alive_after: Ints
    bits: Floats
    eig: Floats
    chance: Floats
    """The posterior probability of the label that it got; NaN if nothing was alive."""
    repeat: Flags
    is_used: Flags
    """False after the game's last submission, which is the moment that its cause is read from."""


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
    follows_counterexample: Flags
    fits_counterexample: Flags


Table = TypeVar("Table", Games, Experiments, Submissions, Endings)


class Columns(NamedTuple):
    """Four tables, each in the order of the games and then of their turns."""

    games: Games
    experiments: Experiments
    submissions: Submissions
    endings: Endings

    def of_games(self, chosen: Flags) -> Columns:
        """The rows of some games. `chosen` has a flag for each game that was measured."""
        if chosen[self.games.game].all():
            return self
        return Columns._make(_rows(table, np.flatnonzero(chosen[table.game])) for table in self)  # type: ignore[type-var]


def measure(table: GameTable, space_of: SpaceOf, threads: int | None) -> Columns:
    """Follow the version space through each game, and weigh each decision against it."""
    games, experiments, submissions, endings = [], [], [], []
    for world, rows, part in table.by_world():
        batch = _Batch(part, space_of(world), threads)
        games.append((rows, batch.games(threads)))
        experiments.append((rows, batch.experiments()))
        submissions.append((rows, batch.submissions()))
        endings.append((rows, endings_of(part, batch.space, batch.snapshots)))
    return Columns(
        _joined(Games, games),
        _joined(Experiments, experiments),
        _joined(Submissions, submissions),
        _joined(Endings, endings),
    )


def _joined(kind: type[Table], parts: Sequence[tuple[Ints, Table]]) -> Table:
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
        self.snapshots = Snapshots.of(space, self.evidence, threads)
        self.before = self.snapshots.starts[self.owners] + table.count_before(table.has_scene)
        """For each step, the row of `snapshots` as it stood before."""

    def games(self, threads: int | None) -> Games:
        table = self.table
        snapshots = self.snapshots
        seeded = snapshots.starts + table.games["seeds"]
        end = snapshots.starts + self.evidence.lengths
        submits = table.does(SUBMIT) | table.does(PROSE)
        is_early = table.count_before(submits) + submits == 0
        first = snapshots.starts + table.count(table.has_scene & is_early)
        w0, p_first = w0_and_p_first(table, threads)
        malformed, cut_off = table.bad_replies()
        return Games(
            game=np.arange(len(table)),
            w0=w0,
            p_first=p_first,
            in_headline=table.in_tiers(table.definition.headline_tiers),
            alive_seeds=snapshots.alive[seeded],
            p_seeds=snapshots.p_ideal(seeded),
            alive_first=snapshots.alive[first],
            chance_first=snapshots.p_ideal(first),
            alive_end=snapshots.alive[end],
            p_end=snapshots.p_ideal(end),
            won=table.won,
            replies=table.count(~table.does(SEED) & ~table.steps["given"]),
            malformed=malformed,
            cut_off=cut_off,
            submissions=table.count(submits),
            prose=table.count(table.does(PROSE)),
            invalid_rules=table.count(table.has_rule & ~submits),
        )

    def experiments(self) -> Experiments:
        is_experiment = self.table.does(EXPERIMENT)
        before = self.before[is_experiment]
        alive = self.snapshots.alive[before]
        alive_after = self.snapshots.alive[before + 1]
        bits, eig = _information(alive, alive_after)
        weights = self.snapshots.total_weight
        chance = np.where(alive, ratio(weights[before + 1], weights[before]), np.nan)
        repeats = self._repeats()[is_experiment[self.table.has_scene]]
        games = self.owners[is_experiment]
        last = last_answers(self.table)[games]
        is_used = (last == NONE) | (np.flatnonzero(is_experiment) < last)
        return Experiments(games, alive, alive_after, bits, eig, chance, repeats, is_used)

    def submissions(self) -> Submissions:
        table, listed = self.table, catalog(self.space.world)
        steps = np.flatnonzero(table.does(SUBMIT))
        games, before = self.owners[steps], self.before[steps]
        hidden = table.games["index"][games]
        nodes, ors, compares_pieces = self._wordings(table.steps["rule"][steps])
        correct = table.steps["correct"][steps] == 1
        wrong = np.flatnonzero(~correct)
        rows, mislabelled = table.mislabelled(steps[wrong], listed.world)
        rows = wrong[rows]
        # The latest counterexample before each, if it is late enough to be of the same game.
        answered = np.where(table.has_scene & table.has_rule, np.arange(len(table.steps)), NONE)
        latest = np.maximum.accumulate(np.concatenate([[NONE], answered]))[steps]
        follows = latest >= table.offsets[games]
        is_ignored = np.bincount(rows[mislabelled == latest[rows]], minlength=len(steps)) > 0
        relational = {listed[k].tier for k in np.flatnonzero(listed.compares_pieces).tolist()}
        return Submissions(
            game=games,
            alive=self.snapshots.alive[before],
            p_ideal=self.snapshots.p_ideal(before),
            consistent=np.bincount(rows, minlength=len(steps)) == 0,
            correct=correct,
            nodes_ratio=nodes / listed.nodes[hidden],
            over_simplest=nodes > self.snapshots.fewest_nodes[before],
            extra_ors=np.maximum(0, ors - listed.ors[hidden]),
            relational=compares_pieces.astype(bool),
            in_relational_tier=table.in_tiers(relational)[games],
            follows_counterexample=follows,
            fits_counterexample=follows & ~is_ignored,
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
    return bits[pair_of], entropies(parts / wholes)[pair_of]


def _rows(table: Table, rows: Ints) -> Table:
    return type(table)._make(column.take(rows, axis=0) for column in table)
