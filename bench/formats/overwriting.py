"""Keep what a command writes from replacing a file that zbench reads."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from zbench.files.delimited import DELIMITERS
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.streams import open_bytes

_START_BYTES = 1 << 16
_TABLE = "a table"
_GAMES = "games or a dialogue"
_SETTINGS = "a game or other settings"
_WEIGHTS = "a model's weights"
_MANIFEST = "a manifest"
_TRACES = "training traces"
_PROMPT = "what may be a prompt"
_BY_SUFFIX = {
    ".csv": _TABLE,
    ".tsv": _TABLE,
    ".toml": _SETTINGS,
    ".eval": _GAMES,
    ".safetensors": _WEIGHTS,
}
_BY_FORMAT = {
    "zbench-run": _GAMES,
    "zbench-dialogue": _GAMES,
    "zbench-manifest": _MANIFEST,
    "zbench-trace": _TRACES,
}
_BY_KEY = {
    "turns": _GAMES,
    "eval": _GAMES,
    "shown": _GAMES,
    "seeds": _MANIFEST,
    "messages": _TRACES,
    "model_type": "a model's settings",
    "fine_tune_type": "a model's settings",
    "tokenizer_class": "a model's settings",
    "added_tokens": "a model's settings",
}
"""A key that only such a JSON file has. The first that is found decides."""
_FORMAT = re.compile(r'"format"\s*:\s*"(zbench-[a-z]+)"')
_TOML_TABLE = re.compile(r"(?m)^[ \t]*\[\[?(attributes|worlds|families|contexts|dimensions)[\].]")
_PLACEHOLDER = re.compile(r"\{(standard|goal|scenes|actions|language|interventions|budget)\}")
_REPORT_START = re.compile(r"## |\| |%|\\begin|<!doctype|<\?xml|<svg|<html")
"""How zbench's Markdown, LaTeX, pages and figures begin."""


def check_outputs(
    outputs: Iterable[AnyPath],
    inputs: Iterable[AnyPath] = (),
    *,
    own_format: str | None = None,
    own_columns: Sequence[str] = (),
) -> None:
    """Refuse to write over an input, another output, or any kind of file that zbench reads.

    Args:
        outputs: The files that are about to be written.
        inputs: The files that the command reads.
        own_format: A file of this format, such as "zbench-manifest", may be replaced.
        own_columns: So may a CSV whose header starts with these.

    Raises:
        FileError: One of the outputs must not be written.
    """
    taken = set(map(os.path.realpath, inputs))
    for path in outputs:
        if os.path.realpath(path) in taken:
            raise FileError(Place(path), "this command already reads or writes that file")
        taken.add(os.path.realpath(path))
        content = _content(path, own_columns) if os.path.isfile(path) else None
        if content and content != _BY_FORMAT.get(own_format or ""):
            raise FileError(
                Place(path), f"that file holds {content}, which would be lost; choose another name"
            )


def _content(path: AnyPath, own_columns: Sequence[str]) -> str | None:
    """What a file holds, if it is something that zbench reads."""
    with open_bytes(path) as file:
        start = file.read(_START_BYTES)
    # Only ASCII is looked for, and that is the same in every encoding but for its zero bytes.
    text = start.replace(b"\0", b"").decode("ascii", "ignore").strip().lower()
    if not text or (own_columns and text.startswith(",".join(own_columns).lower())):
        return None
    name = Path(Path(os.path.realpath(path)).name.lower().removesuffix(".gz"))
    if name.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[name.suffix]
    if start.startswith(b"PK\x03\x04"):
        return "an archive, such as a log of Inspect"
    if start[5:10] == b'\0\0\0{"':
        return _WEIGHTS
    return _json_content(text) if re.match(r'\{\s*"', text) else _text_content(text, name)


def _json_content(text: str) -> str | None:
    if found := _FORMAT.search(text):
        return _BY_FORMAT.get(found[1])
    keys = set(re.findall(r'"(\w+)"\s*:', text))
    return next((content for key, content in _BY_KEY.items() if key in keys), None)


def _text_content(text: str, name: Path) -> str | None:
    is_report = bool(_REPORT_START.match(text))
    if is_report and text.startswith(("<", "%pdf")):
        return None  # a page may quote anything
    if _TOML_TABLE.search(text):
        return _SETTINGS
    if _PLACEHOLDER.search(text):
        return _PROMPT
    if is_report:
        return None
    if _has_columns(text):
        return _TABLE
    return _PROMPT if name.suffix == ".txt" or "prompt" in name.name else None


def _has_columns(text: str) -> bool:
    """Whether most of the opening lines hold one delimiter equally often."""
    lines = re.sub(r'"[^"]*"', "x", text).splitlines()[:50]
    lines = [line for line in lines if line.strip()]
    widths = Counter((mark, line.count(mark)) for line in lines for mark in DELIMITERS)
    return any(width and count > max(1, len(lines) / 2) for (_, width), count in widths.items())
