"""The steps of supervised training on chat examples."""

import functools
import hashlib
import logging
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    """Checks and encodes all its data at the start, and then reads it from disk a batch a step."""

    def __init__(self, model: LanguageModel, lessons: Lessons) -> None:
        self.examples = ExampleFile()
        self._batch = lessons.batch
        limit = min(lessons.max_tokens, model.context)
        digest = hashlib.sha256()
        contents = Contents()
        too_long: list[tuple[Place, int]] = []
        for place, example in _encoded(model, lessons, contents):
            if len(tokens := example.apart or example.tokens) <= limit:
                digest.update(repr(tokens).encode())
            if len(example.tokens) <= limit:
                self.examples.append(example)
            else:
                too_long.append((place, len(example.tokens)))
        if too_long:
            place, size = too_long[0]
            cause = f"{size:,} tokens are over the limit of {limit:,} ({len(too_long):,} too long)"
            if not lessons.skip_long:
                raise FileError(place, f"{cause}; raise --max-tokens, or pass --skip-long")
            log.warning(f"{place}: {cause}; they are left out")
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
        return trainer.step([self.examples[_order(seed, epoch, size)[k]] for epoch, k in places])


class ExampleFile:
    """A list of examples in a temporary file, so that they may be far larger than memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the list
        weakref.finalize(self, self._file.close)
        self._starts: list[int] = []

    def append(self, example: Example) -> None:
        self._starts.append(self._file.seek(0, os.SEEK_END))
        pickle.dump((example.tokens, example.targets, example.weights), self._file)

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, number: int) -> Example:
        self._file.seek(self._starts[number])
        return Example(*pickle.load(self._file))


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
