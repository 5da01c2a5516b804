"""Rule text to tree, with errors that point at a column and say what was expected."""

import functools
import re
from collections.abc import Collection
from typing import NamedTuple, NoReturn

from zendo_core.errors import RuleError, one_of, quoted
from zendo_core.kernels import layout
from zendo_core.rules import tree
from zendo_core.scenes import ARITHMETIC, NUMERAL, Scene, Setting, Vocabulary

MAX_CHARACTERS = 8192
MAX_NODES = 96
MAX_BINDERS = layout.MAX_BINDERS
MAX_NUMBER = 99
"""The largest numeral, in a game that has no arithmetic."""
MAX_TERM = 2**63 - 1
"""No term may be able to pass this, on either side of 0."""

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_OPERATORS = (
    *("not", "and", "or", "implies", "exists", "forall"),
    *COMPARISONS,
    *("even", "odd", "larger"),
    *tree.POSITIONAL,
)
KEYWORDS = frozenset([*_OPERATORS, "true", "false", "count", "distinct"])
"""Those of every game. Its own `operators` are keywords too."""
OPTIONAL = (*ARITHMETIC, "iff")
"""The operators that a game may add."""
_TOKEN = re.compile(r"[()]|[!<>=]+|[^\s()!<>=]+")
_END = ""


class LimitError(RuleError):
    """A rule that is too long, or nested too deeply."""


class _Attribute(NamedTuple):
    """`(ATTR VAR)`, which is no node of its own."""

    name: str
    variable: str


def parse(text: str, world: Setting | None = None) -> tree.Formula:
    """The rule's tree, in a world's words and operators; with none, in any standard world's."""
    if not isinstance(text, str):
        raise RuleError(f"a rule is text, not {quoted(text)}")
    if len(text) > MAX_CHARACTERS:
        raise LimitError(f"a rule has at most {MAX_CHARACTERS:,} characters, not {len(text):,}")
    parser = _Parser(text, world)
    formula = parser.formula()
    if parser.peek() != _END:
        parser.expected("the end of the rule")
    return formula


@functools.cache
def _words_of(vocabulary: Vocabulary, has_no_row: bool) -> tuple[Collection[str], ...]:
    """The words that can follow the bracket of a formula, those of a number, and all keywords."""
    missing = [*(() if vocabulary.larger else ["larger"]), *tree.POSITIONAL * has_no_row]
    of_formulas = [op for op in _OPERATORS if op not in missing]
    if "iff" in vocabulary.operators:
        of_formulas.insert(of_formulas.index("implies") + 1, "iff")
    arithmetic = [op for op in ARITHMETIC if op in vocabulary.operators]
    of_numbers = [*vocabulary.numbers, *arithmetic, "count", "distinct"]
    return of_formulas, of_numbers, KEYWORDS.union(vocabulary.operators, vocabulary.names)


class _Parser:
    def __init__(self, text: str, world: Setting | None) -> None:
        self.text, self.world = text, world
        self.vocabulary = vocabulary = (world or Scene).vocabulary
        self.attributes = vocabulary.attributes
        self.places = world.places if world else ()
        has_no_row = bool(self.places) and world is not None and not world.positional
        self.operators, self.number_words, self.reserved = _words_of(vocabulary, has_no_row)
        self.tokens = [*map(str.lower, _TOKEN.findall(text)), _END, _END]
        if "colour" in self.tokens:
            self.tokens = list(map(vocabulary.respelled, self.tokens))
        self.position = 0
        self.nodes = 0
        self.scope: list[str] = []

    def formula(self) -> tree.Formula:
        if self.peek() in ("true", "false"):
            self.count_node()
            return tree.Constant(self.take() == "true")
        if self.peek() != "(":
            self.expected('a formula: "(", true or false')
        self.count_node()
        self.take()
        formula = self.form()
        self.close()
        return formula

    def form(self) -> tree.Formula:
        op = self.peek()
        if op not in self.operators:
            self.expected(one_of(self.operators))
        if op in tree.POSITIONAL and self.world and not self.world.positional:
            self.fail(f"{op} needs a row of pieces, and the {self.world.name} world has no order")
        self.take()
        match op:
            case "not":
                return tree.Connective(op, (self.formula(),))
            case "and" | "or" | "implies" | "iff":
                operands = [self.formula(), self.formula()]
                while op in ("and", "or") and self.peek() not in (")", _END):
                    operands.append(self.formula())
                return tree.Connective(op, tuple(operands))
            case "exists" | "forall":
                return tree.Quantifier(op, *self.binding())
            case "even" | "odd":
                return tree.Parity(op, self.number())
            case "=" | "!=" if not self.at_number():
                return self.equality(op)
            case "larger" | "left_of" | "touching":
                return tree.Relation(op, self.variable(), self.variable())
        return tree.Comparison(op, self.number(), self.number())

    def equality(self, op: str) -> tree.Formula:
        if owner := self.vocabulary.attribute_of.get(self.peek().upper()):
            value = self.take().upper()
            return self.value_test(op, self.attribute(owner), value)
        if self.peek() != "(":
            if not self.peek().isidentifier():
                first = next(iter(self.vocabulary.fields))
                self.expected(f"a number, a variable, a value or an attribute such as ({first} x)")
            return tree.Relation(op, self.variable(), self.variable())
        left = self.attribute()
        if self.peek() == "(":
            return tree.AttributeMatch(op, *left, self.attribute(left.name).variable)
        if self.peek().upper() not in self.attributes[left.name]:
            self.expected(one_of([*self.attributes[left.name], f"({left.name} VARIABLE)"]))
        return self.value_test(op, left, self.take().upper())

    def value_test(self, op: str, subject: _Attribute, value: str) -> tree.ValueTest:
        is_noun = subject.name == self.vocabulary.noun
        return tree.ValueTest(op, subject.name, subject.variable, value, is_noun)

    def attribute(self, required: str | None = None) -> _Attribute:
        if self.peek() != "(":
            self.expected(f"({required} VARIABLE)")
        self.take()
        if required and self.peek() != required:
            self.expected(f"{required}, as on the other side")
        if self.peek() not in self.attributes:
            self.expected(one_of([*self.attributes, *self.number_words]))
        attribute = _Attribute(self.take(), self.variable())
        self.close()
        return attribute

    def at_number(self) -> bool:
        word = self.peek()
        if word == "(":
            return self.peek(1) in self.number_words
        if not self.vocabulary.is_numeric:
            return word.isascii() and word.isdigit()
        is_name = bool(self.vocabulary.bare) and word.isidentifier() and not self.is_reserved(word)
        return is_name or bool(NUMERAL.fullmatch(word))

    def number(self) -> tree.Number:
        if not self.at_number():
            self.expected(f"a number: {self.kinds_of_number()}")
        vocabulary = self.vocabulary
        if self.peek() != "(":
            if vocabulary.bare and self.peek().isidentifier():
                return tree.Value(vocabulary.bare, self.variable(), True)
            return self.numeral()
        start = self.position
        if self.peek(1) not in vocabulary.numbers:
            self.count_node()
        self.take()
        number = self.term(self.take())
        self.close()
        if vocabulary.is_numeric and tree.magnitude(number, vocabulary.numbers) > MAX_TERM:
            self.position = start
            self.fail(f"this term could overflow: the limit is {MAX_TERM:,}", LimitError)
        return number

    def term(self, word: str) -> tree.Number:
        match word:
            case "count":
                return tree.Count(*self.binding())
            case "distinct":
                if self.peek() not in self.vocabulary.names:
                    self.expected(one_of(self.vocabulary.names))
                return tree.Distinct(self.take())
            case _ if word in self.vocabulary.numbers:
                return tree.Value(word, self.variable(), bool(self.vocabulary.bare))
            case "abs":
                return tree.Arithmetic(word, (self.number(),))
            case "mod":
                dividend = self.number()
                if not NUMERAL.fullmatch(self.peek()) or float(self.peek()) < 1:
                    self.expected("a numeral of 1 or more to divide by")
                return tree.Arithmetic(word, (dividend, self.numeral()))
        return tree.Arithmetic(word, (self.number(), self.number()))

    def numeral(self) -> int:
        is_numeric = self.vocabulary.is_numeric
        largest = MAX_TERM if is_numeric else MAX_NUMBER
        digits = self.peek().lstrip("+-0") or "0"
        if len(digits) > len(str(largest)) or int(digits) > largest:
            self.expected(f"a number from {-largest if is_numeric else 0:,} to {largest:,}")
        return -int(digits) if self.take().startswith("-") else int(digits)

    def kinds_of_number(self) -> str:
        if not self.vocabulary.is_numeric:
            return f"0 to {MAX_NUMBER}, (count VARIABLE ...) or (distinct ...)"
        names = dict.fromkeys([*self.places, *self.scope] if self.vocabulary.bare else ())
        return one_of(["an integer", *names, *(f"({word} ...)" for word in self.number_words)])

    def binding(self) -> tuple[str, tree.Formula]:
        if len(self.scope) == MAX_BINDERS:
            self.position -= 1
            self.fail(f"exists, forall and count nest at most {MAX_BINDERS} deep", LimitError)
        if not self.peek().isidentifier() or self.is_reserved(self.peek()):
            self.expected("a variable name that is no keyword or value")
        self.scope.append(self.take())
        body = self.formula()
        return self.scope.pop(), body

    def is_reserved(self, word: str) -> bool:
        is_value = word.isascii() and word.upper() in self.vocabulary.attribute_of
        return is_value or word in self.reserved

    def variable(self) -> str:
        if self.peek() in self.scope or self.peek() in self.places:
            return self.take()
        if self.places:
            self.expected(one_of(dict.fromkeys([*self.places, *self.scope])))
        if not self.scope:
            self.expected("a variable that exists, forall or count has bound")
        self.expected(f"the variable {one_of(dict.fromkeys(self.scope))}")

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.position + ahead]

    def take(self) -> str:
        self.position += 1
        return self.tokens[self.position - 1]

    def close(self) -> None:
        if self.peek() != ")":
            self.expected('")"')
        self.take()

    def count_node(self) -> None:
        self.nodes += 1
        if self.nodes > MAX_NODES:
            self.fail(f"a rule has at most {MAX_NODES} nodes", LimitError)

    def expected(self, what: str) -> NoReturn:
        word = self.spelling()
        self.fail(f"expected {what}; found {quoted(word[0]) if word else 'the end of the rule'}")

    def fail(self, cause: str, kind: type[RuleError] = RuleError) -> NoReturn:
        word = self.spelling()
        raise kind(cause, self.text, word.start() if word else len(self.text))

    def spelling(self) -> re.Match[str] | None:
        """The current token as it was typed; None at the end."""
        typed = list(_TOKEN.finditer(self.text))
        return typed[self.position] if self.position < len(typed) else None
