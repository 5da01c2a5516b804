"""An arm's diagnosis: why it lost, and its diagnostics by outcome and tier."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from zbench.analysis.diagnosis.causes import replay
from zbench.analysis.diagnosis.columns import measure
from zbench.analysis.diagnosis.facts import GameFacts, records
from zbench.analysis.diagnosis.spaces import Prior, has_wide_prior, spaces_under
from zbench.analysis.diagnosis.summaries import Habits, Row, habits_of, row_of
from zbench.analysis.notebook import figures_html
from zbench.analysis.scores.estimates import Estimator, Figure, wins_of
from zbench.arguments import plain_arguments
from zbench.formats.arms import Arm, one_arm
from zbench.formats.table import UNFINISHED, GameTable
from zendo_core import ZendoError
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.kernels.layout import Flags, Ints


class Diagnosis(Struct, frozen=True):
    """Why an arm lost its games, and how it played them.

    Attributes:
        arm: The arm's name.
        prior: "catalog" or "wide".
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
        wide_tiers: The tiers that are measured under the wide prior.
        confidence: The level of the intervals.
        game: The name of the game.
        max_experiments: The limit on experiments that the arm played under, if it had one.
        repeats: How many runs are pooled.
        replicates: How many separately trained players are averaged.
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
    wide_tiers: tuple[str, ...]
    confidence: float
    game: str
    max_experiments: int | None
    repeats: int
    replicates: int

    def __repr__(self) -> str:
        parts = [f"wins {self.win_rate.text()}"]
        causes = (self.causes or {}).items()
        parts += [f"{cause} {figure.estimate:.3f}" for cause, figure in causes if figure.estimate]
        games = f"{self.planned - self.unfinished:,} of {self.planned:,} games"
        return f"<Diagnosis {self.arm!r}: {', '.join(parts)}, {games}>"

    def _repr_html_(self) -> str:
        losses = [(f"lost to {cause}", figure) for cause, figure in (self.causes or {}).items()]
        return figures_html(self.arm, "share", [("won", self.win_rate), *losses], self.confidence)


@plain_arguments
def diagnose(
    arm: Arm | Sequence[Arm],
    *,
    prior: Prior = "catalog",
    causes: bool = True,
    each_game: bool = True,
    confidence: float = 0.95,
    threads: int | None = None,
) -> Diagnosis:
    """Say why an arm loses, and measure each of its decisions against what the evidence allowed.

    Args:
        arm: An arm, a group from `replicates`, or a list of one arm as `load` returns it.
        prior: "wide" counts the alive classes in the wide catalog, in the worlds that are small
            enough to have one: T1-T4 in the standard game. The causes do not depend on it.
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
        >>> diagnosis.causes["reading"].estimate, diagnosis.summary["all"].exp_per_game
        (0.0, 0.0)
    """
    arm = one_arm(arm)
    table = arm.game_table()
    definition = arm.definition or STANDARD
    wide_tiers = _wide_tiers(definition) if prior == "wide" else ()
    averages = _Averages(arm, confidence)
    columns = measure(table, spaces_under(prior, threads), threads)
    replayed = replay(table, threads=threads) if causes else None
    losses = replayed.causes() if replayed else {}
    needed = replayed.ideal_experiments() if replayed else None
    facts = records(table, columns, replayed) if each_game else []

    finished = table.games["outcome"] != UNFINISHED
    is_lost = table.in_tiers(averages.tiers) & ~table.won
    lost_to = {cause: is_lost & (values > 0) for cause, values in losses.items()}
    win_rate, tier_win_rates = averages.rates()
    by_cause = {cause: averages.differences(own[finished]) for cause, own in losses.items()}
    return Diagnosis(
        arm=arm.name,
        prior=prior,
        planned=len(arm.planned),
        unfinished=len(arm.planned) - int(finished.sum()),
        forced_closings=int(table.games["forced_closings"].sum()),
        summary={
            name: row_of(columns.of_games(chosen))
            for name, chosen in _groups(table, finished, definition.tiers).items()
        },
        games=dict(zip(table.keys, facts, strict=False)),
        win_rate=win_rate,
        causes={cause: overall for cause, (overall, _) in by_cause.items()} or None,
        tier_win_rates=tier_win_rates,
        tier_causes=_by_tier(by_cause) if causes else None,
        habits={
            name: habits_of(columns.of_games(chosen), needed)
            for name, chosen in {"all": finished, **lost_to}.items()
        },
        averaged_tiers=averages.tiers,
        wide_tiers=wide_tiers,
        confidence=averages.confidence,
        game=definition.name,
        max_experiments=_experiment_limit(arm),
        repeats=len(arm.repeats) or 1,
        replicates=len(arm.replicates) or 1,
    )


def _groups(table: GameTable, finished: Flags, tiers: Sequence[str]) -> dict[str, Flags]:
    """The sets of finished games that each get a row of diagnostics."""
    outcomes = {"all": finished, "wins": table.won, "losses": finished & ~table.won}
    # A tier of a user's game may be called "all", and must not take that row's place.
    return outcomes | {
        f"tier {tier}" if tier in outcomes else tier: finished & table.in_tiers([tier])
        for tier in tiers
    }


_Figures = tuple[Figure, dict[str, Figure]]
"""A mean over the averaged tiers, and each tier's own."""


class _Averages:
    """Averages a number for each finished game as the headline does, over the tiers present."""

    def __init__(self, arm: Arm, confidence: float) -> None:
        self._wins, self._gaps = wins_of(arm)
        self._of_rates = Estimator.of(arm, confidence)
        self._of_differences = Estimator.of(arm, confidence, paired=True, bound=1)
        self.tiers = self._of_rates.averaged_tiers(self._wins)
        self.confidence = self._of_rates.confidence

    def rates(self) -> _Figures:
        by_tier = self._of_rates.each_tier(self._wins, self._gaps)
        played = {tier: figure for tier, figure in by_tier.items() if figure.scored}
        return self._of_rates.headline(self._wins, self._gaps), played

    def differences(self, numbers: Ints) -> _Figures:
        games = [game for game, _ in self._wins]
        values = list(zip(games, numbers.astype(float).tolist(), strict=True))
        return self._of_differences.headline(values), self._of_differences.each_tier(values)


def _by_tier(by_cause: dict[str, _Figures]) -> dict[str, dict[str, Figure]]:
    by_tier: dict[str, dict[str, Figure]] = {}
    for cause, (_, own) in by_cause.items():
        for tier, figure in own.items():
            by_tier.setdefault(tier, {})[cause] = figure
    return by_tier


def _experiment_limit(arm: Arm) -> int | None:
    """The settings of a group hold a list where its members differ."""
    limit = arm.settings.get("max_experiments")
    return limit if isinstance(limit, int) else None


def _wide_tiers(definition: GameDefinition) -> tuple[str, ...]:
    tiers = tuple(tier for tier in definition.tiers if has_wide_prior(definition.world_of(tier)))
    if not tiers:
        raise ZendoError(
            f"no world of the game {definition.name} is small enough for the wide prior"
        )
    return tiers
