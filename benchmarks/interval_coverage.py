"""Measure how often the 95% intervals hold the truth."""

import numpy as np

import zbench
from zbench.analysis.scores.estimator import Estimator
from zbench.formats.played.arms import Outcome
from zbench.formats.played.selection import Selection
from zbench.running.runner import plan

RUNS = 1000
CORRELATIONS = (0, 0.5, 1)
RATES = (0.02, 0.1, 0.3, 0.5, 0.8, 0.95)
PAIRS = (
    *((0.04, 0.02), (0.1, 0.02), (0.17, 0.01), (0.3, 0.1)),
    *((0.5, 0.5), (0.8, 0.3), (0.95, 0.8), (0.95, 0.02)),
)
DIFFERENCES = Estimator(paired=True, bound=1)


def design(per_family):
    dev = zbench.manifest()
    chosen = {each.task_id for each in plan(dev, Selection(per_family=per_family))}
    items = [item for item in dev.items if item.task_id in chosen and item.tier != "T1"]
    return [Outcome(item.task_id, item.tier, item.family, item.rule, None) for item in items]


def play(rng, games, rate, correlation):
    """Wins as (run, game). Each class has its own chance, from a beta law with this correlation."""
    names, classes = np.unique([game.rule_class for game in games], return_inverse=True)
    shape = (RUNS, len(names))
    if correlation in (0, 1):
        chances = (rng.random(shape) < rate) if correlation else np.full(shape, rate)
    else:
        chances = rng.beta(*np.array([rate, 1 - rate]) * (1 / correlation - 1), shape)
    return (rng.random((RUNS, len(games))) < chances[:, classes]).astype(float)


def holds(figure, truth):
    return figure.ci[0] <= truth <= figure.ci[1]


def headline(rng, games, rate, correlation):
    runs = play(rng, games, rate, correlation).tolist()
    figures = (Estimator().headline(list(zip(games, wins, strict=True))) for wins in runs)
    return f"{np.mean([holds(figure, rate) for figure in figures]):.1%}"


def paired(rng, games, rates, correlation, estimate=DIFFERENCES.headline):
    covered = []
    a, b = (play(rng, games, rate, correlation) for rate in rates)
    for differences in (a - b).tolist():
        figure = estimate(list(zip(games, differences, strict=True)))
        covered += [holds(figure, rates[0] - rates[1])] if figure.ci else []
    return f"{np.mean(covered):.1%}"


def one_tier(rng, games, rates, correlation):
    own = [game for game in games if game.tier == "T2"]
    return paired(rng, own, rates, correlation, DIFFERENCES.group)


def tables():
    rng, designs = np.random.default_rng(0), {"dev": design(None), "subset": design(2)}

    def cells(measure, truth):
        return {
            f"{name}, r = {correlation}": measure(rng, games, truth, correlation)
            for name, games in designs.items()
            for correlation in CORRELATIONS
        }

    return {
        "headline": [{"win rate": rate, **cells(headline, rate)} for rate in RATES],
        "paired": [{"a, b": f"{a}, {b}", **cells(paired, (a, b))} for a, b in PAIRS],
        "tier": [{"a, b": f"{a}, {b}", **cells(one_tier, (a, b))} for a, b in PAIRS],
    }
