"""A game as data: the keys of its file (`schema`), its `families`, and the checked `definition`.

Nothing here loads Numba.
"""

from zendo_core.definitions.definition import (
    MAX_LISTED_SCENES,
    STANDARD,
    GameDefinition,
    World,
    world_of,
)
from zendo_core.definitions.schema import Terms

__all__ = ["MAX_LISTED_SCENES", "STANDARD", "GameDefinition", "Terms", "World", "world_of"]
