"""The measures that ZendoBench publishes. They are under the catalog, whatever the prior."""

import numpy as np

from zbench.analysis.diagnosis.priors import Snapshots, ratio
from zbench.formats.played.steps import PROSE, SUBMIT
from zbench.formats.played.table import GameTable
from zendo_core import catalog
from zendo_core.hypotheses import TIE
from zendo_core.kernels.layout import Floats


def w0_and_p_first(table: GameTable, threads: int | None = None) -> tuple[Floats, Floats]:
    """For each game, its w0; and its p_first, which is NaN if it has no valid submission."""
    w0 = np.zeros(len(table))
    p_first = np.zeros(len(table))
    for world, rows, part in table.by_world():
        space = catalog(world)
        submits = part.does(SUBMIT) | part.does(PROSE)
        evidence = part.evidence(part.count_before(submits) + submits == 0)
        snapshots = Snapshots.of(space, evidence, threads)
        seeded = snapshots.starts + part.games["seeds"]
        leads = space.weights[part.games["index"]] >= snapshots.top_weight[seeded] * (1 - TIE)
        w0[rows] = ratio(leads, snapshots.ties[seeded])
        chances = snapshots.p_ideal(snapshots.starts + evidence.lengths)
        p_first[rows] = np.where(part.count(submits), chances, np.nan)
    return w0, p_first
