"""The TOML file that gives a table's columns their roles and contexts, and words its questions."""

import tomllib

import msgspec

from zbench.asking.engine.domain import DEFAULT_VERDICT
from zbench.asking.tables.columns import Kind
from zbench.files.errors import AnyPath, Place, at
from zbench.files.storage import read_text, with_newlines
from zendo_core.errors import ZendoError

VERSION = 1
_MAX_BYTES = 1 << 20


class ColumnConfig(msgspec.Struct, forbid_unknown_fields=True):
    """How one column is read and worded."""

    kind: Kind | None = None
    context: bool = False
    question: str | None = None
    fact: str | None = None
    yes: str | None = None
    no: str | None = None

    @property
    def wording(self) -> dict[str, str]:
        phrases = {"question": self.question, "fact": self.fact, "yes": self.yes, "no": self.no}
        return {name: text for name, text in phrases.items() if text}


class Config(msgspec.Struct, forbid_unknown_fields=True):
    """The settings of a table. Columns are given by name, or by number from 1."""

    version: int = VERSION
    name: str | None = None
    result: str = DEFAULT_VERDICT
    header: bool = True
    target: str | int | None = None
    ignore: list[str | int] = []
    show: list[str | int] = []
    contexts: dict[str, list[str]] = {}
    dimensions: dict[str, ColumnConfig] = {}


def read_config(path: AnyPath) -> Config:
    """The settings in a file, checked as far as they can be without the table."""
    text = with_newlines(read_text(path, _MAX_BYTES))
    with at(Place(path)):
        try:
            fields = tomllib.loads(text)
            if isinstance(version := fields.get("version"), int) and version > VERSION:
                raise ZendoError(f"version {version} is newer than this zbench reads; upgrade it")
            config = msgspec.convert(fields, Config)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
            raise ZendoError(str(error)) from None
        if "{target}" not in config.result:
            raise ZendoError("result must hold {target}")
        for name, column in config.dimensions.items():
            if column.fact and "{value}" not in column.fact:
                raise ZendoError(f"dimensions.{name}.fact must hold {{value}}")
    return config
