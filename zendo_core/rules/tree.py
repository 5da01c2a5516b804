"""A rule's syntax tree. `str` of any node is its standard text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Constant:
    value: bool

    def __str__(self) -> str:
        return "true" if self.value else "false"


@dataclass(frozen=True, slots=True)
class Connective:
    """`not`, `and`, `or` or `implies`."""

    op: str
    operands: tuple[Formula, ...]

    def __str__(self) -> str:
        return f"({self.op} {' '.join(map(str, self.operands))})"


@dataclass(frozen=True, slots=True)
class Quantifier:
    """`exists` or `forall`."""

    op: str
    variable: str
    body: Formula

    def __str__(self) -> str:
        return f"({self.op} {self.variable} {self.body})"


@dataclass(frozen=True, slots=True)
class Comparison:
    op: str
    left: Number
    right: Number

    def __str__(self) -> str:
        return f"({self.op} {self.left} {self.right})"


@dataclass(frozen=True, slots=True)
class Parity:
    """`even` or `odd`."""

    op: str
    number: Number

    def __str__(self) -> str:
        return f"({self.op} {self.number})"


@dataclass(frozen=True, slots=True)
class ValueTest:
    """`=` or `!=` between a piece's attribute and a value."""

    op: str
    attribute: str
    variable: str
    value: str
    is_noun: bool = False
    """Whether English says "a block", and not "a red piece"."""

    def __str__(self) -> str:
        return f"({self.op} ({self.attribute} {self.variable}) {self.value})"


@dataclass(frozen=True, slots=True)
class AttributeMatch:
    """`=` or `!=` between one attribute of two pieces."""

    op: str
    attribute: str
    left: str
    right: str

    def __str__(self) -> str:
        return f"({self.op} ({self.attribute} {self.left}) ({self.attribute} {self.right}))"


@dataclass(frozen=True, slots=True)
class Relation:
    """`=`, `!=`, `larger`, `left_of` or `touching` between two pieces."""

    op: str
    left: str
    right: str

    def __str__(self) -> str:
        return f"({self.op} {self.left} {self.right})"


@dataclass(frozen=True, slots=True)
class Count:
    variable: str
    body: Formula

    def __str__(self) -> str:
        return f"(count {self.variable} {self.body})"


@dataclass(frozen=True, slots=True)
class Distinct:
    attribute: str

    def __str__(self) -> str:
        return f"(distinct {self.attribute})"


Formula = (
    Constant | Connective | Quantifier | Comparison | Parity | ValueTest | AttributeMatch | Relation
)
Number = int | Count | Distinct

POSITIONAL = ("left_of", "touching")


def walk(node: Formula | Number) -> Iterator[Formula | Count | Distinct]:
    """Every node, outermost first. A numeral is no node."""
    if isinstance(node, int):
        return
    yield node
    match node:
        case Connective(_, operands):
            for operand in operands:
                yield from walk(operand)
        case Quantifier(body=inner) | Count(body=inner) | Parity(number=inner):
            yield from walk(inner)
        case Comparison(_, left, right):
            yield from walk(left)
            yield from walk(right)
