"""A table of games, measured under one prior."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zbench.analysis.diagnosis import stated_hypotheses
from zbench.analysis.diagnosis.causes import causes_of
from zbench.analysis.diagnosis.ideal import IdealPlayer
from zbench.analysis.diagnosis.options import Choices, measure_choices
from zbench.analysis.diagnosis.priors import SpaceOf, spaces_under
from zbench.analysis.diagnosis.reader import reader_wins
from zbench.analysis.diagnosis.step_measures import Columns, measure
from zbench.formats.played.steps import NONE
from zbench.formats.played.table import GameTable
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.languages.budget import depth_of


@dataclass(frozen=True)
class Measurement:
    """Each part is worked out once, when it is first asked for. An array has an entry a game."""

    table: GameTable
    prior: str
    threads: int | None = None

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
    def ideal(self) -> IdealPlayer:
        return IdealPlayer(self.table, self.space_of, self.threads)

    @cached_property
    def needed(self) -> Ints:
        return self.ideal.experiments_needed()

    @cached_property
    def causes(self) -> Ints:
        return causes_of(self.table, self.columns.endings, self.needed)

    @cached_property
    def reader_wins(self) -> Flags:
        return reader_wins(self.table, self.space_of, self.threads)

    @property
    def beyond_evidence(self) -> Floats:
        """The player's win less the reader's. It is NaN for a rule that no reader could name."""
        gains = self.table.won.astype(float) - self.reader_wins
        return np.where(self.columns.endings.is_within, gains, np.nan)

    @cached_property
    def agreement(self) -> Floats:
        """It has an entry for each step."""
        return stated_hypotheses.measure_agreement(self.table, self.threads)

    @cached_property
    def stated(self) -> stated_hypotheses.ByStep | None:
        """The measures of the player's hypotheses, if it has any."""
        if not stated_hypotheses.has_hypotheses(self.table):
            return None
        chances = self.columns.experiments.chance if self.prior == "language" else None
        return stated_hypotheses.measure_hypotheses(self.table, chances, self.table.won)

    @cached_property
    def choices(self) -> Choices | None:
        """How well the player chose among options, if it had any."""
        if (self.table.steps["options"] == NONE).all():
            return None
        return measure_choices(self.table, self.space_of, self.threads)
