"""Blocks in a terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from zbench.reports.blocks import Block, Grid, Heading, Note
from zendo_core.errors import printable

_RULE_UNDER_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def show(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False)
    previous: Block | None = None
    for block in blocks:
        if previous and not (isinstance(block, Note) and isinstance(previous, Note | Heading)):
            console.print()
        if isinstance(block, Grid):
            console.print(_table(block, console))
        else:
            console.print(
                Text(printable(block.text), style="bold" if isinstance(block, Heading) else "")
            )
        previous = block


def _table(grid: Grid, console: Console) -> Table:
    cells = [[Text(printable(cell)) for cell in row] for row in [grid.columns, *grid.rows]]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    roomy = sum(widths) + 2 * len(widths) <= console.width
    lines = box.ASCII2 if console.options.ascii_only else _RULE_UNDER_HEAD
    table = Table(box=lines, show_edge=False, pad_edge=False, padding=(0, 0, 0, int(roomy)))
    for number, title in enumerate(cells[0]):
        is_label = number < grid.labels
        table.add_column(
            title, justify="left" if is_label else "right", overflow="fold", no_wrap=not is_label
        )
    for row in cells[1:]:
        table.add_row(*row)
    return table
