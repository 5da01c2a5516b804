"""The steps of supervised training on chat examples."""

import functools
import hashlib
import logging
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.players.mlx.encoding import Encoder, Example, has_thought
from zbench.players.mlx.learning.trainer import Trainer
from zbench.players.mlx.models import LanguageModel
from zbench.training.guard.redaction import takes_loss
from zbench.training.traces import Contents, read_chats
from zbench.training.trainers.checkpoints import Metrics
from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

log = logging.getLogger("zbench")


@dataclass(frozen=True)
class Lessons:
    """The examples to learn from, and how they are batched and weighted."""

    data: Sequence[AnyPath]
    hold_out: Sequence[str]
    batch: int
    max_tokens: int
    skip_long: bool
    last_weight: float


class Supervised:
    """Checks and encodes all its data at the start, and then trains on a batch a step."""

    def __init__(self, model: LanguageModel, lessons: Lessons) -> None:
        self.examples: list[bytes] = []
        """Pickled, since lists of numbers take several times the memory."""
        self._batch = lessons.batch
        limit = min(lessons.max_tokens, model.context)
        digest = hashlib.sha256()
        contents = Contents()
        skipped = 0
        for place, example in _encoded(model, lessons, contents):
            if len(tokens := example.apart or example.tokens) <= limit:
                digest.update(repr(tokens).encode())
            if len(example.tokens) <= limit:
                self.examples.append(pickle.dumps(replace(example, apart=[])))
            elif lessons.skip_long:
                skipped += 1
            else:
                cause = f"{len(example.tokens):,} tokens are over the limit of {limit:,}"
                raise FileError(place, f"{cause}; raise --max-tokens, or pass --skip-long")
        if skipped:
            log.warning(f"examples of over {limit:,} tokens are left out: {skipped:,}")
        if not self.examples:
            raise ZendoError("there is no example to train on")
        self.teaches = contents.provenance()
        self.settings: dict[str, Any] = {
            "method": "sft",
            "data": digest.hexdigest()[:16],
            "batch": lessons.batch,
            "last_weight": lessons.last_weight,
        }

    def step(self, trainer: Trainer, number: int) -> Metrics:
        """Train on the batch with this number. Each pass over the data has its own order."""
        size, seed = len(self.examples), trainer.tuning.seed
        places = (divmod(k, size) for k in range((number - 1) * self._batch, number * self._batch))
        batch = (self.examples[_order(seed, epoch, size)[k]] for epoch, k in places)
        return trainer.step(list(map(pickle.loads, batch)))


def _encoded(
    model: LanguageModel, lessons: Lessons, contents: Contents
) -> Iterator[tuple[Place, Example]]:
    encoder = Encoder(model.template, lessons.last_weight, model.is_tiny)
    for path in lessons.data:
        for place, messages in read_chats(path, lessons.hold_out, contents=contents):
            replies = (each["content"] for each in messages if takes_loss(each))
            with at(place):
                if model.template.thought is None and any(map(has_thought, replies)):
                    raise ZendoError("this model has no thinking mode; export with --no-reasoning")
                examples = encoder.examples(messages)
            yield from ((place, example) for example in examples)


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, size: int) -> list[int]:
    return sorted(range(size), key=lambda k: derive_seed(seed, epoch, k))
