"""A dialogue in a file: its answers, and the reasoning behind each question."""

from typing import Any

import msgspec

from zbench.files.errors import AnyPath, Place, at
from zbench.files.storage import read_document, write_atomically
from zbench.players.asking.dialogue import Dialogue, checked_choice, checked_slip
from zbench.players.asking.records import Exchange
from zendo_core.errors import ZendoError

FORMAT = "zbench-dialogue"
VERSION = 1


class _Saved(msgspec.Struct):
    format: str
    version: int
    source: str
    slip: float
    exchanges: list[Exchange]
    memory: list[dict[str, Any]]


def save(dialogue: Dialogue, path: AnyPath) -> None:
    source = dialogue.source
    saved = _Saved(
        FORMAT, VERSION, source.identity, dialogue.slip, list(dialogue.history), source.memory
    )
    write_atomically(path, msgspec.json.format(msgspec.json.encode(saved), indent=1) + b"\n")


def resume(dialogue: Dialogue, path: AnyPath) -> None:
    """Bring a new dialogue on the same table or topic to where the saved one stood."""
    saved = read_document(path, _Saved, FORMAT, VERSION)
    with at(Place(path)):
        if saved.source != dialogue.source.identity:
            raise ZendoError(
                f"this dialogue is about {saved.source}, not {dialogue.source.identity}"
            )
        for exchange in saved.exchanges:
            if (
                not exchange.question.facts
                or len(exchange.question.facts) != len(exchange.question.options) - 1
            ):
                raise ZendoError("a saved question has lost its facts")
            if (
                exchange.chosen is not None
                and checked_choice(exchange.question, exchange.chosen) != exchange.chosen
            ):
                raise ZendoError("a saved answer is not one that its question allows")
        dialogue.source.restore(saved.memory, saved.exchanges)
        dialogue.history, dialogue.slip = tuple(saved.exchanges), checked_slip(saved.slip)
