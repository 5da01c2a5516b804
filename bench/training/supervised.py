"""The steps of supervised training on chat examples."""

import functools
import hashlib
import logging
from collections.abc import Sequence

from zbench.files.errors import AnyPath, FileError, Place
from zbench.players.mlx.losses import Example
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.trainer import Trainer
from zbench.players.protocol import Messages
from zbench.training.checkpoints import Metrics
from zbench.training.traces import THINK_END, THINK_START, read_chats
from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

log = logging.getLogger("zbench")


class Supervised:
    def __init__(
        self,
        model: LanguageModel,
        paths: Sequence[AnyPath],
        batch: int,
        max_tokens: int,
        skip_long: bool,
    ) -> None:
        self.examples: list[Example] = []
        limit, digest = min(max_tokens, model.context), hashlib.sha256()
        too_long: list[tuple[Place, int]] = []
        for path in paths:
            for place, messages in read_chats(path):
                example = encode(model, messages, place)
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
        self.settings = {"method": "sft", "data": digest.hexdigest()[:16], "batch": batch}
        self._batch = batch

    def step(self, trainer: Trainer, tokens_at_once: int, number: int) -> Metrics:
        size, seed = len(self.examples), trainer.tuning.seed
        places = (divmod(k, size) for k in range((number - 1) * self._batch, number * self._batch))
        return trainer.step(
            [self.examples[_order(seed, epoch, size)[k]] for epoch, k in places], tokens_at_once
        )


@functools.lru_cache(maxsize=2)
def _order(seed: int, epoch: int, size: int) -> list[int]:
    return sorted(range(size), key=lambda k: derive_seed(seed, epoch, k))


def encode(model: LanguageModel, messages: Messages, place: Place) -> Example:
    """The prompt as the MLX player would build it, then the reply as it would generate it."""
    reply = messages[-1]["content"]
    thought, closed, answer = reply.removeprefix(THINK_START).partition(THINK_END)
    thinks = reply.startswith(THINK_START) and bool(closed)
    if thinks and not model.can_think:
        raise FileError(
            place, "this model has no thinking mode; export the traces with --no-reasoning"
        )
    parts = [thought.strip(), model.thought_end, answer.lstrip()] if thinks else [reply]
    tokens = [token for part in parts for token in model.encode(part)]
    return Example.supervised(
        model.prompt(messages[:-1], thinks), [*tokens, model.tokenizer.eos_token_id]
    )
