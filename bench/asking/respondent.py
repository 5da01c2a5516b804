"""A simulated person, who has one row of a table in mind and is wrong now and then."""

import random
from collections.abc import Sequence

from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Fact, Question

Answer = tuple[int, ...] | None


class Respondent:
    """Answers from the rows of `table`, to a dialogue that knows only the domain `asked`."""

    def __init__(self, table: Domain, asked: Domain, wrong: float, rng: random.Random) -> None:
        self._table = table
        self._asked = asked
        self._wrong = wrong
        self._rng = rng

    def answers(self, rows: Sequence[int], question: Question) -> list[Answer]:
        """For each row. An unknown cell is "don't know", or a guess beside cells that are known."""
        parts = [[fact] for fact in question.facts] if question.multi else [question.facts]
        truths = zip(*(self.truths(rows, facts) for facts in parts), strict=True)
        return [self._answer(question, own) for own in truths]

    def truths(self, rows: Sequence[int], facts: Sequence[Fact]) -> list[int | None]:
        """Which of the facts holds of each row: one past them for none, and None if unknown.

        A number that the dialogue's table lacks counts as the nearest one that it has.
        """
        k = self._table.position[facts[0].dimension]
        dimension = self._table.dimensions[k]
        codes = self._table.codes[k, self._table.hypothesis_of_row[list(rows)]].tolist()
        known = set(codes) - {len(dimension.values)}
        if dimension.numbers is None or self._asked is self._table:
            answers = dimension.answers(facts)
            by_code = {code: int(answers[code]) for code in known}
        else:
            asked = self._asked.dimensions[self._asked.position[dimension.name]]
            answers = asked.answers(facts)
            by_code = {code: int(answers[asked.nearest(dimension.numbers[code])]) for code in known}
        return [by_code.get(code) for code in codes]

    def _answer(self, question: Question, truths: Sequence[int | None]) -> Answer:
        if all(truth is None for truth in truths):
            return None
        if not question.multi:
            return (self._report(truths[0], len(question.options)),)
        return tuple(k for k, truth in enumerate(truths) if self._report(truth, 2) == 0)

    def _report(self, truth: int | None, choices: int) -> int:
        if truth is None:
            truth = self._rng.randrange(choices)
        if self._rng.random() < self._wrong:
            return self._rng.choice([each for each in range(choices) if each != truth])
        return truth
