"""How fast version spaces shrink, and how well the evidence foretells a win."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from zbench.analysis.diagnosis.facts import GameFacts
from zbench.analysis.diagnosis.ideal import ideal_paths
from zbench.analysis.diagnosis.spaces import Snapshots, SpaceOf
from zbench.formats.steps import SEED
from zbench.formats.table import GameTable
from zendo_core import Game, Item, catalog

_BINS = 5


class Point(NamedTuple):
    """The games of one bin: their mean p_first, and how often they were won."""

    p_first: float
    win_rate: float
    games: int


def alive_by_experiment(games: Sequence[GameFacts]) -> list[float]:
    """The geometric mean of alive after 0, 1, 2... experiments."""
    return _mean_curve(
        [
            [game.alive_seeds, *(round(each.alive / 2**each.bits) for each in game.experiments)]
            for game in games
        ]
    )


def ideal_by_experiment(table: GameTable, space_of: SpaceOf) -> list[float]:
    """The same for the ideal player of the spaces, in these games."""
    alive: list[list[int]] = []
    for world, _, part in table.by_world():
        space = space_of(world)
        experiments = ideal_paths(part, space).experiments
        snapshots = Snapshots.of(space, part.evidence(part.does(SEED)).then(experiments))
        seeded = snapshots.starts + part.games["seeds"]
        ends = seeded + experiments.lengths + 1
        alive += [snapshots.alive[a:b].tolist() for a, b in zip(seeded, ends, strict=True)]
    return _mean_curve(alive)


def greedy_needs(item: Item) -> int:
    """How many experiments `greedy` needs to be certain."""
    paths = ideal_paths(GameTable.of([Game(item)]), catalog(item.world))
    return len(paths.experiments.labels)


def _mean_curve(paths: Sequence[Sequence[int]]) -> list[float]:
    """A game that has stopped experimenting keeps its last value, and none alive counts as one."""
    steps = range(max(map(len, paths), default=0))
    return [
        statistics.geometric_mean(max(1, path[min(k, len(path) - 1)]) for path in paths)
        for k in steps
    ]


def wins_by_p_first(games: Sequence[GameFacts]) -> list[Point]:
    """Games with a submission, in five bins of p_first."""
    bins: dict[int, list[tuple[float, bool]]] = {}
    for game in games:
        if (p_first := game.p_first) is not None:
            bins.setdefault(min(int(p_first * _BINS), _BINS - 1), []).append(
                (p_first, game.outcome == "win")
            )
    return [
        Point(
            statistics.fmean(p for p, _ in own), statistics.fmean(won for _, won in own), len(own)
        )
        for _, own in sorted(bins.items())
    ]
