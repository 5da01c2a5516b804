"""Quick play for a tiny llama whose template marks no turns, so that each prompt extends the last.

Such a model replies in two or three tokens. mlx-lm's generator spends far longer on moving caches
in and out of its batch than on the arithmetic, so here each chat keeps its own, in NumPy.
"""

from collections import OrderedDict

import mlx.core as mx
import numpy as np

from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.sampling import Generation
from zbench.players.mlx.tiny.llama import Array, Llama, Memory

_LONGEST_TURN = 128
"""A prompt that adds more tokens than this to the last one is read afresh."""


class QuickBatch:
    """Stands in for `Batch`, and samples the same tokens."""

    def __init__(self, model: LanguageModel) -> None:
        self._llama = Llama(model.network)
        self._running: dict[Generation, Memory] = {}
        self._prompts: OrderedDict[tuple[int, ...], Memory] = OrderedDict()
        self._most_at_once = 0
        self.generated = 0

    def add(self, generation: Generation) -> None:
        """Start a reply, from the memory of its chat's last prompt if that is still kept."""
        prompt = tuple(generation.prompt)
        starts = (prompt[:-added] for added in range(1, min(len(prompt), _LONGEST_TURN)))
        known = next(filter(None, map(self._prompts.get, starts)), self._llama.blank)
        self._running[generation] = known
        self._most_at_once = max(self._most_at_once, len(self._running))

    def step(self) -> list[Generation]:
        """Go on by a token, and return those that have ended."""
        if not self._running:
            return []
        generations = list(self._running)
        memories = list(self._running.values())
        unread = [each.tokens_so_far()[own[0].shape[3] :] for each, own in self._running.items()]
        lasts = np.cumsum([len(tokens) for tokens in unread]) - 1
        logits, memories, _ = self._llama.read(memories, unread, lasts)
        self._running.update(zip(generations, memories, strict=True))
        for generation, memory in self._running.items():
            if not generation.trace.tokens:
                self._keep(generation.prompt, memory)
        _choose(generations, logits)
        # Where the grammar allows only the end, the model need not be asked.
        ending = [each for each in generations if not each.finish and each.matcher.is_stopped()]
        _choose(ending, logits[: len(ending)])
        self.generated += len(generations) + len(ending)
        self._running = {each: own for each, own in self._running.items() if not each.finish}
        return [each for each in generations if each.finish]

    def close(self) -> None:
        self._prompts.clear()

    def _keep(self, prompt: list[int], memory: Memory) -> None:
        self._prompts[tuple(prompt)] = memory
        self._prompts.move_to_end(tuple(prompt))
        while len(self._prompts) > 4 * self._most_at_once:
            self._prompts.popitem(last=False)


def _choose(generations: list[Generation], logits: Array) -> None:
    pairs = zip(generations, logits, strict=True)
    mx.eval([generation(mx.array(scores[None])) for generation, scores in pairs])
    for generation in generations:
        generation.tokens_so_far()
