"""The loss of both trainers. It falls on a model's own tokens, and on nothing else."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import numpy as np

from zbench.players.mlx.sampling import Mask, Trace, allowed
from zbench.players.mlx.tiny import llama


@dataclass(frozen=True)
class Example:
    """A sequence, the positions of the tokens that take loss, and the weight of each of them."""

    tokens: list[int]
    targets: list[int]
    weights: list[float]
    masks: list[Mask] | None = None
    """For each target, the tokens that it was sampled from; None for all."""

    @classmethod
    def supervised(cls, prompt: list[int], reply: list[int], weight: float = 1.0) -> Example:
        """Loss on the whole reply."""
        targets = list(range(len(prompt), len(prompt) + len(reply)))
        return cls(prompt + reply, targets, [weight] * len(reply))

    @classmethod
    def sampled(cls, trace: Trace, advantage: float) -> Example:
        """Loss on the tokens that the model chose. One that had no rival has no gradient."""
        chosen = {
            len(trace.prompt) + k: mask
            for k, mask in enumerate(trace.masks)
            if mask is not None and np.count_nonzero(np.unpackbits(mask)) > 1
        }
        tokens = (trace.prompt + trace.tokens)[: max(chosen, default=0) + 1]
        return cls(tokens, list(chosen), [advantage] * len(chosen), list(chosen.values()))


def joined(decisions: Iterable[Example]) -> list[Example]:
    """One game's sampled decisions, as one sequence wherever a prompt extends the one before."""
    examples: list[Example] = []
    for new in decisions:
        if not new.targets:
            continue
        prompt = new.tokens[: min(new.targets)]
        if examples and prompt[: len(examples[-1].tokens)] == examples[-1].tokens:
            old = examples.pop()
            masks = [*(old.masks or ()), *(new.masks or ())]
            new = Example(new.tokens, old.targets + new.targets, old.weights + new.weights, masks)
        examples.append(new)
    return examples


def summed_loss(network: Any, examples: Sequence[Example]) -> mx.array:
    """Minus the weighted sum of the targets' log-probabilities.

    With weights of 1 this is cross-entropy. With advantages it is GRPO's objective at the policy
    that sampled, where the probability ratio is 1 and its clipping does nothing.
    """
    width = max(len(example.tokens) for example in examples) - 1
    inputs = mx.array(
        [each.tokens[:-1] + [0] * (width + 1 - len(each.tokens)) for each in examples]
    )
    places = mx.array(
        [row * width + place - 1 for row, each in enumerate(examples) for place in each.targets]
    )
    wanted = mx.array([[each.tokens[place]] for each in examples for place in each.targets])
    weights = mx.array([weight for each in examples for weight in each.weights])
    is_fast = llama.suits(network)
    if is_fast:
        logits = llama.logits_at(network, inputs, places)
    else:
        logits = network(inputs).flatten(0, 1)[places].astype(mx.float32)
    if masks := [mask for example in examples for mask in example.masks or ()]:
        logits = mx.where(allowed(np.stack(masks), logits.shape[-1]), logits, -math.inf)
    total = llama.logsumexp(logits) if is_fast else mx.logsumexp(logits, axis=-1)
    return (weights * (total - mx.take_along_axis(logits, wanted, axis=-1)[:, 0])).sum()
