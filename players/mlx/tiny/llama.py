"""A tiny llama in NumPy, forwards and backwards, with the weights and results of mlx-lm's.

MLX's Linux wheel is slow at all but products, which are a small part of a tiny model's work. Here
sequences lie end to end, so nothing is padding, and a token is a column, so sums run along memory.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Memory = tuple[Array, ...]
"""For each layer, the keys and values of the tokens read so far: (2, heads, head size, tokens)."""


def matrices(network: Any) -> list[mx.array]:
    """The embeddings, four matrices a layer, and the head. MLX can differentiate this."""
    found = [network.model.embed_tokens.weight]
    for layer in network.layers:
        attention, mlp = layer.self_attn, layer.mlp
        found += [
            _folded(layer.input_layernorm, attention.q_proj, attention.k_proj, attention.v_proj),
            _folded(None, attention.o_proj),
            _folded(layer.post_attention_layernorm, mlp.gate_proj, mlp.up_proj),
            _folded(None, mlp.down_proj),
        ]
    return [*found, network.lm_head.weight * network.model.norm.weight]


def _folded(norm: Any, *projections: Any) -> mx.array:
    """The projections as one matrix, with any LoRA weights and the norm's scales in it."""
    weight = mx.concatenate([_weight(each) for each in projections])
    return weight * norm.weight if norm else weight


def _weight(projection: Any) -> Any:
    if not hasattr(projection, "linear"):
        return projection.weight
    return projection.linear.weight + projection.scale * (projection.lora_a @ projection.lora_b).T


class Reading(NamedTuple):
    """What came of some tokens."""

    logits: Array
    """A row for each place that was asked for."""
    memories: list[Memory]
    back: Callable[[Array], list[Array]]
    """From the gradient of the logits to those of the `matrices`."""


_Step = tuple[Array, Callable[[Array], Array]]
"""The result of a step that has no matrix, and the way from its gradient to its input's."""
_Back = Callable[[Array], tuple[Array, list[Array]]]
"""From the gradient of a step's result to those of its input and its matrices."""


class Llama:
    """A network's weights as they are now. Each step gives its result, and its own way back."""

    def __init__(self, network: Any) -> None:
        mx.eval(weights := matrices(network))
        self._table, *inner, self._head = (np.array(each.astype(mx.float32)) for each in weights)
        self._layers = [inner[start : start + 4] for start in range(0, len(inner), 4)]
        self._epsilon = network.args.rms_norm_eps
        size = network.args.hidden_size // network.args.num_attention_heads
        self._heads = (network.args.num_attention_heads, size)
        self._frequencies = network.args.rope_theta ** -(np.arange(0, size, 2) / size)
        self.blank: Memory = (np.zeros((2, *self._heads, 0), np.float32),) * len(self._layers)

    def read(
        self, memories: Sequence[Memory], tokens: Sequence[list[int]], places: NDArray[np.int_]
    ) -> Reading:
        """Read each sequence's tokens on from its memory. `places` count through all the tokens."""
        ends = np.cumsum([0, *map(len, tokens)]).tolist()
        spans = list(itertools.starmap(slice, itertools.pairwise(ends)))
        known = [memory[0].shape[-1] - start for memory, start in zip(memories, ends, strict=False)]
        positions = np.arange(ends[-1]) + np.repeat(known, np.diff(ends))
        angles = np.outer(self._frequencies, positions).astype(np.float32)
        turn = np.cos(angles), np.sin(angles)
        joined = np.concatenate(tokens)
        hidden = np.ascontiguousarray(self._table[joined].T)
        kept, ways_back = [], []
        for number, (into, out, widen, narrow) in enumerate(self._layers):
            own = [memory[number] for memory in memories]  # `_attention` extends these
            attend = functools.partial(_attention, memories=own, spans=spans, turn=turn)
            hidden, first = self._block(hidden, into, attend, out)
            hidden, second = self._block(hidden, widen, _gate, narrow)
            kept.append(own)
            ways_back += [first, second]
        normed, unnorm = self._normed(hidden.take(places, axis=1))

        def back(slope: Array) -> list[Array]:
            found = [slope.T @ normed.T]
            below = np.zeros_like(hidden)
            below[:, places] = unnorm(self._head.T @ slope.T)
            for way_back in reversed(ways_back):
                below, slopes = way_back(below)
                found = slopes + found
            table = np.zeros_like(self._table)
            cells = np.arange(table.size).reshape(table.shape)[joined]
            np.add.at(table.ravel(), cells.ravel(), below.T.ravel())  # quick only when flat
            return [table, *found]

        return Reading(normed.T @ self._head.T, list(zip(*kept, strict=True)), back)

    def _block(
        self, hidden: Array, into: Array, mix: Callable[[Array], _Step], out: Array
    ) -> tuple[Array, _Back]:
        """hidden + out @ mix(into @ norm(hidden)), which is either half of a layer."""
        normed, unnorm = self._normed(hidden)
        mixed, unmix = mix(into @ normed)

        def back(slope: Array) -> tuple[Array, list[Array]]:
            inner = unmix(out.T @ slope)
            return slope + unnorm(into.T @ inner), [inner @ normed.T, slope @ mixed.T]

        return hidden + out @ mixed, back

    def _normed(self, hidden: Array) -> _Step:
        scale = 1 / np.sqrt(_dots(hidden, hidden) / len(hidden) + self._epsilon)
        normed = hidden * scale
        return normed, lambda slope: (slope - normed * (_dots(slope, normed) / len(slope))) * scale


def _gate(both: Array) -> _Step:
    """SwiGLU."""
    gate, up = np.split(both, 2)
    sigmoid = 1 / (1 + np.exp(np.minimum(-gate, 80)))
    opened = gate * sigmoid

    def back(slope: Array) -> Array:
        return np.concatenate([slope * up * (sigmoid + opened * (1 - sigmoid)), slope * opened])

    return opened * up, back


def _attention(
    flat: Array, memories: list[Array], spans: list[slice], turn: tuple[Array, Array]
) -> _Step:
    """Each span attends to itself and its memory, and joins that. Going back needs blank ones."""
    heads, size = memories[0].shape[1:3]
    projected = flat.reshape(3, heads, size, -1)
    _rotate(projected, *turn)
    queries, keys, values = projected
    mixed, totals = np.empty_like(queries), np.empty_like(queries[:, :1])
    powers = []
    for number, span in enumerate(spans):
        memory = memories[number] = np.concatenate([memories[number], projected[1:, ..., span]], -1)
        scores = memory[0].mT @ queries[..., span]
        if (new := scores.shape[-1]) > 1:
            scores[:, -new:] += _future(new)
        scores -= scores.max(axis=1, keepdims=True)
        powers.append(np.exp(scores, out=scores))
        totals[:, 0, span] = np.einsum("hkq->hq", scores)
        mixed[..., span] = memory[1] @ scores
    mixed /= totals

    def back(slope: Array) -> Array:
        slope = slope.reshape(mixed.shape) / totals
        means = _dots(slope, mixed)[:, None]
        found = np.empty_like(projected)
        for span, power in zip(spans, powers, strict=True):
            scores = values[..., span].mT @ slope[..., span]
            scores -= means[..., span]
            scores *= power
            found[0, ..., span] = keys[..., span] @ scores
            found[1, ..., span] = queries[..., span] @ scores.mT
            found[2, ..., span] = slope[..., span] @ power.mT
        _rotate(found, turn[0], -turn[1])
        return found.reshape(flat.shape)

    return mixed.reshape(heads * size, -1), back


def _rotate(projected: Array, cos: Array, sin: Array) -> None:
    """RoPE on the queries and keys, in place. Each also takes the root of the scores' scale."""
    scale = projected.shape[2] ** -0.25
    cos, sin = scale * cos, scale * sin
    left, right = np.split(projected[:2], 2, axis=2)
    from_left = left * sin
    left *= cos
    left -= right * sin
    right *= cos
    right += from_left


def _dots(one: Array, other: Array) -> Any:
    """The dot product of each column."""
    return np.einsum("...ft,...ft->...t", one, other)


@functools.cache
def _future(tokens: int) -> Array:
    """Minus infinity where a key, which is a row, comes after its query."""
    whole = 1 << (tokens - 1).bit_length()  # so that few are stored
    if tokens < whole:
        return _future(whole)[:tokens, :tokens]
    return np.tril(np.full((tokens, tokens), -np.inf, np.float32), -1)
