"""Ask a model of Inspect, and give its answer as a back end would."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from inspect_ai import model as models
from inspect_ai import tool as tools

# No public name of Inspect gives the seed that an evaluation was started with.
from inspect_ai.model._generate_config import active_generate_config

from zbench.players.faults import concerns_one_game, cut_at
from zbench.players.protocol import Failure, Reply, Request, ToolCall

_THOUGHTS = "inspect_content"
"""The field of a reply's `attached` that holds its thoughts, as Inspect gave them."""


class InspectModel:
    """The model under evaluation, for one sample. `output` is its latest answer."""

    def __init__(self, epoch: int, whole_reason: str | None) -> None:
        self._model = models.get_model()
        self._whole_reason = whole_reason
        self.name = str(self._model)
        self.output: models.ModelOutput | None = None
        # Inspect would send one seed in every epoch, which would make them copies.
        config = self._model.config.merge(active_generate_config())
        seed = None if config.seed is None else config.seed + epoch - 1
        self._config = models.GenerateConfig(seed=seed)
        self._max_tokens = config.max_tokens or self._model.api.max_tokens()
        _spare_retries(self._model.api)

    async def ask(self, request: Request, is_retry: bool) -> Reply | Failure:
        """Inspect's own errors and limits pass through, unless they concern this game alone."""
        messages = list(map(as_message, request.messages))
        offered = [tools.ToolInfo.model_validate(each["function"]) for each in request.tools or ()]
        self.output = None
        # Inspect's cache would give the reply that has just failed again.
        config = self._config.merge(models.GenerateConfig(cache=False if is_retry else None))
        try:
            self.output = await self._model.generate(messages, offered, config=config)
        except Exception as error:
            if concerns_one_game(cause := _cause_of(error)):
                return Failure(cause, "request")
            raise
        if failure := _failure_in(self.output):
            return failure
        reply = cut_at(self._max_tokens, _reply(self.output, self._whole_reason))
        return dataclasses.replace(reply, attached=_attached(self.output)) if offered else reply


def _spare_retries(api: Any) -> None:
    """Inspect tries a 500 again for ever, even one that reports the model's own bad tool call."""
    if hasattr(getattr(api, "client", None), "max_retries"):
        api.client.max_retries = 0  # the provider's client would ask again, unseen by anyone
    if "should_retry" not in vars(api):
        usual = api.should_retry
        api.should_retry = lambda error: not concerns_one_game(_cause_of(error)) and usual(error)


def _cause_of(error: Exception) -> str:
    """The server's own words. Inspect's wrapper quotes the whole request before them."""
    origin = error.__cause__ if hasattr(error, "provider_message") else error
    return str(getattr(origin, "body", None) or origin)


def as_message(message: Mapping[str, Any]) -> models.ChatMessage:
    """A message of the OpenAI chat API as one of Inspect's."""
    role = message["role"]
    content = message["content"]
    if role == "system":
        return models.ChatMessageSystem(content=content)
    if role == "user":
        return models.ChatMessageUser(content=content)
    if role == "tool":
        return models.ChatMessageTool(content=content, tool_call_id=message["tool_call_id"])
    if thoughts := message.get(_THOUGHTS):
        content = [*thoughts, models.ContentText(text=content)] if content else thoughts
    calls = [_call(each["id"], **each["function"]) for each in message.get("tool_calls", ())]
    return models.ChatMessageAssistant(content=content, tool_calls=calls or None)


def _call(identifier: str, name: str, arguments: str) -> tools.ToolCall:
    return tools.ToolCall(identifier, name, json.loads(arguments))


def _failure_in(output: models.ModelOutput) -> Failure | None:
    """Inspect gives some refused requests as an output: the error is its text, with no usage."""
    if output.empty or (output.error and output.stop_reason == "unknown"):
        return Failure(f"the model gave no reply: {output.error or 'its output is empty'}")
    if output.usage is None and output.stop_reason == "model_length":
        return Failure(output.completion, "overflow")
    if output.usage is None and output.stop_reason == "content_filter":
        return Failure(f"the server refused the request: {output.completion}", "request")
    return None


def _reply(output: models.ModelOutput, whole_reason: str | None) -> Reply:
    message = output.message
    thoughts = [
        (part.summary or "") if part.redacted else part.reasoning
        for part in message.content_list
        if part.type == "reasoning"
    ]
    calls = [
        ToolCall(call.function, call.parse_error or json.dumps(call.arguments))
        for call in message.tool_calls or ()
    ]
    return Reply(
        message.text,
        "\n".join(thoughts),
        "stop" if output.stop_reason == whole_reason else output.stop_reason,
        usage=output.usage and _usage(output.usage),
        tool_calls=tuple(calls),
        model=output.model,
    )


def _attached(output: models.ModelOutput) -> dict[str, Any] | None:
    message = output.message
    thoughts = [
        part.model_dump(mode="json") for part in message.content_list if part.type != "text"
    ]
    if not (thoughts and message.tool_calls):
        return None
    return {_THOUGHTS: thoughts, "tool_calls": [{"id": message.tool_calls[0].id}]}


def _usage(usage: models.ModelUsage) -> dict[str, Any]:
    """Under the names of the OpenAI chat API, whose prompt tokens include the cached ones."""
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return {
        "prompt_tokens": usage.input_tokens + cached,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.total_tokens,
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "cost": usage.total_cost,
    }
