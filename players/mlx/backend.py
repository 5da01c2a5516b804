"""A local model with continuous batching."""

from __future__ import annotations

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
    import msgspec

    from zbench.players.mlx.batching import Batch, Job
    from zbench.players.mlx.models import LanguageModel
    from zbench.players.mlx.sampling import Generation, Sampling, Trace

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
        self._batch = Batch(self._model)
        self._refused: list[Answer] = []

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
        self._batch.add(Job(request, generation))
        if self._traces is not None:
            self._traces[request] = generation.trace

    def collect(self) -> list[Answer]:
        answers, self._refused = self._refused, []
        try:
            ended = self._batch.step()
        except (RuntimeError, MemoryError) as error:
            failure = Failure(f"MLX failed ({error}); if memory ran out, lower --batch")
            return answers + [(job.request, failure) for job in self._batch.abandon()]
        return answers + [(job.request, job.generation.result()) for job in ended]

    def close(self) -> None:
        self._batch.close()


def _grammar(request: Request) -> str:
    if seen := request.observation:
        return action_grammar(seen.world, seen.available_actions)
    schema = json.dumps(request.schema or {"type": "object"})
    return llguidance.LLMatcher.grammar_from_json_schema(
        schema, overrides={"whitespace_flexible": False}
    )
