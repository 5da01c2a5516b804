"""Any mix of run files, shards, transcripts and outcome tables, grouped by arm."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.lines import open_bytes
from zbench.formats.outcomes import Outcome, Spellings, read_outcomes
from zbench.formats.records import Header, ManifestName, Planned, differences
from zbench.formats.selection import Ranker, Selection
from zendo_core.errors import ZendoError, quoted

if TYPE_CHECKING:
    from zbench.formats.games import PlayedGame
    from zbench.formats.runs import RecordedGame

log = logging.getLogger("zbench")


@dataclass(repr=False)
class Arm:
    """One player's games under one set of conditions. Dictionaries are keyed by task id."""

    name: str
    paths: list[AnyPath] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    planned: dict[str, Planned] = field(default_factory=dict)
    games: dict[str, PlayedGame] = field(default_factory=dict)
    table: dict[str, Outcome] = field(default_factory=dict)
    """Its rows, if it comes from outcome tables. It then has no `games`."""
    notice: str | None = None
    verified: bool = False
    manifest: ManifestName | None = None
    shards: set[tuple[int, int]] = field(default_factory=set)

    def outcomes(self) -> list[Outcome]:
        """One for each game that was started."""
        return list(self.table.values()) or [
            Outcome(
                task_id,
                game.item.tier,
                str(game.hidden.family),
                game.hidden.text,
                None if game.outcome is None else game.outcome == "win",
            )
            for task_id, game in self.games.items()
        ]

    def missing_shards(self) -> list[str]:
        """As I/N. Of a great many, only the first hundred or so."""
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
        ordered = sorted(self.planned.values(), key=lambda plan: (plan.tier, plan.tier_rank))
        planned = {plan.task_id: plan for plan in ordered if keep(plan)}
        games = {key: self.games[key] for key in planned if key in self.games}
        table = {key: self.table[key] for key in planned if key in self.table}
        return dataclasses.replace(self, planned=planned, games=games, table=table)

    def __repr__(self) -> str:
        return f"<Arm {self.name!r}: {len(self.planned):,} games planned>"


def one_arm(arms: Arm | Sequence[Arm]) -> Arm:
    """An arm, or what `load` returned if that is just one."""
    if isinstance(arms, Arm):
        return arms
    if len(arms) != 1 or not isinstance(arms[0], Arm):
        raise ZendoError("expected one arm, out of the list that zbench.load returns")
    return arms[0]


class Loader:
    def __init__(
        self,
        verify: Callable[[RecordedGame], None] | None = None,
        keep_texts: Callable[[str], bool] | None = None,
        default_arm: str | None = None,
        advance: Callable[[int], None] | None = None,
    ) -> None:
        """`verify` checks each game of a run; `keep_texts` says by task id whose texts are kept."""
        self._verify, self._keep_texts = verify, keep_texts
        self._default_arm, self._advance = default_arm, advance
        self._arms: dict[str, Arm] = {}
        self._spellings = Spellings()
        self._rankers: dict[str, Ranker] = {}
        self._first_seen: dict[tuple[str, ...], tuple[Place, Any]] = {}

    def load(self, paths: Iterable[AnyPath], selection: Selection) -> list[Arm]:
        for path in {os.path.realpath(path): path for path in paths}.values():
            if _is_table(path):
                self._read_table(path)
            else:
                self._read_games(path)
        if not self._arms:
            raise ZendoError("no file was given")
        for arm in self._arms.values():
            if missing := arm.missing_shards():
                log.warning(f"arm {quoted(arm.name)} has no file for shard {', '.join(missing)}")
        return [arm.where(selection.admits) for arm in self._arms.values()]

    def _read_games(self, path: AnyPath) -> None:
        from zbench.formats.runs import RecordedGame, read_games  # loads Numba; tables need none

        place = None
        texts = self._verify is not None or self._keep_texts is not None
        for place, entry in read_games(path, texts, self._advance):
            if isinstance(entry, Header):
                self._add_header(entry, place)
            elif isinstance(entry, RecordedGame):
                self._add_game(self._arms[entry.header.arm], self._checked(entry))
            else:
                self._refuse_to_verify(place, "a transcript")
                self._add_game(self._arm(entry[0], place, "games"), entry[1])
        if place is None:
            raise FileError(Place(path, 1), "the file holds no run and no transcript")

    def _checked(self, recorded: RecordedGame) -> PlayedGame:
        if self._verify:
            self._verify(recorded)
        return recorded.checked(bool(self._keep_texts and self._keep_texts(recorded.start.task_id)))

    def _add_header(self, header: Header, place: Place) -> None:
        arm = self._arm(header.arm, place, "games")
        arm.settings, arm.notice = header.flat_settings(), header.notice
        first, settings = self._first_seen.setdefault((arm.name, "settings"), (place, arm.settings))
        if changed := differences(settings, arm.settings):
            raise FileError(
                place,
                f"arm {quoted(arm.name)} is also in {first} with another {', '.join(changed)}; "
                "analyse them apart, or give each run its own --arm",
            )
        arm.planned.update((plan.task_id, plan) for plan in header.planned)
        arm.manifest = header.manifest
        if header.shard:
            arm.shards.add(header.shard)

    def _add_game(self, arm: Arm, game: PlayedGame) -> None:
        item = game.item
        self._plan(arm, item.task_id, item.tier, item.family)
        known = arm.games.setdefault(item.task_id, game)
        if known is not game and not known.continues(game):
            if not game.continues(known):
                raise FileError(
                    game.place,
                    f"game {quoted(item.task_id)} of arm {quoted(arm.name)} has a different record "
                    f"at {known.place}",
                )
            arm.games[item.task_id] = game

    def _read_table(self, path: AnyPath) -> None:
        self._refuse_to_verify(Place(path), "an outcome table")
        for place, name, row in read_outcomes(path, self._spellings):
            arm = self._arm(name, place, "an outcome table")
            key = arm.name, "game", row.task_id.casefold()
            first, task_id = self._first_seen.setdefault(key, (place, row.task_id))
            if first != place:
                how = "" if task_id == row.task_id else f", as {quoted(task_id)}"
                raise FileError(place, f"game {quoted(row.task_id)} is already at {first}{how}")
            first, earlier = self._first_seen.setdefault(
                (arm.name, "class", row.rule_class), (place, row)
            )
            for what in ("tier", "family"):
                if (here := getattr(row, what)) != (there := getattr(earlier, what)):
                    raise FileError(
                        place,
                        f"class {quoted(row.rule_class)} is in {what} {quoted(here)} here, "
                        f"but in {quoted(there)} at {first}",
                    )
            self._plan(arm, row.task_id, row.tier, row.family)
            arm.table[row.task_id] = row

    def _plan(self, arm: Arm, task_id: str, tier: str, family: str) -> None:
        if task_id not in arm.planned:
            ranker = self._rankers.setdefault(arm.name, Ranker())
            arm.planned[task_id] = ranker.plan(task_id, tier, family)

    def _arm(self, name: str | None, place: Place, source: str) -> Arm:
        if name is None:
            name = self._default_arm or stem(place.path)
            if (
                not self._default_arm
                and (twin := self._arms.get(name))
                and place.path not in twin.paths
            ):
                log.warning(f"{place.path} and {twin.paths[0]} make one arm, {quoted(name)}")
        arm = self._arms.get(name) or self._arms.setdefault(
            name, Arm(name, verified=bool(self._verify))
        )
        first, known = self._first_seen.setdefault((name, "source"), (place, source))
        if known != source:
            raise FileError(
                place, f"arm {quoted(name)} comes from {source} here, and {known} at {first}"
            )
        if place.path not in arm.paths:
            arm.paths.append(place.path)
        return arm

    def _refuse_to_verify(self, place: Place, what: str) -> None:
        if self._verify:
            raise FileError(
                place, f"{what} has no replies to replay; only run files can be verified"
            )


def stem(path: AnyPath) -> str:
    """ "a" for runs/a.jsonl and for runs/a.jsonl.gz."""
    return Path(Path(path).name.removesuffix(".gz")).stem


def _is_table(path: AnyPath) -> bool:
    suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    if suffix in (".csv", ".tsv", ".xlsx", ".xls"):
        return True
    if suffix in (".jsonl", ".ndjson", ".json") or not os.path.isfile(path):
        return False
    with open_bytes(path) as file:
        return file.read(4096).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] not in (b"{", b"[", b"")
