"""Random rules of the whole language, and rewrites that keep their meaning."""

from hypothesis import strategies as st

from support import plain
from zendo_core import Scene

WORLDS = list(plain.MAX_PIECES)
NAMES = ["x", "y", "z_1"]


def random_formula(
    rng,
    world,
    attributes=tuple(plain.ATTRIBUTES),
    depth=4,
    scope=(),
    values=plain.ATTRIBUTES,
    larger="size",
):
    def formula(scope=scope):
        return random_formula(rng, world, attributes, depth - 1, scope, values, larger)

    def binder(head):
        name = rng.choice(NAMES)
        return head, name, formula((*scope, name))

    def number():
        kind = rng.choice(["numeral", "distinct"] + ["count"] * 3 * can_bind)
        if kind == "numeral":
            return str(rng.choice([0, 1, 1, 2, 2, 3, 4, 5, 6, 7, 99]))
        return binder(kind) if kind == "count" else (kind, rng.choice(attributes))

    can_bind = depth > 0 and len(scope) < 3
    kinds = ["compare", "parity"] + ["quantifier"] * 5 * can_bind + ["connective"] * 4 * (depth > 0)
    kinds += ["value"] * 4 + ["match", "relation", "relation"] if scope else []
    kind = rng.choice([*kinds, *kinds, "constant"])
    equal, attribute = rng.choice(["=", "!="]), rng.choice(attributes)
    if kind == "constant":
        return rng.choice(["true", "false"])
    if kind == "compare":
        return rng.choice(list(plain.COMPARE)), number(), number()
    if kind == "parity":
        return rng.choice(["even", "odd"]), number()
    if kind == "quantifier":
        return binder(rng.choice(["exists", "forall"]))
    if kind == "connective":
        head, arity = rng.choice(
            [("not", 1), ("implies", 2), ("and", 2), ("or", 2), ("and", 3), ("or", 3)]
        )
        return head, *(formula() for _ in range(arity))
    a, b = rng.choice(scope), rng.choice(scope)
    if kind == "value":
        return equal, (attribute, a), rng.choice(values[attribute])
    if kind == "match":
        return equal, (attribute, a), (attribute, b)
    heads = (
        [equal]
        + ["larger"] * (larger in attributes)
        + ["left_of", "touching"] * (world == "relational")
    )
    return rng.choice(heads), a, b


def nodes(form):
    if isinstance(form, str):
        return form in ("true", "false")
    return 0 if form[0] in plain.ATTRIBUTES else 1 + sum(map(nodes, form[1:]))


def rules(world, max_nodes=96, **options):
    forms = st.randoms(use_true_random=True).map(lambda rng: random_formula(rng, world, **options))
    return forms.filter(lambda form: nodes(form) <= max_nodes).map(plain.write)


def scenes(world):
    # Drawing from few pieces too makes repeats and matches common.
    pieces = st.integers(0, 71) | st.sampled_from([0, 1, 2, 6, 18])
    return st.lists(pieces, min_size=1, max_size=plain.MAX_PIECES[world]).map(Scene)


def rewrite(rng, form):
    """Another wording. Several of these hold only because a piece has exactly one value."""
    if isinstance(form, str) or form[0] in plain.ATTRIBUTES:
        return form
    head, *rest = form[0], *(rewrite(rng, each) for each in form[1:])
    if rng.random() < 0.3:
        return head, *rest
    match head, rest:
        case "exists", [name, body]:
            return rng.choice(
                [(">=", ("count", name, body), "1"), ("not", ("forall", name, ("not", body)))]
            )
        case "forall", [name, body]:
            return "=", ("count", name, body), ("count", name, "true")
        case "and", _:
            return "not", ("or", *(("not", each) for each in reversed(rest)))
        case "or", _:
            return "or", *reversed(rest)
        case "implies", [a, b]:
            return "or", b, ("not", a)
        case "even", [number]:
            return "not", ("odd", number)
        case "<" | ">" | "<=" | ">=", [a, b]:
            return head.translate(str.maketrans("<>", "><")), b, a
        case "=", [("orientation", _) as left, "FLAT" | "UPRIGHT" as value]:
            return "!=", left, "FLAT" if value == "UPRIGHT" else "UPRIGHT"
        case "=", [(attribute, _) as left, str(value)] if value in plain.VALUES:
            return "and", *(
                ("!=", left, other) for other in plain.ATTRIBUTES[attribute] if other != value
            )
    return head, *rest
