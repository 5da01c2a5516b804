"""A space of hypotheses: numbered classes of rules, and what evidence leaves of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from zendo_core.definitions import World
from zendo_core.errors import ZendoError
from zendo_core.kernels.layout import SCENE_BYTES, Bits, Bytes, Flags, Floats, Ints, words_for
from zendo_core.kernels.spaces import greedy, posterior
from zendo_core.kernels.spaces.posterior import TIE as TIE
from zendo_core.kernels.vectors import empty_bit_sets
from zendo_core.labelling.histories import Evidence, Histories
from zendo_core.labelling.scene_arrays import checked_scene_array
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene
from zendo_core.threads import for_ranges

NO_CLASS = -1
"""In place of a class's index."""

NEVER = 1 << 30
"""In place of a number of experiments."""

Spaces = NDArray[Any]
"""Along its first axis, what is alive in each game. Only the space that made it can read it."""

_CACHED_BYTES = 1 << 20
_MOST_ROW_BYTES = 32 << 20


@dataclass(frozen=True, slots=True)
class RuleClass:
    """All the rules that are equivalent to one: they give every scene the same label.

    Attributes:
        index: Its place in its catalog.
        text: The first of its rules in the catalog's order, in the standard spelling.
        mass: The probability that a scene from the scene law is positive.
        tier: The tier that draws hidden rules from it; None if no family made it.
        family: The template that made it; None if `tier` is.
        world: The world whose scenes it labels.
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
    """A version space in five numbers. Weights are not normalised.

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


class Paths(NamedTuple):
    """An ideal player's experiments in each game, and where each of them left it.

    `leaders` and `totals`, the alive weight, have an entry for each game's start, and one after
    each experiment.
    """

    experiments: Histories
    leaders: Ints
    totals: Floats

    def needed(self, weights: Floats) -> Ints:
        """How many experiments make each game's hidden class, of this weight, likelier than not.

        That class fits all the evidence, so its chance only grows. It may be `NEVER`.
        """
        entries = self.experiments.lengths + 1
        owners = np.repeat(np.arange(len(entries)), entries)
        chances = weights[owners] / np.where(self.totals > 0, self.totals, np.inf)
        unsettled = np.bincount(owners[~is_settled(chances)], minlength=len(entries))
        return np.where(unsettled < entries, unsettled, NEVER)


def is_settled(chance: Floats) -> Flags:
    """Whether a class with this probability is likelier than all the others together."""
    return chance > 0.5 + TIE


class HypothesisSpace(ABC):
    """Numbered classes of rules, each with a weight. Arrays and bit sets are indexed by class.

    Version spaces, replays and players ask only this, and never which kind of space they have.
    The methods that are not abstract work on whole rows of labels, from `locate`. A space too large
    for those overrides them.
    """

    sure = 1.0
    """The probability at which this space's ideal player submits its leading class."""

    def __init__(self, world: World, size: int) -> None:
        self.world = world
        self._size = size
        ones = ((1 << size) - 1).to_bytes(8 * words_for(size), "little")
        self._everything = np.frombuffer(ones, "<u8").copy()

    @property
    @abstractmethod
    def weights(self) -> Floats:
        """Each class's weight. An alive class's probability is in proportion to it."""

    @property
    @abstractmethod
    def nodes(self) -> Ints:
        """The size of each class's rule."""

    @abstractmethod
    def __getitem__(self, index: int) -> RuleClass: ...

    @abstractmethod
    def index_of(self, rule: Rule | str) -> int | None:
        """The index of the class that holds a rule, in whatever wording; None if none does."""

    @abstractmethod
    def locate(self, scenes: Bytes) -> tuple[Bits, Ints]:
        """Rows that include those of a checked scene array, and which of them is each scene's.

        A scene's *row* is the bit set of the classes that are true of it.
        """

    @abstractmethod
    def fitting(self, space: Bits, evidence: Evidence) -> Bits:
        """Those of a bit set of classes that label each scene as shown."""

    @abstractmethod
    def best_split(self, space: Bits) -> tuple[Scene, float]:
        """The best experiment for a bit set of classes, and the share of weight true of it."""

    @abstractmethod
    def ideal_paths(
        self,
        histories: Histories,
        hidden: Sequence[str],
        most: ArrayLike | None = None,
        threads: int | None = None,
    ) -> Paths:
        """Let this space's ideal player go on from each history, until it would submit.

        Each game's `hidden` rule labels its experiments. `most` limits them: one number, or one
        for each game.
        """

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[RuleClass]:
        return map(self.__getitem__, range(len(self)))

    @property
    def everything(self) -> Bits:
        """A new bit set of all classes: class i is bit `i % 64` of word `i // 64`."""
        return self._everything.copy()

    def weights_of(self, indexes: Ints) -> Floats:
        """These classes' weights; that of `NO_CLASS` is 0. It may be quicker than all `weights`."""
        return np.where(indexes == NO_CLASS, 0, self.weights[indexes])

    def text_of(self, index: int) -> str:
        """A class's rule. It may be much quicker than the whole `RuleClass`."""
        return self[index].text

    def find(self, rule: Rule | str) -> RuleClass | None:
        """The class that holds a rule, in whatever wording; None if none does."""
        index = self.index_of(rule)
        return None if index is None else self[index]

    def checked_bits(self, space: Bits) -> Bits:
        """A bit set, laid out as kernels need it, if all its members are classes of this space."""
        bits = np.ascontiguousarray(space)
        has_our_form = bits.dtype == np.uint64 and bits.shape == self._everything.shape
        if not has_our_form or np.count_nonzero(bits & ~self._everything):
            raise ZendoError(f"these bits are not a set of the classes of {self!r}")
        return bits

    def rows(self, scenes: Sequence[Scene]) -> Bits:
        """For each scene, the bit set of the classes that are true of it."""
        rows, row_of = self.locate(checked_scene_array(scenes, self.world))
        return rows[row_of]

    def snapshot(self, space: Bits) -> Snapshot:
        """Weigh a bit set of classes."""
        summary = np.empty(len(Snapshot._fields))
        posterior.summarise(self.checked_bits(space), self.weights, self.nodes, summary)
        return Snapshot(*summary.tolist())

    def summaries(self, histories: Histories, threads: int | None = None) -> Floats:
        """A row for each step, of the fields of the `Snapshot` after it."""
        summaries = np.empty((len(histories.labels), len(Snapshot._fields)))

        def work(games: slice, steps: slice) -> None:
            # Space 0 holds all classes, and space s + 1 is the one after step s.
            count = steps.stop - steps.start
            spaces = empty_bit_sets(count + 1, len(self._everything))
            spaces[0] = self._everything
            parents = np.arange(count + 1)
            parents[histories.offsets[games] - steps.start] = 0
            one_by_one = Histories(
                histories.scenes[steps], histories.labels[steps], np.arange(count + 1)
            )
            hidden = np.full(count, posterior.LABELS_GIVEN)
            self._step(one_by_one, hidden, parents, spaces, spaces[1:], summaries[steps])

        self._in_parts(work, histories.offsets, _CACHED_BYTES, threads)
        return summaries

    def leaders(
        self,
        histories: Histories,
        barred: Sequence[Collection[int]] = (),
        threads: int | None = None,
    ) -> Ints:
        """The most probable class after each history; `NO_CLASS` where none is alive.

        Of tied classes it is the first. `barred` may give each game classes that are known to be
        wrong, though they fit.
        """
        spaces, _ = self.track(histories, threads=threads)
        for game, wrong in enumerate(barred):
            for index in (int(each) for each in wrong if each != NO_CLASS):
                spaces[game, index // 64] &= ~np.uint64(1 << index % 64)
        return greedy.leaders(spaces, self.weights)

    def track(
        self,
        shown: Histories,
        before: Spaces | None = None,
        hidden: Ints | None = None,
        threads: int | None = 1,
    ) -> tuple[Spaces, Floats]:
        """What is alive in each game after its steps, and the first three fields of its `Snapshot`.

        `before` is what an earlier call gave; None starts each game with all classes. If `hidden`
        gives each game's class, the labels are written from it. Nothing is checked.
        """
        count = shown.num_games
        starts = self._everything[None] if before is None else before
        parents = np.zeros(count, np.int64) if before is None else np.arange(count)
        truths = np.full(count, posterior.LABELS_GIVEN) if hidden is None else hidden
        after = empty_bit_sets(count, len(self._everything))
        summaries = np.empty((count, posterior.TOP + 1))

        def work(games: slice, steps: slice) -> None:
            offsets = shown.offsets[games.start : games.stop + 1] - steps.start
            own = Histories(shown.scenes[steps], shown.labels[steps], offsets)
            self._step(own, truths[games], parents[games], starts, after[games], summaries[games])

        self._in_parts(work, shown.offsets, _MOST_ROW_BYTES, threads)
        return after, summaries

    def bit_set(self, own: Any) -> Bits:
        """One game's entry of what `track` gave, as a bit set."""
        return np.asarray(own)

    def _step(
        self, shown: Histories, hidden: Ints, parents: Ints, before: Bits, after: Bits, sums: Floats
    ) -> None:
        steps = *self.locate(shown.scenes), shown.labels, shown.offsets
        posterior.narrow(*steps, hidden, parents, before, self.weights, self.nodes, after, sums)

    def _in_parts(
        self, work: Callable[[slice, slice], None], offsets: Ints, budget: int, threads: int | None
    ) -> None:
        """Call `work(games, steps)` on so few games at once that a row a step fits the budget."""
        # What is lazy is built now, and not by each thread.
        _ = self.locate(np.empty((0, SCENE_BYTES), np.uint8)), self.weights, self.nodes
        count = len(offsets) - 1
        at_once = max(1, budget * count // (self._everything.nbytes * max(1, int(offsets[-1]))))

        def each_part(start: int, stop: int) -> None:
            for first in range(start, stop, at_once):
                last = min(first + at_once, stop)
                work(slice(first, last), slice(offsets[first], offsets[last]))

        for_ranges(each_part, count, at_once, threads)
