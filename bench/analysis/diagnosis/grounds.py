"""A table of games on one ground: the catalog, the wide catalog or the language."""

from dataclasses import dataclass
from functools import cached_property

from zbench.analysis.diagnosis import hypotheses
from zbench.analysis.diagnosis.causes import Replayed, replay
from zbench.analysis.diagnosis.columns import Columns, measure
from zbench.analysis.diagnosis.spaces import Prior, SpaceOf, spaces_under
from zbench.formats.table import GameTable
from zendo_core.kernels.layout import Floats
from zendo_core.languages.budget import depth_of


@dataclass(frozen=True)
class Ground:
    """Its measures and replays are worked out once, when they are first asked for."""

    table: GameTable
    prior: Prior
    has_replays: bool = True
    threads: int | None = None

    @property
    def ideal(self) -> str:
        return "occam" if self.prior == "language" else "greedy"

    @property
    def space_of(self) -> SpaceOf:
        return spaces_under(self.prior, self.threads)

    @property
    def depths(self) -> dict[str, int]:
        """The depth of the language of each world that was played."""
        worlds = self.table.definition.worlds
        played = (world for world in worlds if self.table.in_tiers(world.tiers).any())
        return {world.name: depth_of(world, None) for world in played}

    @cached_property
    def columns(self) -> Columns:
        return measure(self.table, self.space_of, self.threads)

    @cached_property
    def replayed(self) -> Replayed | None:
        return replay(self.table, self.prior, self.threads) if self.has_replays else None

    @cached_property
    def agreement(self) -> Floats:
        return hypotheses.measure_agreement(self.table, self.threads)

    @cached_property
    def stated(self) -> hypotheses.ByStep | None:
        """The measures of the player's hypotheses, if it has any."""
        if not hypotheses.has_hypotheses(self.table):
            return None
        return hypotheses.measure_hypotheses(self.table, self.prior == "language", self.threads)


def grounds_of(
    table: GameTable, prior: Prior, has_replays: bool = True, threads: int | None = None
) -> list[Ground]:
    """The ground of the released figures, and then the language if that is the prior."""
    priors: list[Prior] = ["catalog", "language"] if prior == "language" else [prior]
    return [Ground(table, each, has_replays, threads) for each in priors]
