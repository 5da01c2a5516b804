"""How fast version spaces shrink, and how well the evidence foretells a win."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from zbench.analysis.diagnosis.game_facts import GameFacts
from zbench.analysis.diagnosis.ideal import IdealPlayer
from zbench.formats.table import GameTable
from zendo_core import Game, Item, catalog
from zendo_core.kernels.layout import Flags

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


def ideal_by_experiment(ideal: IdealPlayer, games: Flags) -> list[float]:
    """The same for the ideal player, in some of its games."""
    return _mean_curve(list(itertools.compress(ideal.alive_along(), games)))


def greedy_needs(item: Item) -> int:
    """How many experiments `greedy` needs to be certain."""
    (alive,) = IdealPlayer(GameTable.of([Game(item)]), catalog).alive_along()
    return len(alive) - 1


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
