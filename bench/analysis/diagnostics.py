"""The 19 diagnostics of an arm, for all its games and by outcome and tier."""

from __future__ import annotations

import math
import statistics
from collections.abc import Sequence

from msgspec import Struct, structs

from zbench.analysis.averaging import mean
from zbench.analysis.causes import CAUSES, replay
from zbench.analysis.estimates import Estimator, Figure
from zbench.analysis.facts import GameFacts, Prior, measure_each
from zbench.arguments import plain_arguments
from zbench.files.errors import FileError, Place
from zbench.formats.arms import Arm, one_arm
from zendo_core.definitions import STANDARD


class Share(Struct, frozen=True):
    n: int
    m: int

    @classmethod
    def of(cls, flags: Sequence[bool]) -> Share:
        return cls(sum(flags), len(flags))


class Row(Struct, frozen=True):
    """`MEANINGS` explains the fields. None is undefined."""

    games: int
    wins: int
    exp_per_game: float | None
    bits_per_exp: float | None
    eig: float | None
    zero: float | None
    repeats: int
    alive_first: float | None
    p_first: float | None
    subs_per_game: float | None
    nodes_ratio: float | None
    over_simplest: Share
    more_or_than_truth: Share
    extra_or_per_sub: float | None
    relational_outside_tier: Share
    contradicting: Share
    fits_ce: Share
    certain_wrong: int
    conversion: float | None


MEANINGS = {
    "games": "finished games",
    "wins": "games won",
    "exp_per_game": "valid experiments a game",
    "bits_per_exp": "bits that an experiment gave: log2(alive before / alive after)",
    "eig": "bits that it promised: the entropy of how it split the alive classes",
    "zero": "share of experiments on which all alive classes agreed",
    "repeats": "experiments on a scene that was already in the evidence",
    "alive_first": "median number of classes alive at the first submission",
    "p_first": "mean chance that an ideal player's first submission would have won",
    "subs_per_game": "valid submissions a game",
    "nodes_ratio": "a submission's nodes over the hidden rule's, on average",
    "over_simplest": "submissions with more nodes than the smallest alive rule",
    "more_or_than_truth": "submissions with more ors than the hidden rule",
    "extra_or_per_sub": "mean surplus of ors, never below 0",
    "relational_outside_tier": "submissions outside T5 that compare two pieces",
    "contradicting": "submissions that mislabel a scene already in the evidence",
    "fits_ce": "submissions after a counterexample that label it correctly",
    "certain_wrong": "wrong submissions with exactly one class alive",
    "conversion": "wins over summed p_first in T2-T6; second submissions can take it above 1",
}


class Diagnosis(Struct, frozen=True):
    arm: str
    prior: str
    planned: int
    unfinished: int
    forced_closings: int
    summary: dict[str, Row]
    """Keyed by "all", "wins", "losses" and the tiers."""
    games: dict[str, GameFacts]
    causes: dict[str, Figure] | None
    """The share of games lost to each cause, averaged as the headline is."""
    tier_causes: dict[str, dict[str, Figure]] | None


@plain_arguments
def diagnose(
    arm: Arm | Sequence[Arm],
    *,
    prior: Prior = "catalog",
    causes: bool = True,
    threads: int | None = None,
) -> Diagnosis:
    """With the wide prior, T1-T4 are measured under the wide catalog; T5 and T6 keep their own."""
    arm = one_arm(arm)
    if arm.table:
        raise FileError(Place(arm.paths[0]), "an outcome table has no turns to diagnose; score it")
    each = measure_each(list(arm.games.values()), prior, threads)
    facts = dict(zip(arm.games, each, strict=True))
    overall, by_tier = None, None
    if causes:
        ended = [outcome for outcome in arm.outcomes() if outcome.win is not None]
        replays = replay([arm.games[outcome.task_id] for outcome in ended], threads)
        for outcome, own in zip(ended, replays, strict=True):
            facts[outcome.task_id] = structs.replace(facts[outcome.task_id], causes=own)
        estimator = Estimator.of(arm, paired=True, bound=1)
        overall, by_tier = {}, {}
        for cause in CAUSES:
            values = list(zip(ended, [getattr(own, cause) for own in replays], strict=True))
            overall[cause] = estimator.headline(values, partial=True)
            for tier, part in estimator.by_tier(values).items():
                by_tier.setdefault(tier, {})[cause] = estimator.group(part)
    finished = [game for game in facts.values() if game.outcome != "unfinished"]
    groups = {
        "all": finished,
        "wins": [game for game in finished if game.outcome == "win"],
        "losses": [game for game in finished if game.outcome == "loss"],
        **{tier: [game for game in finished if game.tier == tier] for tier in arm.tiers},
    }
    return Diagnosis(
        arm.name,
        prior,
        len(arm.planned),
        len(arm.planned) - len(finished),
        sum(game.forced_closings for game in arm.games.values()),
        {name: _row(games, arm) for name, games in groups.items()},
        facts,
        overall,
        by_tier,
    )


def _row(games: Sequence[GameFacts], arm: Arm) -> Row:
    experiments = [each for game in games for each in game.experiments]
    submissions = [each for game in games for each in game.submissions]
    firsts = [game.submissions[0] for game in games if game.submissions]
    headline = [game for game in games if game.submissions and game.tier in arm.headline_tiers]
    expected_wins = math.fsum(game.submissions[0].p_ideal for game in headline)
    return Row(
        games=len(games),
        wins=sum(game.outcome == "win" for game in games),
        exp_per_game=mean([len(game.experiments) for game in games]),
        bits_per_exp=mean([each.bits for each in experiments]),
        eig=mean([each.eig for each in experiments]),
        zero=mean([each.bits == 0 for each in experiments]),
        repeats=sum(each.repeat for each in experiments),
        alive_first=float(statistics.median(first.alive for first in firsts)) if firsts else None,
        p_first=mean([first.p_ideal for first in firsts]),
        subs_per_game=mean([len(game.submissions) for game in games]),
        nodes_ratio=mean([each.nodes_ratio for each in submissions]),
        over_simplest=Share.of([each.over_simplest for each in submissions]),
        more_or_than_truth=Share.of([each.extra_ors > 0 for each in submissions]),
        extra_or_per_sub=mean([each.extra_ors for each in submissions]),
        relational_outside_tier=Share.of(
            [
                each.relational and not (arm.definition or STANDARD).world_of(game.tier).ordered
                for game in games
                for each in game.submissions
            ]
        ),
        contradicting=Share.of([not each.consistent for each in submissions]),
        fits_ce=Share.of(
            [fit for each in submissions if (fit := each.fits_counterexample) is not None]
        ),
        certain_wrong=sum(each.alive == 1 and not each.correct for each in submissions),
        conversion=sum(game.outcome == "win" for game in headline) / expected_wins
        if headline
        else None,
    )
