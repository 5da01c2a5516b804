"""Confidence intervals around estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from zbench.stats.clustered import Estimate, average, mean

_ONE_CLUSTER = "a single cluster gives no interval"


@dataclass(frozen=True)
class Interval:
    """An estimate and its interval. Where either is None, `reason` says why."""

    estimate: float | None
    ci: tuple[float, float] | None = None
    se: float | None = None
    df: float | None = None
    n_eff: float | None = None
    method: str | None = None
    reason: str | None = None


def korn_graubard(share: Estimate, confidence: float = 0.95) -> Interval:
    """Clopper-Pearson at the effective sample size (Korn and Graubard, 1998)."""
    p, tail = share.value, _tail(confidence)
    if not 0 <= p <= 1:
        raise ValueError(f"a proportion lies between 0 and 1, not at {p}")
    bare = _bare(share, "korn-graubard")
    if share.se is None:
        return replace(bare, reason=_ONE_CLUSTER)
    n_eff = float(share.clusters)
    if share.df is not None:
        shrink = _critical(share.clusters - 1, confidence) / _critical(share.df, confidence)
        n_eff = min(share.size, p * (1 - p) / share.se**2) * shrink**2
    hits, misses = p * n_eff, (1 - p) * n_eff
    low = float(special.betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = float(special.betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0
    return replace(bare, ci=(low, high), n_eff=n_eff)


def mover(shares: Sequence[Estimate], confidence: float = 0.95) -> Interval:
    """The mean of independent proportions, from their own limits (Zou and Donner, 2008)."""
    centre = average(shares)
    below, above = [], []
    for share in shares:
        if (limits := korn_graubard(share, confidence).ci) is None:
            return replace(_bare(centre, "mover"), reason=_ONE_CLUSTER)
        below.append(share.value - limits[0])
        above.append(limits[1] - share.value)
    low = centre.value - math.hypot(*below) / len(shares)
    high = centre.value + math.hypot(*above) / len(shares)
    return replace(_bare(centre, "mover"), ci=(max(low, 0.0), min(high, 1.0)))


def student_t(estimate: Estimate, confidence: float = 0.95, bound: float = math.inf) -> Interval:
    """The estimate plus and minus t standard errors, clipped to plus and minus `bound`."""
    _tail(confidence)
    bare = _bare(estimate, "student-t")
    if estimate.se is None:
        return replace(bare, reason=_ONE_CLUSTER)
    if estimate.df is None:
        return replace(bare, reason="the variance is zero, which gives no honest interval")
    reach = _critical(estimate.df, confidence) * estimate.se
    return replace(
        bare, ci=(max(estimate.value - reach, -bound), min(estimate.value + reach, bound))
    )


def paired_t(a: Sequence[float], b: Sequence[float], confidence: float = 0.95) -> Interval:
    """The mean of a minus b, over independent pairs."""
    if len(a) != len(b):
        raise ValueError(f"{len(a)} values cannot be paired with {len(b)}")
    if len(a) == 0:
        return Interval(None, reason="there is no pair")
    interval = student_t(mean(x - y for x, y in zip(a, b, strict=True)), confidence)
    return replace(interval, reason="a single pair gives no interval") if len(a) == 1 else interval


def _bare(estimate: Estimate, method: str) -> Interval:
    return Interval(estimate.value, se=estimate.se, df=estimate.df, method=method)


def _critical(df: float, confidence: float) -> float:
    """Student's two-sided critical value. 13.999999999999998 degrees of freedom are 14."""
    return float(special.stdtrit(math.floor(df + 1e-9), 1 - _tail(confidence)))


def _tail(confidence: float) -> float:
    if not 0 < confidence < 1:
        raise ValueError(f"the confidence level lies between 0 and 1, not at {confidence}")
    return (1 - confidence) / 2
