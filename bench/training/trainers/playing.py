"""The model that is being trained plays whole games: to learn from them, or to be measured."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

from zbench.formats.manifests import Manifest
from zbench.players.mlx.backend import MlxBackend
from zbench.players.mlx.models import LanguageModel
from zbench.players.mlx.provenance import Provenance
from zbench.players.mlx.sampling import Trace
from zbench.players.protocol import Failure, Reply, Request
from zbench.running.presentations import choose_presentation, with_version
from zbench.training.environment import Environment
from zbench.training.trainers.checkpoints import Metrics
from zendo_core import ZendoError

_IN_FLIGHT = 64
"""Validation plays so many games at a time."""
# GRPO's loss takes the policy to be the model's softmax under the grammar, and nothing else.
_NO_FILTER = {"top_p": 1.0, "top_k": 0, "presence_penalty": 0.0}


@dataclass(frozen=True)
class Playing:
    """How games are shown to the model, and how long its replies may be."""

    presentation: str
    thinking_tokens: int
    answer_tokens: int

    @classmethod
    def of(cls, asked: str | None, provenance: Provenance, **budgets: int) -> Playing:
        """In the presentation that was asked for, or else in the one that the model knows."""
        presentation = with_version(choose_presentation(asked, provenance.presentation))
        if presentation.startswith("tools"):
            raise ZendoError("this trainer knows no tools; choose chat or stateless")
        return cls(presentation, **budgets)


class SampledTurn(NamedTuple):
    """A reply's tokens, and p_ideal before and after its turn."""

    trace: Trace
    p_before: float
    p_after: float


def play(
    model: LanguageModel, games: Environment, how: Playing, temperature: float
) -> list[list[SampledTurn]]:
    """Play every game to its end, and return each one's decisions."""
    # A new back end, because its caches go stale with every update of the weights.
    backend = MlxBackend(
        model,
        sampling={"temperature": temperature, **_NO_FILTER},
        thinking_tokens=how.thinking_tokens,
        answer_tokens=how.answer_tokens,
    )
    traces = backend.keep_traces()
    decisions: list[list[SampledTurn]] = [[] for _ in games.games]
    before = games.step([None] * len(decisions)).p_ideal
    with contextlib.closing(backend):
        while any(requests := games.requests()):
            replies = _answers(backend, [request for request in requests if request])
            after = games.step([replies[each] if each else None for each in requests]).p_ideal
            for k, request in enumerate(requests):
                if request:
                    decisions[k].append(SampledTurn(traces[request], before[k], after[k]))
            before = after
    return decisions


def validate(model: LanguageModel, manifest: Manifest, how: Playing, temperature: float) -> Metrics:
    """The share of these train items that the model wins, and its experiments."""
    games = []
    for start in range(0, len(manifest.items), _IN_FLIGHT):
        part = Environment(presentation=how.presentation, prior="catalog")  # p_ideal is not used
        part.reset(manifest.items[start : start + _IN_FLIGHT])
        play(model, part, how, temperature)
        games += part.games
    return {
        "validation_wins": sum(game.outcome == "win" for game in games) / len(games),
        "validation_experiments": sum(game.num_experiments for game in games) / len(games),
    }


def _answers(backend: MlxBackend, requests: list[Request]) -> dict[Request, Reply]:
    for request in requests:
        backend.start(request)
    replies: dict[Request, Reply] = {}
    while len(replies) < len(requests):
        for request, result in backend.collect():
            if isinstance(result, Failure):
                raise ZendoError(result.cause)
            replies[request] = result
    return replies
