"""Many games that step together, for reinforcement learning."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from zbench.analysis.facts import fitted
from zbench.arguments import plain_arguments
from zbench.players.protocol import Reply, Request
from zbench.running.conversation import Conversation, as_reply, make_settings
from zbench.training.items import train_class
from zendo_core import (
    Experiment,
    Game,
    Interventions,
    Item,
    Scene,
    Submit,
    Turn,
    VersionSpace,
    ZendoError,
    catalog,
)
from zendo_core.circuits import scene_array
from zendo_core.definitions import world_of
from zendo_core.errors import quoted
from zendo_core.game.moves import Action
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.kernels.posterior import weigh_each
from zendo_core.worlds import World


@dataclass(frozen=True, eq=False)
class Step:
    """One entry a game. It is for rewards and logs: a policy should see only its `Request`."""

    alive: Ints
    p_ideal: Floats
    """Both are after the step."""
    bits: Floats
    """log2(alive before / alive after) for an experiment, and 0 for anything else."""
    consistent: list[bool | None]
    """Whether a valid submission fitted the evidence; None for anything else."""
    done: Flags
    won: Flags
    _before: list[tuple[Game, int] | None] = field(repr=False)

    @cached_property
    def best_bits(self) -> Floats:
        """The most bits that an experiment could be expected to give, before the step.

        It searches a whole pool for each game, so it is computed only when it is read.
        """
        bits = np.zeros(len(self._before))
        for k, before in enumerate(self._before):
            if before:
                game, turns = before
                bits[k] = (
                    VersionSpace(game.world, game.item.evidence(game.turns[:turns]))
                    .best_experiment()
                    .bits
                )
        return bits


class Environment:
    """Games of train items, under the evaluation's own rules and prompts. It is deterministic."""

    @plain_arguments
    def __init__(
        self,
        interventions: Interventions | None = None,
        *,
        scaffold: str | None = None,
        seed: int = 0,
        presentation: str = "stateless",
    ) -> None:
        """`seed` only seeds the requests, for a policy that samples."""
        self._settings = make_settings({}, presentation, interventions, None, scaffold, seed)
        self.reset([])

    def reset(self, items: Iterable[Item]) -> Step:
        """Start one game an item."""
        self.conversations = [Conversation._under(item, self._settings) for item in items]
        for conversation in self.conversations:
            conversation._holds_replies = True
        self.games = [each.game for each in self.conversations]
        self._hidden = np.array([_hidden_index(game.item) for game in self.games], np.int64)
        self._alive, self._p_ideal = np.zeros(len(self.games), np.int64), np.zeros(len(self.games))
        self._spaces = np.full(
            (
                len(self.games),
                max(
                    len(catalog(w).everything)
                    for w in {g.world for g in self.games} | {world_of("basic")}
                ),
            ),
            ~np.uint64(0),
        )
        for seed in (0, 1):
            shown = {k: game.item.seeds[seed] for k, game in enumerate(self.games)}
            labels = self._show({k: scene for k, (scene, _) in shown.items()})
            if wrong := [k for k, (_, label) in shown.items() if labels[k] != label]:
                raise ZendoError(
                    f"item {quoted(self.games[wrong[0]].item.task_id)} has a mislabelled seed"
                )
        return self._step(
            np.zeros(len(self.games)), [None] * len(self.games), [None] * len(self.games)
        )

    @plain_arguments
    def fork(self, copies: int = 1, games: Sequence[int] | None = None) -> Environment:
        """A new environment with `copies` of each of these games in a row, as they stand."""
        chosen = np.repeat(range(len(self.games)) if games is None else games, copies).astype(int)
        forked = copy.copy(self)
        forked.conversations = [self.conversations[k].copy() for k in chosen]
        forked.games = [each.game for each in forked.conversations]
        forked._hidden, forked._spaces = self._hidden[chosen], self._spaces[chosen]
        forked._alive, forked._p_ideal = self._alive[chosen], self._p_ideal[chosen]
        return forked

    def request(self, game: int) -> Request:
        """What one game's policy is shown. Copies of a game get different seeds."""
        return self.conversations[game].request(game)

    def requests(self) -> list[Request | None]:
        """One a game, and None for a game that has ended."""
        return [None if game.outcome else self.request(k) for k, game in enumerate(self.games)]

    def step(self, actions: Sequence[Action | Reply | str | None]) -> Step:
        """Play an action or a reply in each game. None waits; an ended game ignores its entry."""
        if len(actions) != len(self.games):
            raise ZendoError(f"expected {len(self.games)} actions, one a game, not {len(actions)}")
        tried: dict[int, Scene] = {}
        replies: dict[int, Reply] = {}
        counterexamples: dict[int, Scene] = {}
        consistent: list[bool | None] = [None] * len(actions)
        before: list[tuple[Game, int] | None] = [None] * len(actions)
        for k, (game, action) in enumerate(zip(self.games, actions, strict=True)):
            if action is None or game.outcome:
                continue
            before[k] = game, len(game.turns)
            if isinstance(action, (str, Reply)):
                replies[k] = as_reply(action)
                action = self.conversations[k]._read(replies[k])
            elif isinstance(action, Experiment):
                replies[k] = Reply(action.to_text(words=True))
            else:
                replies[k] = Reply(action.to_text() if isinstance(action, Submit) else "")
            if isinstance(action, Experiment) and game.allows(action):
                tried[k] = action.scene  # labelled below, all at once
                continue
            evidence, turn = game.evidence, game.step(action)
            self.conversations[k]._remember(replies[k])
            if turn.action == "submit":
                consistent[k] = all(fitted(str(turn.rule), evidence, game.world))
            if turn.scene:
                counterexamples[k] = turn.scene
        alive, labels = self._alive.copy(), self._show(tried | counterexamples)
        for k, scene in tried.items():
            self.conversations[k]._record(Turn("experiment", scene, labels[k]), replies[k])
        bits = np.log2(alive / self._alive)
        bits[list(counterexamples)] = 0
        return self._step(bits, consistent, before)

    def _show(self, scenes: dict[int, Scene]) -> dict[int, bool]:
        """Label a scene for each of some games, and narrow their version spaces by it."""
        by_world: dict[World, list[int]] = {}
        for k in scenes:
            by_world.setdefault(self.games[k].world, []).append(k)
        labels: dict[int, bool] = {}
        for world, own in by_world.items():
            classes, games = catalog(world), np.array(own)
            rows, hidden = classes.rows(scene_array([scenes[k] for k in own])), self._hidden[games]
            positive = rows[np.arange(len(rows)), hidden >> 6] >> (hidden & 63).astype(
                np.uint64
            ) & np.uint64(1)
            spaces = (
                self._spaces[games, : rows.shape[1]]
                & (rows ^ (positive - np.uint64(1))[:, None])
                & classes.everything
            )
            self._spaces[games, : rows.shape[1]] = spaces
            self._alive[games], self._p_ideal[games] = weigh_each(spaces, classes.weights)
            labels.update(zip(own, positive.astype(bool).tolist(), strict=True))
        return labels

    def _step(
        self, bits: Floats, consistent: list[bool | None], before: list[tuple[Game, int] | None]
    ) -> Step:
        outcomes = [game.outcome for game in self.games]
        done, won = (
            np.array(list(map(bool, outcomes)), bool),
            np.array([each == "win" for each in outcomes], bool),
        )
        return Step(self._alive.copy(), self._p_ideal.copy(), bits, consistent, done, won, before)


def _hidden_index(item: Item) -> int:
    try:
        for scene, _ in item.seeds:
            item.world.check(scene)
        return train_class(item.rule, item.world).index
    except ZendoError as error:
        raise ZendoError(f"item {quoted(item.task_id)}: {error}") from None
