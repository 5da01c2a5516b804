"""A yoked run: its player is shown another's experiments, and only submits."""

import itertools
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.formats.played.games import PlayedGame
from zbench.formats.played.selection import Selection
from zbench.formats.records import Header, write_seeds
from zbench.reading.pooling import Loader
from zendo_core import Game, Item, Scene, ZendoError
from zendo_core.errors import quoted
from zendo_core.labelling.histories import Evidence
from zendo_core.seeding import derive_seed


def yoked(header: Header, arm: str, experiments: Mapping[str, Evidence]) -> Header:
    """The header with another arm's experiments, which are given by task id.

    Runs pool only under one name of their yoke. It covers all the games, so that shards share it.
    """
    parts = [(key, [scene.hex() for scene, _ in own]) for key, own in experiments.items()]
    name = f"{arm} {derive_seed(*sorted(parts)):016x}"
    given = {plan.task_id: write_seeds(experiments[plan.task_id]) for plan in header.planned}
    return replace(header, settings=replace(header.settings, yoke=name), given=given)


def give_all(game: Game, scenes: Sequence[Scene]) -> None:
    """As `Game.give`, but none may be left out: the two players must see the same."""
    if len(game.give(scenes)) < len(scenes):
        terms = game.terms
        needed = len(scenes) * terms.experiment_cost + terms.submission_cost
        raise ZendoError(
            f"game {quoted(game.item.task_id)}: the {len(scenes)} given experiments and a "
            f"submission cost {needed}, and the budget is {terms.budget}; raise it"
        )


def read_yoke(path: AnyPath, header: Header, items: Sequence[Item]) -> Header:
    """The header, yoked to what the player of a run or a log did in these items."""
    interventions = header.settings.interventions
    definition = items[0].definition
    arm, *others = Loader(definition=definition).load([path], Selection())
    if others or arm.repeats or not (arm.has_turns and arm.definition):
        raise FileError(Place(path), "to be yoked to, a file must hold one run of one player")
    with at(Place(path)):
        if arm.definition is not definition:
            theirs, ours = (
                f"{each.name} {each.hash[:16]}" for each in (arm.definition, definition)
            )
            raise ZendoError(f"this is a run of the game {theirs}, not of {ours}; check --game")
        games = {key: game for key, game in arm.games.items() if _has_finished_testing(game)}
        experiments = {key: _experiments(game) for key, game in games.items()}
        for item in items:
            _check_same_item(item, games.get(item.task_id))
            give_all(Game(item, interventions), [scene for scene, _ in experiments[item.task_id]])
    return yoked(header, arm.name, experiments)


def _has_finished_testing(game: PlayedGame) -> bool:
    return bool(game.outcome) or any(turn.action == "submit" for turn in game.turns)


def _experiments(game: PlayedGame) -> Evidence:
    """Those before its first submission, but for a last one that left it no budget to submit."""
    turns = list(itertools.takewhile(lambda turn: turn.action != "submit", game.turns))
    if game.header and len(turns) == len(game.turns):
        turns.pop()
    return [(turn.scene, bool(turn.label)) for turn in turns if turn.scene]


def _check_same_item(item: Item, game: PlayedGame | None) -> None:
    if game is None:
        raise ZendoError(
            f"this run has not played game {quoted(item.task_id)} as far as a submission; "
            "finish it, or choose the same games as it did"
        )
    if (game.hidden.text, game.item.seeds) != (item.rule, item.seeds) and game.item != item:
        raise ZendoError(f"game {quoted(item.task_id)} has another hidden rule or other seeds here")
