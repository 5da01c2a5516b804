"""Many games that step together, for reinforcement learning."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zbench.analysis.diagnosis.priors import SpaceOf, spaces_under
from zbench.arguments import plain_arguments
from zbench.formats.manifests import Manifest
from zbench.players.protocol import Messages, Reply, Request
from zbench.running.conversation import as_reply, conversation_of, make_settings
from zbench.running.text_game import Said, TextGame
from zbench.training.items import Labeller, check_items, places_by_world
from zendo_core import Game, Interventions, Item, Scene, VersionSpaces, ZendoError, label
from zendo_core.checks import whole_number
from zendo_core.definitions import World
from zendo_core.game.moves import Action, Experiment, Turn
from zendo_core.kernels.layout import Flags, Floats, Ints

_Move = tuple[int, Said, Turn | None]
"""A game's place, what its player said, and the turn; None for an experiment not yet labelled."""


class _Group(NamedTuple):
    """The games of one world: their places in the batch, their numbers of scenes, their spaces."""

    places: Ints
    lengths: Ints
    spaces: VersionSpaces


class _Posteriors:
    """The games' version spaces at one moment. They take time, so they wait until they are read."""

    def __init__(self, games: Sequence[Game], space_of: SpaceOf) -> None:
        self._items = [game.item for game in games]
        self._turns = [game.turns for game in games]
        self._space_of = space_of
        self._earlier: dict[World, _Group] = {}
        """Those that were last read of these games, or of the games that they were forked from."""
        self._earlier_places = np.arange(len(games))

    def later(self, games: Sequence[Game], places: Ints) -> _Posteriors:
        """Those of games that went on from the ones at these places."""
        later = _Posteriors(games, self._space_of)
        was_read = "_groups" in vars(self)
        later._earlier = self._groups if was_read else self._earlier
        later._earlier_places = places if was_read else self._earlier_places[places]
        return later

    def column(self, name: Literal["alive", "p_ideal"]) -> NDArray[Any]:
        """That measure of each game's space, in the order of the batch."""
        values = np.zeros(len(self._items), np.int64 if name == "alive" else float)
        for group in self._groups.values():
            values[group.places] = getattr(group.spaces, name)
        return values

    def best_bits(self, chosen: Sequence[int]) -> Floats:
        """The bits that the best experiment promises in each of these games, and else 0."""
        bits = np.zeros(len(self._items))
        for group in self._groups.values():
            for row in np.flatnonzero(np.isin(group.places, chosen)).tolist():
                bits[group.places[row]] = group.spaces[row].best_experiment().bits
        return bits

    @cached_property
    def _groups(self) -> dict[World, _Group]:
        groups = {}
        for world, places in places_by_world(self._items).items():
            evidence = [self._items[place].evidence(self._turns[place]) for place in places]
            if earlier := self._earlier.get(world):
                rows = np.searchsorted(earlier.places, self._earlier_places[places])
                pairs = zip(evidence, earlier.lengths[rows], strict=True)
                spaces = earlier.spaces.take(rows).extend([own[known:] for own, known in pairs])
            else:
                spaces = VersionSpaces.of(self._space_of(world), evidence)
            groups[world] = _Group(np.array(places), np.array(list(map(len, evidence))), spaces)
        return groups


@dataclass(frozen=True, eq=False)
class Step:
    """What a step did, with one entry a game. It is for rewards and logs, not for the policy.

    What weighs the prior's classes is computed only when it is read, since that takes time.

    Args:
        consistent: Whether a valid submission fitted the evidence; None for anything else.
        done: Whether the game has ended.
        won: Whether it has been won.
    """

    consistent: list[bool | None]
    done: Flags
    won: Flags
    _before: _Posteriors = field(repr=False)
    _after: _Posteriors = field(repr=False)
    _moves: Sequence[_Move] = field(repr=False)

    @cached_property
    def alive(self) -> Ints:
        """How many classes fit the evidence, after the step."""
        return self._after.column("alive")

    @cached_property
    def p_ideal(self) -> Floats:
        """The posterior probability of the likeliest of them."""
        return self._after.column("p_ideal")

    @cached_property
    def bits(self) -> Floats:
        """log2(alive before / alive after) for an experiment, and 0 for anything else.

        The language may lack the hidden rule. Leaving no class then counts as leaving one.
        """
        shrinking = np.maximum(self._before.column("alive"), 1) / np.maximum(self.alive, 1)
        bits = np.zeros(len(shrinking))
        experimenters = [place for place, _, turn in self._moves if turn is None]
        bits[experimenters] = np.log2(shrinking[experimenters])
        return bits

    @cached_property
    def best_bits(self) -> Floats:
        """The most bits that an experiment promised before the step; 0 for a game with no move."""
        return self._before.best_bits([place for place, _, _ in self._moves])


class Environment:
    """Games of train items, under the evaluation's own rules and prompts. It is deterministic.

    Args:
        interventions: Changes to the rules of play.
        scaffold: "entropy" adds a way of reasoning to the prompt.
        seed: Seeds each request's `seed`, for a policy that samples.
        presentation: "stateless", "chat" or "tools".
        prior: What a `Step` counts: the whole rule "language", or the "catalog" of the game.

    Attributes:
        games: Each game's state, for rewards. It holds the hidden rule.
        conversations: The same games with their text, for `Guard.trainable` and `save_run`.

    Raises:
        ZendoError: If a setting is unknown.

    Example:
        >>> from zbench import training
        >>> games = Environment(presentation="chat")
        >>> step = games.reset(training.sample(2).items)
        >>> while any(prompts := games.messages()):
        ...     step = games.step(['{"action": "submit", "rule": "true"}' for _ in prompts])
        >>> step.won.tolist(), step.consistent
        ([False, False], [False, False])
    """

    @plain_arguments
    def __init__(
        self,
        interventions: Interventions | None = None,
        *,
        scaffold: str | None = None,
        seed: int = 0,
        presentation: str = "stateless",
        prior: str = "language",
    ) -> None:
        self._space_of = spaces_under(prior, None)
        self._settings = make_settings({}, presentation, interventions, None, scaffold, seed)
        self.reset([])

    def reset(self, items: Iterable[Item] | Manifest) -> Step:
        """Start one game a train item, in place of the games so far, and measure their seeds.

        Raises:
            ZendoError: If an item's rule is of the dev or sealed split, or a seed is mislabelled.
                The games so far are then kept.
        """
        listed = list(items.items if isinstance(items, Manifest) else items)
        check_items(listed)
        self._hold([TextGame(item, self._settings, True) for item in listed])
        self._posteriors = _Posteriors(self.games, self._space_of)
        return self.step([None] * len(listed))

    @plain_arguments
    def fork(self, copies: int = 1, games: ArrayLike | None = None) -> Environment:
        """Copy games as they stand, to play several continuations of each.

        Args:
            copies: How many copies of each game there are, in a row.
            games: The games' places, or a Boolean mask such as `~step.done`. By default, all.

        Returns:
            A new environment. This one is not changed, now or later.

        Raises:
            ZendoError: If a place is out of range, or a mask has another length than the batch.

        Example:
            >>> from zbench import training
            >>> games = Environment()
            >>> step = games.reset(training.sample(3).items)
            >>> len(games.fork(4, [True, False, True]).games)
            8
        """
        chosen = np.repeat(self._places(games), whole_number(copies, "copies", least=0))
        forked: Environment = copy.copy(self)
        forked._hold([self._text_games[k].copy() for k in chosen])
        forked._posteriors = self._posteriors.later(forked.games, chosen)
        return forked

    def messages(self) -> list[Messages | None]:
        """Return the chat messages to send for each game, and None for one that has ended.

        The lists are new. The messages in them are shared, so change only a copy of one.
        """
        return [None if each.game.outcome else each.messages() for each in self._text_games]

    def request(self, game: int) -> Request:
        """Return one game's messages, tools, observation and seed. Copies get different seeds."""
        return self._text_games[game].request(game)

    def requests(self) -> list[Request | None]:
        """Return each game's `request`, and None for one that has ended."""
        return [None if game.outcome else self.request(k) for k, game in enumerate(self.games)]

    def step(self, actions: Sequence[Action | Reply | str | None]) -> Step:
        """Play one move in each game. An invalid move costs its price, and raises nothing.

        Args:
            actions: For each game a reply, as text or a `Reply`; or an `Experiment` or `Submit`;
                or None, to wait. A game that has ended ignores its entry.

        Raises:
            ZendoError: If an entry is none of those, or there is not one a game. No game has then
                moved.
        """
        moves, scenes = self._judged(actions)
        labels = self._labeller.labels(scenes)
        consistent: list[bool | None] = [None] * len(scenes)
        for place, said, turn in moves:
            if turn is None:
                turn = Turn("experiment", scenes[place], labels[place])
            elif turn.action == "submit":
                consistent[place] = turn.correct or _fits(str(turn.rule), self.games[place])
            self._text_games[place].record(turn, said)
        before = self._posteriors
        self._posteriors = after = before.later(self.games, np.arange(len(self.games)))
        done = np.array([game.outcome is not None for game in self.games], bool)
        won = np.array([game.outcome == "win" for game in self.games], bool)
        return Step(consistent, done, won, before, after, moves)

    def _hold(self, text_games: list[TextGame]) -> None:
        self._text_games = text_games
        self.conversations = list(map(conversation_of, text_games))
        self.games = [each.game for each in text_games]
        self._labeller = Labeller([game.item for game in self.games])

    def _places(self, games: ArrayLike | None) -> Ints:
        every = np.arange(len(self.games))
        try:
            choice = every if games is None else np.ravel(games)
            places: Ints = every[choice] if choice.size else every[:0]
        except (IndexError, ValueError):
            raise ZendoError(
                f"games are chosen by their places from 0 to {len(every) - 1}, "
                f"or by a mask of {len(every)} Booleans"
            ) from None
        return places

    def _judged(
        self, actions: Sequence[Action | Reply | str | None]
    ) -> tuple[list[_Move], list[Scene | None]]:
        """Each move, and the scene of each valid experiment. It changes nothing."""
        if isinstance(actions, str) or not hasattr(actions, "__len__"):
            raise ZendoError(f"expected a list of actions, not {type(actions).__name__}")
        if len(actions) != len(self.games):
            raise ZendoError(f"expected {len(self.games)} actions, one a game, not {len(actions)}")
        moves: list[_Move] = []
        scenes: list[Scene | None] = [None] * len(actions)
        for place, (text_game, said) in enumerate(zip(self._text_games, actions, strict=True)):
            game = text_game.game
            if said is None or game.outcome:
                continue
            if isinstance(said, (str, Reply)):
                said = as_reply(said)
                action = text_game.read(said)
            elif isinstance(said, Action):
                action = said
            else:
                raise ZendoError(
                    f"action {place} is {type(said).__name__}; "
                    "expected text, a Reply, an Experiment, a Submit or None"
                )
            if isinstance(action, Experiment) and game.allows(action):
                scenes[place] = action.scene  # the whole batch is labelled in one call
                moves.append((place, said, None))
            else:
                moves.append((place, said, game.preview(action)))
        return moves, scenes


def _fits(rule: str, game: Game) -> bool:
    """Whether a rule labels all the evidence so far as it was shown."""
    scenes = [scene for scene, _ in game.evidence]
    return label(rule, scenes, game.world) == [shown for _, shown in game.evidence]
