"""How many games a difference needs, and which difference a design can detect."""

import bisect
import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import zbench
from zbench import stats
from zbench.analysis.scores.comparison import why_no_verdict
from zbench.analysis.scores.costs import cost_of
from zbench.analysis.scores.estimator import counted_tiers
from zbench.analysis.scores.pairing import Pairing, Side, pair
from zbench.arguments import plain_arguments
from zbench.formats.played.arms import Arm, one_arm
from zbench.formats.played.spending import known_sum
from zbench.stats.checks import tail
from zbench.stats.power import mean_repeats
from zbench.stats.significance import threshold
from zendo_core.definitions import GameDefinition
from zendo_core.errors import ZendoError, quoted
from zendo_core.game.setup import Item

Lever = Literal["classes", "items", "repeats"]

DEFAULT_CORRELATION = 0.5
_FAR = 0.2
"""Pilots whose own difference is further than this from the one asked about get a warning."""
_MOST = 10**9
"""As good as endlessly many classes, items or repeats."""
_FIELDS: dict[Lever, str] = {"classes": "clusters", "items": "items", "repeats": "repeats"}


@dataclass(frozen=True)
class Plan:
    """A design for the headline tiers, and what it gives and takes.

    Attributes:
        classes: The number of classes.
        items: The mean number of items in a class.
        repeats: How often each item is played.
        games: The number of games of one arm.
        power: The chance that the paired interval excludes 0.
        at_best: Whether that is an upper bound, as the benefit of items or repeats is unmeasured.
        tokens: Those of both arms together, or None unless both pilots recorded them.
        hours: Likewise.
    """

    classes: int
    items: float
    repeats: int
    games: int
    power: float
    at_best: bool
    tokens: float | None
    hours: float | None


@dataclass(frozen=True)
class Remedy:
    """What changing one number of the design can do."""

    plan: Plan | None
    """The smallest that reaches the target, or None if no number is enough."""
    ceiling: float
    """The power that endlessly many would give."""


@dataclass(frozen=True, repr=False)
class Power:
    """What a design can detect, and which designs would be enough.

    Attributes:
        arm: Where the variances come from, in words.
        confidence: The level of the interval.
        difference: The true difference that is supposed.
        target: The power that counts as enough.
        design: The design that was asked about, with its power.
        detectable: The smallest difference that it finds with the target's power, if there is one.
        needed: What changing only the "classes", the "items" or the "repeats" can do.
        variances: The sources of noise.
        warnings: Why the pilots' own interval is not to be trusted.
        most_classes: How many classes the game has room for, if its tiers keep the design's shares
            of them. None if no game is known.
    """

    arm: str
    confidence: float
    difference: float
    target: float
    design: Plan
    detectable: float | None
    needed: dict[Lever, Remedy]
    variances: stats.Variances
    warnings: list[str]
    most_classes: int | None = None

    def __repr__(self) -> str:
        chance = f"{self.design.power:.0%} for {self.difference:+g}"
        return f"<Power {self.arm!r}: {chance} with {self.design.games:,} games an arm>"

    def plans(self) -> dict[str, Plan]:
        """The design that was asked about, and those that would be enough, by name."""
        enough = {f"by {lever}": own.plan for lever, own in self.needed.items() if own.plan}
        return {"this design": self.design, **enough}


@dataclass(frozen=True)
class _Basis:
    """What predictions start from."""

    name: str
    known: stats.Design
    """The design that the variances are known for, such as the pilots' own."""
    variances: Callable[[float], stats.Variances]
    """At a true difference."""
    room: tuple[float, float] = (-1, 1)
    """The differences that are possible."""
    tokens: float | None = None
    seconds: float | None = None
    """Like `tokens`, for one game of each arm."""
    warnings: Sequence[str] = ()
    most_classes: int | None = None

    def plan(self, design: stats.Design, difference: float, confidence: float) -> Plan:
        """The power is that of Student's t, less what `compare`'s sign-flip test costs.

        That test cannot reject with very few classes, and otherwise needs about one more win. Games
        that always end alike count as one.
        """
        variances = self.variances(difference)
        distinct = design.clusters * (design.items if variances.item else 1)
        left = max(0, abs(difference) - 1 / (design.size if variances.repeat else distinct))
        can_reject = 0.5**design.clusters < tail(confidence)
        more_items = design.items > self.known.items and not variances.knows_items
        more_repeats = design.repeats > self.known.repeats and not variances.knows_repeats
        return Plan(
            classes=design.clusters,
            items=design.items,
            repeats=design.repeats,
            games=design.size,
            power=stats.paired_power(variances, design, left, confidence) if can_reject else 0.0,
            at_best=more_items or more_repeats,
            tokens=None if self.tokens is None else self.tokens * design.size,
            hours=None if self.seconds is None else self.seconds * design.size / 3600,
        )


@plain_arguments
def power(
    a: Arm | Sequence[Arm] | None = None,
    b: Arm | Sequence[Arm] | None = None,
    *,
    difference: float = 0.05,
    rate: float | None = None,
    correlation: float | None = None,
    games: Sequence[Item] | None = None,
    classes: int | None = None,
    items: float | None = None,
    repeats: int | None = None,
    target: float = 0.8,
    confidence: float = 0.95,
) -> Power:
    """Predict the chance that `compare`'s interval excludes 0, and how many games would be enough.

    Give either two pilot arms, or a `rate`.

    Args:
        a: One pilot arm.
        b: The other.
        difference: The true difference of the headline; 0.05 is 5 points.
        rate: The win rate of the arm to beat. The other wins `rate + difference`.
        correlation: With `rate`, that of an arm's games within a class. It is 0.5 if not given.
        games: The items that the study would play. By default they are the pilots' own, or with
            `rate` those of dev.
        classes: The classes in the headline tiers, in place of the pilot's or those of `games`.
        items: The items in a class, likewise.
        repeats: How often each item is played, likewise.
        target: The power that counts as enough.
        confidence: The level of the interval.

    Returns:
        The design's power, the difference that it can detect, and the designs that would be enough.

    Raises:
        ZendoError: The arguments mix the two ways or are out of range, or the pilots give no
            interval.

    Example:
        >>> import zbench
        >>> plan = zbench.power(rate=0.3, difference=0.05, classes=200, items=2)
        >>> round(plan.design.power, 2), plan.needed["repeats"].plan
        (0.21, None)
    """
    if not 0 < abs(difference) < 1:
        raise ZendoError(f"a difference is a share, such as 0.05 for 5 points, not {difference:g}")
    try:
        if not 2 * tail(confidence) < target < 1:
            raise ZendoError(f"the power lies between {1 - confidence:.3g} and 1, not {target:g}")
        if rate is not None and games is None and classes is None:
            games = zbench.manifest().items  # only now is Numba loaded
        sizes, study = ({}, None) if games is None else _design_of(games)
        if a is not None and b is not None and rate is None and correlation is None:
            basis = _from_pilots(one_arm(a), one_arm(b), difference, sizes)
        elif a is None and b is None and rate is not None:
            stated = DEFAULT_CORRELATION if correlation is None else correlation
            basis = _from_rate(rate, stated, sizes, games[0].definition if games else None)
        else:
            raise ZendoError("give either two pilot arms, or a rate with its correlation")
        changes = {"clusters": classes, "items": items, "repeats": repeats}
        given = {name: value for name, value in changes.items() if value is not None}
        design = dataclasses.replace(study or basis.known, **given)  # type: ignore[arg-type]
        return _predict(basis, design, difference, target, confidence)
    except ZendoError:
        raise
    except ValueError as error:
        raise ZendoError(str(error).replace("clusters", "classes")) from None


def _predict(
    basis: _Basis, design: stats.Design, difference: float, target: float, confidence: float
) -> Power:
    if not basis.room[0] <= round(difference, 12) <= basis.room[1]:
        raise ZendoError(f"the rate plus {difference:+g} does not lie between 0 and 1")
    variances = basis.variances(difference)
    if design.clusters < 2 * variances.parts:
        raise ZendoError(f"an interval needs 2 classes a tier, so at least {2 * variances.parts}")

    def remedy(field: str) -> Remedy:
        def plan(count: int) -> Plan:
            return basis.plan(dataclasses.replace(design, **{field: count}), difference, confidence)

        least = bisect.bisect_left(range(_MOST), True, 1, key=lambda n: plan(n).power >= target)
        ceiling = plan(_MOST).power
        return Remedy(plan(least) if ceiling >= target else None, ceiling)

    def is_detected(size: float) -> bool:
        return basis.plan(design, math.copysign(size, difference), confidence).power >= target

    # At the very limit an arm may have no variance, and so no interval.
    largest = abs(basis.room[difference > 0]) * (1 - 1e-9)
    return Power(
        arm=basis.name,
        confidence=confidence,
        difference=difference,
        target=target,
        design=basis.plan(design, difference, confidence),
        detectable=math.copysign(threshold(is_detected, 0, largest), difference)
        if is_detected(largest)
        else None,
        needed={lever: remedy(field) for lever, field in _FIELDS.items()},
        variances=variances,
        warnings=list(basis.warnings),
        most_classes=basis.most_classes,
    )


def _from_rate(
    rate: float, correlation: float, sizes: Mapping[str, int], game: GameDefinition | None
) -> _Basis:
    return _Basis(
        name=f"a win rate of {100 * rate:g}%, with a correlation of {correlation:g} within a class",
        known=stats.Design(clusters=2),
        variances=lambda difference: stats.Variances.from_rates(
            min(max(rate + difference, 0), 1), rate, correlation, list(sizes.values()) or [2]
        ),
        room=(-rate, round(1 - rate, 12)),
        most_classes=_most_classes(game, sizes) if game else None,
    )


def _most_classes(game: GameDefinition, sizes: Mapping[str, int]) -> int:
    """The size of the design with these shares at which one tier has no class left."""
    from zendo_core import catalog

    worlds = {game.world_of(tier) for tier in sizes}
    have = Counter(each.tier for world in worlds for each in catalog(world))
    return min(have[tier] * sum(sizes.values()) // size for tier, size in sizes.items())


def _design_of(games: Sequence[Item]) -> tuple[dict[str, int], stats.Design]:
    """The classes in each tier that counts, and the design as a whole."""
    if not games:
        raise ZendoError("a design needs games")
    planned = dict.fromkeys(item.tier for item in games)
    tiers = counted_tiers(planned, games[0].definition.headline_tiers)
    sizes = {tier: len({item.rule for item in games if item.tier == tier}) for tier in tiers}
    if few := [tier for tier, size in sizes.items() if size < 2]:
        raise ZendoError(f"the headline's interval needs at least 2 classes in {', '.join(few)}")
    classes = sum(sizes.values())
    return sizes, stats.Design(classes, sum(item.tier in sizes for item in games) / classes)


def _from_pilots(a: Arm, b: Arm, difference: float, sizes: Mapping[str, int]) -> _Basis:
    """`sizes` has the study's classes in each tier. If it is empty, they are the pilots' own."""
    if groups := [arm.name for arm in (a, b) if arm.replicates]:
        raise ZendoError(f"{quoted(groups[0])} is a group; take one of its replicates as a pilot")
    pairing = pair(Side(a), Side(b))
    tiers = pairing.estimator.averaged_tiers(pairing.wins)
    if not set(sizes) <= set(tiers):
        raise ZendoError("the pilots lack some tiers of these games; give numbers of classes")
    estimator = dataclasses.replace(pairing.estimator, headline_tiers=tuple(sizes) or tiers)
    headline = estimator.headline(pairing.wins, pairing.gaps)
    if headline.ci is None:
        raise ZendoError(f"these pilots predict nothing: {headline.reason}; state a rate instead")
    parts = _pilot_items(pairing, estimator.headline_tiers)
    # Rounded down, except that a few unfinished games do not cost a whole repeat.
    repeats = math.floor(mean_repeats(itertools.chain(*parts.values())) + 0.2)
    variances = stats.Variances.from_pilot(list(parts.values()), list(sizes.values()) or None)
    sizes = sizes or {tier: len({item.cluster for item in own}) for tier, own in parts.items()}
    game = pairing.shared.definition
    tokens, seconds = _per_game(a, b) if a.has_turns and b.has_turns else (None, None)
    warnings = why_no_verdict(headline)
    if abs((gap := abs(headline.estimate or 0)) - abs(difference)) > _FAR:
        warnings.append(f"They differ by {100 * gap:.0f} points, so a study's noise may differ.")
    return _Basis(
        name=f"the pilots {a.name} and {b.name}",
        known=stats.Design(headline.classes, headline.scored / headline.classes, repeats),
        variances=lambda difference: variances,
        tokens=tokens,
        seconds=seconds,
        warnings=warnings,
        most_classes=_most_classes(game, sizes) if game else None,
    )


def _pilot_items(pairing: Pairing, tiers: Sequence[str]) -> dict[str, list[stats.PilotItem]]:
    parts: dict[str, list[stats.PilotItem]] = {tier: [] for tier in tiers}
    for task, ours, theirs in pairing.pairs:
        if task.tier in parts:
            wins_a = [pairing.a.wins[k] for k in ours]
            wins_b = [pairing.b.wins[k] for k in theirs]
            parts[task.tier].append(stats.PilotItem(task.family, task.rule_class, wins_a, wins_b))
    return parts


def _per_game(a: Arm, b: Arm) -> tuple[float | None, float | None]:
    """The tokens and the seconds of one game of each arm, if both arms recorded them."""
    costs = cost_of(a), cost_of(b)
    tokens = [each.per_game for cost in costs for each in (cost.prompt_tokens, cost.output_tokens)]
    return known_sum(tokens), known_sum(cost.elapsed_seconds.per_game for cost in costs)
