"""The exact posterior over a domain's hypotheses, given answers that are wrong now and then."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zbench.players.asking.domain import Domain
from zbench.players.asking.mindmap import INFERRED_ABOVE, Leaf, mindmap
from zbench.players.asking.records import Exchange, Fact
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.kernels.questions import tally

UNLIKELY = 0.1
"""A stated fact that the other contexts give less than this chance is an unexplained link."""
LEAVES_A_BRANCH = 24
_LEAST_SLIP = 1e-12
"""Even with no slip allowed, answers that contradict each other must leave something."""


class Belief:
    """Dictionaries and lists are by dimension, and their arrays by its values."""

    def __init__(self, domain: Domain, history: Sequence[Exchange], slip: float) -> None:
        self.domain, self.slip = domain, max(slip, _LEAST_SLIP)
        self.likelihood: dict[int, Floats] = {}
        self.allowed: dict[int, Flags] = {}
        """The values that agree with what was said."""
        self.skipped: set[int] = set()
        self.exhausted: set[int] = set()
        """A correction was offered, and none of its readings was taken."""
        self.corrections: Counter[int] = Counter()
        for exchange in history:
            self._hear(exchange)
        self.weights = self._weights(list(self.likelihood))
        masses = tally(domain.codes, self.weights, domain.starts)
        self.tallies: list[Floats] = np.split(masses, domain.starts[1:-1])
        """The weight behind each value, and last that of unknown cells."""

    def answer_chances(self, size: int) -> Floats:
        """The chance of each of `size` answers (column), given the true one (row)."""
        chances = np.full((size, size), self.slip / (size - 1))
        np.fill_diagonal(chances, 1 - self.slip)
        return chances

    def unknown_cell(self, k: int) -> Floats:
        """The chance of each value, for a hypothesis whose cell is unknown."""
        chances = self.domain.frequencies[k] * self.likelihood.get(k, 1.0)
        return np.asarray(chances / chances.sum())

    @cached_property
    def chances(self) -> list[Floats]:
        return [
            own[:-1] + own[-1] * self.unknown_cell(k) if own[-1] else own[:-1]
            for k, own in enumerate(self.tallies)
        ]

    @cached_property
    def fitting(self) -> Flags:
        """The hypotheses that conflict with no answer."""
        fitting = np.ones(len(self.weights), bool)
        for k, allowed in self.allowed.items():
            fitting &= np.append(allowed, allowed.any())[self.domain.codes[k]]
        return fitting

    @cached_property
    def front_runner(self) -> Flags:
        """The hypotheses that make the most probable result."""
        results = self.domain.result_of
        return np.asarray(
            results == np.bincount(results, self.weights * self.domain.is_named).argmax()
        )

    def leaders(self, count: int) -> Ints:
        top = np.argpartition(-self.weights, min(count, len(self.weights)) - 1)[:count]
        return top[np.lexsort((top, -self.weights[top]))]

    def doubt(self, k: int) -> float:
        """The chance that what was said of a dimension is wrong."""
        return float(self.chances[k][~self.allowed[k]].sum())

    def offerable(self, k: int) -> Ints:
        """The values that a new question may offer: none that conflicts with an answer."""
        dimension = self.domain.dimensions[k]
        values = (
            np.flatnonzero(self.allowed[k])
            if k in self.allowed
            else np.arange(len(dimension.values))
        )
        if k in self.skipped or len(values) < 2:
            return values[:0]
        return values[values < len(dimension.values) - dimension.has_other]

    @cached_property
    def leaves(self) -> list[Leaf]:
        return [self._leaf(k) for k in range(len(self.domain.dimensions))]

    def resolved(self, dimensions: Sequence[int]) -> float:
        """The share of these dimensions that are stated or inferred."""
        return sum(self.leaves[k].state != "unknown" for k in dimensions) / len(dimensions)

    def mindmap(self) -> str:
        branches = {}
        for name, own in self.domain.contexts.items():
            leaves = [self.leaves[k] for k in own]
            if len(leaves) > LEAVES_A_BRANCH:
                stated = [leaf for leaf in leaves if leaf.state == "stated"]
                shown = (
                    stated
                    + [leaf for leaf in leaves if leaf.state != "stated"][
                        : max(0, LEAVES_A_BRANCH - len(stated))
                    ]
                )
                leaves = [*shown, Leaf("not shown", str(len(leaves) - len(shown)))]
            branches[name] = leaves
        return mindmap(self.domain.name, branches)

    def unexplained(self) -> set[str]:
        """The contexts with a stated fact that the other contexts' facts make unlikely."""
        found = set()
        for name, own in self.domain.contexts.items():
            inside, outside = (
                [k for k in own if k in self.allowed],
                [k for k in self.allowed if k not in own],
            )
            if inside and outside:
                weights = self._weights(outside)
                if any(
                    weights @ np.append(self.allowed[k], True)[self.domain.codes[k]] < UNLIKELY
                    for k in inside
                ):
                    found.add(name)
        return found

    def _leaf(self, k: int) -> Leaf:
        dimension = self.domain.dimensions[k]
        named = len(dimension.values) - dimension.has_other
        said = np.flatnonzero(self.allowed.get(k, ()))
        if (
            len(said)
            and said[-1] < named
            and (len(said) == 1 or (dimension.kind == "number" and said[-1] - said[0] < len(said)))
        ):
            return Leaf(dimension.name, dimension.fact(said[0], said[-1]).value, "stated")
        best = int(self.chances[k].argmax())
        if self.chances[k][best] > INFERRED_ABOVE and best < named:
            return Leaf(dimension.name, dimension.values[best], "inferred")
        return Leaf(dimension.name)

    def _hear(self, exchange: Exchange) -> None:
        question, chosen = exchange.question, exchange.chosen
        if chosen is None:
            self.skipped.update(self.domain.position[fact.dimension] for fact in question.facts)
        elif question.multi:
            for position, fact in enumerate(question.facts):
                self._hear_choice(
                    [fact], 0 if position in chosen else 1, question.kind == "correction"
                )
        else:
            self._hear_choice(question.facts, chosen[0], question.kind == "correction")
            if question.kind == "correction" and exchange.is_rejection:
                self.exhausted.add(self.domain.position[question.facts[0].dimension])

    def _hear_choice(self, facts: Sequence[Fact], chosen: int, corrects: bool) -> None:
        """One of some facts about a dimension was chosen; or, one past them, none."""
        k = self.domain.position[facts[0].dimension]
        true_answers, was_heard = answers_by_value(self.domain, facts), k in self.allowed
        likelihood = (
            self.likelihood.get(k, 1.0) * self.answer_chances(len(facts) + 1)[true_answers, chosen]
        )
        self.likelihood[k] = likelihood / likelihood.max()
        self.allowed[k] = (true_answers == chosen) & (
            True if corrects else self.allowed.get(k, True)
        )
        self.corrections[k] += corrects and was_heard

    def _weights(self, heard: Sequence[int]) -> Floats:
        weights: Floats = self.domain.prior / self.domain.prior.sum()
        for k in heard:
            own = self.likelihood[k]
            weights *= np.append(own, own @ self.domain.frequencies[k])[self.domain.codes[k]]
            weights /= weights.sum()
        return weights


def answers_by_value(domain: Domain, facts: Sequence[Fact]) -> Ints:
    """For each value of the facts' dimension, which of them is true; one past them for none."""
    dimension = domain.dimensions[domain.position[facts[0].dimension]]
    answers = np.full(len(dimension.values), len(facts))
    for position, fact in enumerate(facts):
        answers[dimension.holds(fact)] = position
    return answers
