"""A local model with continuous batching."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from typing import Any

from zbench.arguments import plain_arguments
from zbench.players.extras import needs_extra
from zbench.players.protocol import Answer, Failure, Reply, Request
from zbench.players.zendo.grammar import action_grammar
from zendo_core.errors import ZendoError, quoted

with needs_extra("mlx"):
    import jinja2
    import llguidance
    import msgspec

    from zbench.players.mlx.batching import Batch
    from zbench.players.mlx.models import LanguageModel
    from zbench.players.mlx.sampling import Generation, Sampling, Trace
    from zbench.players.mlx.tiny.quick_batch import QuickBatch
    from zbench.players.mlx.tool_calls import CallForm

THINKING_TOKENS = 63_487
_LEAST_ANSWER = 16


class MlxBackend:
    """A local model on MLX. A grammar holds each answer to a valid action.

    Args:
        model: A name on the model hub, or a folder.
        revision: The model's commit on the hub.
        adapter: A folder of weights that `zbench train` wrote.
        sampling: Any of `temperature`, `top_p`, `top_k`, `min_p` and `presence_penalty`.
        thinking_tokens: The thought's budget. By default it is 63,487 if the model's chat template
            thinks, and 0 if not.
        answer_tokens: The answer's budget. Both budgets are cut to fit the model's context.

    Raises:
        ZendoError: If the `mlx` extra is missing, the model cannot be loaded, or a setting is
            impossible.

    Example:
        >>> from pathlib import Path
        >>> from zbench.players.mlx.tiny.creating import create_model
        >>> parameters = create_model(Path("tiny"), ["a few words"], width=32, layers=1)
        >>> MlxBackend("tiny").settings["thinking_tokens"]
        0
    """

    batch = 36

    @plain_arguments
    def __init__(
        self,
        model: str | os.PathLike[str] | LanguageModel,
        *,
        revision: str | None = None,
        adapter: str | os.PathLike[str] | None = None,
        sampling: Mapping[str, Any] | None = None,
        thinking_tokens: int | None = None,
        answer_tokens: int = 2048,
    ) -> None:
        if (thinking_tokens or 0) < 0 or answer_tokens < 1:
            raise ZendoError("thinking tokens count from 0, and answer tokens from 1")
        self._sampling = Sampling.of(sampling or {})
        if not isinstance(model, LanguageModel):
            model = LanguageModel(model, revision, adapter)
        self._model = model
        if thinking_tokens is None:
            thinking_tokens = THINKING_TOKENS * model.template.thinks
        self._thinking_tokens = thinking_tokens if model.template.thought else 0
        self._answer_tokens = answer_tokens
        self.settings = {
            "player": "mlx",
            **model.settings,
            "sampling": msgspec.structs.asdict(self._sampling),
            "thinking_tokens": self._thinking_tokens,
            "answer_tokens": answer_tokens,
        }
        self.trained_in = model.provenance.presentation
        self._form_of_calls = functools.cache(
            functools.partial(CallForm.of, model.template, model.stop_tokens)
        )
        self._traces: dict[Request, Trace] | None = None
        self._batch = (QuickBatch if model.is_lean else Batch)(model)
        self._running: list[Generation] = []
        self._refused: list[Answer] = []

    def keep_traces(self) -> dict[Request, Trace]:
        """A dictionary that gains each later request's tokens and masks."""
        self._traces = {}
        return self._traces

    @property
    def supports_tools(self) -> bool:
        """Whether the model's chat template shows tools and calls of them."""
        return self._form_of_calls(False) is not None

    @property
    def streamed(self) -> int:
        """The tokens generated so far, those of unfinished replies included."""
        return self._batch.generated

    def sent(self, request: Request) -> str:
        """The text that the model would go on from."""
        thinking = self._thinking_tokens > 0
        return self._model.template.prompt(request.messages, thinking, request.tools)

    def start(self, request: Request) -> None:
        """Add a request to the batch."""
        generation = self._generation(request)
        if isinstance(generation, Failure):
            self._refused.append((request, generation))
            return
        self._running.append(generation)
        self._batch.add(generation)
        if self._traces is not None:
            self._traces[request] = generation.trace

    def collect(self) -> list[Answer]:
        """Generate one token of each reply, and return those that have ended."""
        answers, self._refused = self._refused, []
        try:
            ended = self._batch.step()
        except (RuntimeError, MemoryError) as error:
            failure = Failure(f"MLX failed ({error}); if memory ran out, lower --batch")
            self._batch.close()
            self._batch = type(self._batch)(self._model)
            lost, self._running = self._running, []
            return answers + [(each.request, failure) for each in lost]
        self._running = [each for each in self._running if each not in ended]
        return answers + [(each.request, self._result(each)) for each in ended]

    def close(self) -> None:
        """Give back the memory that MLX has wired."""
        self._batch.close()

    def _call_form(self, request: Request) -> CallForm | None:
        return self._form_of_calls(request.hypotheses) if request.tools else None

    def _generation(self, request: Request) -> Generation | Failure:
        model = self._model
        if request.tools and not (self._call_form(request) and request.observation):
            return Failure("this model's chat template has no form for these tools", "fatal")
        try:
            prompt = model.encode(self.sent(request))
        except (jinja2.TemplateError, TypeError) as error:
            return Failure(f"the chat template refuses the chat: {quoted(error, 200)}", "request")
        form = model.template.thought if self._thinking_tokens else None
        closing = len(model.encode(form.forced_end)) + 1 if form else 0
        room = model.context - len(prompt) - closing
        if room < min(self._answer_tokens, _LEAST_ANSWER):
            cause = f"the prompt's {len(prompt):,} tokens fill the model's context"
            return Failure(f"{cause} of {model.context:,}", "overflow")
        answer = min(self._answer_tokens, room)
        thought = max(1, min(self._thinking_tokens, room - answer)) if self._thinking_tokens else 0
        matcher = model.matcher(self._grammar(request))
        return Generation(model, request, prompt, matcher, self._sampling, thought, answer)

    def _grammar(self, request: Request) -> str:
        seen = request.observation
        if seen and (form := self._call_form(request)):
            return form.grammar(seen.world, seen.available_actions)
        if seen:
            return action_grammar(
                seen.world, seen.available_actions, request.words, request.hypotheses
            )
        schema = json.dumps(request.schema or {"type": "object"})
        return llguidance.LLMatcher.grammar_from_json_schema(
            schema, overrides={"whitespace_flexible": False}
        )

    def _result(self, generation: Generation) -> Reply | Failure:
        result = generation.result()
        form = self._call_form(generation.request)
        if not form or isinstance(result, Failure) or result.finish != "stop":
            return result
        if call := form.read(result.text):
            return dataclasses.replace(result, text="", tool_calls=(call,))
        return Failure(f"the tool call cannot be read back: {quoted(result.text, 200)}", "request")
