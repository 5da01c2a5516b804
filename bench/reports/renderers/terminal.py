"""Blocks in a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zbench.reports.blocks import MARKS, Bar, Block, Grid, Heading, Note
from zendo_core.errors import printable

_RULE_UNDER_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_STYLES = {
    "won": "green",
    "reading": "reverse red",
    "choosing": "reverse yellow",
    "stopping": "reverse blue",
    "beyond": "reverse",
}
_NARROWEST_TITLE = 11
"""A longer title over numbers is folded to this width if the table would not fit otherwise."""
_NARROWEST_LABEL = 12
_WIDEST_NAME = 24
"""In a table of words alone, a longer name is folded to leave the room to the last column."""

_Column = list[Text]
"""A title, and then the cells under it."""


def show(blocks: Iterable[Block]) -> None:
    """Print the blocks. A table that is too wide is folded, and then cut into several."""
    console = Console(highlight=False)
    previous: Block | None = None
    for block in blocks:
        if previous and not (isinstance(block, Note) and isinstance(previous, Note | Heading)):
            console.print()
        if isinstance(block, Grid):
            _show_grid(block, console)
        else:
            style = "bold" if isinstance(block, Heading) else ""
            console.print(Text(printable(block.text), style=style))
        previous = block


def _show_grid(grid: Grid, console: Console) -> None:
    rows = [[_text(cell, console) for cell in row] for row in [grid.columns, *grid.rows]]
    columns = [list(column) for column in zip(*rows, strict=True)]
    labels, numbers = columns[: grid.labels], columns[grid.labels :]
    for number, panel in enumerate(_panels(labels, numbers, console.width)):
        if number:
            console.print()
        console.print(_table(labels, panel, console))


def _text(cell: str, console: Console) -> Text:
    text = Text(printable(cell))
    if isinstance(cell, Bar):
        for part, mark in MARKS.items():
            text.highlight_regex(f"{mark}+", _STYLES[part])
        if console.options.ascii_only:
            text.plain = cell.replace(MARKS["won"], "#")
    return text


def _panels(
    labels: Sequence[_Column], numbers: Sequence[_Column], width: int
) -> Iterator[Sequence[_Column]]:
    """The columns of numbers, in as few sets as fit beside the labels, so that none is cut."""
    least_labels = sum(min(_width(column), _NARROWEST_LABEL) + 1 for column in labels)
    if least_labels + sum(_folded_width(column) + 1 for column in numbers) <= width + 1:
        yield numbers
        return
    room = width + 1 - min(sum(_width(column) + 1 for column in labels), width // 2)
    panel: list[_Column] = []
    for column in numbers:
        if panel and sum(_folded_width(each) + 1 for each in [*panel, column]) > room:
            yield panel
            panel = []
        panel.append(column)
    yield panel


def _table(labels: Sequence[_Column], numbers: Sequence[_Column], console: Console) -> Table:
    columns = [*labels, *numbers]
    natural = sum(map(_width, columns))
    gaps = len(columns) - 1
    is_roomy = natural + 2 * gaps <= console.width or not numbers
    must_fold = natural + gaps > console.width
    lines = box.ASCII2 if console.options.ascii_only else _RULE_UNDER_HEAD
    table = Table(box=lines, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(is_roomy)))
    for column in labels:
        leads_prose = must_fold and not numbers and column is not labels[-1]
        most = _WIDEST_NAME if leads_prose else None
        table.add_column(column[0], overflow="fold", max_width=most)
    for column in numbers:
        width = _folded_width(column) if must_fold else _width(column)
        column[0].no_wrap = False
        table.add_column(column[0], justify="right", overflow="fold", no_wrap=True, width=width)
    for row in zip(*(column[1:] for column in columns), strict=True):
        table.add_row(*row)
    return table


def _width(cells: Sequence[Text]) -> int:
    return max((cell.cell_len for cell in cells), default=0)


def _folded_width(column: _Column) -> int:
    return max(_width(column[1:]), min(column[0].cell_len, _NARROWEST_TITLE))
