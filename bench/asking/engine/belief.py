"""The exact posterior over a domain's hypotheses, given answers that are wrong now and then."""

from __future__ import annotations

import copy
import functools
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Exchange, Fact
from zbench.players.mindmap import INFERRED_ABOVE, Leaf, mindmap
from zendo_core.kernels.layout import Flags, Floats, Ints, Wires
from zendo_core.kernels.questions import information, information_within, tally

DEFAULT_SURE = 0.956
"""Just surer than one answer can make us at a slip of 0.05, so that such an answer is checked."""
UNLIKELY = 0.1
"""A stated fact that the other contexts give less than this chance is an unexplained link."""
LEAVES_A_BRANCH = 24
_NEGLIGIBLE_BITS = 1e-3
_LEAST_SLIP = 1e-12
"""Even with no slip allowed, answers that contradict each other must leave something."""
_ROUNDING = 0.1
"""A typed number fits a target's own if it is off by no more than this share."""
_CASE_WIDTH = 0.4
"""A typed number is about so many standard deviations from that of a like past case."""


class Belief:
    """What the answers so far imply.

    Dictionaries and lists are by dimension, and their arrays by its values.
    """

    def __init__(
        self, domain: Domain, history: Sequence[Exchange], slip: float, sure: float = DEFAULT_SURE
    ) -> None:
        self.domain = domain
        self.history = history
        self.slip = max(slip, _LEAST_SLIP)
        self.sure = sure
        self.negligible_bits = _NEGLIGIBLE_BITS * min(1.0, (1 - sure) / (1 - DEFAULT_SURE))
        """The surer a result must be, the less a question needs to tell."""
        self.likelihood: dict[int, Floats] = {}
        self.allowed: dict[int, Flags] = {}
        """The values that agree with what was said."""
        self.typed: dict[int, float] = {}
        self.skipped: set[int] = set()
        self.exhausted: set[int] = set()
        """A correction was offered, and none of its readings was taken."""
        self.corrections: Counter[int] = Counter()
        self.rejections = 0
        """The answers in a row that were "None of these" or "No", any "don't know" aside."""
        self.shared_spans = domain.shared_spans
        """The runs of hypotheses that need not be told apart."""
        for exchange in history:
            self._hear(exchange)
        self.weights = self._weights(list(self.likelihood))

    @cached_property
    def tallies(self) -> list[Floats]:
        """The weight behind each value, and last that of unknown cells."""
        masses = tally(self.domain.codes, self.weights, self.domain.starts)
        return np.split(masses, self.domain.starts[1:-1])

    def suspecting(self, suspects: Flags) -> Belief:
        """The belief of one who gives these hypotheses even odds, however rare they are."""
        belief = Belief(self.domain, self.history, self.slip, self.sure)
        sides = np.bincount(suspects, self.weights)
        belief.weights = self.weights / (2 * sides[suspects.astype(int)])
        return belief

    def about_rows(self) -> Belief:
        """The same belief, for which a question also counts if it only tells rows apart."""
        belief = copy.copy(self)
        belief.shared_spans = self.shared_spans[:0]
        return belief

    def bits(self, groups: Wires, masses: Floats, chances: Floats) -> float:
        """What an answer tells about the outcome.

        `groups` has each hypothesis's group, `masses` each group's weight, and `chances` the
        chance of each answer (column) from each group (row).
        """
        within = information_within(groups, self.weights, self.shared_spans, chances)
        return max(0.0, information(masses, chances) - within)

    def unknown_cell(self, k: int) -> Floats:
        """The chance of each value, for a hypothesis whose cell is unknown."""
        if k not in self.likelihood:
            return self.domain.frequencies[k]
        chances = self.domain.frequencies[k] * self.likelihood[k]
        return np.asarray(chances / chances.sum())

    @cached_property
    def chances(self) -> list[Floats]:
        """Of each value of each dimension."""
        return [
            own[:-1] + own[-1] * self.unknown_cell(k) if own[-1] else own[:-1]
            for k, own in enumerate(self.tallies)
        ]

    @cached_property
    def outcomes(self) -> Floats:
        """The probability of each outcome."""
        return self.domain.by_outcome(self.weights)

    @cached_property
    def leader(self) -> int:
        """The most probable outcome that has a name."""
        return int(self.domain.by_outcome(self.weights * self.domain.is_named).argmax())

    @property
    def is_sure(self) -> bool:
        return bool(self.outcomes[self.leader] >= self.sure)

    def leaders(self, count: int) -> Ints:
        """The most probable outcomes, in order."""
        outcomes = self.outcomes
        top = np.argpartition(-outcomes, min(count, len(outcomes)) - 1)[:count]
        return top[np.lexsort((top, -outcomes[top]))]

    def agreeing(self, k: int) -> Flags:
        """The hypotheses that do not conflict with what was said of a dimension."""
        allowed = self.allowed[k]
        agrees: Flags = np.append(allowed, allowed.any())[self.domain.codes[k]]
        return agrees

    @cached_property
    def fitting(self) -> Flags:
        """The hypotheses that conflict with no answer."""
        fitting = np.ones(len(self.weights), bool)
        for k in self.allowed:
            fitting &= self.agreeing(k)
        return fitting

    def chance_of(self, fact: Fact) -> float:
        k = self.domain.position[fact.dimension]
        return float(self.chances[k] @ self.domain.dimensions[k].holds(fact))

    def doubt(self, k: int) -> float:
        """The chance that what was said of a dimension is wrong."""
        return float(self.chances[k][~self.allowed[k]].sum())

    def offerable(self, k: int) -> Ints:
        """The values that a new question may offer: none that conflicts with an answer."""
        dimension = self.domain.dimensions[k]
        values = np.arange(len(dimension.values))
        if k in self.allowed:
            values = values[self.allowed[k]]
        if k in self.skipped or k in self.typed or len(values) < 2:
            return values[:0]
        return values[values < dimension.num_named]

    @cached_property
    def leaves(self) -> list[Leaf]:
        """What is stated or inferred of each dimension."""
        return [self._leaf(k) for k in range(len(self.domain.dimensions))]

    def resolved(self, dimensions: Sequence[int]) -> float:
        """The share of these dimensions that are stated or inferred."""
        return sum(self.leaves[k].state != "unknown" for k in dimensions) / len(dimensions)

    def mindmap(self) -> str:
        """A branch for each context. A large one has its stated leaves, and only some others."""
        branches = {
            name: _shortened([self.leaves[k] for k in own])
            for name, own in self.domain.contexts.items()
        }
        return mindmap(self.domain.name, branches)

    def unexplained(self) -> set[str]:
        """The contexts with a stated fact that the other contexts' facts make unlikely."""
        found = set()
        for name, own in self.domain.contexts.items():
            inside = [k for k in own if k in self.allowed]
            outside = [k for k in self.allowed if k not in own]
            if inside and outside:
                weights = self._weights(outside)
                if any(weights @ self.agreeing(k) < UNLIKELY for k in inside):
                    found.add(name)
        return found

    def _leaf(self, k: int) -> Leaf:
        dimension = self.domain.dimensions[k]
        if k in self.typed:
            return Leaf(dimension.name, f"{self.typed[k]:.15g}", "stated")
        said = np.flatnonzero(self.allowed[k]).tolist() if k in self.allowed else []
        if said and said[-1] < dimension.num_named:
            is_range = dimension.kind == "number" and said[-1] - said[0] < len(said)
            if len(said) == 1 or is_range:
                fact = dimension.fact(said[0], said[-1])
                return Leaf(dimension.name, dimension.shown(fact), "stated")
        best = int(self.chances[k].argmax())
        if self.chances[k][best] > INFERRED_ABOVE and best < dimension.num_named:
            return Leaf(dimension.name, dimension.values[best], "inferred")
        return Leaf(dimension.name)

    def _hear(self, exchange: Exchange) -> None:
        question = exchange.question
        corrects = question.kind == "correction"
        asked = [self.domain.position[fact.dimension] for fact in question.facts]
        if exchange.chosen is None:
            self.skipped.update(asked)
            return
        self.rejections = self.rejections + 1 if exchange.is_rejection else 0
        if exchange.number is not None:
            self._hear_number(asked[0], exchange.number, corrects)
        elif question.multi:
            for position, fact in enumerate(question.facts):
                is_denied = position not in exchange.chosen
                self._hear_choice(asked[position], [fact], int(is_denied), corrects)
        else:
            self._hear_choice(asked[0], question.facts, exchange.chosen[0], corrects)
            if corrects and exchange.is_rejection:
                self.exhausted.add(asked[0])

    def _hear_choice(self, k: int, facts: Sequence[Fact], chosen: int, corrects: bool) -> None:
        """One of some facts about a dimension was chosen; or, one past them, none."""
        true_answers = self.domain.dimensions[k].answers(facts)
        likelihood = answer_chances(len(facts) + 1, self.slip)[true_answers, chosen]
        if k in self.typed and chosen == len(facts):
            corrects = False  # the other readings were refused, so the number stands
        else:
            self.typed.pop(k, None)
        self._update(k, likelihood, true_answers == chosen, corrects)

    def _hear_number(self, k: int, number: float, corrects: bool) -> None:
        """A value is the likelier, the nearer it is. Only past cases blur an exact match."""
        numbers = np.asarray(self.domain.dimensions[k].numbers)
        distances = np.abs(numbers - number)
        width = _CASE_WIDTH * self.domain.scatter(k) if self.domain.has_cases else 0.0
        reach = 3 * width + _ROUNDING * abs(number)
        width = max(width, distances.min(), np.finfo(float).tiny)
        steps = np.minimum(distances, 10 * width) / width
        closeness = np.exp(-(steps**2) / 2)
        allowed = (steps <= 3) & (distances <= reach)
        if distances.min():  # no row has the number, so it counts for every row that is near
            is_near = distances <= _ROUNDING * min(abs(number), np.ptp(numbers))
            closeness = np.maximum(closeness, is_near * (distances.min() / distances) ** 2 / 2)
            allowed |= is_near
        self.typed[k] = number
        self._update(k, (1 - self.slip) * closeness + self.slip / 4, allowed, corrects)

    def _update(self, k: int, likelihood: Floats, allowed: Flags, corrects: bool) -> None:
        """Both answers count as evidence, but a correction replaces what is taken as said."""
        likelihood = self.likelihood.get(k, 1.0) * likelihood
        self.likelihood[k] = likelihood / likelihood.max()
        self.corrections[k] += corrects and k in self.allowed
        self.allowed[k] = allowed if corrects else allowed & self.allowed.get(k, True)

    def cell_likelihood(self, k: int) -> Floats:
        """How well each hypothesis explains what was said of a dimension, 1 being the best."""
        own = self.likelihood[k]
        explains: Floats = np.append(own, own @ self.domain.frequencies[k])[self.domain.codes[k]]
        return explains

    def _weights(self, heard: Sequence[int]) -> Floats:
        weights: Floats = self.domain.prior / self.domain.prior.sum()
        for k in heard:
            weights *= self.cell_likelihood(k)
            weights /= weights.sum()
        return weights


@functools.lru_cache(maxsize=64)
def answer_chances(size: int, slip: float) -> Floats:
    """The chance of each of `size` answers (column), given the true one (row)."""
    chances = np.full((size, size), slip / (size - 1))
    np.fill_diagonal(chances, 1 - slip)
    return chances


def _shortened(leaves: list[Leaf]) -> list[Leaf]:
    if len(leaves) <= LEAVES_A_BRANCH:
        return leaves
    stated = [leaf for leaf in leaves if leaf.state == "stated"]
    others = [leaf for leaf in leaves if leaf.state != "stated"]
    shown = stated + others[: max(0, LEAVES_A_BRANCH - len(stated))]
    return [*shown, Leaf("not shown", str(len(leaves) - len(shown)))]
