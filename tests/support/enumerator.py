"""Every rule of a small world, enumerated the obvious way. It shares no code with zendo_core.

Nothing is pruned: every form of the grammar is tried over every meaning of every smaller size. A
meaning is an array with an axis for the scene and one for each of three variables.
"""

import itertools

import numpy as np

from support.plain import COMPARE

ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply}


class Enumerator:
    def __init__(self, attributes, larger, max_pieces, ordered):
        self.attributes, self.larger, self.ordered = attributes, larger, ordered
        self.pieces = list(itertools.product(*(range(len(v)) for v in attributes.values())))
        draw = itertools.combinations_with_replacement
        if ordered:
            draw = lambda numbers, size: itertools.product(numbers, repeat=size)  # noqa: E731
        numbers = range(len(self.pieces))
        self.scenes = [each for size in range(1, max_pieces + 1) for each in draw(numbers, size)]
        self.max_pieces = max_pieces
        padded = np.array([[*each, *[-1] * (max_pieces - len(each))] for each in self.scenes])
        self.present = padded >= 0
        self.values = np.where(self.present[..., None], np.array(self.pieces)[padded], -1)
        self.found = {}

    def classes(self, depth):
        """From each class's labels on `scenes` to its size and its fewest negations."""
        best = {}
        for size in range(1, depth + 1):
            for truth, negations in self.formulas(0, size):
                best.setdefault(tuple(truth.ravel().tolist()), (size, negations))
        return {labels: rank for labels, rank in best.items() if len(set(labels)) == 2}

    def formulas(self, scope, size):
        return self.kept(("formulas", scope, size), scope, self.all_formulas(scope, size))

    def operands(self, join, scope, size):
        """Lists of one operand or more, with so many nodes in all."""

        def lists():
            yield from self.formulas(scope, size)
            yield from self.two_or_more(join, scope, size)

        return self.kept((join, scope, size), scope, lists())

    def kept(self, name, scope, candidates):
        if name not in self.found:
            possible = np.ones((len(self.scenes), 1, 1, 1), bool)
            for variable in range(scope):
                possible = possible & self.on(self.present, variable)
            best = {}
            for truth, negations in candidates:
                truth = truth & possible
                if negations < best.get(key := truth.tobytes(), (None, 99))[1]:
                    best[key] = truth, negations
            self.found[name] = list(best.values())
        return self.found[name]

    def two_or_more(self, join, scope, size):
        for first in range(1, size):
            pairs = itertools.product(
                self.formulas(scope, first), self.operands(join, scope, size - first)
            )
            yield from ((join(a, b), m + n) for (a, m), (b, n) in pairs)

    def all_formulas(self, scope, size):
        if size == 1:
            yield from self.atoms(scope)
            return
        yield from ((~truth, negations + 1) for truth, negations in self.formulas(scope, size - 1))
        for join in (np.logical_and, np.logical_or):
            yield from self.two_or_more(join, scope, size - 1)
        for first in range(1, size - 1):
            second = size - 1 - first
            pairs = itertools.product(self.formulas(scope, first), self.formulas(scope, second))
            yield from ((~a | b, m + n + 1) for (a, m), (b, n) in pairs)
        for count, negations in self.counts(scope, size):
            yield count > 0, negations
            yield count == self.present.sum(axis=1).reshape(-1, 1, 1, 1), negations
        for number, negations in self.numbers(scope, size - 1):
            yield from ((number % 2 == rest, negations) for rest in (0, 1))
        for first in range(1, size):
            pairs = itertools.product(
                self.numbers(scope, first), self.numbers(scope, size - 1 - first)
            )
            for ((a, m), (b, n)), (word, compare) in itertools.product(pairs, COMPARE.items()):
                yield compare(a, b), m + n + (word == "!=")

    def numbers(self, scope, size):
        if size == 0:
            return [(numeral, 0) for numeral in range(self.max_pieces + 2)]
        if size > 1:
            return self.counts(scope, size)
        columns = np.moveaxis(self.values, 2, 0).tolist()
        distinct = [[len(set(row) - {-1}) for row in column] for column in columns]
        return [(np.array(each).reshape(-1, 1, 1, 1), 0) for each in distinct]

    def counts(self, scope, size):
        bodies = self.formulas(scope + 1, size - 1) if scope < 3 else []
        return [(truth.sum(axis=1 + scope, keepdims=True), n) for truth, n in bodies]

    def atoms(self, scope):
        yield from ((np.array(constant), 0) for constant in (True, False))
        places = np.arange(self.max_pieces)[None]
        for a, b in itertools.product(range(scope), repeat=2):
            equals = [self.on(places, a) == self.on(places, b)]
            for number, (name, values) in enumerate(self.attributes.items()):
                of_a, of_b = (self.on(self.values[..., number], each) for each in (a, b))
                equals += [of_a == of_b, *(of_a == value for value in range(len(values)))]
                if name == self.larger:
                    yield of_a > of_b, 0
            for truth in equals:
                yield from ((truth, 0), (~truth, 1))
            if self.ordered:
                yield self.on(places, a) < self.on(places, b), 0
                yield abs(self.on(places, a) - self.on(places, b)) == 1, 0

    @staticmethod
    def on(by_slot, variable):
        return by_slot.reshape(len(by_slot), *(-1 if k == variable else 1 for k in range(3)))


class NumericEnumerator(Enumerator):
    """The same for a `numeric.Universe`: it adds places, terms, derived values and `iff`."""

    def __init__(self, universe):
        self.universe, self.max_pieces = universe, universe.sizes[-1]
        is_ordered = universe.places or universe.shape.get("ordered")
        self.scenes = [row for row in universe.rows() if is_ordered or list(row) == sorted(row)]
        padded = np.array([[*row, *[-1] * (self.max_pieces - len(row))] for row in self.scenes])
        self.present = padded >= 0
        self.columns = {
            name: np.array([piece[name] for piece in universe.pieces])[padded]
            for name in universe.pieces[0]
        }
        self.is_numeric = universe.numbers or "+" in universe.operators
        self.found = {}

    def read(self, by_slot, scope):
        """What each place and each variable reads."""
        places = [by_slot[:, k].reshape(-1, 1, 1, 1) for k in range(len(self.universe.places))]
        return places + [self.on(by_slot, variable) for variable in range(scope)]

    def all_formulas(self, scope, size):
        yield from super().all_formulas(scope, size)
        for first in range(1, size - 1) if "iff" in self.universe.operators else ():
            pairs = itertools.product(
                self.formulas(scope, first), self.formulas(scope, size - 1 - first)
            )
            yield from ((a == b, m + n) for (a, m), (b, n) in pairs)

    def atoms(self, scope):
        yield from ((np.array(constant), 0) for constant in (True, False))
        slots = self.read(np.arange(self.max_pieces)[None], scope)
        equals = [a == b for a in slots for b in slots if not self.universe.bare]
        for name, words in self.universe.words.items():
            read = self.read(self.columns[name], scope)
            equals += [a == b for a in read for b in [*read, *words]]
        yield from ((each, n) for truth in equals for n, each in enumerate([truth, ~truth]))
        for a, b in itertools.product(slots if self.universe.shape.get("ordered") else (), slots):
            yield from ((a < b, 0), (abs(a - b) == 1, 0))
        for (a, _), (b, _) in itertools.product(self.numbers(scope, 0), repeat=2):
            yield from ((a % 2 == rest, 0) for rest in (0, 1))
            yield from ((compare(a, b), word == "!=") for word, compare in COMPARE.items())

    def numbers(self, scope, size):
        if (scope, size) not in self.found:
            best = {}
            for number, negations in self.terms(scope, size):
                shape = len(self.scenes), *(self.max_pieces if k < scope else 1 for k in range(3))
                number = np.broadcast_to(number, shape).astype(int)
                if negations < best.get(key := number.tobytes(), (None, 99))[1]:
                    best[key] = number, negations
            self.found[scope, size] = list(best.values())
        return self.found[scope, size]

    def terms(self, scope, size):
        universe = self.universe
        if size == 0:
            numerals = universe.constants if self.is_numeric else range(self.max_pieces + 2)
            yield from ((numeral, 0) for numeral in numerals)
            for name in universe.numbers:
                yield from ((each, 0) for each in self.read(self.columns[name], scope))
            return
        yield from self.counts(scope, size) if size > 1 else ()
        for column in self.columns.values() if size == 1 else ():
            sets = [set(row[there]) for row, there in zip(column, self.present, strict=True)]
            yield np.array(list(map(len, sets))).reshape(-1, 1, 1, 1), 0
        for a, n in self.numbers(scope, size - 1):
            yield from [(abs(a), n)] * ("abs" in universe.operators)
            divisors = universe.constants if "mod" in universe.operators else ()
            yield from ((a % k, n) for k in divisors if k > 0)
        for first, word in itertools.product(range(size), ARITHMETIC.keys() & universe.operators):
            pairs = itertools.product(
                self.numbers(scope, first), self.numbers(scope, size - 1 - first)
            )
            yield from ((ARITHMETIC[word](a, b), m + n) for (a, m), (b, n) in pairs)
