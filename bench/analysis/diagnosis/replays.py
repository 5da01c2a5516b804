"""Games played again, by an ideal reader beside the player or by an ideal player alone.

Each function takes finished games of one world, and any space of hypotheses of that world. The
space need not hold the hidden rule, and a replay that it leaves with nothing alive is lost.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.spaces import classes_of
from zbench.formats.steps import EXPERIMENT, SEED, SUBMIT
from zbench.formats.table import GameTable
from zendo_core.equivalence import counterexamples
from zendo_core.histories import Histories
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Paths
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Bytes, Flags, Ints
from zendo_core.seeding import derive_seed


class Guesses(NamedTuple):
    """A row for each submission of a replay. A game's rows are in order, and a win is its last."""

    game: Ints
    guess: Ints
    """The class that it submits; `NO_CLASS` if none is alive."""
    correct: Flags
    experiments: Ints
    """How many it ran, or saw the player run, since its last submission."""
    counterexample: Bytes
    """A scene array. A row is empty if the replay ends here, or shares the player's result."""
    label: Flags

    def wins(self, games: int) -> Flags:
        """Whether each of so many games is won."""
        return np.bincount(self.game[self.correct], minlength=games) > 0


class Schedule(NamedTuple):
    """When a replay submits."""

    submissions: Ints
    """How many each game may use."""
    experiments: Callable[[int], Ints]
    """How many more each game may run before this one, counted from 0. Unused ones are kept."""


def like_player(table: GameTable) -> Schedule:
    """The player's valid experiments before each submission, those left unused included."""
    used, experiments = table.count_before(table.has_rule), table.does(EXPERIMENT)
    usable = table.of_terms(lambda terms: terms.usable_submissions)
    submissions = np.maximum(table.count(table.has_rule), usable)
    return Schedule(submissions, lambda number: table.count(experiments & (used == number)))


def within_budget(table: GameTable) -> Schedule:
    """Keep back the price of the submissions, and spend the rest as it is needed."""
    spare = table.of_terms(lambda terms: terms.spare_experiments)
    usable = table.of_terms(lambda terms: terms.usable_submissions)
    return Schedule(usable, lambda number: spare * (number == 0))


def read_beside(table: GameTable, space: HypothesisSpace, threads: int | None) -> Guesses:
    """A reader who sees all that the player sees, and takes its rule if that is one of the best."""
    schedule = like_player(table)
    replay = _Replay(table, space, schedule)
    evidence = table.evidence()
    own = evidence.prefixes(0)
    used = table.count_before(table.has_rule)
    barred: dict[int, list[int]] = defaultdict(list)
    while len(playing := replay.playing):
        is_due = table.has_rule & (used == replay.number)
        seen = table.count(table.has_scene & (used <= replay.number) & ~is_due)
        theirs = _submitted(table, is_due, space)
        known = evidence.take(playing, seen[playing]).then(own)
        wrong = [barred[game] for game in playing.tolist()] if barred else ()
        guesses = space.leaders(known, theirs[playing], wrong, threads)
        experiments = schedule.experiments(replay.number)[playing]
        own = replay.submit(guesses, experiments, own, is_shared=guesses == theirs[playing])
        # A transcript may call a rule wrong without giving a counterexample.
        for game in table.owners[
            is_due & ~table.has_scene & (table.steps["correct"] == 0)
        ].tolist():
            barred[game].append(theirs[game])
    return replay.guesses()


def read_experiments(
    table: GameTable, space: HypothesisSpace, threads: int | None
) -> tuple[Guesses, Guesses]:
    """Two readers who see the seeds and the player's experiments, and their own counterexamples.

    The first submits the player's rule wherever that is one of the best, and the second never looks
    at it. They play as one batch, since a large space's time goes by the pass and not by the game.
    """
    count = len(table)
    table = table.take(np.tile(np.arange(count), 2))
    schedule = like_player(table)
    replay = _Replay(table, space, schedule)
    is_seen = ~table.does(SUBMIT) & table.has_scene
    evidence = table.evidence(is_seen)
    own = evidence.prefixes(0)
    used = table.count_before(table.has_rule)
    is_offered = table.has_rule & (table.owners < count)
    while len(playing := replay.playing):
        seen = table.count(is_seen & (used <= replay.number))
        theirs = _submitted(table, is_offered & (used == replay.number), space)
        known = evidence.take(playing, seen[playing]).then(own)
        guesses = space.leaders(known, theirs[playing], (), threads)
        own = replay.submit(guesses, schedule.experiments(replay.number)[playing], own)
    both = replay.guesses()
    first, second = (Guesses._make(each[both.game // count == k] for each in both) for k in (0, 1))
    return first, second._replace(game=second.game - count)


def first_paths(
    table: GameTable, space: HypothesisSpace, most: Ints | None, threads: int | None
) -> Paths:
    """The ideal player's experiments from each game's seeds. Replays alone all start along them."""
    hidden = table.games["rule"].tolist()
    return space.ideal_paths(table.evidence(table.does(SEED)), hidden, most, threads)


def play_alone(
    table: GameTable, space: HypothesisSpace, schedule: Schedule, paths: Paths, threads: int | None
) -> Guesses:
    """The space's ideal player, held to a schedule. `paths` are long enough for its start."""
    replay = _Replay(table, space, schedule)
    evidence = table.evidence(table.does(SEED))
    saved = np.zeros(len(table), np.int64)
    while len(playing := replay.playing):
        most = (schedule.experiments(replay.number) + saved)[playing]
        if replay.number:
            hidden = table.games["rule"][playing].tolist()
            paths = space.ideal_paths(evidence, hidden, most, threads)
        run = paths.experiments.prefixes(most)
        saved[playing] = most - run.lengths
        evidence = replay.submit(paths.leaders_after(most), run.lengths, evidence.then(run))
    return replay.guesses()


def _submitted(table: GameTable, steps: Flags, space: HypothesisSpace) -> Ints:
    """The class of each game's flagged submission, if it has one that is valid."""
    valid = np.flatnonzero(steps & table.does(SUBMIT))
    classes = np.full(len(table), NO_CLASS)
    rules = [table.texts.listed[number] for number in table.steps["rule"][valid].tolist()]
    classes[table.owners[valid]] = classes_of(rules, space)
    return classes


class _Replay:
    """Judges guesses as the game does, one submission of all games at a time."""

    def __init__(self, table: GameTable, space: HypothesisSpace, schedule: Schedule) -> None:
        self.playing = np.arange(len(table))
        self.number = 0
        self._table = table
        self._space = space
        self._allowed = schedule.submissions
        self._hidden = classes_of(table.games["rule"].tolist(), space)
        self._rounds: list[Guesses] = []

    def submit(
        self, guesses: Ints, experiments: Ints, evidence: Histories, is_shared: Flags | bool = False
    ) -> Histories:
        """Submit in each game of `playing`. Return the evidence of those that then go on."""
        games = self.playing
        correct = (guesses == self._hidden[games]) & (guesses != NO_CLASS)
        goes_on = ~correct & (guesses != NO_CLASS) & (self.number + 1 < self._allowed[games])
        answered = np.flatnonzero(goes_on & np.logical_not(is_shared))
        scenes = np.full((len(games), SCENE_BYTES), NO_PIECE, np.uint8)
        labels = np.zeros(len(games), bool)
        scenes[answered], labels[answered], _ = self._refute(games[answered], guesses[answered])
        self._rounds.append(Guesses(games, guesses, correct, experiments, scenes, labels))
        self.playing = games[goes_on]
        self.number += 1
        return evidence.then(Histories.one_each(scenes, labels)).take(np.flatnonzero(goes_on))

    def guesses(self) -> Guesses:
        return Guesses._make(map(np.concatenate, zip(*self._rounds, strict=True)))

    def _refute(self, games: Ints, guesses: Ints) -> Histories:
        items = self._table.take(games).items()
        wrong = [self._space.text_of(guess) for guess in guesses.tolist()]
        seeds = [derive_seed(item.seed, self.number) for item in items]
        return counterexamples([item.rule for item in items], wrong, self._space.world, seeds)
