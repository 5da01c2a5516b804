"""Put arms in order, and test each against the next."""

import itertools
from collections.abc import Sequence

from zbench.analysis.scores.comparison import Contrast, adjusted, contrast
from zbench.analysis.scores.pairing import Side, pair
from zbench.analysis.scores.scoring import Score
from zbench.formats.arms import Arm
from zendo_core.definitions import STANDARD
from zendo_core.errors import ZendoError


def rank(score: Score) -> tuple[bool, float]:
    """Sorts the best arm first, and those with no headline last."""
    return score.headline.estimate is None, -(score.headline.estimate or 0)


def leagues(scores: Sequence[Score]) -> list[list[Score]]:
    """The scores in order, with one list for each game: only those of one game can be ranked."""
    grouped: dict[tuple[str, frozenset[str]], list[Score]] = {}
    for score in scores:
        game = score.game.hash if score.game else STANDARD.hash
        grouped.setdefault((game, frozenset(score.headline_tiers)), []).append(score)
    return [sorted(league, key=rank) for league in grouped.values()]


def neighbours(arms: Sequence[Arm], scores: Sequence[Score]) -> dict[str, Contrast]:
    """By an arm's name, its paired lead over the next in its league."""
    sides = {arm.name: Side(arm) for arm in arms}
    leads = {}
    for league in leagues(scores):
        for upper, lower in itertools.pairwise(league):
            try:
                leads[upper.arm] = contrast(
                    pair(sides[upper.arm], sides[lower.arm]), upper.confidence
                )
            except ZendoError as error:
                leads[upper.arm] = Contrast(reason=str(error))
    return dict(zip(leads, adjusted(list(leads.values())), strict=True))
