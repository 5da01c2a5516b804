"""Games that another harness played, one a line."""

import functools
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from zbench.files.errors import AnyPath, Place, at
from zbench.formats.played.games import GameSource, NewGame, hidden_class
from zbench.formats.played.steps import Texts, pack_seeds, pack_turn
from zbench.formats.turns import parse_action, with_statement
from zendo_core import Scene, Turn, ZendoError
from zendo_core.definitions import GameDefinition, World
from zendo_core.definitions.schema import under
from zendo_core.errors import quoted
from zendo_core.game.moves import scene_from_json
from zendo_core.scenes import Vocabulary

MAX_TURNS = 10_000
"""It limits an experiment's options too."""
_OUTCOMES = {True: "loss", False: None, None: "unstated"}
"""By what a transcript says under "finished"."""


class Transcripts:
    def __init__(self, path: AnyPath, definition: GameDefinition, texts: Texts) -> None:
        self._definition = definition
        self._texts = texts
        self._source = functools.cache(
            lambda *names: GameSource(path, definition, definition.terms, None, *names)
        )

    def read(self, value: Any, place: Place) -> NewGame:
        """A decoded line's game. The referee finds whether it is won, or over."""
        definition = self._definition
        with at(place):
            fields = _object(value, "a transcript")
            task_id, rule = _name(fields, "task_id"), _name(fields, "rule")
            arm = _optional_name(fields, "arm")
            repeat = _optional_name(fields, "repeat")
        with at(place, f"game {quoted(task_id)}"):
            tier = definition.parse_tier(_name(fields, "tier"))
            outcome = _OUTCOMES[_flag(fields, "finished")]
            seeds = _list(fields, "seeds")
            turns = _list(fields, "turns")
        hidden = hidden_class(rule, tier, definition, place, task_id)
        world = definition.world_of(tier)
        steps: list[bytes] = []
        try:
            for number, seed in enumerate(seeds, 1):
                part = f"seed {number}"
                steps += pack_seeds([_seed(seed, world.vocabulary)], world)
            for number, turn in enumerate(turns, 1):
                part = f"turn {number}"
                stated = with_statement(_turn(turn, world), turn, world)
                steps.append(pack_turn(stated, world, self._texts))
        except ZendoError:
            with at(place, f"game {quoted(task_id)}, {part}"):
                raise
        names = self._source(arm, repeat), task_id, hidden, hidden.text
        return NewGame(*names, place.line, len(seeds), steps, outcome=outcome)


def _seed(value: Any, vocabulary: Vocabulary) -> tuple[Scene, bool | None]:
    fields = {"scene": value} if isinstance(value, list | str) else _object(value, "a seed")
    return scene_from_json(fields.get("scene"), vocabulary), _flag(fields, "label")


def _experiment(fields: Mapping[str, Any], world: World) -> Turn:
    scene = scene_from_json(fields.get("scene"), world.vocabulary)
    offered = [] if fields.get("options") is None else _list(fields, "options")
    with under('"options"'):
        options = tuple(world.check(scene_from_json(each, world.vocabulary)) for each in offered)
    if options and world.identity(scene) not in map(world.identity, options):
        raise ZendoError('the scene is not among its "options"')
    return Turn("experiment", scene, _flag(fields, "label"), options=options)


def _prose(fields: Mapping[str, Any]) -> Turn:
    """A guess that is no rule of ours, so that only the other harness can have judged it."""
    if (correct := _flag(fields, "correct")) is None:
        raise ZendoError('a submission with a "text" and no "rule" needs its verdict, "correct"')
    return Turn("prose", rule=_name(fields, "text"), correct=correct)


def _turn(value: Any, world: World) -> Turn:
    fields = _object(value, "a turn")
    action, label = parse_action(fields.get("action")), _flag(fields, "label")
    if action == "experiment":
        return _experiment(fields, world)
    if action == "invalid":
        rule = None if fields.get("rule") is None else str(fields["rule"])
        return Turn(action, rule=rule, fault="no_action" if rule is None else "invalid_rule")
    scene, shown = None, fields.get("counterexample")
    if shown is not None:
        scene, stated = _seed(shown, world.vocabulary)
        label = label if stated is None else stated
    if fields.get("rule") is None and fields.get("text") is not None:
        return replace(_prose(fields), scene=scene, label=label)
    return Turn(action, scene, label, _name(fields, "rule"), _flag(fields, "correct"))


def _object(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ZendoError(f"{what} is an object, not {quoted(value)}")
    return {key.strip().lower(): field for key, field in value.items()}


def _name(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    if type(value) not in (str, int) or not str(value).strip():
        raise ZendoError(
            f'"{key}" is missing' if value is None else f'"{key}" cannot be {quoted(value)}'
        )
    return str(value).strip()


def _optional_name(fields: Mapping[str, Any], key: str) -> str | None:
    return None if fields.get(key) in (None, "") else _name(fields, key)


def _list(fields: Mapping[str, Any], key: str) -> list[Any]:
    value = fields.get(key)
    if not isinstance(value, list):
        raise ZendoError(f'"{key}" is missing' if value is None else f'"{key}" must be a list')
    if len(value) > MAX_TURNS:
        raise ZendoError(f"a game has at most {MAX_TURNS:,} {key}")
    return value


def _flag(fields: Mapping[str, Any], key: str) -> bool | None:
    value = fields.get(key)
    if value is None or isinstance(value, bool):
        return value
    if (word := str(value).strip().lower()) not in ("true", "false", "1", "0"):
        raise ZendoError(f'"{key}" is true or false, not {quoted(value)}')
    return word in ("true", "1")
