"""The TOML file that names a table's contexts and words its questions."""

import tomllib
from typing import Literal

import msgspec

from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.storage import read_text

VERSION = 1
_MAX_BYTES = 1 << 20


class ColumnConfig(msgspec.Struct, forbid_unknown_fields=True):
    kind: Literal["yes/no", "category", "number", "list"] | None = None
    context: bool = False
    question: str | None = None
    fact: str | None = None
    yes: str | None = None
    no: str | None = None

    @property
    def wording(self) -> dict[str, str]:
        return {
            name: text
            for name in ("question", "fact", "yes", "no")
            if (text := getattr(self, name))
        }


class Config(msgspec.Struct, forbid_unknown_fields=True):
    version: int = VERSION
    name: str | None = None
    result: str = "It is {target}."
    contexts: dict[str, list[str]] = {}
    dimensions: dict[str, ColumnConfig] = {}


def read_config(path: AnyPath) -> Config:
    text = read_text(path, _MAX_BYTES).replace("\r\n", "\n").replace("\r", "\n")
    try:
        fields = tomllib.loads(text)
        if isinstance(version := fields.get("version"), int) and version > VERSION:
            raise FileError(
                Place(path), f"version {version} is newer than this zbench reads; upgrade zbench"
            )
        config = msgspec.convert(fields, Config)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        raise FileError(Place(path), str(error)) from None
    if "{target}" not in config.result:
        raise FileError(Place(path), "result must hold {target}")
    for name, column in config.dimensions.items():
        if column.fact and "{value}" not in column.fact:
            raise FileError(Place(path), f"dimensions.{name}.fact must hold {{value}}")
    return config
