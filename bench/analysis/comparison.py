"""Two arms, paired by game: how much better is a than b, and why."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from zbench import stats
from zbench.analysis.averaging import mean
from zbench.analysis.estimates import Estimator, Figure, Values, grouped_by
from zbench.analysis.scoring import FileDigest, family_figures, file_digests
from zbench.formats.arms import Arm, one_arm
from zbench.formats.outcomes import Outcome
from zbench.formats.records import differences
from zendo_core.errors import ZendoError, quoted
from zendo_core.game.setup import Item
from zendo_core.worlds import HEADLINE_TIERS

if TYPE_CHECKING:
    from zbench.analysis.facts import GameFacts

FEW_CLASSES = 10
"""With fewer classes that differ, or fewer that do not, the paired interval covers too seldom."""

MEASURES: dict[str, Callable[[GameFacts], float | None]] = {
    "experiments": lambda game: len(game.experiments),
    "bits": lambda game: math.fsum(each.bits for each in game.experiments),
    "bits_per_exp": lambda game: mean([each.bits for each in game.experiments]),
    "p_first": lambda game: game.submissions[0].p_ideal if game.submissions else None,
    "submissions": lambda game: len(game.submissions),
    "contradicting": lambda game: mean([not each.consistent for each in game.submissions]),
}
"""A game's value of each measure, or None where it has none."""


@dataclass(frozen=True)
class Measure:
    """A per-game measure: each arm's mean over the paired games, and their difference."""

    a: float | None
    b: float | None
    difference: Figure


@dataclass(frozen=True)
class Comparison:
    """a minus b. What needs turns is None if either arm is an outcome table."""

    arm: str
    a: str
    b: str
    confidence: float
    headline: Figure
    tiers: dict[str, Figure]
    families: dict[str, Figure]
    split: dict[str, Figure] | None
    """The headline as the sum of "evidence" and "use"."""
    w0: dict[str, Figure] | None
    hold_out: dict[str, Figure] | None
    """The difference in "seen" and in "held_out" families."""
    measures: dict[str, Measure] | None
    classes: int
    items: int
    scored: int
    unpaired: dict[str, int]
    """Games that only a, or only b, finished."""
    settings: dict[str, tuple[Any, Any]]
    """Those that differ."""
    warnings: list[str]
    verified: bool
    files: list[FileDigest]


def compare(
    a: Arm | Sequence[Arm],
    b: Arm | Sequence[Arm],
    *,
    confidence: float = 0.95,
    hold_out: Collection[str] = (),
) -> Comparison:
    """Pair the games that both arms finished. `hold_out` names families to report apart."""
    a, b = one_arm(a), one_arm(b)
    first, second = (
        {game.task_id: game for game in arm.outcomes() if game.win is not None} for arm in (a, b)
    )
    pairs = [(game, second[task_id]) for task_id, game in first.items() if task_id in second]
    _check_pairs(a, b, pairs)
    estimator = Estimator(confidence, paired=True, bound=1)
    wins = [(x if x.family else y, float(bool(x.win) - bool(y.win))) for x, y in pairs]
    shared = (a if pairs[0][0].family else b).where(
        lambda plan: plan.task_id in a.planned and plan.task_id in b.planned
    )
    headline = estimator.headline(
        wins, sum(plan.tier in HEADLINE_TIERS for plan in shared.planned.values())
    )
    split = bands = measures = None
    if not (a.table or b.table):
        from zbench.analysis.facts import measure  # loads Numba; tables need none

        ours, theirs = (measure([arm.games[game.task_id] for game, _ in wins]) for arm in (a, b))
        split = _split(wins, ours, theirs, confidence)
        bands = estimator.bands(wins, {task_id: facts.w0 for task_id, facts in ours.items()})
        measures = {
            name: _measure(
                zip(map(read, ours.values()), map(read, theirs.values()), strict=True), confidence
            )
            for name, read in MEASURES.items()
        }
    return Comparison(
        arm=f"{a.name} minus {b.name}",
        a=a.name,
        b=b.name,
        confidence=confidence,
        headline=headline,
        tiers={tier: estimator.group(own) for tier, own in estimator.by_tier(wins).items()},
        families=family_figures(shared, wins, estimator),
        split=split,
        w0=bands,
        hold_out=_held_out(shared, wins, hold_out, estimator) if hold_out else None,
        measures=measures,
        classes=len({game.rule_class for game, _ in wins}),
        items=len(shared.planned),
        scored=len(wins),
        unpaired={"a": len(first) - len(pairs), "b": len(second) - len(pairs)},
        settings=differences(a.settings, b.settings) if a.settings and b.settings else {},
        warnings=coverage_warnings(wins, headline),
        verified=a.verified and b.verified,
        files=file_digests(a) + file_digests(b),
    )


def _check_pairs(a: Arm, b: Arm, pairs: Sequence[tuple[Outcome, Outcome]]) -> None:
    if not pairs:
        raise ZendoError(
            f"{quoted(a.name)} and {quoted(b.name)} finished no game with the same task id"
        )
    classes: dict[tuple[bool, str], str] = {}
    for x, y in pairs:
        # Tables may name classes differently, but must group the same games.
        same_class = (
            classes.setdefault((True, x.rule_class), y.rule_class) == y.rule_class
            and classes.setdefault((False, y.rule_class), x.rule_class) == x.rule_class
        )
        if x.tier != y.tier or not same_class:
            raise ZendoError(f"game {quoted(x.task_id)} has another tier or class in each arm")
        if x.family and y.family and x.family != y.family:
            raise ZendoError(f"game {quoted(x.task_id)} has another family in each arm")
        if a.games and b.games:
            ours, theirs = a.games[x.task_id], b.games[x.task_id]
            if ours.hidden != theirs.hidden or _seeds(ours.item) != _seeds(theirs.item):
                raise ZendoError(
                    f"{ours.place}: game {quoted(x.task_id)} "
                    f"has another rule or other seeds at {theirs.place}"
                )


def _seeds(item: Item) -> set[bytes]:
    return {item.world.identity(scene) for scene, _ in item.seeds}


def _split(
    wins: Values, ours: dict[str, GameFacts], theirs: dict[str, GameFacts], confidence: float
) -> dict[str, Figure]:
    evidence = [
        (game, _gathered(ours[game.task_id]) - _gathered(theirs[game.task_id])) for game, _ in wins
    ]
    use = [
        (game, win - gathered) for (game, win), (_, gathered) in zip(wins, evidence, strict=True)
    ]
    return {
        "evidence": Estimator(confidence, paired=True, bound=1).headline(evidence),
        "use": Estimator(confidence, paired=True, bound=2).headline(use),
    }


def _gathered(game: GameFacts) -> float:
    return game.submissions[-1].p_ideal if game.submissions else game.p_end


def _measure(values: Iterable[tuple[float | None, float | None]], confidence: float) -> Measure:
    pairs = [(x, y) for x, y in values if x is not None and y is not None]
    a, b = [x for x, _ in pairs], [y for _, y in pairs]
    return Measure(
        mean(a), mean(b), Figure.of(stats.paired_t(a, b, confidence), items=len(a), scored=len(a))
    )


def _held_out(
    arm: Arm, wins: Values, families: Collection[str], estimator: Estimator
) -> dict[str, Figure]:
    known = {plan.family.lower() for plan in arm.planned.values()}
    held = {
        part.strip()
        for name in map(str.lower, families)
        for part in ([name] if name in known else name.split(","))
    }
    if unknown := held - known:
        raise ZendoError(f"the arms share no game of the family {quoted(min(unknown))}")
    groups = grouped_by(wins, lambda game: "held_out" if game.family.lower() in held else "seen")
    return {
        name: estimator.headline(groups.get(name, ()), partial=True)
        for name in ("seen", "held_out")
    }


def coverage_warnings(wins: Values, headline: Figure) -> list[str]:
    """Why the paired interval of these win differences is absent, or not to be trusted."""
    if headline.se == 0:
        return ["The win differences have zero variance, so the headline has no interval."]
    if headline.ci is None:
        return []
    classes = grouped_by(
        (each for each in wins if each[0].tier in HEADLINE_TIERS), lambda game: game.rule_class
    )
    means = [mean([value for _, value in own]) for own in classes.values()]
    differing = len(means) - means.count(0)
    if differing < FEW_CLASSES:
        cause = f"Only {differing} of {len(means)} classes differ"
    elif len(means) - max(means.count(1), means.count(-1)) < FEW_CLASSES:
        cause = f"Nearly all classes differ ({differing} of {len(means)})"
    else:
        return []
    return [f"{cause}, so the paired interval may cover less often than it states."]
