"""Hold a dialogue with a person at a terminal, or with a program over JSON Lines."""

import json
import math
import re
import sys
from collections.abc import Iterator
from typing import Any

import click
import msgspec

from zbench.asking.engine.belief import DEFAULT_SURE
from zbench.asking.engine.dialogue import Dialogue
from zbench.asking.engine.records import Option, Question, Result
from zbench.asking.engine.wording import first_of
from zbench.asking.saving import save
from zbench.asking.tables.quantities import typed_number
from zbench.cli.interactive import mindmap
from zbench.files.errors import Place, at
from zendo_core.errors import ZendoError, counted, one_of, printable, quoted

_MAX_LINE = 1 << 16
_MOST_SHOWN = 3


def _questions(dialogue: Dialogue, path: str | None) -> Iterator[Question]:
    """The open question, until there is none. After each step the dialogue is saved at `path`."""
    while True:
        question = dialogue.ask()
        if path:
            save(dialogue, path)
        if question is None:
            return
        yield question
        if path:  # a model may be slow with the next question, or fail
            save(dialogue, path)


def _next_line() -> str | None:
    """None at the end of the input. Blank lines count only at a terminal."""
    line = sys.stdin.readline(_MAX_LINE)
    while line.isspace() and not sys.stdin.isatty():
        line = sys.stdin.readline(_MAX_LINE)
    return line.strip().lstrip("\ufeff") if line else None


def talk_to_person(dialogue: Dialogue, path: str | None) -> None:
    """Hold a dialogue at the terminal, and keep it at `path`."""
    shown = None
    for question in _questions(dialogue, path):
        if shown is None:
            keys = "? for don't know, u to undo, m for the mindmap or q to quit"
            click.secho(f"Type an option's number, {keys}.", dim=True)
        if question is not shown:
            shown = question
            _show(question, len(dialogue.history) + 1)
        click.echo("> ", nl=False)
        line = _next_line()
        if line is None or line.casefold() in ("q", "quit"):
            resuming = f" {path} resumes it." if path else ""
            click.echo(f"\nStopped before the result.{resuming}", err=True)
            return
        try:
            _obey(line, question, dialogue)
        except ZendoError as error:
            click.secho(printable(str(error)), fg="red")
    result = dialogue.result()
    click.secho(f"\n{printable(result.description)}", bold=True)
    for line in _explanation(result):
        click.echo(printable(line, keep_lines=True))
    if dialogue.sure > max(DEFAULT_SURE, result.probability):
        click.secho(f"That is less sure than the {dialogue.sure} that you asked for.", fg="red")
    click.echo()
    mindmap.draw(dialogue.belief())


def _show(question: Question, number: int) -> None:
    hint = "choose all that apply; " if question.multi else ""
    if question.takes_number:
        hint = "or type = and the value; "
    click.secho(f"\n{number}. {printable(question.text)}", bold=True, nl=False)
    click.secho(f"  ({hint}{question.progress:.0%} known)", dim=True)
    for position, option in enumerate(question.options, 1):
        click.echo(f"   {click.style(str(position), fg='cyan')}  {_label(option)}")


def _obey(line: str, question: Question, dialogue: Dialogue) -> None:
    """Carry out what a person typed: a command, a choice or a quantity."""
    word = line.casefold()
    if word in ("m", "map", "mindmap"):
        mindmap.draw(dialogue.belief())
    elif word in ("u", "undo"):
        dialogue.undo()
    elif word in ("?", "don't know"):
        dialogue.answer(None)
    elif line and (chosen := _chosen(line, question)):
        # Options can be numbers themselves, so say which ones were meant.
        labels = [_label(question.options[k]) for k in chosen]
        click.secho(f"  {'; '.join(labels)}", dim=True)
        if question.takes_number and line not in labels and line in map(_label, question.options):
            advice = f"If you meant the value, type u and then ={line}."
            click.echo(f"  That was option {line}. {advice}")
        dialogue.answer(chosen)
    elif line:
        dialogue.answer_number(_quantity(line, question, dialogue))


def _quantity(line: str, question: Question, dialogue: Dialogue) -> float:
    dimension = dialogue.belief().domain.dimension_named(question.facts[0].dimension)
    unit = dimension.phrases.unit
    number = None
    if question.takes_number:
        number = typed_number(line.removeprefix("=").strip(), dimension.values, unit.strip())
    if number is None:
        wanted = "numbers" if question.multi else "a number"
        raise ZendoError(f"type {wanted} from 1 to {len(question.options)}, or ?, u, m or q")
    click.secho(f"  {number:.15g}{printable(unit)}", dim=True)
    whole = dimension.fact(0, len(dimension.values) - 1)
    if whole.span and not whole.span[0] <= number <= whole.span[1]:
        click.echo(printable(f"  The table has only {whole.value}{unit}. u takes it back."))
    return number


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
    asked = counted(result.questions, "question")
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
        if cells:
            yield f"{column}: {' | '.join(first_of(cells, _MOST_SHOWN))}"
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


def talk_to_program(dialogue: Dialogue, path: str | None) -> None:
    """Hold a dialogue in JSON Lines. A bad line ends it, since a program might send it for ever."""
    for number, question in enumerate(_questions(dialogue, path), 1):
        _send(
            "question",
            kind=question.kind,
            text=question.text,
            multi=question.multi,
            options=list(map(_option_fields, question.options)),
            mindmap=question.mindmap,
            progress=question.progress,
        )
        with at(Place("standard input", number)):
            _obey_json(_next_line(), dialogue)
    fields = msgspec.to_builtins(dialogue.result())
    for detail in fields["inferred"]:
        del detail["fact"]
    _send("result", **fields)


def _obey_json(line: str | None, dialogue: Dialogue) -> None:
    if line is None:
        number = len(dialogue.history) + 1
        raise ZendoError(f"the input ended before the answer to question {number}")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        message = None
    match message:
        case {"undo": True}:
            dialogue.undo()
        case {"choose": None | list() as positions}:
            dialogue.answer(positions)
        case {"number": quantity}:
            dialogue.answer_number(quantity)
        case _:
            expected = '{"choose":[0]}, {"choose":null}, {"number":1.5} or {"undo":true}'
            raise ZendoError(f"expected {expected}, not {quoted(line)}")


def _option_fields(option: Option) -> dict[str, Any]:
    fields = {name: getattr(option, name) for name in ("text", "attribute", "value")}
    if option.fact and option.fact.span:
        fields["range"] = option.fact.span
    if option.fact and option.fact.one_of:
        fields["one_of"] = option.fact.one_of
    return fields


def _send(kind: str, /, **fields: Any) -> None:
    click.echo(json.dumps({"type": kind, **fields}))
