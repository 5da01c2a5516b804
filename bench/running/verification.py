"""Play a recorded game again from its replies, and hold every record against the result."""

from zbench.files.errors import MismatchError, at
from zbench.formats.played.games import PlayedGame
from zbench.formats.records import FullDecision, Header, item_digest
from zbench.players.protocol import Messages
from zbench.running.splits import is_dev_item, manifest
from zbench.running.text_game import TextGame
from zendo_core import Experiment, Item, Turn
from zendo_core.errors import quoted


def verify_game(recorded: PlayedGame, shown: list[Messages] | None = None) -> None:
    """Raise `MismatchError` at the first decision that comes out differently.

    The labels of experiments are left to the referee, which every game also goes through.
    Each decision's prompt is added to `shown`.
    """
    header = recorded.header
    assert header, "a transcript has no replies"
    name = f"game {quoted(recorded.item.task_id)}"
    with at(recorded.place, name):
        text_game = TextGame.in_run(recorded.item, header)
    for stated, decision in recorded.moves:
        assert isinstance(decision, FullDecision), "the file was read without its texts"
        if shown is not None:
            shown.append(text_game.shown())
        if cause := _disagreement(text_game, decision, stated):
            subject = f"{name}, decision {decision.number}"
            raise MismatchError(recorded.place_of(decision.number), f"{subject}: {cause}")
    if not _is_as_planned(header, recorded.item):
        cause = f"this is not its item in the manifest {quoted(header.manifest.name)}"
        raise MismatchError(recorded.place, f"{name}: {cause}")


def _disagreement(text_game: TextGame, decision: FullDecision, stated: Turn) -> str | None:
    """Play a decision's reply, and say how that differs from its record."""
    if text_game.outcome:
        return f"the game had already ended in a {text_game.outcome}"
    if text_game.digest() != decision.shown:
        return "the player was shown something else"
    reply = decision.to_reply()
    action = text_game.read(reply)
    if isinstance(action, Experiment) and text_game.game.allows(action):
        actual = Turn("experiment", action.scene, bool(stated.label))
    else:
        actual = text_game.game.preview(action)
    actual = text_game.as_stated(actual, reply)
    if actual != stated:
        return _difference(stated, actual)
    if decision.ambiguous != text_game.is_ambiguous(actual, reply):
        return '"ambiguous" is recorded otherwise than it replays'
    text_game.record(stated, reply)
    return None


def _is_as_planned(header: Header, item: Item) -> bool:
    """A dev item is held against zbench's own; any other against its digest in the header."""
    if header.manifest.name == "dev":
        dev = manifest("dev", item.definition)
        return header.manifest.hash == dev.hash and is_dev_item(item)
    return header.plans[item.task_id].digest == item_digest(item)


def _difference(stated: Turn, actual: Turn) -> str:
    field = next(
        name for name in Turn.__struct_fields__ if getattr(stated, name) != getattr(actual, name)
    )
    name = "counterexample" if field == "scene" and actual.action == "submit" else field
    there, here = (quoted(getattr(turn, field), 200) for turn in (stated, actual))
    return f'"{name}" is recorded as {there}, but replays as {here}'
