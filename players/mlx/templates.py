"""Ask a model's chat template how it thinks, answers and ends a turn.

The vocabulary cannot tell: a model may have tokens for thoughts that it was never trained to use,
and an end-of-text token that no turn ends with. So each question is put by rendering a short chat
with a marker in it, and looking at what stands around the marker.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jinja2

from zbench.players.answers import THINK_END, THINK_START
from zbench.players.protocol import Messages, Tools, without_system_role

MARKER = "zbenchmarker"
QUESTION: Messages = [{"role": "user", "content": "Hello"}]
_FINAL_CHANNEL = "<|channel|>final<|message|>"


@dataclass(frozen=True)
class ThoughtForm:
    opening: str
    end_tokens: list[int]
    """With these the model ends its thought."""
    after_end: str
    """Is put in between them and the answer."""
    forced_end: str
    """Is put in when the thinking budget runs out."""


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.added_tokens: dict[str, int] = tokenizer.get_added_vocab()
        chat = [*QUESTION, {"role": "assistant", "content": MARKER}]
        before, _, self._after_answer = self.render(chat, False, answers=False).partition(MARKER)
        self.has_channels = before.endswith(_FINAL_CHANNEL)
        """Whether it is gpt-oss's, where thought and answer are each a message on a channel."""

    def encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        """The exact text, special tokens included."""
        return str(self.tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))

    def render(
        self, messages: Messages, thinking: bool, tools: Tools = None, answers: bool = True
    ) -> str:
        """The chat as text. With `answers`, it goes on to the start of the model's turn."""
        options = {"tokenize": False, "add_generation_prompt": answers, "enable_thinking": thinking}
        arguments: dict[str, Any] = options | ({"tools": list(tools)} if tools else {})
        messages = [_with_parsed_arguments(message) for message in messages]
        try:
            return str(self.tokenizer.apply_chat_template(messages, **arguments))
        except jinja2.TemplateError:
            if messages[0]["role"] != "system":
                raise
        # Some templates have no system role.
        return str(self.tokenizer.apply_chat_template(without_system_role(messages), **arguments))

    def prompt(self, messages: Messages, thinking: bool, tools: Tools = None) -> str:
        """The chat, up to the start of the thought if there is one, or else of the answer."""
        text = self.render(messages, thinking, tools)
        if self.thought is None:
            return text
        is_open = text.rstrip().endswith(self.thought.opening.rstrip())
        if thinking:
            return text if is_open else text + self.thought.opening
        if self.has_channels:
            return text + _FINAL_CHANNEL
        return text + self.thought.forced_end if is_open else text

    @cached_property
    def thought(self) -> ThoughtForm | None:
        """None if the vocabulary has no tokens for a thought."""
        if self.has_channels:
            answer = f"<|start|>assistant{_FINAL_CHANNEL}"
            opening = "<|channel|>analysis<|message|>"
            return ThoughtForm(opening, self.encode("<|end|>"), answer, f"<|end|>{answer}")
        # A tokenizer of mlx-lm names its tags. One of Transformers is taken to have the usual ones.
        usual = [self.added_tokens[THINK_END]] if THINK_END in self.added_tokens else None
        if not (end_tokens := getattr(self.tokenizer, "think_end_tokens", usual)):
            return None
        start = getattr(self.tokenizer, "think_start", THINK_START)
        end = getattr(self.tokenizer, "think_end", THINK_END)
        return ThoughtForm(f"{start}\n", list(end_tokens), "\n\n", f"\n{end}\n\n")

    @cached_property
    def thinks(self) -> bool:
        """Whether the template opens a thought, or has a switch for one."""
        if self.thought is None or self.has_channels:
            return self.has_channels
        on, off = (self.render(QUESTION, thinking) for thinking in (True, False))
        return on != off or self.thought.opening.rstrip() in on.rpartition("Hello")[2]

    @cached_property
    def end_of_turn(self) -> int:
        """The token after a reply. Some templates write none, and leave that to the model."""
        first = next(iter(self.split(self._after_answer.lstrip())), "")
        return self.added_tokens.get(first, self.tokenizer.eos_token_id)

    def split(self, text: str) -> list[str]:
        """The text as its added tokens, and the plain text between them."""
        return list(filter(None, self._added_pattern.split(text) if self.added_tokens else [text]))

    @cached_property
    def _added_pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.added_tokens, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of their common start."""
    differing = (k for k, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _with_parsed_arguments(message: dict[str, Any]) -> dict[str, Any]:
    """The chat API holds a call's arguments as JSON text, and templates want the object."""
    if not message.get("tool_calls"):
        return message
    calls = [
        call | {"function": call["function"] | {"arguments": json.loads(arguments)}}
        for call in message["tool_calls"]
        for arguments in [call["function"]["arguments"]]
    ]
    return message | {"tool_calls": calls}
