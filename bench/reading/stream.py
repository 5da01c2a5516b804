"""Read games as a stream: run files and transcripts, perhaps joined, or a log of Inspect."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.lines import Lines, read_blocks
from zbench.files.storage import check_version
from zbench.formats.played.games import NewGame, PlayedGame
from zbench.formats.played.referee import refereed
from zbench.formats.played.steps import Texts
from zbench.formats.played.table import GameTable
from zbench.formats.records import FORMAT, VERSION, Decision, FullDecision, GameStart, Header, Hint
from zbench.players.extras import needs_extra
from zbench.reading.run_sections import Section
from zbench.reading.transcripts import Transcripts
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.errors import ZendoError

_Numbered = Iterable[tuple[int | None, Any]]

_BATCH = 1024
_BATCH_WITH_TEXTS = 64
"""Games are checked so many at a time. With its reasoning, one game can take a megabyte."""


def read_games(
    path: AnyPath,
    texts: bool = False,
    advance: Callable[[int], None] | None = None,
    definition: GameDefinition | None = None,
    verify: Callable[[PlayedGame], None] | None = None,
) -> Iterator[tuple[Place, Header | GameTable]]:
    """Headers, and refereed tables of games: each of one run, or else of transcripts.

    A run's games come as they end, the unfinished last, and still hold their decisions; with
    `texts`, replies and reasoning too. Transcripts play `definition`. `verify` is shown each game
    of a run as it is stated, before the referee sees it.
    """
    numbering = Texts()
    batch: list[NewGame] = []

    def flush() -> Iterator[tuple[Place, GameTable]]:
        if batch:
            table = GameTable.of_new(batch, numbering)
            if verify and batch[0].source.header:
                for game in table:
                    verify(game)
            batch.clear()
            yield table.place(0), refereed(table)

    records = itertools.chain.from_iterable(_RecordDecoder(texts).batches(path, advance))
    size = _BATCH_WITH_TEXTS if texts else _BATCH
    for entry in _entries(records, path, definition or STANDARD, numbering):
        if isinstance(entry, NewGame):
            if batch and (len(batch) == size or entry.source.header is not batch[0].source.header):
                yield from flush()
            batch.append(entry)
        else:
            yield from flush()
            yield entry
    yield from flush()


def _entries(
    records: _Numbered, path: AnyPath, definition: GameDefinition, texts: Texts
) -> Iterator[tuple[Place, Header] | NewGame]:
    section: Section | None = None
    transcripts = Transcripts(path, definition, texts)
    for line, record in records:
        if section and isinstance(record, Decision):
            if game := section.decide(record, line):
                yield game
            continue
        place = Place(path, line)
        if isinstance(record, Header):
            yield from section.playing.values() if section else ()
            with at(place):
                section = Section(record, path, texts)
            yield place, record
        elif not isinstance(record, (GameStart, Decision, Hint)):
            yield transcripts.read(record, place)
        elif section is None:
            raise FileError(place, "a run file must start with its header")
        elif isinstance(record, GameStart):
            section.start(record, place)
        elif isinstance(record, Hint):
            section.hint(record, place)
    yield from section.playing.values() if section else ()


class _RecordDecoder:
    """Decodes a run's records into their types, and leaves transcripts as plain JSON."""

    def __init__(self, texts: bool) -> None:
        kinds: Any = Header | GameStart | Hint | (FullDecision if texts else Decision)
        self._typed = msgspec.json.Decoder(kinds)
        self._in_run = False

    def batches(self, path: AnyPath, advance: Callable[[int], None] | None) -> Iterator[_Numbered]:
        """The file's records with their lines, many at a time."""
        if os.fspath(path).lower().endswith(".eval"):
            with at(Place(path)), needs_extra("inspect"):
                from zbench.reading.inspect_logs import read_log
            yield ((None, record) for record in read_log(path, self._decode_line))
            return
        for block in read_blocks(path, advance):
            if records := self._decode_block(block):
                yield enumerate(records, block.first_line)
            else:
                yield ((place.line, record) for place, record in block.records(self._decode_line))

    def _decode_block(self, block: Lines) -> list[Any] | None:
        """The block's records, if they are all just as zbench writes them."""
        records = block.decode_at_once(self._typed)
        if not records or not (self._in_run or isinstance(records[0], Header)):
            return None
        for header in [record for record in records if type(record) is Header]:
            if header.format != FORMAT or not 1 <= header.version <= VERSION:
                return None
        self._in_run = True
        return records

    def _decode_line(self, line: bytes) -> Any:
        if self._in_run:
            try:
                if not isinstance(record := self._typed.decode(line), Header):
                    return record
            except msgspec.ValidationError:
                pass
        # A header's version is looked at before its shape, which a newer one may have changed.
        fields = msgspec.json.decode(line)
        if isinstance(fields, list):
            raise ValueError("an array")  # the reader of lines says how to convert one
        if not isinstance(fields, dict) or "turns" in fields:
            return fields
        if fields.get("format") == "zbench-manifest":
            raise ZendoError("a manifest holds no moves; use run --manifest, or sft-export --teach")
        kind = str(fields.get("type")).lower()
        if fields.get("format") == FORMAT or kind == "header":
            check_version(fields, FORMAT, VERSION)
            self._in_run = True
        if not self._in_run and kind not in ("game", "decision", "hint"):
            return fields
        return self._typed.decode(msgspec.json.encode(fields | {"type": kind}))
