"""An arm's diagnosis: why it lost, and its diagnostics by outcome and tier."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis import stated_hypotheses
from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.diagnostics import Habits, Row, habits_of, mean_of, row_of
from zbench.analysis.diagnosis.game_facts import GameFacts, facts_of
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.options import Choice
from zbench.analysis.diagnosis.priors import IDEAL_PLAYERS, Prior
from zbench.analysis.diagnosis.reader import reader_wins
from zbench.analysis.diagnosis.stated_hypotheses import Hypotheses
from zbench.analysis.diagnosis.step_measures import measure
from zbench.analysis.scores.estimator import Estimator, Values, ratio_difference, wins_of
from zbench.analysis.scores.figure import Figure
from zbench.arguments import plain_arguments
from zbench.formats.played.arms import Arm, one_arm
from zbench.formats.played.steps import EXPERIMENT
from zbench.formats.played.table import UNFINISHED, GameTable
from zendo_core.definitions import STANDARD
from zendo_core.kernels.layout import Flags, Floats, Ints

_Sums = tuple[Floats, Floats | Ints]


class StatedHypotheses(Hypotheses, frozen=True):
    """An arm's `Hypotheses`, beside those of `occam`.

    Attributes:
        occam: On the same items, over as many experiments as the player ran, or fewer if it is
            sure by then. It needs the language and the causes.
        beyond_occam: Each measure less `occam`'s, with an interval that respects the classes.
        games: For each turn of each game, the measures that apply to it.
    """

    occam: Hypotheses | None
    beyond_occam: dict[str, Figure]
    games: dict[str, list[dict[str, float]]]


class Diagnosis(Struct, frozen=True):
    """Why an arm lost its games, and how it played them, under one prior.

    What is marked with a star is None without causes.

    Attributes:
        arm: The arm's name.
        prior: What the ideal player knows: the "language" or the "catalog".
        nodes: The depth of each played world's language; None under the catalog.
        planned: The number of games planned, in all repeats and replicates.
        unfinished: How many of them have no outcome. They count only in the win rates' `bounds`.
        past_limits: The transcripts that go on past the game's budget or its submissions.
        ambiguous: The replies with different actions, of which one was played.
        forced_closings: How often a thought was closed at the thinking budget.
        summary: The diagnostics of "all" finished games, the "wins", the "losses" and each tier.
        games: The facts of each game that was started, by its key in the arm.
        win_rate: The mean win rate over `averaged_tiers`.
        causes: * The share of games lost to "reading", "choosing", "stopping" and "beyond",
            averaged in the same way, so that they add up to 1 - `win_rate`. A figure's `wins` is
            the number of those games.
        tier_win_rates: The win rate in each tier that has a finished game.
        tier_causes: * The causes in each of those tiers.
        evidence: * The win rate of an ideal reader of the arm's experiments.
        beyond_evidence: * The arm's win rate less the reader's, over the games whose rule the
            space holds. Clearly above 0, it shows a prior that suits these rules.
        ideal_experiments: * How many the ideal player runs in a game, before it first submits.
        habits: How "all" finished games were played, the "losses", and the games of
            `averaged_tiers` that were lost to each cause.
        averaged_tiers: The tiers that the win rate is the mean of, as in a `Score`.
        confidence: The level of the intervals.
        game: The name of the game.
        max_experiments: The limit on experiments that the arm played under, if it had one.
        yoked: Whether it was given its experiments, and only submitted.
        repeats: How many runs are pooled.
        replicates: How many separately trained players are averaged.
        agreement: How near a finished game's last valid submission came, on average: 1 is right,
            and 0.5 no better than a constant. It leaves out games that have none, or whose last
            guess is in prose, and is None under the catalog.
        hypotheses: None unless the player was asked for them, or stated some.
        choice: How well it chose among options; None if it had none.
    """

    arm: str
    prior: str
    nodes: dict[str, int] | None
    planned: int
    unfinished: int
    past_limits: int
    ambiguous: int
    forced_closings: int
    summary: dict[str, Row]
    games: dict[str, GameFacts]
    win_rate: Figure
    causes: dict[str, Figure] | None
    tier_win_rates: dict[str, Figure]
    tier_causes: dict[str, dict[str, Figure]] | None
    evidence: Figure | None
    beyond_evidence: Figure | None
    ideal_experiments: float | None
    habits: dict[str, Habits]
    averaged_tiers: tuple[str, ...]
    confidence: float
    game: str
    max_experiments: int | None
    yoked: bool
    repeats: int
    replicates: int
    agreement: float | None
    hypotheses: StatedHypotheses | None
    choice: Choice | None

    @property
    def ideal(self) -> str:
        """The player that it is measured against."""
        return IDEAL_PLAYERS[self.prior]

    def __repr__(self) -> str:
        parts = [f"wins {self.win_rate.text()}"]
        causes = (self.causes or {}).items()
        parts += [f"{cause} {figure.estimate:.3f}" for cause, figure in causes if figure.estimate]
        games = f"{self.planned - self.unfinished:,} of {self.planned:,} games"
        return f"<Diagnosis {self.arm!r}: {', '.join(parts)}, {games}>"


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
        prior: What the ideal player knows: the prompt's "language", which is built on first use,
            or the "catalog" of hidden rules, which is quicker.
        causes: Say why each game was lost, and what its evidence was worth.
        each_game: Keep each game's own facts in `games`. Leaving it empty saves memory.
        confidence: The level of the intervals.
        threads: How many threads to use; by default, one a core. Results do not depend on it.

    Returns:
        The win rate, the causes of the losses, the diagnostics, and each game's own facts.

    Raises:
        ZendoError: If the arm is an outcome table, which has no turns, or if the list does not
            hold exactly one arm.

    Example:
        >>> import zbench
        >>> _ = zbench.run("seed-only", "hasty.jsonl", tiers="T2", first=8)
        >>> diagnosis = zbench.diagnose(zbench.load("hasty.jsonl"))
        >>> diagnosis.causes["choosing"].estimate, diagnosis.summary["all"].exp_per_game
        (0.0, 0.0)
    """
    arm = one_arm(arm)
    measured = Measurement(arm.game_table(), prior, threads)
    return summarise(arm, measured, causes=causes, each_game=each_game, confidence=confidence)


def summarise(
    arm: Arm, measured: Measurement, *, causes: bool, each_game: bool, confidence: float
) -> Diagnosis:
    """The diagnosis of an arm, from the measurement of its games."""
    table = measured.table
    definition = arm.definition or STANDARD
    averages = Averages(arm, confidence)
    win_rate, tier_win_rates = averages.rates()
    groups = _groups(table, averages.is_finished, definition.tiers)
    facts = facts_of(measured, causes) if each_game else []
    is_language = measured.prior == "language"
    agreements = measured.agreement[averages.is_finished[table.owners]] if is_language else None
    ideal_runs = measured.ideal.experiments_run()[averages.is_finished] if causes else np.zeros(0)
    limit = arm.settings.get("max_experiments")  # a list, if the members of a group differ
    return Diagnosis(
        arm=arm.name,
        prior=measured.prior,
        nodes=measured.depths if is_language else None,
        planned=len(arm.planned),
        unfinished=len(arm.planned) - int(averages.is_finished.sum()),
        past_limits=int(table.games["past_limits"].sum()),
        ambiguous=int(table.games["ambiguous"].sum()),
        forced_closings=int(table.games["forced_closings"].sum()),
        summary={name: row_of(measured.columns.of_games(own)) for name, own in groups.items()},
        games=dict(zip(table.keys, facts, strict=False)),
        win_rate=win_rate,
        causes=averages.causes(measured.causes) if causes else None,
        tier_win_rates=tier_win_rates,
        tier_causes=averages.tier_causes(measured.causes) if causes else None,
        evidence=averages.rate(measured.reader_wins) if causes else None,
        beyond_evidence=averages.difference(measured.beyond_evidence) if causes else None,
        ideal_experiments=mean_of(ideal_runs),
        habits=_habits(measured, causes, groups, table.in_tiers(averages.tiers)),
        averaged_tiers=averages.tiers,
        confidence=averages.confidence,
        game=definition.name,
        max_experiments=limit if isinstance(limit, int) else None,
        yoked=bool(arm.settings.get("yoke")),
        repeats=len(arm.repeats) or 1,
        replicates=len(arm.replicates) or 1,
        agreement=None if agreements is None else mean_of(agreements),
        hypotheses=_stated(measured, averages, each_game, has_occam=causes and is_language),
        choice=_choice(measured, averages),
    )


def _choice(measured: Measurement, averages: Averages) -> Choice | None:
    if not measured.choices:
        return None
    bits = measured.choices.counted()
    sums = {name: measured.table.sums(own)[0][averages.is_finished] for name, own in bits.items()}
    turns = int(measured.table.count(measured.choices.counts)[averages.is_finished].sum())
    means = {name: float(own.sum()) / turns if turns else None for name, own in sums.items()}
    gained, on_offer = sums["played"] - sums["any"], sums["best"] - sums["any"]
    none = np.zeros(len(gained)), np.ones(len(gained))
    return Choice(turns, **means, skill=averages.of_ratios((gained, on_offer), none))


def _habits(
    measured: Measurement, causes: bool, groups: dict[str, Flags], is_averaged: Flags
) -> dict[str, Habits]:
    described = {name: groups[name] for name in ("all", "losses")}
    if causes:
        described |= {name: is_averaged & (measured.causes == k) for k, name in enumerate(CAUSES)}
    games = measured.table.games
    rules = games["index"] * np.int64(len(measured.table.definition.tiers)) + games["tier"]
    needed = measured.needed if causes else None
    return {
        name: habits_of(measured.columns.of_games(own), rules, needed)
        for name, own in described.items()
    }


def _stated(
    measured: Measurement, averages: Averages, each_game: bool, has_occam: bool
) -> StatedHypotheses | None:
    if not (measures := measured.stated):
        return None
    table = measured.table
    finished = table.finished()
    games = stated_hypotheses.by_turn(table, measures) if each_game else []
    own = {name: values[averages.is_finished[table.owners]] for name, values in measures.items()}
    occam = None
    beyond = {}
    if has_occam:
        as_many = table.count(table.does(EXPERIMENT))
        occams = measured.ideal.games(as_many).take(averages.is_finished)
        chances = measure(occams, measured.space_of, measured.threads).experiments.chance
        # Like the arm, it may use all of a game's submissions.
        won = reader_wins(occams, measured.space_of, measured.threads)
        theirs = stated_hypotheses.measure_hypotheses(occams, chances, won)
        occam = Hypotheses(**stated_hypotheses.summary_of(occams, theirs, won))
        for name, values in own.items():
            beyond[name] = averages.of_ratios(finished.sums(values), occams.sums(theirs[name]))
    return StatedHypotheses(
        **stated_hypotheses.summary_of(finished, own, finished.won),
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
        self._of_differences = Estimator.of(arm, confidence, paired=True)
        self.tiers = self._of_rates.averaged_tiers(self._wins)
        self.confidence = self._of_rates.confidence

    def rates(self) -> tuple[Figure, dict[str, Figure]]:
        """The arm's own win rate, and that of each tier in which it finished a game."""
        by_tier = self._of_rates.each_tier(self._wins, self._gaps)
        played = {tier: figure for tier, figure in by_tier.items() if figure.scored}
        return self._of_rates.headline(self._wins, self._gaps), played

    def rate(self, flags: Flags) -> Figure:
        return self._of_rates.headline(self._values(flags))

    def difference(self, gains: Floats) -> Figure:
        return self._of_differences.headline(self._values(gains))

    def of_ratios(self, ours: _Sums, theirs: _Sums) -> Figure:
        """The difference of two pooled ratios, from each finished game's sum and count."""
        a, b = ((sums.tolist(), counts.tolist()) for sums, counts in (ours, theirs))
        return ratio_difference([game for game, _ in self._wins], a, b, self.confidence)

    def causes(self, causes: Ints) -> dict[str, Figure]:
        """The share of games lost to each cause."""
        return {cause: self.rate(causes == k) for k, cause in enumerate(CAUSES)}

    def tier_causes(self, causes: Ints) -> dict[str, dict[str, Figure]]:
        by_tier: dict[str, dict[str, Figure]] = {}
        for k, cause in enumerate(CAUSES):
            for tier, figure in self._of_rates.each_tier(self._values(causes == k)).items():
                by_tier.setdefault(tier, {})[cause] = figure
        return by_tier

    def _values(self, numbers: Floats | Flags) -> Values:
        own = numbers[self.is_finished].astype(float).tolist()
        return [(game, x) for (game, _), x in zip(self._wins, own, strict=True) if not isnan(x)]
