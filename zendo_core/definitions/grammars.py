"""A family whose candidate rules are drawn from a weighted grammar.

A grammar gives each symbol its productions, with whole weights. In a production, `{name}` is a new
draw of that symbol, and `{name:x0}` hands it the piece x0, which its own productions call `_`. The
parameters of templates are drawn once a production, and each is about another attribute.
"""

import bisect
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from zendo_core.definitions.families import (
    ATTRIBUTE_PARAMETERS,
    FIELD,
    OWN_PIECE,
    TEST_PARAMETERS,
    several,
)
from zendo_core.definitions.schema import FamilyKeys, Grammar, under
from zendo_core.errors import RuleError, ZendoError, one_of, quoted
from zendo_core.rules import parser, tree
from zendo_core.scenes import Setting, Vocabulary
from zendo_core.seeding import derive_seed

MAX_SYMBOLS = 40
"""A draw past this, or past a limit of rules, gives no rule. So a grammar may be recursive."""

_PARAMETERS = TEST_PARAMETERS + ATTRIBUTE_PARAMETERS
_SUBJECT = re.compile(r"\(\w+ (\w+)\) [A-Z]\w*|\(distinct \w+\)|\(\w+ (\w+)\)")


class GrammarFamily:
    """So many draws from a grammar, the same on every machine. Callers name it in its errors."""

    def __init__(self, keys: FamilyKeys, shared: Grammar, world: Setting) -> None:
        self.name = keys.name
        self.tier = keys.tier
        self.dev = keys.dev
        self._world = world
        self._seed = keys.seed
        self._draws = keys.rules or 0
        self._starts = several(keys.rule)
        symbols = {**shared, **keys.grammar}
        self._check(keys, symbols)
        self._productions = {name: list(own) for name, own in symbols.items()}
        self._ends = {
            name: list(itertools.accumulate(own.values())) for name, own in symbols.items()
        }

    def num_candidates(self) -> int:
        """How many rules are drawn, repeats included."""
        return self._draws

    def candidates(self) -> Iterator[str]:
        """The distinct rules, plainest first, so that a class keeps the plainest wording drawn."""
        drawn = Counter(filter(None, map(self._drawn, range(self._draws))))
        formulas = {text: formula for text in drawn if (formula := self._tidied(text))}
        forms: Counter[str] = Counter()
        for text, formula in formulas.items():
            forms[form_of(str(formula))] += drawn[text]

        def plainness(formula: tree.Formula) -> tuple[Any, ...]:
            text = str(formula)
            size = sum(1 for _ in tree.walk(formula)) + text.count("!=")
            form = form_of(text)
            return size, -forms[form], form, _tests_of(formula, self._world.vocabulary), text

        return map(str, sorted(set(formulas.values()), key=plainness))

    def _drawn(self, number: int) -> str | None:
        dice = (derive_seed("grammar", self._seed, number, throw) for throw in itertools.count())
        start = self._starts[next(dice) % len(self._starts)]
        try:
            return self._expanded(start, dice, iter(range(MAX_SYMBOLS)))
        except StopIteration:
            return None

    def _expanded(self, production: str, dice: Iterator[int], allowance: Iterator[int]) -> str:
        vocabulary = self._world.vocabulary
        chosen: dict[str, tuple[str, str]] = {}

        def fill(field: re.Match[str]) -> str:
            name, piece = field.groups()
            if name not in _PARAMETERS:
                next(allowance)
                ends = self._ends[name]
                inner = self._productions[name][bisect.bisect(ends, next(dice) % ends[-1])]
                return self._expanded(OWN_PIECE.sub(piece or "_", inner), dice, allowance)
            if name not in chosen:
                taken = {attribute for attribute, _ in chosen.values()}
                choices = [each for each in _choices(name, vocabulary) if each[0] not in taken]
                chosen[name] = choices[next(dice) % len(choices)]
            attribute, value = chosen[name]
            if value:
                return f"(= ({attribute} {piece}) {value})"
            return f"({attribute} {piece})" if piece else attribute

        return FIELD.sub(fill, production)

    def _tidied(self, text: str) -> tree.Formula | None:
        try:
            formula: tree.Formula = _tidy(parser.parse(text, self._world), self._world.vocabulary)
        except parser.LimitError:
            return None
        except RuleError as error:
            raise RuleError(f"in {quoted(text, 200)}, {error}") from None
        return formula

    def _check(self, keys: FamilyKeys, symbols: Grammar) -> None:
        if self._draws < 1:
            raise ZendoError("rules: a family that is drawn needs a number of rules, of 1 or more")
        if keys.where or keys.values or keys.order:
            raise ZendoError("where, values and order are for templates, and not for drawn rules")
        with under("rule"):
            self._check_productions(dict.fromkeys(self._starts, 1), symbols)
        used = _reachable(self._starts, symbols)
        for name in used:
            with under(f"grammar.{name}"):
                self._check_productions(symbols[name], symbols)
        if taken := symbols.keys() & set(_PARAMETERS):
            raise ZendoError(f"grammar: {min(taken)} is a parameter, so it cannot be a symbol")
        if unused := keys.grammar.keys() - set(used):
            raise ZendoError(f"grammar: no rule leads to the symbol {quoted(min(unused))}")
        for _ in range(MAX_SYMBOLS):  # a symbol drops out once a production of it needs none left
            left = set(used)
            used = [name for name in used if _always_needs(symbols[name], left)]
        if used:
            raise ZendoError(f"grammar.{used[-1]}: each of its productions goes on for ever")

    def _check_productions(self, weights: Mapping[str, int], symbols: Grammar) -> None:
        if not weights:
            raise ZendoError("there is nothing to draw")
        for production, weight in weights.items():
            fields = FIELD.findall(production)
            names = {name for name, _ in fields}
            if weight < 1:
                raise ZendoError(f"the weight of {quoted(production, 200)} must be 1 or more")
            if unknown := names - {*symbols, *_PARAMETERS}:
                expected = one_of([*symbols, *_PARAMETERS])
                raise ZendoError(f"unknown symbol {quoted(min(unknown))}; expected {expected}")
            if any(name in TEST_PARAMETERS and not piece for name, piece in fields):
                raise ZendoError(f"a test of {quoted(production, 200)} lacks its piece: {{A:x0}}")
            if len(names & set(_PARAMETERS)) > len(self._world.vocabulary.attributes):
                raise ZendoError(
                    f"{quoted(production, 200)} has more parameters than the game has attributes"
                )


def form_of(rule: str) -> str:
    """A rule's standard text without its attributes and values, which rules of one form share."""
    return _SUBJECT.sub(lambda found: f"?{found[1] or found[2] or ''}", rule)


def _reachable(starts: tuple[str, ...], symbols: Grammar) -> list[str]:
    found: list[str] = []
    productions = list(starts)
    for production in productions:
        for name, _ in FIELD.findall(production):
            if name in symbols and name not in found:
                found.append(name)
                productions += symbols[name]
    return found


def _always_needs(productions: Mapping[str, int], symbols: set[str]) -> bool:
    return all(symbols & dict(FIELD.findall(each)).keys() for each in productions)


def _choices(parameter: str, vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """Each attribute that a parameter can be about, with a test's value."""
    if parameter in TEST_PARAMETERS:
        return [(attribute, value) for value, attribute in vocabulary.attribute_of.items()]
    return [(attribute, "") for attribute in vocabulary.attributes]


def _tidy(node: Any, vocabulary: Vocabulary) -> Any:
    """One wording for many: `not` goes into a test, and `and` and `or` list tests in order."""
    match node:
        case tree.Connective("not", (tree.ValueTest("=") as test,)):
            others = [each for each in vocabulary.attributes[test.attribute] if each != test.value]
            if len(others) == 1:
                return dataclasses.replace(test, value=others[0])
            return dataclasses.replace(test, op="!=")
        case tree.Connective(op, operands):
            parts = [_tidy(operand, vocabulary) for operand in operands]
            if op in ("and", "or"):
                parts = [each for part in parts for each in _operands(op, part)]
                parts.sort(key=lambda part: _place(part, vocabulary))
            return tree.Connective(op, tuple(parts))
        case tree.Quantifier() | tree.Count():
            return dataclasses.replace(node, body=_tidy(node.body, vocabulary))
        case tree.Comparison(op, left, right):
            return tree.Comparison(op, _tidy(left, vocabulary), _tidy(right, vocabulary))
        case tree.Parity(op, number):
            return tree.Parity(op, _tidy(number, vocabulary))
    return node


def _operands(op: str, formula: tree.Formula) -> tuple[tree.Formula, ...]:
    if isinstance(formula, tree.Connective) and formula.op == op:
        return formula.operands
    return (formula,)


def _place(operand: tree.Formula, vocabulary: Vocabulary) -> tuple[Any, ...]:
    """Operands go by their tests, and those with none keep their order, at the end."""
    tests = _tests_of(operand, vocabulary)
    return not tests, tests


def _tests_of(formula: tree.Formula, vocabulary: Vocabulary) -> list[tuple[str, int, bool]]:
    return [
        (node.variable, vocabulary.values.index(node.value), node.op == "!=")
        for node in tree.walk(formula)
        if isinstance(node, tree.ValueTest)
    ]
