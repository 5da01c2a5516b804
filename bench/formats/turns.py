"""A turn as a run file spells it."""

from collections.abc import Mapping
from typing import Any, Literal, cast, get_args

import msgspec
from msgspec import Raw, Struct

from zbench.files.storage import decode_python_json
from zbench.formats.played.steps import EXPERIMENT, Texts, pack_scene, pack_turn
from zendo_core.definitions import World
from zendo_core.errors import RuleError, ZendoError, one_of, quoted
from zendo_core.game.moves import FaultKind, Turn, scene_from_json
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene, Vocabulary

ActionName = Literal["experiment", "submit", "invalid"]

_ACTIONS = get_args(ActionName)
_NULL = Raw(b"null")
_EXPERIMENT_START = b'{"action":"experiment","scene":'
_LABEL_OF_ENDING = {b'"label":true}': True, b'"label":false}': False}
_MAX_REMEMBERED = 1 << 16
_MAX_REMEMBERED_BYTES = 1000


class _StoredTurn(Struct, omit_defaults=True, gc=False):
    action: str
    scene: Raw = _NULL
    rule: str | None = None
    correct: bool | None = None
    counterexample: Raw = _NULL
    label: bool | None = None
    fault: FaultKind | None = None
    error: str | None = None
    hypothesis: Any = None
    confidence: Any = None
    given: bool = False


_decode_turn = msgspec.json.Decoder(_StoredTurn).decode


def parse_action(name: object) -> ActionName:
    """The action with this name, in any letter case."""
    if (action := str(name).strip().lower()) not in _ACTIONS:
        raise ZendoError(f"unknown action {quoted(name)}; expected {one_of(_ACTIONS)}")
    return cast(ActionName, action)


def with_statement(turn: Turn, fields: Mapping[str, Any], world: World) -> Turn:
    """The turn, with the "hypothesis" and "confidence" that its action's fields validly state.

    Replies, run files and transcripts are all read by this. What is invalid is left out, and so is
    a confidence that is about no rule. Run files are verified by it, so it must not change.
    """
    fields = {key.strip().lower(): field for key, field in fields.items()}
    hypothesis = _rule(fields.get("hypothesis"), world) if turn.action == "experiment" else None
    if hypothesis is None and turn.action != "submit":
        return turn
    confidence = _chance(fields.get("confidence"))
    return msgspec.structs.replace(turn, hypothesis=hypothesis, confidence=confidence)


def _rule(value: object, world: World) -> str | None:
    try:
        return Rule.parse(value, world).text if isinstance(value, str) else None
    except RuleError:
        return None


def _chance(value: object) -> float | None:
    """A number from 0 to 1, perhaps written as a string such as "0.8" or "80%"."""
    try:
        text = str(value).strip()
        chance = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except (ValueError, RecursionError):
        return None
    return abs(chance) if 0 <= chance <= 1 else None


def write_scene(scene: Scene) -> Raw:
    return Raw(scene.to_text().encode())


def read_scene(text: Raw, vocabulary: Vocabulary) -> Scene:
    scene = vocabulary.from_compact_json(bytes(text))
    if scene is not None:
        return scene
    try:
        return scene_from_json(decode_python_json(bytes(text), msgspec.json.decode), vocabulary)
    except (ValueError, RecursionError) as error:
        raise ZendoError(str(error)) from None


def write_turn(turn: Turn) -> Raw:
    stored = _StoredTurn(turn.action, _NULL, turn.rule, turn.correct, _NULL, turn.label)
    stored.fault = turn.fault
    stored.error = turn.error
    stored.hypothesis = turn.hypothesis
    stored.confidence = turn.confidence
    stored.given = turn.given
    if turn.scene and turn.action == "experiment":
        stored.scene = write_scene(turn.scene)
    elif turn.scene:
        stored.counterexample = write_scene(turn.scene)
    return Raw(msgspec.json.encode(stored))


def _read_turn(text: bytes, world: World) -> Turn:
    try:
        stored = decode_python_json(text, _decode_turn)
    except (ValueError, RecursionError) as error:
        raise ZendoError(f'in "turn": {error}') from None
    action = parse_action(stored.action)
    shown = stored.scene if action == "experiment" else stored.counterexample
    scene = None if shown == _NULL else read_scene(shown, world.vocabulary)
    turn = Turn(
        action,
        scene,
        stored.label,
        stored.rule,
        stored.correct,
        stored.fault,
        stored.error,
        given=stored.given,
    )
    if stored.hypothesis is stored.confidence is None:
        return turn
    return with_statement(turn, msgspec.structs.asdict(stored), world)


class StepReader(dict[bytes, bytes]):
    """A world's turns as rows of `STEP`, by their JSON. Long runs repeat their turns.

    Looking up a new one reads it, and may raise a `ZendoError`.
    """

    def __init__(self, world: World, texts: Texts) -> None:
        self._world = world
        self._texts = texts

    def __missing__(self, text: bytes) -> bytes:
        world = self._world
        # A short cut, three times as fast, for an experiment as `write_turn` spells it.
        start, _, ending = text.removeprefix(_EXPERIMENT_START).rpartition(b",")
        label = _LABEL_OF_ENDING.get(ending)
        if label is not None and (scene := world.vocabulary.from_compact_json(start)):
            step = pack_scene(EXPERIMENT, scene, label, world)
        else:
            step = pack_turn(_read_turn(text, world), world, self._texts)
        if len(self) >= _MAX_REMEMBERED:
            self.clear()
        if len(text) <= _MAX_REMEMBERED_BYTES:
            self[text] = step
        return step
