"""The hash of a formula's labels, by which a language's search tells formulas apart.

Each vector of labels adds a `product` to a vector of sums, and `fold` mixes those into one key.
"""

import numpy as np

from zendo_core.kernels.bits import split_mix
from zendo_core.kernels.jit import inlined, kernel
from zendo_core.kernels.layout import LANES, ZERO, Bits
from zendo_core.kernels.vectors import Vector, load, repeat, store

_HALF = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def fold(sums: Bits, keys: Bits) -> None:
    """Mix each vector of sums into one word."""
    for row in range(len(keys)):
        key = ZERO
        for lane in range(LANES):
            key += split_mix(sums[row, lane], lane)
        keys[row] = key


@kernel
def sum_labels(labels: Bits, salts: Bits, sums: Bits) -> None:
    """Write the sums that `formulas.evaluate` gives for a rule with these labels."""
    total = repeat(ZERO)
    for word in range(0, len(labels), LANES):
        total = total + product(load(labels, word), load(salts, word))
    store(sums, 0, total)


@inlined
def product(values: Vector, salts: Vector) -> Vector:
    """A term of the NH hash (Black and others, 1999), under which each lane is hashed apart."""
    salted = values ^ salts
    return (salted & repeat(_LOW_HALF)) * (salted >> repeat(_HALF))


@inlined
def next_salt(salt: Vector) -> Vector:
    return (salt ^ salt >> repeat(_HALF)) * repeat(_MULTIPLIER)
