"""What every catalog is: numbered rule classes with posterior weights."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from zendo_core.checks import checked_label, checked_labels, checked_offsets
from zendo_core.errors import ZendoError
from zendo_core.kernels import posterior
from zendo_core.kernels.layout import NO_PIECE, Bits, Bytes, Flags, Floats, Ints
from zendo_core.rules.rule import Rule
from zendo_core.scene_arrays import checked_scene_array
from zendo_core.scenes import Scene
from zendo_core.worlds import World

Evidence = Iterable[tuple[Scene, bool]]
"""Scenes with their labels."""


@dataclass(frozen=True, slots=True)
class RuleClass:
    """All the rules that are equivalent to one: they give every scene the same label.

    Attributes:
        index: Its place in its catalog.
        text: The first of its rules in the catalog's order, in the standard spelling.
        mass: The probability that a scene from the scene law is positive.
        tier: The tier that draws hidden rules from it; None for a user's own rule or a pair.
        family: The template that made it; None if `tier` is.
        world: The world whose scenes it labels.

    Example:
        >>> from zendo_core import catalog
        >>> first = catalog("basic")[0]
        >>> first.rule.english, first.mass, first.tier
        ('some piece is red', 0.421875, 'T1')
    """

    index: int
    text: str
    mass: float
    tier: str | None = None
    family: str | None = None
    world: World | None = field(default=None, compare=False, repr=False)

    @property
    def rule(self) -> Rule:
        """The text, parsed."""
        return Rule.parse(self.text, self.world)


class Snapshot(NamedTuple):
    """A version space in five numbers. Weights are posterior weights, not normalised.

    Attributes:
        alive: How many classes it holds.
        total_weight: The sum of their weights.
        top_weight: The largest of their weights.
        ties: How many have that weight.
        fewest_nodes: The size of the smallest rule among them; infinite if none is alive.
    """

    alive: float
    total_weight: float
    top_weight: float
    ties: float
    fewest_nodes: float

    @property
    def p_ideal(self) -> float:
        """The largest posterior probability; 0 if nothing is alive."""
        return self.top_weight / self.total_weight if self.alive else 0.0

    def chance_of_choosing(self, weight: float) -> float:
        """The chance that an alive class of this weight is picked as the most probable."""
        return 1 / self.ties if weight >= self.top_weight * (1 - posterior.TIE) else 0.0


class Classes(ABC):
    """The part of a catalog that a version space needs. Arrays are indexed by class."""

    world: World
    _everything: Bits

    @property
    def everything(self) -> Bits:
        """A new bit set of all classes: class i is bit `i % 64` of word `i // 64`."""
        return self._everything.copy()

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """Each class's posterior weight, which is 1 / (mass * (1 - mass))."""

    @property
    @abstractmethod
    def nodes(self) -> Ints:
        """The size of each class's rule."""

    @abstractmethod
    def __getitem__(self, index: int) -> RuleClass: ...

    @abstractmethod
    def index_of(self, rule: Rule | str) -> int | None:
        """Find the class that holds a rule.

        Args:
            rule: The rule, in whatever wording.

        Returns:
            The class's index, or None if the rule is equivalent to no class of this catalog.

        Raises:
            RuleError: If the rule is malformed, or uses what the world lacks.

        Example:
            >>> from zendo_core import catalog
            >>> catalog("basic").index_of("(>= (count y (= (color y) RED)) 1)")
            0
        """

    def trace(self, histories: Sequence[Evidence], threads: int | None = None) -> list[Floats]:
        """Follow the version space through each of some histories.

        Args:
            histories: For each game, its scenes with their labels.
            threads: How many threads share the work; by default, one a core.

        Returns:
            For each history, an array with a row for each scene: the fields of the `Snapshot`
            after it, which are alive, total weight, top weight, ties and fewest nodes.

        Raises:
            ZendoError: If a scene is not of this world, or a label is not True or False.

        Example:
            >>> from zendo_core import catalog
            >>> red = Scene.parse("red block small flat")
            >>> catalog("basic").trace([[(red, True), (red, False)]])[0][:, 0].tolist()
            [364.0, 0.0]
        """
        scenes, labels, offsets = flatten(histories, self.world)
        summaries = self._trace(scenes, labels, offsets, threads)
        return [summaries[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]

    def trace_steps(
        self, scenes: Bytes, labels: ArrayLike, offsets: ArrayLike, threads: int | None = None
    ) -> Floats:
        """Do as `trace` does, for histories that lie end to end in arrays.

        Args:
            scenes: Every history's scenes, in one scene array like `Catalog.pool`.
            labels: A label for each of them.
            offsets: Where each history starts, and then the number of scenes.
            threads: How many threads share the work; by default, one a core.

        Returns:
            The arrays of `trace`, end to end.

        Raises:
            ZendoError: If a scene, a label or an offset does not fit.

        Example:
            >>> from zendo_core import catalog
            >>> basic = catalog("basic")
            >>> basic.trace_steps(basic.pool[[0, 0]], [True, False], [0, 1, 2])[:, 0].sum()
            np.float64(1765.0)
        """
        scenes = checked_scene_array(scenes, self.world)
        flags = checked_labels(labels)
        if flags.shape != (len(scenes),) or (scenes[:, 0] == NO_PIECE).any():
            raise ZendoError("each step needs one label, and a scene of at least one piece")
        return self._trace(scenes, flags, checked_offsets(offsets, len(scenes)), threads)

    def agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        """Narrow a bit set of classes. `VersionSpace.observe` is the easier way to do it.

        Args:
            space: A bit set of this catalog's classes, such as `everything`.
            scene: A scene of this world.
            label: Its label.

        Returns:
            A new bit set, of those of the classes that give the scene this label.

        Raises:
            ZendoError: If the bits, the scene or the label do not fit this catalog.

        Example:
            >>> from zendo_core import catalog
            >>> basic, red = catalog("basic"), Scene.parse("red block small flat")
            >>> basic.snapshot(basic.agreeing(basic.everything, red, True)).alive
            364.0
        """
        return self._agreeing(self._own_bits(space), self.world.check(scene), checked_label(label))

    def snapshot(self, space: Bits) -> Snapshot:
        """Weigh a bit set of classes.

        Args:
            space: A bit set of this catalog's classes.

        Returns:
            Its size, its weights and the size of its smallest rule.

        Raises:
            ZendoError: If it holds a bit that is no class of this catalog.

        Example:
            >>> from zendo_core import catalog
            >>> catalog("basic").snapshot(catalog("basic").everything).alive
            1765.0
        """
        return self._snapshot(self._own_bits(space))

    def __len__(self) -> int:
        return posterior.count_members(self._everything)

    @abstractmethod
    def _agreeing(self, space: Bits, scene: Scene, label: bool) -> Bits:
        """`agreeing`, for arguments that have been checked."""

    @abstractmethod
    def _trace(self, scenes: Bytes, labels: Flags, offsets: Ints, threads: int | None) -> Floats:
        """`trace_steps`, for arguments that have been checked."""

    def _snapshot(self, space: Bits) -> Snapshot:
        summary = np.empty(len(Snapshot._fields))
        posterior.summarise(space, self.weights, self.nodes, summary)
        return Snapshot(*summary.tolist())

    def _own_bits(self, space: Bits) -> Bits:
        """The bit set, laid out as kernels need it, if all its members are classes of ours."""
        bits = np.ascontiguousarray(space)
        has_our_form = bits.dtype == np.uint64 and bits.shape == self._everything.shape
        if not has_our_form or (bits & ~self._everything).any():
            raise ZendoError(f"these bits are not a set of the classes of {self!r}")
        return bits


def posterior_weights(positive: Ints, world: World) -> Floats:
    """From whole numbers, so that a mass and its complement get the very same weight."""
    product = positive.astype(np.float64) * (world.total_weight - positive)
    return np.divide(float(world.total_weight) ** 2, product, out=product, where=product > 0)


def flatten(histories: Sequence[Evidence], world: World) -> tuple[Bytes, Flags, Ints]:
    """All histories' scenes and labels end to end, checked, and where each history starts."""
    steps: list[tuple[Scene, bool]] = []
    offsets = [0]
    for history in histories:
        steps += history
        offsets.append(len(steps))
    scenes = checked_scene_array([scene for scene, _ in steps], world)
    labels = [checked_label(label) for _, label in steps]
    return scenes, np.array(labels, bool), np.array(offsets, np.int64)
