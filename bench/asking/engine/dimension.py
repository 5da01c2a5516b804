"""One thing that can be asked, with the options and facts that it gives."""

import dataclasses
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from zbench.asking.engine.records import Fact, Option
from zbench.asking.engine.wording import Wording
from zendo_core.errors import one_of
from zendo_core.kernels.layout import Flags, Floats, Ints

YES, NO = "yes", "no"
DEFAULT_CONTEXT = "Attributes"
FEW_NUMBERS = 8
"""A number with more values than this is a measurement, and is always asked by range."""
_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_LONG_NUMBER = re.compile(r"-?\d+\.0*[1-9]\d{3,}")


@dataclass(frozen=True, eq=False)
class Dimension:
    """A column of a table. A column of lists is a flag for each of its items."""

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
    is_sampled: bool = False
    """The values are those of past cases, so a new one may lie beyond them."""

    @property
    def name(self) -> str:
        return self.attribute if self.item is None else f"{self.attribute} ({self.item})"

    @property
    def column_kind(self) -> str:
        """Its kind, or "list" if it is one item of a column."""
        return self.kind if self.item is None else "list"

    @property
    def num_named(self) -> int:
        """How many values can be offered."""
        return len(self.values) - self.has_other

    @cached_property
    def phrases(self) -> Wording:
        is_bare = self.kind == "number" and self.values[0][-1].isdigit()
        return Wording(self.attribute, self.column_kind, self.wording, is_bare)

    def fact(self, first: int, last: int | None = None) -> Fact:
        """That it has a value; or, for a number, one from `first` to `last`."""
        last = first if last is None else last
        value = self.values[first]
        if last != first:
            value += f" to {self.values[last]}"
        if self.numbers is None:
            return Fact(self.name, value)
        return Fact(self.name, value, (float(self.numbers[first]), float(self.numbers[last])))

    def option(self, first: int, last: int | None = None) -> Option:
        """The option that states `fact(first, last)`."""
        fact = self.fact(first, last)
        if self.kind != "flag":
            return self._option_for(fact)
        phrases = self.phrases
        if self.item is None:
            denial = phrases.denial or f'"{phrases.yes}" does not apply'
            text = phrases.yes if fact.value == YES else denial
            return Option(text, self.attribute, fact.value, fact)
        if fact.value == YES:
            return Option(phrases.statement(self.item), self.attribute, self.item, fact)
        text = f'"{self.item}" is not listed under {phrases.subject}'
        return Option(text, self.attribute, f"not {self.item}", fact)

    def exactly(self, value: int) -> Option:
        """The option for one value, which is no open range even at an end of the scale."""
        return dataclasses.replace(self, is_sampled=False).option(value)

    def any_of(self, values: Sequence[int]) -> Option:
        """The option for any one of a category's values."""
        names = tuple(self.values[value] for value in values)
        return self._option_for(Fact(self.name, one_of(names), one_of=names))

    def shown(self, fact: Fact) -> str:
        """A fact's value. A range of a sampled scale takes in the cases to come."""
        value = " ".join(fact.value.split())
        is_measured = self.is_sampled and len(self.values) > FEW_NUMBERS
        if fact.span and self.numbers is not None:
            first, last = np.searchsorted(self.numbers, fact.span).tolist()
            if is_measured or (first < last and self._has_long_numbers):
                value = self._widened(first, last) or value
        return value

    @cached_property
    def _has_long_numbers(self) -> bool:
        return any(map(_LONG_NUMBER.fullmatch, self.values))

    def _widened(self, first: int, last: int) -> str | None:
        """A range that is open at an end of the scale, and else has round bounds between values.

        Numbers with marks or units are left as the table writes them, so only the ends are opened.
        """
        is_plain = all(_PLAIN_NUMBER.fullmatch(self.values[k]) for k in (0, first, last, -1))
        is_top = last == len(self.values) - 1
        if is_plain and first == 0 and not is_top:
            return f"under {self._above(last)}"
        if first == 0:
            return f"at most {self.values[last]}"
        if not is_plain:
            return f"at least {self.values[first]}" if is_top else None
        low = self._above(first - 1)
        return f"over {low}" if is_top else f"{low} to {self._above(last)}"

    def _above(self, value: int) -> str:
        """The roundest number in the gap after a value. A wide gap is cut in its middle half."""
        numbers = np.asarray(self.numbers)
        low, high = numbers[value : value + 2].tolist()
        is_wide = high - low > (numbers[-1] - numbers[0]) / 100
        margin = (high - low) / (4 if is_wide else 1000)
        low, high = low + margin, high - margin
        rounded = (0.0, *(float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18)))
        return f"{next(number for number in rounded if low <= number <= high):.15g}"

    def holds(self, fact: Fact) -> Flags:
        """For each value, whether the fact is true of it."""
        if self.numbers is not None and fact.span:
            return (fact.span[0] <= self.numbers) & (self.numbers <= fact.span[1])
        wanted = set(fact.one_of or [fact.value])
        return np.array([value in wanted for value in self.values])

    def answers(self, facts: Sequence[Fact]) -> Ints:
        """For each value, which of the facts is true of it; one past them for none."""
        answers = np.full(len(self.values), len(facts))
        for position, fact in enumerate(facts):
            answers[self.holds(fact)] = position
        return answers

    def _option_for(self, fact: Fact) -> Option:
        spoken = self.shown(fact) + self.phrases.unit
        text = self.phrases.statement(spoken)
        return Option(text, self.attribute, fact.value, fact, self.phrases.label(spoken))


def key_of(text: str) -> str:
    """One spelling for texts that differ only in letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
