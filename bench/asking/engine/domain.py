"""The rows of a table as weighted hypotheses, grouped by the result that each stands for."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zbench.asking.engine.dimension import Dimension
from zbench.asking.engine.records import Question
from zendo_core.kernels.layout import Flags, Floats, Ints, Wires
from zendo_core.kernels.questions import tally

DEFAULT_VERDICT = "It is {target}."


class Hints(NamedTuple):
    """What a model says of the answers so far, beside the hypotheses that it proposes."""

    doubted: str = ""
    """The dimension whose answer is likeliest to be wrong."""
    readings: tuple[str, ...] = ()
    """What may have been meant by that answer."""
    unexplained: frozenset[str] = frozenset()
    """The contexts with a fact that it cannot connect to the others."""


class Domain:
    """What a dialogue is about.

    An *outcome* is what a dialogue can find: a name, or several names that have one and the same
    row. A *hypothesis* is a distinct row of an outcome. Hypotheses are sorted by outcome.

    `codes[dimension, row]` numbers a value, and one past the last is unknown. `notes` holds, by
    row, the columns that are shown with a result. With `hints` the rows are a model's guesses, and
    like ones are not merged.
    """

    def __init__(
        self,
        name: str,
        targets: Sequence[str],
        prior: Floats,
        dimensions: Sequence[Dimension],
        codes: Wires,
        verdict: str = DEFAULT_VERDICT,
        hints: Hints | None = None,
        notes: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.name = name
        self.verdict = verdict
        self.hints = hints or Hints()
        self.is_complete = hints is None
        """False if the hypotheses are only a sample, and the target may well be none of them."""
        self.notes = notes or {}
        self.row_names = targets
        self.row_prior = prior
        self.name_of_row = _numbered(targets)
        self.has_cases = self.is_complete and len(targets) >= 2 * (self.name_of_row.max() + 1)
        """The rows are past cases: there are at least two for a name, on average."""
        self.dimensions = [
            dataclasses.replace(each, is_sampled=self.has_cases) for each in dimensions
        ]
        self.position = {dimension.name: k for k, dimension in enumerate(dimensions)}
        self.starts: Ints = np.cumsum([0, *(len(each.values) + 1 for each in dimensions)])
        self._patterns = _numbered(
            _rows_as_bytes(codes) if self.is_complete else range(len(targets))
        )
        outcome_of_row = _outcomes(self.name_of_row, self._patterns)
        _, self.first_rows, self.hypothesis_of_row = np.unique(
            outcome_of_row * len(targets) + self._patterns, return_index=True, return_inverse=True
        )
        self.outcome_of: Ints = outcome_of_row[self.first_rows]
        self.codes: Wires = np.take(np.asarray(codes, np.int32), self.first_rows, axis=1)
        self.prior: Floats = np.bincount(self.hypothesis_of_row, prior / prior.max()).astype(float)

    def names(self, outcomes: Sequence[int] | Ints) -> list[str]:
        """The names of these outcomes, in the table's order."""
        rows = np.flatnonzero(np.isin(self.outcome_of[self.hypothesis_of_row], outcomes))
        return list(dict.fromkeys(self.row_names[row] for row in rows.tolist()))

    def dimension_named(self, name: str) -> Dimension:
        return self.dimensions[self.position[name]]

    def asked_in(self, question: Question) -> list[int]:
        """The dimensions of a question's facts, each once."""
        return list(dict.fromkeys(self.position[fact.dimension] for fact in question.facts))

    def first_name(self, outcome: int) -> str:
        hypothesis = np.searchsorted(self.outcome_of, outcome)
        return self.row_names[int(self.first_rows[hypothesis])]

    def by_outcome(self, weights: Floats) -> Floats:
        """The weights of hypotheses, added up for each outcome."""
        return np.asarray(np.bincount(self.outcome_of, weights), float)

    def alike(self, hypothesis: int, dimensions: Iterable[int]) -> Flags:
        """The hypotheses that differ from this one in no known cell of these dimensions."""
        alike = np.ones(len(self.prior), bool)
        for k in dimensions:
            codes = self.codes[k]
            unknown = len(self.dimensions[k].values)
            if codes[hypothesis] != unknown:
                alike &= (codes == codes[hypothesis]) | (codes == unknown)
        return alike

    def of_rows(self, rows: Ints) -> Domain:
        """The domain of these rows alone, with no number or category that only others have."""
        codes = self.codes[:, self.hypothesis_of_row[rows]]
        reduced = [_reduced(*pair) for pair in zip(self.dimensions, codes, strict=True)]
        kept = [pair for pair in reduced if pair[0].values]
        return Domain(
            self.name,
            [self.row_names[row] for row in rows.tolist()],
            self.row_prior[rows],
            [dimension for dimension, _ in kept],
            np.array([own for _, own in kept], np.int32).reshape(len(kept), len(rows)),
        )

    def scatter(self, k: int) -> float:
        """The standard deviation of a number among the cases of one outcome, pooled."""
        numbers = np.append(np.asarray(self.dimensions[k].numbers), np.nan)[self.codes[k]]
        is_known = ~np.isnan(numbers)
        outcomes = self.outcome_of[is_known]
        means = np.bincount(outcomes, numbers[is_known]) / np.maximum(np.bincount(outcomes), 1)
        return float(np.std(numbers[is_known] - means[outcomes]))

    @cached_property
    def shared_spans(self) -> Ints:
        """Where the hypotheses of an outcome start and end, for each outcome that has several."""
        sizes = np.bincount(self.outcome_of)
        ends = np.cumsum(sizes)
        return np.column_stack([ends - sizes, ends])[sizes > 1]

    @cached_property
    def is_named(self) -> Flags:
        """A hypothesis with no name stands for all that nobody has thought of."""
        return np.array(list(map(bool, self.row_names)))[self.first_rows]

    @cached_property
    def frequencies(self) -> list[Floats]:
        """For each dimension, what an unknown cell may hold: the known ones' values, smoothed."""
        is_distinct = np.bincount(self._distinct, minlength=len(self.prior)).astype(float)
        masses = np.split(tally(self.codes, is_distinct, self.starts), self.starts[1:-1])
        counts = (own[:-1] + 1.0 for own in masses[: len(self.dimensions)])
        return [own / own.sum() for own in counts]

    @cached_property
    def digest(self) -> str:
        """Of what answers refer to: wording and priors may change under a saved dialogue."""
        values = [(each.name, list(each.values)) for each in self.dimensions]
        text = json.dumps([list(self.row_names), values])
        codes = self.codes[:, self._distinct]
        return hashlib.sha256(text.encode() + codes.astype("<i4").tobytes()).hexdigest()[:16]

    @cached_property
    def _distinct(self) -> Ints:
        """A hypothesis for each distinct row of cells, whatever its name, in the table's order."""
        _, rows = np.unique(self._patterns, return_index=True)
        return self.hypothesis_of_row[rows]

    @cached_property
    def contexts(self) -> dict[str, list[int]]:
        grouped: dict[str, list[int]] = {}
        for k, dimension in enumerate(self.dimensions):
            grouped.setdefault(dimension.context, []).append(k)
        return grouped


def _numbered(keys: Iterable[Hashable]) -> Ints:
    """Number the distinct keys, in the order in which they first occur."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _rows_as_bytes(codes: Wires) -> Iterable[bytes]:
    narrowest = np.min_scalar_type(codes.max(initial=0))
    return map(bytes, np.ascontiguousarray(codes.astype(narrowest).T))


def _outcomes(names: Ints, patterns: Ints) -> Ints:
    """Each row's outcome. Names whose rows all have one and the same pattern share theirs."""
    _, first_rows = np.unique(names, return_index=True)
    varies = np.bincount(names, patterns != patterns[first_rows][names]) > 0
    return _numbered(np.where(varies[names], -1 - names, patterns).tolist())


def _reduced(dimension: Dimension, codes: Wires) -> tuple[Dimension, Wires]:
    """The dimension with only the values that occur in these codes, and the codes for it."""
    if dimension.kind == "flag":
        return dimension, codes
    present = np.setdiff1d(codes, [len(dimension.values)])
    reduced = dataclasses.replace(
        dimension,
        values=[dimension.values[value] for value in present],
        numbers=None if dimension.numbers is None else dimension.numbers[present],
    )
    return reduced, np.searchsorted(present, codes).astype(np.int32)
