"""The loss of both trainers. It falls on a model's own tokens, and on nothing else."""

import math
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from zbench.players.mlx.encoding import Example
from zbench.players.mlx.sampling import allowed
from zbench.players.mlx.tiny import llama


def summed_loss(network: Any, examples: Sequence[Example], is_tiny: bool = False) -> mx.array:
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
    is_fast = is_tiny and llama.suits(network)
    if is_fast:
        logits = llama.logits_at(network, inputs, places)
    else:
        logits = network(inputs).flatten(0, 1)[places].astype(mx.float32)
    if masks := [mask for example in examples for mask in example.draws]:
        logits = mx.where(allowed(np.stack(masks), logits.shape[-1]), logits, -math.inf)
    total = llama.logsumexp(logits) if is_fast else mx.logsumexp(logits, axis=-1)
    return (weights * (total - mx.take_along_axis(logits, wanted, axis=-1)[:, 0])).sum()
