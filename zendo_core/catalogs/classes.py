"""What every catalog is: numbered rule classes with posterior weights."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from zendo_core.errors import ZendoError, quoted
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import Bits, Floats, Ints
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.worlds import World

Evidence = Iterable[tuple[Scene, bool]]
"""Scenes with their labels."""


@dataclass(frozen=True, slots=True)
class RuleClass:
    """All the rules that are equivalent to one. `index` is its place in its catalog."""

    index: int
    text: str
    mass: float
    tier: str | None = None
    family: str | None = None
    world: World | None = field(default=None, compare=False, repr=False)

    @property
    def rule(self) -> Rule:
        return Rule.parse(self.text, self.world)


class Snapshot(NamedTuple):
    """A version space in five numbers. Weights are posterior weights, not normalised."""

    alive: float
    total_weight: float
    top_weight: float
    ties: float
    fewest_nodes: float

    @property
    def p_ideal(self) -> float:
        return self.top_weight / self.total_weight if self.alive else 0.0

    def chance_of_choosing(self, weight: float) -> float:
        """The chance that an alive class of this weight is picked as the most probable."""
        return 1 / self.ties if weight >= self.top_weight * (1 - posterior.TIE) else 0.0


class Classes(ABC):
    """The part of a catalog that a version space needs. Arrays are indexed by class."""

    world: World

    @property
    @abstractmethod
    def everything(self) -> Bits:
        """The bit set of all classes."""

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """Posterior weights: 1 / (mass * (1 - mass))."""

    @property
    @abstractmethod
    def nodes(self) -> Ints: ...

    @abstractmethod
    def __getitem__(self, index: int) -> RuleClass: ...

    @abstractmethod
    def index_of(self, rule: Rule | str) -> int | None:
        """The index of the class that holds this rule, in whatever wording."""

    @abstractmethod
    def agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        """The classes of a bit set that give the scene this label."""

    @abstractmethod
    def trace(self, histories: Sequence[Evidence], threads: int | None = None) -> list[Floats]:
        """For each history, the fields of a `Snapshot` after each of its scenes."""

    def __len__(self) -> int:
        return posterior.count_members(self.everything)

    def snapshot(self, space: Bits) -> Snapshot:
        summary = np.empty(len(Snapshot._fields))
        posterior.summarise(space, self.weights, self.nodes, summary)
        return Snapshot(*summary.tolist())


def posterior_weights(positive: Ints, world: World) -> Floats:
    """From whole numbers, so that a mass and its complement get the very same weight."""
    product = positive.astype(np.float64) * (world.total_weight - positive)
    return np.divide(float(world.total_weight) ** 2, product, out=product, where=product > 0)


def checked_label(label: bool) -> bool:
    if label not in (True, False):
        raise ZendoError(f"a label is True or False, not {quoted(label)}")
    return label
