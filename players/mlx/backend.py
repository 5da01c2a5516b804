"""A local model with continuous batching."""

import dataclasses
import json
import os
from collections.abc import Mapping
from functools import cached_property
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

    from zbench.players.mlx.batching import Batch, Job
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
        self._model = (
            model if isinstance(model, LanguageModel) else LanguageModel(model, revision, adapter)
        )
        self._thinking_tokens = _thinking_budget(self._model, thinking_tokens)
        self._answer_tokens = answer_tokens
        self.settings = {
            "player": "mlx",
            **self._model.settings,
            "sampling": msgspec.structs.asdict(self._sampling),
            "thinking_tokens": self._thinking_tokens,
            "answer_tokens": answer_tokens,
        }
        self.trained_in = self._model.provenance.presentation
        self._traces: dict[Request, Trace] | None = None
        self._batch = (QuickBatch if self._model.is_lean else Batch)(self._model)
        self._jobs: list[Job] = []
        self._refused: list[Answer] = []

    def keep_traces(self) -> dict[Request, Trace]:
        """A dictionary that gains each later request's tokens and masks."""
        self._traces = {}
        return self._traces

    @property
    def supports_tools(self) -> bool:
        """Whether the model's chat template shows tools and calls of them."""
        return self._call_forms[False] is not None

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
        self._jobs.append(job := Job(request, generation))
        self._batch.add(job)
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
            lost, self._jobs, self._batch = self._jobs, [], type(self._batch)(self._model)
            return answers + [(job.request, failure) for job in lost]
        self._jobs = [job for job in self._jobs if job not in ended]
        return answers + [(job.request, self._result(job)) for job in ended]

    def close(self) -> None:
        """Give back the memory that MLX has wired."""
        self._batch.close()

    @cached_property
    def _call_forms(self) -> dict[bool, CallForm | None]:
        """By whether hypotheses are asked for."""
        template, stops = self._model.template, self._model.stop_tokens
        return {asked: CallForm.of(template, stops, asked) for asked in (False, True)}

    def _call_form(self, request: Request) -> CallForm | None:
        return self._call_forms[request.hypotheses] if request.tools else None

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
        return Generation(model, prompt, matcher, self._sampling, request.seed, thought, answer)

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

    def _result(self, job: Job) -> Reply | Failure:
        result = job.generation.result()
        form = self._call_form(job.request)
        if not form or isinstance(result, Failure) or result.finish != "stop":
            return result
        if call := form.read(result.text):
            return dataclasses.replace(result, text="", tool_calls=(call,))
        return Failure(f"the tool call cannot be read back: {quoted(result.text, 200)}", "request")


def _thinking_budget(model: LanguageModel, wanted: int | None) -> int:
    """The template decides, unless the user asks for a thought that the vocabulary allows."""
    if model.template.thought is None:
        return 0
    return THINKING_TOKENS * model.template.thinks if wanted is None else wanted
