"""Quick play for a tiny llama whose template marks no turns, so that each prompt extends the last.

Such a model replies in two or three tokens. mlx-lm's generator spends far longer on moving caches
in and out of its batch than on the arithmetic, so here each chat keeps its own, in NumPy.
"""

from __future__ import annotations

import functools
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from zbench.players.mlx.batching import Job
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Generation

Array = NDArray[np.float32]
Memory = tuple[Array, ...]
"""For each layer, the keys and values of the tokens read so far: (2, heads, tokens, head size)."""

_LONGEST_TURN = 128
"""A prompt that adds more tokens than this to the last one is read afresh."""


class LeanLlama:
    """A llama's forward pass over several sequences, each from its own memory."""

    def __init__(self, network: Any) -> None:
        self._shape = network.args
        self._heads = network.args.num_attention_heads
        self._embeddings = np.array(network.model.embed_tokens.weight)
        self._head = _matrix(network.model.norm, network.lm_head)
        self._layers = [_Layer.of(layer) for layer in network.layers]
        size = network.args.hidden_size // self._heads
        self._frequencies = network.args.rope_theta ** -(np.arange(0, size, 2) / size)
        self.blank: Memory = (np.zeros((2, self._heads, 0, size), np.float32),) * len(self._layers)

    def read(self, memories: list[Memory], tokens: list[list[int]]) -> tuple[list[Memory], Array]:
        """Each sequence's memory after its new tokens, and the logits of the token after them."""
        ends = np.cumsum([len(own) for own in tokens])
        places = [
            memory[0].shape[2] + number
            for memory, own in zip(memories, tokens, strict=True)
            for number in range(len(own))
        ]
        angles = np.outer(places, self._frequencies).astype(np.float32)
        hidden = self._embeddings[np.concatenate(tokens)]
        kept = []
        for number, layer in enumerate(self._layers):
            projected = self._projected(layer, hidden, angles)
            results = [
                _attended(projected[:, :, end - len(own) : end], memory[number])
                for memory, own, end in zip(memories, tokens, ends, strict=True)
            ]
            kept.append([memory for _, memory in results])
            mixed = np.concatenate([each for each, _ in results], axis=1)
            hidden = hidden + mixed.swapaxes(0, 1).reshape(hidden.shape) @ layer.after_attention
            gate, up = np.split(self._normed(hidden) @ layer.before_gate, 2, axis=1)
            hidden = hidden + (gate * (1 + np.tanh(gate / 2)) / 2 * up) @ layer.after_gate
        return list(zip(*kept, strict=True)), self._normed(hidden[ends - 1]) @ self._head

    def _projected(self, layer: _Layer, hidden: Array, angles: Array) -> Array:
        """Queries, keys and values, the first two turned by RoPE: (3, heads, tokens, head size)."""
        flat = self._normed(hidden) @ layer.before_attention
        projected: Array = flat.reshape(len(hidden), 3, self._heads, -1).transpose(1, 2, 0, 3)
        left, right = np.split(projected[:2], 2, axis=-1)
        cos, sin = np.cos(angles), np.sin(angles)
        projected[:2] = np.concatenate([left * cos - right * sin, left * sin + right * cos], -1)
        projected[0] *= projected.shape[-1] ** -0.5
        return projected

    def _normed(self, hidden: Array) -> Array:
        squares = (hidden * hidden).mean(axis=1, keepdims=True)
        normed: Array = hidden / np.sqrt(squares + self._shape.rms_norm_eps)
        return normed


@dataclass(frozen=True)
class _Layer:
    before_attention: Array
    after_attention: Array
    before_gate: Array
    after_gate: Array

    @classmethod
    def of(cls, layer: Any) -> _Layer:
        attention, mlp = layer.self_attn, layer.mlp
        return cls(
            _matrix(layer.input_layernorm, attention.q_proj, attention.k_proj, attention.v_proj),
            _matrix(None, attention.o_proj),
            _matrix(layer.post_attention_layernorm, mlp.gate_proj, mlp.up_proj),
            _matrix(None, mlp.down_proj),
        )


def _matrix(norm: Any, *projections: Any) -> Array:
    """The projections side by side, with any LoRA weights and the norm's scales folded in."""
    first = getattr(projections[0], "linear", projections[0])
    scales = mx.diag(norm.weight) if norm else mx.eye(first.weight.shape[1])
    return np.array(mx.concatenate([project(scales) for project in projections], axis=1))


def _attended(projected: Array, memory: Array) -> tuple[Array, Array]:
    memory = np.concatenate([memory, projected[1:]], axis=2)
    scores = projected[0] @ memory[0].swapaxes(1, 2)
    if (new := projected.shape[2]) > 1:
        scores[:, :, -new:] += _future(new)
    powers = np.exp(scores - scores.max(axis=2, keepdims=True))
    return powers @ memory[1] / powers.sum(axis=2, keepdims=True), memory


@functools.lru_cache(maxsize=64)
def _future(tokens: int) -> Array:
    return np.triu(np.full((tokens, tokens), -np.inf, np.float32), 1)


class LeanBatch:
    """Stands in for `Batch`, and samples the same tokens."""

    def __init__(self, model: LanguageModel) -> None:
        self._llama = LeanLlama(model.network)
        self._running: list[tuple[Job, Memory]] = []
        self._prompts: OrderedDict[tuple[int, ...], Memory] = OrderedDict()
        self._most_jobs = 0
        self.generated = 0

    def add(self, job: Job) -> None:
        """Start a reply, from the memory of its chat's last prompt if that is still kept."""
        prompt = tuple(job.generation.trace.prompt)
        starts = (prompt[:-added] for added in range(1, min(len(prompt), _LONGEST_TURN)))
        known = next(filter(None, map(self._prompts.get, starts)), self._llama.blank)
        self._running.append((job, known))
        self._most_jobs = max(self._most_jobs, len(self._running))

    def step(self) -> list[Job]:
        """Go on by a token, and return the jobs that have ended."""
        if not self._running:
            return []
        jobs = [job for job, _ in self._running]
        unread = [job.generation.tokens_so_far()[own[0].shape[2] :] for job, own in self._running]
        memories, logits = self._llama.read([own for _, own in self._running], unread)
        for job, memory in zip(jobs, memories, strict=True):
            if not job.generation.trace.tokens:
                self._keep(job.generation.trace.prompt, memory)
        self._sample([job.generation for job in jobs], logits)
        pairs = zip(jobs, memories, strict=True)
        self._running = [(job, memory) for job, memory in pairs if not job.generation.finish]
        return [job for job in jobs if job.generation.finish]

    def abandon(self) -> list[Job]:
        """Start afresh after a fault, and return the jobs that are lost."""
        lost, self._running = self._running, []
        return [job for job, _ in lost]

    def close(self) -> None:
        self._prompts.clear()

    def _sample(self, generations: list[Generation], logits: Array) -> None:
        _choose(generations, logits)
        # Where the grammar allows only the end, the model need not be asked.
        ending = [each for each in generations if not each.finish and each.matcher.is_stopped()]
        _choose(ending, logits[: len(ending)])
        self.generated += len(generations) + len(ending)

    def _keep(self, prompt: list[int], memory: Memory) -> None:
        self._prompts[tuple(prompt)] = memory
        self._prompts.move_to_end(tuple(prompt))
        while len(self._prompts) > 4 * self._most_jobs:
            self._prompts.popitem(last=False)


def _choose(generations: list[Generation], logits: Array) -> None:
    pairs = zip(generations, logits, strict=True)
    mx.eval([generation(mx.array(scores[None])) for generation, scores in pairs])
    for generation in generations:
        generation.tokens_so_far()
