"""Actions, and the turns that they become."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from zendo_core.errors import SceneError, quoted
from zendo_core.scenes import Scene, Vocabulary

FaultKind = Literal["no_action", "bad_scene", "not_on_offer", "cut_off", "invalid_rule"]


@dataclass(frozen=True, slots=True)
class Experiment:
    """The action that asks for a scene's label."""

    scene: Scene

    def __post_init__(self) -> None:
        if not isinstance(self.scene, Scene):
            raise SceneError("an experiment takes a Scene: make one with Scene.parse")

    def to_text(self, words: bool = False) -> str:
        """The reply that makes this move. With `words`, each piece is a string of its values."""
        scene = self.scene.to_words() if words else self.scene.to_text()
        return f'{{"action":"experiment","scene":{scene}}}'


@dataclass(frozen=True, slots=True)
class Submit:
    """The action that names the hidden rule. Its text is only checked when it is played."""

    rule: str

    def to_text(self) -> str:
        """Return the reply that makes this move."""
        return compact_json({"action": "submit", "rule": self.rule})


@dataclass(frozen=True, slots=True)
class Malformed:
    kind: FaultKind
    error: str


Action = Experiment | Submit | Malformed


class Turn(Struct, frozen=True, gc=False):
    """An action and what came of it.

    An experiment has a `scene` and its `label`. A submission has a `rule` and is `correct` or not;
    `scene` and `label` are then its counterexample. Anything invalid has a `fault` and an `error`.
    Where the player is asked for them, an experiment has its `hypothesis`, a valid rule, and either
    move its `confidence`: its chance that this rule, or the submitted one, is right.
    An experiment is `given` if another player made it, and this one was only shown it.
    In a transcript, an experiment may have the `options` that it was chosen among, and a submission
    may be "prose": its `rule` is then any text, and it is `correct` if another harness said so.
    """

    action: Literal["experiment", "submit", "invalid", "prose"]
    scene: Scene | None = None
    label: bool | None = None
    rule: str | None = None
    correct: bool | None = None
    fault: FaultKind | None = None
    error: str | None = None
    hypothesis: str | None = None
    confidence: float | None = None
    given: bool = False
    options: tuple[Scene, ...] = ()


def action_from_json(value: dict[str, Any], vocabulary: Vocabulary, words: bool = False) -> Action:
    """The action that a decoded JSON object names. With `words`, pieces may be strings."""
    fields = {key.strip().lower(): field for key, field in value.items()}
    name = fields.get("action")
    match name.strip().lower() if isinstance(name, str) else None:
        case "experiment":
            try:
                return Experiment(scene_from_json(fields.get("scene"), vocabulary, words))
            except SceneError as error:
                return Malformed("bad_scene", str(error))
        case "submit" if isinstance(rule := fields.get("rule"), str):
            return Submit(rule.encode(errors="replace").decode())
        case "submit":
            return Malformed("no_action", 'a submission needs a "rule", as a string')
    return Malformed("no_action", f"unknown action {quoted(name)}; expected experiment or submit")


def scene_from_json(pieces: Any, vocabulary: Vocabulary, words: bool = True) -> Scene:
    """The scene that decoded JSON describes. With `words`, pieces may be spelled as in a chat."""
    if words and isinstance(pieces, str):
        return vocabulary.parse(pieces.split(","))
    if words and isinstance(pieces, list) and all(isinstance(piece, str) for piece in pieces):
        return vocabulary.parse(pieces)
    return vocabulary.from_json(pieces)


compact_json = json.JSONEncoder(separators=(",", ":")).encode
