"""The `greedy` player, with its moves worked out ahead for many games in one kernel call.

Its move depends on the evidence alone. Knowing the coming items only says which evidence will come
up, so a precomputed move is the very move that it would find when asked.
"""

from collections.abc import Sequence

from zbench.players.protocol import Reply
from zbench.players.zendo import scripted
from zendo_core import Experiment, Item, Observation, Submit, catalog
from zendo_core.definitions import World

GAMES_AT_ONCE = 1024

_Position = tuple[World, scripted.Evidence]


class PrecomputedGreedy:
    """A strategy that plays as `scripted.greedy` does."""

    def __init__(self) -> None:
        self._items: Sequence[Item] = ()
        self._number_of_start: dict[_Position, int] = {}
        self._moves: dict[_Position, Experiment | Submit] = {}

    def foresee(self, items: Sequence[Item]) -> None:
        """Take note of the items that will be played, in their order."""
        self._items = items
        starts = [(item.world, item.seeds) for item in items]
        self._number_of_start = {start: k for k, start in reversed(list(enumerate(starts)))}

    def __call__(self, observation: Observation, seed: int) -> Reply:
        position = observation.world, tuple(observation.labelled)
        if position not in self._moves and position in self._number_of_start:
            self._compute_from(self._number_of_start.pop(position))
        move = self._moves.get(position)
        wanted = isinstance(move, Experiment)
        if move is None or scripted.should_experiment(observation, wanted) != wanted:
            return scripted.greedy(observation, seed)  # an intervention or the budget steps in
        return Reply(move.to_text())

    def _compute_from(self, first: int) -> None:
        self._moves.clear()
        coming = self._items[first : first + GAMES_AT_ONCE]
        for world in dict.fromkeys(item.world for item in coming):
            classes = catalog(world)
            own = (item for item in coming if item.world is world)
            games = [(it.seeds, it.rule) for it in own if classes.index_of(it.rule) is not None]
            for evidence, leader, scene in scripted.ideal_positions(classes, games):
                move = Experiment(scene) if scene else Submit(classes.text_of(leader))
                self._moves[world, evidence] = move
