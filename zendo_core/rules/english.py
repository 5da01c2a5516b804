"""A rule in plain English. Brackets stay wherever a sentence could be read two ways."""

import dataclasses

from zendo_core.rules import tree
from zendo_core.rules.tree import Connective, Formula, Quantifier, Relation, ValueTest

_AMOUNTS = {
    "=": "exactly",
    "!=": "not exactly",
    "<": "fewer than",
    "<=": "at most",
    ">": "more than",
    ">=": "at least",
}
_COMPARED = {**_AMOUNTS, "=": "equal to", "!=": "different from", "<": "less than"}
_RELATIONS = {
    "=": "is the same piece as",
    "!=": "is not the same piece as",
    "larger": "is larger than",
    "left_of": "is left of",
    "touching": "touches",
}
_JOINTS = (" and ", " or ", " then ", ", ", " that ")


def describe(formula: Formula) -> str:
    match formula:
        case tree.Constant(value):
            return "always" if value else "never"
        case _ if idiom := _idiom(formula):
            return idiom
        case Connective("not", (operand,)) if idiom := _idiom(operand):
            return f"it is not so that {idiom}"
        case Connective("not", (Quantifier("exists", variable, body),)):
            return _quantified("no", variable, body)
        case Connective("not", (tree.AttributeMatch("=", attribute, left, right),)):
            return describe(tree.AttributeMatch("!=", attribute, left, right))
        case Connective("not", (operand,)):
            return f"it is not so that {_operand(operand)}"
        case Connective("implies", (premise, conclusion)):
            return f"if {_operand(premise)} then {_operand(conclusion)}"
        case Connective(op, operands):
            return f" {op} ".join(map(_operand, operands))
        case Quantifier(op, variable, body):
            return _quantified("some" if op == "exists" else "every", variable, body)
        case tree.Comparison():
            return _comparison(formula)
        case tree.Parity(op, number):
            return f"{_number(number)} is {op}"
        case ValueTest(variable=variable):
            return f"{variable} is {_quality(formula, variable)}"
        case tree.AttributeMatch(op, attribute, left, right):
            verb = "have the same" if op == "=" else "differ in"
            return f"{left} and {right} {verb} {attribute}"
        case Relation(op, left, right):
            return f"{left} {_RELATIONS[op]} {right}"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def _idiom(formula: Formula) -> str | None:
    """Common ways to relate pieces, said without variables where that is exact."""
    match formula:
        case Connective("not", (Quantifier("exists", z, Relation("left_of", a, b)),)) if (
            a != b and z in (a, b)
        ):
            return f"{b} is leftmost" if z == a else f"{a} is rightmost"
        case tree.Comparison(op, tree.Count(z, Relation("touching", a, b)), int(n)) if z == b != a:
            return f"{a} touches {_AMOUNTS[op]} {n} piece{'' if n == 1 else 's'}"
        case Quantifier("exists", a, Quantifier("exists", b, Connective("and", parts))) if a != b:
            return _pair(a, b, parts)
    return None


def _pair(a: str, b: str, parts: tuple[Formula, ...]) -> str | None:
    """'a red piece touches a block', for two pieces with a value each at most, and one relation."""
    nouns, links = {a: "piece", b: "piece"}, []
    for part in parts:
        if isinstance(part, ValueTest) and part.op == "=" and nouns.get(part.variable) == "piece":
            nouns[part.variable] = part.value.lower() + " piece" * (not part.is_noun)
        else:
            links.append(part)
    first, second = map(with_article, nouns.values())
    match links:
        case [Relation("larger" | "left_of" | "touching" as op, x, y)] if (x, y) == (a, b):
            return f"{first} {_RELATIONS[op]} {second}"
        case [Relation(op, x, y), tree.AttributeMatch("=", attribute, z, w)] if (x, y) == (
            z,
            w,
        ) == (a, b) and op in ("!=", "touching"):
            other = f"another {nouns[b]}" if nouns[a] == nouns[b] else f"another piece, {second}"
            other = other if op == "!=" else f"{second} that it touches"
            return f"{first} has the same {attribute} as {other}"
    return None


def _operand(formula: Formula) -> str:
    text = describe(formula)
    match formula:
        case Connective("not", (tree.AttributeMatch("="),)):
            return text
        case Connective() | Quantifier() if any(joint in text for joint in _JOINTS):
            return f"({text})"
    return text


def _quality(formula: Formula, variable: str, plural: bool = False) -> str | None:
    """'red and a block', if the formula does no more than test this piece's values."""
    match formula:
        case ValueTest(op, _, subject, value, is_noun) if subject == variable:
            word = value.lower()
            if is_noun:
                word = f"{word}s" if plural else with_article(word)
            return word if op == "=" else f"not {word}"
        case Connective("not", (ValueTest("=") as test,)):
            return _quality(dataclasses.replace(test, op="!="), variable, plural)
        case Connective("and" | "or" as op, operands):
            parts = [_quality(operand, variable, plural) for operand in operands]
            if all(parts):
                return f" {op} ".join(
                    f"({part})" if isinstance(operand, Connective) else str(part)
                    for operand, part in zip(operands, parts, strict=True)
                )
    return None


def _quantified(amount: str, variable: str, body: Formula) -> str:
    if quality := _quality(body, variable):
        return f"{amount} piece is {quality}"
    if amount == "no":
        return f"there is no piece {variable} such that {describe(body)}"
    match body:
        case Quantifier(op, inner, core) if (op == "exists") == (amount == "some"):
            lead = "some" if amount == "some" else "all"
            return f"for {lead} pieces {variable} and {inner}, {describe(core)}"
    return f"for {amount} piece {variable}, {describe(body)}"


def _comparison(comparison: tree.Comparison) -> str:
    amount = f"{_AMOUNTS[comparison.op]} {comparison.right}"
    match comparison.left, comparison.right:
        case tree.Count(variable, body), int(n) if quality := _quality(body, variable, n != 1):
            return f"{amount} {'piece is' if n == 1 else 'pieces are'} {quality}"
        case tree.Count(x, a), tree.Count(y, b) if comparison.op in ("=", ">"):
            if (first := _quality(a, x, True)) and (second := _quality(b, y, True)):
                more, than = ("as many", "as") if comparison.op == "=" else ("more", "than")
                return f"{more} pieces are {first} {than} are {second}"
        case tree.Distinct(attribute), int(n):
            return f"the scene has {amount} {attribute}{'' if n == 1 else 's'}"
    return f"{_number(comparison.left)} is {_COMPARED[comparison.op]} {_number(comparison.right)}"


def _number(number: tree.Number) -> str:
    match number:
        case tree.Count(_, tree.Constant(True)):
            return "the number of pieces"
        case tree.Count(variable, body):
            if quality := _quality(body, variable, plural=True):
                return f"the number of pieces that are {quality}"
            return f"the number of pieces {variable} for which ({describe(body)})"
        case tree.Distinct(attribute):
            return f"the number of different {attribute}s"
    return str(number)
