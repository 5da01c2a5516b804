"""Cut the values of a number into the ranges that a question offers."""

import itertools

import numpy as np

from zbench.asking.engine.belief import Belief
from zendo_core.kernels.layout import Floats, Ints
from zendo_core.kernels.questions import cut_gains, tally_within

_MOST_STEPS = 256
"""A longer scale is cut only at so many of its quantiles."""
_MOST_NAMES = 32
"""The less probable ones are taken as one, while the cuts are chosen."""
_WORTH_A_CUT = 0.05
"""A further cut must add this share to what the others tell."""
_AS_GOOD = 0.99


def ranges_of(belief: Belief, k: int, values: Ints, most: int) -> list[Ints]:
    """Up to `most` ranges of these values, in order.

    Among past cases they are cut where the names change. Otherwise they are equally likely.
    """
    chances = belief.chances[k]
    if belief.domain.has_cases and len(belief.shared_spans):
        cuts = _telling_cuts(belief, k, values, most)
    else:
        cuts = _even_cuts(chances[values], most)
    ends = [0, *cuts, len(values)]
    ranges = [run for start, end in itertools.pairwise(ends) for run in _runs(values[start:end])]
    likeliest = sorted(ranges, key=lambda run: -chances[run].sum())[:most]
    return sorted(likeliest, key=lambda run: run[0])


def _runs(values: Ints) -> list[Ints]:
    """Stretches of neighbouring values. A range must not span a value that was ruled out."""
    return np.split(values, np.flatnonzero(np.diff(values) > 1) + 1)


def _even_cuts(chances: Floats, parts: int) -> list[int]:
    """Where each part but the first starts."""
    running = np.cumsum(chances)
    cuts = np.searchsorted(running - chances / 2, running[-1] * np.arange(1, parts) / parts)
    return sorted(set(np.clip(cuts, 1, len(chances) - 1).tolist()))


def _telling_cuts(belief: Belief, k: int, values: Ints, parts: int) -> list[int]:
    """Add, one at a time, the cut that tells most about the name."""
    starts = list(range(len(values)))
    if len(values) > _MOST_STEPS:
        starts = [0, *_even_cuts(belief.chances[k][values], _MOST_STEPS)]
    masses = _masses(belief, k, values, starts)
    ends = [0, len(starts)]
    gains = cut_gains(masses)
    told = 0.0
    while len(ends) <= parts and (not told or gains.max() > _WORTH_A_CUT * told):
        told += max(gains.max(), np.finfo(float).tiny)
        ends = sorted({*ends, _middle_of_the_best(gains) + 1})
        for start, end in itertools.pairwise(ends):
            gains[start : end - 1] = cut_gains(masses[start:end])
            gains[end - 1 : end] = -1.0
    return [starts[step] for step in ends[1:-1]]


def _masses(belief: Belief, k: int, values: Ints, starts: list[int]) -> Floats:
    """The weight of each likely name (column) in each step of the scale (row)."""
    domain = belief.domain
    step_of_value = np.full(len(domain.dimensions[k].values) + 1, len(starts), np.int32)
    step_of_value[values] = np.searchsorted(starts, np.arange(len(values)), "right") - 1
    names = domain.outcome_of.astype(np.int32)
    if len(belief.outcomes) > _MOST_NAMES:
        ranks = np.full(len(belief.outcomes), _MOST_NAMES - 1, np.int32)
        ranks[belief.leaders(_MOST_NAMES)] = np.arange(_MOST_NAMES)
        names = ranks[names]
    masses = np.zeros((len(starts) + 1, min(len(belief.outcomes), _MOST_NAMES)))
    tally_within(names, belief.weights, step_of_value[domain.codes[k]], masses)
    return masses[:-1]


def _middle_of_the_best(gains: Floats) -> int:
    """The middle of the stretch around the best cut that is as good: the gap between two names."""
    first = last = int(gains.argmax())
    enough = max(0.0, _AS_GOOD * gains[first])
    while first > 0 and gains[first - 1] >= enough:
        first -= 1
    while last + 1 < len(gains) and gains[last + 1] >= enough:
        last += 1
    return (first + last) // 2
