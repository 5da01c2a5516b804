"""The steps of supervised training on chat examples."""

import functools
import hashlib
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.players.mlx.encoding import Encoder
from zbench.players.mlx.losses import Example
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.trainer import Trainer
from zbench.training.checkpoints import Metrics
from zbench.training.examples import ExampleFile
from zbench.training.traces import read_chats
from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

log = logging.getLogger("zbench")


class Supervised:
    """Checks and encodes all its data at the start, and then reads it from disk a batch a step."""

    def __init__(
        self,
        model: LanguageModel,
        paths: Sequence[AnyPath],
        batch: int,
        max_tokens: int,
        skip_long: bool,
        last_weight: float = 1.0,
    ) -> None:
        self.examples = ExampleFile()
        self._batch = batch
        limit = min(max_tokens, model.context)
        digest = hashlib.sha256()
        too_long: list[tuple[Place, int]] = []
        for place, example in _encoded(Encoder(model, last_weight), paths):
            if len(example.tokens) > limit:
                too_long.append((place, len(example.tokens)))
            else:
                self.examples.append(example)
                digest.update(repr(example.tokens).encode())
        if too_long:
            place, size = too_long[0]
            cause = f"{size:,} tokens are over the limit of {limit:,} ({len(too_long):,} too long)"
            if not skip_long:
                raise FileError(place, f"{cause}; raise --max-tokens, or pass --skip-long")
            log.warning(f"{place}: {cause}; they are left out")
        if not self.examples:
            raise ZendoError("there is no example to train on")
        self.settings: dict[str, Any] = {
            "method": "sft",
            "data": digest.hexdigest()[:16],
            "batch": batch,
            "last_weight": last_weight,
        }

    def step(self, trainer: Trainer, tokens_at_once: int, number: int) -> Metrics:
        """Train on the batch with this number. Each pass over the data has its own order."""
        size, seed = len(self.examples), trainer.tuning.seed
        places = (divmod(k, size) for k in range((number - 1) * self._batch, number * self._batch))
        return trainer.step(
            [self.examples[_order(seed, epoch, size)[k]] for epoch, k in places], tokens_at_once
        )


def _encoded(encoder: Encoder, paths: Sequence[AnyPath]) -> Iterator[tuple[Place, Example]]:
    for path in paths:
        for place, messages in read_chats(path):
            with at(place):
                examples = encoder.examples(messages)
            yield from ((place, example) for example in examples)


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, size: int) -> list[int]:
    return sorted(range(size), key=lambda k: derive_seed(seed, epoch, k))
