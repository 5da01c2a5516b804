"""The two ways to call the batched version-space step: side by side, and one after another.

Nothing here checks its arguments. `VersionSpaces` and `Catalog.trace` do.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.catalogs.classes import Classes
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import Bits, Flags, Floats, Ints
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.threads import for_ranges

_SPACES_A_THREAD = 8192


class Shown(NamedTuple):
    """The new evidence of many games, end to end.

    Game k has the scenes from `offsets[k]` up to `offsets[k + 1]`. Scene s has the label
    `labels[s]`, and `rows[row_of[s]]` is the bit set of the classes that label it positive.
    """

    rows: Bits
    row_of: Ints
    labels: Flags
    offsets: Ints


def narrow(
    classes: Classes,
    before: Bits | None,
    shown: Shown,
    hidden: Ints | None = None,
    threads: int | None = 1,
) -> tuple[Bits, Floats]:
    """Each game's version space after all its new evidence, and their short summaries.

    `before` has a space for each game; None starts each with all classes. If `hidden` gives each
    game's class, the labels are written from it.
    """
    count = len(shown.offsets) - 1
    if before is None:
        before = classes._everything[None]
        parents = np.zeros(count, np.int64)
    else:
        parents = np.arange(count)
    if hidden is None:
        hidden = np.full(count, posterior.LABELS_GIVEN)
    after = empty_bit_sets(count, len(classes._everything))
    summaries = np.empty((count, posterior.TOP + 1))

    def work(start: int, stop: int) -> None:
        games = slice(start, stop)
        own = shown._replace(offsets=shown.offsets[start:])
        _step(classes, own, hidden[games], parents[games], before, after[games], summaries[games])

    for_ranges(work, count, _SPACES_A_THREAD, threads)
    return after, summaries


def follow(classes: Classes, shown: Shown, summaries: Floats) -> None:
    """Write the whole summary after each single scene of each game, starting from all classes."""
    count = len(shown.labels)
    # Space 0 holds all classes, and space s + 1 is the one after scene s.
    spaces = empty_bit_sets(count + 1, len(classes._everything))
    spaces[0] = classes._everything
    parents = np.arange(count + 1)
    parents[shown.offsets] = 0
    one_by_one = shown._replace(offsets=np.arange(count + 1))
    hidden = np.full(count, posterior.LABELS_GIVEN)
    _step(classes, one_by_one, hidden, parents, spaces, spaces[1:], summaries)


def _step(
    classes: Classes,
    shown: Shown,
    hidden: Ints,
    parents: Ints,
    before: Bits,
    after: Bits,
    summaries: Floats,
) -> None:
    catalog_arrays = classes._everything, classes.weights, classes.nodes
    posterior.narrow(*shown, hidden, parents, before, *catalog_arrays, after, summaries)
