"""Translate a Python rule about cards into the language of `eleusis`. The code is never run.

Its syntax tree is walked once. A truth value becomes a formula, and any other value a small table
over the cards' attributes. What loops, or needs more of the line than its last card, is refused.
"""

import ast
import functools
import itertools
import operator
from typing import NamedTuple

from zendo_core import Rule

_DOMAINS = {
    "rank": range(1, 14),
    "suit": ("clubs", "diamonds", "hearts", "spades"),
    "color": ("red", "black"),
    "length": range(1, 31),
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mod: operator.mod,
    ast.FloorDiv: operator.floordiv,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda member, group: member in group,
    ast.NotIn: lambda member, group: member not in group,
}
_SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
_SIGNS |= {">": operator.gt, ">=": operator.ge}
_LONGEST = 4000
"""In characters, of the code and of any formula made on the way."""


class Formula(str):
    """A truth value that depends on the cards."""


class Card(NamedTuple):
    place: str


class Table(NamedTuple):
    """A value for each combination of at most two variables, such as ("rank", "card")."""

    variables: tuple
    values: dict


_LINE = object()


def _variable(attribute, place):
    return Table(((attribute, place),), {(value,): value for value in _DOMAINS[attribute]})


@functools.cache
def translate(code, world):
    """The rule that the code states once a line has begun, or None if we cannot say it."""
    if len(code) > _LONGEST:
        return None
    try:
        formula = _block(ast.parse(code).body, {"card": Card("card"), "mainline": _LINE})
        return Rule.parse(formula, world).text
    except (SyntaxError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        return None


def _block(statements, names):
    match statements:
        case [ast.Return(value), *_] if value:
            return _truth(_value(value, names))
        case [ast.Assign([ast.Name(name)], value), *rest]:
            return _block(rest, names | {name: _value(value, names)})
        case [ast.If(test, then, otherwise), *rest]:
            branches = (lambda body=body: _block(body + rest, names) for body in (then, otherwise))
            return _choice(_truth(_value(test, names)), *branches)
        case [ast.Pass() | ast.Expr(ast.Constant()), *rest]:
            return _block(rest, names)
        case []:
            return Formula("false")
    raise ValueError


def _value(node, names):
    def value(child):
        return _value(child, names)

    match node:
        case ast.Constant(constant) if not isinstance(constant, bytes):
            return constant
        case ast.Name(name):
            return names[name]
        case ast.Tuple(members) | ast.List(members):
            return _combined(lambda *each: each, *map(value, members))
        case ast.Set(members):
            return _combined(lambda *each: frozenset(each), *map(value, members))
        case ast.Dict(keys, values):
            pairs = map(value, itertools.chain(*zip(keys, values, strict=True)))
            return _combined(lambda *each: dict(zip(each[::2], each[1::2], strict=True)), *pairs)
        case ast.Attribute(ast.Attribute(card, "suit"), "suit_name") if type(value(card)) is Card:
            return _variable("suit", value(card).place)
        case ast.Attribute(card, "rank" | "color" as name) if type(value(card)) is Card:
            return _variable(name, value(card).place)
        case ast.Subscript(line, index) if value(line) is _LINE and value(index) == -1:
            return Card("previous")
        case ast.Subscript(group, index):
            return _combined(operator.getitem, value(group), value(index))
        case ast.Call(ast.Name("len"), [line], []) if value(line) is _LINE:
            return _variable("length", "line")
        case ast.Call(ast.Name("abs"), [number], []):
            return _combined(abs, value(number))
        case ast.Call(ast.Attribute(group, "index"), [member], []):
            return _combined(tuple.index, value(group), value(member))
        case ast.UnaryOp(ast.USub(), number):
            return _combined(operator.neg, value(number))
        case ast.UnaryOp(ast.Not(), operand):
            return _not(_truth(value(operand)))
        case ast.BinOp(left, op, right):
            return _combined(_OPERATORS[type(op)], *(_number(value(x)) for x in (left, right)))
        case ast.BoolOp(op, operands):
            word = "and" if isinstance(op, ast.And) else "or"
            return _joined(word, (_truth(value(each)) for each in operands))
        case ast.IfExp(test, then, otherwise):
            branches = (lambda own=own: _boolean(value(own)) for own in (then, otherwise))
            return _choice(_truth(value(test)), *branches)
        case ast.Compare(first, ops, others):
            sides = itertools.pairwise(map(value, [first, *others]))
            return _joined("and", (_compared(op, *own) for op, own in zip(ops, sides, strict=True)))
    raise ValueError


def _compared(op, left, right):
    if not isinstance(left, Formula) and not isinstance(right, Formula):
        return _truth(_combined(_OPERATORS[type(op)], left, right))
    same = Formula(f"(iff {_boolean(left)} {_boolean(right)})")
    return {ast.Eq: same, ast.NotEq: _not(same)}[type(op)]


def _combined(function, *operands):
    """One of our own functions, over constants and tables."""
    if any(each is _LINE or isinstance(each, Formula | Card) for each in operands):
        raise ValueError
    tables = [each for each in operands if isinstance(each, Table)]
    variables = tuple(sorted({variable for table in tables for variable in table.variables}))
    if len(variables) > 2:
        raise ValueError

    def at(operand, point):
        if not isinstance(operand, Table):
            return operand
        return operand.values[tuple(point[variables.index(own)] for own in operand.variables)]

    points = itertools.product(*(_DOMAINS[attribute] for attribute, _ in variables))
    values = {point: function(*(at(each, point) for each in operands)) for point in points}
    return Table(variables, values) if variables else values[()]


def _number(value):
    """Arithmetic on anything else could build a text or a list of any length."""
    values = value.values.values() if isinstance(value, Table) else [value]
    if not all(isinstance(each, int) for each in values):
        raise ValueError
    return value


def _boolean(value):
    if not isinstance(value, Formula | bool):
        raise ValueError
    return _truth(value)


def _truth(value):
    if isinstance(value, Formula):
        return value
    if not isinstance(value, Table):
        return Formula("true" if value else "false")
    holds = {point for point, each in value.values.items() if each}
    if len(holds) in (0, len(value.values)):
        return _truth(bool(holds))
    if len(value.variables) == 1:
        return _among(value.variables[0], {each for (each,) in holds})
    first, second = value.variables
    for sign, function in _SIGNS.items() if first[0] == second[0] else ():
        if holds == {point for point in value.values if function(*point)}:
            return Formula(f"({sign} ({' '.join(first)}) ({' '.join(second)}))")
    cases = {}
    for each in _DOMAINS[first[0]]:
        cases.setdefault(frozenset(b for a, b in holds if a == each), set()).add(each)
    pairs = ([_among(first, ours), _among(second, theirs)] for theirs, ours in cases.items())
    return _joined("or", (_joined("and", pair) for pair in pairs))


def _among(variable, members):
    """That a variable has one of these values. No rule may speak of the line's length."""
    domain = set(_DOMAINS[variable[0]])
    if members in (set(), domain):
        return _truth(bool(members))
    term = f"({' '.join(variable)})"
    ways = [
        _joined("or", (f"(= {term} {each})" for each in sorted(members))),
        _joined("and", (f"(!= {term} {each})" for each in sorted(domain - members))),
    ]
    if variable[0] == "rank":
        low, high = min(members), max(members)
        limits = [f"(>= {term} {low})"] * (low > 1) + [f"(<= {term} {high})"] * (high < 13)
        ways += [_joined("and", limits)] * (members == set(range(low, high + 1)))
        ways += [f"(odd {term})"] * (members == set(range(1, 14, 2)))
        ways += [f"(even {term})"] * (members == set(range(2, 14, 2)))
    return Formula(min(ways, key=len))


def _choice(test, then, otherwise):
    """The branches are functions, so that one which cannot be reached is not translated."""
    if test in ("true", "false"):
        return then() if test == "true" else otherwise()
    return _joined(
        "or", [_joined("and", [test, then()]), _joined("and", [_not(test), otherwise()])]
    )


def _not(formula):
    return Formula({"true": "false", "false": "true"}.get(formula, f"(not {formula})"))


def _joined(word, formulas):
    neutral, deciding = ("true", "false") if word == "and" else ("false", "true")
    parts = []
    for formula in formulas:
        if formula == deciding:
            return Formula(deciding)
        parts += [formula] * (formula != neutral)
    text = f"({word} {' '.join(parts)})" if len(parts) > 1 else next(iter(parts), neutral)
    if len(text) > _LONGEST:
        raise ValueError
    return Formula(text)
