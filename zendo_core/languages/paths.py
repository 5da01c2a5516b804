"""`occam`'s paths, kept on disk. A path depends on its start and its hidden rule alone."""

import hashlib
import pickle
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from zendo_core.cache import read_sealed, write_sealed
from zendo_core.labelling.histories import Histories
from zendo_core.languages import occam
from zendo_core.languages.classes import Classes
from zendo_core.rules.rule import rule_in

MOST_KEPT = 1 << 15
"""Of more paths than this, the oldest are forgotten. One takes about 300 bytes."""


class KnownPaths:
    """Plays the games that no process has played yet."""

    def __init__(self, classes: Classes, file: Path) -> None:
        self._classes = classes
        self._file = file
        self._known: dict[bytes, bytes] = {}

    def of(self, starts: Histories, hidden: Sequence[str], threads: int | None) -> list[occam.Path]:
        """Each game's whole path."""
        keys = [_key(*starts.as_bytes(game), rule) for game, rule in enumerate(hidden)]
        known = self._known
        if not all(key in known for key in keys):
            known = self._known = self._stored() | known
        if fresh := {key: game for game, key in enumerate(keys) if key not in known}:
            games = list(fresh.values())
            rules = [rule_in(hidden[game], self._classes.world) for game in games]
            paths = occam.play(self._classes, starts.take(np.array(games)), rules, threads)
            known = known | {key: path.tobytes() for key, path in zip(fresh, paths, strict=True)}
            self._keep(self._stored() | known)  # another process may have added some meanwhile
        return [np.frombuffer(known[key], occam.POSITION) for key in keys]

    def _stored(self) -> dict[bytes, bytes]:
        content = read_sealed(self._file)
        return pickle.loads(content) if content else {}

    def _keep(self, known: dict[bytes, bytes]) -> None:
        self._known = dict(list(known.items())[-MOST_KEPT:])
        write_sealed(self._file, pickle.dumps(self._known))


def _key(scenes: bytes, labels: bytes, rule: str) -> bytes:
    return hashlib.sha256(repr((scenes, labels, rule)).encode()).digest()
