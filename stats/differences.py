"""Paired differences where Student's t is too bold, since few clusters differ."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from zbench.stats.clustered import DIGITS, Estimate
from zbench.stats.intervals import Interval, student_t

_FEW_CLUSTERS = 12
_MOST_SUMS = 1 << 16


def sign_flip_p(difference: Estimate) -> float:
    """The two-sided p-value if each cluster's difference could as well have had the other sign.

    It is exact while the signs give at most 65,536 sums, as those of any 16 clusters do, and of
    many more that are alike. Past that, the smallest clusters are taken together as normal.
    """
    weights, means = difference.terms
    terms = (weights * means)[means.round(DIGITS) != 0]
    _, firsts, counts = np.unique(np.log(abs(terms)).round(9), True, return_counts=True)
    sizes = abs(terms[firsts])
    sums, chances = np.zeros(1), np.ones(1)
    left = len(sizes)
    while left and len(sums) * (counts[left - 1] + 1) <= _MOST_SUMS:
        left -= 1
        count = counts[left]
        plus = np.arange(count + 1)
        binomial = np.exp(-special.betaln(plus + 1, count - plus + 1) - count * math.log(2))
        sums = np.add.outer(sizes[left] * (2 * plus - count), sums).ravel()
        chances = np.outer(binomial / binomial.sum(), chances).ravel()
    margins = sums - abs(terms.sum())
    if left:  # the correction for continuity errs towards a larger p
        spread = math.sqrt(counts[:left] @ sizes[:left] ** 2)
        reaches = special.ndtr((margins + sizes[left - 1]) / spread)
    else:
        reaches = margins.round(DIGITS) >= 0
    return min(1.0, 2 * float((chances * reaches).sum()))


def allowing_for_unseen(difference: Estimate, bound: float) -> Estimate:
    """The estimate, with a larger error if that rests on at most 12 clusters unlike the rest.

    So few can miss a rare kind of cluster. The variance then counts two more clusters, one at each
    bound, as Bonett and Price (2012) do for paired proportions. Without a bound it cannot.
    """
    if difference.departures > _FEW_CLUSTERS or not difference.se or bound == math.inf:
        return difference
    weights, _ = difference.terms
    weight = weights @ weights
    unseen = (weight * (limit - difference.value) for limit in (-bound, bound))
    return replace(difference, se=math.hypot(difference.se, *unseen))


def flip_tested_t(difference: Estimate, confidence: float, bound: float) -> Interval:
    """Student's interval, which reaches to 0 unless the sign-flip test also rejects that."""
    interval = student_t(difference, confidence, bound)
    low, high = interval.ci or (0.0, 0.0)
    if low <= 0 <= high or _flips_reject(difference, 1 - confidence):
        return interval
    return replace(interval, ci=(min(low, 0.0), max(high, 0.0)))


def _flips_reject(difference: Estimate, level: float) -> bool:
    """Hoeffding's bound on the p-value settles a clear case without counting any sums."""
    terms = difference.terms.prod(axis=0)
    most = 2 * math.exp(-(terms.sum() ** 2) / (2 * terms @ terms))
    return most < level or sign_flip_p(difference) < level
