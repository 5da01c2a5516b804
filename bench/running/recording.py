"""Open a run file, fresh or to resume, and record decisions in it."""

from __future__ import annotations

import contextlib
import importlib.metadata
import json
import logging
import os
import platform
import textwrap
import time
from collections.abc import Mapping, Sequence, Set
from typing import Any

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.formats import records
from zbench.formats.games import PlayedGame
from zbench.formats.manifests import Manifest
from zbench.formats.records import FullDecision, GameStart, Header, Planned, Settings
from zbench.formats.turns import write_turn
from zbench.formats.writer import RunWriter, is_unused
from zbench.players.identity import HASHES
from zbench.players.protocol import Reply
from zbench.reading.stream import read_games
from zbench.running.presentations import presentation_of
from zbench.running.reply_checks import ReplyChecks
from zbench.running.splits import SEALED_NOTICE
from zbench.running.text_game import TextGame
from zbench.running.yoking import Yoke
from zendo_core import Item, Turn

_UNREAD = Reply("")
"""Stands in for a stored reply that no later message will quote."""

log = logging.getLogger("zbench")


def make_header(
    arm: str,
    manifest: Manifest,
    planned: Sequence[Planned],
    settings: Settings,
    shard: tuple[int, int] | None = None,
    yoke: Yoke | None = None,
) -> Header:
    if yoke:
        settings = msgspec.structs.replace(settings, yoke=yoke.name)
    versions = {name: importlib.metadata.version(name) for name in ("zbench", "numba", "numpy")}
    header = Header(
        format=records.FORMAT,
        version=settings.version_for(manifest.definition),
        arm=arm,
        manifest=records.ManifestName(
            manifest.name, manifest.hash, len(manifest.items), manifest.held_out
        ),
        settings=settings,
        versions={**versions, "python": platform.python_version()},
        notice=SEALED_NOTICE if manifest.name == "sealed" else None,
        shard=shard,
        game=manifest.definition.to_json(),
        planned=list(planned),
        given=yoke.given if yoke else {},
    )
    # As it will be read back, so that a resume compares like with like.
    return msgspec.json.decode(msgspec.json.encode(header), type=Header)


def decide(text_game: TextGame, reply: Reply) -> FullDecision:
    """Play a reply, and return its record."""
    shown = text_game.digest()
    turn = text_game.play(reply)
    game = text_game.game
    return FullDecision(
        game.item.task_id,
        len(game.turns),
        shown,
        write_turn(turn),
        game.outcome,
        finish=reply.finish,
        forced_close=reply.forced_close,
        ambiguous=text_game.is_ambiguous(turn, reply),
        model=reply.model,
        usage=reply.usage,
        provider=reply.provider,
        reply=reply.text,
        reasoning=reply.reasoning,
        tool_calls=reply.tool_calls,
        fingerprint=reply.fingerprint,
        raw_finish=reply.raw_finish,
        dropped=reply.dropped,
        attached=reply.attached,
    )


class RunSoFar:
    """What a run file holds of a run. A resumed run goes on under its stored `header`.

    `may_differ` names the settings that a resume need not repeat.
    """

    def __init__(self, header: Header, may_differ: Set[str]) -> None:
        self.header = header
        self._may_differ = {"prompts", *may_differ}  # a run keeps its version of the presentation
        self.checks = ReplyChecks()
        self._begun: set[str] = set()
        self._resumed: dict[str, TextGame] = {}

    @classmethod
    def peek(cls, path: AnyPath, header: Header, may_differ: Set[str]) -> RunSoFar:
        """Look at the file as a resume would, but neither make, lock nor change it."""
        run = cls(header, may_differ)
        if os.path.isfile(path):
            with at(Place(path)), open(path, "rb") as file:
                unused = is_unused(file, path)
            if not unused:
                run._resume(path)
        return run

    def edited_source(self, player: Mapping[str, Any]) -> str | None:
        """The hash of a player's source, or else of its values, if the header holds another."""
        stored = self.header.settings.player
        edited = (
            player.get(name) for name in HASHES if stored.get(name) not in (None, player.get(name))
        )
        return next(edited, None)

    def text_game(self, item: Item) -> TextGame:
        """An item's game, as far as the file has it. Ask once for each item."""
        resumed = self._resumed.pop(item.task_id, None)
        return resumed or TextGame.in_run(item, self.header)

    def _resume(self, path: AnyPath) -> None:
        settings = self.header.settings
        texts = presentation_of(settings.presentation, settings.prompts).keeps_replies
        found = False
        for place, entry in read_games(path, texts):
            if isinstance(entry, Header):
                self._check_same(entry, place)
                found = True
            elif entry.header:
                for game in entry:
                    self._restore(game)
        if not found:
            raise FileError(Place(path), "this is no run to resume; choose another --out")

    def _restore(self, played: PlayedGame) -> None:
        with at(played.place):
            text_game = TextGame.in_run(played.item, self.header)
        for turn, decision in played.moves:
            if not played.outcome:
                self.checks.measure_prompt(text_game, decision)
            is_quoted = isinstance(decision, FullDecision) and not played.outcome
            text_game.record(turn, decision.to_reply() if is_quoted else _UNREAD)
        self.checks.model_names.add(played.decisions)
        self._begun.add(played.item.task_id)
        self._resumed[played.item.task_id] = text_game

    def _check_same(self, stored: Header, place: Place) -> None:
        changed = records.changed_settings(stored, self.header)
        if stored.given == self.header.given:  # the yoke's run may have played other games since
            changed.pop("yoke", None)
        if stored.arm != self.header.arm:
            changed["arm"] = stored.arm, self.header.arm
        causes = [
            f"{name} was {_shown(then)}, and is now {_shown(now)}"
            for name, (then, now) in changed.items()
            if name not in self._may_differ
        ]
        if not causes and stored.planned != self.header.planned:
            causes = [
                f"it plans other games ({len(stored.planned)}, now {len(self.header.planned)}); "
                "check --tiers, --first, --per-family and --shard"
            ]
        if causes:
            cure = "Repeat the settings, or choose another --out"
            if "captured" in changed:
                cure += '. "captured" covers the values and functions that the player refers to'
            if (changed.keys() & HASHES) - self._may_differ:
                cure += "; --allow-player-change accepts an edited function"
            raise FileError(place, f"cannot resume: {'; '.join(causes)}. {cure}")
        self.header = stored


class Recording(RunSoFar):
    """A run file that is open for writing."""

    def __init__(self, path: AnyPath, header: Header, may_differ: Set[str]) -> None:
        super().__init__(header, may_differ)
        self.writer = RunWriter(path)
        self._unplayed = 0
        try:
            # A run that stopped before its first decision, say on a wrong model name, starts anew.
            if self.writer.is_unused():
                self.writer.begin(header)
            else:
                self._resume(path)
                if self.writer.mend():
                    self._resume(path)
        except BaseException:
            self.writer.close()
            raise

    def begin(self, item: Item) -> None:
        """Record a game's item, unless the file has it."""
        if item.task_id not in self._begun:
            self._begun.add(item.task_id)
            self.writer.append(GameStart.of(item))

    def write(self, item: Item, decision: FullDecision) -> None:
        self.begin(item)
        self.writer.append(decision)

    def play(self, text_game: TextGame, reply: Reply) -> Turn:
        self.write(text_game.game.item, decide(text_game, reply))
        return text_game.game.turns[-1]

    def set_aside(self, task_id: str, reply: Reply, cause: str) -> None:
        """Keep a reply that is not played in FILE.unplayed."""
        self._unplayed += 1
        entry = {"task_id": task_id, "time": round(time.time(), 3), "cause": cause, "reply": reply}
        with contextlib.suppress(OSError), open(f"{self.writer.path}.unplayed", "ab") as file:
            file.write(msgspec.json.encode(entry) + b"\n")

    def close(self) -> None:
        self.writer.close()
        if self._unplayed:
            log.warning(
                f"replies that were not played, in {self.writer.path}.unplayed: {self._unplayed:,}"
            )


def _shown(value: Any) -> str:
    return "not set" if value is None else textwrap.shorten(json.dumps(value), 200)
