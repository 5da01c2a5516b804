"""Who gets the credit for a reward: which game of a group, and which turn of a game."""

from collections.abc import Sequence

import numpy as np

from zendo_core import Turn


def advantages(rewards: Sequence[float]) -> list[float]:
    """One group's rewards, standardised; all 0 if they are equal."""
    values = np.asarray(rewards, float)
    spread = values.std()
    return ((values - values.mean()) / spread).tolist() if spread > 1e-9 else [0.0] * len(values)


def turn_credit(turn: Turn, p_before: float, p_after: float) -> float:
    """What a turn did for an ideal reader, whose chance to name the rule is p_ideal.

    An experiment earns the rise in that chance. A submission loses the chance that even the ideal
    reader would have been wrong, so it costs nothing once the evidence has settled the rule.
    """
    return p_after - p_before if turn.rule is None else p_before - 1
