"""What a player's experiments are worth: the games that an ideal reader wins from them."""

import numpy as np

from zbench.analysis.diagnosis.priors import SpaceOf, classes_of
from zbench.formats.steps import SUBMIT
from zbench.formats.table import GameTable
from zendo_core.equivalence import counterexamples
from zendo_core.histories import Histories
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace
from zendo_core.kernels.layout import NO_PIECE, SCENE_BYTES, Flags, Ints
from zendo_core.seeding import derive_seed


def reader_wins(table: GameTable, space_of: SpaceOf, threads: int | None = None) -> Flags:
    """Whether the reader wins each game.

    It sees the seeds and the player's experiments, and submits the most probable class whenever the
    player uses a submission. It gets its own counterexamples, if the game gives any. At the end it
    uses the submissions that the player left.
    """
    wins = np.zeros(len(table), bool)
    for world, rows, part in table.by_world():
        wins[rows] = _read(part, space_of(world), threads)
    return wins


def _read(table: GameTable, space: HypothesisSpace, threads: int | None) -> Flags:
    """All games make their first submission together, then their second, and so on."""
    hidden = classes_of(table.games["rule"].tolist(), space)
    usable = table.of_terms(lambda terms: terms.usable_submissions)
    allowed = np.maximum(table.count(table.has_rule), usable)
    is_seen = table.has_scene & ~table.does(SUBMIT)
    evidence = table.evidence(is_seen)
    used = table.count_before(table.has_rule)
    wins = np.zeros(len(table), bool)
    playing = np.flatnonzero(hidden != NO_CLASS)
    answers = evidence.take(playing, 0)
    gives_counterexamples = table.of_terms(lambda terms: terms.counterexamples) > 0
    refused: list[list[int]] = [[] for _ in playing]
    number = 0
    while len(playing):
        seen = table.count(is_seen & (used <= number))
        known = evidence.take(playing, seen[playing]).then(answers)
        guesses = space.leaders(known, barred=refused if any(refused) else (), threads=threads)
        wins[playing] = guesses == hidden[playing]
        goes_on = np.flatnonzero(~wins[playing] & (number + 1 < allowed[playing]))
        playing, guesses = playing[goes_on], guesses[goes_on]
        is_answered = gives_counterexamples[playing]
        answered = table.take(playing[is_answered])
        scenes = np.full((len(playing), SCENE_BYTES), NO_PIECE, np.uint8)
        labels = np.zeros(len(playing), bool)
        refutations = _refute(answered, guesses[is_answered], number, space)
        scenes[is_answered], labels[is_answered], _ = refutations
        answers = answers.take(goes_on).then(Histories.one_each(scenes, labels))
        refused = [refused[place] for place in goes_on.tolist()]
        for place in np.flatnonzero(~is_answered).tolist():
            refused[place].append(int(guesses[place]))
        number += 1
    return wins


def _refute(table: GameTable, guesses: Ints, number: int, space: HypothesisSpace) -> Histories:
    """The counterexamples that the games themselves would give to these wrong guesses."""
    items = table.items()
    wrong = [space.text_of(guess) for guess in guesses.tolist()]
    seeds = [derive_seed(item.seed, number) for item in items]
    return counterexamples([item.rule for item in items], wrong, space.world, seeds)
