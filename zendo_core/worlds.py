"""The three worlds, and the tiers that live in each."""

from dataclasses import dataclass

from zendo_core.errors import SceneError, ZendoError, one_of, quoted
from zendo_core.scenes import PIECES, Scene


@dataclass(frozen=True, slots=True, eq=False)
class World:
    """There are only the three below, so they compare and hash by identity."""

    name: str
    tiers: tuple[str, ...]
    max_pieces: int
    ordered: bool

    def __reduce__(self) -> str:
        return self.name.upper()

    @property
    def total_weight(self) -> int:
        """The common denominator of all probabilities under the scene law."""
        return int(self.max_pieces * len(PIECES) ** self.max_pieces)

    def holds(self, scene: Scene) -> bool:
        return 0 < len(scene) <= self.max_pieces and max(scene) < len(PIECES)

    def check(self, scene: Scene) -> Scene:
        """The scene itself, if this world has it."""
        if not isinstance(scene, Scene):
            raise SceneError("expected a Scene: make one with Scene.parse or Scene.from_json")
        if self.holds(scene):
            return scene
        if 0 < len(scene) <= self.max_pieces:
            raise SceneError(f"pieces are numbered 0 to {len(PIECES) - 1}, not {max(scene)}")
        raise SceneError(
            f"a scene has 1 to {self.max_pieces} pieces in the {self.name} world, not {len(scene)}"
        )

    def identity(self, scene: Scene) -> bytes:
        """A key that two scenes share exactly when this world takes them for the same scene."""
        return scene if self.ordered else bytes(sorted(scene))


BASIC = World("basic", ("T1", "T2", "T3", "T4"), max_pieces=3, ordered=False)
RELATIONAL = World("relational", ("T5",), max_pieces=4, ordered=True)
COUNTING = World("counting", ("T6",), max_pieces=5, ordered=False)
WORLDS = (BASIC, RELATIONAL, COUNTING)
TIERS = tuple(tier for world in WORLDS for tier in world.tiers)
HEADLINE_TIERS = TIERS[1:]

_BY_NAME = {name: world for world in WORLDS for name in (world.name, *world.tiers)}


def world_of(name: World | str) -> World:
    """The world with this name ("basic") or tier ("T2")."""
    if isinstance(name, World):
        return name
    for spelling in (name, name.strip().upper(), name.strip().lower()):
        if spelling in _BY_NAME:
            return _BY_NAME[spelling]
    expected = one_of([*(world.name for world in WORLDS), "a tier from T1 to T6"])
    raise ZendoError(f"unknown world {quoted(name)}; expected {expected}")


def parse_tier(text: str) -> str:
    """A tier's standard name."""
    if (tier := text.strip().upper()) not in TIERS:
        raise ZendoError(f"unknown tier {quoted(text)}; expected {one_of(TIERS)}")
    return tier
