"""An arm's diagnosis: why it lost, and its diagnostics by outcome and tier."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from zbench.analysis.diagnosis import hypotheses
from zbench.analysis.diagnosis.causes import Replayed
from zbench.analysis.diagnosis.facts import GameFacts, records
from zbench.analysis.diagnosis.grounds import Ground, grounds_of
from zbench.analysis.diagnosis.hypotheses import Hypotheses
from zbench.analysis.diagnosis.spaces import Prior
from zbench.analysis.diagnosis.summaries import Habits, Row, habits_of, row_of
from zbench.analysis.notebook import figures_html
from zbench.analysis.scores.estimates import Estimator, Figure, Values, ratio_difference, wins_of
from zbench.arguments import plain_arguments
from zbench.formats.arms import Arm, one_arm
from zbench.formats.table import UNFINISHED, GameTable
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.kernels.layout import Flags, Floats, Ints


class InLanguage(Struct, frozen=True):
    """An arm beside `occam`, who knows the rule language and no catalog.

    `summary`, `games`, `tier_causes` and `habits` are as in a `Diagnosis`, with alive classes
    counted in the language. All figures of replays are None without replays.

    Attributes:
        nodes: The depth of each played world's language.
        causes: Each replay's gain over the best before it. They are never negative, and add up to
            1 - the win rate.
        prior: What the arm wins beyond its evidence: its win rate less that of "evidence".
        prior_within_depth: The part of `prior` from rules that the language holds. No evidence
            wins a longer rule, so there a sound method would pass for a prior.
        replays: The win rates of the "reader", the "evidence", the "chooser" and "occam".
    """

    nodes: dict[str, int]
    summary: dict[str, Row]
    games: dict[str, GameFacts]
    causes: dict[str, Figure] | None
    tier_causes: dict[str, dict[str, Figure]] | None
    habits: dict[str, Habits]
    prior: Figure | None
    prior_within_depth: Figure | None
    replays: dict[str, Figure] | None


class StatedHypotheses(Hypotheses, frozen=True):
    """An arm's `Hypotheses`, beside those of `occam`.

    Attributes:
        occam: On the same items, up to its first submission. It needs the language's replays.
        beyond_occam: Each measure less `occam`'s, with an interval that respects the classes.
        games: For each turn of each game, the measures that apply to it.
    """

    occam: Hypotheses | None
    beyond_occam: dict[str, Figure]
    games: dict[str, list[dict[str, float]]]


class Diagnosis(Struct, frozen=True):
    """Why an arm lost its games, and how it played them.

    `language` has the causes and diagnostics of a player that knows only the prompt. Those beside
    it assume that the player knows the catalog.

    Attributes:
        arm: The arm's name.
        prior: Where `summary` and `games` count alive classes: "catalog" or "wide".
        planned: The number of games planned, in all repeats and replicates.
        unfinished: How many of them have no outcome. They count only in the win rates' `bounds`.
        forced_closings: How often a thought was closed at the thinking budget.
        summary: The diagnostics of "all" finished games, the "wins", the "losses" and each tier.
        games: The facts of each game that was started, by its key in the arm.
        win_rate: The mean win rate over `averaged_tiers`.
        causes: The share of games lost to "reading", "choosing", "stopping" and "beyond", averaged
            in the same way, so that they add up to 1 - `win_rate`. None without replays.
        tier_win_rates: The win rate in each tier that has a finished game.
        tier_causes: The causes in each of those tiers. None without replays.
        habits: How "all" finished games were played, and those of `averaged_tiers` that were lost
            to each cause.
        averaged_tiers: The tiers that the win rate is the mean of, as in a `Score`.
        confidence: The level of the intervals.
        game: The name of the game.
        max_experiments: The limit on experiments that the arm played under, if it had one.
        repeats: How many runs are pooled.
        replicates: How many separately trained players are averaged.
        language: None under the prior "catalog" or "wide".
        agreement: How near a finished game's last valid submission came, on average: 1 is right,
            and 0.5 no better than a constant. It is None where `language` is.
        hypotheses: None unless the player was asked for them, or stated some.
    """

    arm: str
    prior: str
    planned: int
    unfinished: int
    forced_closings: int
    summary: dict[str, Row]
    games: dict[str, GameFacts]
    win_rate: Figure
    causes: dict[str, Figure] | None
    tier_win_rates: dict[str, Figure]
    tier_causes: dict[str, dict[str, Figure]] | None
    habits: dict[str, Habits]
    averaged_tiers: tuple[str, ...]
    confidence: float
    game: str
    max_experiments: int | None
    repeats: int
    replicates: int
    language: InLanguage | None = None
    agreement: float | None = None
    hypotheses: StatedHypotheses | None = None

    @property
    def shown(self) -> Diagnosis | InLanguage:
        """The figures that reports lead with."""
        return self.language or self

    @property
    def ideal(self) -> str:
        """The player that `shown` measures against."""
        return "occam" if self.language else "greedy"

    def __repr__(self) -> str:
        parts = [f"wins {self.win_rate.text()}"]
        causes = (self.shown.causes or {}).items()
        parts += [f"{cause} {figure.estimate:.3f}" for cause, figure in causes if figure.estimate]
        games = f"{self.planned - self.unfinished:,} of {self.planned:,} games"
        return f"<Diagnosis {self.arm!r}: {', '.join(parts)}, {games}>"

    def _repr_html_(self) -> str:
        causes = (self.shown.causes or {}).items()
        losses = [(f"lost to {cause}", figure) for cause, figure in causes]
        return figures_html(self.arm, "share", [("won", self.win_rate), *losses], self.confidence)


@plain_arguments
def diagnose(
    arm: Arm | Sequence[Arm],
    *,
    prior: Prior = "language",
    causes: bool = True,
    each_game: bool = True,
    confidence: float = 0.95,
    threads: int | None = None,
) -> Diagnosis:
    """Say why an arm loses, and measure each of its decisions against what the evidence allowed.

    Args:
        arm: An arm, a group from `replicates`, or a list of one arm as `load` returns it.
        prior: "language" measures under the rule language too, which is built on first use.
            "catalog" is quicker, and leaves that out. So does "wide", which counts alive classes
            in the wide catalog where a world is small enough to have one.
        causes: Replay the games to split the losses by cause. It takes most of the time.
        each_game: Keep each game's own facts in `games`. Leaving it empty saves memory.
        confidence: The level of the intervals.
        threads: How many threads to use; by default, one a core. Results do not depend on it.

    Returns:
        The win rate, the causes of the losses, the diagnostics, and each game's own facts.

    Raises:
        ZendoError: If the arm is an outcome table, which has no turns, if the list does not hold
            exactly one arm, or if the prior is wide and no world of the game is small enough.

    Example:
        >>> import zbench
        >>> _ = zbench.run("seed-only", "hasty.jsonl", tiers="T2", first=8)
        >>> diagnosis = zbench.diagnose(zbench.load("hasty.jsonl"))
        >>> diagnosis.language.causes["choosing"].estimate, diagnosis.summary["all"].exp_per_game
        (0.0, 0.0)
    """
    arm = one_arm(arm)
    grounds = grounds_of(arm.game_table(), prior, causes, threads)
    return summarise(arm, grounds, each_game=each_game, confidence=confidence)


def summarise(
    arm: Arm, grounds: Sequence[Ground], *, each_game: bool, confidence: float
) -> Diagnosis:
    """The diagnosis of an arm's games, from what `grounds_of` gives for them."""
    listed, *others = grounds
    table = listed.table
    definition = arm.definition or STANDARD
    averages = Averages(arm, confidence)
    win_rate, tier_win_rates = averages.rates()
    is_counted = averages.is_finished[table.owners]
    return Diagnosis(
        arm=arm.name,
        prior=listed.prior,
        planned=len(arm.planned),
        unfinished=len(arm.planned) - int(averages.is_finished.sum()),
        forced_closings=int(table.games["forced_closings"].sum()),
        win_rate=win_rate,
        tier_win_rates=tier_win_rates,
        averaged_tiers=averages.tiers,
        confidence=averages.confidence,
        game=definition.name,
        max_experiments=_experiment_limit(arm),
        repeats=len(arm.repeats) or 1,
        replicates=len(arm.replicates) or 1,
        language=_in_language(others[0], definition, averages, each_game) if others else None,
        agreement=hypotheses.mean_of(others[0].agreement[is_counted]) if others else None,
        hypotheses=_stated(grounds[-1], averages, each_game),
        **_findings(listed, definition, averages, each_game),
    )


def _findings(
    ground: Ground, definition: GameDefinition, averages: Averages, each_game: bool
) -> dict[str, Any]:
    """The fields that a `Diagnosis` and its `language` both have."""
    table, columns, replayed = ground.table, ground.columns, ground.replayed
    facts = records(table, columns, replayed) if each_game else []
    groups = _groups(table, averages.is_finished, definition.tiers)
    is_averaged = table.in_tiers(averages.tiers)
    lost_to = replayed.lost_to() if replayed else {}
    described = {"all": averages.is_finished} | {k: v & is_averaged for k, v in lost_to.items()}
    needed = replayed.ideal_experiments() if replayed else None
    tiers = averages.played_tiers
    return {
        "summary": {name: row_of(columns.of_games(own)) for name, own in groups.items()},
        "games": dict(zip(table.keys, facts, strict=False)),
        "causes": replayed and averages.causes(replayed),
        "tier_causes": replayed and {tier: averages.causes(replayed, tier) for tier in tiers},
        "habits": {
            name: habits_of(columns.of_games(own), ground.ideal, needed)
            for name, own in described.items()
        },
    }


def _in_language(
    ground: Ground, definition: GameDefinition, averages: Averages, each_game: bool
) -> InLanguage:
    prior = within = replays = None
    if replayed := ground.replayed:
        player, reader, chooser, ideal, _ = replayed.wins()
        evidence = replayed.evidence_wins()
        prior = averages.difference(player - evidence)
        within = averages.difference((player - evidence) * ground.columns.games.is_within)
        wins = {"reader": reader, "evidence": evidence, "chooser": chooser, "occam": ideal}
        replays = {name: averages.rate(own) for name, own in wins.items()}
    findings = _findings(ground, definition, averages, each_game)
    return InLanguage(
        nodes=ground.depths, prior=prior, prior_within_depth=within, replays=replays, **findings
    )


def _stated(ground: Ground, averages: Averages, each_game: bool) -> StatedHypotheses | None:
    if not (measures := ground.stated):
        return None
    table = ground.table
    games = hypotheses.by_turn(table, measures) if each_game else []
    own = {name: values[averages.is_finished[table.owners]] for name, values in measures.items()}
    occam = None
    beyond = {}
    if ground.ideal == "occam" and ground.has_replays:
        finished = table.finished()
        ideal_table = hypotheses.occams_games(finished, ground.threads)
        ideal = hypotheses.measure_hypotheses(ideal_table, True, ground.threads)
        occam = Hypotheses(**hypotheses.summary_of(ideal))
        for name, values in own.items():
            beyond[name] = averages.of_ratios(finished.sums(values), ideal_table.sums(ideal[name]))
    return StatedHypotheses(
        **hypotheses.summary_of(own),
        occam=occam,
        beyond_occam=beyond,
        games=dict(zip(table.keys, games, strict=False)),
    )


def _groups(table: GameTable, finished: Flags, tiers: Sequence[str]) -> dict[str, Flags]:
    """The sets of finished games that each get a row of diagnostics."""
    outcomes = {"all": finished, "wins": table.won, "losses": finished & ~table.won}
    # A tier of a user's game may be called "all", and must not take that row's place.
    return outcomes | {
        f"tier {tier}" if tier in outcomes else tier: finished & table.in_tiers([tier])
        for tier in tiers
    }


class Averages:
    """Averages a number for each game as the headline does, over the finished games."""

    def __init__(self, arm: Arm, confidence: float) -> None:
        self.is_finished: Flags = arm.game_table().games["outcome"] != UNFINISHED
        self._wins, self._gaps = wins_of(arm)
        self._of_rates = Estimator.of(arm, confidence)
        self._of_differences = Estimator.of(arm, confidence, paired=True, bound=1)
        self.tiers = self._of_rates.averaged_tiers(self._wins)
        self.confidence = self._of_rates.confidence
        self._rows: dict[str, list[int]] = {tier: [] for tier in self._of_rates.tiers}
        for row, (game, _) in enumerate(self._wins):
            self._rows[game.tier].append(row)
        self.played_tiers = [tier for tier, rows in self._rows.items() if rows]

    def rates(self) -> tuple[Figure, dict[str, Figure]]:
        """The arm's own win rate, and that of each played tier."""
        by_tier = self._of_rates.each_tier(self._wins, self._gaps)
        played = {tier: by_tier[tier] for tier in self.played_tiers}
        return self._of_rates.headline(self._wins, self._gaps), played

    def rate(self, wins: Ints) -> Figure:
        return self._of_rates.headline(self._values(wins, range(len(self._wins))))

    def difference(self, numbers: Ints, tier: str | None = None) -> Figure:
        if tier is None:
            return self._of_differences.headline(self._values(numbers, range(len(self._wins))))
        return self._of_differences.group(self._values(numbers, self._rows[tier]))

    def of_ratios(self, ours: tuple[Floats, Ints], theirs: tuple[Floats, Ints]) -> Figure:
        """The difference of two pooled ratios, from each finished game's sum and count."""
        a, b = ((sums.tolist(), counts.tolist()) for sums, counts in (ours, theirs))
        return ratio_difference([game for game, _ in self._wins], a, b, self.confidence)

    def causes(self, replayed: Replayed, tier: str | None = None) -> dict[str, Figure]:
        losses = replayed.losses(lambda gains: self.difference(gains, tier).estimate or 0)
        figures = {cause: self.difference(loss.gains, tier) for cause, loss in losses.items()}
        if replayed.evidence is None:
            return figures
        return {cause: _cut_off(figures[cause], losses[cause].is_counted) for cause in figures}

    def _values(self, numbers: Ints, rows: Iterable[int]) -> Values:
        own = numbers[self.is_finished].astype(float).tolist()
        return [(self._wins[row][0], own[row]) for row in rows]


def _cut_off(figure: Figure, is_counted: bool) -> Figure:
    """At 0."""
    estimate = figure.estimate if is_counted or figure.estimate is None else 0.0
    ci = figure.ci and (max(0.0, figure.ci[0]), max(0.0, figure.ci[1]))
    return dataclasses.replace(figure, estimate=estimate, ci=ci)


def _experiment_limit(arm: Arm) -> int | None:
    """The settings of a group hold a list where its members differ."""
    limit = arm.settings.get("max_experiments")
    return limit if isinstance(limit, int) else None
