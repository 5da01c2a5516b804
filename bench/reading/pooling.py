"""Read any mix of run files, shards, repeats, transcripts and outcome tables into arms."""

from __future__ import annotations

import contextlib
import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.played.arms import Arm, pool_repeats, select, stem
from zbench.formats.played.model_names import ModelNames
from zbench.formats.played.selection import Ranker, Selection
from zbench.formats.records import Header, Planned, changed_settings
from zbench.reading.outcome_tables import OutcomeReader, Row, check_design
from zbench.reading.spellings import Spellings
from zendo_core.definitions import GameDefinition
from zendo_core.errors import ZendoError, quoted

if TYPE_CHECKING:
    from zbench.formats.played.games import GameSource, PlayedGame
    from zbench.formats.played.table import GameTable

log = logging.getLogger("zbench")

MAX_TIERS = 1000
_RUN = "a run"
_TRANSCRIPT = "a transcript"
_TABLE = "an outcome table"


@dataclass
class Loader:
    """Groups the games of files by arm. `GameReader` explains its other fields."""

    verify: Callable[[PlayedGame], None] | None = None
    keep_texts: Callable[[str], bool] | None = None
    definition: GameDefinition | None = None
    columns: Mapping[str, str] | None = None
    """What outcome tables call zbench's columns."""
    default_arm: str | None = None
    """The arm of games that name none; by default, their file's stem."""
    advance: Callable[[int], None] | None = None
    """Is told the bytes that are read."""
    processes: int = 1
    """Large files are shared among so many."""
    _drafts: dict[str, _Draft] = field(default_factory=dict)
    _arms_of_transcripts: Spellings = field(default_factory=lambda: Spellings("arm"))

    def load(self, paths: Iterable[AnyPath], selection: Selection) -> list[Arm]:
        distinct = {os.path.realpath(path): path for path in paths}.values()
        tables = OutcomeReader(self.columns, self.definition)
        for are_tables, group in itertools.groupby(distinct, tables.is_table):
            if are_tables:
                for name, rows in (each for path in group for each in tables.read(path).items()):
                    self._draft(name or None, rows[0].place, _TABLE).add_rows(rows)
            else:
                self._read_games(list(group))
        if not self._drafts:
            raise ZendoError("no file was given")
        arms = [draft.finish(self.definition, bool(self.verify)) for draft in self._drafts.values()]
        for arm in arms:
            if missing := arm.missing_shards():
                log.warning(f"arm {quoted(arm.name)} has no file for shard {', '.join(missing)}")
        return select(arms, selection)

    def _read_games(self, paths: list[AnyPath]) -> None:
        from zbench.reading.workers import GameReader  # loads Numba; tables need none

        reader = GameReader(self.verify, self.keep_texts, self.definition)
        with contextlib.closing(reader.read_each(paths, self.advance, self.processes)) as entries:
            for place, entry in entries:
                if isinstance(entry, Header):
                    self._draft(entry.arm, place, _RUN).add_header(entry, place)
                else:
                    self._add_games(*entry)

    def _add_games(self, table: GameTable, model_names: ModelNames) -> None:
        for number, source in enumerate(table.sources):
            own = table.take(table.games["source"] == number)
            name, place = source.arm, own.place(0)
            if name and not source.header:
                name = self._arms_of_transcripts.first(name, place)
            draft = self._draft(name, place, _RUN if source.header else _TRANSCRIPT)
            draft.model_names.join(model_names, draft.name, Place(source.path))
            draft.add_games(own, source)

    def _draft(self, name: str | None, place: Place, kind: str) -> _Draft:
        """The arm that takes what a file of some kind has at this place."""
        if self.verify and kind != _RUN:
            cause = f"{kind} has no replies to replay; only run files can be verified"
            raise FileError(place, cause)
        named_after_file = name is None and not self.default_arm
        if name is None:
            name = self.default_arm or stem(place.path)
        if name not in self._drafts:
            self._drafts[name] = _Draft(name, kind, place)
        draft = self._drafts[name]
        if place.path not in draft.paths:
            if named_after_file and draft.paths:
                log.warning(f"{place.path} and {draft.paths[0]} make one arm, {quoted(name)}")
            draft.paths.append(place.path)
        if (kind == _TABLE) != (draft.kind == _TABLE):
            cause = f"arm {quoted(name)} comes from {kind} here, and {draft.kind} at {draft.place}"
            raise FileError(place, cause)
        return draft


class _Draft:
    """An arm that is being read. Each of its repeats is an arm of its own until the end."""

    def __init__(self, name: str, kind: str, place: Place) -> None:
        self.name = name
        self.kind = kind
        self.place = place
        self.paths: list[AnyPath] = []
        self._rows: list[Row] = []
        self.model_names = ModelNames()
        self._definition: GameDefinition | None = None
        self._runs: dict[str | None, Arm] = {}
        self._ranker = Ranker()
        self._plans: dict[str, Planned] = {}
        self._first_headers: dict[int, tuple[Place, Header]] = {}
        """The first of each version of the format."""
        self._tables: list[tuple[Arm, GameTable]] = []

    def add_header(self, header: Header, place: Place) -> None:
        self._first_headers.setdefault(header.version, (place, header))
        for first, earlier in self._first_headers.values():
            if changed := [name for name in changed_settings(earlier, header) if name != "seed"]:
                raise FileError(
                    place,
                    f"arm {quoted(self.name)} is also in {first} with another "
                    f"{', '.join(changed)}; analyse them apart, or give each run its own --arm",
                )
        self._set_definition(header.definition, place)
        run = self._run(str(header.settings.seed), place.path)
        run.settings = header.flat_settings()
        run.notice = header.notice
        run.manifest = header.manifest
        run.planned.update((plan.task_id, plan) for plan in header.planned)
        if header.shard:
            run.shards.add(header.shard)

    def add_games(self, table: GameTable, source: GameSource) -> None:
        seed = str(source.header.settings.seed) if source.header else source.repeat
        run = self._run(seed, source.path)
        self._tables.append((run, table))
        if not source.header:
            self._set_definition(source.definition, table.place(0))
            for task_id, hidden in table.games[["task_id", "hidden"]].tolist():
                self._plan(run, task_id, hidden.tier, hidden.family)

    def add_rows(self, rows: list[Row]) -> None:
        self._rows += rows
        for row in rows:
            game = row.outcome
            run = self._run(row.repeat or None, row.path)
            if (earlier := run.table.setdefault(game.task_id, game)) is not game:
                first = next(each for each in self._rows if each.outcome is earlier)
                raise FileError(
                    row.place,
                    f"game {quoted(game.task_id)} is already at {first.place}; if it was played "
                    "again, number the plays in a column named repeat, or say which column tells "
                    "them apart with --columns repeat=NAME or arm=NAME",
                )
            self._plan(run, game.task_id, game.tier, game.family)

    def finish(self, table_game: GameDefinition | None, verified: bool) -> Arm:
        for run in self._runs.values():
            run.definition = self._definition or table_game
            run.verified = verified
        if self._rows:
            check_design(self._rows)
            self._set_tiers()
        else:
            self._share_out_games()
        for caveat, count in self.model_names.caveats.items():
            log.warning(f"arm {quoted(self.name)} has {count:,} decisions made {caveat}")
        seeds = sorted(self._runs, key=lambda seed: (len(seed or ""), seed or ""))
        return pool_repeats({str(seed): self._runs[seed] for seed in seeds})

    def _set_tiers(self) -> None:
        """An outcome table has its game's tiers, unless it names others."""
        tiers = tuple(dict.fromkeys(plan.tier for plan in self._plans.values()))
        if len(tiers) > MAX_TIERS:
            raise FileError(Place(self.place.path), f"an arm has at most {MAX_TIERS:,} tiers")
        for run in self._runs.values():
            run.free_tiers = () if set(tiers) <= set(run.tiers) else tiers

    def _share_out_games(self) -> None:
        """Give each repeat its games. Of a game that it has twice, the longer record counts."""
        from zbench.formats.played.table import GameTable

        runs = [run for run, table in self._tables for _ in range(len(table))]
        table = GameTable.joined([table for _, table in self._tables])
        self._tables.clear()
        first_rows: dict[str, int] = {}
        firsts = [first_rows.setdefault(key, row) for row, key in enumerate(table.keys)]
        for row in table.differs_at_start(firsts)[:1]:
            raise self._conflict(*table.take([row, firsts[row]]))
        rows: dict[int, dict[str, int]] = {id(run): {} for run in self._runs.values()}
        games = functools.cache(lambda: list(table))
        for row, (run, key) in enumerate(zip(runs, table.keys, strict=True)):
            known = rows[id(run)].setdefault(key, row)
            if known != row and not games()[known].continues(games()[row]):
                if not games()[row].continues(games()[known]):
                    raise self._conflict(games()[row], games()[known])
                rows[id(run)][key] = row
        for run in self._runs.values():
            run.played = table.take(list(rows[id(run)].values()))

    def _set_definition(self, definition: GameDefinition, place: Place) -> None:
        self._definition = self._definition or definition
        if definition.hash != self._definition.hash:
            raise FileError(
                place,
                f"arm {quoted(self.name)} plays another game here than at {self.place}; "
                "analyse them apart, or give each run its own --arm",
            )

    def _run(self, seed: str | None, path: AnyPath) -> Arm:
        """The repeat with this seed. What names none belongs to the first repeat."""
        if seed is None:
            seed = next(iter(self._runs), None)
        elif None in self._runs:
            self._runs[seed] = self._runs.pop(None)
        if seed not in self._runs:
            self._runs[seed] = Arm(self.name)
        run = self._runs[seed]
        if path not in run.paths:
            run.paths.append(path)
        return run

    def _plan(self, run: Arm, task_id: str, tier: str, family: str) -> None:
        """Plan a game that no header did. It has the same ranks in every repeat."""
        if task_id not in self._plans:
            self._plans[task_id] = self._ranker.plan(task_id, tier, family)
        run.planned.setdefault(task_id, self._plans[task_id])

    def _conflict(self, game: PlayedGame, other: PlayedGame) -> FileError:
        return FileError(
            game.place,
            f"game {quoted(game.item.task_id)} of arm {quoted(self.name)} has a different record "
            f"at {other.place}",
        )
