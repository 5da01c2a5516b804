"""Paired differences where Student's t is too bold, since few clusters differ."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from zbench.stats.clustered import Estimate
from zbench.stats.intervals import Interval, student_t

_FEW_CLUSTERS = 12
_MOST_SUMS = 1 << 16
_DIGITS = 12
"""Values that agree so far are equal."""


def sign_flip_p(difference: Estimate) -> float:
    """The two-sided p-value if each cluster's difference could as well have had the other sign.

    It is exact while the signs give at most 65,536 sums, as those of any 16 clusters do, and of
    many more that are alike. Past that, the smallest clusters are taken together as normal.
    """
    weights, means = difference.terms
    terms = (weights * means)[means.round(_DIGITS) != 0]
    _, firsts, counts = np.unique(np.log(abs(terms)).round(9), True, return_counts=True)
    sizes = abs(terms[firsts])
    sums, chances = np.zeros(1), np.ones(1)
    left = len(sizes)
    while left and len(sums) * (counts[left - 1] + 1) <= _MOST_SUMS:
        left -= 1
        count = counts[left]
        plus = np.arange(count + 1)
        binomial = np.exp(-special.betaln(plus + 1, count - plus + 1) - count * math.log(2))
        sums = np.add.outer(sums, sizes[left] * (2 * plus - count)).ravel()
        chances = np.outer(chances, binomial / binomial.sum()).ravel()
    margins = sums - abs(terms.sum())
    if left:  # the correction for continuity errs towards a larger p
        spread = math.sqrt(counts[:left] @ sizes[:left] ** 2)
        reaches = special.ndtr((margins + sizes[left - 1]) / spread)
    else:
        reaches = margins.round(_DIGITS) >= 0
    return min(1.0, 2 * float(chances @ reaches))


def allowing_for_unseen(difference: Estimate, bound: float) -> Estimate:
    """The estimate, with a larger error if at most 12 clusters depart from the commonest value.

    So few can miss a rare kind of cluster. The variance then counts two more clusters, one at each
    bound, as Bonett and Price (2012) do for paired proportions. Without a bound it cannot.
    """
    weights, means = difference.terms
    _, counts = np.unique(means.round(_DIGITS), return_counts=True)
    are_few = len(means) - counts.max() <= _FEW_CLUSTERS
    if not (are_few and difference.se and bound < math.inf):
        return difference
    weight = weights @ weights
    unseen = (weight * (limit - difference.value) for limit in (-bound, bound))
    return replace(difference, se=math.hypot(difference.se, *unseen))


def flip_tested_t(difference: Estimate, confidence: float, bound: float) -> Interval:
    """Student's interval, which reaches to 0 unless the sign-flip test also rejects that."""
    interval = student_t(difference, confidence, bound)
    low, high = interval.ci or (0.0, 0.0)
    if low <= 0 <= high or sign_flip_p(difference) < 1 - confidence:
        return interval
    return replace(interval, ci=(min(low, 0.0), max(high, 0.0)))
