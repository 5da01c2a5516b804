"""Whole files: read with a size limit and in any usual encoding, and written atomically."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zendo_core.errors import ZendoError

MAX_FILE_BYTES = 256 << 20
GZIP_MARK = b"\x1f\x8b"

Document = TypeVar("Document")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def wide_encoding(start: bytes) -> str | None:
    """The UTF-16 or UTF-32 encoding that a file's first bytes show, if any."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 4 and start[:4].count(0) == 2:
        return {(0, 1): "utf-16-be", (1, 0): "utf-16-le"}.get((start[0] > 0, start[1] > 0))
    return None


def read_text(path: AnyPath, limit: int = MAX_FILE_BYTES) -> str:
    with at(Place(path)), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit:
            raise ZendoError(f"the file is larger than the limit of {limit >> 20} MB")
    if data.startswith(GZIP_MARK):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise FileError(Place(path), f"the compressed data is damaged: {error}") from None
        if len(data) > limit:
            raise FileError(
                Place(path), f"its content is larger than the limit of {limit >> 20} MB"
            )
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise FileError(Place(path), "this is a workbook or an archive; save it as CSV")
    encoding = wide_encoding(data)
    for attempt in (encoding,) if encoding else ("utf-8-sig", "cp1252"):
        try:
            text = data.decode(attempt)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff")
    raise FileError(Place(path), "this is not text in UTF-8, UTF-16 or Windows-1252")


def check_version(fields: Any, name: str, newest: int) -> None:
    """Refuse a decoded document of another format, or of a version that is yet to come."""
    if not isinstance(fields, dict) or fields.get("format") != name:
        raise ZendoError(f'expected a file that says "format": "{name}"')
    version = fields.get("version")
    if type(version) is not int or version < 1:
        raise ZendoError('"version" must be a whole number from 1')
    if version > newest:
        raise ZendoError(
            f"format version {version} is newer than this zbench reads ({newest}); upgrade zbench"
        )


def read_document(path: AnyPath, kind: type[Document], name: str, newest: int) -> Document:
    """A versioned JSON file."""
    text = read_text(path)
    with at(Place(path)):
        try:
            fields = msgspec.json.decode(text)
            check_version(fields, name, newest)
            return msgspec.convert(fields, kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ZendoError(f"not a valid {name} file: {error}") from None


def write_atomically(path: AnyPath, data: bytes | Iterable[bytes]) -> None:
    """Replace a file, or leave it as it was."""

    def write(target: Path) -> None:
        with target.open("wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)

    with at(Place(path)):
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout
            write(Path(path))
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            write(scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
