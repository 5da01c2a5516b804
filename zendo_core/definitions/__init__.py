"""A game as data: the keys of its file (`schema`), its `families`, and the checked `definition`.

Nothing here loads Numba.
"""

from zendo_core.definitions.definition import STANDARD, GameDefinition, world_of
from zendo_core.definitions.schema import Terms

__all__ = ["STANDARD", "GameDefinition", "Terms", "world_of"]
