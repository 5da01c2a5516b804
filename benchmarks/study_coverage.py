"""Simulate studies with repeats, replicates and many arms.

Each simulated arm is an outcome table, and goes through the functions that the commands use.
"""

import gc

import numpy as np
from interval_coverage import RUNS, design, holds
from scipy import special

import zbench
from zbench import stats
from zbench.analysis.scores.comparison import adjusted, contrast
from zbench.analysis.scores.estimator import Estimator
from zbench.analysis.scores.pairing import Side, pair
from zbench.formats.played.arms import Arm, pool_repeats, pool_replicates
from zbench.formats.played.selection import Ranker

PILOTS = 100


class Study:
    """A game is won if its skill, plus normal effects of its class, item and play, is above 0.

    Half the variance of the effects of classes and items is common to all arms of a study.
    """

    def __init__(self, name, rng, games, class_share=0.4, item_share=0.2):
        self.name = name
        self.rng = rng
        self.games = games
        self.shares = class_share, item_share
        _, self.classes = np.unique([game.rule_class for game in games], return_inverse=True)
        ranker = Ranker()
        self.plans = {
            game.task_id: ranker.plan(game.task_id, game.tier, game.family) for game in games
        }
        self.rows = [(game._replace(win=False), game._replace(win=True)) for game in games]
        self.common = self.effects()

    def effects(self):
        of_classes = self.rng.normal(0, self.shares[0] ** 0.5, self.classes.max() + 1)
        return of_classes[self.classes] + self.rng.normal(0, self.shares[1] ** 0.5, len(self.games))

    def draws(self, runs=RUNS):
        """Draw new classes for each run."""
        for _ in range(runs):
            self.common = self.effects()
            yield

    def player(self, independent=False):
        return self.effects() if independent else (self.common + self.effects()) / 2**0.5

    def arm(self, name, rate, repeats=1, player=None):
        skills = special.ndtri(rate) + (self.player() if player is None else player)
        noise = self.rng.normal(0, (1 - sum(self.shares)) ** 0.5, (repeats, len(self.games)))
        return pool_repeats({str(k): self.run(name, wins) for k, wins in enumerate(skills > noise)})

    def run(self, name, wins):
        rows = (row[win] for row, win in zip(self.rows, wins.tolist(), strict=True))
        return Arm(name, planned=self.plans, table={row.task_id: row for row in rows})

    def group(self, rate, spread, count):
        """Replicates whose true win rates follow a beta law with this mean and deviation."""
        size = rate * (1 - rate) / spread**2 - 1
        rates = self.rng.beta(rate * size, (1 - rate) * size, count)
        recipe = self.player()
        members = [self.arm(f"m{k}", own, player=recipe) for k, own in enumerate(rates)]
        return pool_replicates("recipe", members)


def headline(arm):
    return Estimator.of(arm).headline([(game, float(game.win)) for game in arm.outcomes()])


def difference(a, b):
    return contrast(pair(Side(a), Side(b)))


def share(flags):
    return f"{np.mean(flags):.1%}"


def repeats_row(study, rate, repeats):
    single, paired = [], []
    for _ in study.draws():
        a, b = study.arm("a", rate, repeats), study.arm("b", rate - 0.1, repeats)
        single.append(holds(headline(a), rate))
        paired.append(holds(difference(a, b), 0.1))
    return {
        "design": study.name,
        "win rates": f"{rate:g}, {rate - 0.1:g}",
        "repeats": repeats,
        "headline": share(single),
        "difference": share(paired),
    }


def replicates_row(study, count, spread):
    single, paired, plain = [], [], []
    for _ in study.draws():
        group = study.group(0.5, spread, count)
        gain = difference(group, study.arm("b", 0.3))
        single.append(holds(headline(group), 0.5))
        paired.append(holds(gain, 0.2))
        one_t = stats.Estimate(gain.estimate, gain.se, gain.df, gain.classes, gain.scored)
        plain.append(holds(stats.student_t(one_t), 0.2))
    return {
        "design": study.name,
        "replicates": count,
        "their deviation": spread,
        "headline": share(single),
        "difference": share(paired),
        "difference with one t": share(plain),
    }


def null_arms_row(study, rate):
    unadjusted, holm = [], []
    for _ in study.draws():
        base, *others = (Side(study.arm(f"a{k}", rate)) for k in range(11))
        contrasts = adjusted([contrast(pair(other, base)) for other in others])
        tested = [each for each in contrasts if each.p is not None]
        unadjusted.append(any(each.p < 0.05 for each in tested))
        holm.append(any(each.p_holm < 0.05 for each in tested))
    return {
        "design": study.name,
        "win rate": rate,
        "by p": share(unadjusted),
        "by p Holm": share(holm),
    }


def excludes_zero(figure):
    return figure.ci is not None and not holds(figure, 0)


def stated_power_row(study, rate, gain):
    found, products = [], []
    twins = np.triu(study.classes[:, None] == study.classes, 1).nonzero()
    for _ in study.draws():
        a, b = (study.arm("a", p, player=study.player(True)) for p in (rate + gain, rate))
        found.append(excludes_zero(difference(a, b)))
        centred = np.array([row.win for row in b.table.values()]) - rate
        products.append(np.mean(centred[twins[0]] * centred[twins[1]]))
    correlation = np.mean(products) / (rate * (1 - rate))
    items = [item for item in zbench.manifest().items if item.task_id in study.plans]
    predicted = zbench.power(rate=rate, difference=gain, correlation=correlation, games=items)
    return power_row("stated rates", study, 1, rate, gain, [predicted.design.power], found)


def pilot_power_row(pilot, study, repeats, rate, gain):
    """Pilots with 2 repeats predict the power of a study with another design."""
    size = study.classes.max() + 1
    shape = {"classes": size, "items": len(study.games) / size, "repeats": repeats}
    predicted = [
        zbench.power(
            pilot.arm("a", rate + gain, 2), pilot.arm("b", rate, 2), difference=gain, **shape
        ).design.power
        for _ in pilot.draws(PILOTS)
    ]
    found = [
        excludes_zero(
            difference(study.arm("a", rate + gain, repeats), study.arm("b", rate, repeats))
        )
        for _ in study.draws()
    ]
    return power_row(f"pilots on {pilot.name}", study, repeats, rate, gain, predicted, found)


def power_row(source, study, repeats, rate, gain, predicted, found):
    deviation = f" ({100 * np.std(predicted):.1f})" if len(predicted) > 1 else ""
    return {
        "from": source,
        "design": study.name,
        "repeats": repeats,
        "win rates": f"{rate + gain:g}, {rate:g}",
        "predicted": share(predicted) + deviation,
        "simulated": share(found),
    }


def tables():
    gc.set_threshold(200_000)  # the tables are many small tuples, with no cycles
    rng = np.random.default_rng(0)
    dev = Study("dev", rng, design(None))
    subset = Study("subset", rng, design(2))
    return {
        "repeats": [
            repeats_row(dev, 0.3, 3),
            repeats_row(subset, 0.15, 3),
            repeats_row(subset, 0.5, 3),
            repeats_row(subset, 0.9, 5),
        ],
        "replicates": [
            replicates_row(dev, 3, 0.1),
            *(replicates_row(subset, n, sd) for n in (3, 5) for sd in (0.03, 0.2)),
        ],
        "null-arms": [null_arms_row(subset, rate) for rate in (0.1, 0.5)],
        "power": [
            stated_power_row(dev, 0.3, 0.1),
            stated_power_row(subset, 0.02, 0.1),
            stated_power_row(subset, 0.1, 0.1),
            stated_power_row(subset, 0.3, 0.2),
            pilot_power_row(dev, dev, 3, 0.3, 0.05),
            pilot_power_row(subset, dev, 1, 0.3, 0.1),
            pilot_power_row(subset, subset, 5, 0.3, 0.1),
        ],
    }
