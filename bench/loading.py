"""Load arms for analysis."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath
from zbench.formats.definitions import AnyGame, load_game
from zbench.formats.played.arms import Arm
from zbench.formats.played.selection import Selection, listed
from zbench.reading.pooling import Loader


@plain_arguments
def load(
    *paths: AnyPath | Iterable[AnyPath],
    tiers: str | Iterable[str] | None = None,
    first: int | None = None,
    per_family: int | None = None,
    verify: bool = False,
    game: AnyGame | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[Arm]:
    """Read run files, transcripts and outcome tables, and group their games by arm.

    Shards of one run are joined, and runs of one arm that differ only in their seed are pooled.

    Args:
        paths: Files, or lists of files.
        tiers: Keep only these tiers.
        first: Keep only so many games of each tier.
        per_family: Keep only so many games of each family.
        verify: Replay every game from its replies.
        game: The game of any transcripts and outcome tables. A run file holds its own.
        columns: What outcome tables call zbench's columns, as {"task_id": "doc_id", "win": "acc"}.

    Returns:
        The arms, in the order in which they first appear.

    Raises:
        MismatchError: A record says something other than what the game's rules give.
        ZendoError: A file cannot be read, or holds one arm under different settings.

    Example:
        >>> import zbench
        >>> _ = zbench.run("greedy", "greedy.jsonl", first=2)
        >>> zbench.load("greedy.jsonl", tiers="T2,T3")
        [<Arm 'greedy': 4 games planned>]
    """
    flat = [
        path for each in paths for path in ([each] if isinstance(each, str | os.PathLike) else each)
    ]
    selection = Selection(listed(tiers), first, per_family)
    return loader(verify, game, columns=columns).load(flat, selection)


def loader(verify: bool = False, game: AnyGame | None = None, **settings: Any) -> Loader:
    """A `Loader` with its game and its verifier looked up. The `settings` are its other fields."""
    if verify:
        from zbench.running.verification import verify_game  # loads Numba; tables need none
    definition = None if game is None else load_game(game)
    return Loader(verify_game if verify else None, definition=definition, **settings)
