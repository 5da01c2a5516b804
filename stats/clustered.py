"""Means with their standard errors and degrees of freedom."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import mul
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zbench.stats.checks import real, whole

MIN_STRATUM = 5
"""Strata with fewer clusters are pooled."""
DIGITS = 12
"""Values that agree so far are equal: rounding must not pass for variance."""

_Stratum = list[tuple[float, int]]
"""The mean and the size of each of its clusters."""


class Sample(NamedTuple):
    """One observation. Those of one cluster may be correlated, and clusters are independent.

    Attributes:
        stratum: The group of clusters that this one was drawn from.
        cluster: The cluster's name within its stratum.
        value: Any real number or Boolean.
    """

    stratum: str
    cluster: str
    value: float


@dataclass(frozen=True)
class Estimate:
    """A mean and its uncertainty.

    Attributes:
        value: The mean.
        se: Its standard error, or None with a single cluster.
        df: The degrees of freedom of `se`, or None when `se` is None or 0.
        clusters: The number of independent units.
        size: The number of observations.
        effective_clusters: If they are weighed by size, how many equal ones they are worth (Kish).
        departures: The number of clusters whose mean is not the commonest of their stratum.
        terms: Two rows: each cluster's weight in the mean, and its own mean.
    """

    value: float
    se: float | None
    df: float | None
    clusters: int
    size: int
    effective_clusters: float | None = field(default=None, repr=False)
    departures: int = field(default=0, repr=False)
    terms: NDArray[np.float64] = field(
        default_factory=lambda: np.zeros((2, 0)), repr=False, compare=False
    )

    def __post_init__(self) -> None:
        vars(self).update(
            value=real(self.value, "the estimate"),
            se=None if self.se is None else real(self.se, "se", least=0),
            df=None if self.df is None else real(self.df, "df", least=1 - 1e-9),
            clusters=whole(self.clusters, "clusters"),
            size=whole(self.size, "size"),
        )


def clustered_mean(samples: Iterable[Sample], by_size: bool = False) -> Estimate:
    """The mean over clusters of each one's mean, with a stratified standard error.

    Strata of fewer than 5 clusters are pooled. A pool of one cluster joins the smallest stratum.

    Args:
        samples: The observations, in any order.
        by_size: Weigh each cluster by its number of observations, so that these all count the
            same. The error is still that of clusters, with fewer degrees of freedom where a few
            large ones dominate.

    Returns:
        The estimate, with Satterthwaite's degrees of freedom over the strata.

    Raises:
        ValueError: There is no sample, or a value is not a finite number.

    Example:
        >>> clustered_mean([Sample("", "a", 1), Sample("", "a", 0), Sample("", "b", 1)]).value
        0.75
    """
    strata = _strata(samples)
    means, sizes = zip(*itertools.chain(*strata), strict=True)
    k = len(means)
    size = sum(sizes)
    weights = sizes if by_size else [1] * k
    value = math.fsum(map(mul, means, weights)) / sum(weights)
    terms = np.array([np.divide(weights, sum(weights)), means])
    if k == 1:
        return Estimate(value, None, None, k, size, terms=terms)
    by_stratum = [[mean for mean, _ in stratum] for stratum in strata]
    if by_size:
        parts = [_weighted_variance(stratum, size) for stratum in strata]
    else:
        parts = [(len(own) * _variance(own) / k**2, len(own) - 1.0) for own in by_stratum]
    effective = size**2 / sum(own**2 for own in sizes) if by_size else None
    departures = sum(map(_departures, by_stratum))
    return Estimate(value, *satterthwaite(parts), k, size, effective, departures, terms)


def mean(values: Iterable[float]) -> Estimate:
    """The mean of independent numbers or Booleans. At least one is needed, and all are finite."""
    return clustered_mean(Sample("", str(number), value) for number, value in enumerate(values))


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The unweighted mean of independent estimates, with Satterthwaite's degrees of freedom."""
    if len(estimates) == 0:
        raise ValueError("an average needs at least one estimate")
    value = fmean([each.value for each in estimates])
    counts = sum(each.clusters for each in estimates), sum(each.size for each in estimates)
    terms = np.hstack([each.terms for each in estimates]) / [[len(estimates)], [1]]
    if any(each.se is None for each in estimates):
        return Estimate(value, None, None, *counts, terms=terms)
    parts = [
        ((each.se / len(estimates)) ** 2, each.df) for each in estimates if each.se and each.df
    ]
    departures = sum(each.departures for each in estimates)
    return Estimate(value, *satterthwaite(parts), *counts, None, departures, terms)


def _strata(samples: Iterable[Sample]) -> list[_Stratum]:
    """The large strata, and one that pools the small ones."""
    clusters: dict[tuple[str, str], list[float]] = defaultdict(list)
    for stratum, cluster, value in samples:
        if type(value) is not float or not math.isfinite(value):
            value = real(value, f"cluster {cluster!r}")
        clusters[stratum, cluster].append(value)
    if not clusters:
        raise ValueError("a mean needs at least one value")
    strata: dict[str, _Stratum] = defaultdict(list)
    for (stratum, _), values in clusters.items():
        strata[stratum].append((math.fsum(values) / len(values), len(values)))
    large = {name: own for name, own in strata.items() if len(own) >= MIN_STRATUM}
    pool = [cluster for name, own in strata.items() if name not in large for cluster in own]
    if large and len(pool) == 1:
        pool += large.pop(min(large, key=lambda name: (len(large[name]), name)))
    return [own for own in (*large.values(), pool) if own]


def _weighted_variance(stratum: _Stratum, total: int) -> tuple[float, float]:
    """What a stratum adds to the variance of a mean of `total` values, and its degrees of freedom.

    A large cluster pulls the centre towards itself, so its squared distance is too small: by the
    factor 1 - share if its values are independent, and by 1 - 2 share + the sum of squared shares
    if they are all alike. The smaller factor is divided out.
    """
    means, sizes = zip(*stratum, strict=True)
    if _variance(means) == 0:
        return 0.0, 1.0
    size = sum(sizes)
    shares = [own / size for own in sizes]
    centre = math.fsum(map(mul, shares, means))
    squares = math.fsum(share**2 for share in shares)
    weights = [share**2 / min(1 - share, 1 - 2 * share + squares) for share in shares]
    variance = math.fsum(map(mul, weights, ((mean - centre) ** 2 for mean in means)))
    # Kish's count less one covers only 93% in a difference, and a df of 1 says next to nothing.
    free = 1 / squares - 1
    return variance * (size / total) ** 2, max(1, min(2, free), free * 2 / 3)


def satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float | None]:
    """The standard error and degrees of freedom of a sum of (variance, degrees of freedom)."""
    total = math.fsum(variance for variance, _ in parts)
    if total == 0:
        return 0.0, None
    return math.sqrt(total), 1 / math.fsum((variance / total) ** 2 / df for variance, df in parts)


def _variance(values: Sequence[float]) -> float:
    if math.isclose(min(values), max(values), rel_tol=10**-DIGITS, abs_tol=10**-DIGITS):
        return 0.0
    centre = fmean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)


def _departures(values: Sequence[float]) -> int:
    return len(values) - max(Counter(np.round(values, DIGITS).tolist()).values())
