"""Errors that name a file and a line."""

import contextlib
import os
from collections.abc import Iterator
from typing import NamedTuple

from zendo_core.errors import ZendoError

AnyPath = str | os.PathLike[str]


class Place(NamedTuple):
    """A file, and perhaps one of its lines, counted from 1."""

    path: AnyPath
    line: int | None = None

    def __str__(self) -> str:
        return f"{os.fspath(self.path)}:{self.line}" if self.line else os.fspath(self.path)


class FileError(ZendoError):
    """A file that cannot be used, with the place and the cause."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(place, cause)
        self.place = place
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class MismatchError(FileError):
    """A well-formed record that says something other than what the game's rules give.

    Attributes:
        place: The `path` of the file, and the `line` of the record.
        cause: What the record states wrongly.
    """


@contextlib.contextmanager
def at(place: Place, subject: str = "") -> Iterator[None]:
    """Give this place to the errors that arise inside and have none."""
    try:
        yield
    except (FileError, BrokenPipeError):
        raise
    except ZendoError as error:
        raise FileError(place, f"{subject}: {error}" if subject else str(error)) from None
    except OSError as error:
        raise FileError(place, error.strerror or str(error)) from None
