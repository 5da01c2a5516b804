"""Append records to a run file, so that no finished decision is ever lost."""

import contextlib
import logging
import os
import time
from pathlib import Path
from typing import BinaryIO

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.lines import MAX_LINE_BYTES, is_torn
from zbench.files.locking import lock
from zbench.files.storage import sync_folder
from zbench.files.streams import GZIP_MARK, json_encoding

_SPARE_BYTES = 16 << 20
_SYNC_SECONDS = 1.0
_HEADER_START = b'{"type":"header"'

log = logging.getLogger("zbench")


class RunWriter:
    """The one writer of a run file.

    A model's reply can cost minutes, so room is set aside beside the file, in FILE.spare. When the
    disk fills up, `failure` is set, and records go there until the next writer takes them back.
    """

    def __init__(self, path: AnyPath) -> None:
        self.path = Path(path)
        self.failure = ""
        self._spare = self.path.with_name(self.path.name + ".spare")
        self._unwritten: list[bytes] = []
        self._synced = time.monotonic()
        if self.path.suffix.lower() == ".eval":
            raise FileError(Place(path), "a name that ends in .eval is that of a log of Inspect")
        if self.path.suffix == ".gz":
            raise FileError(
                Place(path), "a run is written uncompressed; compress it when it is done"
            )
        if self.path.exists() and not self.path.is_file():
            raise FileError(
                Place(path), "a run is written to an ordinary file, so that it can resume"
            )
        with at(Place(path)):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = open(path, "ab+", buffering=0)  # noqa: SIM115
        try:
            self._lock = lock(self._file, Place(path), "another zbench is writing this file")
        except FileError:
            self._file.close()
            raise

    def is_unused(self) -> bool:
        return is_unused(self._file, self.path) and not self._rescued()

    def begin(self, header: msgspec.Struct) -> None:
        line = line_of(header, self.path)
        with at(Place(self.path)):
            self._file.truncate(0)
            self._write(line)
        sync_folder(self.path.parent)

    def mend(self) -> bool:
        """Drop a torn last line, and take back what a full disk left. Say whether any was."""
        with at(Place(self.path)):
            offset, last = _last_line(self._file)
            if last and is_torn(last):
                self._file.truncate(offset)
            elif last and not last.endswith(b"\n"):
                self._write(b"\n")
            rescued = self._rescued()
            size = os.fstat(self._file.fileno()).st_size
            if _read_from(self._file, max(0, size - len(rescued))) != rescued:
                self._write(rescued)
                os.fsync(self._file.fileno())
            self._spare.unlink(missing_ok=True)
        return bool(rescued)

    def set_room_aside(self) -> None:
        with contextlib.suppress(OSError):
            self._spare.write_bytes(bytes(_SPARE_BYTES))

    def append(self, record: msgspec.Struct) -> None:
        line = line_of(record, self.path)
        if not self.failure:
            try:
                self._write(line)
            except OSError as error:
                self.failure = error.strerror or str(error)
        if self.failure:
            self._unwritten.append(line)
            self._rescue()
        elif time.monotonic() - self._synced > _SYNC_SECONDS:
            with contextlib.suppress(OSError):
                os.fsync(self._file.fileno())
            self._synced = time.monotonic()

    def close(self) -> None:
        if not self._rescued():
            self._spare.unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            os.fsync(self._file.fileno())
        self._file.close()
        self._lock.close()

    def _rescued(self) -> bytes:
        """The whole records in the spare file."""
        content = self._spare.read_bytes() if self._spare.is_file() else b""
        return content[: content.rfind(b"\n") + 1]

    def _write(self, data: bytes) -> None:
        """All of it or none."""
        written = 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError:
            self._file.truncate(os.fstat(self._file.fileno()).st_size - written)
            raise

    def _rescue(self) -> None:
        data = b"".join(self._unwritten)
        # In place first, which needs no new block; a copy-on-write disk must free the old ones.
        for mode in ("r+b", "wb"):
            with contextlib.suppress(OSError):
                with self._spare.open(mode) as spare:
                    spare.write(data)
                return
        log.warning(f"{self._spare}: no room here either; the latest decision will be asked again")


def line_of(record: msgspec.Struct, path: AnyPath) -> bytes:
    """A record as a line. One past the reader's limit would make the whole file unreadable."""
    line = msgspec.json.encode(record) + b"\n"
    if len(line) > MAX_LINE_BYTES:
        raise FileError(
            Place(path),
            f"a record of {len(line):,} bytes cannot be written: "
            f"a line has at most {MAX_LINE_BYTES >> 20} MB",
        )
    return line


def is_unused(file: BinaryIO, path: AnyPath) -> bool:
    """Whether a run file holds nothing more than a header, or a piece of one."""
    start = _read_from(file, 0, len(_HEADER_START))
    if start.startswith(GZIP_MARK) or not json_encoding(start).startswith("utf-8"):
        raise FileError(Place(path), "a run can only be resumed from plain UTF-8")
    offset, last = _last_line(file)
    is_one_line = offset == 0 and len(last.splitlines()) <= 1
    return is_one_line and _HEADER_START.startswith(start)


def _last_line(file: BinaryIO) -> tuple[int, bytes]:
    """Where the last line that is not blank starts, and all from there on."""
    size = os.fstat(file.fileno()).st_size
    span = 1 << 16
    while True:
        start = max(0, size - span)
        tail = _read_from(file, start)
        cut = tail.rstrip().rfind(b"\n") + 1
        if cut or start == 0:
            return start + cut, tail[cut:]
        span *= 4


def _read_from(file: BinaryIO, offset: int, length: int = -1) -> bytes:
    file.seek(offset)  # a file that is open for appending writes at its end regardless
    return file.read(length)
