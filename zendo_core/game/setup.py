"""What a game starts from: its item, and the interventions in force."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from zendo_core.errors import ZendoError
from zendo_core.game.moves import Turn
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed
from zendo_core.worlds import World, world_of


@dataclass(frozen=True, slots=True)
class Item:
    """A hidden rule with its seeds: labelled scenes that the player sees first."""

    task_id: str
    tier: str
    family: str
    rule: str
    seeds: tuple[tuple[Scene, bool], ...]

    @property
    def world(self) -> World:
        return world_of(self.tier)

    @property
    def seed(self) -> int:
        """What this item's counterexamples are drawn from."""
        return derive_seed(self.task_id, self.rule, *(scene.hex() for scene, _ in self.seeds))

    def evidence(self, turns: Iterable[Turn]) -> list[tuple[Scene, bool]]:
        """The seeds, then every scene that these turns labelled."""
        return [*self.seeds, *((turn.scene, bool(turn.label)) for turn in turns if turn.scene)]


@dataclass(frozen=True, slots=True)
class Interventions:
    force: int = 0
    """No submitting before this many experiments, while the budget allows."""
    max_experiments: int | None = None
    show_consistent: bool = False
    """Tell the player how many classes are alive."""

    def __post_init__(self) -> None:
        if self.force < 0 or (self.max_experiments or 0) < 0:
            raise ZendoError("a number of experiments cannot be negative")
        if self.max_experiments is not None and self.force > self.max_experiments:
            raise ZendoError(
                f"cannot force {self.force} experiments and allow at most {self.max_experiments}"
            )
