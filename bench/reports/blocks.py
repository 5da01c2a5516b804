"""What a report is made of. Every string in a block is plain text, whoever wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Grid:
    """A table. The first `labels` columns are words, and the others numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


Block = Heading | Note | Grid
