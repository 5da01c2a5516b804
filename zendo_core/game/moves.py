"""Actions, and the turns that they become."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from zendo_core.errors import SceneError, quoted
from zendo_core.scenes import Scene

FaultKind = Literal["no_action", "bad_scene", "not_on_offer", "cut_off", "invalid_rule"]


@dataclass(frozen=True, slots=True)
class Experiment:
    scene: Scene

    def __post_init__(self) -> None:
        if not isinstance(self.scene, Scene):
            raise SceneError("an experiment takes a Scene: make one with Scene.parse")

    def to_text(self) -> str:
        """The reply that makes this move."""
        return compact_json({"action": "experiment", "scene": self.scene.to_json()})


@dataclass(frozen=True, slots=True)
class Submit:
    rule: str

    def to_text(self) -> str:
        """The reply that makes this move."""
        return compact_json({"action": "submit", "rule": self.rule})


@dataclass(frozen=True, slots=True)
class Malformed:
    """A reply that holds no usable action."""

    kind: FaultKind
    error: str


Action = Experiment | Submit | Malformed


class Turn(Struct, frozen=True, gc=False):
    """An action and what came of it.

    An experiment has a `scene` and its `label`. A submission has a `rule` and is `correct` or not;
    `scene` and `label` are then its counterexample. Anything invalid has a `fault` and an `error`.
    """

    action: Literal["experiment", "submit", "invalid"]
    scene: Scene | None = None
    label: bool | None = None
    rule: str | None = None
    correct: bool | None = None
    fault: FaultKind | None = None
    error: str | None = None


def action_from_json(value: dict[str, Any]) -> Action:
    """The action that a decoded JSON object names. A rule is only checked when it is played."""
    fields = {key.strip().lower(): field for key, field in value.items()}
    name = fields.get("action")
    match name.strip().lower() if isinstance(name, str) else None:
        case "experiment":
            try:
                return Experiment(Scene.from_json(fields.get("scene")))
            except SceneError as error:
                return Malformed("bad_scene", str(error))
        case "submit" if isinstance(rule := fields.get("rule"), str):
            return Submit(rule.encode(errors="replace").decode())
        case "submit":
            return Malformed("no_action", 'a submission needs a "rule", as a string')
    return Malformed("no_action", f"unknown action {quoted(name)}; expected experiment or submit")


compact_json = json.JSONEncoder(separators=(",", ":")).encode
