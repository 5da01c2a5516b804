"""Arms paired by game: how much better is a than b, and why."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from zbench import stats
from zbench.analysis.notebook import figures_html
from zbench.analysis.scores.estimator import Estimator, Weighing, class_sizes, grouped_by
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.paired_turns import Measure, PairedTurns, Turns
from zbench.analysis.scores.pairing import Pairing, Side, pair
from zbench.analysis.scores.scoring import FileDigest, family_figures, file_digests
from zbench.analysis.scores.verdicts import Split, verdicts_for
from zbench.arguments import plain_arguments
from zbench.formats.arms import Arm, one_arm
from zbench.formats.outcomes import Outcome
from zbench.formats.records import differences
from zendo_core.errors import ZendoError, quoted

"""With fewer classes that differ, or fewer that do not, the paired interval covers too seldom."""

MAX_CONTRASTS = 1000
_PRIORS: tuple[Literal["language", "catalog"], ...] = ("language", "catalog")


@dataclass(frozen=True)
class Contrast(Figure):
    """A headline difference. It has p-values if it has an interval, and no wide bounds."""

    p: float | None = None
    p_holm: float | None = None
    """Adjusted for all the contrasts that were asked for together."""


@dataclass(frozen=True, repr=False)
class Comparison:
    """Arm a minus arm b, over the tasks that both finished. The repeats of a task make one pair.

    What needs turns is None if an arm is an outcome table. What has a star needs `causes` too.

    Attributes:
        arm: The contrast's name, "a minus b" with the arms' names.
        a: The first arm's name.
        b: That of the arm which is subtracted.
        confidence: The level of the intervals.
        headline: The difference of the headlines, with its p-values.
        tiers: The difference in each tier.
        families: The difference in each family.
        split: * The headline as the sum of "evidence", the difference in what an ideal reader wins
            from the arms' experiments, and "use", which is the rest.
        w0: The headline within each band of w0, the chance that one guess wins a game.
        hold_out: The difference in "seen" and in "held_out" families, if any were named.
        measures: The differences in other measures of a game, such as "experiments".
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
        causes: * The difference in each cause of lost games. They add up to minus the headline.
        replicates: Each replicate's own difference, if an arm is a group.
        averaged_tiers: The tiers that the headline is the mean of, as in a `Score`.
        weigh: Whether "classes" or "games" count the same.
        class_sizes: The fewest and the most paired tasks of a class in those tiers.
        prior: What the ideal players know: the "language" or the "catalog".
        nodes: The depth of each world's language, if one was used.
        split_by_reader: * The split under each of the two priors.
        verdicts: * What both readers find the arm that is ahead better at: "experiments", "prior"
            or "reading"; or "tuned", if its experiments are better only under the catalog.
        verdicts_of_other: * The same for the arm that is behind. Of two equals, that is b.
        beyond_evidence: * What each of "a" and "b" wins beyond the reader, as in a `Diagnosis`.
        agreement: The difference in how near the last submissions came; None under "catalog".
        hypotheses: The difference in each measure of stated hypotheses, if both arms have them.
        choice: Likewise for the measures of choosing among options.
    """

    arm: str
    a: str
    b: str
    confidence: float
    headline: Contrast
    tiers: dict[str, Figure]
    families: dict[str, Figure]
    split: dict[str, Figure] | None
    w0: dict[str, Figure] | None
    hold_out: dict[str, Figure] | None
    measures: dict[str, Measure] | None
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
    causes: dict[str, Figure] | None
    replicates: dict[str, Figure]
    averaged_tiers: tuple[str, ...]
    weigh: Weighing
    class_sizes: tuple[int, int]
    prior: str
    nodes: dict[str, int] | None
    split_by_reader: dict[str, Split] | None
    verdicts: list[str] | None
    verdicts_of_other: list[str] | None
    beyond_evidence: dict[str, Figure] | None
    agreement: Measure | None
    hypotheses: dict[str, Measure] | None
    choice: dict[str, Measure] | None

    def __repr__(self) -> str:
        return f"<Comparison {self.arm!r}: {self.headline.text('+.3f')}, {self.scored:,} games>"

    def _repr_html_(self) -> str:
        figures = [("headline", self.headline), *(self.split or {}).items()]
        figures += self.tiers.items()
        return figures_html(self.arm, "wins a - b", figures, self.confidence, "+.3f")


class _Analysed(Side):
    """An arm whose games are measured once, however many contrasts it is in."""

    def __init__(self, arm: Arm | Sequence[Arm]) -> None:
        super().__init__(one_arm(arm))

    @cached_property
    def turns(self) -> dict[str, Turns]:
        """Under each prior. Nothing is measured until it is needed."""
        from zbench.analysis.diagnosis.measurement import Measurement  # tables need no Numba

        table = self.arm.game_table().finished()
        return {prior: Turns(self, Measurement(table, prior)) for prior in _PRIORS}

    @cached_property
    def files(self) -> list[FileDigest]:
        return file_digests(self.arm)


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
    options = _Options(confidence, hold_out, causes, matched, weigh, prior)
    return _compare(_Analysed(a), _Analysed(b), options)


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
        hold_out: Families to report apart from the others.
        causes: Whether to say why the arms differ. That needs the language, under either prior.
        matched: Pair the replicates of groups in order, as in `compare`.
        weigh: As in `score`.
        prior: As in `compare`.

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
    options = _Options(confidence, hold_out, causes, matched, weigh, prior)
    base = None if baseline is None else _Analysed(baseline)
    sides = [_Analysed(arm) for arm in arms if base is None or arm != base.arm]
    contrasts = [(side, base) for side in sides] if base else list(itertools.combinations(sides, 2))
    if not contrasts:
        raise ZendoError("a comparison needs at least two arms")
    if len(contrasts) > MAX_CONTRASTS:
        raise ZendoError(f"that makes {len(contrasts):,} contrasts; the limit is {MAX_CONTRASTS:,}")
    results = [_compare(a, b, options) for a, b in contrasts]
    return [
        dataclasses.replace(result, headline=headline)
        for result, headline in zip(results, adjusted([r.headline for r in results]), strict=True)
    ]


def contrast(pairing: Pairing, estimator: Estimator) -> Contrast:
    """The headline's difference, as the only contrast."""
    figure, p = estimator.tested_headline(pairing.wins, pairing.gaps)
    return Contrast(**vars(figure), p=p, p_holm=p)


def adjusted(contrasts: Sequence[Contrast]) -> list[Contrast]:
    """The contrasts, with `p_holm` adjusted for them all."""
    p_holms = stats.holm(each.p for each in contrasts)
    return [dataclasses.replace(each, p_holm=p) for each, p in zip(contrasts, p_holms, strict=True)]


@dataclass(frozen=True)
class _Options:
    confidence: float
    hold_out: Collection[str]
    causes: bool
    matched: bool
    weigh: Weighing
    prior: Literal["language", "catalog"]

    def __post_init__(self) -> None:
        if self.prior not in _PRIORS:
            raise ZendoError(f"unknown prior {quoted(self.prior)}; expected language or catalog")


def _compare(a: _Analysed, b: _Analysed, options: _Options) -> Comparison:
    pairing = pair(a, b, options.matched)
    estimator = pairing.estimator(options.confidence, options.weigh)
    wins = pairing.wins
    headline = contrast(pairing, estimator)
    scored = len({task.task_id for task, _ in wins})
    priors = () if a.arm.table or b.arm.table else _PRIORS
    paired = {
        each: PairedTurns(a.turns[each], b.turns[each], pairing, estimator) for each in priors
    }
    chosen = paired.get(options.prior)
    is_language = options.prior == "language"
    splits: dict[str, Split] | None = None
    verdicts = others = None
    if chosen and options.causes:
        splits = {prior: turns.split() for prior, turns in paired.items()}
        sign = -1 if (headline.estimate or 0) < 0 else 1
        beyond = paired["language"].beyond_evidence()
        verdicts = verdicts_for(sign, splits, beyond, estimator.confidence)
        others = verdicts_for(-sign, splits, beyond, estimator.confidence)
    has_settings = a.arm.settings and b.arm.settings
    return Comparison(
        arm=f"{a.arm.name} minus {b.arm.name}",
        a=a.arm.name,
        b=b.arm.name,
        confidence=estimator.confidence,
        headline=headline,
        tiers=estimator.each_tier(wins, pairing.gaps),
        families=family_figures(pairing.planned, wins, pairing.gaps, estimator),
        split=splits[options.prior] if splits else None,
        w0=estimator.bands(wins, a.turns[options.prior].w0) if chosen else None,
        hold_out=_held_out(pairing, options.hold_out, estimator) if options.hold_out else None,
        measures=chosen.measures() if chosen else None,
        classes=len({task.rule_class for task, _ in wins}),
        items=len(pairing.planned),
        scored=scored,
        unpaired={"a": len(a.tasks) - scored, "b": len(b.tasks) - scored},
        settings=differences(a.arm.settings, b.arm.settings) if has_settings else {},
        warnings=why_no_verdict(headline),
        verified=a.arm.verified and b.arm.verified,
        files=a.files + b.files,
        headline_tiers=pairing.headline_tiers,
        rates=_rates(pairing, estimator),
        causes=chosen.causes() if chosen and splits else None,
        replicates=estimator.each_replicate(wins, pairing.gaps),
        averaged_tiers=estimator.averaged_tiers(wins),
        weigh=options.weigh,
        class_sizes=class_sizes(estimator.in_headline(wins)),
        prior=options.prior,
        nodes=a.turns["language"].measured.depths if splits or (chosen and is_language) else None,
        split_by_reader=splits,
        verdicts=verdicts,
        verdicts_of_other=others,
        beyond_evidence=chosen.beyond_evidence() if chosen and splits else None,
        agreement=chosen.agreement() if chosen and is_language else None,
        hypotheses=chosen.hypotheses() if chosen else None,
        choice=chosen.choice() if chosen else None,
    )


def _rates(pairing: Pairing, estimator: Estimator) -> dict[str, float | None]:
    means = pairing.means(pairing.a.wins, pairing.b.wins)
    return {
        "a": estimator.headline([(task, ours) for task, ours, _ in means]).estimate,
        "b": estimator.headline([(task, theirs) for task, _, theirs in means]).estimate,
    }


def _held_out(
    pairing: Pairing, families: Collection[str], estimator: Estimator
) -> dict[str, Figure]:
    known = {plan.family.lower() for plan in pairing.planned}
    held = {
        part.strip()
        for name in map(str.lower, [families] if isinstance(families, str) else families)
        for part in ([name] if name in known else name.split(","))
    }
    if unknown := held - known:
        raise ZendoError(f"the arms share no game of the family {quoted(min(unknown))}")

    def side(task: Outcome) -> str:
        return "held_out" if task.family.lower() in held else "seen"

    wins = grouped_by(pairing.wins, side)
    gaps = grouped_by(pairing.gaps, side)
    return {
        name: estimator.headline(wins.get(name, ()), gaps.get(name, ()))
        for name in ("seen", "held_out")
    }


def why_no_verdict(headline: Figure) -> list[str]:
    """Why the paired interval of a headline is absent, or does not speak for all games."""
    if headline.wide_bounds:
        unscored = "Unfinished or unscored games leave the difference anywhere from"
        return [f"{unscored} {headline.text('+.3f')}, so there is no verdict."]
    if headline.se == 0:
        return ["The win differences have zero variance, so the headline has no interval."]
    return []
