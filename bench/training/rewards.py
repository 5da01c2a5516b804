"""What a finished game is worth."""

from __future__ import annotations

import logging
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from zbench.analysis.facts import GameFacts, measure_each
from zbench.arguments import plain, plain_arguments
from zbench.files.errors import Place
from zbench.formats.games import PlayedGame
from zbench.players.calling import describe_error
from zbench.players.choosing import import_object
from zbench.training.items import train_class
from zendo_core import Game, Turn, ZendoError
from zendo_core.errors import quoted

TURN_PRICE = 0.01

log = logging.getLogger("zbench")


@dataclass(frozen=True)
class Episode:
    """A game's turns, and its facts as `zbench diagnose` measures them."""

    turns: tuple[Turn, ...]
    facts: GameFacts


Term = Callable[[Episode], float]


def win(episode: Episode) -> float:
    return float(episode.facts.outcome == "win")


def stop(episode: Episode) -> float:
    """p_ideal at the first submission, or 0 with none, less a price for each turn before it."""
    actions, submissions = [turn.action for turn in episode.turns], episode.facts.submissions
    if not submissions:
        return -TURN_PRICE * len(actions)
    return submissions[0].p_ideal - TURN_PRICE * actions.index("submit")


def information(episode: Episode) -> float:
    """The share of the bits left by the seeds that experiments removed."""
    left = math.log2(episode.facts.alive_seeds)
    return math.fsum(each.bits for each in episode.facts.experiments) / left if left else 0.0


def consistency(episode: Episode) -> float:
    return float(-sum(not each.consistent for each in episode.facts.submissions))


TERMS: dict[str, Term] = {term.__name__: term for term in (win, stop, information, consistency)}
PRESETS = ("win", "win+stop", "win+information", "win+consistency", "all")
_TERM = re.compile(r"\s*([+,]?\s*-?)\s*(?:(\d*\.?\d+(?:e-?\d+)?)\s*\*\s*)?([\w.:]+)\s*")


@dataclass(frozen=True)
class Reward:
    """A weighted sum of terms. Call it on games for one number each."""

    terms: tuple[tuple[float, Term], ...]

    def __call__(self, games: Sequence[Game]) -> list[float]:
        return [self.of(episode) for episode in episodes(games)]

    def of(self, episode: Episode) -> float:
        total = 0.0
        for weight, term in self.terms:
            try:
                value = plain(term(episode))
            except Exception as error:
                raise ZendoError(f"the reward failed: {describe_error(error)}") from error
            if not isinstance(value, numbers.Real) or not math.isfinite(value):
                raise ZendoError(f"a reward must be a finite number, not {quoted(value)}")
            total += weight * float(value)
        return total


@plain_arguments
def reward(spec: str | Term | Mapping[str | Term, float]) -> Reward:
    """From text such as "win+0.5*stop", a function of an `Episode`, or weights for either."""
    if isinstance(spec, str):
        weighted = _parse(spec)
    else:
        weighted = list(spec.items()) if isinstance(spec, Mapping) else [(spec, 1.0)]
    for _, weight in weighted:
        if not isinstance(weight, numbers.Real) or not math.isfinite(weight):
            raise ZendoError(f"a reward's weight must be a finite number, not {quoted(weight)}")
    terms = tuple(
        (
            weight,
            (TERMS.get(term.lower()) or import_object(term, "reward", [*TERMS, "all"]))
            if isinstance(term, str)
            else term,
        )
        for term, weight in weighted
    )
    if all(term in (stop, information, consistency) for _, term in terms):
        log.warning("without win, this reward can be earned by a player that never wins")
    return Reward(terms)


def _parse(spec: str) -> list[tuple[str | Term, float]]:
    weighted: list[tuple[str | Term, float]] = []
    position = 0
    while position < len(spec) or not weighted:
        if not (match := _TERM.match(spec, position)) or (weighted and not match[1]):
            raise ZendoError(
                f"cannot read the reward {quoted(spec)}; expected a sum such as win+0.5*stop"
            )
        weight = float(match[2] or 1) * (-1 if "-" in match[1] else 1)
        weighted += [
            (name, weight) for name in (TERMS if match[3].lower() == "all" else [match[3]])
        ]
        position = match.end()
    return weighted


def episodes(games: Sequence[Game]) -> list[Episode]:
    played = []
    for game in games:
        hidden = train_class(game.item.rule, game.item.world)
        played.append(
            PlayedGame(game.item, hidden, game.turns, game.outcome, Place(game.item.task_id))
        )
    return [
        Episode(game.turns, facts) for game, facts in zip(games, measure_each(played), strict=True)
    ]
