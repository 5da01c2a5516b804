"""A game's tokens, cut into as few training sequences as show each reply its true prompt.

In a chat, each prompt usually extends the one before and its reply, so the game is one stretch. A
new stretch begins wherever it does not: at each stateless decision, and after a reply that the
history or the chat template shows otherwise than it was written, as when a thought is dropped.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Span(NamedTuple):
    """Where a reply's tokens lie in a stretch, and its number among the game's replies."""

    number: int
    start: int
    stop: int
    logprobs: Sequence[float | None]


@dataclass
class Stretch:
    """Tokens in which prompts and replies alternate."""

    tokens: list[int]
    replies: list[Span] = field(default_factory=list)

    def mask(self) -> list[int]:
        """1 for each token of a reply, and 0 for the others, up to the last reply's end."""
        mask: list[int] = []
        for span in self.replies:
            mask += [0] * (span.start - len(mask)) + [1] * (span.stop - span.start)
        return mask

    def logprobs(self) -> list[float | None]:
        """The sampler's log-probability for each token of a reply, and 0 for the others."""
        logprobs: list[float | None] = []
        for span in self.replies:
            logprobs += [*[0.0] * (span.start - len(logprobs)), *span.logprobs]
        return logprobs


class Stretches:
    """The stretches of one game. Call `prompt` and `reply` in turn."""

    def __init__(self, tokenizer: Any) -> None:
        self.all: list[Stretch] = []
        self._tokenizer = tokenizer
        self._text = ""
        self.replies: list[list[int]] = []

    def prompt(self, text: str) -> list[int]:
        """Take a decision's whole prompt, and return its tokens. Sampled ones stay as sampled."""
        if (added := self._extension(text)) is None:
            self.all.append(Stretch(self._encode(text)))
        else:
            self.all[-1].tokens += added
        self._text = text
        return list(self.all[-1].tokens)

    def reply(self, tokens: Sequence[int], logprobs: Sequence[float | None] = ()) -> None:
        """Take the reply to the last prompt, with the token that ends its turn."""
        stretch = self.all[-1]
        start = len(stretch.tokens)
        stretch.tokens += tokens
        stretch.replies.append(Span(len(self.replies), start, len(stretch.tokens), logprobs))
        self._text += decode(self._tokenizer, tokens)
        self.replies.append(list(tokens))

    def allowed(self, counts: Sequence[int]) -> list[Stretch]:
        """Each stretch up to its first token that may not be trained on, if any reply is left.

        `counts` says how many of each reply's first tokens may be.
        """
        allowed = []
        for stretch in self.all:
            replies = []
            for span in stretch.replies:
                count = counts[span.number]
                if count:
                    start = span._replace(stop=span.start + count, logprobs=span.logprobs[:count])
                    replies.append(start)
                if count < span.stop - span.start:
                    break
            if replies:
                allowed.append(Stretch(stretch.tokens[: replies[-1].stop], replies))
        return allowed

    def _extension(self, text: str) -> list[int] | None:
        """The tokens by which a prompt extends the last stretch, if it does."""
        if not self.all or not text.startswith(self._text):
            return None
        # Some tokenizers add a space at the start of a text, so the rest is not encoded alone.
        last = self.all[-1].tokens[-1]
        first, *added = self._encode(decode(self._tokenizer, [last]) + text[len(self._text) :])
        return added if first == last else None

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def decode(tokenizer: Any, tokens: Sequence[int]) -> str:
    """The exact text of some tokens, special ones included."""
    return str(tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False))
