"""The two losses. Both fall on a model's own tokens, and on nothing else."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import mlx.core as mx
import numpy as np

from zbench.players.mlx.sampling import Mask, Trace, allowed


@dataclass(frozen=True)
class Example:
    """A sequence, the positions of the tokens that take loss, and the weight of each of them."""

    tokens: list[int]
    targets: list[int]
    weight: float = 1.0
    masks: list[Mask] | None = None
    """For each target, the tokens that it was sampled from; None for all."""

    @classmethod
    def supervised(cls, prompt: list[int], reply: list[int]) -> Example:
        return cls(prompt + reply, list(range(len(prompt), len(prompt) + len(reply))))

    @classmethod
    def sampled(cls, trace: Trace, advantage: float) -> Example:
        own = [
            (len(trace.prompt) + k, mask) for k, mask in enumerate(trace.masks) if mask is not None
        ]
        return cls(
            trace.prompt + trace.tokens, [k for k, _ in own], advantage, [mask for _, mask in own]
        )


def summed_loss(network: Callable[[mx.array], mx.array], examples: Sequence[Example]) -> mx.array:
    """Minus the weighted sum of the targets' log-probabilities.

    With weights of 1 this is cross-entropy. With advantages it is GRPO's objective at the policy
    that sampled, where the probability ratio is 1 and its clipping does nothing.
    """
    width = max(len(example.tokens) for example in examples)
    tokens = mx.array(
        [example.tokens + [0] * (width - len(example.tokens)) for example in examples]
    )
    rows = mx.array([row for row, example in enumerate(examples) for _ in example.targets])
    places = mx.array([place for example in examples for place in example.targets])
    logits = network(tokens[:, :-1])[rows, places - 1].astype(mx.float32)
    if masks := [mask for example in examples for mask in example.masks or ()]:
        logits = mx.where(allowed(np.stack(masks), logits.shape[-1]), logits, -math.inf)
    chosen = mx.take_along_axis(logits, tokens[rows, places][:, None], axis=-1)[:, 0]
    weights = mx.array([example.weight for example in examples])[rows]
    return (weights * (mx.logsumexp(logits, axis=-1) - chosen)).sum()


def advantages(rewards: Sequence[float]) -> list[float]:
    """One group's rewards, standardised; all 0 if they are equal."""
    values = np.asarray(rewards, float)
    spread = values.std()
    return ((values - values.mean()) / spread).tolist() if spread > 1e-9 else [0.0] * len(values)
