"""The rule language, evaluated the obvious way. It shares no code with zendo_core."""

import functools
import itertools
import operator
from fractions import Fraction

ATTRIBUTES = {
    "color": ["RED", "BLUE", "GREEN", "YELLOW"],
    "shape": ["PYRAMID", "BLOCK", "WEDGE"],
    "size": ["SMALL", "MEDIUM", "LARGE"],
    "orientation": ["UPRIGHT", "FLAT"],
}
VALUES = [value for values in ATTRIBUTES.values() for value in values]
PIECES = [dict(zip(ATTRIBUTES, v, strict=True)) for v in itertools.product(*ATTRIBUTES.values())]
MAX_PIECES = {"basic": 3, "relational": 4, "counting": 5}
COMPARE = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@functools.lru_cache(maxsize=4096)
def read(text):
    stack = [[]]
    for word in text.replace("(", " ( ").replace(")", " ) ").split():
        if word == "(":
            stack.append([])
        else:
            done = tuple(stack.pop()) if word == ")" else word
            stack[-1].append(done)
    return stack[0][0]


def write(form):
    return form if isinstance(form, str) else f"({' '.join(map(write, form))})"


def holds(text, scene):
    return value(read(text), [PIECES[number] for number in scene], {})


def value(form, pieces, places, attributes=ATTRIBUTES, larger="size"):
    if isinstance(form, str):
        if form in ("true", "false"):
            return form == "true"
        return int(form) if form.isdigit() else places.get(form, form)
    head, *rest = form
    if head in ("exists", "forall", "count"):
        truths = (
            value(rest[1], pieces, {**places, rest[0]: k}, attributes, larger)
            for k in range(len(pieces))
        )
        return {"exists": any, "forall": all, "count": sum}[head](truths)
    if head == "distinct":
        return len({piece[rest[0]] for piece in pieces})
    args = [value(each, pieces, places, attributes, larger) for each in rest]
    if head in attributes:
        return pieces[args[0]][head]
    if head == "larger":
        a, b = (attributes[larger].index(pieces[k][larger]) for k in args)
        return a > b
    return {
        **COMPARE,
        "not": operator.not_,
        "and": lambda *truths: all(truths),
        "or": lambda *truths: any(truths),
        "implies": lambda a, b: b or not a,
        "even": lambda n: n % 2 == 0,
        "odd": lambda n: n % 2 == 1,
        "left_of": operator.lt,
        "touching": lambda a, b: abs(a - b) == 1,
    }[head](*args)


def law_by_color(world):
    """The scene law on a tiny universe: all that a rule about colors alone can tell apart."""
    sizes = MAX_PIECES[world]
    for size in range(1, sizes + 1):
        for scene in itertools.product((0, 18, 36, 54), repeat=size):
            yield scene, Fraction(1, sizes * 4**size)
