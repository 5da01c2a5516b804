"""Put formulas and their parts in the order in which `formulas.evaluate` works them out.

The formulas that are asked for, the *roots*, are taken a *chunk* at a time, so that the values of
their descendants fit in the second-level cache. Each of a chunk's nodes is a *step*. Steps that
differ only in their children form a *group*, which is one tight loop.

A *unit* is a formula's value with each free variable on one slot. A formula of v free variables has
`slots ** v` units, the outermost variable counting fastest, and a number has three for each of
those: its ones, twos and fours. A unit takes one vector of registers, which a *bundle* of steps
shares: either one step has all its lanes, or each lane belongs to another step. A term
has `TERM_VECTORS` for each unit, and the terms of a bundle lie one after another.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from zendo_core.kernels.bits import popcount
from zendo_core.kernels.jit import helper, inlined, kernel
from zendo_core.kernels.language import nodes as op
from zendo_core.kernels.language.nodes import NODE, Node, Nodes
from zendo_core.kernels.layout import LANES, Ints

Places = NDArray[np.uint32]
Units = NDArray[np.uint16]

GROUP = np.dtype(
    [
        ("count", np.int32),  # of its steps
        ("start", np.int32),  # in `Plan.operands`
        ("place", np.int32),  # of its first step, in the registers
        ("spacing", np.int32),  # from one bundle's place to the next's
        ("level", np.uint8),  # its nodes' size, or `ROOTS`
        ("op", np.uint8),
        ("negated", np.uint8),
        ("numeral", np.uint8),
        ("free", np.uint8),
        ("left_free", np.uint8),
        ("right_free", np.uint8),
    ],
    align=True,
)
Groups = Nodes
Group = Node

ROOTS = 31
"""The level of a chunk's roots, which come last."""
TERM_VECTORS = 32
OUTCOMES = op.LESS | op.EQUAL | op.GREATER
"""A comparison's are in these low bits of its second operand, so that all kinds form one group."""
_BUCKETS = 1 << 10


class Plan(NamedTuple):
    """How to evaluate some roots, on any scenes of a world."""

    groups: Groups
    operands: Places
    """For each group: its first children's places, its second's, and of roots their numbers."""
    leaves: Nodes
    """A leaf has its index here in place of a child."""
    chunks: Ints
    """Where each chunk's groups start, and then where the last stop."""
    bundle: int
    scratch: int
    """So many words at the start of the registers are for values that are used at once."""
    words: int
    """Of all the registers."""


class Run(NamedTuple):
    """Some steps of one group: their children's places, and the place of the first of them."""

    lefts: Places
    rights: Places
    steps: int
    place: int


class _Chunk(NamedTuple):
    """Room to plan one chunk in."""

    steps: Nodes
    """The roots and then their descendants. Children are named by their places among these."""
    node_of: Places
    step_of: Places
    """By a node's low bits, the step that it may be. If it is forgotten, it is listed twice."""
    group_of: Places
    rank: Places
    """A step's place within its group."""
    groups: Groups
    keys: Ints
    chain: Ints
    """For each bucket of keys its latest group, and then for each group the one before it."""


@kernel
def make_plan(nodes: Nodes, roots: Nodes, slots: int, bundle: int, chunk_roots: int) -> Plan:
    """Plan roots whose children are in `nodes`. `bundle` is 1 or `LANES`."""
    most_each = 2  # steps or operands, of a root
    scratch = LANES * max(128, 4 * slots**3)
    for root in roots:
        most_each = max(most_each, 2 * int(root["size"]) + 1)
        if is_term(root["op"]):
            scratch = max(scratch, LANES * TERM_VECTORS * units_of(root["free"], slots))
    most = most_each * min(chunk_roots, len(roots)) + 1
    remembered = 1024
    while remembered < most // 2:
        remembered *= 2
    chunk = _Chunk(
        np.empty(most, NODE),
        np.empty(most, np.uint32),
        np.zeros(remembered, np.uint32),
        np.empty(most, np.uint32),
        np.empty(most, np.uint32),
        np.empty(most, GROUP),
        np.empty(most, np.int64),
        np.empty(_BUCKETS + most, np.int64),
    )
    groups = np.empty(most_each * len(roots), GROUP)
    operands = np.empty(2 * most_each * len(roots) + LANES, np.uint32)
    leaves = np.empty(most_each * len(roots), NODE)
    chunks = np.zeros(-(-len(roots) // chunk_roots) + 1, np.int64)
    words = scratch
    num_operands = 0
    num_leaves = 0
    for number in range(len(chunks) - 1):
        first = number * chunk_roots
        own = roots[first : first + chunk_roots]
        num_steps = _list_steps(nodes, own, chunk)
        found = chunk.groups[: _find_groups(chunk, num_steps, len(own))]
        chunks[number + 1] = chunks[number] + len(found)
        ordered = groups[chunks[number] :]
        num_operands, stop = _lay_out(found, ordered, num_operands, scratch, slots, bundle)
        num_leaves = _write_operands(chunk, num_steps, first, bundle, operands, leaves, num_leaves)
        words = max(words, stop)
    # A group's last bundle reads on into what follows. Its spare lanes then hold nonsense.
    for spare in range(LANES):
        operands[num_operands + spare] = 0
    words += len(roots) + num_leaves + 3 * scratch
    return Plan(
        groups[: chunks[-1]].copy(),
        operands[: num_operands + LANES].copy(),
        leaves[:num_leaves].copy(),
        chunks,
        bundle,
        scratch,
        words,
    )


@inlined
def units_of(free: int, slots: int) -> int:
    """The ways to put these variables on so many slots."""
    variables = popcount(np.uint64(free))
    return (
        (slots if variables > 0 else 1)
        * (slots if variables > 1 else 1)
        * (slots if variables > 2 else 1)
    )


@inlined
def operands_of(kind: int) -> int:
    return 2 if kind >= op.FIRST_BINARY else 1


@inlined
def is_term(kind: int) -> bool:
    return op.TERMS >> kind & 1 != 0


@inlined
def vectors_of(kind: int) -> int:
    """For each way to place a node's variables."""
    if is_term(kind):
        return TERM_VECTORS
    return 3 if kind == op.COUNT or kind == op.DISTINCT else 1


@inlined
def slots_of(leaf: Node, operand: int, slots: int) -> range:
    """Where a leaf's first or second piece can be: on its fixed place, or else on any slot."""
    place = np.int64(leaf["shared"] >> 4 * operand & 15)
    return range(place - 1, place) if place else range(slots)


@helper
def _list_steps(nodes: Nodes, roots: Nodes, chunk: _Chunk) -> int:
    """List the roots and their descendants, breadth first, and return how many they are."""
    for number in range(len(roots)):
        chunk.steps[number] = roots[number]
        chunk.node_of[number] = len(nodes)  # a root's value is not kept, so it is nobody's child
    count = len(roots)
    done = 0
    while done < count:
        step = chunk.steps[np.uint64(done)]
        if step["op"] >= op.FIRST_UNARY:
            step["first"], count = _listed(nodes, np.uint32(step["first"]), chunk, count)
        if step["op"] >= op.FIRST_BINARY:
            step["second"], count = _listed(nodes, np.uint32(step["second"]), chunk, count)
        done += 1
    return count


@inlined
def _listed(nodes: Nodes, node: np.uint32, chunk: _Chunk, count: int) -> tuple[int, int]:
    """A node's step, and the new count of steps. A branch here would often be mispredicted."""
    entry = np.uint64(node & (len(chunk.step_of) - 1))
    known = chunk.step_of[entry]
    is_new = (known >= count) | (chunk.node_of[known] != node)
    step = count if is_new else np.int64(known)
    chunk.steps[np.uint64(count)] = nodes[node]
    chunk.node_of[np.uint64(count)] = node
    chunk.step_of[entry] = step
    return step, count + is_new  # type: ignore[return-value]


@helper
def _find_groups(chunk: _Chunk, num_steps: int, num_roots: int) -> int:
    """Give each step its group and its rank there, and return how many groups there are."""
    for bucket in range(_BUCKETS):
        chunk.chain[bucket] = -1
    count = 0
    for number in range(num_steps):
        step = chunk.steps[number]
        kind = step["op"]
        is_leaf = kind < op.FIRST_UNARY
        is_binary = kind >= op.FIRST_BINARY
        level = ROOTS if number < num_roots else 0 if is_leaf else step["size"]
        negated = 0 if is_leaf or kind == op.COMPARE else step["negated"]
        numeral = 0 if is_leaf or is_binary else step["second"]
        left_free = chunk.steps[np.uint32(0 if is_leaf else step["first"])]["free"]
        right_free = chunk.steps[np.uint32(step["second"] if is_binary else 0)]["free"]
        key = _packed((level, kind, negated, numeral, step["free"], left_free, right_free))
        bucket = key * 0x2545F4914F6CDD1D >> 54 & (_BUCKETS - 1)  # type: ignore[assignment]
        found = chunk.chain[bucket]
        while found >= 0 and chunk.keys[np.uint64(found)] != key:
            found = chunk.chain[_BUCKETS + found]
        if found < 0:
            found = count
            count += 1
            chunk.keys[found] = key
            chunk.chain[_BUCKETS + found] = chunk.chain[bucket]
            chunk.chain[bucket] = found
            group = chunk.groups[found]
            group["count"] = 0
            group["level"] = level
            group["op"] = kind
            group["negated"] = negated
            group["numeral"] = numeral
            group["free"] = step["free"]
            group["left_free"] = left_free
            group["right_free"] = right_free
        group = chunk.groups[np.uint64(found)]
        chunk.group_of[number] = found
        chunk.rank[number] = group["count"]
        group["count"] += 1
    return count


@inlined
def _packed(fields: tuple[int, ...]) -> np.int64:
    """Seven bytes as one number."""
    a, b, c, d, e, f, g = fields
    low = np.int64(a) | np.int64(b) << 8 | np.int64(c) << 16 | np.int64(d) << 24
    return low | np.int64(e) << 32 | np.int64(f) << 40 | np.int64(g) << 48


@helper
def _lay_out(
    groups: Groups, ordered: Groups, start: int, place: int, slots: int, bundle: int
) -> tuple[int, int]:
    """Copy the groups, children first, and give them operands and registers from these on.

    Returns where each of the two then stops.
    """
    count = 0
    for level in range(ROOTS + 1):
        for group in groups:
            if group["level"] != level:
                continue
            units = units_of(group["free"], slots) * vectors_of(group["op"])
            group["spacing"] = LANES * units
            group["start"] = start
            group["place"] = place
            start += group["count"] * (operands_of(group["op"]) + (level == ROOTS))
            if level != ROOTS:
                place += -(-group["count"] // bundle) * group["spacing"]
            ordered[count] = group
            count += 1
    return start, place


@helper
def _write_operands(
    chunk: _Chunk,
    num_steps: int,
    first_root: int,
    bundle: int,
    operands: Places,
    leaves: Nodes,
    num_leaves: int,
) -> int:
    """Returns the new count of leaves."""
    places = chunk.node_of  # which is needed no more
    shift = popcount(np.uint64(bundle - 1))
    for number in range(num_steps):
        group = chunk.groups[chunk.group_of[number]]
        rank = chunk.rank[number]
        lane = (rank & (bundle - 1)) * (group["spacing"] >> shift if is_term(group["op"]) else 1)
        places[number] = group["place"] + (rank >> shift) * group["spacing"] + lane
    for number in range(num_steps):
        step = chunk.steps[number]
        group = chunk.groups[chunk.group_of[number]]
        at = np.uint64(group["start"] + chunk.rank[number])
        if step["op"] < op.FIRST_UNARY:
            leaves[num_leaves] = step
            operands[at] = num_leaves
            num_leaves += 1
        else:
            operands[at] = places[np.uint32(step["first"])]
        if step["op"] >= op.FIRST_BINARY:
            at += np.uint64(group["count"])
            outcomes = step["negated"] if step["op"] == op.COMPARE else 0
            operands[at] = places[np.uint32(step["second"])] + outcomes
        if group["level"] == ROOTS:
            operands[at + np.uint64(group["count"])] = first_root + number
    return num_leaves
