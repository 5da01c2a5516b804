"""A teacher for rules of any form: its experiments follow from the seeds and the labels alone.

It finds a smallest scene whose label one change can flip, varies that through every value, and
then mixes the pieces on both sides of the border, which tells counts and joined statements apart.
The catalog chooses no experiment, and not the time to stop. It only words the conclusion.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from zbench.players.protocol import Reply
from zbench.players.zendo.methodical_steps import Change, Lineup, Method, Probe, Probes, probing
from zbench.players.zendo.scripted import Guess, called_wrong, experiments_within, should_experiment
from zbench.players.zendo.wording import fixed_wording
from zendo_core import Experiment, Game, Observation, Scene, Submit, ZendoError, catalog
from zendo_core.kernels.bits import list_members
from zendo_core.seeding import derive_seed

_ALONG_ONE = "cc ccc ca cb cd cca cccc aa caa aaa ccca ccccc ab cab"
_ALONG_TWO = "z ca aa cb ab cc aaa ccc cz aaaa cccc cca caa"
"""Scenes that mix the pieces around a border, where one attribute matters and where more do. c is
the piece at the border's corner. a, b and d are one change across it, and z is both a and b."""


def systematic(observation: Observation, seed: int, give_up: float = 0.0) -> Reply:
    """Run the method's experiments while the budget lasts, and submit the first rule that fits.

    At each decision it gives up with the chance `give_up`, and submits that rule early.
    """
    gives_up = derive_seed(seed, "give up") % 10**9 < give_up * 10**9
    step, finding = _Survey.next_step(observation)
    if not should_experiment(observation, wanted=step is not None and not gives_up):
        rule = belief(observation, seed).rule
        return Reply(Submit(rule).to_text(), f"{finding}, so I submit the plainest rule that fits.")
    return probing(step, finding, observation.world, seed)


def moves(game: Game) -> Iterator[Experiment | Submit]:
    """The moves of `systematic` in a new game with no intervention. Play each before the next.

    `systematic` replays the method for each decision. This runs it once.
    """
    if obstacle := _Survey.obstacle(game.observation()):
        raise ZendoError(f"systematic cannot play {game.item.definition.name}: {obstacle}")
    survey = _Survey(game.world, game.item.seeds)
    steps = survey.ordered() if game.world.ordered else survey.unordered()
    with contextlib.suppress(StopIteration):
        step = next(steps)
        for _ in range(experiments_within(game.terms, game.budget, game.submissions_left)):
            yield Experiment(game.world.vocabulary.scene(step.row))
            step = steps.send(bool(game.turns[-1].label))
    while not game.outcome:
        yield Submit(belief(game.observation(), 0).rule)


def next_experiment(observation: Observation) -> Scene | None:
    """The method's next scene; None once it has run them all."""
    step, _ = _Survey.next_step(observation)
    return None if step is None else observation.world.vocabulary.scene(step.row)


def belief(observation: Observation, seed: int) -> Guess:
    """The catalog's first rule that fits, with its probability."""
    classes = catalog(observation.world)
    scenes, labels = zip(*observation.labelled, strict=True)
    rows = classes.rows(scenes)  # all at once, which is far quicker in a large catalog
    agreeing = np.where(np.array(labels)[:, None], rows, ~rows)
    fitting = list_members(np.bitwise_and.reduce(agreeing) & classes.everything)
    for wrong in map(classes.index_of, called_wrong(observation)):
        fitting = fitting[fitting != wrong]
    if not len(fitting):
        return Guess("false", 0.0)
    weights = classes.weights[fitting]
    rule = fixed_wording(classes[int(fitting[0])].rule)
    return Guess(rule, float(weights[0] / weights.sum()))


class _Survey(Method):
    def unordered(self) -> Probes[None]:
        """Look for a border between single pieces, and otherwise in the seed that needs several."""
        true = yield from self._single(self.positive, True)
        false = None if true is None else (yield from self._single(self.negative, False))
        if true is not None and false is not None:
            self.finding = "One piece is true alone and another is false"
            yield from self._border((), true, True, false)
            return
        label = true is None
        self.finding = f"No piece is {str(label).lower()} alone"
        core = yield from self.cut_down(self.positive if label else self.negative, label, fewest=2)
        copies = (core[0],) * len(core)
        if (yield Probe(copies, "make every piece a copy of the first")) == label:
            yield from self._copies(copies, label)
        else:
            yield from self._unlike_pieces(core, label)

    def ordered(self) -> Probes[None]:
        """Cut a seed down to the pieces that it needs, and vary their values and their places."""
        core = yield from self.cut_down(self.positive)
        if len(core) > 1:
            yield from self._row(core, True)
            return
        false = yield from self.cut_down(self.negative, False)
        if len(false) > 1:
            yield from self._row(false, False)
        else:
            self.finding = "One piece is true alone and another is false"
            yield from self._neighbours(core[0], false[0])

    def _single(self, seed: Lineup, label: bool) -> Probes[int | None]:
        purpose = f"try a piece of the {str(label).lower()} seed alone"
        for piece in seed:
            if (yield Probe((piece,), purpose)) == label:
                return piece
        return None

    def _flips(self, rest: Lineup, piece: int, label: bool, skip: str = "") -> Probes[list[Change]]:
        """Take a scene's last piece through every other value, and return the flips."""
        changes = [each for each in self.pieces.changes(piece, True) if each.attribute != skip]
        return self.vary((*rest, piece), len(rest), changes, label)

    def _copies(self, copies: Lineup, label: bool) -> Probes[None]:
        """Vary one of several copies, once some piece in its place is known to flip the label."""
        self.finding = f"{len(copies)} copies are {str(label).lower()}"
        piece, rest = copies[0], copies[1:]
        if len(copies) < self.max_pieces:
            yield Probe((*copies, piece), "add a copy")
        stranger = self.pieces.unlike(piece, 1)
        if (yield Probe((*rest, stranger), "change all of one piece")) != label:
            yield from self._border(rest, piece, label, stranger)
            return
        for other in (*(self.negative if label else self.positive), self.pieces.unlike(piece, 2)):
            if (yield Probe((*rest, other), "look for a piece that flips the label")) != label:
                yield from self._border(rest, other, not label, piece)
                return
        yield from self.paint(copies, label)

    def _border(self, rest: Lineup, piece: int, label: bool, opposite: int) -> Probes[None]:
        """Beside `rest`, `piece` gives `label` and `opposite` does not. Find what decides that."""
        corner = piece
        across = yield from self._flips(rest, piece, label)
        if not across:
            corner = opposite
            across = yield from self._flips(rest, opposite, not label)
        elif across[0].attribute == across[-1].attribute:
            attribute, miss = across[0]
            further = yield from self._flips(rest, miss, not label, skip=attribute)
            if further:
                corner, across = miss, [Change(attribute, piece), *further]
            else:
                corner, across = self._odd_one_out(piece, across)
        if not across:
            return
        yield from self._mix(corner, across, len(rest))
        mattering = {change.attribute for change in across}
        for miss in (across[-1].piece, across[0].piece) if len(mattering) > 1 else ():
            changes = self.pieces.changes(miss, True)
            others = [change for change in changes if change.attribute not in mattering]
            yield from self.vary((*rest, miss), len(rest), others, label != (corner == piece))

    def _odd_one_out(self, piece: int, across: list[Change]) -> tuple[int, list[Change]]:
        """The corner, where one attribute matters: the piece whose value alone has its label."""
        attribute, miss = across[0]
        others = [each for each in self.pieces.changes(miss, True) if each.attribute == attribute]
        return (miss, others) if len(across) == 1 < len(others) else (piece, across)

    def _mix(self, corner: int, across: list[Change], too_few: int) -> Probes[None]:
        """Mix the pieces on both sides of the border, in scenes of more than `too_few` pieces."""
        first, last = across[0], across[-1]
        value = self.pieces.value(last.piece, last.attribute)
        pieces = {
            "c": corner,
            "a": first.piece,
            "b": last.piece,
            "d": across[len(across) // 2].piece,
            "z": self.pieces.with_value(first.piece, last.attribute, value),
        }
        mixtures = _ALONG_ONE if first.attribute == last.attribute else _ALONG_TWO
        rows = [tuple(pieces[letter] for letter in each) for each in mixtures.split()]
        for row in dict.fromkeys(rows):
            if too_few < len(row) <= self.max_pieces:
                yield Probe(row, "mix the pieces on both sides of the border")

    def _unlike_pieces(self, core: Lineup, label: bool) -> Probes[None]:
        self.finding = f"{len(core)} unlike pieces are needed"
        if len(core) == 2:
            yield from self._flips(core[:1], core[1], label)
            yield from self._flips(core[1:], core[0], label)
        else:
            yield from self.paint(core, label)
        for piece in (*core, self.pieces.unlike(core[0], 1)) if len(core) < self.max_pieces else ():
            yield Probe((*core, piece), "add one piece")
        for name in self.pieces.attributes:
            moved = tuple(self.pieces.moved(piece, name, 1) for piece in core)
            yield Probe(moved, f"change the {name} of every piece")

    def _row(self, core: Lineup, label: bool) -> Probes[None]:
        self.finding = f"{len(core)} pieces are needed"
        stranger = self.pieces.unlike(core[0], 1)
        yield Probe(core[::-1], "reverse the row")
        if len(core) < self.max_pieces:
            yield Probe((core[0], stranger, *core[1:]), "part the neighbours")
        for place, piece in enumerate(core):
            yield from self.vary(core, place, self.pieces.changes(piece, False), label)
        for name in self.pieces.attributes:
            moved = tuple(self.pieces.moved(piece, name, 1) for piece in core)
            yield Probe(moved, f"change the {name} of every piece")
        if len(core) < self.max_pieces:
            for row in ((*core, stranger), (stranger, *core), (*core, core[-1]), (core[0], *core)):
                yield Probe(row, "add one piece")

    def _neighbours(self, true: int, false: int) -> Probes[None]:
        """Either the true piece can be spoilt by a neighbour, or the false one lacks one."""
        across = yield from self._flips((), true, True)
        if across:
            false = across[0].piece
        else:
            yield from self._flips((), false, False)
        is_true_special = bool(across) and self._odd_one_out(true, across)[0] == true
        if self.max_pieces < 3:
            return
        before = yield Probe((true, false), "put the true piece before the false one")
        after = yield Probe((false, true), "put the true piece after the false one")
        label = is_true_special and (before or after or len(across) > 1)
        middle = true if label else false
        for distance in range(max(map(len, self.pieces.attributes.values()))):
            other = self.pieces.unlike(middle, distance)
            if (yield Probe((other, middle, other), "give the piece neighbours")) != label:
                left = yield Probe((other, middle), "keep only the left neighbour")
                pair, place = ((other, middle), 0) if left != label else ((middle, other), 1)
                yield Probe((middle, other), "keep only the right neighbour")
                yield from self.vary(pair, place, self.pieces.changes(other, False), not label)
                yield Probe((pair[0], true + false - middle, pair[1]), "part the neighbours")
                break
        yield Probe((false, true, false), "put the true piece between false ones")
        yield Probe((true, true), "add a copy")
