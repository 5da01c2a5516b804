"""Count the classes that survive each step of many games, where all classes weigh the same."""

import numpy as np

from zendo_core.kernels.bits import popcount, spread
from zendo_core.kernels.jit import kernel
from zendo_core.kernels.layout import Bits, Flags, Ints


@kernel
def sieve(
    rows: Bits, row_of: Ints, labels: Flags, offsets: Ints, after: Bits, counts: Ints
) -> None:
    """Narrow each game's bit set in `after` by its steps, and add to `counts` what each leaves."""
    for game in range(len(after)):
        alive = after[game]
        for step in range(offsets[game], offsets[game + 1]):
            row = rows[row_of[step]]
            flip = spread(not labels[step])
            count = 0
            for word in range(np.uint64(len(alive))):
                alive[word] &= row[word] ^ flip
                count += popcount(alive[word])
            if not count:
                break
            counts[step] += count
