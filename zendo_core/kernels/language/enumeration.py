"""Build larger formulas from smaller ones, and keep the plainest of each meaning.

A candidate is skipped only if some other one means the same, is no larger, and has no more
negations. Each such rule is stated where it is applied.
"""

from typing import NamedTuple

import numpy as np

from zendo_core.kernels.jit import helper, kernel
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.nodes import Node, Nodes
from zendo_core.kernels.layout import ONE, Bits, Flags, Ints, Wires
from zendo_core.kernels.vectors import prefetch

EMPTY = -1
_AHEAD = 16
_ROLE = np.uint64(0x9E3779B97F4A7C15)


class Level(NamedTuple):
    """The formulas of one size, under so many binders."""

    size: int
    scope: int
    is_last: bool
    """Whether they are so large that only a quantifier for each binder fits around them."""


class Known(NamedTuple):
    """A hash table from the key of a meaning to its node. Its length is a power of two."""

    keys: Bits
    nodes: Wires


@kernel
def combine(
    nodes: Nodes, forms: Nodes, firsts: Ints, seconds: Ints, level: Level, out: Nodes
) -> int:
    """Write each form over each first and second child, if it is needed, and return how many.

    A form is a node without its children. The longer list of children is walked outermost, so that
    neighbouring candidates share most of their descendants.
    """
    count = 0
    by_first = len(firsts) >= len(seconds)
    for outer in firsts if by_first else seconds:
        for inner in seconds if by_first else firsts:
            for form in range(len(forms)):
                out[count] = forms[form]
                node = out[count]
                node["first"] = outer if by_first else inner
                if node["op"] >= op.FIRST_BINARY:
                    node["second"] = inner if by_first else outer
                    is_needed = _join(node, nodes[node["first"]], nodes[node["second"]])
                else:
                    is_needed = _wrap(node, nodes[node["first"]])
                count += is_needed and _fits(node, level)
    return count


@helper
def _wrap(node: Node, child: Node) -> bool:
    """Complete a node of one child, and say whether it is needed."""
    kind = node["op"]
    node["size"] += child["size"]
    node["cost"] += child["cost"]
    node["free"] = child["free"]
    if kind == op.NOT:  # any other child has an opposite of its own size or less
        is_relation = op.LARGER <= child["op"] <= op.TOUCHING and child["op"] != op.IDENTICAL
        return is_relation or op.EXISTS <= child["op"] <= op.FORALL or child["op"] >= op.AND  # type: ignore[no-any-return]
    if kind > op.NOT:
        return True
    variable = 1 << node["second"]
    node["free"] = child["free"] & (7 - variable)
    if kind != op.COUNT and kind != op.TALLY:
        return _is_worth_binding(child, variable)
    if child["op"] == op.TRUE:
        return not child["negated"]
    if not child["free"] & variable:  # it counts all the pieces or none, which reads oddly
        node["cost"] += 8
    return True


@helper
def _is_worth_binding(body: Node, variable: int) -> bool:
    """If not, the quantifier can go, or move inside a `not` or to the one operand that needs it."""
    if op.AND <= body["op"] <= op.IMPLIES:
        return body["shared"] & variable != 0  # type: ignore[no-any-return]
    return body["op"] != op.NOT and body["free"] & variable != 0  # type: ignore[no-any-return]


@helper
def _join(node: Node, first: Node, second: Node) -> bool:
    """Complete a node of two children, and say whether it is needed."""
    kind = node["op"]
    node["size"] += first["size"] + second["size"]
    node["cost"] += first["cost"] + second["cost"]
    node["free"] = first["free"] | second["free"]
    node["shared"] = first["free"] & second["free"]
    if kind == op.MINUS or kind == op.MOD:
        return True
    if kind <= op.COMPARE:  # the other order says the same
        is_tied = first["size"] == second["size"] and node["first"] <= node["second"]
        return is_tied or first["size"] > second["size"]  # type: ignore[no-any-return]
    if first["op"] == op.TRUE or second["op"] == op.TRUE or node["first"] == node["second"]:
        return False
    if kind == op.MORE:
        return True
    if kind == op.IMPLIES:  # an `or` says the same more plainly
        is_equality = first["op"] == op.COMPARE and first["negated"] == op.EQUAL
        return is_equality or (first["op"] != op.NOT and not first["negated"])
    if kind == op.IFF:
        return node["first"] < node["second"]  # type: ignore[no-any-return]
    last_operand = node["first"]
    if first["op"] == kind:
        node["size"] -= 1
        node["shared"] |= first["shared"]
        last_operand = first["second"]
    return last_operand < node["second"] and second["op"] != kind  # type: ignore[no-any-return]


@helper
def _fits(node: Node, level: Level) -> bool:
    if node["size"] != level.size:
        return False
    if not level.is_last or not level.scope:
        return True
    innermost = 1 << (level.scope - 1)
    return node["free"] == 2 * innermost - 1 and _is_worth_binding(node, innermost)


@kernel
def merge(
    nodes: Nodes, count: int, candidates: Nodes, keys: Bits, known: Known, keep_lists: bool
) -> int:
    """Add the candidates that mean something new to the first `count` nodes, and count again.

    An `and` or `or` is also kept as a list, under a key of its own. A list takes one more operand
    without one more node, so it may be the best way on though it is not its class's best wording.
    """
    for number in range(len(candidates)):
        upcoming = keys[min(number + _AHEAD, len(keys) - 1)] & np.uint64(len(known.keys) - 1)
        prefetch(known.keys, np.int64(upcoming))  # type: ignore[arg-type]
        candidate = candidates[number]
        count, best = _keep(nodes, count, candidate, keys[number], known)
        if keep_lists and op.AND <= candidate["op"] <= op.OR:
            as_operand = nodes[best]["size"] + 1, np.int64(nodes[best]["cost"])
            if as_operand > (np.int64(candidate["size"]), np.int64(candidate["cost"])):
                candidate["is_list"] = 1
                key = keys[number] + np.uint64(candidate["op"]) * _ROLE
                count, _ = _keep(nodes, count, candidate, key, known)
    return count


@helper
def _keep(
    nodes: Nodes, count: int, candidate: Node, key: np.uint64, known: Known
) -> tuple[int, int]:
    """The new count of nodes, and the node that now stands for the key."""
    entry = _entry_of(key, known)
    place = np.int64(known.nodes[entry])
    if place == EMPTY:
        known.keys[entry] = key
        known.nodes[entry] = count
        nodes[count] = candidate
        return count + 1, count
    kept = nodes[place]
    if kept["size"] == candidate["size"]:
        # Operands are added in order, so of equal lists the one that ends earliest goes furthest.
        ends_earlier = kept["is_list"] != 0 and candidate["second"] < kept["second"]
        if candidate["cost"] < kept["cost"] or (candidate["cost"] == kept["cost"] and ends_earlier):
            nodes[place] = candidate
    return count, place  # type: ignore[return-value]


@helper
def _entry_of(key: np.uint64, known: Known) -> np.uint64:
    last = np.uint64(len(known.keys) - 1)
    entry = key & last
    while known.nodes[entry] != EMPTY and known.keys[entry] != key:
        entry = (entry + ONE) & last
    return entry


@kernel
def copy_entries(old: Known, new: Known) -> None:
    """Fill a larger table."""
    for place in range(len(old.keys)):
        if old.nodes[place] != EMPTY:
            entry = _entry_of(old.keys[place], new)
            new.keys[entry] = old.keys[place]
            new.nodes[entry] = old.nodes[place]


@kernel
def write_keys(known: Known, first: int, keys: Bits) -> None:
    """Write the key of each node of a table, whose nodes are those from `first` on."""
    for entry in range(len(known.keys)):
        if known.nodes[entry] != EMPTY:
            keys[known.nodes[entry] - first] = known.keys[entry]


@kernel
def mark_descendants(nodes: Nodes, marked: Flags) -> None:
    """Mark all that marked nodes are made of. A child comes before its parents."""
    for place in range(len(nodes) - 1, -1, -1):
        if marked[place] and nodes[place]["op"] >= op.FIRST_UNARY:
            marked[nodes[place]["first"]] = True
            if nodes[place]["op"] >= op.FIRST_BINARY:
                marked[nodes[place]["second"]] = True


@kernel
def renumber(nodes: Nodes, order: Wires) -> Nodes:
    """The nodes that `order` lists, with their children named by their new places."""
    new_place = np.empty(len(nodes), np.int32)
    for place in range(len(order)):
        new_place[order[place]] = place
    kept = np.empty(len(order), nodes.dtype)
    for place in range(len(order)):
        kept[place] = nodes[order[place]]
        node = kept[place]
        if node["op"] >= op.FIRST_UNARY:
            node["first"] = new_place[node["first"]]
        if node["op"] >= op.FIRST_BINARY:
            node["second"] = new_place[node["second"]]
    return kept
