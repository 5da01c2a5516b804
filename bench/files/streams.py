"""Open a file or a pipe for its bytes, unzipped if need be. Every reader starts here."""

import contextlib
import gzip
import io
import json
import logging
import os
import zlib
from collections.abc import Iterator

from zbench.files.errors import AnyPath, FileError, Place, at

GZIP_MARK = b"\x1f\x8b"
_BUFFER_BYTES = 1 << 20
_PEEK_BYTES = 1 << 16

log = logging.getLogger("zbench")

_waiting_pipes: dict[tuple[int, int], io.BufferedReader] = {}
"""A pipe can be opened only once, so one that was looked into waits here for its reader."""


@contextlib.contextmanager
def open_bytes(path: AnyPath, *, may_be_cut: bool = True) -> Iterator[io.BufferedReader]:
    """The content of a file or pipe.

    Compressed data that ends early gets a warning if it `may_be_cut`, and otherwise an error.
    """
    with at(Place(path)), _open(path) as file:
        yield file
        if getattr(file.raw, "is_cut", False):
            if not may_be_cut:
                raise FileError(Place(path), "the compressed data is damaged: it is cut short")
            log.warning(f"{Place(path)}: the compressed file is cut short; using the rest")


def starts_as_json(path: AnyPath) -> bool:
    """Whether a file or pipe is empty or starts as JSON does. Nothing of a pipe is used up."""
    return peek_text(path, 0)[:1] in ("{", "[", "")


def peek_text(path: AnyPath, longest_line: int) -> str:
    """A file's or pipe's opening text, with its first line if that is no longer than this."""
    with at(Place(path)):
        file = _open(path)
        start = b""
        try:
            start = file.read(_PEEK_BYTES)
            start += file.readline(longest_line)
        finally:
            if os.path.isfile(path):
                file.close()
            else:
                file = io.BufferedReader(_Rewound(start, file), _BUFFER_BYTES)
                _waiting_pipes[_identity(path)] = file
    return start.decode(json.detect_encoding(start), errors="replace").lstrip("\ufeff \t\r\n")


def _open(path: AnyPath) -> io.BufferedReader:
    if pipe := _waiting_pipes.pop(_identity(path), None):
        return pipe
    file: io.BufferedReader = io.BufferedReader(io.FileIO(path), _BUFFER_BYTES)
    if file.peek(2).startswith(GZIP_MARK):
        return io.BufferedReader(_Unzipped(file, path), _BUFFER_BYTES)
    return file


def _identity(path: AnyPath) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


class _Rewound(io.RawIOBase):
    """A pipe, with what was already read of it in front."""

    def __init__(self, start: bytes, file: io.BufferedReader) -> None:
        self._start = io.BytesIO(start)
        self._file = file

    @property
    def is_cut(self) -> bool:
        return getattr(self._file.raw, "is_cut", False)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        return self._start.readinto(buffer) or self._file.readinto1(buffer)

    def close(self) -> None:
        self._file.close()
        super().close()


class _Unzipped(io.RawIOBase):
    """A gzip stream that simply ends where it was cut, as a plain file would."""

    def __init__(self, file: io.BufferedReader, path: AnyPath) -> None:
        self._file = file
        self._stream = gzip.GzipFile(fileobj=file)
        self._path = path
        self.is_cut = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        try:
            return 0 if self.is_cut else self._stream.readinto1(buffer)
        except EOFError:
            self.is_cut = True
            return 0
        except (zlib.error, gzip.BadGzipFile) as error:
            raise FileError(Place(self._path), f"the compressed data is damaged: {error}") from None

    def close(self) -> None:
        self._file.close()
        super().close()
