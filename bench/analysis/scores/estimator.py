"""The benchmark's design, as the statistics see it: families are strata, and classes clusters."""

from __future__ import annotations

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from statistics import fmean
from typing import Any, Literal, NamedTuple, TypeVar

from zbench import stats
from zbench.analysis.averaging import linearised
from zbench.analysis.scores.figure import Figure
from zbench.formats.played.arms import Arm, Outcome
from zbench.stats.differences import allowing_for_unseen, flip_tested_t, sign_flip_p
from zbench.stats.intervals import critical
from zendo_core.definitions import STANDARD
from zendo_core.errors import ZendoError, quoted

Values = Sequence[tuple[Outcome, float]]
"""A number for each of some games."""

Gap = tuple[Outcome, float, float]
"""A planned game that is not wholly scored, with the least and the most that its number can be."""

Sums = tuple[Sequence[float], Sequence[float]]
"""Each game's part of a ratio's numerator, and of its denominator."""

Weighing = Literal["classes", "games"]
Entry = TypeVar("Entry", tuple[Outcome, float], Gap)

_PUBLISHED_CLASSES = 17
"""ZendoBench published plain t intervals for tiers of up to so many classes, and those are kept."""

_NO_GAME = "no game is scored"
_ONE_CLASS = "one class gives no interval"

BANDS: dict[str, Callable[[float], bool]] = {
    "w0=0": lambda w0: w0 == 0,
    "0<w0<0.5": lambda w0: 0 < w0 < 0.5,
    "w0>=0.5": lambda w0: w0 >= 0.5,
}


class _Parts(NamedTuple):
    """All that an interval needs."""

    tiers: dict[str, stats.Estimate]
    overall: stats.Estimate
    spreads: list[stats.Estimate]
    """For each group of replicates, the mean of its members' own estimates."""


@dataclass(frozen=True)
class Estimator:
    """Of win rates; or, if `paired`, of differences, whose intervals stop at `bound`.

    Where the games name their replicates, every interval counts the noise between those.
    """

    confidence: float = 0.95
    paired: bool = False
    bound: float = math.inf
    tiers: tuple[str, ...] = STANDARD.tiers
    headline_tiers: tuple[str, ...] = STANDARD.headline_tiers
    weigh: Weighing = "classes"
    """What counts the same: each tier and in it each class, or else each game."""

    def __post_init__(self) -> None:
        if not 0 < self.confidence < 1:
            raise ZendoError(f"the confidence level lies between 0 and 1, not at {self.confidence}")
        if self.weigh not in ("classes", "games"):
            raise ZendoError(f'weigh is "classes" or "games", not {quoted(self.weigh)}')

    @classmethod
    def of(
        cls, arm: Arm, confidence: float = 0.95, paired: bool = False, weigh: Weighing = "classes"
    ) -> Estimator:
        """That of win rates, or of differences in them, over the tiers that an arm planned."""
        planned = {plan.tier for plan in arm.planned.values()}
        tiers = tuple(tier for tier in arm.tiers if tier in planned)
        return cls(confidence, paired, 1, tiers, counted_tiers(tiers, arm.headline_tiers), weigh)

    def averaged_tiers(self, values: Values) -> tuple[str, ...]:
        """The headline's tiers that have a value."""
        present = {game.tier for game, _ in values}
        return tuple(tier for tier in self.headline_tiers if tier in present)

    def _in_headline(self, entries: Sequence[Entry]) -> list[Entry]:
        """The values, or the gaps, of the headline's tiers."""
        counted = set(self.headline_tiers)
        return [entry for entry in entries if entry[0].tier in counted]

    def class_sizes(self, values: Values) -> tuple[int, int]:
        """The fewest and the most games of a class in the headline. A paired task counts once."""
        classes = {game.task_id: game.rule_class for game, _ in self._in_headline(values)}
        sizes = Counter(classes.values()).values()
        return min(sizes, default=0), max(sizes, default=0)

    def each_tier(self, values: Values, gaps: Sequence[Gap] = ()) -> dict[str, Figure]:
        """The figure of each tier that has a value or a gap."""
        scored = _grouped_by(values, "tier")
        unscored = _grouped_by(gaps, "tier")
        tiers = [tier for tier in self.tiers if scored[tier] or unscored[tier]]
        return {tier: self.group(scored[tier], unscored[tier]) for tier in tiers}

    def each_family(self, arm: Arm, values: Values, gaps: Sequence[Gap]) -> dict[str, Figure]:
        """Of each family that an arm planned. A name that two tiers share has its tier in front."""
        planned = dict.fromkeys((p.tier, p.family) for p in arm.planned.values() if p.family)
        uses = Counter(family for _, family in planned)
        scored = _grouped_by(values, "tier", "family")
        unscored = _grouped_by(gaps, "tier", "family")
        figures = {}
        for tier, family in planned:
            name = family if uses[family] == 1 else f"{tier}/{family}"
            figures[name] = self.group(scored[tier, family], unscored[tier, family])
        return figures

    def group(self, values: Values, gaps: Sequence[Gap] = ()) -> Figure:
        """The figure of one tier or family."""
        figure = self._figure(values, is_headline=False) if values else Figure(reason=_NO_GAME)
        return self._counted(figure, values, gaps)

    def headline(self, values: Values, gaps: Sequence[Gap] = ()) -> Figure:
        """The mean over those of the headline's tiers that have a value."""
        values = self._in_headline(values)
        reason = self._why_no_headline(values)
        figure = Figure(reason=reason) if reason else self._figure(values, is_headline=True)
        return self._counted(figure, values, self._in_headline(gaps))

    def p_value(self, values: Values) -> float:
        """That of a paired headline which has an interval."""
        parts = _parts(self._in_headline(values), self.weigh)
        overall = allowing_for_unseen(parts.overall, self.bound)
        return max(stats.p_value(overall, parts.spreads) or 0, sign_flip_p(overall))

    def each_replicate(self, values: Values, gaps: Sequence[Gap] = ()) -> dict[str, Figure]:
        """Each replicate's own headline. In a difference, it meets the whole of the other arm."""
        scored = _by_replicate(values)
        unscored = _by_replicate(gaps)
        return {
            key[1]: self.headline(scored[key], unscored.get(key, ()))
            for key in sorted(scored, key=itemgetter(0))
        }

    def bands(self, values: Values, w0: Mapping[str, float]) -> dict[str, Figure]:
        """The headline within each band of w0, which is keyed as the games are."""
        return {
            name: self.headline([entry for entry in values if holds(w0[entry[0].task_id])])
            for name, holds in BANDS.items()
        }

    def _why_no_headline(self, values: Values) -> str | None:
        if not values:
            return _NO_GAME
        tiers = self.averaged_tiers(values)
        for replicates, own in _grouped_by(values, "replicates").items():
            present = self.averaged_tiers(own)
            if missing := [tier for tier in tiers if tier not in present]:
                players = " against ".join(replicates)
                return f"no game of {players} is scored in {', '.join(missing)}"
        return None

    def _figure(self, values: Values, is_headline: bool) -> Figure:
        tiers, overall, spreads = _parts(values, self.weigh)
        if self.paired:
            if is_headline or overall.clusters > _PUBLISHED_CLASSES:
                overall = allowing_for_unseen(overall, self.bound)
            interval = flip_tested_t(overall, self.confidence, self.bound)
        elif is_headline:
            interval = stats.mover(list(tiers.values()), self.confidence)
        else:
            interval = stats.korn_graubard(overall, self.confidence)
        if lone := [tier for tier, estimate in tiers.items() if estimate.se is None]:
            reason = f"{_ONE_CLASS}, in {', '.join(lone)}" if is_headline else _ONE_CLASS
            interval = dataclasses.replace(interval, reason=reason)
        if spreads:
            limits = (-self.bound, self.bound) if self.paired else (0, 1)
            interval = _moved(interval, overall.value)
            interval = stats.replicated(interval, spreads, self.confidence, limits)
        fields = dict(vars(interval))
        return Figure(ci_method=fields.pop("method"), classes=overall.clusters, **fields)

    def _counted(self, figure: Figure, values: Values, gaps: Sequence[Gap]) -> Figure:
        """With its counts and bounds. A paired task has a value a replicate, and counts once."""
        scored = len({game.task_id for game, _ in values}) if self.paired else len(values)
        unscored = {game.task_id for game, _, _ in gaps}
        unscored.difference_update(game.task_id for game, _ in values)
        return dataclasses.replace(
            figure,
            items=scored + len(unscored),
            scored=scored,
            wins=None if self.paired else total_wins(values),
            bounds=_bounds(values, gaps, self.weigh) if gaps else None,
        )


def ratio_difference(games: Sequence[Outcome], a: Sums, b: Sums, confidence: float) -> Figure:
    """One pooled ratio less another, over the same games, with classes as clusters.

    A ratio may rest on a few classes, such as those that were won. The interval is then no
    narrower than those few allow, since the others tell nothing of its noise.
    """
    values = zip(games, linearised(*a), linearised(*b), strict=False)
    estimator = Estimator(confidence, paired=True, weigh="games")
    figure = estimator.group([(game, x - y) for game, x, y in values])
    few = min(
        len({game.rule_class for game, count in zip(games, counts, strict=True) if count})
        for _, counts in (a, b)
    )
    if few == 1:
        return dataclasses.replace(figure, ci=None, se=None, df=None, reason=_ONE_CLASS)
    if figure.estimate is None or figure.ci is None or figure.se is None:
        return figure
    se = figure.se * math.sqrt(few / (few - 1) * (figure.classes - 1) / figure.classes)
    reach = critical(few - 1, confidence) * se
    ci = min(figure.ci[0], figure.estimate - reach), max(figure.ci[1], figure.estimate + reach)
    return figure if ci == figure.ci else dataclasses.replace(figure, ci=ci, se=se, df=few - 1.0)


def counted_tiers(planned: Collection[str], headline_tiers: Sequence[str]) -> tuple[str, ...]:
    """The headline's tiers among those planned; if it has none of them, all that are planned."""
    return tuple(tier for tier in headline_tiers if tier in planned) or tuple(planned)


def wins_of(arm: Arm) -> tuple[Values, list[Gap]]:
    """The wins of an arm's scored games, and a gap for each other planned one.

    A run does not record the class of a game that it never started. Unless another repeat did
    start it, it counts as a class of its own.
    """
    started = arm.outcomes()
    wins = [(game, float(game.win)) for game in started if game.win is not None]
    unscored = [game for game in started if game.win is None]
    if len(started) < len(arm.planned):
        classes = {arm.planned[game.task_id].task_id: game.rule_class for game in started}
        keys = {game.task_id for game in started}
        for key, plan in arm.planned.items():
            if key not in keys:
                rule_class = classes.get(plan.task_id, plan.task_id)
                replicates = (arm.replicate_of[key],) if arm.replicates else ()
                unscored.append(Outcome(key, plan.tier, plan.family, rule_class, None, replicates))
    return wins, [(game, 0.0, 1.0) for game in unscored]


def total_wins(wins: Values) -> float:
    """A whole number, unless some wins are shares."""
    total = math.fsum(win for _, win in wins)
    return int(total) if total.is_integer() else total


def _grouped_by(entries: Iterable[Entry], *fields: str) -> dict[Any, list[Entry]]:
    """Values or gaps by these fields of their games, in order. Any other key gives none."""
    key = attrgetter(*fields)
    grouped = defaultdict(list)
    for entry in entries:
        grouped[key(entry[0])].append(entry)
    return grouped


def _by_replicate(entries: Iterable[Any]) -> dict[tuple[int, str], list[Any]]:
    """Values or gaps, by the position of a group and the name of its replicate."""
    own: dict[tuple[int, str], list[Any]] = {}
    for game, *numbers in entries:
        for group, name in enumerate(game.replicates):
            others = game.replicates[:group] + game.replicates[group + 1 :]
            own.setdefault((group, name), []).append((game._replace(replicates=others), *numbers))
    return own


def _bounds(values: Values, gaps: Sequence[Gap], weigh: Weighing) -> tuple[float, float]:
    """A gap takes the place of a value that only some of a game's repeats gave."""
    unsure = {(game.task_id, game.replicates) for game, _, _ in gaps}
    sure = [entry for entry in values if (entry[0].task_id, entry[0].replicates) not in unsure]
    least = _parts(sure + [(game, low) for game, low, _ in gaps], weigh)
    most = _parts(sure + [(game, high) for game, _, high in gaps], weigh)
    return least.overall.value, most.overall.value


def _moved(interval: stats.Interval, centre: float) -> stats.Interval:
    if interval.estimate is None or interval.ci is None:
        return dataclasses.replace(interval, estimate=centre)
    low, high = (limit - interval.estimate + centre for limit in interval.ci)
    return dataclasses.replace(interval, estimate=centre, ci=(low, high))


def _parts(values: Values, weigh: Weighing) -> _Parts:
    pooled = _pooled(values, weigh)
    groups = len(values[0][0].replicates)
    if not groups:
        return pooled
    by_replicates = _grouped_by(values, "replicates")
    cells = {names: _pooled(own, weigh).overall.value for names, own in by_replicates.items()}
    spreads = [_spread(cells, group) for group in range(groups)]
    # Each replicate has the same weight, however many games it played.
    overall = dataclasses.replace(pooled.overall, value=spreads[0].value)
    return _Parts(pooled.tiers, overall, spreads)


def _spread(cells: Mapping[tuple[str, ...], float], group: int) -> stats.Estimate:
    members: dict[str, list[float]] = {}
    for replicates, value in cells.items():
        members.setdefault(replicates[group], []).append(value)
    return stats.mean(map(fmean, members.values()))


def _pooled(values: Values, weigh: Weighing) -> _Parts:
    """The estimates from all the games together, whichever replicate played them."""
    if weigh == "games":
        samples = (stats.Sample(f"{g.tier}/{g.family}", g.rule_class, value) for g, value in values)
        tiers = {"all tiers": stats.clustered_mean(samples, by_size=True)}
    else:
        tiers = {
            tier: stats.clustered_mean(stats.Sample(g.family, g.rule_class, x) for g, x in own)
            for tier, own in _grouped_by(values, "tier").items()
        }
    estimates = list(tiers.values())
    return _Parts(tiers, estimates[0] if len(estimates) == 1 else stats.average(estimates), [])
