"""Why a game was lost. Each lost game has one cause, which is read from that game alone."""

import numpy as np

from zbench.analysis.diagnosis.last_answers import Endings
from zbench.formats.table import LOSS, GameTable
from zendo_core.kernels.layout import Ints

CAUSES = ("reading", "choosing", "stopping", "beyond")
READING, CHOOSING, STOPPING, BEYOND = range(len(CAUSES))
NO_CAUSE = -1


def causes_of(table: GameTable, endings: Endings, needed: Ints) -> Ints:
    """Each game's place in `CAUSES`, or `NO_CAUSE` unless it was lost.

    `needed` is how many experiments the ideal player takes to settle each game's rule.
    """
    affordable = table.of_terms(
        lambda terms: (terms.budget - terms.submission_cost) // terms.experiment_cost
    )
    first_that_holds = {
        NO_CAUSE: table.games["outcome"] != LOSS,
        READING: endings.is_misread,
        CHOOSING: needed <= endings.shown,
        STOPPING: needed <= affordable,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), BEYOND)
