"""Read a table of targets: a column of names, attributes to ask about, and perhaps a prior."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np

from zbench.asking.engine.dialogue import TableSource
from zbench.asking.engine.dimension import DEFAULT_CONTEXT, Dimension, key_of
from zbench.asking.engine.domain import DEFAULT_VERDICT, Domain
from zbench.asking.engine.wording import Wording, capital
from zbench.asking.tables import kinds, roles
from zbench.asking.tables.columns import Column, ColumnReader
from zbench.asking.tables.config import ColumnConfig, Config
from zbench.asking.tables.quantities import CellError, read_numbers
from zbench.asking.tables.summary import summary_of
from zbench.files.errors import FileError, Place, at
from zbench.files.tables import UNNAMED, Table, column_key
from zbench.formats.arms import stem
from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels.layout import Floats, Wires

log = logging.getLogger("zbench")

MAX_TARGETS = 200_000
MAX_CELLS = 50_000_000
"""Targets times dimensions, each item of a list being one."""
_TOTALS = ("total", "totals", "grandtotal")
Reading = Literal[1, 2]
READING: Reading = 2
"""The version of the rules that give cells their meaning. A saved dialogue keeps to its own."""


class FileSource(TableSource):
    """The targets of a file. `config_place` is blamed for a setting that fits no column."""

    def __init__(self, table: Table, config: Config, config_place: Place, reading: Reading) -> None:
        self._arguments = table, config, config_place
        self.reading = reading
        self._config = config
        if reading == 1:
            table = _without_digit_index(table)
        if len(table.columns) == 1:
            raise FileError(
                Place(table.path, table.header_line),
                f"the table has no attribute to ask about, only {quoted(table.columns[0])}"
                "; separate the cells with commas, semicolons, tabs or bars",
            )
        with at(Place(table.path)):
            self.roles = roles.roles_of(table, config)
        self.table = table if reading == 1 else self._named_rows(table)
        self.columns: list[Column] = []
        with at(config_place):
            self._settings = {self._attribute(name): own for name, own in config.dimensions.items()}
            self._contexts = self._contexts_by_column()
        super().__init__(self._domain())
        self.summary = summary_of(self.table, self.roles, self.columns, self.domain)
        """Sentences that say which column is the target, and how the others were read."""

    def under(self, reading: Reading) -> "FileSource":
        """The same file, read by that version of the rules."""
        return self if reading == self.reading else FileSource(*self._arguments, reading)

    def _domain(self) -> Domain:
        table = self.table
        names = self._names()
        dimensions, codes = self._dimensions()
        notes = {table.columns[column]: table.column(column) for column in self.roles.shown}
        title = self._config.name or stem(table.path)
        prior = self._prior()
        domain = Domain(title, names, prior, dimensions, codes, self._verdict(), notes=notes)
        if self._config.target is None:
            roles.warn_of_doubtful_target(table, self.roles.target)
        roles.warn_of_serials(table, self.roles, domain.has_cases)
        return domain

    def _attribute(self, name: str) -> int:
        keys = [column_key(title) for title in self.table.columns]
        if column_key(name) not in keys:
            raise ZendoError(f"the table has no attribute {quoted(name)}")
        return keys.index(column_key(name))

    def _contexts_by_column(self) -> dict[int, str]:
        contexts: dict[int, str] = {}
        for context, names in self._config.contexts.items():
            for name in names:
                if contexts.setdefault(self._attribute(name), context) != context:
                    raise ZendoError(f"{quoted(name)} is in two contexts")
        return contexts

    def _named_rows(self, table: Table) -> Table:
        """Among past cases, some may lack their name. They are left out."""
        names, codes = table.distinct(self.roles.target)
        if 2 * len(names) > len(codes) and self._config.target is None:
            return table
        is_unknown = np.array([name.casefold() in kinds.UNKNOWN or name == "NA" for name in names])
        kept = np.flatnonzero(~is_unknown[codes])
        if len(kept) in (0, len(codes)):
            return table
        place = Place(table.path, table.lines[is_unknown[codes].argmax()])
        log.warning(
            f"{place}: the target is unknown; such rows are left out ({len(codes) - len(kept):,})"
        )
        lines = [table.lines[row] for row in kept.tolist()]
        return dataclasses.replace(table, lines=lines, cells=table.cells[:, kept])

    def _names(self) -> list[str]:
        table = self.table
        names = table.column(self.roles.target)
        if "" in names:
            line = table.lines[names.index("")]
            raise FileError(Place(table.path, line), "the target has no name")
        if column_key(table.columns[self.roles.target]) == "prior":
            raise self._header_error("the first column must hold the names, or --target name one")
        if len(names) > 1 and column_key(names[-1]).rstrip(":") in _TOTALS:
            place = Place(table.path, table.lines[-1])
            raise FileError(place, "this is a total, not a target; remove it")
        _warn_of_like_names(names, Place(table.path))
        return names

    def _dimensions(self) -> tuple[list[Dimension], Wires]:
        dimensions: list[Dimension] = []
        codes: list[Wires] = []
        for position in self.roles.asked:
            cells, cell_of_row = self.table.distinct(position)
            self.columns.append(column := self._read(position, cells))
            dimensions += [dimension for dimension, _ in column.dimensions]
            if len(dimensions) * len(cell_of_row) > MAX_CELLS:
                raise self._header_error(f"targets times attributes may be at most {MAX_CELLS:,}")
            codes += [own[cell_of_row] for _, own in column.dimensions]
        if not dimensions:
            raise self._header_error("the table has no attribute to ask about")
        if len({dimension.name for dimension in dimensions}) < len(dimensions):
            raise self._header_error("a column has the name of another's list item")
        return dimensions, np.stack(codes)

    def _read(self, position: int, cells: list[str]) -> Column:
        settings = self._settings.get(position, ColumnConfig())
        reader = ColumnReader(
            self.table.columns[position],
            cells,
            self.table.delimiter,
            context=self._contexts.get(position, DEFAULT_CONTEXT),
            is_context=settings.context,
            wording=settings.wording,
        )
        with self._blaming(position):
            if settings.kind or self.reading == 1:
                return reader.as_given(settings.kind or reader.plain_kind())
            return reader.guessed()

    def _prior(self) -> Floats:
        position = self.roles.prior
        if position is None or not self.table.cells[position].any():
            return np.ones(len(self.table.lines))
        cells, cell_of_row = self.table.distinct(position)
        with self._blaming(position):
            return _weights(cells, self.table.delimiter)[cell_of_row]

    def _verdict(self) -> str:
        """A name such as 2 or yes says nothing without its column."""
        title = self.table.columns[self.roles.target]
        is_bare = title != UNNAMED and not roles.holds_words(self.table, self.roles.target)
        if is_bare and self._config.result == DEFAULT_VERDICT:
            return capital(Wording(title, {}).statement("{target}")) + "."
        return self._config.result

    @contextmanager
    def _blaming(self, position: int) -> Iterator[None]:
        """Give a bad cell its line and column."""
        try:
            yield
        except CellError as error:
            table = self.table
            line = table.lines[table.column(position).index(error.cell)]
            raise FileError(
                Place(table.path, line), f"{table.columns[position]}: {error}"
            ) from None

    def _header_error(self, cause: str) -> FileError:
        return FileError(Place(self.table.path, self.table.header_line), cause)


def _without_digit_index(table: Table) -> Table:
    """Version 1 took any unnamed first column of whole numbers for an index."""
    if table.columns[0] == UNNAMED and "".join(table.column(0)).isdigit() and table.columns[1:]:
        return dataclasses.replace(table, columns=table.columns[1:], cells=table.cells[1:])
    return table


def _warn_of_like_names(names: Sequence[str], place: Place) -> None:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (first := spellings.setdefault(key_of(name), name)) != name:
            log.warning(f"{place}: {quoted(first)} and {quoted(name)} are taken to be two targets")
            return


def _weights(cells: Sequence[str], delimiter: str) -> Floats:
    weights = read_numbers(cells, delimiter)
    if weights.min() < 0:
        raise CellError(cells[int((weights < 0).argmax())], "is negative")
    if not weights.any():
        raise CellError(cells[0], "is 0, as is every other prior")
    return np.where([cell.endswith("%") for cell in cells], weights / 100, weights)
