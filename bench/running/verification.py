"""Play a recorded game again from its replies, and hold every record against the result."""

import functools

from zbench.files.errors import MismatchError, at
from zbench.formats.records import FullDecision, StoredTurn, item_digest
from zbench.formats.runs import RecordedGame
from zbench.running.prompts import digest, request_for
from zbench.running.replies import find_action
from zbench.running.splits import manifest
from zendo_core import Game, Item, Turn
from zendo_core.errors import quoted


def replay(recorded: RecordedGame) -> None:
    """Raises `MismatchError` at the first decision that comes out differently."""
    settings, name = recorded.header.settings, f"game {quoted(recorded.start.task_id)}"
    with at(recorded.place, name):
        game = Game(recorded.start.to_item(), settings.interventions)
    for decision, place in zip(recorded.decisions, recorded.places, strict=True):
        assert isinstance(decision, FullDecision), "the file was read without its texts"
        subject = f"{name}, decision {decision.number}"
        if game.outcome:
            raise MismatchError(place, f"{subject}: the game had already ended in a {game.outcome}")
        with at(place, subject):
            if digest(request_for(game, settings)) != decision.shown:
                raise MismatchError(place, f"{subject}: the player was shown something else")
            replayed = game.step(find_action(decision.reply, decision.finish))
            stated = decision.turn.to_turn()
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
        return recorded.header.manifest.hash == manifest().hash and item in _dev_items()
    return recorded.plan.digest == item_digest(item)


@functools.cache
def _dev_items() -> frozenset[Item]:
    return frozenset(manifest().items)


def _difference(stated: Turn, replayed: Turn) -> str:
    field = next(
        name for name in Turn.__struct_fields__ if getattr(stated, name) != getattr(replayed, name)
    )
    name = (
        "counterexample" if field == "scene" and StoredTurn.of(replayed).counterexample else field
    )
    there, here = (quoted(getattr(turn, field), 200) for turn in (stated, replayed))
    return f'"{name}" is recorded as {there}, but replays as {here}'
