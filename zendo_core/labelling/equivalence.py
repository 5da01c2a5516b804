"""Exact questions about all of a world's scenes: equivalence, witnesses, masses, random draws."""

import functools
from fractions import Fraction

import numpy as np

from zendo_core.checks import checked_seed
from zendo_core.definitions import World, world_of
from zendo_core.kernels import layout
from zendo_core.kernels.gates.scanning import scan
from zendo_core.labelling.circuits import Circuit, lower_code
from zendo_core.labelling.scene_arrays import draw_scene_array, piece_masks, scene_from
from zendo_core.labelling.truth_tables import listing_of, truth_table
from zendo_core.rules import tree
from zendo_core.rules.compiler import OUTPUT
from zendo_core.rules.rule import Rule, rule_in
from zendo_core.scenes import Scene
from zendo_core.seeding import derive_seed

_DIFFER = bytes([layout.DIFFER]).ljust(layout.INSTRUCTION_BYTES, b"\0") + OUTPUT
_FEW_TRIES = 256
_MANY_TRIES = 16384
"""Scenes to try at random. The first that serves is the draw; if none does, the world is walked."""


def equivalent(a: Rule | str, b: Rule | str, world: World | str) -> bool:
    """Decide exactly whether two rules give the same label to every scene of a world.

    Example:
        >>> equivalent("(exists x (= (color x) RED))", "(> (count y (= (color y) RED)) 0)", "T1")
        True
    """
    return witness(a, b, world) is None


def witness(a: Rule | str, b: Rule | str, world: World | str) -> Scene | None:
    """As `equivalent`, but give a scene of fewest pieces on which they differ, or else None."""
    return _disagreement(a, b, world).first()


def counterexample(a: Rule | str, b: Rule | str, world: World | str, seed: int = 0) -> Scene | None:
    """Draw a scene on which two rules differ, as a game does; None if they are equivalent.

    It follows the scene law, given that they differ. A seed gives the same scene on every machine.
    """
    return _disagreement(a, b, world).draw(checked_seed(seed))


def mass(rule: Rule | str, world: World | str) -> Fraction:
    """The exact probability that a rule is true of a scene from `random_scenes`."""
    world = world_of(world)
    return Fraction(positive_weight(rule, world), world.total_weight)


def positive_weight(rule: Rule | str, world: World) -> int:
    """The rule's mass, in units of 1 / `world.total_weight`."""
    return _disagreement(rule, "false", world).weight()


def implies(a: Rule | str, b: Rule | str, world: World) -> bool:
    """Whether b is true of every scene that a is true of."""
    either = tree.Connective("or", (rule_in(a, world).formula, rule_in(b, world).formula))
    return equivalent(Rule(either, world.vocabulary, world.places), b, world)


def agreement(rule: str, hidden: str, world: World) -> float:
    """The mean of the chances that a rule calls a true scene true, and a false one false.

    They are exact under the scene law. The hidden rule must not be constant.
    """
    total = world.total_weight
    true = _known_weight(hidden, world)
    mistaken = _disagreement(rule, hidden, world).weight()
    missed = (mistaken + true - _known_weight(rule, world)) // 2
    return 1 - (missed / true + (mistaken - missed) / (total - true)) / 2


_known_weight = functools.lru_cache(maxsize=1 << 14)(positive_weight)


def _disagreement(a: Rule | str, b: Rule | str, world: World | str) -> "_Listed | _Walked":
    """The scenes that two rules label differently."""
    world = world_of(world)
    kind = _Listed if world.is_tabulated else _Walked
    return kind(rule_in(a, world), rule_in(b, world), world)


class _Listed:
    """A disagreement in a tabulated world, read off the two truth tables."""

    def __init__(self, a: Rule, b: Rule, world: World) -> None:
        self.listing = listing_of(world)
        self.differs = self.listing.flags(truth_table(a, world) ^ truth_table(b, world))

    def first(self) -> Scene | None:
        return self._scene(int(self.differs.argmax()))

    def weight(self) -> int:
        return int(self.listing.weights @ self.differs)

    def draw(self, seed: int) -> Scene | None:
        """One of them, by the scene law. Run files record the result, so the method is fixed."""
        ends = np.cumsum(self.listing.weights * self.differs)
        if not ends[-1]:
            return None
        return self._scene(int(ends.searchsorted(derive_seed(seed) % int(ends[-1]), "right")))

    def _scene(self, number: int) -> Scene | None:
        scene = scene_from(self.listing.scenes[number], self.listing.world)
        return scene if self.differs[number] else None


class _Walked:
    """A disagreement in any other world, found by walking the scenes that the rules tell apart."""

    def __init__(self, a: Rule, b: Rule, world: World) -> None:
        first = a.code
        second = b.code
        self.world = world
        self.tests = first.tests | second.tests
        self.program, self.num_registers = lower_code(
            first.instructions + second.instructions + _DIFFER, world
        )

    def first(self) -> Scene | None:
        return self.scan(0)[1]

    def weight(self) -> int:
        return self.scan(self.world.total_weight)[0]

    def scan(self, limit: int) -> tuple[int, Scene | None]:
        """Their total weight; or, once that passes `limit`, the scene that took it past."""
        if len(self.program) == 1 and self.program[0, 1] == 0:
            return 0, None  # both rules became one gate, so the output is the wire "false"
        world = self.world
        masks = piece_masks(world.vocabulary)
        weight, scene = scan(
            self.program,
            self.num_registers,
            masks,
            self.tests,
            world.max_pieces,
            world.ordered,
            limit,
        )
        return weight, scene_from(scene, world) if len(scene) else None

    def draw(self, seed: int) -> Scene | None:
        """One of them, by the scene law. Run files record the result, so the method is fixed."""
        if scene := self._try(seed, _FEW_TRIES):
            return scene
        total = self.weight()
        if not total:
            return None
        return self._try(seed, _MANY_TRIES) or self._walk_to_one(seed, total)

    def _try(self, seed: int, tries: int) -> Scene | None:
        scenes = draw_scene_array(seed, tries, self.world)
        differs = Circuit(self.world, self.program, self.num_registers, 1).labels(scenes)
        return scene_from(scenes[differs.argmax()], self.world) if differs.any() else None

    def _walk_to_one(self, seed: int, total: int) -> Scene:
        """Walk to a random share of the total weight, which gives each piece's kind."""
        _, kinds = self.scan(derive_seed(seed, "scene") % total)
        pieces = [
            self._piece_like(kind, derive_seed(seed, "piece", slot))
            for slot, kind in enumerate(kinds or b"")
        ]
        order = list(range(len(pieces)))
        if not self.world.ordered:
            order.sort(key=lambda slot: derive_seed(seed, "order", slot))
        return self.world.vocabulary.scene(pieces[slot] for slot in order)

    def _piece_like(self, piece: int, random: int) -> int:
        """One of the pieces that neither rule can tell from this one."""
        vocabulary = self.world.vocabulary
        masks = piece_masks(vocabulary)[: len(vocabulary.pieces)] & self.tests
        alike = (masks == masks[piece]).nonzero()[0]
        return int(alike[random % len(alike)])
