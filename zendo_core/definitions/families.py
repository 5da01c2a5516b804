"""A family's templates, and the candidate rules that they stand for.

In a template, A, B and C range over the tests "attribute = value", t and u over the attributes,
P, Q and R over a world's places, and any other parameter over the family's `values`. `{A:x0}` is
the test A of the piece x0, `{t:x0}` is that piece's attribute t, and a value that has a `_` puts
the piece there. The parameter that comes first changes most slowly.
"""

import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from zendo_core.definitions.schema import FamilyKeys, Span
from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.scenes import Setting

TEST_PARAMETERS = ("A", "B", "C")
ATTRIBUTE_PARAMETERS = ("t", "u")
PLACE_PARAMETERS = ("P", "Q", "R")
MAX_PARAMETERS = 16
MAX_COMPARISON = 200
MAX_COMBINATIONS = 50_000_000
"""Of one template's parameters, before `where` thins them out."""

FIELD = re.compile(r"\{\s*(\w+)\s*(?::\s*(\w+)\s*)?\}")
OWN_PIECE = re.compile(r"\b_\b")
_COMPARISON = re.compile(r"""(<=|>=|==|!=|<|>|=)(?=(?:[^'"]|'[^']*'|"[^"]*")*$)""")
"""An operator outside quotation marks."""
_COMPARE: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}


class _Operand(NamedTuple):
    """One side of a comparison: what it is for each choice of its parameter."""

    parameter: str | None
    kind: str
    keys: Sequence[int | str]


class _Condition(NamedTuple):
    left: _Operand
    compare: Callable[[Any, Any], Any]
    right: _Operand


class Family:
    """Templates of one kind of rule. Its errors do not name it; callers do."""

    def __init__(self, keys: FamilyKeys, world: Setting) -> None:
        vocabulary = world.vocabulary
        self.name = keys.name
        self.tier = keys.tier
        self.dev = keys.dev
        self.templates = several(keys.rule)
        self._vocabulary = vocabulary
        self._order = keys.order
        self._attributes = vocabulary.names
        self._place_parameters = PLACE_PARAMETERS if world.places else ()
        self._choices: dict[str, Sequence[int | str]] = {
            **dict.fromkeys(TEST_PARAMETERS, vocabulary.values),
            **dict.fromkeys(ATTRIBUTE_PARAMETERS, self._attributes),
            **dict.fromkeys(self._place_parameters, world.places),
        }
        for name, values in keys.values.items():
            if name in self._choices:
                raise ZendoError(f"values: {name} has its range already; narrow it with where")
            if not values:
                raise ZendoError(f"values: {quoted(name)} has none")
            self._choices[name] = values.numbers if isinstance(values, Span) else values
        self._used = {name for each in self.templates for name in self._parameters(each)}
        self._check(keys)
        self._conditions = [each for text in several(keys.where) for each in self._parse(text)]

    def num_candidates(self) -> int:
        """How many rules the templates stand for. It builds none of them."""
        return sum(map(self._count, self.templates))

    def candidates(self) -> Iterator[str]:
        """The rules' texts, in catalog order."""
        for template in self.templates:
            names = self._parameters(template)
            for positions in np.argwhere(self._allowed(names)).tolist():
                chosen = {n: self._choices[n][k] for n, k in zip(names, positions, strict=True)}
                yield self._filled(template, chosen)

    def _count(self, template: str) -> int:
        names = self._parameters(template)
        combinations = math.prod(len(self._choices[name]) for name in names)
        if not self._conditions:
            return combinations
        if combinations > MAX_COMBINATIONS:
            raise ZendoError(
                f"a template has {combinations:,} combinations before where, "
                f"and the limit is {MAX_COMBINATIONS:,}"
            )
        return int(np.count_nonzero(self._allowed(names)))

    def _filled(self, template: str, chosen: dict[str, int | str]) -> str:
        def fill(field: re.Match[str]) -> str:
            name, variable = field.groups()
            choice = str(chosen[name])
            if variable in self._place_parameters:
                variable = chosen[variable]
            if name in TEST_PARAMETERS:
                return f"(= ({self._vocabulary.attribute_of[choice]} {variable}) {choice})"
            if variable and OWN_PIECE.search(choice):
                return OWN_PIECE.sub(variable, choice)
            return f"({choice} {variable})" if variable else choice

        return FIELD.sub(fill, template)

    def _allowed(self, names: list[str]) -> NDArray[np.bool_]:
        """An axis for each parameter, true where all conditions on these parameters hold."""

        def along_its_axis(operand: _Operand) -> NDArray[Any]:
            shape = [-1 if name == operand.parameter else 1 for name in names]
            return np.reshape(operand.keys, shape)

        allowed = np.ones([len(self._choices[name]) for name in names], bool)
        for left, compare, right in self._conditions:
            if {left.parameter, right.parameter} <= {None, *names}:
                allowed &= compare(along_its_axis(left), along_its_axis(right))
        return allowed

    def _parameters(self, template: str) -> list[str]:
        """A template's parameters, the slowest first."""
        mentioned = []
        for name, variable in FIELD.findall(template):
            mentioned += [name, variable] if variable in self._place_parameters else [name]
        return [name for name in dict.fromkeys([*self._order, *mentioned]) if name in mentioned]

    def _check(self, keys: FamilyKeys) -> None:
        if not self.templates:
            raise ZendoError("rule: the list is empty")
        for template in self.templates:
            self._check_template(template)
        for key, names in (("values", keys.values), ("order", keys.order)):
            if unused := set(names) - self._used:
                raise ZendoError(f"{key}: no template has the parameter {quoted(min(unused))}")

    def _check_template(self, template: str) -> None:
        if set("{}") & set(FIELD.sub("", template)):
            raise ZendoError(
                f"rule: {quoted(template, 200)} has a brace that is not part of "
                "a parameter such as {A:x0} or {k}"
            )
        for name, variable in FIELD.findall(template):
            if name not in self._choices:
                raise ZendoError(
                    f"rule: unknown parameter {quoted(name)}; "
                    f"expected {one_of(self._choices)}, or give its range under values"
                )
            if not self._choices[name]:
                raise ZendoError(f"rule: {name} tests words, and this game has only numbers")
            if name in TEST_PARAMETERS and not variable:
                raise ZendoError(f"rule: the test {name} needs its piece, as in {{{name}:x0}}")
        if (count := len(self._parameters(template))) > MAX_PARAMETERS:
            raise ZendoError(f"rule: there are {count} parameters; the limit is {MAX_PARAMETERS}")

    def _parse(self, text: str) -> Iterator[_Condition]:
        """The conditions of a comparison, which may be a chain such as A < B < C."""
        try:
            if len(text) > MAX_COMPARISON:
                raise ZendoError(f"a comparison has at most {MAX_COMPARISON} characters")
            parts = [part.strip() for part in _COMPARISON.split(text)]
            if len(parts) < 3 or not all(parts):
                raise ZendoError("expected a comparison, such as A < B or t != A.attribute")
            sides = itertools.pairwise(parts[::2])
            for (left, right), symbol in zip(sides, parts[1::2], strict=True):
                yield self._condition(left, symbol, right)
        except ZendoError as error:
            raise ZendoError(f"where {quoted(text, 80)}: {error}") from None

    def _condition(self, left_text: str, symbol: str, right_text: str) -> _Condition:
        left, right = self._operand(left_text), self._operand(right_text)
        known = left or right
        if known is None:
            raise ZendoError("neither side is a parameter of the rule")
        left = left or self._constant(left_text, known.kind)
        right = right or self._constant(right_text, known.kind)
        if left.kind != right.kind:
            raise ZendoError(f"it compares {left.kind} with {right.kind}")
        return _Condition(left, _COMPARE[symbol], right)

    def _operand(self, text: str) -> _Operand | None:
        """A parameter, or a test's attribute. None is anything else."""
        name, _, part = text.partition(".")
        if name not in self._used:
            return None
        vocabulary, choices = self._vocabulary, self._choices[name]
        if name in TEST_PARAMETERS and part == "attribute":
            owners = [self._attributes.index(owner) for owner in vocabulary.attribute_of.values()]
            return _Operand(name, "an attribute", owners)
        if part:
            raise ZendoError(
                f"{quoted(text)} is unknown; only a test has a part, as in A.attribute"
            )
        if name in TEST_PARAMETERS:
            return _Operand(name, "a test", range(len(choices)))
        if name in ATTRIBUTE_PARAMETERS:
            return _Operand(name, "an attribute", range(len(choices)))
        if name in self._place_parameters:
            return _Operand(name, "a place", range(len(choices)))
        if all(isinstance(choice, int) for choice in choices):
            return _Operand(name, "a number", choices)
        return _Operand(name, "a word", [str(choice) for choice in choices])

    def _constant(self, text: str, kind: str) -> _Operand:
        word = text.strip("'\"")
        if kind == "a word" and (word != text or word.isidentifier()):
            return _Operand(None, kind, [word])
        if kind == "a number" and re.fullmatch(r"-?[0-9]{1,9}", word):
            return _Operand(None, kind, [int(word)])
        if kind == "a test" and word.upper() in self._vocabulary.values:
            return _Operand(None, kind, [self._vocabulary.values.index(word.upper())])
        if kind == "an attribute" and word.lower() in self._attributes:
            return _Operand(None, kind, [self._attributes.index(word.lower())])
        if kind == "a place" and word.lower() in self._choices["P"]:
            return _Operand(None, kind, [self._choices["P"].index(word.lower())])
        raise ZendoError(f"{quoted(text)} is neither a parameter of the rule nor {kind}")


def several(entry: str | tuple[str, ...]) -> tuple[str, ...]:
    """The value of a key that takes one text or a list of them."""
    return (entry,) if isinstance(entry, str) else entry
