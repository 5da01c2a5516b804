"""A dialogue: ask, answer, and in the end a result."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from zbench.arguments import plain
from zbench.asking.engine.belief import DEFAULT_SURE, Belief
from zbench.asking.engine.choosing import USUAL_QUESTIONS, next_question
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Exchange, Question, Result
from zbench.asking.engine.results import conclude
from zendo_core.errors import ZendoError, quoted

DEFAULT_SLIP = 0.02
MAX_QUESTIONS = 30


class Source(Protocol):
    """Where hypotheses come from."""

    @property
    def identity(self) -> str:
        """What a saved dialogue must find unchanged."""

    def domain_after(self, history: Sequence[Exchange]) -> Domain:
        """The hypotheses for the turn after this history."""


@dataclass(eq=False)
class TableSource:
    """The same hypotheses at every turn."""

    domain: Domain

    @property
    def identity(self) -> str:
        return f"the table {self.domain.digest}"

    def domain_after(self, history: Sequence[Exchange]) -> Domain:
        return self.domain


class Dialogue:
    """A search for one target. `from_table`, `from_zendo` and `from_model` start one.

    Attributes:
        history: The questions so far, each with its answer.
        slip: The chance that an answer, or one fact of a multi-select, is wrong.
        sure: It asks until a name has this probability, or no question can tell more.
        max_questions: It stops after so many, settled or not.
        thorough_until: Up to so many questions, it also asks while one row of another name fits.
    """

    def __init__(
        self,
        source: Source,
        slip: float = DEFAULT_SLIP,
        max_questions: int = MAX_QUESTIONS,
        sure: float = DEFAULT_SURE,
    ) -> None:
        self.switch(source, (), slip)
        self.sure = checked_sure(sure)
        self.max_questions = max_questions
        self.thorough_until = USUAL_QUESTIONS

    def switch(self, source: Source, history: Sequence[Exchange], slip: float) -> None:
        """Go on from a saved history, as `asking.resume` does."""
        if not 0 <= slip < 0.5:
            raise ZendoError(f"the slip is at least 0 and under 0.5, not {slip}")
        self.slip = float(slip)
        self.source = source
        self.history = tuple(history)
        self._turn: tuple[Belief, Question | None] | None = None

    def ask(self) -> Question | None:
        """The next question, the same until it is answered; or None, when the `result` is due."""
        _, question = self._current()
        return question

    def answer(self, choose: int | Iterable[int] | None) -> None:
        """Choose a position among the options, from 0; or several; or None for "don't know"."""
        question = self._open_question()
        chosen = None if choose is None else checked_choice(question, choose)
        self.history += (Exchange(question, chosen),)

    def answer_number(self, number: float) -> None:
        """Answer a question that `takes_number` with a value, in the unit of its column."""
        question = self._open_question()
        self.history += (Exchange(question, (), checked_number(question, number)),)

    def undo(self) -> None:
        """Take the last answer back."""
        if not self.history:
            raise ZendoError("there is no answer to undo")
        self.history = self.history[:-1]

    def result(self) -> Result:
        """Conclude from the answers so far, whether or not a question is still open."""
        return conclude(self.belief())

    def belief(self) -> Belief:
        """What the answers imply. Its `weights` are the probabilities of the distinct rows."""
        belief, _ = self._current()
        return belief

    def copy(self) -> Dialogue:
        """A dialogue with the same source and history, which can be answered differently."""
        return copy.copy(self)

    def _open_question(self) -> Question:
        if (question := self.ask()) is None:
            raise ZendoError("no question is open")
        return question

    def _current(self) -> tuple[Belief, Question | None]:
        if self._turn is None or self._turn[0].history is not self.history:
            domain = self.source.domain_after(self.history)
            belief = Belief(domain, self.history, self.slip, self.sure)
            may_ask = len(self.history) < self.max_questions
            self._turn = belief, next_question(belief, self.thorough_until) if may_ask else None
        return self._turn


def checked_sure(sure: float) -> float:
    if not 0.5 <= sure < 1:
        raise ZendoError(f"sure is a probability of at least 0.5 and under 1, not {sure}")
    return float(sure)


def checked_number(question: Question, number: object) -> float:
    if not question.takes_number:
        raise ZendoError("this question takes an option, not a number")
    is_number = isinstance(number, numbers.Real) and not isinstance(number, bool)
    if not (is_number and abs(plain(number)) < 1e150):
        raise ZendoError(f"{quoted(number)} is no number, or too large")
    return float(number)  # type: ignore[arg-type]


def checked_choice(question: Question, choose: int | Iterable[int]) -> tuple[int, ...]:
    """The positions in order, if the question allows them. None of a multi-select is its last."""
    last = len(question.options) - 1
    choice = plain(choose)
    given = list(choice) if isinstance(choice, Iterable) else [choice]
    for position in given:
        is_whole = isinstance(position, numbers.Integral) and not isinstance(position, bool)
        if not (is_whole and 0 <= position <= last):
            raise ZendoError(f"options are numbered 0 to {last}, so {quoted(position)} is none")
    chosen = tuple(sorted(set(map(int, given))))
    if question.multi and not chosen:
        return (last,)
    if len(chosen) != 1 and not question.multi:
        raise ZendoError("this question takes exactly one option")
    if len(chosen) > 1 and last in chosen:
        raise ZendoError('"None of these" cannot go with another option')
    return chosen
