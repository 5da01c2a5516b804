"""Rule text to tree, with errors that point at a column and say what was expected."""

import re
from typing import NamedTuple, NoReturn

from zendo_core.errors import RuleError, one_of, quoted
from zendo_core.kernels import layout
from zendo_core.rules import tree
from zendo_core.scenes import Scene, Setting

MAX_CHARACTERS = 8192
MAX_NODES = 96
MAX_BINDERS = layout.MAX_BINDERS
MAX_NUMBER = 99

COMPARISONS = ("=", "!=", "<", "<=", ">", ">=")
_OPERATORS = (
    *("not", "and", "or", "implies", "exists", "forall"),
    *COMPARISONS,
    *("even", "odd", "larger"),
    *tree.POSITIONAL,
)
_WITHOUT_LARGER = tuple(op for op in _OPERATORS if op != "larger")
KEYWORDS = frozenset([*_OPERATORS, "true", "false", "count", "distinct"])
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


class _Parser:
    def __init__(self, text: str, world: Setting | None) -> None:
        self.text, self.world = text, world
        self.vocabulary = vocabulary = (world or Scene).vocabulary
        self.attributes = vocabulary.attributes
        self.operators = _OPERATORS if vocabulary.larger else _WITHOUT_LARGER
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
        if op in tree.POSITIONAL and self.world and not self.world.ordered:
            self.fail(f"{op} needs a row of pieces, and the {self.world.name} world has no order")
        self.take()
        match op:
            case "not":
                return tree.Connective(op, (self.formula(),))
            case "and" | "or" | "implies":
                operands = [self.formula(), self.formula()]
                while op != "implies" and self.peek() not in (")", _END):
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
                first = next(iter(self.attributes))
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
            self.expected(one_of([*self.attributes, "count", "distinct"]))
        attribute = _Attribute(self.take(), self.variable())
        self.close()
        return attribute

    def at_number(self) -> bool:
        if self.peek() == "(":
            return self.peek(1) in ("count", "distinct")
        return self.peek().isascii() and self.peek().isdigit()

    def number(self) -> tree.Number:
        if not self.at_number():
            self.expected(f"a number: 0 to {MAX_NUMBER}, (count VARIABLE ...) or (distinct ...)")
        if self.peek() != "(":
            if len(self.peek().lstrip("0")) > len(str(MAX_NUMBER)):
                self.expected(f"a number from 0 to {MAX_NUMBER}")
            return int(self.take().lstrip("0") or "0")
        self.count_node()
        self.take()
        number: tree.Number
        if self.take() == "count":
            number = tree.Count(*self.binding())
        elif self.peek() in self.attributes:
            number = tree.Distinct(self.take())
        else:
            self.expected(one_of(self.attributes))
        self.close()
        return number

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
        return is_value or word in KEYWORDS or word in self.attributes

    def variable(self) -> str:
        if self.peek() in self.scope:
            return self.take()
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
