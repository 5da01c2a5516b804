"""The loss of both trainers. It falls on a model's own tokens, and on nothing else."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mlx.core as mx
import numpy as np
from mlx.nn.utils import value_and_grad
from mlx.utils import tree_map

from zbench.players.mlx.encoding import Example
from zbench.players.mlx.sampling import allowed
from zbench.players.mlx.tiny.llama import Array, Llama, matrices

_TOKENS_AT_ONCE = 1280
_THREADS = 2
"""For a tiny llama. Python's lock leaves little for a third to do."""
_POOL = ThreadPoolExecutor(_THREADS)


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
    logits = network(inputs).flatten(0, 1)[places].astype(mx.float32)
    if masks := [mask for example in examples for mask in example.draws]:
        logits = mx.where(allowed(np.stack(masks), logits.shape[-1]), logits, -math.inf)
    chosen = mx.take_along_axis(logits, wanted, axis=-1)[:, 0]
    return (weights * (mx.logsumexp(logits, axis=-1) - chosen)).sum()


def with_gradients(network: Any, examples: Sequence[Example]) -> tuple[float, Any]:
    """The `summed_loss` and its gradients, worked out for a few examples at once."""
    loss, total = 0.0, None
    for batch in _batches(examples):
        part, gradients = value_and_grad(network, summed_loss)(network, batch)
        total = gradients if total is None else tree_map(mx.add, total, gradients)
        mx.eval(part, total)
        loss += float(part)
    return loss, total


def _batches(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Examples of like length together, so that little is padding."""
    batch: list[Example] = []
    for example in sorted(examples, key=lambda example: len(example.tokens)):
        if batch and (len(batch) + 1) * len(example.tokens) > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(example)
    if batch:
        yield batch


def with_tiny_gradients(network: Any, examples: Sequence[Example]) -> tuple[float, Any]:
    """The same for a tiny llama. NumPy goes back to its matrices, and MLX from them to weights."""
    rounds = max(1, round(sum(len(each.tokens) for each in examples) / _TOKENS_AT_ONCE / _THREADS))
    parts = min(len(examples), rounds * _THREADS)
    ordered = sorted(examples, key=lambda example: len(example.tokens))
    work = functools.partial(_tiny_batch, Llama(network))
    losses, slopes = zip(*_POOL.map(work, (ordered[k::parts] for k in range(parts))), strict=True)
    totals = [mx.array(sum(each)) for each in zip(*slopes, strict=True)]

    def along_slopes() -> Any:
        return sum((a * b).sum() for a, b in zip(matrices(network), totals, strict=True))

    return sum(losses), value_and_grad(network, along_slopes)()[1]


def _tiny_batch(llama: Llama, examples: list[Example]) -> tuple[float, list[Array]]:
    inputs = [each.tokens[:-1] for each in examples]
    starts = itertools.accumulate(map(len, inputs), initial=0)
    places = [
        start + k - 1 for each, start in zip(examples, starts, strict=False) for k in each.targets
    ]
    wanted = np.arange(len(places)), [each.tokens[k] for each in examples for k in each.targets]
    weights = np.array([weight for each in examples for weight in each.weights], np.float32)
    logits, _, back = llama.read([llama.blank] * len(inputs), inputs, np.array(places))
    if masks := [mask for example in examples for mask in example.draws]:
        bits = np.unpackbits(np.stack(masks), axis=1, count=logits.shape[1], bitorder="little")
        logits[bits == 0] = -math.inf
    logits -= logits.max(axis=1, keepdims=True)
    chosen = logits[wanted]
    slope = np.exp(logits, out=logits)
    totals = slope.sum(axis=1)
    slope *= (weights / totals)[:, None]
    slope[wanted] -= weights
    return float(weights @ (np.log(totals) - chosen)), back(slope)
