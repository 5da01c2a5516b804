"""Arms paired by game: how much better is a than b, and why."""

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from zbench import stats
from zbench.analysis.scores.estimator import Weighing
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.paired_turns import Measure, PairedTurns, Split, verdicts_for
from zbench.analysis.scores.pairing import PRIORS, Pairing, Side, pair
from zbench.analysis.scores.scoring import FileDigest
from zbench.arguments import plain_arguments
from zbench.formats.played.arms import Arm
from zbench.formats.records import differences
from zendo_core.errors import ZendoError, quoted

MAX_CONTRASTS = 1000


@dataclass(frozen=True)
class Contrast(Figure):
    """A headline difference. It has p-values if it has an interval, and no wide bounds."""

    p: float | None = None
    p_holm: float | None = None
    """Adjusted for all the contrasts that were asked for together."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """Arm a minus arm b, over the tasks that both finished. The repeats of a task make one pair.

    The attributes from `nodes` on need turns, and are None if an arm is an outcome table. Those
    from `causes` on are None without `causes` too.

    Attributes:
        arm: The contrast's name, "a minus b" with the arms' names.
        a: The first arm's name.
        b: That of the arm which is subtracted.
        confidence: The level of the intervals.
        headline: The difference of the headlines, with its p-values.
        tiers: The difference in each tier.
        families: The difference in each family.
        hold_out: The difference in "seen" and in "held_out" families, if any were named.
        classes: The number of classes with a paired task.
        items: The number of tasks that both arms planned.
        scored: How many of them both finished.
        unpaired: How many tasks only "a", and only "b", finished.
        settings: Each setting that differs, with its value in a and in b.
        warnings: Why the headline's interval is absent, or is not to be trusted.
        verified: Whether every game of both arms was replayed from its replies.
        files: The files that were read.
        headline_tiers: The tiers that count in the headline.
        rates: The headline of "a" and of "b" over the paired tasks.
        replicates: Each replicate's own difference, if an arm is a group.
        averaged_tiers: The tiers that the headline is the mean of, as in a `Score`.
        weigh: Whether "classes" or "games" count the same.
        class_sizes: The fewest and the most paired tasks of a class in those tiers.
        prior: What the ideal players know: the "language" or the "catalog".
        nodes: The depth of each world's language, if one was used.
        w0: The headline within each band of w0, the chance that one guess wins a game.
        measures: The differences in other measures of a game, such as "experiments".
        agreement: The difference in how near the last submissions came; None under "catalog".
        hypotheses: The difference in each measure of stated hypotheses, if both arms have them.
        choice: Likewise for the measures of choosing among options.
        causes: The difference in each cause of lost games. They add up to minus the headline.
        split: The headline as the sum of "evidence", the difference in what an ideal reader wins
            from the arms' experiments, and "use", which is the rest.
        split_by_reader: The split under each of the two priors.
        verdicts: What both readers find the arm that is ahead better at: "experiments", "prior"
            or "reading"; or "tuned", if its experiments are better only under the catalog.
        verdicts_of_other: The same for the arm that is behind. Of two equals, that is b. Both are
            empty if the headline has wide bounds.
        beyond_evidence: What each of "a" and "b" wins beyond the reader, as in a `Diagnosis`.
    """

    arm: str
    a: str
    b: str
    confidence: float
    headline: Contrast
    tiers: dict[str, Figure]
    families: dict[str, Figure]
    hold_out: dict[str, Figure] | None
    classes: int
    items: int
    scored: int
    unpaired: dict[str, int]
    settings: dict[str, tuple[Any, Any]]
    warnings: list[str]
    verified: bool
    files: list[FileDigest]
    headline_tiers: tuple[str, ...]
    rates: dict[str, float | None]
    replicates: dict[str, Figure]
    averaged_tiers: tuple[str, ...]
    weigh: Weighing
    class_sizes: tuple[int, int]
    prior: str
    nodes: dict[str, int] | None = None
    w0: dict[str, Figure] | None = None
    measures: dict[str, Measure] | None = None
    agreement: Measure | None = None
    hypotheses: dict[str, Measure] | None = None
    choice: dict[str, Measure] | None = None
    causes: dict[str, Figure] | None = None
    split: Split | None = None
    split_by_reader: dict[str, Split] | None = None
    verdicts: list[str] | None = None
    verdicts_of_other: list[str] | None = None
    beyond_evidence: dict[str, Figure] | None = None

    def ahead_and_behind(self) -> tuple[str, str]:
        """The arms that `verdicts` and `verdicts_of_other` speak of."""
        return (self.b, self.a) if (self.headline.estimate or 0) < 0 else (self.a, self.b)

    def __repr__(self) -> str:
        return f"<Comparison {self.arm!r}: {self.headline.text('+.3f')}, {self.scored:,} games>"


@plain_arguments
def compare(
    a: Arm | Sequence[Arm],
    b: Arm | Sequence[Arm],
    *,
    confidence: float = 0.95,
    hold_out: Collection[str] = (),
    causes: bool = True,
    matched: bool = False,
    weigh: Weighing = "classes",
    prior: Literal["language", "catalog"] = "language",
) -> Comparison:
    """Pair the games that two arms both finished, and give a minus b.

    Args:
        a: An arm, a group from `replicates`, or a list of one arm as `load` returns it.
        b: The arm to subtract.
        confidence: The level of the intervals.
        hold_out: Families to report apart from the others.
        causes: Whether to say why the arms differ. That needs the language, under either prior.
        matched: Pair two groups' replicates in order, because each of a was trained from its
            partner in b. Otherwise the groups count as independent.
        weigh: Whether "classes" or "games" count the same, as in `score`.
        prior: As for `diagnose`.

    Returns:
        The differences, with their intervals.

    Raises:
        ZendoError: The arms played different games or share no finished one, or a held-out family
            is unknown.

    Example:
        >>> import zbench
        >>> for player in ("greedy", "seed-only"):
        ...     _ = zbench.run(player, f"{player}.jsonl", first=6)
        >>> result = zbench.compare(*zbench.load("greedy.jsonl", "seed-only.jsonl"))
        >>> result.split["evidence"].estimate > 0
        True
    """
    return _compare(pair(Side(a), Side(b), confidence, weigh, matched), hold_out, causes, prior)


@plain_arguments
def compare_many(
    arms: Iterable[Arm],
    baseline: Arm | Sequence[Arm] | None = None,
    *,
    confidence: float = 0.95,
    hold_out: Collection[str] = (),
    causes: bool = True,
    matched: bool = False,
    weigh: Weighing = "classes",
    prior: Literal["language", "catalog"] = "language",
) -> list[Comparison]:
    """Compare each arm with a baseline, or every two arms, and adjust for the number of contrasts.

    Args:
        arms: The arms, which may include the baseline.
        baseline: The arm to subtract from each other one. Without one, each later arm is
            subtracted from each earlier one.
        confidence: The level of the intervals, which are not adjusted.
        hold_out, causes, matched, weigh, prior: As in `compare`.

    Returns:
        One comparison for each contrast, whose `headline.p_holm` is adjusted for them all.

    Raises:
        ZendoError: There is no contrast or more than 1,000, or `compare` refuses one.

    Example:
        >>> import zbench
        >>> players = ("seed-only", "random", "greedy")
        >>> for player in players:
        ...     _ = zbench.run(player, f"{player}.jsonl", first=6)
        >>> arms = zbench.load(f"{player}.jsonl" for player in players)
        >>> [each.arm for each in zbench.compare_many(arms, baseline=arms[0])]
        ['random minus seed-only', 'greedy minus seed-only']
    """
    base = None if baseline is None else Side(baseline)
    sides = [Side(arm) for arm in arms if base is None or arm != base.arm]
    pairs = [(side, base) for side in sides] if base else list(itertools.combinations(sides, 2))
    if not pairs:
        raise ZendoError("a comparison needs at least two arms")
    if len(pairs) > MAX_CONTRASTS:
        raise ZendoError(f"that makes {len(pairs):,} contrasts; the limit is {MAX_CONTRASTS:,}")
    pairings = (pair(a, b, confidence, weigh, matched) for a, b in pairs)
    results = [_compare(pairing, hold_out, causes, prior) for pairing in pairings]
    return [
        dataclasses.replace(result, headline=headline)
        for result, headline in zip(results, adjusted([r.headline for r in results]), strict=True)
    ]


def contrast(pairing: Pairing) -> Contrast:
    """The headline's difference, as the only contrast."""
    figure = pairing.estimator.headline(pairing.wins, pairing.gaps)
    p = pairing.estimator.p_value(pairing.wins) if figure.ci and not figure.wide_bounds else None
    return Contrast(**vars(figure), p=p, p_holm=p)


def adjusted(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """The contrasts, with `p_holm` adjusted for them all."""
    p_holms = stats.holm(each.p for each in contrasts)
    return [dataclasses.replace(each, p_holm=p) for each, p in zip(contrasts, p_holms, strict=True)]


def _compare(pairing: Pairing, hold_out: Collection[str], causes: bool, prior: str) -> Comparison:
    if prior not in PRIORS:
        raise ZendoError(f"unknown prior {quoted(prior)}; expected language or catalog")
    a, b = pairing.a, pairing.b
    estimator = pairing.estimator
    wins = pairing.wins
    headline = contrast(pairing)
    scored = len({task.task_id for task, _ in wins})
    own_wins = pairing.each_side(a.wins, b.wins)
    has_settings = a.arm.settings and b.arm.settings
    result = Comparison(
        arm=f"{a.arm.name} minus {b.arm.name}",
        a=a.arm.name,
        b=b.arm.name,
        confidence=estimator.confidence,
        headline=headline,
        tiers=estimator.each_tier(wins, pairing.gaps),
        families=estimator.each_family(pairing.shared, wins, pairing.gaps),
        hold_out=_held_out(pairing, hold_out) if hold_out else None,
        classes=len({task.rule_class for task, _ in wins}),
        items=len(pairing.shared.planned),
        scored=scored,
        unpaired={"a": len(a.tasks) - scored, "b": len(b.tasks) - scored},
        settings=differences(a.arm.settings, b.arm.settings) if has_settings else {},
        warnings=why_no_verdict(headline),
        verified=a.arm.verified and b.arm.verified,
        files=a.files + b.files,
        headline_tiers=pairing.shared.headline_tiers,
        rates={side: estimator.headline(own).estimate for side, own in own_wins.items()},
        replicates=estimator.each_replicate(wins, pairing.gaps),
        averaged_tiers=estimator.averaged_tiers(wins),
        weigh=estimator.weigh,
        class_sizes=estimator.class_sizes(wins),
        prior=prior,
    )
    return _with_turns(result, pairing, causes) if a.arm.has_turns and b.arm.has_turns else result


def _with_turns(result: Comparison, pairing: Pairing, causes: bool) -> Comparison:
    turns: dict[str, PairedTurns] = {prior: PairedTurns(pairing, prior) for prior in PRIORS}
    chosen = turns[result.prior]
    is_language = result.prior == "language"
    result = dataclasses.replace(
        result,
        nodes=turns["language"].a.depths if causes or is_language else None,
        w0=chosen.bands(),
        measures=chosen.measures(),
        agreement=chosen.agreement() if is_language else None,
        hypotheses=chosen.hypotheses(),
        choice=chosen.choice(),
    )
    if not causes:
        return result
    splits = {prior: own.split() for prior, own in turns.items()}
    beyond = turns["language"].beyond_evidence()
    lead = -1 if (result.headline.estimate or 0) < 0 else 1
    ahead, behind = (
        [] if result.headline.wide_bounds else verdicts_for(sign, splits, beyond, result.confidence)
        for sign in (lead, -lead)
    )
    return dataclasses.replace(
        result,
        causes=chosen.causes(),
        split=splits[result.prior],
        split_by_reader=splits,
        verdicts=ahead,
        verdicts_of_other=behind,
        beyond_evidence=beyond if is_language else chosen.beyond_evidence(),
    )


def _held_out(pairing: Pairing, families: Collection[str]) -> dict[str, Figure]:
    known = {plan.family.lower() for plan in pairing.shared.planned.values()}
    held = {
        part.strip()
        for name in map(str.lower, [families] if isinstance(families, str) else families)
        for part in ([name] if name in known else name.split(","))
    }
    if unknown := held - known:
        raise ZendoError(f"the arms share no game of the family {quoted(min(unknown))}")

    def headline_of(names: set[str]) -> Figure:
        wins = [entry for entry in pairing.wins if entry[0].family.lower() in names]
        gaps = [entry for entry in pairing.gaps if entry[0].family.lower() in names]
        return pairing.estimator.headline(wins, gaps)

    return {"seen": headline_of(known - held), "held_out": headline_of(held)}


def why_no_verdict(headline: Figure) -> list[str]:
    """Why the paired interval of a headline is absent, or does not speak for all games."""
    if headline.wide_bounds:
        unscored = "Unfinished or unscored games leave the difference anywhere from"
        span = headline.text("+z.1%").replace("%", "")
        return [f"{unscored} {span} points, so there is no verdict."]
    if headline.se == 0:
        return ["The win differences have zero variance, so the headline has no interval."]
    return []
