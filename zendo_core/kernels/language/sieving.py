"""Count the classes that survive each step of many games, where those of a size weigh the same."""

import numpy as np

from zendo_core.kernels.bits import popcount, spread
from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.layout import ALL, ONE, ZERO, Bits, Flags, Ints


@kernel
def sieve(
    rows: Bits, row_of: Ints, labels: Flags, offsets: Ints, starts: Ints, counts: Ints, after: Bits
) -> None:
    """Write what each game leaves of the rows' classes in `after`, and add to `counts[size, step]`.

    `starts` says at which bit of a row each size begins, and then where the last ends.
    """
    words = np.uint64(rows.shape[1])
    of_size = np.empty(words, np.uint64)
    alive = np.empty(words, np.uint64)
    after.fill(ZERO)
    for size in range(len(counts)):
        if max(starts[size], 0) >= min(starts[size + 1], 64 * rows.shape[1]):
            continue
        for word in range(rows.shape[1]):
            of_size[word] = _below(starts[size + 1] - 64 * word) ^ _below(starts[size] - 64 * word)
        for game in range(len(after)):
            for word in range(words):
                alive[word] = of_size[word]
            _narrow(rows, row_of, labels, offsets[game], offsets[game + 1], alive, counts[size])
            for word in range(words):
                after[game, word] |= alive[word]


@helper
def _below(bit: int) -> np.uint64:
    """The bits of a word that come before this one, which may lie outside it."""
    return ALL if bit >= 64 else (ONE << np.uint64(max(bit, 0))) - ONE


@helper
def _narrow(
    rows: Bits, row_of: Ints, labels: Flags, first: int, stop: int, alive: Bits, counts: Ints
) -> None:
    for step in range(first, stop):
        row = rows[row_of[step]]
        flip = spread(not labels[step])
        count = 0
        for word in range(np.uint64(len(alive))):
            alive[word] &= row[word] ^ flip
            count += popcount(alive[word])
        if not count:
            return
        counts[step] += count
