"""Blocks as Markdown."""

import re
from collections.abc import Iterable, Sequence

from zbench.reports.blocks import Block, Grid, Heading
from zendo_core.errors import printable

# Brackets only make a link with what follows them, and an underscore inside a word is plain.
_MARKUP = re.compile(
    r"[\\`*|~#$@]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=](?=\D)"
)


def render(blocks: Iterable[Block]) -> str:
    """One document, with GitHub's tables. Its first line lets a later report replace it."""
    return "\n\n".join(["<!-- zbench report -->", *map(_block, blocks)]) + "\n"


def escape(text: str) -> str:
    """Markdown that shows the text as it is, with no link, formula or HTML made of it."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)


def _block(block: Block) -> str:
    if isinstance(block, Grid):
        rule = ["---" if k < block.labels else "--:" for k in range(len(block.columns))]
        head, *body = ([escape(cell) for cell in row] for row in [block.columns, *block.rows])
        return "\n".join(map(_line, [head, rule, *body]))
    return f"## {escape(block.text)}" if isinstance(block, Heading) else escape(block.text)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
