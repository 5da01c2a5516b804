"""Open a run file, fresh or to resume, and record decisions in it."""

from __future__ import annotations

import importlib.metadata
import json
import platform
from collections.abc import Sequence
from typing import Any

import msgspec

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats import records
from zbench.formats.manifests import Manifest
from zbench.formats.records import (
    FullDecision,
    GameStart,
    Header,
    Planned,
    Settings,
    StoredTurn,
    Timing,
)
from zbench.formats.runs import RecordedGame, read_games
from zbench.formats.writer import RunWriter
from zbench.players.protocol import Reply, Request
from zbench.running.prompts import digest
from zbench.running.replies import find_action
from zbench.running.splits import SEALED_NOTICE
from zendo_core import Game, Turn


def make_header(
    arm: str,
    manifest: Manifest,
    planned: Sequence[Planned],
    settings: Settings,
    shard: tuple[int, int] | None = None,
) -> Header:
    versions = {name: importlib.metadata.version(name) for name in ("zbench", "numba", "numpy")}
    header = Header(
        format=records.FORMAT,
        version=records.VERSION,
        arm=arm,
        manifest=records.ManifestName(manifest.name, manifest.hash, len(manifest.items)),
        settings=settings,
        versions={**versions, "python": platform.python_version()},
        notice=SEALED_NOTICE if manifest.name == "sealed" else None,
        shard=shard,
        planned=list(planned),
    )
    # As it will be read back, so that a resume compares like with like.
    return msgspec.json.decode(msgspec.json.encode(header), type=Header)


class Recording:
    """A run file that is open for writing. `started` holds its games, by task id."""

    def __init__(self, path: AnyPath, header: Header, arm_matters: bool = True) -> None:
        self.header, self.writer = header, RunWriter(path)
        self.started: dict[str, Game] = {}
        try:
            # A run that stopped before its first decision, say on a wrong model name, starts anew.
            if self.writer.is_unused():
                self.writer.begin(header)
            else:
                self._resume(path, arm_matters)
                if self.writer.mend():
                    self._resume(path, arm_matters)
        except BaseException:
            self.writer.close()
            raise

    def begin(self, game: Game) -> None:
        """Record a game's item, unless the file has it."""
        if game.item.task_id not in self.started:
            self.started[game.item.task_id] = game
            self.writer.append(GameStart.of(game.item))

    def play(
        self, game: Game, request: Request, reply: Reply, timing: Timing | None = None
    ) -> Turn:
        """Make the reply's move in the game, and record it."""
        self.begin(game)
        turn = game.step(find_action(reply.text, reply.finish))
        self.writer.append(
            FullDecision.of(
                game.item.task_id,
                len(game.turns),
                digest(request),
                StoredTurn.of(turn),
                game.outcome,
                reply,
                timing,
            )
        )
        return turn

    def close(self) -> None:
        self.writer.close()

    def _resume(self, path: AnyPath, arm_matters: bool) -> None:
        found = False
        for place, entry in read_games(path):
            if isinstance(entry, Header):
                self._check_same(entry, place, arm_matters)
                found = True
            elif isinstance(entry, RecordedGame):
                played = entry.checked()
                game = Game(played.item, self.header.settings.interventions)
                for turn in played.turns:
                    game.record(turn)
                self.started[played.item.task_id] = game
            else:
                raise FileError(
                    place, "this is a transcript, not a run to resume; choose another --out"
                )
        if not found:
            raise FileError(Place(path), "this is no run to resume; choose another --out")

    def _check_same(self, stored: Header, place: Place, arm_matters: bool) -> None:
        changed = records.differences(stored.flat_settings(), self.header.flat_settings())
        if arm_matters and stored.arm != self.header.arm:
            changed["arm"] = stored.arm, self.header.arm
        causes = [
            f"{name} was {_shown(then)}, and is now {_shown(now)}"
            for name, (then, now) in changed.items()
        ]
        if not causes and stored.planned != self.header.planned:
            causes = [
                f"it plans other games ({len(stored.planned)}, now {len(self.header.planned)}); "
                "check --tiers, --first, --per-family and --shard"
            ]
        if causes:
            raise FileError(
                place,
                f"cannot resume: {'; '.join(causes)}. Repeat the settings, or choose another --out",
            )
        self.header = stored


def _shown(value: Any) -> str:
    return "not set" if value is None else json.dumps(value)
