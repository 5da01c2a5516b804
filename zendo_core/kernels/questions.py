"""The expected information of questions about weighted hypotheses, allowing for wrong answers.

A matrix of codes is `int32[questions, hypotheses]`: the answer that each hypothesis would give.
"""

import math

import numpy as np

from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import Floats, Ints, Wires


@kernel
def tally(codes: Wires, weights: Floats, starts: Ints) -> Floats:
    """The weight behind each answer to each question. Those of question q start at `starts[q]`."""
    masses = np.zeros(starts[-1])
    for question in range(len(codes)):
        answers, own = codes[question], masses[starts[question] :]
        for hypothesis in range(len(weights)):
            own[np.uint32(answers[hypothesis])] += weights[hypothesis]
    return masses


@kernel
def tally_within(answers: Wires, weights: Floats, groups: Wires, masses: Floats) -> None:
    """Add each hypothesis's weight to `masses[its group, its answer]`."""
    for hypothesis in range(len(weights)):
        masses[np.uint32(groups[hypothesis]), np.uint32(answers[hypothesis])] += weights[hypothesis]


@kernel
def information(masses: Floats, chances: Floats) -> float:
    """The mutual information, in bits, between groups of hypotheses and the answer that is given.

    `chances[g, a]` is the chance that a hypothesis of group g leads to answer a.
    """
    total, bits = masses.sum(), 0.0
    for answer in range(chances.shape[1]):
        share = 0.0
        for group in range(len(masses)):
            share += masses[group] / total * chances[group, answer]
            bits -= masses[group] / total * _surprise(chances[group, answer])
        bits += _surprise(share)
    return max(bits, 0.0)


@helper
def _surprise(chance: float) -> float:
    return -chance * math.log2(chance) if chance > 0 else 0.0
