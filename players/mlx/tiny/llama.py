"""A tiny llama's forward pass for training on a CPU, with the weights and results of mlx-lm's.

In MLX's Linux wheel `exp`, `sigmoid` and `softmax` take about 20 ns an element and a product takes
0.5, so they are most of a tiny model's time. Here they are made of products. `mx.compile` would
need a C++ compiler, and gained little more.
"""

import math
from typing import Any

import mlx.core as mx

_SQUARINGS = 6
_LOWEST = -40.0
"""Below this, `exp` is lost in float32's rounding of any sum that holds exp(0)."""
_QUERY_BLOCK = 44
"""Queries attend in blocks, so that most of the masked half is never computed."""


def suits(network: Any) -> bool:
    """Whether `logits_at` can stand in for this network from `zbench train init`."""
    return mx.default_device() == mx.cpu and network.model_type == "llama"


def logits_at(network: Any, tokens: mx.array, places: mx.array) -> mx.array:
    """The logits at these places of the flattened batch, and at no others."""
    hidden = network.model.embed_tokens(tokens)
    for layer in network.layers:
        hidden = hidden + _attention(layer.self_attn, layer.input_layernorm(hidden))
        if layer is network.layers[-1]:
            hidden = hidden.flatten(0, 1)[places]
        normed = layer.post_attention_layernorm(hidden)
        gated = _silu(layer.mlp.gate_proj(normed)) * layer.mlp.up_proj(normed)
        hidden = hidden + layer.mlp.down_proj(gated)
    is_tied = network.args.tie_word_embeddings
    head = network.model.embed_tokens.as_linear if is_tied else network.lm_head
    logits: mx.array = head(network.model.norm(hidden))
    return logits


def _attention(block: Any, hidden: mx.array) -> mx.array:
    rows, length, _ = hidden.shape
    queries, keys, values = (
        project(hidden).reshape(rows, length, block.n_heads, -1).transpose(0, 2, 1, 3)
        for project in (block.q_proj, block.k_proj, block.v_proj)
    )
    queries = block.rope(queries) * block.scale
    keys = block.rope(keys)
    future = mx.triu(mx.full((length, length), -math.inf), 1)
    blocks = max(1, round(length / _QUERY_BLOCK))
    mixed = []
    for number in range(blocks):
        start, stop = length * number // blocks, length * (number + 1) // blocks
        scores = queries[:, :, start:stop] @ keys[:, :, :stop].swapaxes(-1, -2)
        mixed.append(_softmax(scores + future[start:stop, :stop]) @ values[:, :, :stop])
    joined = mx.concatenate(mixed, axis=2).transpose(0, 2, 1, 3).reshape(rows, length, -1)
    projected: mx.array = block.o_proj(joined)
    return projected


def _exp(exponent: mx.array) -> mx.array:
    """For exponents up to 0, to within 1e-5: a cubic for exp(x / 64), squared six times."""
    x = mx.maximum(exponent, _LOWEST)
    step = 0.5**_SQUARINGS
    power = 1 + x * (step + x * (step**2 / 2 + x * (step**3 / 6)))
    for _ in range(_SQUARINGS):
        power = power * power
    return power


@mx.custom_function
def _softmax(scores: mx.array) -> mx.array:
    powers = _exp(scores - scores.max(axis=-1, keepdims=True))
    return powers * (1 / powers.sum(axis=-1, keepdims=True))


@_softmax.vjp
def _softmax_gradient(scores: mx.array, upstream: mx.array, chances: mx.array) -> mx.array:
    return chances * (upstream - (upstream * chances).sum(axis=-1, keepdims=True))


@mx.custom_function
def _sigmoid(x: mx.array) -> mx.array:
    # A sigmoid is within 1e-7 of 1 from 16 on, and `_exp` is still near enough up to there.
    power = _exp(mx.minimum(x, 16.0))
    return power / (1 + power)


@_sigmoid.vjp
def _sigmoid_gradient(x: mx.array, upstream: mx.array, sigmoid: mx.array) -> mx.array:
    return upstream * sigmoid * (1 - sigmoid)


def _silu(x: mx.array) -> Any:
    sigmoid: Any = _sigmoid(x)
    return x * sigmoid


@mx.custom_function
def _total(logits: mx.array) -> tuple[mx.array, mx.array]:
    most = logits.max(axis=-1, keepdims=True)
    powers = _exp(logits - most)
    total = powers.sum(axis=-1, keepdims=True)
    return (most + mx.log(total))[..., 0], powers * (1 / total)


@_total.vjp
def _total_gradient(logits: mx.array, upstream: Any, results: Any) -> Any:
    return upstream[0][..., None] * results[1]


def logsumexp(logits: mx.array) -> Any:
    """As `mx.logsumexp` over the last axis."""
    results: Any = _total(logits)
    return results[0]
