"""Why games were lost: each is played again with one more part of the player made ideal."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct

from zbench.analysis.diagnosis.timelines import batches
from zbench.formats.games import PlayedGame
from zendo_core import Catalog, Scene, VersionSpace, VersionSpaces, ZendoError, catalog, label
from zendo_core.definitions import Terms
from zendo_core.equivalence import counterexample
from zendo_core.errors import quoted
from zendo_core.greedy import NO_CLASS, GreedyPaths, greedy_paths, most_probable
from zendo_core.kernels.posterior import TIE
from zendo_core.seeding import derive_seed

CAUSES = ("reading", "choosing", "stopping", "beyond")

Evidence = list[tuple[Scene, bool]]


class Replays(Struct, frozen=True, gc=False):
    """Who wins one game (1) and who does not (0), and the four causes, which add up to 1 - win."""

    player: int
    reader: int
    """An ideal reader who sees all that the player sees."""
    chooser: int
    """An ideal reader who runs as many experiments as the player, but those of `greedy`."""
    greedy: int
    """The `greedy` player, within the game's budget."""
    reading: int
    choosing: int
    stopping: int
    beyond: int
    greedy_experiments: int
    """How many experiments `greedy` runs in this game."""


def replay(games: Sequence[PlayedGame], threads: int | None = None) -> list[Replays]:
    """Play each game again three times, with one more part of the player made ideal each time.

    Args:
        games: Finished games, of any arms and worlds.
        threads: How many threads to use; by default, one a core.

    Returns:
        The results of each game's replays, in the order of the games.

    Raises:
        ZendoError: If a game is unfinished.
    """
    for game in games:
        if game.outcome is None:
            raise ZendoError(f"game {quoted(game.item.task_id)} is unfinished, so it has no cause")
    found: dict[int, Replays] = {}
    for world, positions in batches(games):
        batch = [games[position] for position in positions]
        found.update(zip(positions, _replay_batch(batch, catalog(world), threads), strict=True))
    return [found[position] for position in range(len(games))]


def usable_submissions(terms: Terms) -> int:
    """How many of the submissions on offer the budget can pay for."""
    return min(terms.submissions, terms.budget // terms.submission_cost)


class _Plan(NamedTuple):
    """A game for an ideal reader alone: how many experiments it may run before each submission."""

    game: PlayedGame
    legs: list[int]


def _replay_batch(
    games: Sequence[PlayedGame], classes: Catalog, threads: int | None
) -> Iterator[Replays]:
    terms = [game.terms for game in games]
    like_player = [_Plan(game, _legs(game, own)) for game, own in zip(games, terms, strict=True)]
    like_greedy = [_Plan(game, _greedy_legs(own)) for game, own in zip(games, terms, strict=True)]
    # Both replays start along the same path, so it is walked once.
    longer = [max(a.legs[0], b.legs[0]) for a, b in zip(like_player, like_greedy, strict=True)]
    seeded = VersionSpaces.of(classes, [game.item.seeds for game in games], threads)
    paths = greedy_paths(seeded, [game.hidden.index for game in games], longer, threads)
    return map(
        _replays,
        [game.outcome == "win" for game in games],
        _read_beside(like_player, classes, threads),
        _play_alone(like_player, paths, threads),
        _play_alone(like_greedy, paths, threads),
        map(min, paths.lengths.tolist(), [plan.legs[0] for plan in like_greedy]),
    )


@functools.cache
def _replays(player: bool, reader: bool, chooser: bool, greedy: bool, experiments: int) -> Replays:
    wins = int(player), int(reader), int(chooser), int(greedy)
    causes = reader - player, chooser - reader, greedy - chooser, 1 - greedy
    return Replays(*wins, *causes, experiments)


@functools.cache
def _greedy_legs(terms: Terms) -> list[int]:
    """`greedy` keeps back the price of its submissions, and spends the rest before the first."""
    return [terms.spare_experiments] + [0] * (usable_submissions(terms) - 1)


def _legs(game: PlayedGame, terms: Terms) -> list[int]:
    """The player's valid experiments before each submission, those left unused included."""
    legs = [0]
    for turn in game.turns:
        if turn.rule is not None:
            legs.append(0)
        elif turn.action == "experiment":
            legs[-1] += 1
    submissions = max(len(legs) - 1, len(_greedy_legs(terms)))
    return (legs + [0] * submissions)[:submissions]


def _play_alone(plans: Sequence[_Plan], paths: GreedyPaths, threads: int | None) -> list[bool]:
    """Whether each plan wins. `paths` holds the experiments of their first legs."""
    classes = paths.catalog
    won = [False] * len(plans)
    playing: dict[int, Sequence[tuple[Scene, bool]]]
    playing = {position: plan.game.item.seeds for position, plan in enumerate(plans)}
    number = 0
    while playing:
        legs = [plans[position].legs[number] for position in playing]
        if number:
            spaces = VersionSpaces.of(classes, list(playing.values()), threads)
            hidden = [plans[position].game.hidden.index for position in playing]
            paths = greedy_paths(spaces, hidden, legs, threads)
        guesses = paths.leaders(after=legs).tolist()
        going_on: dict[int, Sequence[tuple[Scene, bool]]] = {}
        for row, (position, evidence) in enumerate(playing.items()):
            game, own_legs = plans[position]
            if guesses[row] == game.hidden.index:
                won[position] = True
            elif number + 1 < len(own_legs):
                refutation = _counterexample(game, classes[guesses[row]].text, number)
                going_on[position] = [*evidence, *paths.evidence(row, legs[row]), refutation]
        playing = going_on
        number += 1
    return won


@dataclass(slots=True)
class _Reader:
    """An ideal reader who follows a player's turns."""

    game: PlayedGame
    submissions: int
    evidence: Evidence
    turns_seen: int = 0
    refuted: frozenset[int] = field(default_factory=frozenset)
    """Classes that a transcript calls wrong without giving a counterexample."""

    def watch(self, classes: Catalog) -> int:
        """Follow the player up to its next submission, and return the class that it submits."""
        for turn in self.game.turns[self.turns_seen :]:
            self.turns_seen += 1
            if turn.correct:
                return self.game.hidden.index
            if turn.rule is not None:
                return NO_CLASS if turn.fault else _class_of(turn.rule, classes)
            if turn.scene:
                self.evidence.append((turn.scene, bool(turn.label)))
        return NO_CLASS

    def see_verdict(self, submitted: int) -> None:
        """Learn what the player learned from the submission that `watch` stopped at."""
        turn = self.game.turns[self.turns_seen - 1] if self.turns_seen else None
        if turn is None or turn.action != "submit" or turn.correct:
            return
        if turn.scene:
            self.evidence.append((turn.scene, bool(turn.label)))
        else:
            self.refuted |= {submitted}


def _read_beside(plans: Sequence[_Plan], classes: Catalog, threads: int | None) -> list[bool]:
    """Whether an ideal reader beside each player wins."""
    won = [False] * len(plans)
    playing = {
        position: _Reader(game, len(legs), list(game.item.seeds))
        for position, (game, legs) in enumerate(plans)
    }
    number = 0
    while playing:
        submitted = [reader.watch(classes) for reader in playing.values()]
        spaces = VersionSpaces.of(classes, [each.evidence for each in playing.values()], threads)
        guesses = most_probable(spaces, submitted).tolist()
        going_on = {}
        for row, (position, reader) in enumerate(playing.items()):
            guess = guesses[row]
            if guess in reader.refuted:
                guess = _best_unrefuted(spaces[row], reader.refuted, submitted[row])
            if guess == reader.game.hidden.index:
                won[position] = True
            elif number + 1 < reader.submissions:
                reader.see_verdict(submitted[row])
                if guess != submitted[row]:
                    own = _counterexample(reader.game, classes[guess].text, number)
                    reader.evidence.append(own)
                going_on[position] = reader
        playing = going_on
        number += 1
    return won


def _best_unrefuted(space: VersionSpace, refuted: frozenset[int], preferred: int) -> int:
    left = [each for each in space.posterior() if each.rule_class.index not in refuted]
    floor = left[0].probability * (1 - TIE)
    tied = [each.rule_class.index for each in left if each.probability >= floor]
    return preferred if preferred in tied else tied[0]


@functools.lru_cache(maxsize=16384)
def _class_of(rule: str, classes: Catalog) -> int:
    index = classes.index_of(rule)
    return NO_CLASS if index is None else index


def _counterexample(game: PlayedGame, wrong_rule: str, number: int) -> tuple[Scene, bool]:
    """What the game shows for this rule as its submission `number`, counted from 0."""
    item = game.item
    scene = counterexample(item.rule, wrong_rule, item.world, derive_seed(item.seed, number))
    if scene is None:
        raise ZendoError(f"game {quoted(item.task_id)}: its hidden rule is not of its class")
    return scene, label(item.rule, [scene], item.world)[0]
