"""The chance that a paired interval excludes 0, for items in clusters that may be repeated."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy import special

from zbench.stats import checks
from zbench.stats.clustered import Sample, average, clustered_mean, satterthwaite
from zbench.stats.intervals import critical, whole_df

_CERTAIN = 8
"""With a shift of so many times the critical value and one, the power is 1 to rounding."""


@dataclass(frozen=True)
class Design:
    """How much each of two arms observes.

    Attributes:
        clusters: The number of independent clusters.
        items: The mean number of items in a cluster.
        repeats: How often each item is observed.
    """

    clusters: int
    items: float = 1
    repeats: int = 1

    def __post_init__(self) -> None:
        vars(self).update(
            clusters=checks.whole(self.clusters, "clusters"),
            items=checks.real(self.items, "items", least=1),
            repeats=checks.whole(self.repeats, "repeats"),
        )

    @property
    def size(self) -> int:
        """The number of observations of one arm."""
        return round(self.clusters * self.items) * self.repeats


class PilotItem(NamedTuple):
    """One item of a pilot study, with each arm's value in each of its repeats."""

    stratum: str
    cluster: str
    a: Sequence[float]
    b: Sequence[float]

    @property
    def difference(self) -> float:
        """The mean of a minus that of b."""
        return fmean(self.a) - fmean(self.b)


@dataclass(frozen=True)
class Variances:
    """Where the variance of a paired difference arises. Make one `from_rates` or `from_pilot`.

    The estimate's variance is (cluster + item / items + repeat / (items * repeats)) / clusters.
    Variance whose source is unknown is put where more observations would remove it, so the power
    of a design with more items or repeats is then an upper bound.

    Attributes:
        cluster: Between clusters.
        item: Between the items of a cluster.
        repeat: Between the repeats of an item.
        parts: The number of equally weighted parts, which keep their shares of the clusters.
        df_share: The degrees of freedom, as a share of clusters minus parts.
        knows_items: Whether `cluster` could be told from the other two.
        knows_repeats: Whether `repeat` could be told from the other two.
    """

    cluster: float
    item: float
    repeat: float
    parts: int = 1
    df_share: float = 1
    knows_items: bool = True
    knows_repeats: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", checks.whole(self.parts, "parts"))
        for name in ("cluster", "item", "repeat", "df_share"):
            object.__setattr__(self, name, checks.real(getattr(self, name), name, least=0))

    @classmethod
    def from_rates(
        cls, a: float, b: float, correlation: float, parts: Sequence[int] = (2,)
    ) -> Variances:
        """Take two arms of wins and losses to be independent.

        Arms that find the same items hard have a smaller variance, so this is on the safe side.

        Args:
            a: One arm's win rate.
            b: The other's.
            correlation: That of two of an arm's results within a cluster.
            parts: The clusters in each part, if the estimate is an `average` of several.

        Raises:
            ValueError: A rate or the correlation is not from 0 to 1, or a part has one cluster.
        """
        rates = [checks.share(rate, "a win rate") for rate in (a, b)]
        correlation = checks.share(correlation, "the correlation")
        sizes = [checks.whole(size, "the number of clusters in a part", 2) for size in parts]
        se, df = satterthwaite([(1 / size / len(sizes) ** 2, size - 1) for size in sizes])
        if df is None:
            raise ValueError("a design has at least one part")
        total = math.fsum(rate * (1 - rate) for rate in rates) * se**2 * sum(sizes)
        within = (1 - correlation) * total
        df_share = df / (sum(sizes) - len(sizes))
        return cls(correlation * total, 0, within, len(sizes), df_share, knows_repeats=False)

    @classmethod
    def from_pilot(
        cls, parts: Sequence[Sequence[PilotItem]], planned: Sequence[int] | None = None
    ) -> Variances:
        """Split the squared standard error of a pilot's difference by its sources.

        Args:
            parts: The items of each part; the estimate is the `average` of the parts.
            planned: The clusters in each part of the study, if its shares are not the pilot's.

        Raises:
            ValueError: A part has fewer than two clusters, or the differences do not vary.
        """
        means = [
            clustered_mean(Sample(item.stratum, item.cluster, item.difference) for item in part)
            for part in parts
        ]
        variances = [(mean.se or 0) ** 2 for mean in means]
        sources = list(map(_sources, parts, variances))
        overall = average(means)
        if overall.se is None or overall.df is None:
            cause = "a single cluster" if overall.se is None else "no variance"
            raise ValueError(f"a pilot with {cause} predicts nothing")
        own = [mean.clusters for mean in means]
        sizes = [checks.whole(n, "the number of clusters in a part", 2) for n in planned or own]
        # A part with a smaller share of the study than of the pilot adds that much more variance.
        weights = [
            (before / sum(own)) / (after / sum(sizes)) / len(parts) ** 2
            for before, after in zip(own, sizes, strict=True)
        ]

        def weighted(variances: Iterable[float]) -> list[float]:
            return [weight * each for weight, each in zip(weights, variances, strict=True)]

        terms = weighted(variances)
        _, df = satterthwaite(list(zip(terms, (size - 1 for size in sizes), strict=True)))
        total = math.fsum(terms)
        within = min(total, math.fsum(weighted(each.within for each in sources)))
        repeat = min(within, math.fsum(weighted(each.repeat for each in sources)))
        return cls(
            cluster=(total - within) * overall.clusters,
            item=(within - repeat) * overall.size,
            repeat=repeat * overall.size * mean_repeats(item for part in parts for item in part),
            parts=len(parts),
            df_share=overall.df / (sum(own) - len(parts))
            if planned is None or df is None
            else df / (sum(sizes) - len(parts)),
            knows_items=all(each.knows_items for each in sources),
            knows_repeats=all(each.knows_repeats for each in sources),
        )


def paired_power(
    variances: Variances, design: Design, difference: float, confidence: float = 0.95
) -> float:
    """The chance that Student's interval of a paired difference excludes 0.

    Args:
        variances: The sources of noise.
        design: The size of the study.
        difference: The true difference.
        confidence: The interval's level.

    Returns:
        The power, by the noncentral t distribution. It is 0 if there would be no interval.

    Raises:
        ValueError: The difference is not a finite number, or the level is not between 0 and 1.

    Example:
        >>> noise = Variances.from_rates(0.35, 0.3, correlation=0.5)
        >>> round(paired_power(noise, Design(clusters=1000, items=2), 0.05), 2)
        0.79
    """
    distance = abs(checks.real(difference, "the difference"))
    df = whole_df(max(1, variances.df_share * (design.clusters - variances.parts)))
    reach = critical(df, confidence)
    within = variances.item + variances.repeat / design.repeats
    variance = (variances.cluster + within / design.items) / design.clusters
    if design.clusters < 2 * variances.parts or variance <= 0:
        return 0.0
    shift = distance / math.sqrt(variance)
    if shift > _CERTAIN * (1 + reach):
        return 1.0
    # Far out in a tail, the distribution function is NaN where it should be 0.
    below, far_below = np.nan_to_num(special.nctdtr(df, shift, [reach, -reach]))
    return float(1 - below + far_below)


def mean_repeats(items: Iterable[PilotItem]) -> float:
    """The harmonic mean over items and arms, which is what the variance depends on."""
    return 1 / fmean([1 / len(values) for item in items for values in (item.a, item.b)])


class _Sources(NamedTuple):
    """What the noise within clusters, and that between repeats, add to the variance of a mean."""

    within: float
    repeat: float
    knows_items: bool
    knows_repeats: bool


def _sources(part: Sequence[PilotItem], variance: float) -> _Sources:
    """If no cluster has two items, all the `variance` of the part's mean counts as within."""
    clusters: dict[tuple[str, str], list[PilotItem]] = {}
    for item in part:
        clusters.setdefault((item.stratum, item.cluster), []).append(item)
    weighted = [
        (item, (len(clusters) * len(own)) ** -2) for own in clusters.values() for item in own
    ]
    between_items = _pooled_variance([item.difference for item in own] for own in clusters.values())
    total_weight = math.fsum(weight for _, weight in weighted)
    within = variance if between_items is None else between_items * total_weight
    noise_a = _pooled_variance(item.a for item in part)
    noise_b = _pooled_variance(item.b for item in part)
    if noise_a is None or noise_b is None:
        return _Sources(within, within, between_items is not None, False)
    repeat = math.fsum(
        weight * (noise_a / len(item.a) + noise_b / len(item.b)) for item, weight in weighted
    )
    return _Sources(within, repeat, between_items is not None, True)


def _pooled_variance(groups: Iterable[Sequence[float]]) -> float | None:
    """Around each group's own mean. None if no group has two values."""
    squares = 0.0
    df = 0
    for group in groups:
        centre = fmean(group)
        squares += math.fsum((float(value) - centre) ** 2 for value in group)
        df += len(group) - 1
    return squares / df if df else None
