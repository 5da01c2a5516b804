"""Play every row of a table, with the row in the table or left out of it."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from zbench.arguments import plain_arguments
from zbench.asking.engine.choosing import USUAL_QUESTIONS
from zbench.asking.engine.dialogue import Dialogue, TableSource
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Fact, Question, Result
from zendo_core.errors import ZendoError
from zendo_core.kernels.layout import Ints

Answer = tuple[int, ...] | None


@dataclass(frozen=True)
class Miss:
    """So many `rows`, of all the rows `of` a name, ended in a result with these other names."""

    name: str
    taken_for: tuple[str, ...]
    rows: int
    of: int


@dataclass(frozen=True)
class Simulation:
    """How the dialogues went. Each row counts once, whatever its prior."""

    targets: int
    """The rows that were played."""
    found: float
    """The share whose result names the target, and only such others as the table cannot tell from
    it. Of a row that was left out, the target must be the first name."""
    found_within_8: float
    questions: float
    most_questions: int
    bits_per_question: float | None
    """The mutual information between the name and the result, over the questions."""
    entropy: float
    """The bits to be found: the entropy of the names, those with one and the same row being one."""
    capacity: float | None
    """The most bits that the questions asked could carry, on average."""
    inferred: int
    inferred_right: float | None
    least_questions: float | None
    """No questions of that capacity can learn as much of the name in fewer, on average."""
    tied: float
    """The share whose result has several names."""
    nothing_fits: float
    """The share whose result conflicts with an answer, and so only names the nearest."""
    probability: float
    """What the results claimed, on average. If it is above `found`, they were too sure."""
    folds: int | None
    missed: tuple[Miss, ...] = ()
    """The rows that were not found, the most frequent mistake first."""


@dataclass(frozen=True)
class _Respondent:
    """A simulated person with a row of `table` in mind, whose dialogue knows only `asked`."""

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


@dataclass
class _Tally:
    """Lists are by row, and bits are summed over the rows."""

    names: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    found: list[bool] = field(default_factory=list)
    details: list[bool] = field(default_factory=list)
    capacity: float = 0.0
    learned: float = 0.0


@plain_arguments
def simulate(
    dialogue: Dialogue,
    wrong: float = 0.0,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda *_: None,
    *,
    folds: int | None = None,
) -> Simulation:
    """Play a dialogue for every row of its table, with a simulated person.

    Args:
        dialogue: From `from_table` or `from_zendo`. It is not changed.
        wrong: The chance of misreporting each fact of a multi-select, or each other answer.
        seed: Decides the folds and the wrong answers.
        progress: Called now and then with the rows that are done, and the rows in all.
        folds: Cross-validate: deal the rows into so many parts, and play each part against a table
            of the others. This measures new cases, which are rarely copies of a row.
    """
    if not isinstance(dialogue.source, TableSource):
        raise ZendoError("only a table has targets to simulate")
    if not 0 <= wrong <= 1:
        raise ZendoError(f"the rate of wrong answers lies between 0 and 1, not at {wrong}")
    table = dialogue.source.domain
    rng = random.Random(seed)
    outcomes = table.outcome_of[table.hypothesis_of_row]
    tally = _Tally()
    for asked, rows in _parts(table, folds, seed):
        start = dialogue.copy()
        start.switch(TableSource(asked), (), dialogue.slip)
        person = _Respondent(table, asked, wrong, rng)
        pairs: list[tuple[int, Hashable]] = []
        for result, own in _play(start, rows, person, tally):
            _count(tally, result, own, person)
            pairs += [(outcomes[row], tuple(result.targets)) for row in own]
            progress(len(tally.results), len(outcomes))
        tally.learned += len(pairs) * _mutual_information(pairs)
    return _summary(tally, _entropy(outcomes.tolist()), folds)


def deal_folds(table: Domain, folds: int, seed: int) -> Ints:
    """Each row's fold. The rows of a name are spread evenly over the folds."""
    size = len(table.row_names)
    if not 2 <= folds <= size:
        raise ZendoError(f"there can be 2 to {size:,} folds, not {folds}")
    if table.name_of_row.max() + 1 == size:
        raise ZendoError("every name has only one row, so a row that is left out cannot be found")
    order = list(range(size))
    random.Random(seed).shuffle(order)
    order.sort(key=table.name_of_row.__getitem__)
    return np.argsort(order) % folds


def _parts(table: Domain, folds: int | None, seed: int) -> Iterator[tuple[Domain, list[int]]]:
    """Each part of the rows, with the domain that it is played against."""
    if folds is None:
        yield table, list(range(len(table.row_names)))
        return
    fold_of_row = deal_folds(table, folds, seed)
    for fold in range(folds):
        others = np.flatnonzero(fold_of_row != fold)
        if not table.row_prior[others].any():
            raise ZendoError(f"outside fold {fold + 1}, every row has a prior of 0")
        yield table.of_rows(others), np.flatnonzero(fold_of_row == fold).tolist()


def _play(
    start: Dialogue, rows: list[int], person: _Respondent, tally: _Tally
) -> Iterator[tuple[Result, list[int]]]:
    """Each result, with the rows that reach it. Rows with the same answers share a dialogue."""
    branches = [(start, rows)]
    while branches:
        dialogue, rows = branches.pop()
        question = dialogue.ask()
        if question is None:
            yield dialogue.result(), rows
            continue
        by_answer: dict[Answer, list[int]] = defaultdict(list)
        for row, answer in zip(rows, person.answers(rows, question), strict=True):
            by_answer[answer].append(row)
        for answer, own in by_answer.items():
            branch = dialogue.copy()
            branch.answer(answer)
            branches.append((branch, own))
        tally.capacity += len(rows) * _capacity(question, None in by_answer)


def _capacity(question: Question, is_ever_unknown: bool) -> float:
    """The bits in its answers. "Don't know" is one more, since the next question depends on it."""
    answers = 2 ** len(question.facts) if question.multi else len(question.options)
    return math.log2(answers + is_ever_unknown)


def _count(tally: _Tally, result: Result, rows: list[int], person: _Respondent) -> None:
    tally.names += [person.table.row_names[row] for row in rows]
    tally.results += [result] * len(rows)
    tally.found += [_is_found(person, row, result.targets) for row in rows]
    for detail in result.inferred:
        truths = person.truths(rows, [detail.fact])
        tally.details += [truth == 0 for truth in truths if truth is not None]


def _is_found(person: _Respondent, row: int, names: list[str]) -> bool:
    """Whether a result's names find a row, as `Simulation.found` defines that."""
    table = person.table
    if person.asked is not table or len(names) == 1:
        return table.row_names[row] == names[0]
    alike = table.alike(table.hypothesis_of_row[row], range(len(table.dimensions)))
    return table.row_names[row] in names and set(names) <= set(table.names(table.outcome_of[alike]))


def _summary(tally: _Tally, entropy: float, folds: int | None) -> Simulation:
    results = tally.results
    lengths = np.array([result.questions for result in results])
    asked = int(lengths.sum())
    capacity = tally.capacity / asked if asked else None
    rows_of = Counter(tally.names)
    played = zip(tally.names, results, tally.found, strict=True)
    misses = Counter((name, tuple(result.targets)) for name, result, found in played if not found)
    return Simulation(
        targets=len(results),
        found=fmean(tally.found),
        found_within_8=fmean((tally.found & (lengths <= USUAL_QUESTIONS)).tolist()),
        questions=asked / len(results),
        most_questions=int(lengths.max()),
        bits_per_question=tally.learned / asked if asked else None,
        entropy=entropy,
        capacity=capacity,
        inferred=len(tally.details),
        inferred_right=fmean(tally.details) if tally.details else None,
        least_questions=tally.learned / len(results) / capacity if capacity else None,
        tied=fmean([len(result.targets) > 1 for result in results]),
        nothing_fits=fmean([not result.fits for result in results]),
        probability=fmean([result.probability for result in results]),
        folds=folds,
        missed=tuple(
            Miss(name, taken_for, rows, rows_of[name])
            for (name, taken_for), rows in misses.most_common()
        ),
    )


def _mutual_information(pairs: Sequence[tuple[Hashable, Hashable]]) -> float:
    firsts, seconds = zip(*pairs, strict=True)
    return max(0.0, _entropy(firsts) + _entropy(seconds) - _entropy(pairs))


def _entropy(observed: Iterable[Hashable]) -> float:
    counts = np.array(list(Counter(observed).values()))
    shares = counts / counts.sum()
    return float(-(shares * np.log2(shares)).sum()) + 0.0
