"""JSON Lines as people keep them: compressed or not, in any usual encoding, perhaps cut short."""

import codecs
import contextlib
import gzip
import io
import logging
import zlib
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.storage import GZIP_MARK, wide_encoding

MAX_LINE_BYTES = 64 << 20

Record = TypeVar("Record")

log = logging.getLogger("zbench")


@contextlib.contextmanager
def open_bytes(path: AnyPath) -> Iterator[io.BufferedReader]:
    """The file's content, unzipped if need be."""
    with at(Place(path)), open(path, "rb", buffering=1 << 20) as file:
        assert isinstance(file, io.BufferedReader)
        if file.peek(2).startswith(GZIP_MARK):
            with gzip.GzipFile(fileobj=file) as unzipped:
                yield io.BufferedReader(_UntilCut(unzipped, path), 1 << 20)
        else:
            yield file


class _UntilCut(io.RawIOBase):
    """A gzip stream that simply ends where it was cut, as a plain file would."""

    def __init__(self, stream: gzip.GzipFile, path: AnyPath) -> None:
        self._stream, self._path, self._cut = stream, path, False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return 0 if self._cut else self._stream.readinto1(buffer)
        except EOFError:
            log.warning(f"{Place(self._path)}: the compressed file is cut short; using the rest")
            self._cut = True
            return 0
        except (zlib.error, gzip.BadGzipFile) as error:
            raise FileError(Place(self._path), f"the compressed data is damaged: {error}") from None


def read_records(
    path: AnyPath, decode: Callable[[bytes], Record], advance: Callable[[int], None] | None = None
) -> Iterator[tuple[Place, Record]]:
    """Each line, decoded. A last line that was cut short is a warning; other damage an error."""
    torn: FileError | None = None
    for number, line in enumerate(_lines(path), 1):
        if advance:
            advance(len(line))
        if len(line) > MAX_LINE_BYTES:
            raise FileError(Place(path, number), f"a line has at most {MAX_LINE_BYTES >> 20} MB")
        if not line.startswith(b"{"):
            line = line.removeprefix(codecs.BOM_UTF8).strip(b" \t\r\n\x1a")
            if not line:
                continue
        if torn:
            raise torn
        place = Place(path, number)
        try:
            record = decode(line)
        except (ValueError, RecursionError) as error:
            torn = FileError(place, _cause(error))
            if is_torn(line):
                continue
            raise torn from None
        yield place, record
    if torn:
        log.warning(f"{torn.place}: the last line is cut short; using the rest")


def is_torn(line: bytes) -> bool:
    """Whether this could be the start of a record whose writer was stopped."""
    start = line.rstrip(b"\0\r\n")  # a crash can leave a file's last block as zeros
    if not start.startswith(b"{"):
        return not start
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


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, UnicodeDecodeError):
        return "the line is not valid UTF-8"
    if isinstance(error, msgspec.DecodeError) and not isinstance(error, msgspec.ValidationError):
        return f"expected one JSON object a line: {error}"
    return str(error)


def _lines(path: AnyPath) -> Iterator[bytes]:
    with open_bytes(path) as file:
        start = file.peek(1 << 20)
        encoding = wide_encoding(start)
        if encoding or (b"\r" in start and b"\n" not in start):
            text: IO[str] = io.TextIOWrapper(file, encoding or "utf-8", errors="surrogateescape")
            try:
                while line := text.readline(MAX_LINE_BYTES + 1):
                    yield line.encode(errors="surrogateescape")
            except UnicodeError:
                raise FileError(Place(path), f"the text is not valid {encoding}") from None
        else:
            yield from iter(lambda: file.readline(MAX_LINE_BYTES + 1), b"")
