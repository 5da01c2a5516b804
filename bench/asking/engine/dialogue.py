"""A dialogue: ask, answer, and in the end a result."""

from __future__ import annotations

import copy
import numbers
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from zbench.arguments import plain
from zbench.asking.engine.belief import DEFAULT_SURE, Belief
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.protocol import USUAL_QUESTIONS, Outlook, next_question
from zbench.asking.engine.records import Exchange, Question, Result
from zbench.asking.engine.results import conclude
from zendo_core.errors import ZendoError, quoted

DEFAULT_SLIP = 0.02
MAX_QUESTIONS = 30


class Source(Protocol):
    """Where hypotheses come from."""

    memory: list[Any]
    """JSON that a saved dialogue keeps for it."""

    @property
    def identity(self) -> str:
        """What a saved dialogue must find unchanged."""

    def outlook(self, history: Sequence[Exchange]) -> Outlook:
        """The hypotheses for the turn after this history."""

    def restore(self, memory: list[Any], history: Sequence[Exchange]) -> None:
        """Take up a saved dialogue, or raise if it does not fit."""


class TableSource:
    """The same hypotheses at every turn."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.memory: list[Any] = []

    @property
    def identity(self) -> str:
        return f"the table {self.domain.digest}"

    def outlook(self, history: Sequence[Exchange]) -> Outlook:
        return Outlook(self.domain)

    def restore(self, memory: list[Any], history: Sequence[Exchange]) -> None:
        check_dimensions(self.domain, history)


class _Turn(NamedTuple):
    history: tuple[Exchange, ...]
    outlook: Outlook
    belief: Belief
    question: Question | None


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
        self.source = source
        self.slip = checked_slip(slip)
        self.sure = checked_sure(sure)
        self.max_questions = max_questions
        self.thorough_until = USUAL_QUESTIONS
        self.history: tuple[Exchange, ...] = ()
        self._turn: _Turn | None = None

    def ask(self) -> Question | None:
        """The next question, the same until it is answered; or None, when the `result` is due."""
        return self._current().question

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
        turn = self._current()
        return conclude(turn.outlook, turn.belief, len(self.history))

    def belief(self) -> Belief:
        """What the answers imply. Its `weights` are the probabilities of the distinct rows."""
        return self._current().belief

    def copy(self) -> Dialogue:
        """A dialogue with the same source and history, which can be answered differently."""
        return copy.copy(self)

    def _open_question(self) -> Question:
        if (question := self.ask()) is None:
            raise ZendoError("no question is open")
        return question

    def _current(self) -> _Turn:
        if self._turn is None or self._turn.history is not self.history:
            outlook = self.source.outlook(self.history)
            belief = Belief(outlook.domain, self.history, self.slip, self.sure)
            question = None
            if len(self.history) < self.max_questions:
                question = next_question(outlook, belief, self.history, self.thorough_until)
            self._turn = _Turn(self.history, outlook, belief, question)
        return self._turn

    def switch(self, source: Source, history: Sequence[Exchange], slip: float) -> None:
        """Go on from a saved history, as `asking.resume` does."""
        self.slip = checked_slip(slip)
        self.source = source
        self.history = tuple(history)
        self._turn = None


def checked_slip(slip: float) -> float:
    if not 0 <= slip < 0.5:
        raise ZendoError(f"the slip is at least 0 and under 0.5, not {slip}")
    return float(slip)


def checked_sure(sure: float) -> float:
    if not 0.5 <= sure < 1:
        raise ZendoError(f"sure is a probability of at least 0.5 and under 1, not {sure}")
    return float(sure)


def check_dimensions(domain: Domain, history: Sequence[Exchange]) -> None:
    """Raise unless every answer is about a dimension of the domain, and of the right kind."""
    for exchange in history:
        for fact in exchange.question.facts:
            if fact.dimension not in domain.position:
                raise ZendoError(
                    f"an answer is about {quoted(fact.dimension)}, which is no dimension"
                )
            kind = domain.dimensions[domain.position[fact.dimension]].kind
            if exchange.number is not None and kind != "number":
                raise ZendoError(f"a number is given for {quoted(fact.dimension)}, which is none")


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
