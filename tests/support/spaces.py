"""Version spaces along lists of evidence."""

import numpy as np

from zendo_core.histories import Histories


def trace(space, histories, threads=None):
    """For each list of scenes with labels, the fields of the `Snapshot` after each scene."""
    steps = Histories.of(histories, space.world)
    return np.split(space.summaries(steps, threads), steps.offsets[1:-1])
