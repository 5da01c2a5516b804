"""Weighted hypotheses, and the dimensions on which they differ."""

from __future__ import annotations

import hashlib
import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from zbench.players.asking.records import Fact, Option
from zendo_core.errors import one_of
from zendo_core.kernels.layout import Flags, Floats, Ints, Wires

YES, NO = "yes", "no"
DEFAULT_CONTEXT = "Attributes"


@dataclass(frozen=True, eq=False)
class Dimension:
    """One thing that can be asked. A column of lists is a flag for each of its items."""

    attribute: str
    kind: Literal["flag", "category", "number"]
    values: Sequence[str] = (YES, NO)
    """A number's values ascend."""
    numbers: Floats | None = None
    item: str | None = None
    has_other: bool = False
    """The last value stands for all that nobody has named, and is never offered."""
    context: str = DEFAULT_CONTEXT
    is_context: bool = False
    """It says what the thing is, rather than how it looks or works."""
    wording: Mapping[str, str] = field(default_factory=dict)
    """Perhaps a "question", a "fact" with {value} in it, and a flag's "yes" and "no"."""

    @property
    def name(self) -> str:
        return self.attribute if self.item is None else f"{self.attribute} ({self.item})"

    def fact(self, first: int, last: int | None = None) -> Fact:
        """That it has a value; or, for a number, one from `first` to `last`."""
        last = first if last is None else last
        value = (
            self.values[first] if first == last else f"{self.values[first]} to {self.values[last]}"
        )
        span = (
            None
            if self.numbers is None
            else (float(self.numbers[first]), float(self.numbers[last]))
        )
        return Fact(self.name, value, span)

    def option(self, first: int, last: int | None = None) -> Option:
        fact = self.fact(first, last)
        shown = fact.value if self.item is None else self.item if first == 0 else f"not {self.item}"
        return Option(self._sentence(fact.value), self.attribute, shown, fact)

    def any_of(self, values: Sequence[int]) -> Option:
        """The option for any one of a category's values."""
        names = tuple(self.values[value] for value in values)
        fact = Fact(self.name, one_of(names), one_of=names)
        return Option(self._sentence(fact.value), self.attribute, fact.value, fact)

    def holds(self, fact: Fact) -> Flags:
        """For each value, whether the fact is true of it."""
        if self.numbers is not None and fact.span:
            return (fact.span[0] <= self.numbers) & (self.numbers <= fact.span[1])
        wanted = set(fact.one_of or [fact.value])
        return np.array([value in wanted for value in self.values])

    def _sentence(self, value: str) -> str:
        template = self.wording.get("fact", f"{self.attribute}: {{value}}")
        if self.kind != "flag":
            return template.replace("{value}", value)
        positive = (
            self.wording.get(YES, self.attribute)
            if self.item is None
            else template.replace("{value}", self.item)
        )
        return (
            positive
            if value == YES
            else self.wording.get(
                NO, f"{positive}: no" if self.item is None else f"not so: {positive}"
            )
        )


class Domain:
    """Unless `merge` is off, rows that no question could tell apart are one hypothesis."""

    def __init__(
        self,
        name: str,
        targets: Sequence[str],
        prior: Floats,
        dimensions: Sequence[Dimension],
        codes: Wires,
        verdict: str = "It is {target}.",
        merge: bool = True,
    ) -> None:
        """`codes[dimension, row]` numbers a value; one past the last is unknown."""
        self.name, self.row_names, self.dimensions, self.verdict = (
            name,
            targets,
            dimensions,
            verdict,
        )
        self.position = {dimension.name: k for k, dimension in enumerate(dimensions)}
        first_rows: dict[bytes, int] = {}
        rows = np.ascontiguousarray(codes.T)
        firsts = [
            first_rows.setdefault(row.tobytes(), k) if merge else k for k, row in enumerate(rows)
        ]
        kept, self.hypothesis_of_row = np.unique(firsts, return_inverse=True)
        self.codes: Wires = np.ascontiguousarray(rows[kept].T, np.int32)
        self.first_names = [targets[row] for row in kept.tolist()]
        self.prior: Floats = np.bincount(self.hypothesis_of_row, prior / prior.max()).astype(float)
        self.starts: Ints = np.cumsum([0, *(len(each.values) + 1 for each in dimensions)])

    def targets(self, hypotheses: Sequence[int] | Ints) -> list[str]:
        rows = np.flatnonzero(np.isin(self.hypothesis_of_row, hypotheses))
        return list(dict.fromkeys(self.row_names[row] for row in rows.tolist()))

    @cached_property
    def result_of(self) -> Ints:
        """A number that hypotheses share when they stand for the same names."""
        names: list[set[str]] = [set() for _ in self.first_names]
        for name, hypothesis in zip(self.row_names, self.hypothesis_of_row.tolist(), strict=True):
            names[hypothesis].add(name)
        numbers: dict[frozenset[str], int] = {}
        return np.array([numbers.setdefault(frozenset(own), len(numbers)) for own in names])

    @cached_property
    def is_named(self) -> Flags:
        """A hypothesis with no name stands for all that nobody has thought of."""
        return np.array(list(map(bool, self.first_names)))

    @cached_property
    def frequencies(self) -> list[Floats]:
        """For each dimension, what an unknown cell may hold: the known ones' values, smoothed."""
        counts = (
            np.bincount(codes, minlength=len(dimension.values) + 1)[:-1] + 1.0
            for dimension, codes in zip(self.dimensions, self.codes, strict=True)
        )
        return [own / own.sum() for own in counts]

    @cached_property
    def digest(self) -> str:
        """Of what answers refer to: wording and priors may change under a saved dialogue."""
        text = json.dumps(
            [list(self.row_names), [(each.name, list(each.values)) for each in self.dimensions]]
        )
        return hashlib.sha256(text.encode() + self.codes.astype("<i4").tobytes()).hexdigest()[:16]

    @cached_property
    def contexts(self) -> dict[str, list[int]]:
        grouped: dict[str, list[int]] = {}
        for k, dimension in enumerate(self.dimensions):
            grouped.setdefault(dimension.context, []).append(k)
        return grouped


def key_of(text: str) -> str:
    """One spelling for texts that differ only in letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
