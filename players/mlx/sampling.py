"""One reply, token by token: a thought within its budget, then an answer within its grammar."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

import llguidance
import mlx.core as mx
import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from zbench.players.mlx.encoding import Example
from zbench.players.mlx.models import LanguageModel
from zbench.players.protocol import Failure, Reply, Request
from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

Mask = NDArray[np.uint8]
"""The tokens that are allowed, as little-endian bits."""


class Sampling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are those published for Qwen3.5-4B's runs. A `top_k` of 0 is no limit."""

    temperature: Annotated[float, Meta(ge=0)] = 1.0
    top_p: Annotated[float, Meta(gt=0, le=1)] = 0.95
    top_k: Annotated[int, Meta(ge=0)] = 20
    min_p: Annotated[float, Meta(ge=0, le=1)] = 0.0
    presence_penalty: float = 1.5

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        try:
            return msgspec.convert(fields, cls)
        except msgspec.ValidationError as error:
            names = ", ".join(cls.__struct_fields__)
            raise ZendoError(f"sampling: {error}; it takes {names}") from None

    def choose(self, scores: mx.array, seed: int) -> mx.array:
        """One token, from a vector of logits."""
        if self.temperature == 0:
            return mx.argmax(scores)
        scores, key = scores / self.temperature, mx.random.key(seed)
        if not self.top_k and self.top_p == 1 and not self.min_p:
            return mx.random.categorical(scores, key=key)
        k = min(self.top_k or len(scores), len(scores))
        tokens = mx.argpartition(-scores, k - 1)[:k]
        tokens = tokens[mx.argsort(-scores[tokens])]
        chances = mx.softmax(scores[tokens])
        kept = (mx.cumsum(chances, inclusive=False) < self.top_p) & (
            chances >= self.min_p * chances[0]
        )
        return tokens[mx.random.categorical(mx.where(kept, scores[tokens], -math.inf), key=key)]


@dataclass(frozen=True)
class Trace:
    """What training needs of a reply: each token with the mask that it was sampled under.

    A token that was put in for the model has no mask, and takes no loss.
    """

    prompt: list[int]
    tokens: list[int]
    masks: list[Mask | None]

    def example(self, count: int, advantage: float) -> Example:
        """Loss on those of the first tokens that the model chose. One with no rival has none."""
        chosen = {
            len(self.prompt) + k: mask
            for k, mask in enumerate(self.masks[:count])
            if mask is not None and np.count_nonzero(np.unpackbits(mask)) > 1
        }
        tokens = (self.prompt + self.tokens)[: max(chosen, default=0) + 1]
        return Example(tokens, list(chosen), [advantage] * len(chosen), list(chosen.values()))


def allowed(mask: Mask, vocabulary: int) -> mx.array:
    flags: Any = np.unpackbits(mask, axis=-1, count=vocabulary, bitorder="little").view(bool)
    return mx.array(flags)


@dataclass(eq=False)
class Generation:
    """The sampler of one sequence.

    The generator calls it a step ahead, and once more after the end. So it learns each token from
    its own last result, which is long computed by the time that the next call comes.
    """

    model: LanguageModel
    request: Request
    prompt: list[int]
    matcher: llguidance.LLMatcher
    sampling: Sampling
    thinking_tokens: int
    answer_tokens: int

    def __post_init__(self) -> None:
        model = self.model
        self.trace = Trace(self.prompt, [], [])
        self.thought: list[int] = []
        self.answer: list[int] = []
        self.thinking = self.thinking_tokens > 0
        self.forced_close = False
        self.finish = ""
        self._inserted: deque[int] = deque()
        self._pending: tuple[mx.array, Mask | None] | None = None
        self._seen: set[int] = set()
        self._penalty = mx.zeros(model.vocabulary)
        # A thought may not end the reply, or there would be no answer.
        in_thought = np.ones(-(-model.vocabulary // 32) * 32, bool)
        in_thought[model.stop_tokens] = False
        self._thought_mask = np.packbits(in_thought, bitorder="little")
        self._thought_allowed = allowed(self._thought_mask, model.vocabulary)

    def __call__(self, logprobs: mx.array) -> mx.array:
        self._take_pending()
        if self.finish:
            return mx.array(self.model.stop_tokens[:1], mx.uint32)
        if self._inserted:
            token, mask = mx.array(self._inserted.popleft()), None
        else:
            if self.thinking:
                mask, options = self._thought_mask, self._thought_allowed
            else:
                mask = np.frombuffer(self.matcher.compute_bitmask(), np.uint8)
                options = allowed(mask, self.model.vocabulary)
            scores = mx.where(options, logprobs[0] - self._penalty, -math.inf)
            seed = derive_seed(self.request.seed, len(self.trace.tokens))
            token = self.sampling.choose(scores, seed)
        self._pending = token, mask
        return token.astype(mx.uint32)[None]

    def __len__(self) -> int:
        return len(self.prompt) + len(self.trace.tokens)

    def tokens_so_far(self) -> list[int]:
        """The prompt and all that was sampled. The next call gives the token after them."""
        self._take_pending()
        return self.prompt + self.trace.tokens

    def result(self) -> Reply | Failure:
        if self.finish == "error":
            cause = self.matcher.get_error()[:200]
            return Failure(f"the answer left its grammar: {cause}", "request")
        usage = {"prompt_tokens": len(self.prompt), "completion_tokens": len(self.trace.tokens)}
        text, reasoning = self.model.decode(self.answer), self.model.decode(self.thought).strip()
        return Reply(text, reasoning, self.finish, self.forced_close, usage)

    def _take_pending(self) -> None:
        if self._pending is None:
            return
        (sampled, mask), self._pending = self._pending, None
        token = int(sampled)
        self.trace.tokens.append(token)
        self.trace.masks.append(mask)
        if mask is None:
            return
        if self.sampling.presence_penalty and token not in self._seen:
            self._seen.add(token)
            self._penalty[token] = self.sampling.presence_penalty
        if self.thinking:
            self._think(token)
        elif token in self.model.stop_tokens and self.matcher.is_accepting():
            self.finish = "stop"
        elif not self.matcher.consume_token(token):
            self.finish = "error"
        else:
            self.answer.append(token)
            if len(self.answer) >= self.answer_tokens:
                self.finish = "stop" if self.matcher.is_accepting() else "length"

    def _think(self, token: int) -> None:
        self.thought.append(token)
        form = self.model.template.thought
        assert form, "only a model with tokens for a thought gets a budget for one"
        end = form.end_tokens
        if self.thought[-len(end) :] == end:
            del self.thought[-len(end) :]
            self.thinking = False
            self._inserted.extend(self.model.encode(form.after_end))
        elif len(self.thought) >= self.thinking_tokens:
            self.thinking = False
            self.forced_close = True
            self._inserted.extend(self.model.encode(form.forced_end))
