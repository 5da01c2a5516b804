"""The language's jobs in NumPy, and the shortest rule by cvc5's synthesis.

A value has an axis for each variable's slot, of length 1 where it is not free, and a last, long
axis: of words for one formula, or of formulas for one word. A number has its bits in front.
"""

import functools
import itertools

import cvc5
import numpy as np

from zendo_core.kernels.language import nodes as op
from zendo_core.labelling.scene_arrays import planes_of
from zendo_core.languages.pools import Pool


class Scenes:
    """Scenes of an unordered world, as planes."""

    def __init__(self, planes, slots):
        self.slots = slots
        self.planes = planes.reshape(slots, -1, planes.shape[-1])
        self.none = np.zeros((1, 1, 1, planes.shape[-1]), planes.dtype)

    def passes(self, test, variable):
        shape = [self.slots if axis == variable else 1 for axis in range(3)]
        return self.planes[:, test].reshape(*shape, -1)

    def count(self, flags):
        bits = [next(flags)]
        for seen, carry in enumerate(flags, 2):
            grows = seen.bit_length() > len(bits)
            for place, bit in enumerate(bits):
                bits[place] = bit ^ carry
                if grows or place + 1 < len(bits):
                    carry = bit & carry
            bits += [carry] * grows
        return bits

    def leaf(self, kind, start, stop, free):
        outer, inner = ([k for k in range(3) if free >> k & 1] + [0, 0])[:2]
        tests = range(start, stop)
        if kind == op.TRUE:
            return ~self.none
        if kind == op.HAS:
            return self.passes(start, outer)
        if kind == op.DISTINCT:
            there = (np.bitwise_or.reduce(self.passes(k, 0), keepdims=True) for k in tests)
            return np.stack(self.count(there)[: self.slots.bit_length()])
        if kind == op.IDENTICAL:
            shape = [self.slots if free >> axis & 1 else 1 for axis in range(3)]
            return np.where(np.eye(self.slots).reshape(*shape, 1), ~self.none, self.none)
        pairs = {
            op.SAME: zip(tests, tests, strict=True),
            op.LARGER: itertools.combinations(tests[::-1], 2),
            op.SMALLER: itertools.combinations(tests, 2),
        }[kind]
        both = (self.passes(a, outer) & self.passes(b, inner) for a, b in pairs)
        return functools.reduce(np.bitwise_or, both)

    def apply(self, kind, second, a, b=None):
        """`second` is a binder's variable, or a numeral."""
        if kind == op.AND:
            return a & b
        if kind == op.OR:
            return a | b
        if kind == op.IMPLIES:
            return ~a | b
        if kind == op.NOT:
            return ~a
        if kind == op.ODD:
            return a[0]
        if kind == op.EXISTS:
            return np.bitwise_or.reduce(a & self.passes(-1, second), second, keepdims=True)
        if kind == op.FORALL:
            return np.bitwise_and.reduce(a | ~self.passes(-1, second), second, keepdims=True)
        if kind == op.COUNT:
            slots = np.moveaxis((a & self.passes(-1, second))[None], second + 1, 0)
            return np.stack(self.count(iter(slots))).reshape(-1, *self.bound(a, second))
        if b is None:
            b = [~self.none if second >> place & 1 else self.none for place in range(len(a))]
        if kind in (op.EXACTLY, op.AS_MANY):
            return ~functools.reduce(np.bitwise_or, map(np.bitwise_xor, a, b))
        more = a[0] & ~b[0]
        for ours, theirs in zip(a[1:], b[1:], strict=True):
            more ^= (more ^ ours) & (ours ^ theirs)
        return more

    @staticmethod
    def bound(value, variable):
        return [1 if axis == variable else length for axis, length in enumerate(value.shape)]


class NumpyPool(Pool):
    """Evaluates and hashes in NumPy. The search keeps its own pruning and its hash tables.

    One formula's labels fill the first-level cache, so batches of formulas are no faster.
    """

    def __init__(self, world):
        super().__init__(world)
        self.packed = Scenes(planes_of(self.scenes, world), world.max_pieces)
        self.values = {}

    def value(self, nodes, node):
        first, second, kind, negated, free = node[:5]
        if kind < op.FIRST_UNARY:
            value = self.packed.leaf(kind, first, second, free)
        else:
            children = [first, second][: 1 + (kind >= op.FIRST_BINARY)]
            for child in children:
                if child not in self.values:
                    self.values[child] = self.value(nodes, nodes[child].item())
            value = self.packed.apply(kind, second, *map(self.values.get, children))
        return ~value if negated else value

    def keys(self, nodes, roots, scope, threads):
        present = self.packed.passes(-1, 0)[:1]
        for variable in range(scope):
            present = present & self.packed.passes(-1, variable)
        salts = np.random.default_rng(0).integers(1 << 64, size=present.shape, dtype=np.uint64) | 1
        masked, shifted = np.empty((2, *present.shape), np.uint64)
        keys = np.empty(len(roots), np.uint64)
        for number, root in enumerate(roots.tolist()):
            np.bitwise_and(self.value(nodes, root), present, out=masked)
            masked ^= np.right_shift(masked, 32, out=shifted)
            masked *= salts
            keys[number] = masked.sum()
        return keys ^ keys >> 32


class NumpyPass:
    """Every class on as many games as fit in one word, with a call for each group of like nodes."""

    def __init__(self, classes):
        self.world = classes.world
        self.starts = classes.starts
        nodes = classes.nodes
        kinds = nodes["op"].astype(np.int64)
        shapes = nodes["free"] * 2 + np.isin(kinds, [op.COUNT, op.DISTINCT])
        self.places = np.empty(len(nodes), np.intp)
        self.sizes = {}
        firsts = np.where(kinds >= op.FIRST_UNARY, nodes["first"], 0)
        seconds = np.where(kinds >= op.FIRST_BINARY, nodes["second"], 0)
        operands = [
            np.where(kinds >= op.FIRST_UNARY, shapes[firsts], nodes["first"]),
            np.where(kinds >= op.FIRST_BINARY, shapes[seconds], nodes["second"]),
        ]
        fields = [nodes["size"], kinds, nodes["negated"], shapes, *operands]
        names = np.ravel_multi_index(fields, [64] * len(fields))
        order = np.argsort(names, kind="stable")
        self.groups = []
        for own in np.split(order, np.flatnonzero(np.diff(names[order])) + 1):
            _, kind, negated, shape, a, b = (int(field[own[0]]) for field in fields)
            start = self.sizes.get(shape, 0)
            self.sizes[shape] = start + len(own)
            self.places[own] = np.arange(start, start + len(own))
            children = self.places[firsts[own]], self.places[seconds[own]]
            self.groups.append(
                (kind, negated, shape, a, b, slice(start, start + len(own)), children)
            )
        self.classes = [np.sort(self.places[a:b]) for a, b in itertools.pairwise(self.starts)]
        self.stores = {}

    def store(self, shape, word):
        if (shape, word) not in self.stores:
            slots = self.world.max_pieces
            axes = [slots if shape >> 1 >> variable & 1 else 1 for variable in range(3)]
            bits = [slots.bit_length()] * (shape & 1)
            self.stores[shape, word] = np.zeros([*bits, *axes, self.sizes[shape]], word)
        return self.stores[shape, word]

    def alive(self, histories):
        """`[step, size]`, for games of at most 64 steps in all."""
        word = np.uint32 if len(histories.labels) <= 32 else np.uint64
        planes = planes_of(histories.scenes, self.world)[:, :1].astype(word)
        scenes = Scenes(planes, self.world.max_pieces)
        for kind, negated, shape, a, b, own, children in self.groups:
            if kind < op.FIRST_UNARY:
                value = scenes.leaf(kind, a, b, shape >> 1)
            else:
                used = zip((a, b), children[: 1 + (kind >= op.FIRST_BINARY)], strict=False)
                value = scenes.apply(kind, b, *(self.store(k, word).take(at, -1) for k, at in used))
            self.store(shape, word)[..., own] = ~value if negated else value
        shown = word(sum(1 << int(step) for step in np.flatnonzero(histories.labels)))
        alive = np.zeros((len(histories.labels), len(self.classes)), np.int64)
        for size, places in enumerate(self.classes):
            wrong = self.store(0, word).ravel().take(places) ^ shown
            for start, stop in itertools.pairwise(histories.offsets.tolist()):
                left = wrong
                for step in range(start, stop):
                    left = left.compress(left & word(1 << step) == 0)
                    alive[step, size] = len(left)
        return alive


SYNTHESIS = """
(set-logic ALL)
(define-sort Mask () (_ BitVec 72))
(define-fun has ((t Mask) (p Mask)) Bool (distinct (bvand t p) (_ bv0 72)))
(define-fun one ((t Mask) (p Mask)) Int (ite (has t p) 1 0))
(define-fun count ((t Mask) (a Mask) (b Mask) (c Mask)) Int (+ (one t a) (one t b) (one t c)))
(define-fun some ((t Mask) (a Mask) (b Mask) (c Mask)) Bool (has t (bvor a b c)))
(define-fun all ((t Mask) (a Mask) (b Mask) (c Mask)) Bool (not (has (bvnot t) (bvor a b c))))
(synth-fun rule ((a Mask) (b Mask) (c Mask)) Bool
  ((F Bool) (T Mask) (N Int))
  ((F Bool ((some T a b c) (all T a b c) (= (count T a b c) N) (>= (count T a b c) N)
            (and F F) (or F F) (not F)))
   (T Mask ({tests} (bvand T T) (bvor T T) (bvnot T)))
   (N Int (1 2 3))))
{constraints}
"""


def cvc5_fits(evidence, vocabulary):
    """Whether cvc5 finds a rule of the basic world that fits. Its grammar is a part of ours."""

    def mask(pieces):
        return f"(_ bv{sum(1 << piece for piece in pieces)} 72)"

    def constraint(scene, label):
        slots = " ".join(mask(scene[slot : slot + 1]) for slot in range(3))
        return f"(constraint (= (rule {slots}) {str(label).lower()}))"

    pieces = list(enumerate(vocabulary.pieces))
    tests = [mask(k for k, piece in pieces if value in piece) for value in vocabulary.values]
    text = SYNTHESIS.format(
        tests=" ".join(tests), constraints="\n".join(itertools.starmap(constraint, evidence))
    )
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("sygus", "true")
    solver.setOption("incremental", "false")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SYGUS_2_1, text, "game")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    return solver.checkSynth().hasSolution()
