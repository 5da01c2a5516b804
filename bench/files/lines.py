"""JSON Lines as people keep them: compressed or not, in any Unicode encoding, perhaps cut short."""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.storage import decode_python_json
from zbench.files.streams import json_encoding, open_bytes

MAX_LINE_BYTES = 64 << 20
BLOCK_BYTES = 1 << 20
_BLANK = b" \t\r\n\x1a"
_PYTHON_ONLY = re.compile(rb"NaN|Infinity|(?<=\\u)[dD](?=[89a-fA-F])")
"""What Python writes beyond the JSON standard. With a 0 in its place, a line is standard."""

Record = TypeVar("Record")

log = logging.getLogger("zbench")


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file, in UTF-8."""

    path: AnyPath
    first_line: int
    num_lines: int
    data: bytes
    is_last: bool = False
    """Whether nothing but blank lines follows, so that the last line may have been cut short."""

    def decode_at_once(self, decoder: "msgspec.json.Decoder[Record]") -> list[Record] | None:
        """A record a line, with no Python work for each; None if `records` must read them."""
        try:
            records: list[Record] = decoder.decode_lines(self.data)
        except (ValueError, RecursionError):
            return None
        return records if len(records) == self.num_lines else None

    def records(self, decode: Callable[[bytes], Record]) -> Iterator[tuple[Place, Record]]:
        """Each line that is not blank, decoded. A file's last is skipped if it was cut short."""
        lines = self.data.split(b"\n")
        for position, line in enumerate(lines):
            if not line.startswith(b"{"):
                line = _trimmed(line)
                if not line:
                    continue
            place = Place(self.path, self.first_line + position)
            try:
                record = decode_python_json(line, decode)
            except (ValueError, RecursionError) as error:
                is_last = self.is_last and not any(map(_trimmed, lines[position + 1 :]))
                if not (is_last and is_torn(line)):
                    raise FileError(place, _cause(error, line)) from None
                log.warning(f"{place}: the last line is cut short; using the rest")
                return
            yield place, record


def read_records(
    path: AnyPath, decode: Callable[[bytes], Record]
) -> Iterator[tuple[Place, Record]]:
    """Each line, decoded. A last line that was cut short is a warning; other damage an error."""
    for block in read_blocks(path):
        yield from block.records(decode)


def read_blocks(path: AnyPath, advance: Callable[[int], None] | None = None) -> Iterator[Lines]:
    """A file's lines in blocks of about 1 MB. `advance` is told the bytes that are read."""
    waiting: Lines | None = None
    first_line = 1
    for data in _whole_lines(path):
        if advance:
            advance(len(data))
        num_lines = data.count(b"\n") + (not data.endswith(b"\n"))
        last_line_bytes = len(data) - data.rfind(b"\n", 0, -1) - 1
        if last_line_bytes > MAX_LINE_BYTES:
            place = Place(path, first_line + num_lines - 1)
            raise FileError(place, f"a line has at most {MAX_LINE_BYTES >> 20} MB")
        if data.startswith(b"{") or _trimmed(data):
            if waiting:
                yield waiting
            waiting = Lines(path, first_line, num_lines, data.removeprefix(codecs.BOM_UTF8))
        first_line += num_lines
    if waiting:
        yield replace(waiting, is_last=True)


def is_torn(line: bytes) -> bool:
    """Whether this could be the start of a record whose writer was stopped."""
    start = line.rstrip(b"\0\r\n")  # a crash can leave a file's last block as zeros
    if not start.startswith(b"{"):
        return not start
    start = _PYTHON_ONLY.sub(b"0", start)
    # A cut inside an escape or a literal reads as malformed, so look a little earlier too.
    for trim in range(min(12, len(start))):
        try:
            msgspec.json.decode(start[: len(start) - trim], type=msgspec.Raw)
        except msgspec.DecodeError as error:
            if "truncated" in str(error):
                return trim == 0 or not start.endswith(b"}")
        except RecursionError:
            return False
        else:
            return b"\0" in line
    return False


def _cause(error: Exception, line: bytes) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if line.startswith(b"["):
        return "expected one JSON object a line, not an array; jq -c '.[]' converts one"
    if line.rstrip() == b"{":
        return "expected one JSON object a line, not one over several lines; jq -c . converts it"
    if isinstance(error, UnicodeDecodeError):
        return "the line is not valid UTF-8"
    if isinstance(error, msgspec.DecodeError) and not isinstance(error, msgspec.ValidationError):
        return f"expected one JSON object a line: {error}"
    return str(error)


def _trimmed(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip(_BLANK)


def _whole_lines(path: AnyPath) -> Iterator[bytes]:
    """The file in UTF-8, in pieces. Each ends with a line, unless that line is past the limit."""
    with open_bytes(path) as file:
        start = file.peek()
        encoding = json_encoding(start)
        has_bare_returns = b"\r" in start and b"\n" not in start
        if encoding.startswith("utf-8") and not has_bare_returns:
            while data := file.read(BLOCK_BYTES):
                yield data + file.readline(MAX_LINE_BYTES + 1)
            return
        stream = io.TextIOWrapper(file, encoding, errors="surrogateescape")
        try:
            while text := stream.read(BLOCK_BYTES):
                text += stream.readline(MAX_LINE_BYTES + 1)
                yield text.encode(errors="surrogateescape")
        except UnicodeError:
            raise FileError(Place(path), f"the text is not valid {encoding}") from None
