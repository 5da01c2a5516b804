"""Intervals that count the noise between replicates of an experiment."""

import math
from collections.abc import Sequence

from zbench.stats.checks import real
from zbench.stats.clustered import Estimate, satterthwaite
from zbench.stats.intervals import Interval, critical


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
        >>> from zbench.stats import mean
        >>> pooled = Interval(0.5, (0.46, 0.54), se=0.02, df=100)
        >>> low, high = replicated(pooled, [mean([0.45, 0.5, 0.55])]).ci
        >>> round(low, 2), round(high, 2)
        (0.37, 0.63)
    """
    if pooled.estimate is None or pooled.se is None:
        return pooled
    centre = real(pooled.estimate, "the estimate")
    if any(spread.se is None for spread in spreads):
        return Interval(centre, method=pooled.method, reason="one replicate gives no interval")
    noisy = [(spread.se, spread.df) for spread in spreads if spread.se and spread.df]
    if pooled.ci is None and not noisy:
        return pooled
    own = [(real(pooled.se, "se"), real(pooled.df, "df"))] if pooled.df else []
    se, df = satterthwaite([(se**2, df) for se, df in own + noisy])
    reaches = [critical(df, confidence) * se for se, df in noisy]
    low, high = (centre, centre) if pooled.ci is None else map(float, pooled.ci)
    low = max(centre - math.hypot(centre - low, *reaches), float(limits[0]))
    high = min(centre + math.hypot(high - centre, *reaches), float(limits[1]))
    return Interval(centre, (low, high), se, df, method=f"{pooled.method}+replicates")
