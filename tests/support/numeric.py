"""Worlds with numbers and places: random rules, and their meaning in plain Python and in Z3.

It shares no code with zendo_core. A scene is a list of dictionaries, with the derived values too.
"""

import itertools
import operator
import re

import z3
from hypothesis import strategies as st

from support.plain import COMPARE
from zendo_core import GameDefinition

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "mod": operator.mod}
EVERY_OPERATOR = [*ARITHMETIC, "abs", "iff"]
_SOLVER = z3.SimpleSolver()


class Universe:
    """A game of one world, from the keys of its file."""

    def __init__(self, attributes, shape, **keys):
        self.places = shape.get("places", [])
        self.shape = shape
        self.operators = keys.get("operators", [])
        self.constants = keys.get("constants", range(11))
        spans = {name: own for name, own in attributes.items() if isinstance(own, dict)}
        self.numbers = {name: range(own["from"], own["to"] + 1) for name, own in spans.items()}
        fields = attributes | self.numbers
        self.words = {name: own for name, own in fields.items() if name not in spans}
        self.bare = next(iter(spans), None) if len(fields) == 1 else None
        combinations = itertools.product(*fields.values())
        self.pieces = [dict(zip(fields, each, strict=True)) for each in combinations]
        for name, table in keys.get("derived", {}).items():
            self.words[name] = [word for word in table if word != "of"]
            for piece, word in itertools.product(self.pieces, self.words[name]):
                if piece[table["of"]] in table[word]:
                    piece[name] = word
        family = {"name": "all", "tier": "only", "rule": "(exists x (= {t:x} {t:x}))"}
        self.table = {"version": 2, "name": "small", "attributes": attributes, **keys}
        self.table |= {"worlds": {"w": shape}, "families": [family]}
        self.world = GameDefinition.from_json(self.table).worlds[0]

    @property
    def sizes(self):
        return [len(self.places)] if self.places else range(1, self.shape["max_pieces"] + 1)

    def rows(self):
        """Every row of pieces' numbers, in every order."""
        numbers = range(len(self.pieces))
        return [row for size in self.sizes for row in itertools.product(numbers, repeat=size)]

    def holds(self, form, row):
        slots = {name: slot for slot, name in enumerate(self.places)}
        return self.value(form, [self.pieces[number] for number in row], slots)

    def value(self, form, scene, slots):
        if isinstance(form, str):
            if form in slots:
                return scene[slots[form]][self.bare] if self.bare else slots[form]
            return (
                int(form) if form[-1].isdigit() else {"true": True, "false": False}.get(form, form)
            )
        head, *rest = form
        if head in ("exists", "forall", "count"):
            each = [self.value(rest[1], scene, slots | {rest[0]: k}) for k in range(len(scene))]
            return {"exists": any, "forall": all, "count": sum}[head](each)
        if head == "distinct":
            return len({piece[rest[0]] for piece in scene})
        if head in scene[0]:
            return scene[slots[rest[0]]][head]
        if head in ("left_of", "touching"):
            gap = slots[rest[1]] - slots[rest[0]]
            return gap > 0 if head == "left_of" else abs(gap) == 1
        return _MEANINGS[head](*(self.value(each, scene, slots) for each in rest))

    def formulas(self, scope=(), depth=3):
        """A strategy for rules' texts."""
        names = [*self.places, *scope]
        terms = st.deferred(lambda: self.terms(scope, depth - 1))
        kinds = [st.sampled_from(["true", "false"])]
        if self.numbers or "+" in self.operators:
            kinds += [_form(list(COMPARE), terms, terms), _form(["even", "odd"], terms)] * 2
        for attribute, words in self.words.items() if names else ():
            read = _form([attribute], names)
            kinds.append(_form(["=", "!="], read, read | st.sampled_from(words)))
        if names:
            kinds.append(_form(["="] + ["left_of"] * self.shape.get("ordered", 0), names, names))
        if depth > 0:
            inner = st.deferred(lambda: self.formulas(scope, depth - 1))
            joins = ["and", "or", "implies"] + ["iff"] * ("iff" in self.operators)
            kinds += [_form(["not"], inner), _form(joins, inner, inner)]
            kinds += self._binders(["exists", "forall"], scope, depth)
        return st.one_of(kinds[::-1])

    def terms(self, scope, depth):
        names = [*self.places, *scope]
        kinds = [st.integers(-9, 9).map(str), _form(["distinct"], [*self.numbers, *self.words])]
        if names and self.numbers:
            kinds.append(st.sampled_from(names) if self.bare else _form(list(self.numbers), names))
        if depth > 0:
            inner = st.deferred(lambda: self.terms(scope, depth - 1))
            kinds += self._binders(["count"], scope, depth)
            if "+" in self.operators:
                kinds += [_form(["+", "-", "*"], inner, inner), _form(["abs"], inner)]
                kinds.append(_form(["mod"], inner, ["1", "2", "3", "7", "127", "200"]))
        return st.one_of(kinds[::-1])

    def _binders(self, heads, scope, depth):
        def bound(name):
            return _form(heads, [name], self.formulas((*scope, name), depth - 1))

        return [st.sampled_from(["x", "y", *self.places[:1]]).flatmap(bound)] * (len(scope) < 3)


_MEANINGS = {
    **COMPARE,
    **ARITHMETIC,
    "abs": abs,
    "even": lambda number: number % 2 == 0,
    "odd": lambda number: number % 2 == 1,
    "not": operator.not_,
    "and": lambda *truths: all(truths),
    "or": lambda *truths: any(truths),
    "implies": operator.le,
    "iff": operator.eq,
}


def _form(*parts):
    parts = [st.sampled_from(part) if isinstance(part, list) else part for part in parts]
    return st.tuples(*parts).map(lambda words: f"({' '.join(words)})")


def read(text):
    """A rule as nested lists."""
    stack = [[]]
    for token in re.findall(r"[()]|[^\s()]+", text):
        if token == "(":
            stack.append([])
        else:
            part = stack.pop() if token == ")" else token
            stack[-1].append(part)
    return stack[0][0]


def z3_equivalent_triples(first, second):
    """Whether two forms agree on all integers a, b and c from -20 to 20."""
    places = {name: name for name in "abc"}
    lines = [f"(declare-const {name} Int)(assert (<= (- 20) {name} 20))" for name in places]
    lines.append(f"(assert (distinct {_smt(first, places)} {_smt(second, places)}))")
    _SOLVER.push()
    _SOLVER.add(z3.parse_smt2_string("".join(lines)))
    verdict = _SOLVER.check()
    _SOLVER.pop()
    assert verdict != z3.unknown
    return verdict == z3.unsat


def _smt(form, names):
    if isinstance(form, str):
        return f"(- {form[1:]})" if form[0] == "-" else names.get(form, form)
    head, *rest = form
    if head in ("exists", "forall", "count"):
        parts = [_smt(rest[1], names | {rest[0]: place}) for place in "abc"]
        if head == "count":
            return f"(+ {' '.join(f'(ite {part} 1 0)' for part in parts)})"
        return f"({'or' if head == 'exists' else 'and'} {' '.join(parts)})"
    if head == "distinct":
        return "(+ 1 (ite (= b a) 0 1) (ite (or (= c a) (= c b)) 0 1))"
    operands = " ".join(_smt(each, names) for each in rest)
    if head in ("even", "odd"):
        return f"(= (mod {operands} 2) {int(head == 'odd')})"
    return f"({ {'!=': 'distinct', 'implies': '=>', 'iff': '='}.get(head, head) } {operands})"


SUITED = {"rank": {"from": 1, "to": 3}, "suit": ["CLUBS", "HEARTS", "SPADES"]}
DERIVED = {
    "color": {"of": "suit", "RED": ["HEARTS"], "BLACK": ["CLUBS", "SPADES"]},
    "height": {"of": "rank", "LOW": [1, 2], "HIGH": [3]},
}
SIGNED = {"value": {"from": -3, "to": 2}}
UNIVERSES = {
    "bare": Universe(SIGNED, {"places": list("abc")}, operators=EVERY_OPERATOR),
    "heap": Universe(SIGNED, {"max_pieces": 3}, operators=EVERY_OPERATOR),
    "cards": Universe(SUITED, {"places": ["p", "q"], "ordered": True}, derived=DERIVED),
    "row": Universe(SUITED, {"max_pieces": 2, "ordered": True}, operators=EVERY_OPERATOR),
    "switches": Universe({"state": ["ON", "OFF"]}, {"places": list("abcd")}, operators=["iff"]),
    "walked": Universe(
        {"suit": SUITED["suit"]},
        {"max_pieces": 3},
        operators=["iff"],
        derived={"color": DERIVED["color"]},
    ),
}
