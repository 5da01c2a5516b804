"""Keep what a command writes from replacing a file that zbench reads."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.streams import open_bytes

_TABLE = "a table"
_GAMES = "games or a dialogue"
_SETTINGS = "a game or other settings"
_BY_SUFFIX = {
    ".csv": _TABLE,
    ".tsv": _TABLE,
    ".toml": _SETTINGS,
    ".eval": _GAMES,
    ".safetensors": "a model's weights",
}
_BY_FORMAT = {
    "zbench-run": _GAMES,
    "zbench-dialogue": _GAMES,
    "zbench-manifest": "a manifest",
    "zbench-trace": "training traces",
}
_TOML_TABLE = re.compile(rb"(?m)^[ \t]*\[\[?(attributes|worlds|families|contexts|dimensions)[\].]")
_OUTCOME_HEADER = re.compile(rb"(?m)^(?=.*\btask[ _-]?id\b)(?=.*\bclass\b)(?=.*\bwin\b).{,2000}$")


def check_outputs(
    outputs: Iterable[AnyPath],
    inputs: Iterable[AnyPath] = (),
    *,
    own_format: str | None = None,
    own_columns: Sequence[str] = (),
) -> None:
    """Refuse to write over an input, another output, or any kind of file that zbench reads.

    A command may replace what it wrote before: a file of `own_format`, such as "zbench-manifest",
    or a CSV whose header starts with `own_columns`.
    """
    taken = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise FileError(Place(path), "this command already reads or writes that file")
        taken.add(os.path.realpath(path))
        if not (os.path.isfile(path) and os.access(path, os.R_OK)):
            continue
        with open_bytes(path) as file:
            start = file.read(1 << 16)
        if own_columns and start.startswith(",".join(own_columns).encode()):
            continue
        content = _content(path, start)
        if content and content != _BY_FORMAT.get(own_format or ""):
            raise FileError(
                Place(path), f"that file holds {content}, which would be lost; choose another name"
            )


def _content(path: AnyPath, start: bytes) -> str | None:
    """What a file holds, if it is something that zbench reads."""
    # Without its zero bytes and its mark, UTF-16 or UTF-32 matches as ASCII does.
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").lower()
    if not text:
        return None
    suffix = Path(Path(os.path.realpath(path)).name.lower().removesuffix(".gz")).suffix
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if text.startswith(b"{"):
        if b'"turns":' in text and b'"seeds":' in text:
            return _GAMES
        return next(
            (what for name, what in _BY_FORMAT.items() if f'"{name}"'.encode() in text), None
        )
    if text.startswith(b"<"):
        return None
    if _TOML_TABLE.search(text):
        return _SETTINGS
    return _TABLE if _OUTCOME_HEADER.search(text[:4096]) else None
