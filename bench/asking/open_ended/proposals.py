"""What a model proposes for one turn of an open dialogue, and the domain that it amounts to."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from zbench.asking.engine.dimension import DEFAULT_CONTEXT, NO, YES, Dimension, key_of
from zbench.asking.engine.domain import Domain, Hints
from zbench.asking.engine.records import Exchange
from zbench.players.answers import strict_object
from zendo_core.errors import ZendoError

_SHORT = Meta(max_length=64)
"""The schema asks for far shorter lists, but not every server enforces it."""
UNTHOUGHT_OF = 0.04
"""The weight kept for "something else", so that a refuted guess is not a sure one."""
_ESCAPES = ("none of these", "none of the above", "other", "something else", "")


class Hypothesis(Struct):
    """A candidate, with the model's own weight for it."""

    description: str
    weight: float

    @property
    def name(self) -> str:
        return self.description.strip().rstrip(".")


class ProposedOption(Struct):
    value: str
    hypotheses: list[int]
    """Those that would choose it, numbered from 1."""


class ProposedQuestion(Struct):
    """A question, which the protocol may or may not ask."""

    dimension: str
    text: str
    options: Annotated[list[ProposedOption], _SHORT]
    context: str = DEFAULT_CONTEXT
    is_context: bool = False
    multi: bool = False


class Proposal(Struct):
    """A model's whole reply. Its system prompt explains the fields."""

    hypotheses: Annotated[list[Hypothesis], _SHORT]
    questions: Annotated[list[ProposedQuestion], _SHORT]
    unexplained: str = ""
    doubted: str = ""
    other_readings: list[str] = []


def _text(longest: int, shortest: int = 1) -> dict[str, Any]:
    return {"type": "string", "minLength": shortest, "maxLength": longest}


def _list(items: dict[str, Any], fewest: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}


_FLAG = {"type": "boolean"}
_POSITION = {"type": "integer", "minimum": 1, "maximum": 8}
_WEIGHT = {"type": "integer", "minimum": 1, "maximum": 100}
_HYPOTHESIS = strict_object({"description": _text(200), "weight": _WEIGHT})
_OPTION = strict_object({"value": _text(60), "hypotheses": _list(_POSITION, 0, 8)})
_QUESTION = strict_object(
    {
        "dimension": _text(40),
        "context": _text(30),
        "is_context": _FLAG,
        "text": _text(120),
        "multi": _FLAG,
        "options": _list(_OPTION, 3, 4),
    }
)
SCHEMA = strict_object(
    {
        "hypotheses": _list(_HYPOTHESIS, 1, 8),
        "questions": _list(_QUESTION, 1, 4),
        "unexplained": _text(30, 0),
        "doubted": _text(40, 0),
        "other_readings": _list(_text(60), 0, 4),
    }
)

Columns = dict[str, tuple[Dimension, dict[str, str]]]
"""By name: a dimension, and the value that each hypothesis was last given in it."""


def domain_of(topic: str, proposals: Sequence[Proposal], history: Sequence[Exchange]) -> Domain:
    """The latest hypotheses, over the latest questions' dimensions and all that were asked."""
    latest = proposals[-1]
    _check(latest)
    asked = {fact.dimension for each in history for fact in each.question.facts}
    columns = _columns(proposals, asked)
    if not columns:
        raise ZendoError("no question has a usable option")
    names = [*(each.name for each in latest.hypotheses), ""]
    codes = []
    for dimension, given in columns.values():
        place = {key_of(value): k for k, value in enumerate(dimension.values)}
        codes.append([place.get(given.get(key_of(name), "\0"), len(place)) for name in names])
    weights = np.array([each.weight for each in latest.hypotheses])
    prior = np.append(weights / weights.sum() * (1 - UNTHOUGHT_OF), UNTHOUGHT_OF)
    dimensions = [dimension for dimension, _ in columns.values()]
    doubted = columns.get(key_of(latest.doubted))
    unexplained = key_of(latest.unexplained)
    hints = Hints(
        doubted=doubted[0].name if doubted else "",
        readings=tuple(map(key_of, latest.other_readings)),
        unexplained=frozenset(d.context for d in dimensions if key_of(d.context) == unexplained),
    )
    return Domain(topic, names, prior, dimensions, np.array(codes, np.int32), "{target}.", hints)


def _columns(proposals: Sequence[Proposal], asked: set[str]) -> Columns:
    columns: Columns = {}
    for proposal in proposals:
        columns = {key: column for key, column in columns.items() if column[0].name in asked}
        if (doubted := columns.get(key_of(proposal.doubted))) and doubted[0].kind == "category":
            readings = _with_values(doubted[0], [*doubted[0].values, *proposal.other_readings])
            columns[key_of(proposal.doubted)] = readings, doubted[1]
        names = [key_of(each.name) for each in proposal.hypotheses]
        for question in proposal.questions:
            options = [option for option in question.options if _is_usable(option.value)]
            if options and question.dimension.strip():
                add = _add_flags if question.multi else _add_category
                add(columns, replace(question, options=options), names)
    return columns


def _check(proposal: Proposal) -> None:
    weights = [each.weight for each in proposal.hypotheses]
    if not (weights and all(0 <= weight < 1e12 for weight in weights) and any(weights)):
        raise ZendoError("it needs hypotheses, with weights that are positive")
    if not all(each.name for each in proposal.hypotheses):
        raise ZendoError("a hypothesis has no description")
    if min(hypothesis_numbers(proposal), default=1) < 1:
        raise ZendoError("hypotheses are numbered from 1")


def hypothesis_numbers(proposal: Proposal) -> list[int]:
    """Every number by which an option refers to a hypothesis."""
    return [k for each in proposal.questions for option in each.options for k in option.hypotheses]


def _is_usable(value: str) -> bool:
    """The escape hatch is ours to add, and always last."""
    return key_of(value).rstrip(".") not in _ESCAPES


def _dimension(question: ProposedQuestion, **fields: Any) -> Dimension:
    fields["wording"] = {"question": question.text} if question.text.strip() else {}
    fields["context"] = question.context.strip() or DEFAULT_CONTEXT
    return Dimension(question.dimension.strip(), is_context=question.is_context, **fields)


def _add_flags(columns: Columns, question: ProposedQuestion, names: Sequence[str]) -> None:
    for option in question.options:
        new = _dimension(question, kind="flag", item=option.value.strip())
        known, given = columns.get(key_of(new.name), (new, {}))
        if known.kind == "flag":
            latest = {
                name: YES if k in option.hypotheses else NO for k, name in enumerate(names, 1)
            }
            columns[key_of(new.name)] = known, given | latest


def _add_category(columns: Columns, question: ProposedQuestion, names: Sequence[str]) -> None:
    new = _dimension(question, kind="category", values=("",), has_other=True)
    known, given = columns.get(key_of(new.name), (new, {}))
    if known.kind == "category":
        options = question.options
        worded = dataclasses.replace(known, wording=new.wording)
        extended = _with_values(worded, [*known.values, *(option.value for option in options)])
        latest = {
            name: next((key_of(option.value) for option in options if k in option.hypotheses), "")
            for k, name in enumerate(names, 1)
        }
        columns[key_of(new.name)] = extended, given | latest


def _with_values(category: Dimension, values: Sequence[str]) -> Dimension:
    """The category with these values, each once, and last the one for "none of these"."""
    named: dict[str, str] = {}
    for value in filter(_is_usable, values):
        named.setdefault(key_of(value), " ".join(value.split()))
    return dataclasses.replace(category, values=(*named.values(), ""))
