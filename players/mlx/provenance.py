"""What a trained model's folder says of its training. This needs no MLX."""

from __future__ import annotations

from pathlib import Path

import msgspec

from zendo_core.errors import ZendoError

FILE_NAME = "zbench_training.json"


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
        """A folder that zbench did not train says nothing."""
        path = folder / FILE_NAME
        try:
            return msgspec.json.decode(path.read_bytes(), type=cls) if path.exists() else cls()
        except (OSError, ValueError) as error:
            raise ZendoError(f"{path}: {error}") from None

    def then(self, later: Provenance, weights: str | None = None) -> Provenance:
        """The provenance after a further training."""
        return Provenance(later.presentation, self.rules | later.rules, weights)

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self, order="deterministic")
