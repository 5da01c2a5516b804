"""Open a run file, fresh or to resume, and record decisions in it."""

import contextlib
import json
import logging
import os
import textwrap
import time
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.formats.played.games import PlayedGame
from zbench.formats.records import FullDecision, GameStart, Header, changed_settings
from zbench.formats.writer import RunWriter, is_unused
from zbench.players.identity import HASHES
from zbench.players.protocol import Reply
from zbench.reading.stream import read_games
from zbench.running.presentations import presentation_of
from zbench.running.reply_checks import ReplyChecks
from zbench.running.text_game import TextGame
from zendo_core import Item, ZendoError

_UNREAD = Reply("")
"""Stands in for a stored reply that no later message will quote."""

log = logging.getLogger("zbench")


def header_of(path: AnyPath) -> Header:
    with contextlib.closing(read_games(path)) as entries:  # type: ignore[type-var]
        _, header = next(entries, (None, None))
    if not isinstance(header, Header):
        raise FileError(Place(path, 1), "a run file must start with its header")
    return header


def like_its_siblings(
    header: Header, out: AnyPath, may_differ: Set[str], keeps_version: bool
) -> Header:
    """The header, with what it must share with an earlier repeat or shard in its folder to pool.

    That is the version of the presentation, and those of the player's hashes that `may_differ`.
    """
    settings = header.settings
    taken = may_differ if keeps_version else {*may_differ, "prompts"}
    if not taken:
        return header
    for path in sorted(filter(Path.is_file, Path(out).parent.glob(f"*{Path(out).suffix}"))):
        with contextlib.suppress(ZendoError):  # other files there are none of our business
            other = header_of(path)
            changed = changed_settings(other, header).keys()
            if other.arm == header.arm and changed <= {"seed", *taken}:
                player = (other.settings if changed & may_differ else settings).player
                like = replace(settings, player=player, prompts=other.settings.prompts)
                return replace(header, settings=like)
    return header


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
    def peek(cls, path: AnyPath, header: Header, may_differ: Set[str]) -> Self:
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
        edited = [name for name in HASHES if stored.get(name) not in (None, player.get(name))]
        return player.get(edited[0]) if edited else None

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
        changed = changed_settings(stored, self.header)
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
            if (changed.keys() & HASHES) - self._may_differ:
                cure += "; --allow-player-change accepts an edit to the function or its values"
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
