"""Generations that step together, in as much memory as the device has.

The batch's cache is padded to its longest sequence, so one long thought makes every row as large.
When it would outgrow its room, the shortest sequences leave and wait. Each later reads its own
tokens again as a prompt, and goes on where it stopped.
"""

import copy
import json
import os
from collections import deque
from functools import cached_property
from typing import Any, NamedTuple, Self

import mlx.core as mx
from mlx.utils import tree_flatten
from mlx_lm.generate import BatchGenerator
from mlx_lm.models.cache import ArraysCache, make_prompt_cache

from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Generation
from zbench.players.mlx.templates import QUESTION, shared_length
from zbench.players.protocol import Request

SETTLE_EVERY = 32
_MOST_SEQUENCES = 1024
"""How many are in flight is for the caller to choose."""
_ROOM_TO_GROW = 1.25
"""A sequence joins only if all can grow by this much, so that it does not leave again at once."""


class Batch:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._generator: Any = BatchGenerator(
            model.network,
            stop_tokens=[[token] for token in model.stop_tokens],
            completion_batch_size=_MOST_SEQUENCES,
            prefill_step_size=512,
        )
        self._running: dict[int, Generation] = {}
        self._waiting: deque[Generation] = deque()
        self._prefixes = Prefixes(model)
        self._lasting: dict[int, list[int]] = {}
        """For a chat whose prompt is being read, the tokens after which its cache is kept."""
        self._most_at_once = 0
        self._steps = 0
        self.generated = 0

    @cached_property
    def room(self) -> int:
        """Bytes that the caches may hold: half the free memory, as changing rows copies them."""
        memory = mx.device_info().get("max_recommended_working_set_size") or (
            os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        )
        return (int(memory) - mx.get_active_memory()) // 2

    def padded_bytes(self, *generations: Generation) -> int:
        a_sequence, a_token = self._costs
        return len(generations) * (a_sequence + a_token * max(map(len, generations), default=0))

    @cached_property
    def _costs(self) -> tuple[int, int]:
        """The bytes of a sequence's recurrent state, and of a token's keys and values."""
        cache = make_prompt_cache(self._model.network)
        self._model.network(mx.array([[0]]), cache=cache)
        a_sequence = a_token = 0
        for part in _cache_parts(cache):
            if isinstance(getattr(part, "keys", None), mx.array):
                a_token += part.nbytes // part.keys.shape[2]
            else:
                a_sequence += part.nbytes
        return a_sequence, a_token

    def add(self, generation: Generation) -> None:
        self._waiting.append(generation)
        self._most_at_once = max(self._most_at_once, len(self._waiting) + len(self._running))

    def step(self) -> list[Generation]:
        """Go on by a token, and return the generations that have ended."""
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
        self._prefixes.trim(2 * self._most_at_once, self.room - in_use)

    def _insert(self, generation: Generation) -> None:
        thinking = generation.thinking_tokens > 0
        tokens = generation.tokens_so_far()
        known, cache = self._prefixes.take(generation.request, thinking, tokens)
        lasting = known
        if generation.request.chat:
            lasting = max(known, self._prefixes.lasting_length(generation.prompt, thinking))
        # The generator stops between two segments, which is when the cache can be copied.
        (number,) = self._generator.insert_segments(
            [[tokens[known:lasting], tokens[lasting:]]],
            [self._model.context],
            [cache],
            samplers=[generation],
        )
        self._running[number] = generation
        if lasting > known:
            self._lasting[number] = tokens[:lasting]

    def _cache_arrays(self) -> list[mx.array]:
        batch = self._generator._generation_batch  # noqa: SLF001 - mlx-lm has no public way
        fields: Any = tree_flatten([vars(part) for part in _cache_parts(batch.prompt_cache)])
        return [value for _, value in fields if isinstance(value, mx.array)]


class Prefix(NamedTuple):
    tokens: list[int]
    cache: Any
    nbytes: int

    @classmethod
    def of(cls, tokens: list[int], cache: Any) -> Self:
        """A copy of one row. A view of it, or a row not yet evaluated, would pin its batch."""
        for part in _cache_parts(cache):
            if isinstance(part, ArraysCache):
                part.cache = [None if each is None else mx.contiguous(each) for each in part.cache]
        mx.eval([layer.state for layer in cache])
        return cls(tokens, cache, sum(layer.nbytes for layer in cache))


def _cache_parts(cache: Any) -> list[Any]:
    """Its attention caches and recurrent states. In some models one layer has both."""
    return [part for layer in cache for part in getattr(layer, "caches", [layer])]


class Prefixes:
    """Caches that later prompts start from: of system prompts, and of chats in progress.

    A hybrid cache cannot be trimmed, so each holds an exact prefix of the prompt that uses it.
    """

    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._systems: dict[tuple[str, str, bool], Prefix] = {}
        self._chats: deque[Prefix] = deque()
        """The oldest first. The next turn takes its chat's out, so old ones are of ended games."""

    def take(self, request: Request, thinking: bool, prompt: list[int]) -> tuple[int, Any]:
        """How many of the prompt's tokens a cache covers, and that cache for the caller to use."""
        fitting = [chat for chat in self._chats if request.chat and _leads(chat.tokens, prompt)]
        if fitting:
            longest = max(fitting, key=lambda chat: len(chat.tokens))
            self._chats.remove(longest)
            return len(longest.tokens), longest.cache
        tokens, cache, _ = self._system(request, thinking)
        return (len(tokens), copy.deepcopy(cache)) if _leads(tokens, prompt) else (0, None)

    def lasting_length(self, prompt: list[int], thinking: bool) -> int:
        """How much of a chat's prompt its next will start with: all but the model's own turn."""
        asked = self._model.encode(self._model.template.render(QUESTION, thinking, answers=False))
        whole = self._model.prompt(QUESTION, thinking)
        return len(prompt) - max(1, len(whole) - shared_length(asked, whole))

    def keep(self, tokens: list[int], cache: Any) -> None:
        self._chats.append(Prefix.of(tokens, cache))

    def trim(self, most_chats: int, most_bytes: int) -> None:
        """Forget the oldest chats, until the rest are within both limits."""
        size = sum(chat.nbytes for chat in self._chats)
        while self._chats and (len(self._chats) > most_chats or size > most_bytes):
            size -= self._chats.popleft().nbytes

    def _system(self, request: Request, thinking: bool) -> Prefix:
        key = request.system, json.dumps(request.tools), thinking
        if key not in self._systems:
            chats = (Request(request.system, user, 0).messages for user in "{x")
            one, other = (self._model.prompt(chat, thinking, request.tools) for chat in chats)
            tokens = one[: shared_length(one, other)]
            cache = make_prompt_cache(self._model.network)
            if tokens:
                self._model.network(mx.array([tokens]), cache=cache)
            self._systems[key] = Prefix.of(tokens, cache) if tokens else Prefix([], cache, 0)
        return self._systems[key]


def _leads(tokens: list[int], prompt: list[int]) -> bool:
    return len(tokens) < len(prompt) and prompt[: len(tokens)] == tokens
