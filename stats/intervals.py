"""Confidence intervals around estimates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from zbench.stats import checks
from zbench.stats.clustered import Estimate, average, mean, satterthwaite

_ONE_CLUSTER = "a single cluster gives no interval"


@dataclass(frozen=True)
class Interval:
    """An estimate and its interval. Where either is None, `reason` says why.

    Attributes:
        estimate: The point estimate.
        ci: The interval's lower and upper limit.
        se: The estimate's standard error.
        df: The degrees of freedom of `se`.
        n_eff: The effective sample size, where the method has one.
        method: The method's name.
        reason: Why there is no estimate or no interval.
    """

    estimate: float | None
    ci: tuple[float, float] | None = None
    se: float | None = None
    df: float | None = None
    n_eff: float | None = None
    method: str | None = None
    reason: str | None = None


def korn_graubard(share: Estimate, confidence: float = 0.95) -> Interval:
    """Clopper-Pearson at the effective sample size (Korn and Graubard, 1998).

    A few large clusters can all miss a rare kind of cluster. So where they are weighed by size,
    each limit also allows for one more cluster that is all 0, or all 1.

    Args:
        share: An estimated proportion.
        confidence: The interval's level.

    Returns:
        The interval. A single cluster gives none.

    Raises:
        ValueError: The proportion or the level does not lie between 0 and 1.

    Example:
        >>> round(korn_graubard(mean([0] * 12)).ci[1], 3)
        0.265
    """
    p = checks.share(share.value, "a proportion")
    tail = checks.tail(confidence)
    bare = _bare(share, "korn-graubard")
    if share.se is None:
        return replace(bare, reason=_ONE_CLUSTER)
    n_eff = float(share.clusters)
    if share.df is not None and share.se > 0:
        shrink = critical(share.clusters - 1, confidence) / critical(share.df, confidence)
        n_eff = min(share.size, p * (1 - p) / share.se**2) * shrink**2
    hits, misses = p * n_eff, (1 - p) * n_eff
    low = float(special.betaincinv(hits, misses + 1, tail)) if hits else 0.0
    high = float(special.betaincinv(hits + 1, misses, 1 - tail)) if misses else 1.0
    if share.effective_clusters:
        step = 1 / (share.effective_clusters + 1)
        low = max(0.0, p - math.hypot(p - low, p * step))
        high = min(1.0, p + math.hypot(high - p, (1 - p) * step))
    return replace(bare, ci=(low, high), n_eff=n_eff)


def mover(shares: Sequence[Estimate], confidence: float = 0.95) -> Interval:
    """The mean of independent proportions, from their own limits (Zou and Donner, 2008).

    Args:
        shares: The estimated proportions, which get equal weights.
        confidence: The interval's level.

    Returns:
        The interval. There is none if a proportion rests on a single cluster.

    Raises:
        ValueError: There is no proportion, or one of them or the level is out of range.
    """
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
    """The estimate plus and minus t standard errors.

    Args:
        estimate: Any estimated mean.
        confidence: The interval's level.
        bound: The limits are clipped to plus and minus this.

    Returns:
        The interval. A single cluster gives none, and neither does a variance of zero.

    Raises:
        ValueError: The level does not lie between 0 and 1, or the estimate is past the bound.
    """
    checks.tail(confidence)
    bound = float(bound)
    if not abs(estimate.value) <= bound + 1e-9:
        raise ValueError(f"the estimate {estimate.value} lies past the bound {bound}")
    bare = _bare(estimate, "student-t")
    if estimate.se is None:
        return replace(bare, reason=_ONE_CLUSTER)
    if estimate.df is None or estimate.se == 0:
        return replace(bare, reason="the variance is zero, which gives no honest interval")
    reach = critical(estimate.df, confidence) * estimate.se
    return replace(
        bare, ci=(max(estimate.value - reach, -bound), min(estimate.value + reach, bound))
    )


def paired_t(a: Sequence[float], b: Sequence[float], confidence: float = 0.95) -> Interval:
    """The mean of a minus b, over independent pairs.

    Args:
        a: Real numbers or Booleans, as a list or an array of any numeric type.
        b: As many, in the same order.
        confidence: The interval's level.

    Returns:
        Student's interval. Fewer than two pairs give none, and neither does a variance of zero.

    Raises:
        ValueError: The lengths differ, a value is not a finite number, or the level is out of
            range.
    """
    checks.tail(confidence)
    if len(a) != len(b):
        raise ValueError(f"{len(a)} values cannot be paired with {len(b)}")
    if len(a) == 0:
        return Interval(None, reason="there is no pair")
    differences = (
        checks.real(x, f"a[{position}]") - checks.real(y, f"b[{position}]")
        for position, (x, y) in enumerate(zip(a, b, strict=True))
    )
    return student_t(mean(differences), confidence)


def replicated(
    pooled: Interval,
    spreads: Sequence[Estimate],
    confidence: float = 0.95,
    limits: tuple[float, float] = (-math.inf, math.inf),
) -> Interval:
    """Widen an interval by the uncertainty of having drawn only a few replicates.

    The squared distances to the limits add up, each with its own critical value (Banerjee's
    interval). One critical value at Satterthwaite's degrees of freedom would be too small whenever
    a few replicates happen to agree, and covers only 93% with three of them.

    Args:
        pooled: The interval of all replicates' observations together.
        spreads: For each independent group of replicates, the `mean` of their own estimates.
        confidence: The level, which must be that of `pooled`.
        limits: The interval is clipped to these.

    Returns:
        An interval that is never narrower than `pooled`. Its squared `se` is the sum of the
        parts', and its `df` is Satterthwaite's. A group of one replicate gives no interval.

    Raises:
        ValueError: The level does not lie between 0 and 1.

    Example:
        >>> pooled = Interval(0.5, (0.46, 0.54), se=0.02, df=100)
        >>> low, high = replicated(pooled, [mean([0.45, 0.5, 0.55])]).ci
        >>> round(low, 2), round(high, 2)
        (0.37, 0.63)
    """
    if pooled.estimate is None or pooled.se is None:
        return pooled
    centre = checks.real(pooled.estimate, "the estimate")
    if any(spread.se is None for spread in spreads):
        return Interval(centre, method=pooled.method, reason="one replicate gives no interval")
    noisy = [(spread.se, spread.df) for spread in spreads if spread.se and spread.df]
    if pooled.ci is None and not noisy:
        return pooled
    own = [(checks.real(pooled.se, "se"), checks.real(pooled.df, "df"))] if pooled.df else []
    se, df = satterthwaite([(se**2, df) for se, df in own + noisy])
    reaches = [critical(df, confidence) * se for se, df in noisy]
    low, high = (centre, centre) if pooled.ci is None else map(float, pooled.ci)
    low = max(centre - math.hypot(centre - low, *reaches), float(limits[0]))
    high = min(centre + math.hypot(high - centre, *reaches), float(limits[1]))
    return Interval(centre, (low, high), se, df, method=f"{pooled.method}+replicates")


def _bare(estimate: Estimate, method: str) -> Interval:
    return Interval(estimate.value, se=estimate.se, df=estimate.df, method=method)


def critical(df: float, confidence: float) -> float:
    """Student's two-sided critical value."""
    return float(special.stdtrit(whole_df(df), 1 - checks.tail(confidence)))


def whole_df(df: float) -> int:
    """Rounded down, except that 13.999999999999998 degrees of freedom are 14."""
    return math.floor(df + 1e-9)
