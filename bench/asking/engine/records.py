"""Questions, answers and results, as dialogues pass and store them."""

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
    """One answer to a question. The last option rejects the others, and has only its text."""

    text: str
    """A statement that stands on its own."""
    attribute: str | None = None
    value: str | None = None
    fact: Fact | None = None
    label: str = ""
    """A shorter text, if one is enough under its question."""


class Steps(Struct, frozen=True):
    """The reasoning behind a question. It is logged, not shown."""

    eliminate: str
    hypothesize: list[tuple[str, float]]
    distinguish: str
    design: list[tuple[str, float]]
    """Each option, with the chance that it holds."""
    verify: str


class Question(Struct, frozen=True):
    """What is asked. With `multi`, any number of the options can be chosen."""

    kind: Kind
    text: str
    multi: bool
    options: tuple[Option, ...]
    bits: float
    """The information that it is expected to give about the target's name."""
    mindmap: str = ""
    progress: float = 0.0
    steps: Steps | None = None
    expects_denial: bool = False
    """Its facts may well all be false, so the last option is an ordinary answer."""

    @property
    def facts(self) -> list[Fact]:
        return [option.fact for option in self.options if option.fact]

    @property
    def takes_number(self) -> bool:
        """Whether the number itself can be given as the answer."""
        return not self.multi and self.facts[0].span is not None


class Exchange(Struct, frozen=True):
    """A question and its answer."""

    question: Question
    chosen: tuple[int, ...] | None
    """Positions among the options; None for "don't know", and none for a number."""
    number: float | None = None

    @property
    def is_rejection(self) -> bool:
        """Whether the options missed: the answer was an unexpected "None of these" or "No"."""
        last = len(self.question.options) - 1
        return self.chosen == (last,) and not self.question.expects_denial


class Detail(Struct, frozen=True):
    """Something that is probably true of the target, and was never asked."""

    text: str
    attribute: str
    value: str
    probability: float
    fact: Fact


class Conflict(Struct, frozen=True):
    """What a row says where an answer says otherwise."""

    text: str
    attribute: str
    value: str


class Nearest(Struct, frozen=True):
    """A target's closest row, and where it differs from the answers."""

    targets: list[str]
    conflicts: list[Conflict]


class Result(Struct, frozen=True):
    """What a dialogue concludes."""

    targets: list[str]
    """The leader, and all that no question could tell from it. Unless it `fits`, the nearest."""
    probability: float
    """Exact for a row of the table. Among past cases, it is an estimate for a new one."""
    description: str
    inferred: list[Detail]
    """One or two details that were never asked about."""
    mindmap: str
    questions: int
    fits: bool
    """False if even these targets conflict with an answer: the real one may be missing."""
    nearest: list[Nearest] = []
    """Unless it `fits`: up to three targets, the likeliest first."""
    rivals: list[tuple[str, float]] = []
    """Other names that are still likely, with their probabilities."""
    shown: dict[str, list[str]] = {}
    """For each column that is only shown, what the targets' closest rows hold."""
    cases: tuple[int, int] | None = None
    """In a table of past cases: how many of the targets' rows fit, and how many rows in all."""
