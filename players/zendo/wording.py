"""One way to word a rule, so that a student need not memorise the order of each rule's parts."""

import dataclasses
import functools
from typing import Any

from zendo_core import Rule
from zendo_core.rules import tree

_SYMMETRIC = ("and", "or", "iff", "=", "!=", "touching")


@functools.lru_cache(maxsize=1 << 15)
def fixed_wording(rule: Rule) -> str:
    """The rule's text, with all that could change places in one order."""
    return str(_ordered(rule.formula))


def _ordered(node: Any) -> Any:
    match node:
        case tree.Quantifier(op, outer, tree.Quantifier(inner_op, inner, body)) if op == inner_op:
            swapped = _renamed(body, {outer: inner, inner: outer})
            first = min(_ordered(body), _ordered(swapped), key=str)
            return tree.Quantifier(op, outer, tree.Quantifier(op, inner, first))
        case tree.Quantifier() | tree.Count():
            return dataclasses.replace(node, body=_ordered(node.body))
        case tree.Parity(op, number):
            return tree.Parity(op, _ordered(number))
        case tree.Connective(op, operands):
            return tree.Connective(op, _sorted(op, operands))
        case tree.Comparison() | tree.AttributeMatch() | tree.Relation():
            left, right = _sorted(node.op, (node.left, node.right))
            return dataclasses.replace(node, left=left, right=right)
    return node


def _sorted(op: str, operands: tuple[Any, ...]) -> tuple[Any, ...]:
    ordered = map(_ordered, operands)
    return tuple(sorted(ordered, key=_rank) if op in _SYMMETRIC else ordered)


def _rank(node: Any) -> tuple[Any, ...]:
    """Numerals come last, and the rest in the order of the values that they test."""
    tests = (each for each in tree.parts(node) if isinstance(each, tree.ValueTest))
    values = [(test.variable, test.attribute, test.value) for test in tests]
    return isinstance(node, int), values, str(node)


def _renamed(node: Any, names: dict[str, str]) -> Any:
    if isinstance(node, tuple):
        return tuple(_renamed(each, names) for each in node)
    if not dataclasses.is_dataclass(node) or isinstance(node, type):
        return node
    fields = {each.name: getattr(node, each.name) for each in dataclasses.fields(node)}
    variables = fields.keys() & {"variable", "left", "right"}
    fields |= {key: names.get(fields[key], fields[key]) for key in variables}
    return type(node)(**{key: _renamed(value, names) for key, value in fields.items()})
