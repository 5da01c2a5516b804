"""Read a file of games as a stream: a run file, transcripts, or several of them joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.lines import Block, read_blocks
from zbench.files.storage import check_version
from zbench.formats.games import PlayedGame
from zbench.formats.records import FORMAT, VERSION, Decision, FullDecision, GameStart, Header, Hint
from zbench.reading.sections import RecordedGame, Section
from zbench.reading.transcripts import read_transcript
from zendo_core.definitions import GameDefinition

RecordReader = Callable[[AnyPath, Callable[[bytes], Any]], Iterator[tuple[Place, Any]]]
"""Like `read_records`, for files that keep their records in another way than one a line."""

Entry = Header | RecordedGame | tuple[str | None, PlayedGame]
"""What a file holds. The pair is a transcript: the arm that it names, and its game."""

_Numbered = Iterable[tuple[int | None, Any]]


def read_games(
    path: AnyPath,
    texts: bool = False,
    advance: Callable[[int], None] | None = None,
    definition: GameDefinition | None = None,
    read: RecordReader | None = None,
) -> Iterator[tuple[Place, Entry]]:
    """Headers, a run's games (each as it ends, the unfinished last), and transcripts.

    Args:
        path: The file.
        texts: Whether replies and reasoning are read too.
        advance: Is told the bytes that are read.
        definition: The game of any transcripts. A run holds its own.
        read: Gives the records of a file that is not JSON Lines.
    """
    section: Section | None = None
    for records in _RecordDecoder(texts).batches(path, advance, read):
        for line, record in records:
            if section and isinstance(record, Decision):
                if game := section.decide(record, path, line):
                    yield game.place, game
                continue
            place = Place(path, line)
            if isinstance(record, Header):
                yield from _unfinished(section)
                with at(place):
                    section = Section(record)
                yield place, record
            elif not isinstance(record, (GameStart, Decision, Hint)):
                yield place, read_transcript(record, place, definition)
            elif section is None:
                raise FileError(place, "a run file must start with its header")
            elif isinstance(record, GameStart):
                section.start(record, place)
            elif isinstance(record, Hint):
                section.hint(record, place)
    yield from _unfinished(section)


def _unfinished(section: Section | None) -> Iterator[tuple[Place, RecordedGame]]:
    if section:
        yield from ((game.place, game) for game in section.playing.values())


class _RecordDecoder:
    """Decodes a run's records into their types, and leaves transcripts as plain JSON."""

    def __init__(self, texts: bool) -> None:
        kinds: Any = Header | GameStart | Hint | (FullDecision if texts else Decision)
        self._typed = msgspec.json.Decoder(kinds)
        self._in_run = False

    def batches(
        self, path: AnyPath, advance: Callable[[int], None] | None, read: RecordReader | None
    ) -> Iterator[_Numbered]:
        """The file's records with their lines, many at a time."""
        if read:
            yield _numbered(read(path, self._decode_line))
            return
        for block in read_blocks(path, advance):
            if records := self._decode_block(block):
                yield enumerate(records, block.first_line)
            else:
                yield _numbered(block.records(self._decode_line))

    def _decode_block(self, block: Block) -> list[Any] | None:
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
        if not isinstance(fields, dict) or "turns" in fields:
            return fields
        kind = str(fields.get("type")).lower()
        if fields.get("format") == FORMAT or kind == "header":
            check_version(fields, FORMAT, VERSION)
            self._in_run = True
        if not self._in_run and kind not in ("game", "decision", "hint"):
            return fields
        return self._typed.decode(msgspec.json.encode(fields | {"type": kind}))


def _numbered(records: Iterable[tuple[Place, Any]]) -> _Numbered:
    return ((place.line, record) for place, record in records)
