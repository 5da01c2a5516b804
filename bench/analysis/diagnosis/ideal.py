"""The ideal player on a table's items: `occam` in the language, and `greedy` in the catalog."""

import numpy as np

from zbench.analysis.diagnosis.spaces import Snapshots, SpaceOf
from zbench.formats.games import NewGame
from zbench.formats.steps import SEED, Texts, pack_seeds, pack_turn
from zbench.formats.table import GameTable
from zbench.players.zendo.scripted import experiments_within
from zendo_core import Turn, equivalent
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Paths
from zendo_core.kernels.layout import Ints


def ideal_paths(
    table: GameTable, space: HypothesisSpace, most: Ints | None = None, threads: int | None = None
) -> Paths:
    """Its experiments from the seeds of games of one world, until it would submit."""
    hidden = table.games["rule"].tolist()
    return space.ideal_paths(table.evidence(table.does(SEED)), hidden, most, threads)


def experiments_needed(table: GameTable, space_of: SpaceOf, threads: int | None = None) -> Ints:
    """How many experiments it takes to make each hidden rule likelier than not; or `NEVER`."""
    needed = np.zeros(len(table), np.int64)
    for world, rows, part in table.by_world():
        seeds = part.evidence(part.does(SEED))
        hidden = part.games["rule"].tolist()
        needed[rows] = space_of(world).experiments_needed(seeds, hidden, threads)
    return needed


def experiments_run(table: GameTable, space_of: SpaceOf, threads: int | None = None) -> Ints:
    """How many it runs in each game before it first submits, within the game's budget."""
    counts = np.zeros(len(table), np.int64)
    for world, rows, part in table.by_world():
        most = part.of_terms(
            lambda terms: experiments_within(terms, terms.budget, terms.submissions)
        )
        counts[rows] = ideal_paths(part, space_of(world), most, threads).experiments.lengths
    return counts


def ideal_games(table: GameTable, space_of: SpaceOf, most: Ints, threads: int | None) -> GameTable:
    """Its games of at most so many experiments and one submission. It states its leading rule."""
    texts = Texts()
    played: dict[int, NewGame] = {}
    for world, rows, part in table.by_world():
        space = space_of(world)
        paths = ideal_paths(part, space, most[rows], threads)
        evidence = part.evidence(part.does(SEED)).then(paths.experiments)
        snapshots = Snapshots.of(space, evidence, threads)
        chances = snapshots.p_ideal(np.arange(len(snapshots.alive))).tolist()
        leaders = iter(paths.leaders.tolist())
        for game, row in enumerate(part.games):
            shown = evidence.evidence(game, world)
            seeds = int(row["seeds"])
            steps = pack_seeds(shown[:seeds], world)
            for known in range(seeds, len(shown) + 1):
                leader = next(leaders)
                rule = "false" if leader == NO_CLASS else space.text_of(leader)
                chance = chances[snapshots.starts[game] + known]
                if known < len(shown):
                    turn = Turn("experiment", *shown[known], hypothesis=rule, confidence=chance)
                else:
                    wins = equivalent(rule, row["rule"], world)
                    turn = Turn("submit", rule=rule, correct=wins, confidence=chance)
                steps.append(pack_turn(turn, world, texts))
            names = part.sources[row["source"]], row["task_id"], row["hidden"], row["rule"]
            played[rows[game]] = NewGame(*names, None, seeds, steps, [0] * len(steps))
    return GameTable.of_new([played[game] for game in range(len(table))], texts)
