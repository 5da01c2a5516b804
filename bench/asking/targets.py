"""Read a table of targets: a row each, its name first, then attributes and perhaps a prior."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zbench.asking.columns import CellError, read_column, read_numbers
from zbench.asking.config import ColumnConfig, Config, read_config
from zbench.files.errors import AnyPath, FileError, Place
from zbench.files.tables import Table, column_key, read_table
from zbench.formats.arms import stem
from zbench.players.asking.dimension import DEFAULT_CONTEXT, Dimension
from zbench.players.asking.domain import Domain
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Floats, Wires

MAX_TARGETS = 200_000
MAX_CELLS = 50_000_000
"""Targets times dimensions, each item of a list being one."""


def read_domain(path: AnyPath, config_path: AnyPath | None = None) -> Domain:
    table = read_table(path, MAX_TARGETS)
    if config_path is None and (beside := Path(path).with_name(f"{stem(path)}.toml")).is_file():
        config_path = beside
    config = Config() if config_path is None else read_config(config_path)
    settings, contexts = _by_column(config, table, Place(config_path or ""))
    names, *columns = zip(*(cells for _, cells in table.rows), strict=True)
    if "" in names:
        raise FileError(Place(path, table.rows[names.index("")][0]), "the target has no name")
    if column_key(table.columns[0]) == "prior":
        raise FileError(Place(path, table.header_line), "the first column must hold the names")
    if len(names) > 1 and column_key(names[-1]).rstrip(":") in ("total", "totals", "grandtotal"):
        raise FileError(Place(path, table.rows[-1][0]), "this is a total, not a target; remove it")
    prior = np.ones(len(names))
    found: list[tuple[Dimension, Wires]] = []
    for title, cells in zip(table.columns[1:], columns, strict=True):
        key = column_key(title)
        own = settings.get(key, ColumnConfig())
        try:
            if key == "prior":
                prior = _prior(cells, table.delimiter)
                continue
            found += read_column(
                cells,
                own.kind,
                table.delimiter,
                attribute=title,
                context=contexts.get(key, DEFAULT_CONTEXT),
                is_context=own.context,
                wording=own.wording,
            )
        except CellError as error:
            raise FileError(
                Place(path, table.rows[cells.index(error.cell)][0]), f"{title}: {error}"
            ) from None
        if len(found) * len(names) > MAX_CELLS:
            raise FileError(
                Place(path, table.header_line),
                f"targets times attributes may be at most {MAX_CELLS:,}",
            )
    if not found:
        raise FileError(Place(path, table.header_line), "the table has no attribute to ask about")
    dimensions, codes = (
        [dimension for dimension, _ in found],
        np.stack([codes for _, codes in found]),
    )
    if len({dimension.name for dimension in dimensions}) < len(dimensions):
        raise FileError(
            Place(path, table.header_line), "a column has the name of another's list item"
        )
    return Domain(config.name or stem(path), names, prior, dimensions, codes, config.result)


def _by_column(
    config: Config, table: Table, place: Place
) -> tuple[dict[str, ColumnConfig], dict[str, str]]:
    """Each column's settings and context, under its key."""
    placed = [(column, name) for name, columns in config.contexts.items() for column in columns]
    for column in (*config.dimensions, *(column for column, _ in placed)):
        if column_key(column) not in map(column_key, table.columns[1:]):
            raise FileError(place, f"the table has no attribute {quoted(column)}")
    contexts: dict[str, str] = {}
    for column, name in placed:
        if contexts.setdefault(column_key(column), name) != name:
            raise FileError(place, f"{quoted(column)} is in two contexts")
    return {column_key(column): own for column, own in config.dimensions.items()}, contexts


def _prior(cells: Sequence[str], delimiter: str) -> Floats:
    if not any(cells):
        return np.ones(len(cells))
    prior = np.array(read_numbers(cells, delimiter))
    if prior.min() < 0:
        raise CellError(cells[int((prior < 0).argmax())], "is negative")
    if not prior.any():
        raise CellError(cells[0], "is 0, as is every other prior")
    return np.where([cell.endswith("%") for cell in cells], prior / 100, prior)
