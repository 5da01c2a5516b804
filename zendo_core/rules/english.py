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
_SIZED = {**_COMPARED, "=": "equal to", ">": "greater than"}
_SIGNS = {"+": "plus", "-": "minus", "*": "times"}
_JOINTS = (" and ", " or ", " then ", ", ", " that ", " when ")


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
        case Connective("iff", (left, right)):
            return f"{_operand(left)} exactly when {_operand(right)}"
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
        case tree.Parity(op, tree.Value(_, subject, True)) if subject == variable:
            return op
        case tree.Comparison(op, left, int(n)) if _subject(left) == variable:
            return _predicate(op, left, n, plural)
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


def _subject(number: tree.Number) -> str | None:
    """The piece that is a mere number, if this term is that number or a remainder of it."""
    if isinstance(number, tree.Arithmetic) and number.op == "mod":
        number = number.operands[0]
    return number.variable if isinstance(number, tree.Value) and number.is_bare else None


def _predicate(op: str, left: tree.Number, n: int, plural: bool = False) -> str | None:
    """'at least 3' or 'a multiple of 3': what a comparison with a numeral says of its subject."""
    match left:
        case tree.Arithmetic("mod", (_, divisor)) if n == 0 and op in ("=", "!="):
            multiple = f"multiples of {divisor}" if plural else f"a multiple of {divisor}"
            return multiple if op == "=" else f"not {multiple}"
        case tree.Value():
            return {"=": f"{n}", "!=": f"not {n}"}.get(op, f"{_SIZED[op]} {n}")
    return None


def _noun(body: Formula) -> str:
    is_bare = any(isinstance(part, tree.Value) and part.is_bare for part in tree.parts(body))
    return "number" if is_bare else "piece"


def _quantified(amount: str, variable: str, body: Formula) -> str:
    noun = _noun(body)
    if quality := _quality(body, variable):
        return f"{amount} {noun} is {quality}"
    if amount == "no":
        return f"there is no {noun} {variable} such that {describe(body)}"
    match body:
        case Quantifier(op, inner, core) if (op == "exists") == (amount == "some"):
            lead = "some" if amount == "some" else "all"
            return f"for {lead} {noun}s {variable} and {inner}, {describe(core)}"
    return f"for {amount} {noun} {variable}, {describe(body)}"


def _comparison(comparison: tree.Comparison) -> str:
    amount = f"{_AMOUNTS[comparison.op]} {comparison.right}"
    match comparison.left, comparison.right:
        case tree.Count(variable, body), int(n) if quality := _quality(body, variable, n != 1):
            return f"{amount} {_noun(body)}{' is' if n == 1 else 's are'} {quality}"
        case tree.Count(x, a), tree.Count(y, b) if comparison.op in ("=", ">"):
            if (first := _quality(a, x, True)) and (second := _quality(b, y, True)):
                more, than = ("as many", "as") if comparison.op == "=" else ("more", "than")
                return f"{more} {_noun(a)}s are {first} {than} are {second}"
        case tree.Distinct(attribute), int(n):
            return f"the scene has {amount} {attribute}{'' if n == 1 else 's'}"
        case (tree.Value() as whole, int(n)) | (tree.Arithmetic("mod", (whole, _)), int(n)) if (
            predicate := _predicate(comparison.op, comparison.left, n)
        ):
            return f"{_number(whole)} is {predicate}"
    words = _SIZED if isinstance(comparison.left, tree.Value | tree.Arithmetic) else _COMPARED
    return f"{_number(comparison.left)} is {words[comparison.op]} {_number(comparison.right)}"


def _number(number: tree.Number) -> str:
    match number:
        case tree.Count(_, tree.Constant(True)):
            return "the number of pieces"
        case tree.Count(variable, body):
            if quality := _quality(body, variable, plural=True):
                return f"the number of {_noun(body)}s that are {quality}"
            return f"the number of {_noun(body)}s {variable} for which ({describe(body)})"
        case tree.Distinct(attribute):
            return f"the number of different {attribute}s"
        case tree.Value(attribute, variable, False):
            return f"the {attribute} of {variable}"
        case tree.Arithmetic("abs", (tree.Arithmetic("-", (left, right)),)):
            return f"the distance from {_term(left)} to {_term(right)}"
        case tree.Arithmetic("abs", (inner,)):
            return f"the absolute value of {_term(inner)}"
        case tree.Arithmetic("mod", (dividend, divisor)):
            return f"the remainder of {_term(dividend)} divided by {divisor}"
        case tree.Arithmetic("+" | "*" as op, (tree.Arithmetic() as left, right)) if left.op == op:
            return f"{_number(left)} {_SIGNS[op]} {_term(right)}"
        case tree.Arithmetic(op, (left, right)):
            return f"{_term(left)} {_SIGNS[op]} {_term(right)}"
    return str(number)


def _term(number: tree.Number) -> str:
    """A number within a sum or a product."""
    is_plain = isinstance(number, int | tree.Value | tree.Distinct)
    return _number(number) if is_plain else f"({_number(number)})"
