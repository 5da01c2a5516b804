"""Play a recorded game again from its replies, and hold every record against the result."""

from zbench.files.errors import MismatchError, at
from zbench.formats.records import FullDecision, StoredTurn, item_digest
from zbench.formats.runs import RecordedGame
from zbench.running.conversation import Conversation
from zbench.running.presentations.presentation import digest
from zbench.running.splits import is_dev_item, manifest
from zendo_core import Item, Turn
from zendo_core.errors import quoted


def replay(recorded: RecordedGame) -> None:
    """Raises `MismatchError` at the first decision that comes out differently."""
    settings, name = recorded.header.settings, f"game {quoted(recorded.start.task_id)}"
    with at(recorded.place, name):
        item = recorded.start.to_item(recorded.header.definition)
        conversation = Conversation._under(item, settings)
    game = conversation.game
    for decision, place in zip(recorded.decisions, recorded.places, strict=True):
        assert isinstance(decision, FullDecision), "the file was read without its texts"
        subject = f"{name}, decision {decision.number}"
        if game.outcome:
            raise MismatchError(place, f"{subject}: the game had already ended in a {game.outcome}")
        with at(place, subject):
            if digest(conversation.request()) != decision.shown:
                raise MismatchError(place, f"{subject}: the player was shown something else")
            replayed = conversation.reply(decision.to_reply())
            stated = decision.turn.to_turn(item.definition.vocabulary)
        if replayed != stated:
            raise MismatchError(place, f"{subject}: {_difference(stated, replayed)}")
    if not _is_as_planned(recorded, game.item):
        manifest = quoted(recorded.header.manifest.name)
        raise MismatchError(
            recorded.place, f"{name}: this is not its item in the manifest {manifest}"
        )


def _is_as_planned(recorded: RecordedGame, item: Item) -> bool:
    """A dev item is held against zbench's own; any other against its digest in the header."""
    if recorded.header.manifest.name == "dev":
        dev = manifest("dev", item.definition)
        return recorded.header.manifest.hash == dev.hash and is_dev_item(item)
    return recorded.plan.digest == item_digest(item)


def _difference(stated: Turn, replayed: Turn) -> str:
    field = next(
        name for name in Turn.__struct_fields__ if getattr(stated, name) != getattr(replayed, name)
    )
    name = (
        "counterexample" if field == "scene" and StoredTurn.of(replayed).counterexample else field
    )
    there, here = (quoted(getattr(turn, field), 200) for turn in (stated, replayed))
    return f'"{name}" is recorded as {there}, but replays as {here}'
