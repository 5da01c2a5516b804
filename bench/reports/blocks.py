"""What a report is made of. Every string in a block is plain text, whoever wrote it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class _Block:
    is_detail: bool = False
    """Files hold every block, and the screen shows a detail only with --details."""


@dataclass(frozen=True)
class Heading(_Block):
    text: str


@dataclass(frozen=True)
class Note(_Block):
    """A paragraph."""

    text: str


@dataclass(frozen=True)
class Grid(_Block):
    """A table. The first `labels` columns are words, and the others numbers."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1


class Bar(str):
    """A cell that draws shares as runs of the characters in `MARKS`. A terminal colours them."""

    __slots__ = ()


MARKS = {"won": "\N{FULL BLOCK}", "reading": "r", "choosing": "c", "stopping": "s", "beyond": "b"}

Block = Heading | Note | Grid


def as_details(blocks: Iterable[Block]) -> list[Block]:
    return [replace(block, is_detail=True) for block in blocks]


def on_screen(blocks: Iterable[Block], details: bool) -> list[Block]:
    """The blocks that the screen shows."""
    return [block for block in blocks if details or not block.is_detail]
