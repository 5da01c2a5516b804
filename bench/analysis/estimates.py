"""The benchmark's design, as the statistics see it: families are strata, and classes clusters."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from zbench import stats
from zbench.formats.outcomes import Outcome
from zendo_core.errors import ZendoError
from zendo_core.worlds import HEADLINE_TIERS, TIERS

Values = Sequence[tuple[Outcome, float]]
"""A number for each of some games."""

BANDS: dict[str, Callable[[float], bool]] = {
    "w0=0": lambda w0: w0 == 0,
    "0<w0<0.5": lambda w0: 0 < w0 < 0.5,
    "w0>=0.5": lambda w0: w0 >= 0.5,
}


@dataclass(frozen=True)
class Figure:
    """An estimate, with what it rests on. Where it or its interval is None, `reason` says why."""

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
        i = interval
        return cls(i.estimate, i.ci, i.se, i.df, i.n_eff, i.method, i.reason, **counts)


@dataclass(frozen=True)
class Estimator:
    """Of win rates; or, if `paired`, of differences, whose intervals stop at `bound`."""

    confidence: float = 0.95
    paired: bool = False
    bound: float = math.inf

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise ZendoError(f"the confidence level lies between 0 and 1, not at {self.confidence}")

    def group(self, values: Values, items: int | None = None) -> Figure:
        """The figure of one tier or family."""
        if not values:
            return Figure(
                reason="no game is scored", items=items or 0, wins=None if self.paired else 0
            )
        estimate = _estimate(values)
        if self.paired:
            interval = stats.student_t(estimate, self.confidence, self.bound)
        else:
            interval = stats.korn_graubard(estimate, self.confidence)
        if estimate.se is None:
            interval = dataclasses.replace(interval, reason="one class gives no interval")
        return self._figure(interval, estimate, values, items)

    def headline(self, values: Values, items: int | None = None, partial: bool = False) -> Figure:
        """The mean over T2-T6; if `partial`, over those of them that have games."""
        values = [(game, value) for game, value in values if game.tier in HEADLINE_TIERS]
        tiers = {tier: _estimate(own) for tier, own in by_tier(values).items()}
        missing = [tier for tier in HEADLINE_TIERS if tier not in tiers]
        if missing and not (partial and tiers):
            reason = "no game is scored" + ("" if partial else f" in {', '.join(missing)}")
            return Figure(
                reason=reason, items=items or 0, scored=len(values), wins=self._wins(values)
            )
        estimate = stats.average(list(tiers.values()))
        if self.paired:
            interval = stats.student_t(estimate, self.confidence, self.bound)
        else:
            interval = stats.mover(list(tiers.values()), self.confidence)
        if lone := [tier for tier, own in tiers.items() if own.se is None]:
            interval = dataclasses.replace(
                interval, reason=f"one class gives no interval, in {', '.join(lone)}"
            )
        return self._figure(interval, estimate, values, items)

    def bands(self, values: Values, w0: dict[str, float]) -> dict[str, Figure]:
        return {
            name: self.headline(
                [each for each in values if holds(w0[each[0].task_id])], partial=True
            )
            for name, holds in BANDS.items()
        }

    def _figure(
        self, interval: stats.Interval, estimate: stats.Estimate, values: Values, items: int | None
    ) -> Figure:
        figure = Figure.of(
            interval, classes=estimate.clusters, items=items or len(values), scored=len(values)
        )
        return dataclasses.replace(figure, wins=self._wins(values))

    def _wins(self, values: Values) -> int | None:
        return None if self.paired else round(sum(value for _, value in values))


def by_tier(values: Values) -> dict[str, Values]:
    grouped = grouped_by(values, lambda game: game.tier)
    return {tier: grouped[tier] for tier in TIERS if tier in grouped}


def grouped_by(
    values: Iterable[tuple[Outcome, float]], key: Callable[[Outcome], str]
) -> dict[str, Values]:
    grouped: dict[str, list[tuple[Outcome, float]]] = {}
    for game, value in values:
        grouped.setdefault(key(game), []).append((game, value))
    return dict(grouped)


def _estimate(values: Values) -> stats.Estimate:
    return stats.clustered_mean(
        stats.Sample(game.family, game.rule_class, value) for game, value in values
    )
