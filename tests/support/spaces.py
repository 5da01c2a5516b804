"""Version spaces along lists of evidence."""

import numpy as np

from zendo_core.labelling.histories import Histories


def trace(space, histories, threads=None):
    """For each list of scenes with labels, the fields of the `Snapshot` after each scene."""
    steps = Histories.of(histories, space.world)
    return np.split(space.summaries(steps, threads), steps.offsets[1:-1])


def leaders_after(paths, experiments):
    """Each game's most probable class after so many experiments, or after its last."""
    games = np.split(paths.leaders, np.cumsum(paths.experiments.lengths + 1)[:-1])
    return [int(own[: experiments + 1][-1]) for own in games]
