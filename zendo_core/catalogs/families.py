"""The family templates, in catalog order. To add a family, add one entry to `FAMILIES`.

A template's parameters are named in `over`: A, B and C range over the 12 tests, t and u over the
attributes, and any other over the values given. The leftmost is outermost. In the text, `{A:x0}`
is test A of the piece x0, and `{t:x0}` is its attribute t.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zendo_core.scenes import ATTRIBUTE_OF, ATTRIBUTES, VALUES


@dataclass(frozen=True, order=True)
class _Test:
    number: int

    @property
    def on(self) -> str:
        return ATTRIBUTE_OF[VALUES[self.number]]

    def __format__(self, variable: str) -> str:
        return f"(= ({self.on} {variable}) {VALUES[self.number]})"


class _Attribute(str):
    def __format__(self, variable: str) -> str:
        return f"({self!s} {variable})" if variable else str(self)


_RANGES: dict[str, Sequence[object]] = {
    **dict.fromkeys("ABC", tuple(map(_Test, range(len(VALUES))))),
    **dict.fromkeys("tu", tuple(map(_Attribute, ATTRIBUTES))),
}


@dataclass(frozen=True)
class Family:
    tier: str
    name: str
    over: str
    template: str
    where: Callable[..., bool] = lambda *_: True
    values: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def candidates(self) -> Iterator[str]:
        names, ranges = self.over.split(), {**_RANGES, **self.values}
        for choice in itertools.product(*(ranges[name] for name in names)):
            if self.where(*choice):
                yield self.template.format(**dict(zip(names, choice, strict=True)))


def _apart(*tests: _Test) -> bool:
    """In order, and on different attributes."""
    return all(a < b and a.on != b.on for a, b in itertools.pairwise(tests))


_QUANTIFIERS = {
    "exists": "(exists x0 {})",
    "forall": "(forall x0 {})",
    "count=1": "(= (count x0 {}) 1)",
    "count=2": "(= (count x0 {}) 2)",
    "count>=2": "(>= (count x0 {}) 2)",
}


def _basic(tier: str, name: str) -> Family:
    """The family `quantifier-tests-connective`."""
    quantifier, size, connective = name.split("-")
    names = "ABC"[: int(size)]
    tests = [f"{{{test}:x0}}" for test in names]
    if quantifier == "outer":
        template = f"({connective} {' '.join(map(_QUANTIFIERS['exists'].format, tests))})"
    else:
        body = tests[0] if len(tests) == 1 else f"({connective} {' '.join(tests)})"
        template = _QUANTIFIERS[quantifier].format(body)
    return Family(tier, name, " ".join(names), template, _apart)


def _pair(*conditions: str) -> str:
    return f"(exists x0 (exists x1 (and {' '.join(conditions)})))"


_SAME = "(= {t:x0} {t:x1})"
_OTHER = "(!= x0 x1)"
_TOUCHING = "(touching x0 x1)"
_LEFTMOST = "(not (exists x2 (left_of x2 x0)))"
_COUNTS = "(count x0 {A:x0}) (count x0 {B:x0})"

# fmt: off
FAMILIES = (
    *(_basic(tier, f"{quantifier}-{body}") for body, tiers in {
        "1-and": "T1 T1 T1 T1 T1",
        "2-and": "T2 T2 T2 T3 T3",
        "2-or":  "T2 T2 T2 T4 T4",
        "3-and": "T3 T3 T3 T3 T3",
        "3-or":  "T3 T3 T4 T4 T4",
    }.items() for quantifier, tier in zip(_QUANTIFIERS, tiers.split(), strict=True)),
    _basic("T2", "outer-2-and"),
    _basic("T3", "outer-3-and"),

    Family("T5", "pair-same", "t", _pair(_OTHER, _SAME)),
    Family("T5", "all-same", "t", f"(forall x0 (forall x1 {_SAME}))"),
    Family("T5", "all-differ", "t", f"(not {_pair(_OTHER, _SAME)})"),
    Family("T5", "same-but-differ", "t u", _pair(_SAME, "(not (= {u:x0} {u:x1}))"),
           lambda t, u: t != u),
    Family("T5", "same-among", "A t", _pair(_OTHER, "{A:x0} {A:x1}", _SAME),
           lambda a, t: t != a.on),
    Family("T5", "same-across", "A B t", _pair(_OTHER, "{A:x0} {B:x1}", _SAME),
           lambda a, b, t: a < b and t not in (a.on, b.on)),
    Family("T5", "larger", "A B", _pair("{A:x0} {B:x1} (larger x0 x1)"),
           lambda a, b: "size" not in (a.on, b.on)),
    Family("T5", "largest", "A",
           "(exists x0 (and {A:x0} (forall x1 (or (= x0 x1) (larger x0 x1)))))",
           lambda a: a.on != "size"),
    Family("T5", "first", "A", f"(exists x0 (and {{A:x0}} {_LEFTMOST}))"),
    Family("T5", "last", "A", "(exists x0 (and {A:x0} (not (exists x2 (left_of x0 x2)))))"),
    Family("T5", "inside", "A", "(exists x0 (and {A:x0} (= (count x1 (touching x0 x1)) 2)))"),
    Family("T5", "ends-same", "t", _pair(_LEFTMOST, "(not (exists x2 (left_of x1 x2)))", _SAME)),
    Family("T5", "touch-same", "t", _pair(_TOUCHING, _SAME)),
    Family("T5", "touch-differ", "t", f"(not {_pair(_TOUCHING, _SAME)})"),
    Family("T5", "touch", "A B", _pair("{A:x0} {B:x1}", _TOUCHING), lambda a, b: a <= b),
    Family("T5", "left-of", "A B", _pair("{A:x0} {B:x1} (left_of x0 x1)"), lambda a, b: a != b),
    Family("T5", "every-touches", "A B",
           "(forall x0 (implies {A:x0} (exists x1 (and {B:x1} (touching x0 x1)))))",
           lambda a, b: a != b),

    Family("T6", "parity", "p A", "({p} (count x0 {A:x0}))", values={"p": ("even", "odd")}),
    Family("T6", "three", "op A", "({op} (count x0 {A:x0}) 3)", values={"op": ("=", ">=")}),
    Family("T6", "variety", "t op k", "({op} (distinct {t}) {k})",
           values={"op": ("=", ">="), "k": (1, 2, 3, 4)}),
    Family("T6", "majority", "A", "(> (count x0 {A:x0}) (count x0 (not {A:x0})))"),
    Family("T6", "as-many", "A B", f"(= {_COUNTS})", lambda a, b: a < b),
    Family("T6", "more", "A B", f"(> {_COUNTS})", lambda a, b: a != b),
    Family("T6", "parity-2", "p A B", "({p[0]} (count x0 ({p[1]} {A:x0} {B:x0})))",
           lambda _, a, b: _apart(a, b),
           values={"p": (("even", "and"), ("odd", "and"), ("odd", "or"))}),
)
# fmt: on
