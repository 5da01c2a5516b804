"""The ideal player on a table's items: `occam` in the language, and `greedy` in the catalog."""

from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.options import ideal_choices
from zbench.analysis.diagnosis.priors import Snapshots, SpaceOf, beliefs_along, classes_of
from zbench.formats.played.games import NewGame
from zbench.formats.played.steps import SEED, Texts, pack_seeds, pack_turn
from zbench.formats.played.table import GameTable
from zbench.players.zendo.scripted import experiments_within
from zendo_core import Game, Item, Turn, catalog, equivalent
from zendo_core.hypotheses import NEVER, HypothesisSpace, Paths
from zendo_core.kernels.layout import Ints
from zendo_core.labelling.histories import Histories


class _Batch(NamedTuple):
    """Games of one world, and their places in the whole table."""

    space: HypothesisSpace
    rows: Ints
    table: GameTable
    seeds: Histories
    chosen: Histories
    """The experiments that it chose among options."""
    free: Paths
    """How it goes on freely from there, until it would submit."""

    def evidence(self, most: Ints) -> Histories:
        """The seeds, and its experiments up to the whole table's `most` for each game."""
        return self.seeds.then(self.chosen.then(self.free.experiments).prefixes(most[self.rows]))


class IdealPlayer:
    """It starts from each game's seeds. Where the player had options, it has the same."""

    def __init__(self, table: GameTable, space_of: SpaceOf, threads: int | None = None) -> None:
        self._table = table
        self._threads = threads
        self._batches = []
        for world, rows, part in table.by_world():
            space, seeds = space_of(world), part.evidence(part.does(SEED))
            chosen = ideal_choices(part, space, threads)
            hidden = part.games["rule"].tolist()
            free = space.ideal_paths(seeds.then(chosen), hidden, None, threads)
            self._batches.append(_Batch(space, rows, part, seeds, chosen, free))

    def experiments_needed(self) -> Ints:
        """How many it takes to make each hidden rule likelier than not; or `NEVER`."""
        needed = np.zeros(len(self._table), np.int64)
        for space, rows, table, seeds, chosen, free in self._batches:
            weights = space.weights_of(classes_of(table.games["rule"].tolist(), space))
            more = free.needed(weights)
            needed[rows] = np.minimum(chosen.lengths + more, NEVER)
            early = np.flatnonzero((more == 0) & (chosen.lengths > 0))
            snapshots = Snapshots.of(space, seeds.then(chosen).take(early), self._threads)
            needed[rows[early]] = snapshots.scenes_to_settle(weights[early], seeds.lengths[early])
        return needed

    def experiments_run(self) -> Ints:
        """How many it runs in each game before it first submits, within the game's budget."""
        most = self._table.of_terms(
            lambda own: experiments_within(own, own.budget, own.submissions)
        )
        counts = np.zeros(len(self._table), np.int64)
        for batch in self._batches:
            counts[batch.rows] = batch.evidence(most).lengths - batch.seeds.lengths
        return counts

    def alive_along(self) -> list[list[int]]:
        """For each game, the classes alive after the seeds and after each of its experiments."""
        alive = {}
        for batch in self._batches:
            evidence = batch.evidence(np.full(len(self._table), NEVER))
            snapshots = Snapshots.of(batch.space, evidence, self._threads)
            firsts = snapshots.starts + batch.seeds.lengths
            stops = snapshots.starts + evidence.lengths + 1
            for row, first, stop in zip(batch.rows.tolist(), firsts, stops, strict=True):
                alive[row] = snapshots.alive[first:stop].tolist()
        return [alive[row] for row in sorted(alive)]

    def games(self, most: Ints) -> GameTable:
        """Its games of at most so many experiments and one submission. It states its best rule."""
        texts = Texts()
        played: dict[int, NewGame] = {}
        for batch in self._batches:
            world = batch.space.world
            evidence = batch.evidence(most)
            beliefs = beliefs_along(evidence, batch.space, self._threads)
            for game, row in enumerate(batch.table.games):
                shown = evidence.evidence(game, world)
                seeds = int(row["seeds"])
                steps = pack_seeds(shown[:seeds], world)
                for known, belief in enumerate(beliefs[game][seeds:], seeds):
                    rule, chance = belief.rule or "false", belief.chance
                    if known < len(shown):
                        turn = Turn("experiment", *shown[known], hypothesis=rule, confidence=chance)
                    else:
                        wins = equivalent(rule, row["rule"], world)
                        turn = Turn("submit", rule=rule, correct=wins, confidence=chance)
                    steps.append(pack_turn(turn, world, texts))
                source = batch.table.sources[row["source"]]
                names = source, row["task_id"], row["hidden"], row["rule"]
                played[batch.rows[game]] = NewGame(*names, None, seeds, steps, [0] * len(steps))
        return GameTable.of_new([played[row] for row in sorted(played)], texts)


def greedy_needs(item: Item) -> int:
    """How many experiments `greedy` needs to be certain."""
    (alive,) = IdealPlayer(GameTable.of([Game(item)]), catalog).alive_along()
    return len(alive) - 1
