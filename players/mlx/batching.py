"""Generations that step together, in as much memory as the device has.

The batch's cache is padded to its longest sequence, so one long thought makes every row as large.
When it would outgrow its room, the shortest sequences leave and wait. Each later reads its own
tokens again as a prompt, and goes on where it stopped.
"""

from __future__ import annotations

import copy
import os
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten
from mlx_lm.generate import BatchGenerator
from mlx_lm.models.cache import make_prompt_cache

from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Generation
from zbench.players.protocol import Request

SETTLE_EVERY = 32
_MOST_SEQUENCES = 1024
"""How many are in flight is for the caller to choose."""
_ROOM_TO_GROW = 1.25
"""A sequence joins only if all can grow by this much, so that it does not leave again at once."""


@dataclass(frozen=True)
class Job:
    request: Request
    generation: Generation

    def __len__(self) -> int:
        return len(self.generation.trace.prompt) + len(self.generation.trace.tokens)


class Batch:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._generator = self._new_generator()
        self._running: dict[int, Job] = {}
        self._waiting: deque[Job] = deque()
        self._prefixes: dict[str, tuple[list[int], Any]] = {}
        self._steps = 0

    @cached_property
    def room(self) -> int:
        """Tokens that the cache may hold: half the free memory, as changing rows copies it."""
        cache = make_prompt_cache(self._model.network)
        self._model.network(mx.array([[0]]), cache=cache)
        token_bytes = sum(
            (layer.keys.nbytes + layer.values.nbytes) // layer.keys.shape[2]
            for layer in cache
            if isinstance(getattr(layer, "keys", None), mx.array)
        )
        memory = mx.device_info().get("max_recommended_working_set_size") or (
            os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        )
        return (int(memory) - mx.get_active_memory()) // 2 // max(int(token_bytes), 1)

    def add(self, job: Job) -> None:
        self._waiting.append(job)

    def step(self) -> list[Job]:
        """Go on by a token, and return the jobs that have ended."""
        self._fit()
        responses = self._generator.next()[1]
        self._steps += 1
        if self._steps % SETTLE_EVERY == 0:
            # A hybrid cache keeps counters that no step reads, whose graph would grow for ever.
            mx.eval(self._cache_arrays())
        return [self._running.pop(each.uid) for each in responses if each.finish_reason]

    def abandon(self) -> list[Job]:
        """Start afresh after a fault, and return the jobs that are lost."""
        lost = [*self._running.values(), *self._waiting]
        self._generator.close()
        self._generator, self._running, self._waiting = self._new_generator(), {}, deque()
        return lost

    def close(self) -> None:
        self._generator.close()

    def _fit(self) -> None:
        running, waiting = self._running, self._waiting
        while len(running) > 1 and _padded_size(*running.values()) > self.room:
            shortest = min(running, key=lambda number: len(running[number]))
            self._generator.remove([shortest])
            waiting.appendleft(running.pop(shortest))
        while waiting and (
            not running or _padded_size(*running.values(), waiting[0]) * _ROOM_TO_GROW <= self.room
        ):
            tokens = waiting[0].generation.tokens_so_far()
            known, cache = self._prefix(waiting[0].request.system, tokens)
            (number,) = self._generator.insert(
                [tokens[known:]], [self._model.context], [cache], samplers=[waiting[0].generation]
            )
            running[number] = waiting.popleft()

    def _new_generator(self) -> Any:
        return BatchGenerator(
            self._model.network,
            stop_tokens=[[token] for token in self._model.stop_tokens],
            completion_batch_size=_MOST_SEQUENCES,
            prefill_step_size=512,
        )

    def _cache_arrays(self) -> list[mx.array]:
        fields: Any = tree_flatten(
            [vars(layer) for layer in self._generator._generation_batch.prompt_cache]
        )
        return [value for _, value in fields if isinstance(value, mx.array)]

    def _prefix(self, system: str, prompt: list[int]) -> tuple[int, Any]:
        """How many of the prompt's tokens the system prompt's cache covers, and a copy of it.

        A hybrid cache cannot be trimmed, so it must hold an exact prefix.
        """
        if system not in self._prefixes:
            a, b = (self._model.prompt(Request(system, user, 0).messages, False) for user in "{x")
            shared = next(k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
            cache = make_prompt_cache(self._model.network)
            if shared:
                self._model.network(mx.array([a[:shared]]), cache=cache)
                mx.eval([layer.state for layer in cache])
            self._prefixes[system] = a[:shared], cache
        tokens, cache = self._prefixes[system]
        return (len(tokens), copy.deepcopy(cache)) if prompt[: len(tokens)] == tokens else (0, None)


def _padded_size(*jobs: Job) -> int:
    return len(jobs) * max(map(len, jobs))
