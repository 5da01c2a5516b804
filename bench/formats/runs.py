"""Read a file of games as a stream: a run file, transcripts, or several of them joined."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, MismatchError, Place, at
from zbench.files.lines import read_records
from zbench.files.storage import check_version
from zbench.formats.games import PlayedGame, Referee, hidden_class
from zbench.formats.records import (
    FORMAT,
    VERSION,
    Decision,
    FullDecision,
    GameStart,
    Header,
    Hint,
    Planned,
)
from zbench.formats.transcripts import read_transcript
from zendo_core import Game, ZendoError
from zendo_core.definitions import GameDefinition
from zendo_core.definitions.schema import under
from zendo_core.errors import quoted

log = logging.getLogger("zbench")

RecordReader = Callable[
    [AnyPath, Callable[[bytes], Any], Callable[[int], None] | None], Iterator[tuple[Place, Any]]
]
"""Like `read_records`, for files that keep their records in another way than one a line."""


@dataclass(slots=True)
class RecordedGame:
    """A game's records, not yet checked."""

    header: Header
    start: GameStart
    place: Place
    plan: Planned
    decisions: list[Decision] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    hints: int = 0

    def checked(self, keep_texts: bool = False) -> PlayedGame:
        task_id = self.start.task_id
        with at(self.place, f"game {quoted(task_id)}"):
            item = self.start.to_item(self.header.definition)
        hidden = hidden_class(item.rule, item.tier, item.definition, self.place, task_id)
        referee = Referee(task_id, hidden, self.place)
        if hidden.family != item.family:
            referee.mismatch(self.place, "the hidden rule", f"its family is {hidden.family}")
        referee.seeds(item.seeds)
        stated = []
        try:
            for decision in self.decisions:
                stated.append(decision.turn.to_turn(item.definition.vocabulary))
        except ZendoError:
            with at(
                self.places[len(stated)], f"game {quoted(task_id)}, decision {len(stated) + 1}"
            ):
                raise
        game = Game(item, self.header.settings.interventions)
        turns = referee.turns(stated, self.places, "decision")
        for turn, decision, place in zip(turns, self.decisions, self.places, strict=True):
            game.record(turn)
            if (decision.outcome and decision.outcome.lower()) != game.outcome:
                state = f"ends in a {game.outcome}" if game.outcome else "goes on"
                referee.mismatch(
                    place, f"decision {decision.number}", f"the game {state}, not as stated"
                )
        return PlayedGame(
            item,
            hidden,
            turns,
            game.outcome,
            self.place,
            self.header,
            forced_closings=sum(decision.forced_close for decision in self.decisions),
            hints=self.hints,
            decisions=tuple(
                d for d in self.decisions if keep_texts and isinstance(d, FullDecision)
            ),
        )


def read_games(
    path: AnyPath,
    texts: bool = False,
    advance: Callable[[int], None] | None = None,
    definition: GameDefinition | None = None,
    read: RecordReader = read_records,
) -> Iterator[tuple[Place, Header | RecordedGame | tuple[str | None, PlayedGame]]]:
    """Headers, a run's games (each as it ends, the unfinished last), and transcripts.

    `definition` is the game of the transcripts. A run holds its own.
    """
    section: _Section | None = None
    for place, record in read(path, _decoder(texts), advance):
        if isinstance(record, Header):
            yield from section.unfinished() if section else ()
            with at(place):
                section = _Section(record)
            yield place, record
        elif not isinstance(record, GameStart | Decision | Hint):
            yield place, read_transcript(record, place, definition)
        elif section is None:
            raise FileError(place, "a run file must start with its header")
        elif game := section.add(record, place):
            yield game.place, game
    yield from section.unfinished() if section else ()


def _decoder(texts: bool) -> Callable[[bytes], Any]:
    kinds: Any = Header | GameStart | Hint | (FullDecision if texts else Decision)
    typed = msgspec.json.Decoder(kinds)
    in_run = False

    def decode(line: bytes) -> Any:
        nonlocal in_run
        if in_run:
            try:
                if not isinstance(record := typed.decode(line), Header):
                    return record
            except msgspec.ValidationError:
                pass
        # A header's version is looked at before its shape, which a newer one may have changed.
        fields = msgspec.json.decode(line)
        if not isinstance(fields, dict) or "turns" in fields:
            return fields
        kind = str(fields.get("type")).lower()
        if fields.get("format") == FORMAT or kind == "header":
            check_version(fields, FORMAT, VERSION)
            in_run = True
        is_record = in_run or kind in ("game", "decision", "hint")
        return msgspec.convert(fields | {"type": kind}, kinds) if is_record else fields

    return decode


class _Section:
    """The records under one header. Only games in progress are held whole."""

    def __init__(self, header: Header) -> None:
        self.header = header
        with under("game"):
            parse_tier = header.definition.parse_tier
        header.settings.interventions.terms(header.definition)  # refuses impossible ones
        header.planned = [replace(plan, tier=parse_tier(plan.tier)) for plan in header.planned]
        self.planned = {plan.task_id: plan for plan in header.planned}
        self.playing: dict[str, RecordedGame] = {}
        self.seen: dict[str, list[int]] = {}

    def add(self, record: GameStart | Decision | Hint, place: Place) -> RecordedGame | None:
        """Take a record, and return its game if it ends it."""
        name = f"game {quoted(record.task_id)}"
        if isinstance(record, Hint):
            if record.task_id not in self.playing:
                raise FileError(place, f"{name} has a hint, but is not in progress")
            self.playing[record.task_id].hints += 1
            return None
        number = record.number if isinstance(record, Decision) else 0
        seen = self.seen.setdefault(record.task_id, [])
        digest = hash(msgspec.json.encode(record))
        if 0 <= number < len(seen):
            if seen[number] != digest:
                part = f"decision {number}" if number else "its start"
                raise FileError(place, f"{name} has two different records of {part}")
            log.warning(f"{place}: a record of {name} is repeated; it counts once")
            return None
        if number != len(seen):
            missing = f"decision {len(seen)}" if seen else "its start"
            raise FileError(place, f"{name} lacks the record of {missing}")
        seen.append(digest)
        if isinstance(record, GameStart):
            plan = self.planned.get(record.task_id)
            if plan is None or (plan.tier.lower(), plan.family) != (
                record.tier.lower(),
                record.family,
            ):
                raise MismatchError(place, f"{name} is not in the header's plan for its family")
            self.playing[record.task_id] = RecordedGame(self.header, record, place, plan)
            return None
        if (game := self.playing.get(record.task_id)) is None:
            raise MismatchError(place, f"{name}, decision {number}: the game had already ended")
        game.decisions.append(record)
        game.places.append(place)
        return self.playing.pop(record.task_id) if record.outcome else None

    def unfinished(self) -> Iterator[tuple[Place, RecordedGame]]:
        return ((game.place, game) for game in self.playing.values())
