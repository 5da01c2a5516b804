"""Decide whether a model's reply may be played, by the reply itself and by the earlier ones."""

import dataclasses
import re
import time
from typing import NamedTuple

import msgspec

from zbench.files.lines import MAX_LINE_BYTES
from zbench.formats.played.model_names import ModelNames, in_words
from zbench.formats.records import Decision, FullDecision
from zbench.players.faults import judged
from zbench.players.finish_reasons import ending_of
from zbench.players.protocol import Failure, Reply
from zbench.running.text_game import TextGame
from zendo_core import Item, Turn

_WORD = re.compile(rb"[A-Za-z]+")
_WORDS_A_TOKEN = 2
"""At most. A language model's tokenizer gives each word a token or more, so this has a margin."""
_FEWEST_NEW_WORDS = 4
"""Any result adds more. A smaller change may be a number that got shorter."""
_LARGEST_REPLY = MAX_LINE_BYTES // 3
"""A decision's line must hold the reply, and its rule a second time."""


@dataclasses.dataclass(frozen=True)
class Handling:
    """How a run treats its player. A resume may change any of it."""

    batch: int
    retries: int
    keep_going: bool = False
    allow_model_change: bool = False
    count_overflow: bool = False
    wait_hours: float = 0.0


class Played(NamedTuple):
    """A model's reply, with its turn and its record."""

    item: Item
    decision: FullDecision
    reply: Reply
    turn: Turn


class _PromptSize(NamedTuple):
    words: int
    tokens: int
    host: str | None
    """Hosts have chat templates of their own, so only one host's counts can be compared."""


class ReplyChecks:
    """Remembers which model has answered, and how many tokens it counted in each game's prompt."""

    def __init__(self) -> None:
        self.model_names = ModelNames()
        self._sizes: dict[TextGame, _PromptSize | None] = {}

    def playable(
        self, result: Reply | Failure, text_game: TextGame, handling: Handling
    ) -> Reply | Failure:
        """The reply as this game is to record it, or why there is none."""
        if isinstance(result, Reply):
            result = self.measure_prompt(text_game, result) or result
        # A first prompt that does not fit is no doing of the model's.
        has_moved = any(not turn.given for turn in text_game.game.turns)
        reply = judged(result, handling.keep_going, handling.count_overflow and has_moved)
        if isinstance(reply, Failure):
            return reply
        if len(msgspec.json.encode(reply)) > _LARGEST_REPLY:
            return Failure(f"a reply of over {_LARGEST_REPLY >> 20} MB cannot be kept", "request")
        if ending_of(reply.finish) != "whole":
            # The first presentation knows only three reasons for a cut-off, and is frozen.
            plain = dataclasses.replace(reply, finish="length")
            reply = reply if text_game.read(reply) == text_game.read(plain) else plain
        names = self.model_names.expected()
        if reply.model and names and reply.model not in names and not handling.allow_model_change:
            change = f"answered as {in_words(names)}, and now as {in_words([reply.model])}"
            return Failure(f"the server {change} (--allow-model-change accepts that)", "fatal")
        return reply

    def play(self, reply: Reply, text_game: TextGame, handling: Handling) -> Played:
        """Play a `playable` reply, and note when it came and from which model."""
        decision = text_game.decide(reply)
        decision.time = round(time.time(), 3)
        decision.any_model = handling.allow_model_change and bool(reply.model)
        self.model_names.add([decision])
        return Played(text_game.game.item, decision, reply, text_game.game.turns[-1])

    def measure_prompt(self, text_game: TextGame, answer: Reply | Decision) -> Failure | None:
        """Keep the server's count of the present prompt, unless it shows that part was dropped."""
        tokens = (answer.usage or {}).get("prompt_tokens")
        if not (tokens and isinstance(tokens, int)):
            return None
        words = len(_WORD.findall(msgspec.json.encode(text_game.shown())))
        earlier = self._sizes.get(text_game)
        # A template may drop a tool loop's thoughts once the user speaks again.
        may_shrink = text_game.attached and text_game.history[-1]["role"] == "user"
        if earlier and earlier.host == answer.provider and not may_shrink:
            new_words = words - earlier.words
            room = _WORDS_A_TOKEN * (tokens - earlier.tokens)
            if new_words >= _FEWEST_NEW_WORDS and new_words > room:
                growth = f"by {new_words:,} words, but from {earlier.tokens:,} to {tokens:,} tokens"
                cause = f"the server dropped part of the prompt: it grew {growth}"
                return Failure(cause, "overflow")
        # A stateless prompt shows an error only once, so later ones do not extend it.
        if text_game.presentation.keeps_replies or not text_game.game.observation().last_error:
            is_placeholder = words > _WORDS_A_TOKEN * tokens
            size = _PromptSize(words, tokens, answer.provider)
            self._sizes[text_game] = None if is_placeholder else size
        return None
