"""What a finished game is worth."""

import logging
import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from zbench.analysis.diagnosis.game_facts import GameFacts, facts_of
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import spaces_under
from zbench.arguments import plain, plain_arguments
from zbench.formats.played.table import GameTable
from zbench.players.function_backends import describe_error
from zbench.players.lookup import import_object
from zbench.training.items import train_class
from zendo_core import Game, Turn, ZendoError
from zendo_core.errors import quoted

TURN_PRICE = 0.01

log = logging.getLogger("zbench")


@dataclass(frozen=True)
class Episode:
    """One game, as a reward sees it.

    Args:
        turns: Each action, with what came of it.
        facts: What `zbench diagnose` measures of the game, such as its `outcome`, and its
            `experiments` and `submissions` with their exact posteriors.

    Example:
        >>> def brevity(episode: Episode) -> float:
        ...     return -len(episode.turns)
        >>> mine = reward({"win": 1, brevity: 0.01})
    """

    turns: tuple[Turn, ...]
    facts: GameFacts

    @property
    def is_past_the_depth(self) -> bool:
        """Whether the prior lacks the hidden rule, so that p_ideal is always a wrong rule's."""
        return not self.facts.p_hidden


Term = Callable[[Episode], float]


def win(episode: Episode) -> float:
    """1 for a win, and otherwise 0."""
    return float(episode.facts.outcome == "win")


def stop(episode: Episode) -> float:
    """p_ideal at the first submission, or 0 with none, less a price for each turn before it.

    Past the depth no moment to stop is better than another, so every game gets 0.
    """
    if episode.is_past_the_depth:
        return 0.0
    actions = [turn.action for turn in episode.turns]
    submissions = episode.facts.submissions
    if not submissions:
        return -TURN_PRICE * len(actions)
    return submissions[0].p_ideal - TURN_PRICE * actions.index("submit")


def information(episode: Episode) -> float:
    """The share of the bits left by the seeds that experiments removed."""
    left = math.log2(max(1, episode.facts.alive_seeds))
    return math.fsum(each.bits for each in episode.facts.experiments) / left if left else 0.0


def consistency(episode: Episode) -> float:
    """Minus 1 for each submission that contradicts the evidence."""
    return float(-sum(not each.consistent for each in episode.facts.submissions))


TERMS: dict[str, Term] = {term.__name__: term for term in (win, stop, information, consistency)}
_TERM = re.compile(r"\s*([+,]?\s*-?)\s*(?:(\d*\.?\d+(?:e-?\d+)?)\s*\*\s*)?([\w.:]+)\s*")


@dataclass(frozen=True)
class Reward:
    """A weighted sum of terms. Call it on games for one number each."""

    terms: tuple[tuple[float, Term], ...]
    prior: str

    def __call__(self, games: Sequence[Game]) -> list[float]:
        return [self.of(episode) for episode in self.episodes(games)]

    def episodes(self, games: Sequence[Game]) -> list[Episode]:
        """Games of train classes, measured under the prior."""
        for game in games:
            train_class(game.item.rule, game.item.world)
        table = GameTable.of(games)
        measured = facts_of(Measurement(table, self.prior), causes=False)
        return [Episode(game.turns, facts) for game, facts in zip(games, measured, strict=True)]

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
def reward(spec: str | Term | Mapping[str | Term, float], prior: str = "language") -> Reward:
    """Build a reward from named terms and your own functions.

    Args:
        spec: A sum such as "win+0.5*stop", a function of an `Episode`, or a weight for each of
            several names and functions. The names are "win", "stop", "information" and
            "consistency", and "module:function" for one of yours. In a sum, "all" is the four.
        prior: The rules that posteriors and bits are over: the whole "language", or the game's
            "catalog", under which it pays to know that list.

    Returns:
        A function that takes a list of games, and returns one number for each.

    Raises:
        ZendoError: If the sum cannot be read, or a name is unknown.

    Example:
        >>> from zbench import training
        >>> from zendo_core import Submit
        >>> game = Game(training.sample(1).items[0])
        >>> turn = game.step(Submit(game.item.rule))
        >>> reward("2*win + consistency")([game])
        [2.0]
    """
    spaces_under(prior, None)  # an unknown one is refused now, and not after the first games
    if isinstance(spec, str):
        weighted = _parse(spec)
    else:
        weighted = list(spec.items()) if isinstance(spec, Mapping) else [(spec, 1.0)]
    for _, weight in weighted:
        if not isinstance(weight, numbers.Real) or not math.isfinite(weight):
            raise ZendoError(f"a reward's weight must be a finite number, not {quoted(weight)}")
    terms = tuple((weight, _function_of(term)) for term, weight in weighted)
    if all(term in (stop, information, consistency) for _, term in terms):
        log.warning("without win, this reward can be earned by a player that never wins")
    return Reward(terms, prior)


def _function_of(term: str | Term) -> Term:
    if not isinstance(term, str):
        return term
    function: Term = TERMS.get(term.lower()) or import_object(term, "reward", [*TERMS, "all"])
    return function


def _parse(spec: str) -> list[tuple[str | Term, float]]:
    weighted: list[tuple[str | Term, float]] = []
    position = 0
    while position < len(spec) or not weighted:
        if not (match := _TERM.match(spec, position)) or (weighted and not match[1]):
            raise ZendoError(
                f"cannot read the reward {quoted(spec)}; expected a sum such as win+0.5*stop"
            )
        weight = float(match[2] or 1) * (-1 if "-" in match[1] else 1)
        names = TERMS if match[3].lower() == "all" else [match[3]]
        weighted += [(name, weight) for name in names]
        position = match.end()
    return weighted
