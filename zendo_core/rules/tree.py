"""A rule's syntax tree. `str` of any node is its standard text."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from zendo_core.kernels.layout import MAX_PLACES


@dataclass(frozen=True, slots=True)
class Constant:
    value: bool

    def __str__(self) -> str:
        return "true" if self.value else "false"


@dataclass(frozen=True, slots=True)
class Connective:
    """`not`, `and`, `or`, `implies` or `iff`."""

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


@dataclass(frozen=True, slots=True)
class Value:
    """A piece's numeric attribute, which is no node."""

    attribute: str
    variable: str
    is_bare: bool = False
    """Whether the piece is a mere number, so that its name means this value."""

    def __str__(self) -> str:
        return self.variable if self.is_bare else f"({self.attribute} {self.variable})"


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """`+`, `-`, `*`, `mod` or `abs`."""

    op: str
    operands: tuple[Number, ...]

    def __str__(self) -> str:
        return f"({self.op} {' '.join(map(str, self.operands))})"


Formula = (
    Constant | Connective | Quantifier | Comparison | Parity | ValueTest | AttributeMatch | Relation
)
Number = int | Count | Distinct | Value | Arithmetic

POSITIONAL = ("left_of", "touching")


def parts(node: Formula | Number) -> Iterator[Formula | Number]:
    """The node and all that is in it, outermost first."""
    yield node
    match node:
        case Connective(_, operands) | Arithmetic(_, operands):
            for operand in operands:
                yield from parts(operand)
        case Quantifier(body=inner) | Count(body=inner) | Parity(number=inner):
            yield from parts(inner)
        case Comparison(_, left, right):
            yield from parts(left)
            yield from parts(right)


def walk(node: Formula | Number) -> Iterator[Formula | Number]:
    """Every node, outermost first. A numeral or a `Value` is no node."""
    return (part for part in parts(node) if not isinstance(part, int | Value))


def magnitude(number: Number, ranges: Mapping[str, range]) -> int:
    """How far from 0 a term, or any term within it, can be."""
    low, high = _bounds(number, ranges)
    operands = number.operands if isinstance(number, Arithmetic) else ()
    return max(-low, high, *(magnitude(operand, ranges) for operand in operands))


def _bounds(number: Number, ranges: Mapping[str, range]) -> tuple[int, int]:
    """Two numbers that a term lies between in any scene, given each numeric attribute's range."""
    if isinstance(number, int):
        return number, number
    if isinstance(number, Value):
        return ranges[number.attribute][0], ranges[number.attribute][-1]
    if not isinstance(number, Arithmetic):
        return 0, MAX_PLACES
    low, high = _bounds(number.operands[0], ranges)
    if number.op == "abs":
        return max(0, low, -high), max(-low, high)
    other_low, other_high = _bounds(number.operands[1], ranges)
    match number.op:
        case "+":
            return low + other_low, high + other_high
        case "-":
            return low - other_high, high - other_low
        case "mod":
            return 0, other_high - 1
    corners = low * other_low, low * other_high, high * other_low, high * other_high
    return min(corners), max(corners)
