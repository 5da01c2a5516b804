"""Put a chat completion together from a server's bytes, whether it streams them or not."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from zbench.players.faults import ends_in_repetition
from zbench.players.protocol import ToolCall

MAX_BYTES = 256 << 20
"""Of one answer. A stream takes up to 500 bytes a token."""
REASONING_FIELDS = ("reasoning_content", "reasoning")
ATTACHMENTS = ("reasoning_details", "thinking_blocks", "extra_content", "provider_specific_fields")
"""The fields that a server attaches to a message or a tool call, and needs back in a tool loop."""

_STREAMED = ("text", "summary", "thinking")
"""The fields of an attached block that come in pieces. A signature covers the whole of them."""
_FINISH_FIELDS = ("finish_reason", "native_finish_reason", "stop_reason")
_STREAM_STARTS = (b"data:", b"event:", b"error:", b"id:", b"retry:", b":")
_RETRY_DELAY = re.compile(r"retryDelay\W{1,9}([0-9]{1,9}(\.[0-9]+)?)s")
"""Gemini gives its wait only in the error's text."""
_STUB = re.compile(r"\A\s*\{\s*\}\s*")
"""Some servers send empty arguments ahead of a call's real ones."""


class NoCompletion(Exception):
    """The bytes are no whole chat completion."""


class Swallowed(NoCompletion):
    """The server ended its stream on an empty piece, as Ollama does in the place of an error."""


class ServerError(Exception):
    """The call failed, by its status or within a 200. A redirect's `text` is its address."""

    def __init__(self, status: int, text: str, retry_after: float = 0.0) -> None:
        super().__init__(status, text, retry_after)
        self.status = status
        self.text = text
        delay = _RETRY_DELAY.search(text)
        self.retry_after = retry_after or (float(delay[1]) if delay else 0.0)


class Text(bytearray):
    """Pieces of text, joined as they come. A list of 60,000 tokens takes 15 times the room."""

    def add(self, piece: Any) -> None:
        self.extend(str.encode(piece or "", errors="surrogatepass"))

    def __str__(self) -> str:
        # Two chunks may each carry half of a surrogate pair, which UTF-16 joins again.
        halves = self.decode(errors="surrogatepass")
        return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


@dataclass
class _CallInParts:
    id: object = None
    name: str = ""
    arguments: Text = field(default_factory=Text)
    attachments: dict[str, Any] = field(default_factory=dict)


class Completion:
    """One call's answer so far. `feed` it the body's bytes, and then `finish` it."""

    def __init__(self) -> None:
        self.content = Text()
        self.reasoning = Text()
        self.raw_finish: dict[str, Any] = {}
        self.about: dict[str, Any] = {}
        """The latest `model`, `provider`, `system_fingerprint` and `usage`."""
        self.chunks = 0
        """How many pieces have come. Servers send about one a token."""
        self.is_done = False
        """The stream has said that it is over."""
        self._attachments: dict[str, Any] = {}
        self._reasoning_names: set[str] = set()
        self._calls: list[_CallInParts] = []
        self._call_at: dict[object, _CallInParts] = {}
        self._bytes = 0
        self._unread = bytearray()
        self._is_stream = False
        self._is_error_event = False
        self._ends_empty = False

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(
            ToolCall(call.name, arguments)
            for call in self._real_calls()
            for arguments in _apart(_STUB.sub("", str(call.arguments)) or str(call.arguments))
        )

    @property
    def attached(self) -> dict[str, Any] | None:
        """What must go back with the first call. A signature may be bound to the server's id."""
        if not (calls := self._real_calls()):
            return None
        of_message = self._attachments
        names = [name for name in REASONING_FIELDS if name in self._reasoning_names]
        if names and "reasoning_details" not in of_message:  # whose blocks hold the reasoning
            of_message = {names[0]: str(self.reasoning), **of_message}
        call = {"id": str(calls[0].id or ""), **calls[0].attachments}
        return {**of_message, "tool_calls": [call]} if of_message or calls[0].attachments else None

    def feed(self, data: bytes) -> None:
        # Routers drip white space to keep a call alive.
        self._unread += data if self._unread else data.lstrip()
        self._is_stream = self._is_stream or self._unread.startswith(_STREAM_STARTS)
        if self._is_stream and b"\n" in data:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._read_line(line)
        self._bytes += len(data)
        if self._bytes > MAX_BYTES:
            raise NoCompletion(f"the server's answer is over {MAX_BYTES >> 20} MB")

    def finish(self) -> None:
        """The body has ended."""
        if not self._is_stream:
            self._read_json(self._unread, "message")
            return
        self._read_line(self._unread)
        if self.is_done or self.raw_finish.get("finish_reason"):
            return
        if not ends_in_repetition(str(self.content) or str(self.reasoning)):
            kind = Swallowed if self._ends_empty else NoCompletion
            raise kind("the stream broke off before the reply's end")

    def _real_calls(self) -> list[_CallInParts]:
        """Some servers send an empty stub of a call with every reply."""
        calls = [call for call in self._calls if call.name or call.arguments]
        return [call for call in calls if _STUB.sub("", str(call.arguments))] or calls

    def _read_line(self, line: bytearray) -> None:
        if self.is_done:
            return
        name, _, value = line.partition(b":")
        value = value.strip()
        if name == b"event":
            self._is_error_event = value == b"error"
        elif name == b"error" or (name == b"data" and self._is_error_event):
            raise ServerError(200, value.decode(errors="replace"))
        elif name == b"data" and value == b"[DONE]":
            self.is_done = True
        elif name == b"data" and value:
            self._read_json(value, "delta")
        elif name.startswith(b"{"):  # an error that a proxy wrote into the stream
            self._read_json(line, "delta")

    def _read_json(self, data: bytearray, part: str) -> None:
        text = data.decode(errors="replace")
        try:
            self._read_object(json.loads(text), part)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise NoCompletion("the server's answer is no chat completion", text) from None

    def _read_object(self, body: dict[str, Any], part: str) -> None:
        """`part` is where a choice keeps its text: "message", or in a stream "delta"."""
        _raise_error_in(body)
        for name in ("model", "provider", "system_fingerprint", "usage"):
            if body.get(name):
                self.about[name] = body[name]
        if part == "delta" and not body.get("choices"):
            return  # usage, or a content filter's report
        choice = body["choices"][0]
        _raise_error_in(choice)
        for name in _FINISH_FIELDS:
            if name in choice and not self.raw_finish.get(name):
                self.raw_finish[name] = choice[name]
        if part == "message":
            self._read_message(choice["message"])
            return
        delta = choice.get("delta") or {}
        self._ends_empty = self.chunks > 0 and not any(
            delta[key] for key in delta.keys() - {"role"}
        )
        if delta:
            self._read_message(delta)
            self.chunks += 1

    def _read_message(self, message: dict[str, Any]) -> None:
        if isinstance(content := message.get("content"), list):
            for part in content:
                self._read_part(part)
        else:
            self.content.add(content or message.get("refusal"))
        _attach(self._attachments, message)
        for name in REASONING_FIELDS:
            if isinstance(message.get(name), str):
                self._reasoning_names.add(name)
        # Servers that send the reasoning under several names send the same under each.
        reasoning = message.get("reasoning_content") or message.get("reasoning")
        self.reasoning.add(_text_in(reasoning or message.get("reasoning_details")))
        for call in message.get("tool_calls") or ():
            self._read_call(call)

    def _read_part(self, part: dict[str, Any]) -> None:
        if part.get("type") in ("thinking", "reasoning"):
            self.reasoning.add(_text_in(part))
        else:
            self.content.add(part.get("text"))

    def _read_call(self, piece: dict[str, Any]) -> None:
        """A stream sends a call in pieces under one index. Some servers give none, or only 0."""
        function = piece.get("function") or {}
        index = piece.get("index")
        call = self._call_at.get(index)
        has_new_id = call and piece.get("id") and piece["id"] != call.id
        if call is None or (function.get("name") and (index is None or has_new_id)):
            call = self._call_at[index] = _CallInParts(piece.get("id"))
            self._calls.append(call)
        _attach(call.attachments, piece)
        call.name = call.name or function.get("name") or ""
        arguments = function.get("arguments") or ""
        call.arguments.add(arguments if isinstance(arguments, str) else json.dumps(arguments))


def _attach(attachments: dict[str, Any], piece: dict[str, Any]) -> None:
    """Add what a piece of a message, or of a call, has attached."""
    for name in piece.keys() & ATTACHMENTS:
        if isinstance(value := piece[name], list):
            for block in value:
                _add_block(attachments.setdefault(name, []), block)
        elif value:
            attachments.setdefault(name, value)


def _add_block(blocks: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    if not (blocks and _continues(blocks[-1], piece)):
        blocks.append(dict(piece))
        return
    block = blocks[-1]
    for name, value in piece.items():
        if value:
            block[name] = (block.get(name) or "") + value if name in _STREAMED else value


def _continues(block: dict[str, Any], piece: dict[str, Any]) -> bool:
    """A signed or encrypted block is complete."""
    is_alike = all(block.get(name) == piece.get(name) for name in ("type", "index"))
    return is_alike and not (block.get("signature") or block.get("data"))


def _apart(arguments: str) -> list[str]:
    """Parallel calls that share an index and have no ids of their own arrive glued together."""
    start = len(arguments) - len(arguments.lstrip())
    try:
        _, end = json.JSONDecoder(strict=False).raw_decode(arguments, start)
    except (ValueError, RecursionError):
        return [arguments]
    rest = arguments[end:].lstrip()
    return [arguments[:end], rest] if rest.startswith("{") else [arguments]


def _text_in(value: Any) -> str:
    """The text of a string, or of the parts that Mistral and OpenRouter nest reasoning in."""
    if isinstance(value, list):
        return "".join(map(_text_in, value))
    if isinstance(value, dict):
        return _text_in(value.get("text") or value.get("thinking") or value.get("summary"))
    return value if isinstance(value, str) else ""


def _raise_error_in(fields: dict[str, Any]) -> None:
    error = fields.get("error") or (fields if fields.get("object") == "error" else None)
    if error:
        code = error.get("code") if isinstance(error, dict) else None
        raise ServerError(code if isinstance(code, int) else 200, json.dumps(error))
