"""An arm: one player's games under one set of conditions, perhaps pooled from several runs."""

from __future__ import annotations

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.played.selection import Selection
from zbench.formats.records import ManifestName, Planned
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.errors import ZendoError, quoted

if TYPE_CHECKING:
    from zbench.formats.played.games import PlayedGame
    from zbench.formats.played.table import GameTable  # loads Numba; outcome tables need none

ONLY_TIER = "all"
"""The tier of every game in a table without that column."""


class Outcome(NamedTuple):
    """How one game ended, which is all that a score needs."""

    task_id: str
    """In what `Arm.outcomes` returns, this is the game's key."""
    tier: str
    family: str
    rule_class: str
    win: float | None
    """1 for a win, 0 for a loss, or a share. None for a game that is not scored."""
    replicates: tuple[str, ...] = ()
    """Which replicate played it. A difference between two groups names one of each."""


@dataclass(repr=False)
class Arm:
    """One player's games under one set of conditions.

    Dictionaries are keyed by a game's key. That is its task id if the task was played once, and
    else the id followed by "@" and the seed of its repeat, or the name of its replicate.
    """

    name: str
    paths: list[AnyPath] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    planned: dict[str, Planned] = field(default_factory=dict)
    played: GameTable | None = None
    """The games that it started, unless it comes from outcome tables."""
    table: dict[str, Outcome] = field(default_factory=dict)
    """Its rows, if it comes from outcome tables. It then has no `games`."""
    notice: str | None = None
    verified: bool = False
    manifest: ManifestName | None = None
    shards: set[tuple[int, int]] = field(default_factory=set)
    definition: GameDefinition | None = None
    """Its game. An outcome table has none, unless the user named one."""
    free_tiers: tuple[str, ...] = ()
    """The tiers of an outcome table that does not use those of a game."""
    repeats: dict[str, Arm] = field(default_factory=dict)
    """By seed, if it pools several runs of one player."""
    replicates: dict[str, Arm] = field(default_factory=dict)
    """By name, if it is a group of separately trained players."""
    replicate_of: dict[str, str] = field(default_factory=dict)
    """In such a group, the name of the replicate that plays each game."""

    @cached_property
    def games(self) -> dict[str, PlayedGame]:
        """Each game that was started. They are made from `played` when first asked for."""
        return dict(zip(self.played.keys, self.played, strict=True)) if self.played else {}

    def game_table(self) -> GameTable:
        """`played`, for an analysis that needs turns."""
        if self.played is None:
            cause = "an outcome table has no turns to diagnose; score it"
            raise FileError(Place(self.paths[0]), cause)
        return self.played

    @property
    def has_turns(self) -> bool:
        """False if it comes from outcome tables."""
        return self.played is not None

    @property
    def has_tiers(self) -> bool:
        """False for an outcome table with no column of tiers."""
        return self.tiers != (ONLY_TIER,)

    @property
    def tiers(self) -> tuple[str, ...]:
        """All tiers of its game or table, in order, whether or not it played them."""
        return self.free_tiers or (self.definition or STANDARD).tiers

    @property
    def headline_tiers(self) -> tuple[str, ...]:
        """The tiers whose mean is its headline."""
        if not self.free_tiers:
            return (self.definition or STANDARD).headline_tiers
        return tuple(dict.fromkeys(plan.tier for plan in self.planned.values()))

    def outcomes(self) -> list[Outcome]:
        """One for each game that was started, with the game's key as its `task_id`."""
        outcomes = self.played.outcomes() if self.played else list(self.table.values())
        if not self.replicates:
            return outcomes
        return [each._replace(replicates=(self.replicate_of[each.task_id],)) for each in outcomes]

    def missing_shards(self) -> list[str]:
        """As I/N. Of a great many, only the first hundred or so."""
        if parts := self.repeats or self.replicates:
            return [
                f"{shard} of {'seed ' if self.repeats else ''}{label}"
                for label, part in parts.items()
                for shard in part.missing_shards()
            ]
        return [
            f"{number}/{count}"
            for count in sorted({count for _, count in self.shards})
            for number in range(1, min(count, len(self.shards) + 100) + 1)
            if (number, count) not in self.shards
        ]

    def finished(self) -> list[PlayedGame]:
        return [game for game in self.games.values() if game.outcome]

    def where(self, keep: Callable[[Planned], bool]) -> Arm:
        """Those of its games that `keep` accepts, in the plan's order."""
        position = {tier: number for number, tier in enumerate(self.tiers)}
        # Two sorts make no tuples, which would take 120 MB for a million games.
        keys = sorted(self.planned, key=lambda key: self.planned[key].tier_rank)
        keys.sort(key=lambda key: position[self.planned[key].tier])
        planned = {key: self.planned[key] for key in keys if keep(self.planned[key])}
        return dataclasses.replace(
            self,
            planned=planned,
            played=self.played and self.played.named(planned),
            table={key: self.table[key] for key in planned if key in self.table},
            repeats={seed: part.where(keep) for seed, part in self.repeats.items()},
            replicates={name: part.where(keep) for name, part in self.replicates.items()},
        )

    def __repr__(self) -> str:
        return f"<Arm {self.name!r}: {len(self.planned):,} games planned>"


def one_arm(arms: Arm | Sequence[Arm]) -> Arm:
    """An arm, or what `load` returned if that is just one."""
    if isinstance(arms, Arm):
        return arms
    if len(arms) != 1 or not isinstance(arms[0], Arm):
        raise ZendoError("expected one arm, out of the list that zbench.load returns")
    return arms[0]


def select(arms: Sequence[Arm], selection: Selection) -> list[Arm]:
    """The arms cut down. A tier that none of them has is an error."""
    selection = selection.among(dict.fromkeys(tier for arm in arms for tier in arm.tiers))
    # A table of a million rows is not copied for nothing.
    is_whole = selection == Selection()
    return [arm if is_whole and arm.table else arm.where(selection.admits) for arm in arms]


def pool_repeats(runs: Mapping[str, Arm]) -> Arm:
    """One arm from its runs, which are given by seed."""
    first, *others = runs.values()
    if not others:
        return first
    uses = Counter(task_id for run in runs.values() for task_id in run.planned)
    pooled = _joined(first.name, runs, lambda key, seed: f"{key}@{seed}" if uses[key] > 1 else key)
    return dataclasses.replace(pooled, repeats=dict(runs))


def pool_replicates(name: str, members: Sequence[Arm]) -> Arm:
    """One arm from separately trained players, which `check_alike` has accepted."""
    by_name = {member.name: member for member in members}
    new_key = "{}@{}".format
    pooled = _joined(name, by_name, new_key)
    pooled.replicates = by_name
    pooled.replicate_of = {new_key(key, m.name): m.name for m in members for key in m.planned}
    return pooled.where(lambda plan: True)  # in the plan's order


def _joined(name: str, labelled: Mapping[str, Arm], new_key: Callable[[str, str], str]) -> Arm:
    """An arm with all that the parts have. A game's key comes from its old one and its label."""
    parts = list(labelled.values())
    settings = {}
    for setting in dict.fromkeys(setting for part in parts for setting in part.settings):
        values = [part.settings.get(setting) for part in parts]
        settings[setting] = values[0] if values.count(values[0]) == len(values) else values
    tables = [
        part.played.renamed([new_key(key, label) for key in part.played.keys])
        for label, part in labelled.items()
        if part.played is not None
    ]
    pooled = dataclasses.replace(
        parts[0],
        name=name,
        paths=list(dict.fromkeys(path for part in parts for path in part.paths)),
        settings=settings,
        planned={},
        played=tables[0].joined(tables) if tables else None,
        table={},
        verified=all(part.verified for part in parts),
        shards=set(),
        free_tiers=tuple(dict.fromkeys(tier for part in parts for tier in part.free_tiers)),
        repeats={},
    )
    for label, part in labelled.items():
        for old, plan in part.planned.items():
            if (new := new_key(old, label)) in pooled.planned:
                raise ZendoError(f"two games of arm {quoted(name)} would be named {quoted(new)}")
            pooled.planned[new] = plan
            if old in part.table:
                pooled.table[new] = part.table[old]._replace(task_id=new)
    return pooled


def file_name(path: AnyPath) -> str:
    """The last part of a path, as text that a report can hold whatever the locale."""
    return os.fsencode(Path(path).name).decode(errors="replace")


def stem(path: AnyPath) -> str:
    """The name "a", for runs/a.jsonl and for runs/a.jsonl.gz."""
    return Path(file_name(path).removesuffix(".gz")).stem
