"""The `greedy` player, with its moves worked out ahead for many games in one kernel call.

Its move depends on the evidence alone. Knowing the coming items only says which evidence will come
up, so a rehearsed move is the very move that it would find when asked.
"""

from collections.abc import Sequence

from zbench.players.protocol import Reply
from zbench.players.zendo import scripted
from zendo_core import Experiment, Item, Observation, Scene, Submit, catalog
from zendo_core.definitions import World
from zendo_core.histories import Histories

GAMES_AT_ONCE = 1024

_Position = tuple[World, tuple[tuple[Scene, bool], ...]]
"""A world, and the evidence so far."""


class RehearsedGreedy:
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
            self._rehearse_from(self._number_of_start.pop(position))
        move = self._moves.get(position)
        wanted = isinstance(move, Experiment)
        if move is None or scripted.should_experiment(observation, wanted) != wanted:
            return scripted.greedy(observation, seed)  # an intervention or the budget steps in
        return Reply(move.to_text())

    def _rehearse_from(self, first: int) -> None:
        self._moves.clear()
        coming = self._items[first : first + GAMES_AT_ONCE]
        for world in dict.fromkeys(item.world for item in coming):
            classes = catalog(world)
            own = (item for item in coming if item.world is world)
            items = [item for item in own if classes.index_of(item.rule) is not None]
            seeds = Histories.of([item.seeds for item in items], world)
            paths = classes.ideal_paths(seeds, [item.rule for item in items])
            leaders = paths.leaders_after(paths.experiments.lengths).tolist()
            for game, item in enumerate(items):
                evidence = item.seeds
                for scene, label in paths.experiments.evidence(game, world):
                    self._moves[world, evidence] = Experiment(scene)
                    evidence += ((scene, label),)
                self._moves[world, evidence] = Submit(classes[leaders[game]].text)
