"""Means with their standard errors and degrees of freedom."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

MIN_STRATUM = 5
"""Strata with fewer clusters are pooled."""
_NOISE = 1e-12
"""Values this close are equal: rounding must not pass for variance."""


class Sample(NamedTuple):
    stratum: str
    cluster: str
    value: float


@dataclass(frozen=True)
class Estimate:
    value: float
    se: float | None
    """None with a single cluster."""
    df: float | None
    """None when `se` is None or 0."""
    clusters: int
    size: int


def clustered_mean(samples: Iterable[Sample]) -> Estimate:
    """The mean over clusters of each one's mean, with a stratified standard error."""
    values: dict[tuple[str, str], list[float]] = {}
    for stratum, cluster, value in samples:
        if not math.isfinite(value):
            raise ValueError(f"cluster {cluster!r} has the value {value}")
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
    return Estimate(estimate, *_satterthwaite(parts), k, size)


def mean(values: Iterable[float]) -> Estimate:
    """The mean of independent values."""
    return clustered_mean(Sample("", str(number), value) for number, value in enumerate(values))


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The unweighted mean of independent estimates, with Satterthwaite's degrees of freedom."""
    if not estimates:
        raise ValueError("an average needs at least one estimate")
    value = _mean([each.value for each in estimates])
    counts = sum(each.clusters for each in estimates), sum(each.size for each in estimates)
    if any(each.se is None for each in estimates):
        return Estimate(value, None, None, *counts)
    parts = [
        ((each.se / len(estimates)) ** 2, each.df) for each in estimates if each.se and each.df
    ]
    return Estimate(value, *_satterthwaite(parts), *counts)


def _pooled(strata: dict[str, list[float]]) -> list[list[float]]:
    kept = {name: list(means) for name, means in strata.items() if len(means) >= MIN_STRATUM}
    pool = [value for means in strata.values() if len(means) < MIN_STRATUM for value in means]
    if len(pool) == 1:
        kept[min(kept, key=lambda name: (len(kept[name]), name))].append(pool.pop())
    return [*kept.values(), *([pool] if pool else [])]


def _satterthwaite(parts: Sequence[tuple[float, float]]) -> tuple[float, float | None]:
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
