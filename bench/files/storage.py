"""Whole files: read with a size limit and in any usual encoding, and written atomically."""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.streams import encoding_of, open_bytes
from zendo_core.errors import ZendoError

MAX_FILE_BYTES = 256 << 20
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Document = TypeVar("Document")


def read_text(path: AnyPath, limit: int = MAX_FILE_BYTES) -> str:
    """The text of a file or pipe in UTF-8, UTF-16, UTF-32 or Windows-1252, gzipped or not."""
    with open_bytes(path, may_be_cut=False) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise FileError(Place(path), f"the file is larger than the limit of {limit >> 20} MB")
    if data.startswith(_WORKBOOK_MARKS):
        raise FileError(Place(path), "this is a workbook or an archive; save it as CSV")
    with contextlib.suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding_of(data))):
            return text.lstrip("\ufeff")
    raise FileError(Place(path), "this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252")


def with_newlines(text: str) -> str:
    """The text with the line ends of Windows and of old Macs as plain newlines."""
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def decode_python_json(data: bytes, decode: Callable[[bytes], Document]) -> Document:
    """Decode JSON that may hold what Python writes beyond the standard.

    NaN and the infinities become null, and half of a surrogate pair becomes a question mark.
    """
    try:
        return decode(data)
    except ValueError as error:
        try:
            fields = json.loads(data.decode(), parse_constant=lambda _: None)
        except ValueError:
            raise error from None
    return decode(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))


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
    text = read_text(path)
    with at(Place(path)):
        try:
            fields = decode_python_json(text.encode(), msgspec.json.decode)
            check_version(fields, name, newest)
            return msgspec.json.decode(msgspec.json.encode(fields), type=kind)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ZendoError(f"not a valid {name} file: {error}") from None


def write_atomically(path: AnyPath, data: bytes | Iterable[bytes]) -> None:
    """Replace a file and keep its mode, or leave it as it was, even if the power fails."""
    parts = [data] if isinstance(data, bytes) else data
    with at(Place(path)):
        if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/stdout
            with open(path, "wb") as stream:
                stream.writelines(parts)
            return
        target = Path(path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with scratch.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, scratch)  # before it holds anything
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
        sync_folder(target.parent)


def sync_folder(folder: Path) -> None:
    """Put the names of a folder's files on the disk, where the system allows that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
