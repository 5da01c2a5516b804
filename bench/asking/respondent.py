"""A simulated person, who has one row of a table in mind and is wrong now and then."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Fact, Question

Answer = tuple[int, ...] | None


@dataclass(frozen=True)
class Respondent:
    """Answers from the rows of `table`, to a dialogue that knows only the domain `asked`."""

    table: Domain
    asked: Domain
    wrong: float
    rng: random.Random

    def answers(self, rows: Sequence[int], question: Question) -> list[Answer]:
        """For each row. An unknown cell is "don't know", or a guess beside cells that are known."""
        parts = [[fact] for fact in question.facts] if question.multi else [question.facts]
        truths = zip(*(self.truths(rows, facts) for facts in parts), strict=True)
        return [self._answer(question, own) for own in truths]

    def truths(self, rows: Sequence[int], facts: Sequence[Fact]) -> list[int | None]:
        """Which of the facts holds of each row: one past them for none, and None if unknown.

        A number that the dialogue's table lacks counts as the nearest one that it has.
        """
        k = self.table.position[facts[0].dimension]
        dimension = self.table.dimensions[k]
        codes = self.table.codes[k, self.table.hypothesis_of_row[list(rows)]].tolist()
        known = set(codes) - {len(dimension.values)}
        values = {code: code for code in known}
        if dimension.numbers is not None and self.asked is not self.table:
            numbers = dimension.numbers
            dimension = self.asked.dimension_named(dimension.name)
            scale = np.asarray(dimension.numbers)
            values = {code: np.abs(scale - numbers[code]).argmin() for code in known}
        answers = dimension.answers(facts)
        return [int(answers[values[code]]) if code in known else None for code in codes]

    def _answer(self, question: Question, truths: Sequence[int | None]) -> Answer:
        if all(truth is None for truth in truths):
            return None
        if not question.multi:
            return (self._report(truths[0], len(question.options)),)
        return tuple(k for k, truth in enumerate(truths) if self._report(truth, 2) == 0)

    def _report(self, truth: int | None, choices: int) -> int:
        if truth is None:
            truth = self.rng.randrange(choices)
        if self.rng.random() < self.wrong:
            return self.rng.choice([each for each in range(choices) if each != truth])
        return truth
