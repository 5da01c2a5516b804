"""Blocks as LaTeX, for a document that loads the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from zbench.reports.blocks import Block, Grid, Heading, Note
from zendo_core.errors import printable

_COMMANDS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    # After \\ or \midrule, a bracket or a star would be read as an argument.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\N{PLUS-MINUS SIGN}": r"$\pm$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--{}",
    "\N{EM DASH}": "---{}",
    "\N{LATIN SMALL LETTER SHARP S}": r"\ss{}",
    "\N{LATIN SMALL LETTER O WITH STROKE}": r"\o{}",
    "\N{LATIN CAPITAL LETTER O WITH STROKE}": r"\O{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_PREAMBLE = (
    r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to fit.",
    r"\providecommand{\resizebox}[3]{#3}",
)
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
_LIGATURE = re.compile(r"([-',])(?=\1)")
_MINUS = re.compile(r"(?<![\w}-])-(?=\.?\d)")


def render(blocks: Iterable[Block]) -> str:
    """A tabular for each table, a paragraph for each note, and a comment for each heading."""
    parts = list(_PREAMBLE)
    for block in blocks:
        if isinstance(block, Grid):
            parts.append(_tabular(block))
        elif isinstance(block, Heading):
            parts.append(f"% {escape(block.text)}")
        elif isinstance(block, Note):
            parts.append(rf"\par\smallskip\noindent{{\footnotesize {escape(block.text)}\par}}")
    return "\n".join(parts) + "\n"


def escape(text: str) -> str:
    """ASCII that prints the text. A character that pdfLaTeX may lack is shown by its number."""
    text = _LIGATURE.sub("\\1\0", unicodedata.normalize("NFC", printable(text)))
    return "".join("{}" if character == "\0" else _character(character) for character in text)


def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _tabular(grid: Grid) -> str:
    alignment = "l" * grid.labels + "r" * (len(grid.columns) - grid.labels)
    lines = [
        rf"\par\medskip\noindent{_SHRINK_TO_FIT}{{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        _line(grid.columns, len(grid.columns)),
        r"\midrule",
        *(_line(row, grid.labels) for row in grid.rows),
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines)


def _line(cells: Sequence[str], labels: int) -> str:
    words = [_label(cell) for cell in cells[:labels]]
    numbers = [_MINUS.sub("$-$", cell) for cell in map(_number, cells[labels:])]
    return " & ".join(words + numbers) + r" \\"


def _label(cell: str) -> str:
    # booktabs' rules look ahead for "(" too.
    text = re.sub(r"^\(", "{(}", escape(cell.lstrip(" ")))
    return rf"\quad {text}" if cell.startswith(" ") else text


def _number(cell: str) -> str:
    """A number's cell follows an ampersand, where brackets and stars are plain."""
    return re.sub(r"\{([][*])\}", r"\1", escape(cell))
