"""A request's body, and the parts of it that can be left out when a server refuses them."""

import dataclasses
import re
from collections.abc import Mapping, Set
from typing import Any

from zbench.players.answers import strict_object
from zbench.players.protocol import Request, without_system_role
from zbench.players.server.completions import ATTACHMENTS, REASONING_FIELDS
from zbench.players.zendo.grammar import action_schema

_ROOT_CHOICE = "anyOf at the root"
_THOUGHTS = "earlier thoughts"
_ATTACHED_FIELD = "|".join([*REASONING_FIELDS, *ATTACHMENTS])
_UNWANTED = "unsupported|unknown|unrecogni|not (permitted|allowed|supported)|extra.(forbid|inputs)"
_REFUSALS = {
    _THOUGHTS: re.compile(
        rf"({_ATTACHED_FIELD})\b.{{0,60}}({_UNWANTED})|({_UNWANTED}).{{0,80}}({_ATTACHED_FIELD})\b",
        re.IGNORECASE,
    ),
    "seed": re.compile(r"seed\b", re.IGNORECASE),
    "stream_options": re.compile("stream_options|include_usage"),
    "stream": re.compile(r"\bstream(ing)?\b", re.IGNORECASE),
    "system role": re.compile(
        r"system.{0,12}(role|message|prompt|instruction)|role.{0,60}system|roles must alternate"
        "|developer instruction",
        re.IGNORECASE,
    ),
    "maxItems": re.compile("m(ax|in).?Items", re.IGNORECASE),
    "schema": re.compile(
        r"response.?format|json.?schema|structured.output|guided.(json|decoding)"
        r"|(invalid|unsupported).{0,30}schema|schemas?\b.{0,40}(not supported|unsupported|invalid)",
        re.IGNORECASE,
    ),
}
"""Each part that can go, and how a server's error names it."""
_SEARCHED = 1000
"""Some errors go on to repeat the whole request, which names everything."""


class BodyMaker:
    def __init__(self, model: str, sampling: Mapping[str, Any], guided: bool) -> None:
        self._model = model
        self._sampling = sampling
        self._guided = guided

    def body(self, request: Request, dropped: Set[str]) -> dict[str, Any]:
        if _THOUGHTS in dropped:
            request = dataclasses.replace(request, attached=None)
        messages = request.messages
        if "system role" in dropped:
            messages = without_system_role(messages)
        body: dict[str, Any] = {"model": self._model, "messages": messages}
        if "seed" not in dropped:
            body["seed"] = request.seed % 2**31
        if "stream" not in dropped:
            body["stream"] = True
        if not dropped & {"stream", "stream_options"}:
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body["tools"] = _loosened(list(request.tools), dropped)
            body["tool_choice"] = "required" if self._guided else None
        if (schema := self._schema(request)) and "schema" not in dropped:
            if "anyOf" in schema and _ROOT_CHOICE in dropped:
                schema = strict_object({"move": schema})
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {
                    "name": "answer",
                    "strict": True,
                    "schema": _loosened(schema, dropped),
                },
            }
        body |= self._sampling
        return {name: value for name, value in body.items() if value is not None}

    def optional_parts(self, request: Request) -> set[str]:
        """What the request's body can go without. What the user asked for is never among it."""
        parts = {"seed", "stream", "stream_options", "system role"} - self._sampling.keys()
        schema = self._schema(request) if "response_format" not in self._sampling else None
        if request.attached:
            parts.add(_THOUGHTS)
        if schema or request.tools:
            parts.add("maxItems")
        if schema and "anyOf" in schema:
            parts.add(_ROOT_CHOICE)
        if schema and request.schema:
            parts.add("schema")
        return parts

    def _schema(self, request: Request) -> Mapping[str, Any] | None:
        if self._guided and not request.tools and (seen := request.observation):
            return action_schema(
                seen.world, seen.available_actions, request.words, request.hypotheses
            )
        return request.schema


def refused_part(error: str, suspects: Set[str]) -> str | None:
    """The suspect that an error names. Errors about a choice at the root follow no pattern."""
    for part, pattern in _REFUSALS.items():
        if part in suspects and pattern.search(error, 0, _SEARCHED):
            return part
    return _ROOT_CHOICE if _ROOT_CHOICE in suspects else None


def _loosened(schema: Any, dropped: Set[str]) -> Any:
    """The schema without its bounds on a list's length, if those are dropped."""
    if "maxItems" not in dropped:
        return schema
    if isinstance(schema, Mapping):
        kept = schema.keys() - {"maxItems", "minItems"}
        return {key: _loosened(value, dropped) for key, value in schema.items() if key in kept}
    return [_loosened(each, dropped) for each in schema] if isinstance(schema, list) else schema
