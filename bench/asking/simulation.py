"""Play every target of a table, with a simulated person who is wrong now and then."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from zbench.analysis.averaging import mean
from zbench.players.asking.belief import answers_by_value
from zbench.players.asking.dialogue import Dialogue, TableSource
from zbench.players.asking.domain import Domain
from zbench.players.asking.records import Detail, Fact, Question
from zendo_core.errors import ZendoError
from zendo_core.kernels.layout import Floats

USUAL_QUESTIONS = 8


@dataclass(frozen=True)
class Simulation:
    """Each row counts once, whatever its prior."""

    targets: int
    found: float
    """The share whose result names the target."""
    found_within_8: float
    questions: float
    most_questions: int
    bits_per_question: float | None
    """How far a question brought the entropy down, on average."""
    entropy: float
    """The bits to be found: no strategy averages fewer questions than this over their capacity."""
    capacity: float | None
    """The most bits that the questions asked could carry, on average."""
    inferred: int
    inferred_right: float | None


def simulate(
    dialogue: Dialogue,
    wrong: float = 0.0,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> Simulation:
    """`wrong` is the chance of misreporting each fact of a multi-select, or each other answer."""
    if not isinstance(dialogue.source, TableSource):
        raise ZendoError("only a table has targets to simulate")
    if not 0 <= wrong <= 1:
        raise ZendoError(f"the rate of wrong answers lies between 0 and 1, not at {wrong}")
    domain, rng = dialogue.source.domain, random.Random(seed)
    lengths, found, details, capacities, gained = [], [], [], [], 0.0
    # Targets that have given the same answers share a dialogue.
    branches = [(dialogue, list(range(len(domain.row_names))))]
    while branches:
        branch, rows = branches.pop()
        if question := branch.ask():
            by_answer: dict[tuple[int, ...] | None, list[int]] = {}
            for row in rows:
                by_answer.setdefault(_answer(domain, row, question, wrong, rng), []).append(row)
            for answer, own in by_answer.items():
                branches.append((branch.copy(), own))
                branches[-1][0].answer(answer)
            capacities += [
                len(question.facts) if question.multi else math.log2(len(question.options))
            ] * len(rows)
            continue
        result = branch.result()
        named = set(result.targets)
        lengths += [result.questions] * len(rows)
        found += [domain.row_names[row] in named for row in rows]
        details += [
            right
            for row in rows
            for each in result.inferred
            if (right := _is_right(domain, row, each)) is not None
        ]
        gained += len(rows) * (_entropy(domain.prior) - _entropy(branch.belief().weights))
        progress(len(lengths), len(domain.row_names))
    return Simulation(
        targets=len(lengths),
        found=sum(found) / len(found),
        found_within_8=sum(
            hit and n <= USUAL_QUESTIONS for hit, n in zip(found, lengths, strict=True)
        )
        / len(found),
        questions=sum(lengths) / len(lengths),
        most_questions=max(lengths),
        bits_per_question=gained / sum(lengths) if any(lengths) else None,
        entropy=_entropy(domain.prior),
        capacity=mean(capacities),
        inferred=len(details),
        inferred_right=mean(details),
    )


def _value(domain: Domain, row: int, dimension: str) -> int | None:
    k = domain.position[dimension]
    code = int(domain.codes[k, domain.hypothesis_of_row[row]])
    return code if code < len(domain.dimensions[k].values) else None


def _answer(
    domain: Domain, row: int, question: Question, wrong: float, rng: random.Random
) -> tuple[int, ...] | None:
    """An unknown cell is "don't know" on its own, and a guess among a multi-select's facts."""

    def report(facts: list[Fact], value: int | None) -> int:
        truth = rng.randrange(2) if value is None else int(answers_by_value(domain, facts)[value])
        return (
            rng.choice([k for k in range(len(facts) + 1) if k != truth])
            if rng.random() < wrong
            else truth
        )

    values = [_value(domain, row, fact.dimension) for fact in question.facts]
    if values.count(None) == len(values):
        return None
    if not question.multi:
        return (report(question.facts, values[0]),)
    return tuple(k for k, fact in enumerate(question.facts) if report([fact], values[k]) == 0)


def _is_right(domain: Domain, row: int, detail: Detail) -> bool | None:
    value = _value(domain, row, detail.fact.dimension)
    return None if value is None else bool(answers_by_value(domain, [detail.fact])[value] == 0)


def _entropy(weights: Floats) -> float:
    shares = weights[weights > 0] / weights.sum()
    return float(-(shares * np.log2(shares)).sum()) + 0.0
