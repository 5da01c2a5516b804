"""Equivalence by Z3: an independent check, and the speed peer.

The problem is written as SMT-LIB text over bit vectors, which is several times faster than
building it through Z3's Python objects, and one solver is reused.
"""

import z3

from support import plain

_CODES = {
    value: f"(_ bv{k} 2)" for values in plain.ATTRIBUTES.values() for k, value in enumerate(values)
}
_ORDERS = {"=": "=", "!=": "distinct", "<": "bvult", "<=": "bvule", ">": "bvugt", ">=": "bvuge"}
_SOLVER = z3.SimpleSolver()


def z3_equivalent(a, b, world, patience=None):
    """`a` and `b` are forms, as `plain.read` gives them. None if `patience` seconds run out."""
    slots = range(plain.MAX_PIECES[world])
    lines = [f"(declare-const has{k} Bool)" for k in slots] + ["(assert has0)"]
    lines += [f"(assert (=> has{k} has{k - 1}))" for k in slots[1:]]
    for attribute, values in plain.ATTRIBUTES.items():
        for k in slots:
            lines.append(f"(declare-const {attribute}{k} (_ BitVec 2))")
            lines.append(f"(assert (bvule {attribute}{k} {_CODES[values[-1]]}))")
    lines.append(f"(assert (distinct {_term(a, slots, {})} {_term(b, slots, {})}))")
    solver = _SOLVER
    if patience:
        solver = z3.SolverFor("QF_BV")  # a solver of its own, so that only it has the limit
        solver.set(timeout=1000 * patience)
    solver.push()
    solver.add(z3.parse_smt2_string("".join(lines)))
    verdict = solver.check()
    solver.pop()
    assert patience or verdict != z3.unknown
    return None if verdict == z3.unknown else verdict == z3.unsat


def _sum(truths):
    return f"(bvadd {' '.join(f'(ite {truth} (_ bv1 7) (_ bv0 7))' for truth in truths)})"


def _term(form, slots, places):
    if isinstance(form, str):
        return f"(_ bv{form} 7)" if form.isdigit() else _CODES.get(form, form)
    head, *rest = form
    if head in ("exists", "forall", "count"):
        joint = "=>" if head == "forall" else "and"
        parts = [f"({joint} has{k} {_term(rest[1], slots, {**places, rest[0]: k})})" for k in slots]
        return (
            _sum(parts)
            if head == "count"
            else f"({'or' if head == 'exists' else 'and'} {' '.join(parts)})"
        )
    if head == "distinct":
        return _sum(
            f"(or {' '.join(f'(and has{k} (= {rest[0]}{k} {_CODES[value]}))' for k in slots)})"
            for value in plain.ATTRIBUTES[rest[0]]
        )
    if head in plain.ATTRIBUTES:
        return f"{head}{places[rest[0]]}"
    if head == "larger":
        return f"(bvugt size{places[rest[0]]} size{places[rest[1]]})"
    if isinstance(rest[0], str) and rest[0] in places:
        return str(plain.value(form, [], places)).lower()
    args = " ".join(_term(each, slots, places) for each in rest)
    if head in ("even", "odd"):
        return f"(= ((_ extract 0 0) {args}) #b{int(head == 'odd')})"
    return f"({_ORDERS.get(head, '=>' if head == 'implies' else head)} {args})"
