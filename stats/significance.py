"""P-values, and their adjustment for many contrasts."""

import math
from collections.abc import Callable, Iterable, Sequence

from scipy import special

from zbench.stats import checks
from zbench.stats.clustered import Estimate
from zbench.stats.intervals import whole_df

_LOG_SMALLEST = math.log(1e-100)


def p_value(estimate: Estimate, spreads: Sequence[Estimate] = ()) -> float | None:
    """The two-sided p-value against a true mean of 0.

    It is below 1 - confidence exactly when the interval of `student_t` excludes 0, or with
    `spreads` that of `replicated`.

    Args:
        estimate: An estimated difference.
        spreads: The noise between replicates, as for `replicated`.

    Returns:
        The p-value, or None where there is no interval.

    Example:
        >>> from zbench.stats import mean
        >>> round(p_value(mean([2, 1, 0, 3])), 3)
        0.103
    """
    parts = [estimate, *spreads]
    noisy = [(part.se, whole_df(part.df)) for part in parts if part.se and part.df]
    if not noisy or any(part.se is None for part in parts):
        return None
    distance = abs(estimate.value)
    if len(noisy) == 1:
        se, df = noisy[0]
        return float(2 * special.stdtr(df, -distance / se))

    def excludes_zero(log_p: float) -> bool:
        reaches = (se * special.stdtrit(df, math.exp(log_p) / 2) for se, df in noisy)
        return math.hypot(*reaches) < distance

    return math.exp(threshold(excludes_zero, _LOG_SMALLEST, 0))


def holm(p_values: Iterable[float | None]) -> list[float | None]:
    """Adjust p-values so that the chance of any false finding is at most the level (Holm, 1979).

    Args:
        p_values: One for each contrast. None stands for a contrast without one, which is not
            counted.

    Returns:
        The adjusted values, in the same order.

    Raises:
        ValueError: A value does not lie between 0 and 1.

    Example:
        >>> holm([0.04, None, 0.01])
        [0.04, None, 0.02]
    """
    adjusted = [None if p is None else checks.share(p, "a p-value") for p in p_values]
    ascending = sorted((p, position) for position, p in enumerate(adjusted) if p is not None)
    highest = 0.0
    for rank, (p, position) in enumerate(ascending):
        highest = max(highest, min(1.0, (len(ascending) - rank) * p))
        adjusted[position] = highest
    return adjusted


def threshold(holds: Callable[[float], bool], low: float, high: float) -> float:
    """The least number at which a condition holds, given that it holds from there to `high`.

    This is plain bisection, since importing scipy.optimize would add half a second to a command.
    """
    for _ in range(60):
        middle = (low + high) / 2
        if holds(middle):
            high = middle
        else:
            low = middle
    return high
