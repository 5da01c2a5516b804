"""A world: which scenes there are, and whether their order matters."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from zendo_core.errors import SceneError
from zendo_core.scenes import Scene, Vocabulary

if TYPE_CHECKING:
    from zendo_core.definitions import GameDefinition

MAX_LISTED_SCENES = 100_000
"""A world with no more scenes than this is small: they are all kept in a list."""


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class World:
    """One of a game's worlds. Each exists once, so worlds compare and hash by identity."""

    name: str
    tiers: tuple[str, ...]
    max_pieces: int
    ordered: bool
    vocabulary: Vocabulary
    definition: GameDefinition

    @property
    def num_scenes(self) -> int:
        """How many distinct scenes there are."""
        pieces = len(self.vocabulary.pieces)
        sizes = range(1, self.max_pieces + 1)
        if self.ordered:
            return sum(int(pieces**size) for size in sizes)
        return sum(math.comb(pieces + size - 1, size) for size in sizes)

    @property
    def is_small(self) -> bool:
        return self.num_scenes <= MAX_LISTED_SCENES

    @property
    def total_weight(self) -> int:
        """The common denominator of all probabilities under the scene law."""
        return int(self.max_pieces * len(self.vocabulary.pieces) ** self.max_pieces)

    def holds(self, scene: Scene) -> bool:
        """Whether this world has the scene."""
        vocabulary = self.vocabulary
        return (
            scene.vocabulary is vocabulary
            and 0 < len(scene) <= self.max_pieces
            and max(scene) < len(vocabulary.pieces)
        )

    def check(self, scene: Scene) -> Scene:
        """The scene itself, if this world has it. Players are shown these errors."""
        if not isinstance(scene, Scene):
            raise SceneError("expected a Scene: make one with Scene.parse or Scene.from_json")
        if self.holds(scene):
            return scene
        if scene.vocabulary is not self.vocabulary:
            raise SceneError(
                f"the scene's pieces are not those of the game {self.definition.name}; "
                "give Scene.parse or Scene.from_json the world"
            )
        if 0 < len(scene) <= self.max_pieces:
            last = len(self.vocabulary.pieces) - 1
            raise SceneError(f"pieces are numbered 0 to {last}, not {max(scene)}")
        raise SceneError(self.size_error(scene))

    def size_error(self, scene: Scene) -> str:
        return (
            f"a scene has 1 to {self.max_pieces} pieces in the {self.name} world, not {len(scene)}"
        )

    def identity(self, scene: Scene) -> bytes:
        """A key that two scenes share exactly when this world takes them for the same scene."""
        return scene if self.ordered else bytes(sorted(scene))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.definition.world_of, (self.name,)

    def __repr__(self) -> str:
        return f"<World {self.name!r} of the game {self.definition.name!r}>"
