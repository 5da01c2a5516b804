"""Hold a dialogue with a person at a terminal, or with a program over JSON Lines."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, Literal

import click
import msgspec

from zbench.asking.engine.belief import DEFAULT_SURE
from zbench.asking.engine.dialogue import Dialogue, checked_number
from zbench.asking.engine.records import Option, Question, Result
from zbench.asking.tables.quantities import typed_number
from zbench.cli.interactive import tree
from zendo_core.errors import ZendoError, one_of, printable, quoted

Move = list[int] | float | Literal["unknown", "undo", "quit"]
"""Positions among the options, the number itself, or a command."""

_MAX_LINE = 1 << 16
_MOST_SHOWN = 3
_COMMANDS: dict[str, Move] = {
    "?": "unknown",
    "don't know": "unknown",
    "u": "undo",
    "undo": "undo",
    "q": "quit",
    "quit": "quit",
}


def converse(dialogue: Dialogue, partner: "Person | Program", keep: Callable[[], None]) -> bool:
    """Return whether the dialogue came to its result. `keep` is called after every change."""
    while question := dialogue.ask():
        keep()
        partner.show(question, dialogue)
        try:
            move = partner.hear(_next_line(), question, dialogue)
            if move == "quit":
                return False
            _make(move, dialogue)
        except ZendoError as error:
            partner.object_to(error)
        keep()
    keep()
    partner.conclude(dialogue.result(), dialogue)
    return True


def _next_line() -> str | None:
    """None at the end of the input. Blank lines count only at a terminal."""
    line = sys.stdin.readline(_MAX_LINE)
    while line.isspace() and not sys.stdin.isatty():
        line = sys.stdin.readline(_MAX_LINE)
    return line.strip().lstrip("\ufeff") if line else None


def _make(move: Move | None, dialogue: Dialogue) -> None:
    if move == "undo":
        dialogue.undo()
    elif move == "unknown":
        dialogue.answer(None)
    elif isinstance(move, float):
        dialogue.answer_number(move)
    elif isinstance(move, list):
        dialogue.answer(move)


class Person:
    """Someone at a terminal."""

    def __init__(self) -> None:
        self._shown: Question | None = None

    def show(self, question: Question, dialogue: Dialogue) -> None:
        if self._shown is None:
            keys = "? for don't know, u to undo, m for the mindmap or q to quit"
            click.secho(f"Type an option's number, {keys}.", dim=True)
        if question is not self._shown:
            self._shown = question
            number = len(dialogue.history) + 1
            click.secho(f"\n{number}. {printable(question.text)}", bold=True, nl=False)
            click.secho(f"  ({_hint(question)}{question.progress:.0%} known)", dim=True)
            for position, option in enumerate(question.options, 1):
                click.echo(f"   {click.style(str(position), fg='cyan')}  {_label(option)}")
        click.echo("> ", nl=False)

    def hear(self, line: str | None, question: Question, dialogue: Dialogue) -> Move | None:
        """The move in a line, or None to ask again. A line of None is the end of the input."""
        if line is None:
            return "quit"
        word = line.casefold()
        if word in ("m", "map", "mindmap"):
            tree.draw(dialogue.belief())
            return None
        if word in _COMMANDS or not word:
            return _COMMANDS.get(word)
        chosen = _chosen(line, question)
        if chosen is None:
            return self._number(line, question, dialogue)
        # Options can be numbers themselves, so say which ones were meant.
        labels = [_label(question.options[k]) for k in chosen]
        click.secho(f"  {'; '.join(labels)}", dim=True)
        if question.takes_number and line not in labels and line in map(_label, question.options):
            click.echo(
                f"  That was option {line}. If you meant the value, type u and then ={line}."
            )
        return chosen

    def _number(self, line: str, question: Question, dialogue: Dialogue) -> float:
        wanted = "numbers" if question.multi else "a number"
        misread = ZendoError(f"type {wanted} from 1 to {len(question.options)}, or ?, u, m or q")
        if not question.takes_number:
            raise misread
        domain = dialogue.belief().domain
        dimension = domain.dimensions[domain.position[question.facts[0].dimension]]
        unit = dimension.phrases.unit
        number = typed_number(line.removeprefix("=").strip(), dimension.values, unit.strip())
        if number is None:
            raise misread
        click.secho(f"  {number:.15g}{printable(unit)}", dim=True)
        whole = dimension.fact(0, len(dimension.values) - 1)
        if whole.span and not whole.span[0] <= number <= whole.span[1]:
            click.echo(printable(f"  The table has only {whole.value}{unit}. u takes it back."))
        return number

    def object_to(self, error: ZendoError) -> None:
        click.secho(printable(str(error)), fg="red")

    def conclude(self, result: Result, dialogue: Dialogue) -> None:
        click.secho(f"\n{printable(result.description)}", bold=True)
        for line in _explanation(result):
            click.echo(printable(line, keep_lines=True))
        if dialogue.sure > max(DEFAULT_SURE, result.probability):
            click.secho(f"That is less sure than the {dialogue.sure} that you asked for.", fg="red")
        click.echo()
        tree.draw(dialogue.belief())


def _hint(question: Question) -> str:
    if question.multi:
        return "choose all that apply; "
    return "or type = and the value; " if question.takes_number else ""


def _label(option: Option) -> str:
    return printable(option.label or option.text)


def _chosen(line: str, question: Question) -> list[int] | None:
    """The options that a line names, by their numbers or by one's text."""
    size = len(question.options)
    digits = re.sub(r"[\s,]", "", line)
    if re.fullmatch(f"[1-{size}]+", digits) and (len(digits) == 1 or not question.takes_number):
        return [int(digit) - 1 for digit in digits]
    words = {"y": 0, "n": 1} if question.kind == "binary" or size == 2 else {}
    words["none"] = size - 1
    for position, option in enumerate(question.options):
        words |= {text.casefold(): position for text in (option.text, option.label) if text}
    exact = [k for k, option in enumerate(question.options) if option.label == line]
    return exact or ([words[line.casefold()]] if line.casefold() in words else None)


def _explanation(result: Result) -> Iterator[str]:
    """The lines under a result's description."""
    asked = f"{result.questions} question{'s' * (result.questions != 1)}"
    if result.fits:
        yield f"The probability is {_chance(result.probability)}, after {asked}."
    else:
        yield from _conflicts(result)
    if result.fits and result.cases:
        yield "Of the past cases that fit your answers, {:,} in {:,} agree.".format(*result.cases)
    if result.rivals:
        rivals = (f"{name} ({_chance(chance)})" for name, chance in result.rivals)
        yield f"It could also be {one_of(rivals)}."
    for column, cells in result.shown.items():
        more = f" (and {len(cells) - _MOST_SHOWN:,} more)" * (len(cells) > _MOST_SHOWN)
        if cells:
            yield f"{column}: {' | '.join(cells[:_MOST_SHOWN])}{more}"
    if result.inferred:
        yield f"Probably also true: {'; '.join(detail.text for detail in result.inferred)}."


def _conflicts(result: Result) -> Iterator[str]:
    for near in result.nearest:
        if near.conflicts:
            names = one_of(near.targets[:_MOST_SHOWN])
            differences = "; ".join(conflict.text for conflict in near.conflicts)
            yield f"  The table says otherwise of {names}: {differences}."
    yield (
        "Either an answer was wrong, or what you have in mind is missing. "
        f"The nearest has a probability of {_chance(result.probability)}."
    )


def _chance(probability: float) -> str:
    """Rounding must not make it certain, or impossible."""
    if probability > 0.995:
        return "over 0." + "9" * min(6, int(-math.log10(max(1 - probability, 1e-9))))
    return "under 0.01" if probability < 0.005 else f"{probability:.2f}"


class Program:
    """A program that talks in JSON Lines. It has the methods of `Person`."""

    def __init__(self) -> None:
        self._lines = 0

    def show(self, question: Question, dialogue: Dialogue) -> None:
        _send(
            "question",
            kind=question.kind,
            text=question.text,
            multi=question.multi,
            options=list(map(_option_fields, question.options)),
            mindmap=question.mindmap,
            progress=question.progress,
        )

    def hear(self, line: str | None, question: Question, dialogue: Dialogue) -> Move | None:
        self._lines += 1
        if line is None:
            raise ZendoError(
                f"the input ended before the answer to question {len(dialogue.history) + 1}"
            )
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        match message:
            case {"undo": True}:
                return "undo"
            case {"choose": None}:
                return "unknown"
            case {"choose": list(positions)}:
                return positions
            case {"number": number}:
                return checked_number(question, number)
        expected = '{"choose":[0]}, {"choose":null}, {"number":1.5} or {"undo":true}'
        raise ZendoError(f"expected {expected}, not {quoted(line)}")

    def object_to(self, error: ZendoError) -> None:
        """A program that has lost the thread would loop on a repeated question, so this stops."""
        raise ZendoError(f"standard input:{self._lines}: {error}")

    def conclude(self, result: Result, dialogue: Dialogue) -> None:
        fields = msgspec.to_builtins(result)
        for detail in fields["inferred"]:
            del detail["fact"]
        _send("result", **fields)


def _option_fields(option: Option) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "text": option.text,
        "attribute": option.attribute,
        "value": option.value,
    }
    if option.fact and option.fact.span:
        fields["range"] = option.fact.span
    if option.fact and option.fact.one_of:
        fields["one_of"] = option.fact.one_of
    return fields


def _send(kind: str, /, **fields: Any) -> None:
    click.echo(json.dumps({"type": kind, **fields}))
