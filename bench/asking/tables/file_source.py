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
from zbench.asking.engine.wording import Wording, capital, first_of
from zbench.asking.tables import roles
from zbench.asking.tables.columns import UNKNOWN, Coded, ColumnReader, plain_kind
from zbench.asking.tables.config import ColumnConfig, Config
from zbench.asking.tables.quantities import CellError, read_numbers
from zbench.files.errors import FileError, Place, at
from zbench.files.headers import column_key
from zbench.files.tables import UNNAMED, Table
from zbench.formats.played.arms import stem
from zendo_core.errors import ZendoError, counted, quoted
from zendo_core.kernels.layout import Floats, Wires

log = logging.getLogger("zbench")

MAX_TARGETS = 200_000
MAX_CELLS = 50_000_000
"""Targets times dimensions, each item of a list being one."""
_TOTALS = ("total", "totals", "grandtotal")
_HEADINGS = {"flag": "Yes or no", "category": "Categories", "number": "Numbers", "list": "Lists"}
_MOST_LISTED = 24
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
            cause = f"the table has no attribute to ask about, only {quoted(table.columns[0])}"
            advice = "separate the cells with commas, semicolons, tabs or bars"
            raise FileError(table.header, f"{cause}; {advice}")
        with at(table.header):
            self.roles = roles.roles_of(table, config)
        self.table = table if reading == 1 else self._named_rows(table)
        with at(config_place):
            self._settings = {
                roles.position_of(table, name): own for name, own in config.dimensions.items()
            }
            self._contexts = self._contexts_by_column()
        self._unknown_cells: list[str] = []
        super().__init__(self._domain())
        self.summary = self._summary()
        """Sentences that say which column is the target, and how the others were read."""

    def under(self, reading: Reading) -> "FileSource":
        """The same file, read by that version of the rules."""
        return self if reading == self.reading else FileSource(*self._arguments, reading)

    def _domain(self) -> Domain:
        table = self.table
        names = self._names()
        dimensions, codes = self._dimensions()
        notes = {table.columns[column]: table.column(column) for column in self.roles.shown}
        title = self._config.name or stem(table.header.path)
        prior = self._prior()
        domain = Domain(title, names, prior, dimensions, codes, self._verdict(), notes=notes)
        if self._config.target is None:
            roles.warn_of_doubtful_target(table, self.roles.target)
        roles.warn_of_serials(table, self.roles, domain.has_cases)
        return domain

    def _contexts_by_column(self) -> dict[int, str]:
        contexts: dict[int, str] = {}
        for context, names in self._config.contexts.items():
            for name in names:
                if contexts.setdefault(roles.position_of(self.table, name), context) != context:
                    raise ZendoError(f"{quoted(name)} is in two contexts")
        return contexts

    def _named_rows(self, table: Table) -> Table:
        """Among past cases, some may lack their name. They are left out."""
        names, codes = table.distinct(self.roles.target)
        if 2 * len(names) > len(codes) and self._config.target is None:
            return table
        is_unknown = np.array([name.casefold() in UNKNOWN or name == "NA" for name in names])
        kept = np.flatnonzero(~is_unknown[codes])
        if len(kept) in (0, len(codes)):
            return table
        place = table.place(int(is_unknown[codes].argmax()))
        count = len(codes) - len(kept)
        log.warning(f"{place}: the target is unknown; such rows are left out ({count:,})")
        lines = [table.lines[row] for row in kept.tolist()]
        return dataclasses.replace(table, lines=lines, cells=table.cells[:, kept])

    def _names(self) -> list[str]:
        table = self.table
        names = table.column(self.roles.target)
        if "" in names:
            raise FileError(table.place(names.index("")), "the target has no name")
        if column_key(table.columns[self.roles.target]) == "prior":
            cause = "the first column must hold the names, or --target name one"
            raise FileError(table.header, cause)
        if len(names) > 1 and column_key(names[-1]).rstrip(":") in _TOTALS:
            raise FileError(table.place(-1), "this is a total, not a target; remove it")
        _warn_of_like_names(names, Place(table.header.path))
        return names

    def _dimensions(self) -> tuple[list[Dimension], Wires]:
        """The dimensions and their codes. A column of only unknown cells has none."""
        header = self.table.header
        dimensions: list[Dimension] = []
        codes: list[Wires] = []
        for position in self.roles.asked:
            cells, cell_of_row = self.table.distinct(position)
            coded = [pair for pair in self._read(position, cells) if pair[1]]
            if (len(dimensions) + len(coded)) * len(cell_of_row) > MAX_CELLS:
                raise FileError(header, f"targets times attributes may be at most {MAX_CELLS:,}")
            for dimension, code_of in coded:
                unknown = len(dimension.values)
                by_cell = np.array([code_of.get(cell, unknown) for cell in cells], np.int32)
                dimensions.append(dimension)
                codes.append(by_cell[cell_of_row])
                self._unknown_cells += [cell for cell in cells if cell not in code_of]
        if not dimensions:
            raise FileError(header, "the table has no attribute to ask about")
        if len({dimension.name for dimension in dimensions}) < len(dimensions):
            raise FileError(header, "a column has the name of another's list item")
        return dimensions, np.stack(codes)

    def _read(self, position: int, cells: list[str]) -> Coded:
        settings = self._settings.get(position, ColumnConfig())
        flag = Dimension(
            self.table.columns[position],
            "flag",
            context=self._contexts.get(position, DEFAULT_CONTEXT),
            is_context=settings.context,
            wording=settings.wording,
        )
        reader = ColumnReader(flag, cells, self.table.delimiter)
        with self._blaming(position):
            if settings.kind or self.reading == 1:
                return reader.as_given(settings.kind or plain_kind(cells))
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
            return capital(Wording(title, "category", {}).statement("{target}")) + "."
        return self._config.result

    @contextmanager
    def _blaming(self, position: int) -> Iterator[None]:
        """Give a bad cell its line and column."""
        try:
            yield
        except CellError as error:
            place = self.table.place(self.table.column(position).index(error.cell))
            raise FileError(place, f"{self.table.columns[position]}: {error}") from None

    def _summary(self) -> list[str]:
        titles = self.table.columns
        target, prior, asked, shown, ignored = self.roles
        kinds = {each.attribute: each.column_kind for each in self.domain.dimensions}
        groups = {
            heading: [title for title in kinds if kinds[title] == kind]
            for kind, heading in _HEADINGS.items()
        }
        groups["Weights"] = [] if prior is None else [titles[prior]]
        groups["Shown with the result"] = [titles[column] for column in shown]
        groups["Ignored"] = [titles[column] for column in ignored]
        groups["Left out"] = [titles[column] for column in asked if titles[column] not in kinds]
        groups["Taken as unknown"] = [
            quoted(cell) if cell else "empty cells" for cell in dict.fromkeys(self._unknown_cells)
        ]
        names = counted(int(self.domain.name_of_row.max()) + 1, "name")
        rows = counted(len(self.table.lines), "past case" if self.domain.has_cases else "row")
        lines = [f"The target is the column {quoted(titles[target])}: {names} in {rows}."]
        for heading, own in groups.items():
            if own:
                lines.append(f"{heading}: {', '.join(first_of(own, _MOST_LISTED))}.")
        return lines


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
