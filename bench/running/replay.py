"""Play a recorded game again from its replies, and hold every record against the result."""

from zbench.files.errors import MismatchError, at
from zbench.files.records import FullDecision, StoredTurn
from zbench.files.runs import RecordedGame
from zbench.running.prompts import digest, request_for
from zbench.running.replies import find_action
from zendo_core import Game, Turn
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


def _difference(stated: Turn, replayed: Turn) -> str:
    field = next(
        name for name in Turn.__slots__ if getattr(stated, name) != getattr(replayed, name)
    )
    name = (
        "counterexample" if field == "scene" and StoredTurn.of(replayed).counterexample else field
    )
    there, here = (quoted(getattr(turn, field), 200) for turn in (stated, replayed))
    return f'"{name}" is recorded as {there}, but replays as {here}'
