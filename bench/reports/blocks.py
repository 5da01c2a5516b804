"""What a report is made of. Every string in a block is plain text, whoever wrote it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Grid:
    """A table. The first `labels` columns are words, and the others numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


class Bar(str):
    """A cell that draws shares as runs of the characters in `MARKS`. A terminal colours them."""

    __slots__ = ()


MARKS = {"won": "\N{FULL BLOCK}", "reading": "r", "choosing": "c", "stopping": "s", "beyond": "b"}

Block = Heading | Note | Grid
