"""Line two arms up task by task, whatever repeats and replicates each of them has."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from zbench.analysis.averaging import mean
from zbench.analysis.scores.estimator import Estimator, Gap, Values, Weighing, wins_of
from zbench.analysis.scores.scoring import FileDigest
from zbench.formats.played.arms import Arm, Outcome, one_arm
from zendo_core.errors import ZendoError, quoted
from zendo_core.game.setup import Item

if TYPE_CHECKING:
    from zbench.analysis.diagnosis.measurement import Measurement

PRIORS: tuple[Literal["language", "catalog"], ...] = ("language", "catalog")

ByGame = Sequence[float] | NDArray[Any]
"""A number for each finished game of an arm, in order. NaN is a game that has none."""

Pair = tuple[Outcome, list[int], list[int]]
"""A task, and the positions of its games in a replicate of each arm: one for each repeat."""


class Side:
    """An arm's finished games, found by task. It serves for any number of contrasts."""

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
        return self.arm.has_turns or any(task != own for task, own in self.classes.items())

    @cached_property
    def starts(self) -> dict[str, object]:
        """The hidden rule and the seeds of each finished task. An outcome table has none."""
        games = [self.arm.games[each.task_id] for each in self.tasks.values() if self.arm.has_turns]
        return {game.item.task_id: (game.hidden, _seeds(game.item)) for game in games}

    @cached_property
    def measured(self) -> dict[str, Measurement]:
        """Under each prior. Nothing is measured until it is needed."""
        from zbench.analysis.diagnosis.measurement import Measurement  # tables need no Numba

        table = self.arm.game_table().finished()
        return {prior: Measurement(table, prior) for prior in PRIORS}

    @cached_property
    def files(self) -> list[FileDigest]:
        return list(map(FileDigest.of, self.arm.paths))

    def bounds(self, replicates: tuple[str, ...], task_id: str) -> tuple[float, float] | None:
        """A task's mean with its unscored games all lost, and all won. None if none is planned."""
        wins = [self.wins[k] for k in self.plays[replicates].get(task_id, ())]
        unscored = self.unscored[replicates, task_id]
        games = len(wins) + unscored
        return (sum(wins) / games, (sum(wins) + unscored) / games) if games else None


@dataclass(frozen=True)
class Pairing:
    """Two arms, and the tasks that both finished."""

    a: Side
    b: Side
    pairs: list[Pair]
    gaps: list[Gap]
    """What the difference in wins can be, in each task that an arm has not wholly scored."""
    shared: Arm
    """An arm that has planned just the tasks that both arms did, and has played none."""
    estimator: Estimator
    """That of differences in wins."""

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


def pair(
    a: Side, b: Side, confidence: float = 0.95, weigh: Weighing = "classes", matched: bool = False
) -> Pairing:
    """Pair the tasks that both arms finished.

    Each replicate of a meets each of b; or, if `matched`, only the one in the same position.
    """
    check_alike(a, b)
    guide = max(a.arm, b.arm, key=lambda arm: (arm.has_turns, arm.has_tiers))
    shared = _shared(guide, b.arm if guide is a.arm else a.arm)
    classes = max(a, b, key=lambda side: (side.has_classes, side.arm is guide)).classes
    pairs = []
    gaps = []
    for ours, theirs, replicates in _meetings(a, b, matched):
        for task_id, plan in shared.planned.items():
            task = Outcome(task_id, plan.tier, plan.family, classes[task_id], None, replicates)
            if task_id in a.plays[ours] and task_id in b.plays[theirs]:
                pairs.append((task, a.plays[ours][task_id], b.plays[theirs][task_id]))
            if (ours, task_id) in a.unscored or (theirs, task_id) in b.unscored:
                x = a.bounds(ours, task_id)
                y = b.bounds(theirs, task_id)
                if x and y:
                    gaps.append((task, x[0] - y[1], x[1] - y[0]))
    if not pairs:
        raise ZendoError(f"{_both(a, b)} finished no game with the same task id")
    return Pairing(a, b, pairs, gaps, shared, Estimator.of(shared, confidence, True, weigh))


def check_alike(a: Side, b: Side) -> None:
    """Refuse arms of different games, or in which one task id stands for different tasks."""
    ours, theirs = a.arm.definition, b.arm.definition
    if ours and theirs and ours.hash != theirs.hash:
        names = " and ".join(f"{quoted(each.name)} {each.hash[:8]}" for each in (ours, theirs))
        raise ZendoError(f"{_both(a, b)} played different games ({names}), and cannot be matched")
    tiered = a.arm.has_tiers and b.arm.has_tiers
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


def _shared(guide: Arm, other: Arm) -> Arm:
    """The guide's tiers, and its families unless only the other has any."""
    families = {plan.task_id: plan.family for plan in other.planned.values()}
    planned = {
        plan.task_id: structs.replace(plan, family=plan.family or families[plan.task_id])
        for plan in guide.planned.values()
        if plan.task_id in families
    }
    return Arm("", planned=planned, definition=guide.definition, free_tiers=guide.free_tiers)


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
