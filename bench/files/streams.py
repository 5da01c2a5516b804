"""Open a file or a pipe for its bytes, and tell their encoding. Every reader starts here."""

import contextlib
import gzip
import io
import logging
import os
import zlib
from collections.abc import Iterator, Sequence

from zbench.files.errors import AnyPath, FileError, Place, at
from zendo_core.errors import ZendoError

GZIP_MARK = b"\x1f\x8b"
_BUFFER_BYTES = 1 << 20
_PEEK_BYTES = 1 << 16
_UNICODE = ("utf-8", "utf-8-sig", *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "le", "be")))

log = logging.getLogger("zbench")

_waiting_pipes: dict[tuple[int, int], io.BufferedReader] = {}
"""A pipe can be opened only once, so one that was looked into waits here for its reader."""


@contextlib.contextmanager
def open_bytes(path: AnyPath, *, may_be_cut: bool = True) -> Iterator[io.BufferedReader]:
    """The content of a file or pipe, unzipped if need be.

    Compressed data that ends early gets a warning if it `may_be_cut`, and otherwise an error.
    """
    with at(Place(path)), _open(path) as file:
        yield file
        if getattr(file.raw, "is_cut", False):
            if not may_be_cut:
                raise FileError(Place(path), "the compressed data is damaged: it is cut short")
            log.warning(f"{Place(path)}: the compressed file is cut short; using the rest")


def encoding_of(data: bytes, among: Sequence[str] = (*_UNICODE, "cp1252")) -> str:
    """The encoding of these bytes. To chardet, a short text with a control character has none."""
    import chardet

    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=among,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def json_encoding(start: bytes) -> str:
    """The encoding of JSON that starts so. The usual start saves the 0.16 s of loading chardet."""
    return "utf-8" if start.startswith(b'{"') else encoding_of(start, _UNICODE)


def starts_as_json(path: AnyPath) -> bool:
    """Whether a file or pipe is empty or starts as JSON does. Nothing of a pipe is used up."""
    return peek_text(path, 0)[:1] in ("{", "[", "")


def peek_text(path: AnyPath, longest_line: int) -> str:
    """A file's or pipe's opening text, with its first line if that is no longer than this."""
    with at(Place(path)):
        file = _open(path)
        start = file.read(_PEEK_BYTES) + file.readline(longest_line)
        if os.path.isfile(path):
            file.close()
        else:
            _waiting_pipes[_identity(path)] = io.BufferedReader(
                _Content(file, start), _BUFFER_BYTES
            )
    return start.decode(json_encoding(start), errors="replace").lstrip("\ufeff \t\r\n")


def _open(path: AnyPath) -> io.BufferedReader:
    if pipe := _waiting_pipes.pop(_identity(path), None):
        return pipe
    file: io.BufferedReader = io.BufferedReader(io.FileIO(path), _BUFFER_BYTES)
    if file.peek(2).startswith(GZIP_MARK):
        return io.BufferedReader(_Content(file, unzip=True), _BUFFER_BYTES)
    return file


def _identity(path: AnyPath) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


class _Content(io.RawIOBase):
    """The `start` that was already read of a file, and then its rest.

    Compressed data simply ends where it was cut, as a plain file would.
    """

    def __init__(self, file: io.BufferedReader, start: bytes = b"", unzip: bool = False) -> None:
        self._file = file
        self._start = io.BytesIO(start)
        self._rest = gzip.GzipFile(fileobj=file) if unzip else file
        self._ended_early = False

    @property
    def is_cut(self) -> bool:
        return self._ended_early or getattr(self._file.raw, "is_cut", False)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return self._start.readinto(buffer) or self._rest.readinto1(buffer)
        except EOFError:
            self._ended_early = True
            return 0
        except (zlib.error, gzip.BadGzipFile) as error:
            raise ZendoError(f"the compressed data is damaged: {error}") from None

    def close(self) -> None:
        self._file.close()
        super().close()
