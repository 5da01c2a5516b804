"""Line two arms up task by task, whatever repeats and replicates each of them has."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zbench.analysis.averaging import mean
from zbench.analysis.scores.estimator import (
    Estimator,
    Gap,
    Values,
    Weighing,
    counted_tiers,
    wins_of,
)
from zbench.formats.arms import Arm, one_arm
from zbench.formats.outcomes import ONLY_TIER, Outcome
from zbench.formats.records import Planned
from zendo_core.errors import ZendoError, quoted
from zendo_core.game.setup import Item

ByGame = Sequence[float] | NDArray[Any]
"""A number for each finished game of an arm, in order. NaN is a game that has none."""


class Side:
    """An arm's finished games, found by task."""

    def __init__(self, arm: Arm | Sequence[Arm]) -> None:
        self.arm = arm = one_arm(arm)
        wins, gaps = wins_of(arm)
        self.wins = [win for _, win in wins]
        self.tasks: dict[str, Outcome] = {}
        """The first finished game of each task."""
        self.plays: dict[tuple[str, ...], dict[str, list[int]]] = {
            (name,): {} for name in arm.replicates
        } or {(): {}}
        """For each replicate and task, the positions of its games in `wins`."""
        self.unscored: Counter[tuple[tuple[str, ...], str]] = Counter()
        """For each replicate and task, how many of its planned games have no outcome."""
        self.classes: dict[str, str] = {}
        """The class of each planned task."""
        for position, (game, _) in enumerate(wins):
            task_id = arm.planned[game.task_id].task_id
            self.tasks.setdefault(task_id, game)
            self.classes[task_id] = game.rule_class
            self.plays[game.replicates].setdefault(task_id, []).append(position)
        for game, _, _ in gaps:
            task_id = arm.planned[game.task_id].task_id
            self.classes.setdefault(task_id, game.rule_class)
            self.unscored[game.replicates, task_id] += 1

    @cached_property
    def has_classes(self) -> bool:
        """False for an outcome table with no column of classes."""
        return not self.arm.table or any(task != own for task, own in self.classes.items())

    @cached_property
    def starts(self) -> dict[str, object]:
        """The hidden rule and the seeds of each finished task. An outcome table has none."""
        games = self.arm.games
        return {
            task_id: (games[first.task_id].hidden, _seeds(games[first.task_id].item))
            for task_id, first in (self.tasks.items() if games else ())
        }

    def bounds(self, replicates: tuple[str, ...], task_id: str) -> tuple[float, float] | None:
        """A task's mean with its unscored games all lost, and all won. None if none is planned."""
        wins = [self.wins[k] for k in self.plays[replicates].get(task_id, ())]
        unscored = self.unscored[replicates, task_id]
        games = len(wins) + unscored
        return (sum(wins) / games, (sum(wins) + unscored) / games) if games else None


class Pair(NamedTuple):
    """One task, as one replicate of each arm played it."""

    task: Outcome
    a: list[int]
    b: list[int]
    """The positions of each arm's games of the task: one for each repeat."""


@dataclass(frozen=True)
class Pairing:
    """Two arms, and the tasks that both finished."""

    a: Side
    b: Side
    pairs: list[Pair]
    gaps: list[Gap]
    """What the difference in wins can be, in each task that an arm has not wholly scored."""
    planned: list[Planned]
    """The tasks that both arms planned."""
    guide: Arm
    """The arm that has the tiers."""

    def estimator(self, confidence: float, weigh: Weighing = "classes") -> Estimator:
        """That of differences in wins, over the tiers that both arms planned."""
        present = {plan.tier for plan in self.planned}
        tiers = tuple(tier for tier in self.guide.tiers if tier in present)
        counted = counted_tiers(tiers, self.headline_tiers)
        return Estimator(confidence, True, 1, tiers, counted, weigh)

    @cached_property
    def headline_tiers(self) -> tuple[str, ...]:
        """Those of the game; or of a table with tiers of its own, those that both arms planned."""
        if not self.guide.free_tiers:
            return self.guide.headline_tiers
        return tuple(dict.fromkeys(plan.tier for plan in self.planned))

    def means(self, a: ByGame, b: ByGame) -> list[tuple[Outcome, float, float]]:
        """Each arm's mean over its repeats, for the pairs in which both have a value."""
        a, b = (np.asarray(own, float).tolist() for own in (a, b))
        rows = [(task, _mean(a, ours), _mean(b, theirs)) for task, ours, theirs in self.pairs]
        return [(task, x, y) for task, x, y in rows if x is not None and y is not None]

    def each_side(self, a: ByGame, b: ByGame) -> dict[str, Values]:
        """Those means, as the values of "a" and of "b"."""
        means = self.means(a, b)
        return {"a": [(task, x) for task, x, _ in means], "b": [(task, y) for task, _, y in means]}

    def differences(self, a: ByGame, b: ByGame) -> Values:
        """Each pair's mean of a minus its mean of b."""
        return [(task, x - y) for task, x, y in self.means(a, b)]

    @cached_property
    def wins(self) -> Values:
        return self.differences(self.a.wins, self.b.wins)


def pair(a: Side, b: Side, matched: bool = False) -> Pairing:
    """Pair the tasks that both arms finished.

    Each replicate of a meets each of b; or, if `matched`, only the one in the same position.
    """
    check_alike(a, b)
    guide = max(a.arm, b.arm, key=lambda arm: (arm.definition is not None, has_tiers(arm)))
    planned = _shared_plans(guide, b.arm if guide is a.arm else a.arm)
    classes = max(a, b, key=lambda side: (side.has_classes, side.arm is guide)).classes
    pairs = []
    gaps = []
    for ours, theirs, replicates in _meetings(a, b, matched):
        for task_id, plan in planned.items():
            task = Outcome(task_id, plan.tier, plan.family, classes[task_id], None, replicates)
            if task_id in a.plays[ours] and task_id in b.plays[theirs]:
                pairs.append(Pair(task, a.plays[ours][task_id], b.plays[theirs][task_id]))
            if (ours, task_id) in a.unscored or (theirs, task_id) in b.unscored:
                x = a.bounds(ours, task_id)
                y = b.bounds(theirs, task_id)
                if x and y:
                    gaps.append((task, x[0] - y[1], x[1] - y[0]))
    if not pairs:
        raise ZendoError(f"{_both(a, b)} finished no game with the same task id")
    return Pairing(a, b, pairs, gaps, list(planned.values()), guide)


def has_tiers(arm: Arm) -> bool:
    """False for an outcome table with no column of tiers."""
    return arm.tiers != (ONLY_TIER,)


def check_alike(a: Side, b: Side) -> None:
    """Refuse arms of different games, or in which one task id stands for different tasks."""
    ours, theirs = a.arm.known_game, b.arm.known_game
    if ours and theirs and ours.hash != theirs.hash:
        names = " and ".join(f"{quoted(each.name)} {each.hash[:8]}" for each in (ours, theirs))
        raise ZendoError(f"{_both(a, b)} played different games ({names}), and cannot be matched")
    tiered = has_tiers(a.arm) and has_tiers(b.arm)
    classes: dict[tuple[Side, str], str] = {}
    for task_id, x in a.tasks.items():
        if (y := b.tasks.get(task_id)) is None:
            continue
        # Tables may name classes differently, but must group the same games.
        same_class = not (a.has_classes and b.has_classes) or (
            classes.setdefault((a, x.rule_class), y.rule_class) == y.rule_class
            and classes.setdefault((b, y.rule_class), x.rule_class) == x.rule_class
        )
        if not same_class or (tiered and x.tier.casefold() != y.tier.casefold()):
            raise ZendoError(f"game {quoted(task_id)} has another tier or class in {_both(a, b)}")
        if x.family and y.family and x.family != y.family:
            raise ZendoError(f"game {quoted(task_id)} has another family in {_both(a, b)}")
        if a.starts and b.starts and a.starts[task_id] != b.starts[task_id]:
            raise ZendoError(
                f"{a.arm.games[x.task_id].place}: game {quoted(task_id)} "
                f"has another rule or other seeds at {b.arm.games[y.task_id].place}"
            )


def _shared_plans(guide: Arm, other: Arm) -> dict[str, Planned]:
    """The guide's plans, with the other's families if it has none."""
    families = {plan.task_id: plan.family for plan in other.planned.values()}
    return {
        plan.task_id: plan
        if plan.family
        else Planned(plan.task_id, plan.tier, families[plan.task_id], plan.tier_rank, 0)
        for plan in guide.planned.values()
        if plan.task_id in families
    }


def _meetings(a: Side, b: Side, matched: bool) -> list[tuple[tuple[str, ...], ...]]:
    """Which replicate of a meets which of b, and the replicates that their difference counts as."""
    if not matched:
        return [(x, y, x + y) for x, y in itertools.product(a.plays, b.plays)]
    if not a.arm.replicates or len(a.arm.replicates) != len(b.arm.replicates):
        raise ZendoError(
            f"to be matched, {_both(a, b)} must be groups of equally many replicates, not of "
            f"{len(a.plays)} and {len(b.plays)}"
        )
    return [(x, y, (f"{x[0]} minus {y[0]}",)) for x, y in zip(a.plays, b.plays, strict=True)]


def _mean(values: ByGame, positions: Sequence[int]) -> float | None:
    return mean([value for k in positions if not math.isnan(value := values[k])])


def _both(a: Side, b: Side) -> str:
    return f"{quoted(a.arm.name)} and {quoted(b.arm.name)}"


def _seeds(item: Item) -> set[bytes]:
    return {item.world.identity(scene) for scene, _ in item.seeds}
