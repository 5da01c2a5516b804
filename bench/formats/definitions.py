"""A game's file."""

import os

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.files.storage import read_text, with_newlines
from zendo_core import shipped
from zendo_core.definitions import GameDefinition
from zendo_core.errors import one_of

MAX_GAME_BYTES = 16 << 20

AnyGame = AnyPath | GameDefinition
"""A shipped game's name, a game's file, or the game itself."""


def load_game(source: AnyGame = "standard") -> GameDefinition:
    """Return a game, with all its families checked.

    Args:
        source: A shipped game's name, such as "cards", or the path of a game's TOML file.

    Returns:
        The game, which any function with a `game` argument takes.

    Raises:
        ZendoError: Naming the file, the key or family at fault, and the cause.

    Example:
        >>> load_game("cards").tiers
        ('C1', 'C2', 'C3', 'C4', 'C5', 'C6')
    """
    if isinstance(source, GameDefinition):
        return source
    if isinstance(source, str) and source.lower() in shipped.NAMES:
        return GameDefinition.named(source.lower())
    if not os.path.exists(source):
        cause = f"no such file, and no game that comes with zbench: {one_of(shipped.NAMES)}"
        raise FileError(Place(source), cause)
    from zendo_core import catalog  # loads Numba

    text = with_newlines(read_text(source, MAX_GAME_BYTES))
    with at(Place(source)):
        definition = GameDefinition.from_toml(text)
        for world in definition.worlds:
            catalog(world)
    return definition
