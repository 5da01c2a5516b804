"""Notice that a server has dropped part of a prompt, from its own count of the prompt's tokens."""

import re
from typing import NamedTuple

import msgspec

from zbench.formats.records import Decision
from zbench.players.protocol import Messages, Reply

_WORD = re.compile(rb"[A-Za-z]+")
_WORDS_A_TOKEN = 2
"""At most. A language model's tokenizer gives each word a token or more, so this has a margin."""
_FEWEST_NEW_WORDS = 4
"""Any result adds more. A smaller change may be a number that got shorter."""


class PromptSize(NamedTuple):
    words: int
    tokens: int
    host: str | None
    """Hosts have chat templates of their own, so only one host's counts can be compared."""

    @property
    def is_believable(self) -> bool:
        """Some servers send a placeholder for a count."""
        return self.words <= _WORDS_A_TOKEN * self.tokens

    def falls_short_of(self, earlier: "PromptSize") -> bool:
        """Whether the prompt has gained words that its tokens cannot hold."""
        new_words = self.words - earlier.words
        room = _WORDS_A_TOKEN * (self.tokens - earlier.tokens)
        return self.host == earlier.host and new_words >= _FEWEST_NEW_WORDS and new_words > room


def size_of(messages: Messages, answer: Reply | Decision) -> PromptSize | None:
    """None if the server gave no count."""
    tokens = (answer.usage or {}).get("prompt_tokens")
    if not (tokens and isinstance(tokens, int)):
        return None
    return PromptSize(len(_WORD.findall(msgspec.json.encode(messages))), tokens, answer.provider)
