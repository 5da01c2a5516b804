"""The expected information of questions about weighted hypotheses, allowing for wrong answers.

A question sorts the hypotheses into groups, by the answer that each would give if nobody erred.
`chances[g, a]` is the chance that a hypothesis of group g leads to answer a. What the answer tells
about the hypothesis then depends only on each group's weight. Where several hypotheses are cases of
one name, what it tells about the name is that, less what it tells between the cases of each name.

A matrix of codes is `int32[questions, hypotheses]`: the value that each hypothesis has.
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
        answers = codes[question]
        own = masses[starts[question] :]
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
    """The mutual information, in bits, between groups of these weights and the answer."""
    total = masses.sum()
    bits = 0.0
    for answer in range(chances.shape[1]):
        answer_chance = 0.0
        for group in range(len(masses)):
            if masses[group] > 0:
                share = masses[group] / total
                answer_chance += share * chances[group, answer]
                bits -= share * _surprise(chances[group, answer])
        bits += _surprise(answer_chance)
    return max(bits, 0.0)


@kernel
def information_within(groups: Wires, weights: Floats, spans: Ints, chances: Floats) -> float:
    """The bits that the answer gives about the hypothesis, to someone who knows its name.

    The cases of name n are the hypotheses from `spans[n, 0]` up to `spans[n, 1]`. Weights sum to 1.
    """
    masses = np.zeros(len(chances))
    mixture = np.zeros(chances.shape[1])
    bits = 0.0
    for name in range(len(spans)):
        mixture[:] = 0.0
        for hypothesis in range(spans[name, 0], spans[name, 1]):
            group = np.uint32(groups[hypothesis])
            masses[group] += weights[hypothesis]
            for answer in range(len(mixture)):
                mixture[answer] += weights[hypothesis] * chances[group, answer]
        bits += _weighted_entropy(mixture)
    for each in range(len(masses)):
        if masses[each] > 0:
            bits -= masses[each] * _weighted_entropy(chances[each])
    return bits


@kernel
def cut_gains(masses: Floats) -> Floats:
    """For a cut after each step of a scale but the last, the bits that it gives about the name.

    `masses[step, name]` is a weight, and the bits are weighted by the sum of them all.
    """
    below = np.zeros(masses.shape[1])
    above = np.zeros(masses.shape[1])
    for step in range(len(masses)):
        for name in range(len(above)):
            above[name] += masses[step, name]
    uncut = _weighted_entropy(above)
    gains = np.zeros(len(masses) - 1)
    for step in range(len(gains)):
        for name in range(len(above)):
            below[name] += masses[step, name]
            above[name] -= masses[step, name]
        gains[step] = uncut - _weighted_entropy(below) - _weighted_entropy(above)
    return gains


@helper
def _weighted_entropy(masses: Floats) -> float:
    """The entropy of the shares, times the total."""
    total = 0.0
    bits = 0.0
    for mass in masses:
        total += mass
        bits += _surprise(mass)
    return bits - _surprise(total)


@helper
def _surprise(chance: float) -> float:
    return -chance * math.log2(chance) if chance > 0 else 0.0
