"""What a player's experiments are worth: the games that an ideal reader wins from them."""

import numpy as np

from zbench.analysis.diagnosis.priors import SpaceOf, classes_of
from zbench.formats.played.steps import SUBMIT
from zbench.formats.played.table import GameTable
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace
from zendo_core.kernels.layout import Flags
from zendo_core.labelling.circuits import label_one
from zendo_core.labelling.equivalence import counterexample
from zendo_core.labelling.histories import Histories
from zendo_core.scenes import Scene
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
    gives_counterexamples = table.of_terms(lambda terms: terms.counterexamples) > 0
    answers: list[list[tuple[Scene, bool]]] = [[] for _ in wins]
    refused: list[list[int]] = [[] for _ in wins]
    number = 0
    while len(playing):
        seen = table.count(is_seen & (used <= number))
        answered = Histories.of([answers[game] for game in playing], space.world)
        known = evidence.take(playing, seen[playing]).then(answered)
        barred = [refused[game] for game in playing]
        guesses = space.leaders(known, barred=barred if any(barred) else (), threads=threads)
        wins[playing] = guesses == hidden[playing]
        goes_on = ~wins[playing] & (number + 1 < allowed[playing])
        playing = playing[goes_on]
        items = table.take(playing).items()
        for game, item, guess in zip(playing, items, guesses[goes_on].tolist(), strict=True):
            if gives_counterexamples[game]:
                seed = derive_seed(item.seed, number)
                scene = counterexample(item.rule, space.text_of(guess), space.world, seed)
                assert scene, "two classes of one space differ on some scene"
                answers[game].append((scene, label_one(item.rule, scene, space.world)))
            else:
                refused[game].append(guess)
        number += 1
    return wins
