"""A dialogue in a file: its answers, and the reasoning behind each question."""

import msgspec

from zbench.asking.engine.belief import DEFAULT_SURE
from zbench.asking.engine.dialogue import Dialogue, checked_choice, checked_number, checked_sure
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Exchange
from zbench.asking.open_ended.model_source import ModelSource, Turn
from zbench.asking.tables.file_source import READING, FileSource, Reading
from zbench.files.errors import AnyPath, Place, at
from zbench.files.storage import read_document, write_atomically
from zendo_core.errors import ZendoError, quoted

FORMAT = "zbench-dialogue"
VERSION = 3


class _Saved(msgspec.Struct):
    format: str
    version: int
    source: str
    slip: float
    exchanges: list[Exchange]
    memory: list[Turn]
    reading: Reading = 1
    """The version of the rules by which the table's cells were read."""
    sure: float = DEFAULT_SURE
    thorough_until: int = 0
    """Before version 3, a few fitting rows of another name kept no dialogue going."""


def save(dialogue: Dialogue, path: AnyPath) -> None:
    """Write a dialogue as JSON, for `resume`. The file is replaced whole, or left as it was."""
    source = dialogue.source
    saved = _Saved(
        format=FORMAT,
        version=VERSION,
        source=source.identity,
        slip=dialogue.slip,
        sure=dialogue.sure,
        thorough_until=dialogue.thorough_until,
        exchanges=list(dialogue.history),
        memory=source.turns(dialogue.history) if isinstance(source, ModelSource) else [],
        reading=source.reading if isinstance(source, FileSource) else READING,
    )
    write_atomically(path, msgspec.json.format(msgspec.json.encode(saved), indent=1) + b"\n")


def resume(dialogue: Dialogue, path: AnyPath) -> None:
    """Bring a new dialogue to where a saved one stood, with that one's `slip` and `sure`.

    It must be on the same table, tier or topic, with the same columns asked. The table's cells are
    read, and the dialogue ends, by the rules under which it began.
    """
    saved = read_document(path, _Saved, FORMAT, VERSION)
    source = dialogue.source
    hint = ""
    if isinstance(source, FileSource):
        source = source.under(saved.reading)
        hint = "; its cells, or the columns that are asked, differ"
    with at(Place(path)):
        if saved.source != source.identity:
            raise ZendoError(f"this dialogue is about {saved.source}, not {source.identity}{hint}")
        if isinstance(source, ModelSource):
            source.restore(saved.memory, saved.exchanges)
        for turn, exchange in enumerate(saved.exchanges):
            _check(exchange, source.domain_after(saved.exchanges[:turn]))
        dialogue.sure = checked_sure(saved.sure)
        dialogue.thorough_until = saved.thorough_until
        dialogue.switch(source, saved.exchanges, saved.slip)


def reading_of(path: AnyPath | None) -> Reading:
    """The version of the rules by which to read the table of a saved dialogue, or of a new one."""
    return read_document(path, _Saved, FORMAT, VERSION).reading if path else READING


def _check(exchange: Exchange, domain: Domain) -> None:
    question = exchange.question
    if not question.facts or len(question.facts) != len(question.options) - 1:
        raise ZendoError("a saved question has lost its facts")
    for name in (fact.dimension for fact in question.facts):
        if name not in domain.position:
            raise ZendoError(f"an answer is about {quoted(name)}, which is no dimension")
        if exchange.number is not None and domain.dimension_named(name).kind != "number":
            raise ZendoError(f"a number is given for {quoted(name)}, which is none")
    chosen = exchange.chosen
    if exchange.number is not None:
        checked_number(question, exchange.number)
    elif chosen is not None and checked_choice(question, chosen) != chosen:
        raise ZendoError("a saved answer is not one that its question allows")
