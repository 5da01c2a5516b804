"""The model that is being trained plays whole games: to learn from them, or to be measured."""

import contextlib
from dataclasses import dataclass
from typing import Self

import numpy as np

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
from zendo_core.kernels.layout import Floats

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
    def of(cls, provenance: Provenance, presentation: str | None, **budgets: int) -> Self:
        """In the presentation that was asked for, or else in the one that the model knows."""
        presentation = with_version(choose_presentation(presentation, provenance.presentation))
        if presentation.startswith("tools"):
            raise ZendoError("this trainer knows no tools; choose chat or stateless")
        return cls(presentation, **budgets)


def play(
    model: LanguageModel, games: Environment, how: Playing, temperature: float, weighs: bool = False
) -> tuple[list[list[Trace]], Floats]:
    """Play every game to its end, and return each one's replies.

    If it `weighs`, each game's p_ideal around every turn comes too, which takes a pass a turn.
    """
    # A new back end, because its caches go stale with every update of the weights.
    backend = MlxBackend(
        model,
        sampling={"temperature": temperature, **_NO_FILTER},
        thinking_tokens=how.thinking_tokens,
        answer_tokens=how.answer_tokens,
    )
    traces = backend.keep_traces()
    played: list[list[Trace]] = [[] for _ in games.games]
    chances = [games.step([None] * len(played)).p_ideal] if weighs else []
    with contextlib.closing(backend):
        while any(requests := games.requests()):
            replies = _answers(backend, [request for request in requests if request])
            step = games.step([replies[request] if request else None for request in requests])
            if weighs:
                chances.append(step.p_ideal)
            for own, request in zip(played, requests, strict=True):
                if request:
                    own.append(traces[request])
    return played, np.transpose(chances)


def validate(model: LanguageModel, manifest: Manifest, how: Playing, temperature: float) -> Metrics:
    """The share of these train items that the model wins, and its experiments."""
    games = []
    for start in range(0, len(manifest.items), _IN_FLIGHT):
        part = Environment(presentation=how.presentation)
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
