"""Hold a dialogue with a person at a terminal, or with a program over JSON Lines."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable
from typing import Any, Literal, Protocol

import click

from zbench.players.asking.dialogue import Dialogue
from zbench.players.asking.records import Question, Result
from zendo_core.errors import ZendoError, printable, quoted

Move = list[int] | Literal["unknown", "undo", "quit"]
_MAX_LINE = 1 << 16


class Partner(Protocol):
    def show(self, question: Question, number: int) -> None: ...
    def hear(self, line: str, question: Question) -> Move | None: ...
    def object_to(self, error: ZendoError) -> None: ...
    def conclude(self, result: Result) -> None: ...


def converse(dialogue: Dialogue, partner: Partner, keep: Callable[[], None]) -> bool:
    """Return whether the dialogue came to its result. `keep` is called after every change."""
    while question := dialogue.ask():
        keep()
        partner.show(question, len(dialogue.history) + 1)
        while (line := sys.stdin.readline(_MAX_LINE)).isspace() and not sys.stdin.isatty():
            pass
        try:
            move = partner.hear(line.strip().lstrip("\ufeff"), question) if line else "quit"
            if move == "quit":
                return False
            if move == "undo":
                dialogue.undo()
            elif move is not None:
                dialogue.answer(None if move == "unknown" else move)
        except ZendoError as error:
            partner.object_to(error)
        keep()
    keep()
    partner.conclude(dialogue.result())
    return True


class Person:
    def __init__(self) -> None:
        self._shown: Question | None = None

    def show(self, question: Question, number: int) -> None:
        if self._shown is None:
            click.secho("Answer by number. ? don't know, u undo, m mindmap, q quit.", dim=True)
        if question is not self._shown:
            self._shown = question
            click.secho(f"\n{number}. {printable(question.text)}", bold=True, nl=False)
            how = "any number of them; " * question.multi
            click.secho(f"  ({how}{question.progress:.0%} stated or inferred)", dim=True)
            for position, option in enumerate(question.options, 1):
                click.echo(f"   {click.style(str(position), fg='cyan')}  {printable(option.text)}")
        click.echo("> ", nl=False)

    def hear(self, line: str, question: Question) -> Move | None:
        word = line.casefold()
        if word in ("m", "map", "mindmap"):
            click.echo(question.mindmap)
            return None
        moves: dict[str, Move] = {
            "?": "unknown",
            "don't know": "unknown",
            "u": "undo",
            "undo": "undo",
            "q": "quit",
            "quit": "quit",
        }
        moves |= {
            option.text.casefold(): [k]
            for k, option in enumerate(question.options)
            if not option.text.isdigit()
        }
        moves |= (
            {"y": [0], "n": [1]}
            if question.kind == "binary"
            else {"none": [len(question.options) - 1]}
        )
        if word in moves or not word:
            return moves.get(word)
        digits = re.sub(r"[\s,]", "", word)
        if not re.fullmatch(f"[1-{len(question.options)}]+", digits):
            raise ZendoError(
                f"type {'numbers' if question.multi else 'a number'} "
                f"from 1 to {len(question.options)}, or ?, u, m or q"
            )
        chosen = [int(digit) - 1 for digit in digits]
        # Options can be numbers themselves, so say which ones were meant.
        click.secho(f"  {'; '.join(printable(question.options[k].text) for k in chosen)}", dim=True)
        return chosen

    def object_to(self, error: ZendoError) -> None:
        click.secho(printable(str(error)), fg="red")

    def conclude(self, result: Result) -> None:
        click.secho(f"\n{printable(result.description)}", bold=True, nl=False)
        click.echo(f"  (probability {result.probability:.2f}, questions {result.questions})")
        if not result.fits:
            click.echo("It conflicts with an answer, so what you have in mind may be missing.")
        for detail in result.inferred:
            click.echo(f"Inferred: {printable(detail.text)}")
        click.echo(f"\n{result.mindmap}")


class Program:
    def __init__(self) -> None:
        self._lines = 0

    def show(self, question: Question, number: int) -> None:
        options = [
            {"text": each.text, "attribute": each.attribute, "value": each.value}
            | ({"range": each.fact.span} if each.fact and each.fact.span else {})
            | ({"one_of": each.fact.one_of} if each.fact and each.fact.one_of else {})
            for each in question.options
        ]
        _send(
            "question",
            kind=question.kind,
            text=question.text,
            multi=question.multi,
            options=options,
            mindmap=question.mindmap,
            progress=question.progress,
        )

    def hear(self, line: str, question: Question) -> Move | None:
        self._lines += 1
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
        raise ZendoError(
            f'expected {{"choose":[0]}}, {{"choose":null}} or {{"undo":true}}, not {quoted(line)}'
        )

    def object_to(self, error: ZendoError) -> None:
        """A program that has lost the thread would loop on a repeated question, so this stops."""
        raise ZendoError(f"standard input:{self._lines}: {error}")

    def conclude(self, result: Result) -> None:
        inferred = [
            {
                "text": each.text,
                "attribute": each.attribute,
                "value": each.value,
                "probability": each.probability,
            }
            for each in result.inferred
        ]
        _send(
            "result",
            targets=result.targets,
            probability=result.probability,
            description=result.description,
            inferred=inferred,
            mindmap=result.mindmap,
            questions=result.questions,
            fits=result.fits,
        )


def _send(kind: str, /, **fields: Any) -> None:
    click.echo(json.dumps({"type": kind, **fields}))
