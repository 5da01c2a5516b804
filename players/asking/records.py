"""Questions, answers and results, as dialogues pass and store them."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Kind = Literal["choice", "binary", "correction"]


class Fact(Struct, frozen=True, omit_defaults=True):
    """That a dimension has a value, a number within `span`, or `one_of` several values."""

    dimension: str
    value: str
    span: tuple[float, float] | None = None
    one_of: tuple[str, ...] = ()


class Option(Struct, frozen=True):
    """The last option of a question rejects the others, and has only its text."""

    text: str
    attribute: str | None = None
    value: str | None = None
    fact: Fact | None = None


class Steps(Struct, frozen=True):
    """The reasoning behind a question. It is logged, not shown."""

    eliminate: str
    hypothesize: list[tuple[str, float]]
    distinguish: str
    design: list[tuple[str, float]]
    """Each option, with the chance that it holds."""
    verify: str


class Question(Struct, frozen=True):
    kind: Kind
    text: str
    multi: bool
    options: tuple[Option, ...]
    bits: float
    """The information that it is expected to give."""
    mindmap: str = ""
    progress: float = 0.0
    steps: Steps | None = None

    @property
    def facts(self) -> list[Fact]:
        return [option.fact for option in self.options if option.fact]


class Exchange(Struct, frozen=True):
    question: Question
    chosen: tuple[int, ...] | None
    """Positions among the options; None for "don't know"."""

    @property
    def is_rejection(self) -> bool:
        return self.chosen == (len(self.question.options) - 1,)


class Detail(Struct, frozen=True):
    text: str
    attribute: str
    value: str
    probability: float
    fact: Fact


class Result(Struct, frozen=True):
    targets: list[str]
    """The leader, and all that no question could tell from it."""
    probability: float
    description: str
    inferred: list[Detail]
    """One or two details that were never asked about."""
    mindmap: str
    questions: int
    fits: bool
    """False if even these targets conflict with an answer: the real one may be missing."""
