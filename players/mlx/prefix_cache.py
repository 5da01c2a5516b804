"""Attention caches that later prompts start from: of system prompts, and of chats in progress.

A hybrid cache cannot be trimmed, so each holds an exact prefix of the prompt that uses it.
"""

from __future__ import annotations

import copy
import json
from collections import deque
from typing import Any, NamedTuple

import mlx.core as mx
from mlx_lm.models.cache import ArraysCache, make_prompt_cache

from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.templates import QUESTION, shared_length
from zbench.players.protocol import Request


class Prefix(NamedTuple):
    tokens: list[int]
    cache: Any
    nbytes: int

    @classmethod
    def of(cls, tokens: list[int], cache: Any) -> Prefix:
        """A copy of one row. A view of it, or a row not yet evaluated, would pin its batch."""
        for part in cache_parts(cache):
            if isinstance(part, ArraysCache):
                part.cache = [None if each is None else mx.contiguous(each) for each in part.cache]
        mx.eval([layer.state for layer in cache])
        return cls(tokens, cache, sum(layer.nbytes for layer in cache))


def cache_parts(cache: Any) -> list[Any]:
    """Its attention caches and recurrent states. In some models one layer has both."""
    return [part for layer in cache for part in getattr(layer, "caches", [layer])]


class Prefixes:
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        self._systems: dict[tuple[str, str, bool], Prefix] = {}
        self._chats: deque[Prefix] = deque()
        """The oldest first. The next turn takes its chat's out, so old ones are of ended games."""
        self._turn_openings: dict[bool, int] = {}

    def take(self, request: Request, thinking: bool, prompt: list[int]) -> tuple[int, Any]:
        """How many of the prompt's tokens a cache covers, and that cache for the caller to use."""
        chats = self._chats if request.chat else ()
        fitting = [k for k, chat in enumerate(chats) if _leads(chat.tokens, prompt)]
        if fitting:
            longest = max(fitting, key=lambda k: len(self._chats[k].tokens))
            tokens, cache, _ = self._chats[longest]
            del self._chats[longest]
            return len(tokens), cache
        tokens, cache, _ = self._system(request, thinking)
        return (len(tokens), copy.deepcopy(cache)) if _leads(tokens, prompt) else (0, None)

    def lasting_length(self, prompt: list[int], thinking: bool) -> int:
        """How much of a chat's prompt its next will start with: all but the model's own turn."""
        if thinking not in self._turn_openings:
            asked = self._model.template.render(QUESTION, thinking, answers=False)
            whole = self._model.prompt(QUESTION, thinking)
            self._turn_openings[thinking] = len(whole) - shared_length(
                self._model.encode(asked), whole
            )
        return len(prompt) - max(1, self._turn_openings[thinking])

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
            one, other = (
                self._model.prompt(
                    Request(request.system, user, 0).messages, thinking, request.tools
                )
                for user in "{x"
            )
            tokens = one[: shared_length(one, other)]
            cache = make_prompt_cache(self._model.network)
            if tokens:
                self._model.network(mx.array([tokens]), cache=cache)
            self._systems[key] = Prefix.of(tokens, cache) if tokens else Prefix([], cache, 0)
        return self._systems[key]


def _leads(tokens: list[int], prompt: list[int]) -> bool:
    return len(tokens) < len(prompt) and prompt[: len(tokens)] == tokens
