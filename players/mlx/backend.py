"""A local model with continuous batching."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Mapping
from typing import Any

from zbench.players.extras import needs_extra
from zbench.players.protocol import Answer, Failure, Request
from zbench.players.zendo.grammar import action_grammar
from zendo_core.errors import ZendoError

with needs_extra("mlx"):
    import llguidance
    import mlx.core as mx
    import msgspec
    from mlx.utils import tree_flatten
    from mlx_lm.generate import BatchGenerator
    from mlx_lm.models.cache import make_prompt_cache

    from zbench.players.mlx.models import LanguageModel
    from zbench.players.mlx.sampling import Generation, Sampling, Trace

SETTLE_EVERY = 32
_MOST_SEQUENCES = 1024
"""How many are in flight is for the caller to choose."""
_LEAST_ANSWER = 16


class MlxBackend:
    """`model` is a hub name or a folder. Both budgets are cut to fit the model's context."""

    batch = 36

    def __init__(
        self,
        model: str | os.PathLike[str] | LanguageModel,
        *,
        revision: str | None = None,
        adapter: str | os.PathLike[str] | None = None,
        sampling: Mapping[str, Any] | None = None,
        thinking_tokens: int = 63_487,
        answer_tokens: int = 2048,
    ) -> None:
        if thinking_tokens < 0 or answer_tokens < 1:
            raise ZendoError("thinking tokens count from 0, and answer tokens from 1")
        self._sampling = Sampling.of(sampling or {})
        self._model = (
            model if isinstance(model, LanguageModel) else LanguageModel(model, revision, adapter)
        )
        self._thinking_tokens = thinking_tokens if self._model.can_think else 0
        self._answer_tokens = answer_tokens
        self.settings = {
            "player": "mlx",
            **self._model.settings,
            "sampling": msgspec.structs.asdict(self._sampling),
            "thinking_tokens": self._thinking_tokens,
            "answer_tokens": answer_tokens,
        }
        self._traces: dict[Request, Trace] | None = None
        self._generator = self._new_generator()
        self._open: dict[int, tuple[Request, Generation]] = {}
        self._refused: list[Answer] = []
        self._prefixes: dict[str, tuple[list[int], Any]] = {}
        self._steps = 0

    def keep_traces(self) -> dict[Request, Trace]:
        """A dictionary that gains each later request's tokens and masks."""
        self._traces = {}
        return self._traces

    def start(self, request: Request) -> None:
        model, thinks = self._model, self._thinking_tokens > 0
        prompt = model.prompt(request.messages, thinks)
        room = (
            model.context
            - len(prompt)
            - (len(model.encode(model.thought_end)) + 1 if thinks else 0)
        )
        if room < min(self._answer_tokens, _LEAST_ANSWER):
            cause = (
                f"the prompt's {len(prompt):,} tokens fill the model's context of {model.context:,}"
            )
            self._refused.append((request, Failure(cause, "request")))
            return
        answer = min(self._answer_tokens, room)
        thought = max(1, min(self._thinking_tokens, room - answer)) if thinks else 0
        matcher, keep = model.matcher(_grammar(request)), self._traces is not None
        generation = Generation(
            model, prompt, matcher, self._sampling, request.seed, thought, answer, keep
        )
        known, cache = self._prefix(request.system, prompt)
        (number,) = self._generator.insert(
            [prompt[known:]], [model.context], [cache], samplers=[generation]
        )
        self._open[number] = request, generation
        if self._traces is not None:
            self._traces[request] = generation.trace

    def collect(self) -> list[Answer]:
        answers, self._refused = self._refused, []
        try:
            responses = self._generator.next()[1]
        except (RuntimeError, MemoryError) as error:
            failure = Failure(f"MLX failed ({error}); if memory ran out, lower --batch")
            answers += [(request, failure) for request, _ in self._open.values()]
            self._generator.close()
            self._generator, self._open = self._new_generator(), {}
            return answers
        for response in responses:
            if response.finish_reason:
                request, generation = self._open.pop(response.uid)
                answers.append((request, generation.result()))
        self._steps += 1
        if self._steps % SETTLE_EVERY == 0:
            # A hybrid cache keeps counters that no step reads, whose graph would grow for ever.
            mx.eval(self._cache_arrays())
        return answers

    def close(self) -> None:
        self._generator.close()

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


def _grammar(request: Request) -> str:
    if seen := request.observation:
        return action_grammar(seen.world, seen.available_actions)
    schema = json.dumps(request.schema or {"type": "object"})
    return llguidance.LLMatcher.grammar_from_json_schema(
        schema, overrides={"whitespace_flexible": False}
    )
