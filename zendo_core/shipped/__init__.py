"""The files of the games that come with zbench."""

import functools
import tomllib
from pathlib import Path
from typing import Any

NAMES = ("standard", "cards", "novel", "open", "triples", "eleusis")


def text(name: str) -> str:
    """A shipped game's file, comments included."""
    return (Path(__file__).parent / f"{name}.toml").read_text(encoding="utf-8")


@functools.cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads(text(name))
