"""An arm's win rates, with their intervals and their context."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

from zbench.analysis.scores.costs import Cost, Serving, cost_of, serving_of
from zbench.analysis.scores.estimator import Estimator, Values, Weighing, total_wins, wins_of
from zbench.analysis.scores.figure import Figure
from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath, Place, at
from zbench.formats.played.arms import Arm, file_name, one_arm
from zbench.formats.records import Header, ManifestName
from zbench.players.finish_reasons import ending_of
from zendo_core.game.moves import FaultKind


@dataclass(frozen=True)
class FileDigest:
    """A file that a result was computed from."""

    name: str
    sha256: str | None
    """None for a pipe, which cannot be read twice."""

    @classmethod
    def of(cls, path: AnyPath) -> Self:
        if not os.path.isfile(path):
            return cls(file_name(path), None)
        with at(Place(path)), open(path, "rb") as file:
            return cls(file_name(path), hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class MalformedCounts:
    """Replies that held no valid action, in finished and unfinished games.

    Attributes:
        decisions: The number of all replies.
        count: The malformed ones. A reply that was cut off does not count as malformed.
        rate: Their share of all replies, or None if there is no reply.
        kinds: The malformed ones by their fault.
        cut_off: The replies that were cut off.
        cut_off_rate: Their share of all replies.
        forced_closings: The thoughts that were closed at the thinking budget.
        unplayed: The replies that the run held back in FILE.unplayed, as it does when it stops for
            bad first replies. They count in none of the above.
        unplayed_cut_off: How many of those were cut off.
        ambiguous: The replies with different actions, of which one was played. They are not
            malformed. It is None for transcripts and early presentations, which do not mark them.
    """

    decisions: int
    count: int
    rate: float | None
    kinds: dict[str, int]
    cut_off: int
    cut_off_rate: float | None
    forced_closings: int
    unplayed: int = 0
    unplayed_cut_off: int = 0
    ambiguous: int | None = None


@dataclass(frozen=True)
class Context:
    """What a win rate can be held against.

    Attributes:
        seed_only_map_win: The headline of one ideal guess with no experiment, on the same games.
    """

    seed_only_map_win: float | None


@dataclass(frozen=True)
class GameName:
    """A game's name, and the hash of its definition."""

    name: str
    hash: str


@dataclass(frozen=True, repr=False)
class Score:
    """An arm's win rates, and what they rest on. Counts cover all its repeats and replicates.

    An outcome table has no turns: its `malformed`, `w0`, `cost`, `serving` and baseline are None.

    Attributes:
        arm: The arm's name.
        confidence: The level of the intervals.
        headline: The mean of the win rates in `averaged_tiers`.
        tiers: The win rate in each tier that has a game planned.
        families: The same for each family.
        w0: The headline within each band of w0, the chance that one guess wins a game.
        context: The baseline.
        classes: The number of classes with a finished game.
        items: The number of games planned.
        scored: How many of them are finished.
        unfinished: How many are not. They count only in the `bounds` of the figures.
        wins: How many are won, where a share counts as such.
        complete: Whether every planned game is finished.
        missing_shards: The shards of the run that were not given, each as I/N.
        manifest: The list of items that the run took its games from.
        plan: A digest of the planned tasks' names.
        verified: Whether every game was replayed from its replies.
        hinted: The number of games that a person played with hints.
        malformed: The replies that held no valid action.
        settings: Those of the run.
        files: The files that were read.
        game: The game that was played, if it is known.
        headline_tiers: The tiers that count in the headline.
        tasks: The number of planned tasks, each counted once however often it is repeated.
        repeats: Each repeat's own headline by its seed, if there are several.
        replicates: Each replicate's own headline by its name, if the arm is a group.
        cost: The tokens, money, time and retries that the finished games took.
        averaged_tiers: The headline's tiers that have a finished game. If the arm planned none of
            the headline's, those that it did play.
        weigh: Whether "classes" or "games" count the same.
        class_sizes: The fewest and the most finished games of a class in those tiers.
        serving: Who answered, and how far the wins rest on free retries.
    """

    arm: str
    confidence: float
    headline: Figure
    tiers: dict[str, Figure]
    families: dict[str, Figure]
    w0: dict[str, Figure] | None
    context: Context
    classes: int
    items: int
    scored: int
    unfinished: int
    wins: float
    complete: bool
    missing_shards: list[str]
    manifest: ManifestName | None
    plan: str
    verified: bool
    hinted: int
    malformed: MalformedCounts | None
    settings: dict[str, Any]
    files: list[FileDigest]
    game: GameName | None
    headline_tiers: tuple[str, ...]
    tasks: int
    repeats: dict[str, Figure]
    replicates: dict[str, Figure]
    cost: Cost | None
    averaged_tiers: tuple[str, ...]
    weigh: Weighing
    class_sizes: tuple[int, int]
    serving: Serving | None

    def __repr__(self) -> str:
        games = f"{self.scored:,} of {self.items:,} games"
        return f"<Score {self.arm!r}: {self.headline.text()}, {games}>"


@plain_arguments
def score(
    arm: Arm | Sequence[Arm], *, confidence: float = 0.95, weigh: Weighing = "classes"
) -> Score:
    """Give an arm's win rates with their intervals.

    Args:
        arm: An arm, a group from `replicates`, or a list of one arm as `load` returns it.
        confidence: The level of the intervals.
        weigh: With "classes" each tier counts the same, and in it each class. With "games" each
            game does, as in a plain accuracy. Intervals are clustered by class either way.

    Returns:
        The headline, the rate in each tier and family, and what they rest on.

    Raises:
        ZendoError: The list does not hold exactly one arm, or the level is not between 0 and 1.

    Example:
        >>> import zbench
        >>> _ = zbench.run("greedy", "greedy.jsonl", first=4)
        >>> zbench.score(zbench.load("greedy.jsonl")).headline.estimate
        1.0
    """
    arm = one_arm(arm)
    estimator = Estimator.of(arm, confidence, weigh=weigh)
    wins, gaps = wins_of(arm)
    w0 = _w0(arm) if arm.has_turns else None
    tasks = sorted({plan.task_id for plan in arm.planned.values()})
    return Score(
        arm=arm.name,
        confidence=estimator.confidence,
        headline=estimator.headline(wins, gaps),
        tiers=estimator.each_tier(wins, gaps),
        families=estimator.each_family(arm, wins, gaps),
        w0=None if w0 is None else estimator.bands(wins, w0),
        context=Context(None if w0 is None else _baseline(wins, w0, estimator)),
        classes=len({game.rule_class for game, _ in wins}),
        items=len(arm.planned),
        scored=len(wins),
        unfinished=len(arm.planned) - len(wins),
        wins=total_wins(wins),
        complete=len(wins) == len(arm.planned),
        missing_shards=arm.missing_shards(),
        manifest=arm.manifest,
        plan=hashlib.sha256("\n".join(tasks).encode()).hexdigest()[:16],
        verified=arm.verified,
        hinted=int((arm.played.games["hints"] > 0).sum()) if arm.played else 0,
        malformed=_malformed(arm) if arm.has_turns else None,
        settings=arm.settings,
        files=list(map(FileDigest.of, arm.paths)),
        game=GameName(game.name, game.hash) if (game := arm.definition) else None,
        headline_tiers=arm.headline_tiers,
        tasks=len(tasks),
        repeats={seed: estimator.headline(*wins_of(own)) for seed, own in arm.repeats.items()},
        replicates={
            name: estimator.headline(*wins_of(own)) for name, own in arm.replicates.items()
        },
        cost=cost_of(arm) if arm.has_turns else None,
        averaged_tiers=estimator.averaged_tiers(wins),
        weigh=weigh,
        class_sizes=estimator.class_sizes(wins),
        serving=serving_of(arm) if arm.has_turns else None,
    )


def _w0(arm: Arm) -> dict[str, float]:
    from zbench.analysis.diagnosis.published_measures import w0_and_p_first  # tables need no Numba

    table = arm.game_table().finished()
    return dict(zip(table.keys, w0_and_p_first(table)[0].tolist(), strict=True))


def _baseline(wins: Values, w0: Mapping[str, float], estimator: Estimator) -> float | None:
    values = [(game, w0[game.task_id]) for game, _ in wins]
    return replace(estimator, paired=True).headline(values).estimate


def _malformed(arm: Arm) -> MalformedCounts:
    table = arm.game_table()
    kinds = {kind: int(table.faults(kind).sum()) for kind in get_args(FaultKind)}
    cut_off = kinds.pop("cut_off")
    decisions = len(table.steps) - int(table.games["seeds"].sum() + table.steps["given"].sum())
    count = sum(kinds.values())
    endings = [ending for path in arm.paths for ending in _unplayed_endings(path)]
    is_marked = all(_marks_ambiguity(source.header) for source in table.sources)
    return MalformedCounts(
        decisions,
        count,
        count / decisions if decisions else None,
        kinds,
        cut_off,
        cut_off / decisions if decisions else None,
        int(table.games["forced_closings"].sum()),
        len(endings),
        endings.count("cut_off"),
        int(table.games["ambiguous"].sum()) if is_marked else None,
    )


def _marks_ambiguity(header: Header | None) -> bool:
    from zbench.running.presentations import REGISTRY  # loads Numba; tables need none

    if header is None:
        return False
    presentation = REGISTRY.get((header.settings.presentation, header.settings.prompts))
    return presentation is None or bool(presentation.choice)


def _unplayed_endings(run: AnyPath) -> Iterator[str]:
    """The file beside a run is only a log, so a damaged line in it is no error."""
    path = f"{os.fspath(run)}.unplayed"
    if os.path.isfile(path):
        with at(Place(path)), open(path, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, LookupError, TypeError):
                    yield ending_of(json.loads(line)["reply"]["finish"])
