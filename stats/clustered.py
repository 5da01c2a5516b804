"""Means with their standard errors and degrees of freedom."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from zbench.stats.checks import real, whole

MIN_STRATUM = 5
"""Strata with fewer clusters are pooled."""
_NOISE = 1e-12
"""Values this close are equal: rounding must not pass for variance."""


class Sample(NamedTuple):
    """One observation. Those of one cluster may be correlated, and clusters are independent.

    Attributes:
        stratum: The group of clusters that this one was drawn from.
        cluster: The cluster's name within its stratum.
        value: Any real number or Boolean.

    Example:
        >>> Sample("algebra", "question 7", True).value
        True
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

    Raises:
        ValueError: A field is not a finite number, or is out of its range.

    Example:
        >>> mean([0, 1])
        Estimate(value=0.5, se=0.5, df=1.0, clusters=2, size=2)
    """

    value: float
    se: float | None
    df: float | None
    clusters: int
    size: int

    def __post_init__(self) -> None:
        plain = {
            "value": real(self.value, "the estimate"),
            "se": None if self.se is None else real(self.se, "se"),
            "df": None if self.df is None else real(self.df, "df"),
            "clusters": whole(self.clusters, "clusters"),
            "size": whole(self.size, "size"),
        }
        for name, number in plain.items():
            object.__setattr__(self, name, number)
        if self.se is not None and self.se < 0:
            raise ValueError(f"se is at least 0, not {self.se}")
        if self.df is not None and self.df < 1 - 1e-9:
            raise ValueError(f"df is at least 1, not {self.df}")


def clustered_mean(samples: Iterable[Sample]) -> Estimate:
    """The mean over clusters of each one's mean, with a stratified standard error.

    Strata of fewer than 5 clusters are pooled. A pool of one cluster joins the smallest stratum.

    Args:
        samples: The observations, in any order.

    Returns:
        The estimate, with Satterthwaite's degrees of freedom over the strata.

    Raises:
        ValueError: There is no sample, or a value is not a finite number.

    Example:
        >>> clustered_mean([Sample("", "a", 1), Sample("", "a", 0), Sample("", "b", 1)]).value
        0.75
    """
    values: dict[tuple[str, str], list[float]] = {}
    for stratum, cluster, value in samples:
        if type(value) is not float or not math.isfinite(value):
            value = real(value, f"cluster {cluster!r}")
        values.setdefault((stratum, cluster), []).append(value)
    if not values:
        raise ValueError("a mean needs at least one value")
    strata: dict[str, list[float]] = {}
    for (stratum, _), own in values.items():
        strata.setdefault(stratum, []).append(_mean(own))
    k, size = len(values), sum(map(len, values.values()))
    estimate = _mean([value for means in strata.values() for value in means])
    if k == 1:
        return Estimate(estimate, None, None, k, size)
    parts = [(len(means) * _variance(means) / k**2, len(means) - 1.0) for means in _pooled(strata)]
    return Estimate(estimate, *satterthwaite(parts), k, size)


def mean(values: Iterable[float]) -> Estimate:
    """The mean of independent values.

    Args:
        values: Real numbers or Booleans.

    Returns:
        The estimate, with one degree of freedom fewer than there are values.

    Raises:
        ValueError: There is no value, or one is not a finite number.

    Example:
        >>> mean([True, False, False, True]).value
        0.5
    """
    return clustered_mean(Sample("", str(number), value) for number, value in enumerate(values))


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The unweighted mean of independent estimates.

    Args:
        estimates: One for each part of a design.

    Returns:
        The estimate, with Satterthwaite's degrees of freedom.

    Raises:
        ValueError: There is no estimate.

    Example:
        >>> average([mean([0, 1]), mean([1, 1, 1, 1])]).value
        0.75
    """
    if len(estimates) == 0:
        raise ValueError("an average needs at least one estimate")
    value = _mean([each.value for each in estimates])
    counts = sum(each.clusters for each in estimates), sum(each.size for each in estimates)
    if any(each.se is None for each in estimates):
        return Estimate(value, None, None, *counts)
    parts = [
        ((each.se / len(estimates)) ** 2, each.df) for each in estimates if each.se and each.df
    ]
    return Estimate(value, *satterthwaite(parts), *counts)


def _pooled(strata: dict[str, list[float]]) -> list[list[float]]:
    kept = {name: list(means) for name, means in strata.items() if len(means) >= MIN_STRATUM}
    pool = [value for means in strata.values() if len(means) < MIN_STRATUM for value in means]
    if len(pool) == 1:
        kept[min(kept, key=lambda name: (len(kept[name]), name))].append(pool.pop())
    return [*kept.values(), *([pool] if pool else [])]


def satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float | None]:
    """The standard error and degrees of freedom of a sum of (variance, degrees of freedom)."""
    total = math.fsum(variance for variance, _ in parts)
    if total == 0:
        return 0.0, None
    return math.sqrt(total), 1 / math.fsum((variance / total) ** 2 / df for variance, df in parts)


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def _variance(values: Sequence[float]) -> float:
    if math.isclose(min(values), max(values), rel_tol=_NOISE, abs_tol=_NOISE):
        return 0.0
    centre = _mean(values)
    return math.fsum((value - centre) ** 2 for value in values) / (len(values) - 1)
