"""Generations that step together, in as much memory as the device has.

The batch's cache is padded to its longest sequence, so one long thought makes every row as large.
When it would outgrow its room, the shortest sequences leave and wait. Each later reads its own
tokens again as a prompt, and goes on where it stopped.
"""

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
from zbench.players.mlx.prefix_cache import Prefixes, cache_parts
from zbench.players.mlx.sampling import Generation
from zbench.players.protocol import Request

SETTLE_EVERY = 32
_MOST_SEQUENCES = 1024
"""How many are in flight is for the caller to choose."""
_ROOM_TO_GROW = 1.25
"""A sequence joins only if all can grow by this much, so that it does not leave again at once."""


@dataclass(frozen=True, eq=False)
class Job:
    request: Request
    generation: Generation

    def __len__(self) -> int:
        return len(self.generation.trace.prompt) + len(self.generation.trace.tokens)


class Batch:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._generator: Any = BatchGenerator(
            model.network,
            stop_tokens=[[token] for token in model.stop_tokens],
            completion_batch_size=_MOST_SEQUENCES,
            prefill_step_size=512,
        )
        self._running: dict[int, Job] = {}
        self._waiting: deque[Job] = deque()
        self._prefixes = Prefixes(model)
        self._lasting: dict[int, list[int]] = {}
        """For a chat whose prompt is being read, the tokens after which its cache is kept."""
        self._most_jobs = 0
        self._steps = 0
        self.generated = 0

    @cached_property
    def room(self) -> int:
        """Bytes that the caches may hold: half the free memory, as changing rows copies them."""
        memory = mx.device_info().get("max_recommended_working_set_size") or (
            os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        )
        return (int(memory) - mx.get_active_memory()) // 2

    def padded_bytes(self, *jobs: Job) -> int:
        a_sequence, a_token = self._costs
        return len(jobs) * (a_sequence + a_token * max(map(len, jobs), default=0))

    @cached_property
    def _costs(self) -> tuple[int, int]:
        """The bytes of a sequence's recurrent state, and of a token's keys and values."""
        cache = make_prompt_cache(self._model.network)
        self._model.network(mx.array([[0]]), cache=cache)
        a_sequence = a_token = 0
        for part in cache_parts(cache):
            if isinstance(getattr(part, "keys", None), mx.array):
                a_token += part.nbytes // part.keys.shape[2]
            else:
                a_sequence += part.nbytes
        return a_sequence, a_token

    def add(self, job: Job) -> None:
        self._waiting.append(job)
        self._most_jobs = max(self._most_jobs, len(self._waiting) + len(self._running))

    def step(self) -> list[Job]:
        """Go on by a token, and return the jobs that have ended."""
        self._fit()
        prompts, responses = self._generator.next()
        for prompt in prompts:
            if prompt.end_of_segment and (tokens := self._lasting.pop(prompt.uid, None)):
                cache, _ = self._generator.extract_cache([prompt.uid])[prompt.uid]
                self._prefixes.keep(tokens, cache)
        self.generated += len(responses)
        self._steps += 1
        if self._steps % SETTLE_EVERY == 0:
            # A hybrid cache keeps counters that no step reads, whose graph would grow for ever.
            mx.eval(self._cache_arrays())
        return [self._running.pop(each.uid) for each in responses if each.finish_reason]

    def close(self) -> None:
        self._generator.close()

    def _fit(self) -> None:
        running, waiting = self._running, self._waiting
        while len(running) > 1 and self.padded_bytes(*running.values()) > self.room:
            shortest = min(running, key=lambda number: len(running[number]))
            self._generator.remove([shortest])
            self._lasting.pop(shortest, None)
            waiting.appendleft(running.pop(shortest))
        while waiting and (
            not running
            or self.padded_bytes(*running.values(), waiting[0]) * _ROOM_TO_GROW <= self.room
        ):
            self._insert(waiting.popleft())
        # Caches that wait for a chat's next turn get only the room that the batch leaves.
        in_use = self.padded_bytes(*running.values())
        self._prefixes.trim(2 * self._most_jobs, self.room - in_use)

    def _insert(self, job: Job) -> None:
        generation = job.generation
        thinking = generation.thinking_tokens > 0
        tokens = generation.tokens_so_far()
        known, cache = self._prefixes.take(job.request, thinking, tokens)
        lasting = known
        if job.request.chat:
            lasting = max(known, self._prefixes.lasting_length(generation.trace.prompt, thinking))
        # The generator stops between two segments, which is when the cache can be copied.
        (number,) = self._generator.insert_segments(
            [[tokens[known:lasting], tokens[lasting:]]],
            [self._model.context],
            [cache],
            samplers=[generation],
        )
        self._running[number] = job
        if lasting > known:
            self._lasting[number] = tokens[:lasting]

    def _cache_arrays(self) -> list[mx.array]:
        batch = self._generator._generation_batch  # noqa: SLF001 - mlx-lm has no public way
        fields: Any = tree_flatten([vars(part) for part in cache_parts(batch.prompt_cache)])
        return [value for _, value in fields if isinstance(value, mx.array)]
