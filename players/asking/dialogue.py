"""A dialogue: ask, answer, and in the end a result."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from zbench.players.asking.belief import Belief
from zbench.players.asking.domain import Domain
from zbench.players.asking.protocol import Outlook, next_question
from zbench.players.asking.records import Exchange, Question, Result
from zbench.players.asking.results import conclude
from zendo_core.errors import ZendoError, quoted

DEFAULT_SLIP = 0.02
MAX_QUESTIONS = 30


class Source(Protocol):
    """Where hypotheses come from."""

    identity: str
    """What a saved dialogue must find unchanged."""
    memory: list[Any]
    """JSON that a saved dialogue keeps for it."""

    def outlook(self, history: Sequence[Exchange]) -> Outlook: ...

    def restore(self, memory: list[Any], history: Sequence[Exchange]) -> None:
        """Take up a saved dialogue, or raise if it does not fit."""


class TableSource:
    def __init__(self, domain: Domain) -> None:
        self.domain, self.identity = domain, f"the table {domain.digest}"
        self.memory: list[Any] = []

    def outlook(self, history: Sequence[Exchange]) -> Outlook:
        return Outlook(self.domain)

    def restore(self, memory: list[Any], history: Sequence[Exchange]) -> None:
        check_dimensions(self.domain, history)


class Dialogue:
    """`slip` is the chance that an answer, or one fact of a multi-select, is wrong."""

    def __init__(
        self, source: Source, slip: float = DEFAULT_SLIP, max_questions: int = MAX_QUESTIONS
    ) -> None:
        self.source, self.slip, self.max_questions = source, checked_slip(slip), max_questions
        self.history: tuple[Exchange, ...] = ()
        self._turn: tuple[tuple[Exchange, ...], Outlook, Belief, Question | None] | None = None

    def ask(self) -> Question | None:
        """The question to answer now; None when it is time for the `result`."""
        return self._current()[2]

    def answer(self, choose: int | Iterable[int] | None) -> None:
        """Choose options by position, from 0. None is "don't know"."""
        if (question := self.ask()) is None:
            raise ZendoError("no question is open")
        self.history += (
            Exchange(question, None if choose is None else checked_choice(question, choose)),
        )

    def undo(self) -> None:
        """Take the last answer back."""
        if not self.history:
            raise ZendoError("there is no answer to undo")
        self.history = self.history[:-1]

    def result(self) -> Result:
        """The conclusion from the answers so far."""
        outlook, belief, _ = self._current()
        return conclude(outlook, belief, len(self.history))

    def belief(self) -> Belief:
        return self._current()[1]

    def copy(self) -> Dialogue:
        return copy.copy(self)

    def _current(self) -> tuple[Outlook, Belief, Question | None]:
        if self._turn is None or self._turn[0] is not self.history:
            outlook = self.source.outlook(self.history)
            belief = Belief(outlook.domain, self.history, self.slip)
            may_ask = len(self.history) < self.max_questions
            self._turn = (
                self.history,
                outlook,
                belief,
                next_question(outlook, belief, self.history) if may_ask else None,
            )
        return self._turn[1:]


def checked_slip(slip: float) -> float:
    if not 0 <= slip < 0.5:
        raise ZendoError(f"the slip is at least 0 and under 0.5, not {slip}")
    return slip


def check_dimensions(domain: Domain, history: Sequence[Exchange]) -> None:
    for exchange in history:
        for fact in exchange.question.facts:
            if fact.dimension not in domain.position:
                raise ZendoError(
                    f"an answer is about {quoted(fact.dimension)}, which is no dimension"
                )


def checked_choice(question: Question, choose: int | Iterable[int]) -> tuple[int, ...]:
    last = len(question.options) - 1
    given = list(choose) if isinstance(choose, Iterable) else [choose]
    for position in given:
        if isinstance(position, bool | float) or position not in range(last + 1):
            raise ZendoError(f"options are numbered 0 to {last}, so {quoted(position)} is none")
    chosen = tuple(sorted(set(map(int, given)))) or ((last,) if question.multi else ())
    if len(chosen) != 1 and not question.multi:
        raise ZendoError("this question takes exactly one option")
    if len(chosen) > 1 and last in chosen:
        raise ZendoError('"None of these" cannot go with another option')
    return chosen
