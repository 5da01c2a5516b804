"""From a chat to training examples, token for token as the MLX player would see and write it."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence

from zbench.players.mlx.losses import Example
from zbench.players.mlx.models import LanguageModel
from zbench.players.protocol import Messages
from zendo_core.errors import ZendoError

THINK_START, THINK_END = "<think>", "</think>"
_SLOT = "ZBENCHSLOT{}X"
_ANY_SLOT = re.compile(_SLOT.format(r"\d+"))


class Encoder:
    """Loss falls on each assistant message, unless it has a "weight" of 0.

    A chat is one sequence if the template leaves earlier turns as they were written. Otherwise, or
    if a reply holds a thought, each reply is an example of its own.
    """

    def __init__(self, model: LanguageModel, last_weight: float = 1.0) -> None:
        """The tokens of a chat's last message count `last_weight` times."""
        self._model = model
        self._last_weight = last_weight
        self._tokens = functools.lru_cache(maxsize=2**17)(model.encode)
        self._frame = functools.lru_cache(maxsize=1024)(self._frame_of)
        self._ending = self._turn_ending()

    def examples(self, messages: Messages) -> list[Example]:
        """The examples of a chat that ends in the assistant's message."""
        weights = {
            k: self._last_weight if k == len(messages) - 1 else 1.0
            for k, message in enumerate(messages)
            if message["role"] == "assistant" and message.get("weight", 1)
        }
        if len(weights) > 1 and (whole := self._whole(messages, weights)):
            return [whole]
        return [self._last_reply(messages[: k + 1], weight) for k, weight in weights.items()]

    def _last_reply(self, messages: Messages, weight: float) -> Example:
        reply = messages[-1]["content"]
        thought, closed, answer = reply.removeprefix(THINK_START).partition(THINK_END)
        thinks = reply.startswith(THINK_START) and bool(closed)
        if thinks and not self._model.can_think:
            raise ZendoError("this model has no thinking mode; export with --no-reasoning")
        parts = [thought.strip(), self._model.thought_end, answer.lstrip()] if thinks else [reply]
        tokens = [token for part in [*parts, self._ending] for token in self._tokens(part)]
        return Example.supervised(self._model.prompt(messages[:-1], thinks), tokens, weight)

    def _whole(self, messages: Messages, weights: dict[int, float]) -> Example | None:
        system = messages[0]["content"] if messages[0]["role"] == "system" else None
        first = int(system is not None)
        frame = self._frame(system, tuple(message["role"] for message in messages[first:]))
        if frame is None or not all(map(_is_plain, messages[first:])):
            return None
        example, unread = Example([], [], []), ""
        for k, before in enumerate(frame, first):
            text = messages[k]["content"]
            if k not in weights:
                unread += before + text
            else:
                example.tokens.extend(self._tokens(unread + before))
                reply = self._tokens(text) + self._tokens(self._ending)
                example.targets.extend(range(len(example.tokens), len(example.tokens) + len(reply)))
                example.tokens.extend(reply)
                example.weights.extend([weights[k]] * len(reply))
                unread = ""
            if k not in weights and messages[k]["role"] == "assistant":
                unread += self._ending
        return example

    def _frame_of(self, system: str | None, roles: tuple[str, ...]) -> list[str] | None:
        """The template's text before each message, less the ending of a reply just before.

        It is None unless each prompt extends the one before and its reply.
        """
        start = [] if system is None else [{"role": "system", "content": system}]
        slots = _slots(roles)
        text = ""
        for k, role in enumerate(roles):
            if role == "assistant":
                prompt = self._model.template.prompt([*start, *slots[:k]], thinking=False)
                if not prompt.startswith(text):
                    return None
                text = prompt + slots[k]["content"] + self._ending
        if _ANY_SLOT.findall(text) != [slot["content"] for slot in slots]:
            return None
        follows_reply = [False, *(role == "assistant" for role in roles)]
        return [
            before.removeprefix(self._ending) if follows else before
            for before, follows in zip(_ANY_SLOT.split(text)[:-1], follows_reply, strict=False)
        ]

    def _turn_ending(self) -> str:
        """The token after a reply; or nothing, for a tiny model whose template marks no turns."""
        text = self._model.template.prompt(_slots(("user", "assistant", "user")), thinking=False)
        if self._model.has_units and not _ANY_SLOT.sub("", text):
            return ""
        return self._model.decode([self._model.end_of_turn])


def _slots(roles: Sequence[str]) -> Messages:
    return [{"role": role, "content": _SLOT.format(k)} for k, role in enumerate(roles)]


def _is_plain(message: dict[str, str]) -> bool:
    """Whether a template would show this message's text as it is."""
    text = message["content"]
    return text == text.strip() and THINK_END not in text and "tool_calls" not in message
