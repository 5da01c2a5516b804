"""How a game ended, which is all that a score needs."""

from typing import NamedTuple

ONLY_TIER = "all"
"""The tier of every game in a table without that column."""


class Outcome(NamedTuple):
    """How one game ended."""

    task_id: str
    """In what `Arm.outcomes` returns, this is the game's key."""
    tier: str
    family: str
    rule_class: str
    win: float | None
    """1 for a win, 0 for a loss, or a share. None for a game that is not scored."""
    replicates: tuple[str, ...] = ()
    """Which replicate played it. A difference between two groups names one of each."""
