"""The benchmark's design, as the statistics see it: families are strata, and classes clusters."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple, TypeVar

from zbench import stats
from zbench.analysis.averaging import mean
from zbench.formats.arms import Arm
from zbench.formats.outcomes import Outcome
from zendo_core.definitions import STANDARD
from zendo_core.errors import ZendoError

Values = Sequence[tuple[Outcome, float]]
"""A number for each of some games."""

Key = TypeVar("Key", bound=Hashable)

BANDS: dict[str, Callable[[float], bool]] = {
    "w0=0": lambda w0: w0 == 0,
    "0<w0<0.5": lambda w0: 0 < w0 < 0.5,
    "w0>=0.5": lambda w0: w0 >= 0.5,
}


@dataclass(frozen=True)
class Figure:
    """An estimate, with what it rests on.

    Attributes:
        estimate: The win rate or the difference, as a share.
        ci: Its interval's lower and upper limit.
        se: Its standard error.
        df: The degrees of freedom of `se`.
        n_eff: The effective number of games, where the method has one.
        ci_method: The name of the interval's method.
        reason: Why the estimate or the interval is None.
        classes: The number of classes that it rests on.
        items: The number of games planned.
        scored: The number of games that it rests on.
        wins: How many of those were won. A difference has None.

    Example:
        >>> Figure(0.25, (0.125, 0.5)).text()
        '0.250 [0.125, 0.500]'
    """

    estimate: float | None = None
    ci: tuple[float, float] | None = None
    se: float | None = None
    df: float | None = None
    n_eff: float | None = None
    ci_method: str | None = None
    reason: str | None = None
    classes: int = 0
    items: int = 0
    scored: int = 0
    wins: int | None = None

    @classmethod
    def of(cls, interval: stats.Interval, **counts: int) -> Figure:
        """The interval, with counts such as `classes` and `scored`."""
        return cls(
            estimate=interval.estimate,
            ci=interval.ci,
            se=interval.se,
            df=interval.df,
            n_eff=interval.n_eff,
            ci_method=interval.method,
            reason=interval.reason,
            **counts,
        )

    def text(self, style: str = ".3f") -> str:
        """As "0.191 [0.114, 0.348]"."""
        if self.estimate is None:
            return "none"
        limits = f" [{self.ci[0]:{style}}, {self.ci[1]:{style}}]" if self.ci else ""
        return f"{self.estimate:{style}}{limits}"


class _Parts(NamedTuple):
    """All that an interval needs."""

    tiers: dict[str, stats.Estimate]
    overall: stats.Estimate
    spreads: list[stats.Estimate]
    """For each group of replicates, the mean of its members' own estimates."""


@dataclass(frozen=True)
class Estimator:
    """Of win rates; or, if `paired`, of differences, whose intervals stop at `bound`.

    Where the games name their replicates, every interval counts the noise between those.
    """

    confidence: float = 0.95
    paired: bool = False
    bound: float = math.inf
    tiers: tuple[str, ...] = STANDARD.tiers
    headline_tiers: tuple[str, ...] = STANDARD.headline_tiers

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise ZendoError(f"the confidence level lies between 0 and 1, not at {self.confidence}")
        object.__setattr__(self, "confidence", float(self.confidence))

    @classmethod
    def of(
        cls, arm: Arm, confidence: float = 0.95, paired: bool = False, bound: float = math.inf
    ) -> Estimator:
        """The estimator with an arm's own tiers."""
        return cls(confidence, paired, bound, arm.tiers, arm.headline_tiers)

    def by_tier(self, values: Values) -> dict[str, Values]:
        """The values of each tier that has any, in the order of `tiers`."""
        grouped = grouped_by(values, lambda game: game.tier)
        return {tier: grouped[tier] for tier in self.tiers if tier in grouped}

    def in_headline(self, values: Values) -> Values:
        """The values of the headline's tiers."""
        return [(game, value) for game, value in values if game.tier in self.headline_tiers]

    def group(self, values: Values, items: int | None = None) -> Figure:
        """The figure of one tier or family. `items` is the number of games planned."""
        if not values:
            return self._withheld("no game is scored", values, items)
        parts = _parts(values)
        if self.paired:
            interval = stats.student_t(parts.overall, self.confidence, self.bound)
        else:
            interval = stats.korn_graubard(parts.overall, self.confidence)
        if parts.overall.se is None:
            interval = dataclasses.replace(interval, reason="one class gives no interval")
        return self._figure(interval, parts, values, items)

    def headline(self, values: Values, items: int | None = None, partial: bool = False) -> Figure:
        """The mean over the headline tiers; if `partial`, over those of them that have games."""
        return self._headline(values, items, partial)[0]

    def tested_headline(
        self, values: Values, items: int | None = None
    ) -> tuple[Figure, float | None]:
        """A paired headline, and its p-value against no difference if it has an interval."""
        figure, parts = self._headline(values, items, partial=False)
        return figure, stats.p_value(parts.overall, parts.spreads) if parts else None

    def each_replicate(self, values: Values) -> dict[str, Figure]:
        """Each replicate's own headline. In a difference, it meets the whole of the other arm."""
        own: dict[tuple[int, str], list[tuple[Outcome, float]]] = {}
        for game, value in values:
            for group, name in enumerate(game.replicates):
                others = game.replicates[:group] + game.replicates[group + 1 :]
                own.setdefault((group, name), []).append((game._replace(replicates=others), value))
        return {
            name: self.headline(own[group, name]) for group, name in sorted(own, key=itemgetter(0))
        }

    def bands(self, values: Values, w0: Mapping[str, float]) -> dict[str, Figure]:
        """The headline within each band of w0, which is keyed as the games are."""
        return {
            name: self.headline(
                [(game, value) for game, value in values if holds(w0[game.task_id])], partial=True
            )
            for name, holds in BANDS.items()
        }

    def _headline(
        self, values: Values, items: int | None, partial: bool
    ) -> tuple[Figure, _Parts | None]:
        values = self.in_headline(values)
        if reason := self._why_no_headline(values, partial):
            return self._withheld(reason, values, items), None
        parts = _parts(values)
        if self.paired:
            interval = stats.student_t(parts.overall, self.confidence, self.bound)
        else:
            interval = stats.mover(list(parts.tiers.values()), self.confidence)
        if lone := [tier for tier in self.by_tier(values) if parts.tiers[tier].se is None]:
            reason = f"one class gives no interval, in {', '.join(lone)}"
            interval = dataclasses.replace(interval, reason=reason)
        return self._figure(interval, parts, values, items), parts

    def _why_no_headline(self, values: Values, partial: bool) -> str | None:
        if not self.headline_tiers or (partial and not values):
            return "no game is scored"
        if partial:
            return None
        cells = grouped_by(values, lambda game: game.replicates) or {(): ()}
        for replicates, own in cells.items():
            present = {game.tier for game, _ in own}
            if missing := [tier for tier in self.headline_tiers if tier not in present]:
                whose = f" of {' against '.join(replicates)}" if replicates else ""
                return f"no game{whose} is scored in {', '.join(missing)}"
        return None

    def _figure(
        self, interval: stats.Interval, parts: _Parts, values: Values, items: int | None
    ) -> Figure:
        if parts.spreads:
            limits = (-self.bound, self.bound) if self.paired else (0, 1)
            interval = _moved(interval, parts.overall.value)
            interval = stats.replicated(interval, parts.spreads, self.confidence, limits)
        scored = _count(values)
        figure = Figure.of(
            interval, classes=parts.overall.clusters, items=items or scored, scored=scored
        )
        return dataclasses.replace(figure, wins=self._wins(values))

    def _withheld(self, reason: str, values: Values, items: int | None) -> Figure:
        wins = self._wins(values)
        return Figure(reason=reason, items=items or 0, scored=_count(values), wins=wins)

    def _wins(self, values: Values) -> int | None:
        return None if self.paired else round(sum(value for _, value in values))


def grouped_by(
    values: Iterable[tuple[Outcome, float]], key: Callable[[Outcome], Key]
) -> dict[Key, Values]:
    """The values by their games' keys, in the order of first appearance."""
    grouped: dict[Key, list[tuple[Outcome, float]]] = {}
    for game, value in values:
        grouped.setdefault(key(game), []).append((game, value))
    return dict(grouped)


def _moved(interval: stats.Interval, centre: float) -> stats.Interval:
    """The interval around another estimate."""
    if interval.estimate is None or interval.ci is None:
        return dataclasses.replace(interval, estimate=centre)
    low, high = (limit - interval.estimate + centre for limit in interval.ci)
    return dataclasses.replace(interval, estimate=centre, ci=(low, high))


def _count(values: Values) -> int:
    """A paired game has a value for each pair of replicates, and still counts once."""
    return len({game.task_id for game, _ in values})


def _parts(values: Values) -> _Parts:
    tiers = _tier_estimates(values)
    overall = _average(tiers)
    groups = len(values[0][0].replicates)
    if not groups:
        return _Parts(tiers, overall, [])
    cells = {
        replicates: _average(_tier_estimates(own)).value
        for replicates, own in grouped_by(values, lambda game: game.replicates).items()
    }
    spreads = [_spread(cells, group) for group in range(groups)]
    # Each replicate has the same weight, however many games it played.
    return _Parts(tiers, dataclasses.replace(overall, value=spreads[0].value), spreads)


def _spread(cells: Mapping[tuple[str, ...], float], group: int) -> stats.Estimate:
    members: dict[str, list[float]] = {}
    for replicates, value in cells.items():
        members.setdefault(replicates[group], []).append(value)
    return stats.mean(mean(own) or 0.0 for own in members.values())


def _tier_estimates(values: Values) -> dict[str, stats.Estimate]:
    return {
        tier: stats.clustered_mean(
            stats.Sample(game.family, game.rule_class, value) for game, value in own
        )
        for tier, own in grouped_by(values, lambda game: game.tier).items()
    }


def _average(tiers: Mapping[str, stats.Estimate]) -> stats.Estimate:
    estimates = list(tiers.values())
    return estimates[0] if len(estimates) == 1 else stats.average(estimates)
