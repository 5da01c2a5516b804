"""What a trained model's folder says of its training. This needs no MLX."""

from __future__ import annotations

import re
from pathlib import Path

import msgspec

from zendo_core.errors import ZendoError

FILE_NAME = "zbench_training.json"
UNVERSIONED = {"stateless": "stateless:2", "chat": "chat:1"}
"""What a presentation's name meant in the traces and checkpoints that state no version."""


class Provenance(msgspec.Struct):
    """What a model was trained on, in all the trainings that led to it.

    Attributes:
        presentation: That of its latest training, with the version, such as "chat:1".
        rules: The hidden rules of its games, each after the name of its world.
        weights: For an adapter, the hash of the model that it was trained on.
    """

    presentation: str | None = None
    rules: set[tuple[str, str]] = set()
    weights: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Provenance:
        """It is blank unless zbench trained the folder. TRL's checkpoint-N has its parent's."""
        path = folder / FILE_NAME
        if not path.exists() and re.fullmatch(r"checkpoint-\d+", folder.resolve().name):
            path = folder.resolve().parent / FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else cls()
        except (OSError, ValueError) as error:
            raise ZendoError(f"{path}: {error}") from None

    def then(self, later: Provenance, weights: str | None = None) -> Provenance:
        """The provenance after a further training."""
        return Provenance(later.presentation, self.rules | later.rules, weights)

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")
