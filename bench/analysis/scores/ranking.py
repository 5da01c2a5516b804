"""Put arms in order, and test each against the next."""

import itertools
from collections.abc import Sequence

from zbench.analysis.scores.comparison import Contrast, adjusted, contrast
from zbench.analysis.scores.estimator import counted_tiers
from zbench.analysis.scores.pairing import Side, pair
from zbench.analysis.scores.scoring import Score
from zbench.formats.played.arms import Arm
from zendo_core.definitions import STANDARD
from zendo_core.errors import ZendoError


def is_ranked(score: Score) -> bool:
    """An arm has no rank without a headline, or if its unscored games could move that far."""
    return score.headline.estimate is not None and not score.headline.wide_bounds


def _order(score: Score) -> tuple[bool, float]:
    return (False, -(score.headline.estimate or 0)) if is_ranked(score) else (True, 0)


def leagues(scores: Sequence[Score]) -> list[list[Score]]:
    """The scores in order, with one list for each game and set of tiers. The unranked are last."""
    grouped: dict[tuple[str, frozenset[str]], list[Score]] = {}
    for score in scores:
        game = score.game.hash if score.game else STANDARD.hash
        tiers = frozenset(counted_tiers(score.tiers, score.headline_tiers))
        grouped.setdefault((game, tiers), []).append(score)
    return [sorted(league, key=_order) for league in grouped.values()]


def neighbours(arms: Sequence[Arm], scores: Sequence[Score]) -> dict[str, Contrast]:
    """By an arm's name, its paired lead over the next in its league."""
    sides = {arm.name: Side(arm) for arm in arms}
    leads = {}
    for league in leagues(scores):
        for upper, lower in itertools.pairwise(filter(is_ranked, league)):
            a, b = sides[upper.arm], sides[lower.arm]
            try:
                leads[upper.arm] = contrast(pair(a, b, upper.confidence, upper.weigh))
            except ZendoError as error:
                leads[upper.arm] = Contrast(reason=str(error))
    return dict(zip(leads, adjusted(list(leads.values())), strict=True))
