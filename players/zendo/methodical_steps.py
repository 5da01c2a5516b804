"""The experiments of the `methodical` player: control of variables, with no list of rules.

A method is a generator. It yields a `Probe`, is sent that scene's label, and returns what it found.
It never skips a scene whose label is known: a pattern with no exceptions is easier to learn.
"""

import functools
import math
from collections.abc import Generator, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from zbench.players.protocol import Reply
from zendo_core import Experiment, Observation, Scene, random_scenes
from zendo_core.definitions import World

Lineup = tuple[int, ...]
"""A scene, as its pieces' numbers."""
Found = TypeVar("Found")

MOST_COPIES = 3
_SMALL_WORLD = 3
"""Up to this many pieces, rules seldom weigh one count against another, so less is tried."""


class Probe(NamedTuple):
    """An experiment, with what it varies."""

    row: Lineup
    purpose: str


Probes = Generator[Probe, bool, Found]


def probing(step: Probe | None, finding: str, world: World, seed: int) -> Reply:
    """The reply that runs this experiment, or a random one where a teacher has none left."""
    step = step or Probe(tuple(random_scenes(world, 1, seed)[0]), "must try some scene")
    move = Experiment(world.vocabulary.scene(step.row))
    return Reply(move.to_text(), f"{finding}, so I {step.purpose}.")


class Change(NamedTuple):
    """A piece that differs from another in one attribute."""

    attribute: str
    piece: int


class Pieces:
    """Edits of pieces, which are numbered with the last attribute changing fastest."""

    def __init__(self, attributes: Mapping[str, Sequence[object]]) -> None:
        self.attributes = attributes
        sizes = [len(values) for values in attributes.values()]
        self._strides = {name: math.prod(sizes[k + 1 :]) for k, name in enumerate(attributes)}
        self.changes = functools.cache(self._changes)

    def value(self, piece: int, attribute: str) -> int:
        """The position of the piece's value in the attribute's list."""
        return piece // self._strides[attribute] % len(self.attributes[attribute])

    def with_value(self, piece: int, attribute: str, value: int) -> int:
        """The piece with another value, counted round the attribute's list."""
        value %= len(self.attributes[attribute])
        return piece + (value - self.value(piece, attribute)) * self._strides[attribute]

    def moved(self, piece: int, attribute: str, distance: int) -> int:
        """The piece with a value so much further down the attribute's list."""
        return self.with_value(piece, attribute, self.value(piece, attribute) + distance)

    def _changes(self, piece: int, every_value: bool) -> list[Change]:
        """Each attribute in turn moved to its next value, or through all its other values."""
        return [
            Change(name, self.moved(piece, name, distance))
            for name, values in self.attributes.items()
            for distance in range(1, len(values) if every_value else min(2, len(values)))
        ]

    def unlike(self, piece: int, distance: int) -> int:
        """Every attribute moved on by `distance` values, but never as far as its own again."""
        for name, values in self.attributes.items():
            piece = self.moved(piece, name, min(distance, len(values) - 1))
        return piece


@functools.lru_cache(maxsize=64)
def pieces_of(world: World) -> Pieces:
    return Pieces(world.vocabulary.fields)


class Method:
    """One game's experiments. `finding` says what has been concluded so far."""

    def __init__(self, world: World, evidence: Sequence[tuple[Scene, bool]]) -> None:
        self.pieces = pieces_of(world)
        self.max_pieces = world.max_pieces
        seeds = {label: tuple(scene) for scene, label in reversed(evidence)}
        self.positive, self.negative = seeds[True], seeds[False]
        self.finding = "I have concluded nothing yet"
        self._mattering: list[str] = []

    @staticmethod
    def obstacle(observation: Observation) -> str | None:
        """Why no method can play this game, if none can."""
        if observation.world.is_tabulated:
            return "its method adds and removes pieces, and knows no numbers or places"
        if not (observation.terms.seeds.true and observation.terms.seeds.false):
            return "its method starts from a true seed and a false one"
        return None

    @classmethod
    def next_step(cls, observation: Observation) -> tuple[Probe | None, str]:
        """The next experiment, if there is one, and the finding. It is replayed from the seeds."""
        world = observation.world
        labels = {world.identity(seen.scene): seen.label for seen in observation.evidence}
        method = cls(world, observation.labelled)
        steps = method.ordered() if world.ordered else method.unordered()
        try:
            step = next(steps)
            for _ in range(observation.num_experiments):
                label = labels.get(bytes(step.row if world.ordered else sorted(step.row)))
                if label is None:
                    break
                step = steps.send(label)
        except StopIteration:
            return None, method.finding
        return step, method.finding

    def unordered(self) -> Probes[None]:
        """Find a piece whose copies are true, and vary one of them."""
        base = yield from self._true_copies()
        if base is None:
            self.finding = "No one piece is enough"
            yield from self.paint(self.positive)
            return
        self.finding = "One piece is enough" if len(base) == 1 else f"{len(base)} copies are true"
        if len(base) < self.max_pieces:
            yield Probe((*base, base[0]), "add a copy")
        is_thorough = self.max_pieces > _SMALL_WORLD
        misses = yield from self.vary(
            base, len(base) - 1, self.pieces.changes(base[0], is_thorough)
        )
        attributes = {miss.attribute for miss in misses}
        falses = [miss.piece for miss in misses]
        if not attributes:
            falses = yield from self._false_piece(base)
        if falses and len(attributes) < 2:
            changes = self.pieces.changes(falses[0], every_value=True)
            others = [change for change in changes if change.attribute not in attributes]
            yield from self.vary((*base[1:], falses[0]), len(base) - 1, others, label=False)
        if len(base) == 1 and self.max_pieces > 1:
            for false in falses if len(attributes) == 1 else falses[:1]:
                yield Probe((*base, false), "put the true piece beside a false one")
            if len(falses) > 1:
                yield Probe((falses[0], falses[-1]), "put two near misses together")

    def ordered(self) -> Probes[None]:
        """Cut the true seed down to the pieces that it needs, and vary each of them."""
        core = yield from self.cut_down(self.positive)
        if len(core) == 1:
            self.finding = "One piece is enough"
            yield from self._explain_false_seed(core[0])
            return
        self.finding = f"{len(core)} pieces are needed"
        for place, piece in enumerate(core):
            yield from self.vary(core, place, self.pieces.changes(piece, every_value=False))
        for name in self.pieces.attributes if len(core) == 2 else ():
            moved = tuple(self.pieces.moved(piece, name, 1) for piece in core)
            yield Probe(moved, f"change the {name} of both pieces")
        yield Probe(core[::-1], "reverse the row")
        if len(core) < self.max_pieces:
            yield Probe((core[0], self.pieces.unlike(core[0], 1), *core[1:]), "part the neighbours")

    def _true_copies(self) -> Probes[Lineup | None]:
        for piece in self.positive:
            for copies in range(1, max(1, min(MOST_COPIES, self.max_pieces - 1)) + 1):
                how = "alone" if copies == 1 else f"{copies} times"
                if (yield Probe((piece,) * copies, f"try a piece of the true seed {how}")):
                    return (piece,) * copies
        return None

    def _false_piece(self, base: Lineup) -> Probes[list[int]]:
        """A piece that makes the base false in place of its last one, in a list; or none."""
        self.finding = "No one change makes it false"
        unlike = self.pieces.unlike(base[0], 1)
        further = self.pieces.unlike(unlike, 1), self.pieces.unlike(base[0], 2)
        for piece in (unlike, *self.negative, *further):
            if not (yield Probe((*base[1:], piece), "look for a false piece")):
                return [piece]
        return []

    def vary(
        self, row: Lineup, place: int, changes: Iterable[Change], label: bool = True
    ) -> Probes[list[Change]]:
        """Make each change alone at one place of a row, and return those that flip its label."""
        flips = []
        for change in changes:
            edited = (*row[:place], change.piece, *row[place + 1 :])
            if (yield Probe(edited, f"change only the {change.attribute} of one piece")) != label:
                flips.append(change)
                self._conclude(change.attribute)
        return flips

    def paint(self, row: Lineup, label: bool = True) -> Probes[None]:
        """Give all pieces one value. Only a value that the rule needs keeps the label."""
        for name, values in self.pieces.attributes.items():
            for value in range(len(values)):
                painted = tuple(self.pieces.with_value(piece, name, value) for piece in row)
                if (yield Probe(painted, f"give every piece one {name}")) != label:
                    self._conclude(name)

    def cut_down(self, row: Lineup, label: bool = True, fewest: int = 1) -> Probes[Lineup]:
        """Take out each piece without which the row keeps its label, and return what is left."""
        purpose = f"take one piece from the smallest {str(label).lower()} scene"
        place = 0
        while place < len(row) > fewest:
            shorter = row[:place] + row[place + 1 :]
            if (yield Probe(shorter, purpose)) == label:
                row = shorter
            else:
                place += 1
        return row

    def _explain_false_seed(self, true: int) -> Probes[None]:
        """With a piece that is true alone, the rule shows in what makes a scene false."""
        for false in self.negative:
            if not (yield Probe((false,), "try a piece of the false seed alone")):
                yield from self._contrast(true, false)
                return
        self.finding = "No piece is false alone"
        if self.max_pieces > 1:
            twins = yield Probe((true, true), "add a copy")
            yield from self.vary((true, true), 1, self.pieces.changes(true, False), twins)
        if self.max_pieces > 2:
            yield Probe((true, self.pieces.unlike(true, 1), true), "part the neighbours")

    def _contrast(self, true: int, false: int) -> Probes[None]:
        """Either the true piece has something, or the false piece lacks a neighbour."""
        self.finding = "One piece is true alone and another is false"
        if (yield from self.vary((false,), 0, self.pieces.changes(false, False), label=False)):
            for distance in range(max(map(len, self.pieces.attributes.values()))):
                pair = (false, self.pieces.unlike(false, distance))
                if self.max_pieces > 1 and (yield Probe(pair, "give the false piece a neighbour")):
                    yield from self.vary(pair, 1, self.pieces.changes(pair[1], False))
                    break
        else:
            yield from self.vary((true,), 0, self.pieces.changes(true, False))
        if self.max_pieces > 1:
            yield Probe((true, false), "put the true piece before the false one")
            yield Probe((false, true), "put the true piece after the false one")

    def _conclude(self, attribute: str) -> None:
        if attribute not in self._mattering:
            self._mattering.append(attribute)
        verb = "matters" if len(self._mattering) == 1 else "matter"
        self.finding = f"The {' and the '.join(self._mattering)} {verb}"
