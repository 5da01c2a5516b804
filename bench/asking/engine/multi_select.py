"""Choose the yes/no facts that go together in one multi-select."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zbench.asking.engine.belief import Belief, answer_chances
from zendo_core.kernels.layout import Floats, Wires
from zendo_core.kernels.questions import tally_within

MAX_FACTS = 4
"""With "None of these", five options."""
_SHORTLIST = 32
"""A multi-select is put together from so many of the best single flags."""
_CELL_STATES = 3
"""A flag's cell is yes, no or unknown."""


class MultiSelect(NamedTuple):
    """Flags that are asked together. A group is the hypotheses with the same cells in them."""

    flags: tuple[int, ...]
    groups: Wires
    """Each hypothesis's."""
    masses: Floats
    """Each group's weight."""
    chances: Floats
    """Of each answer (column) from each group (row). The last answer denies every flag."""
    bits: float


def best_flags(
    belief: Belief, flags: Sequence[int], spare: Sequence[int], first: int | None = None
) -> MultiSelect:
    """Add, one at a time, the flag that tells most beside those that are in already.

    `spare` flags only fill up a selection that would be short of options.
    """
    noise = {k: _noise(belief, k) for k in {*flags, *spare, first} if k is not None}
    one_group = np.zeros(len(belief.weights), np.int32)
    chosen = MultiSelect((), one_group, np.ones(1), np.ones((1, 1)), 0)
    if first is not None:
        chosen = _with_flag(belief, chosen, first, noise[first])
    for pool in (flags, spare):
        alone = {k: belief.bits(belief.domain.codes[k], belief.tallies[k], noise[k]) for k in pool}
        left = sorted(pool, key=alone.__getitem__, reverse=True)[:_SHORTLIST]
        while left and len(chosen.flags) < MAX_FACTS:
            extended = (_with_flag(belief, chosen, k, noise[k]) for k in left)
            best = max(extended, key=lambda each: each.bits)
            if chosen.flags and best.bits < chosen.bits + belief.negligible_bits:
                break
            left.remove(best.flags[-1])
            chosen = best
        if len(chosen.flags) >= MAX_FACTS - 1:
            break
    return chosen


def _noise(belief: Belief, k: int) -> Floats:
    """The chance of yes and of no (column), from a cell of yes, no and unknown (row)."""
    known = answer_chances(2, belief.slip)
    return np.vstack([known, belief.unknown_cell(k) @ known])


def _with_flag(belief: Belief, chosen: MultiSelect, k: int, noise: Floats) -> MultiSelect:
    codes = belief.domain.codes[k]
    masses = np.zeros((len(chosen.masses), _CELL_STATES))
    tally_within(codes, belief.weights, chosen.groups, masses)
    groups = chosen.groups * np.int32(_CELL_STATES) + codes
    chances = (chosen.chances[:, None, :, None] * noise[None, :, None, :]).reshape(masses.size, -1)
    bits = belief.bits(groups, masses.ravel(), chances)
    return MultiSelect((*chosen.flags, k), groups, masses.ravel(), chances, bits)
