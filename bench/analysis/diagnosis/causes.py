"""Why a game was lost. Each lost game has one cause, which is read from that game alone.

It is read at the player's last answer: the last submission, valid or not, or else the game's end.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from zbench.analysis.diagnosis.priors import Snapshots, classes_of, ratio
from zbench.formats.played.steps import NONE, PROSE, SUBMIT
from zbench.formats.played.table import LOSS, GameTable
from zendo_core.hypotheses import NEVER, NO_CLASS, TIE, HypothesisSpace, is_settled
from zendo_core.kernels.layout import Flags, Floats, Ints

CAUSES = ("reading", "choosing", "stopping", "beyond")
READING, CHOOSING, STOPPING, BEYOND = range(len(CAUSES))
NO_CAUSE = -1


class Endings(NamedTuple):
    """What each game's evidence said of the hidden rule at the last answer."""

    game: Ints
    is_within: Flags
    """Whether the space holds the hidden rule."""
    shown: Ints
    """The scenes that the player had been shown beyond the seeds, counterexamples included."""
    alive: Ints
    p_hidden: Floats
    """The hidden rule's posterior probability."""
    settled_after: Ints
    """After how many of those scenes it was likelier than not; or `NEVER`."""
    is_misread: Flags
    """Whether it was settled, or else led while the player named no alive rule at all."""


def causes_of(table: GameTable, endings: Endings, needed: Ints) -> Ints:
    """Each game's place in `CAUSES`, or `NO_CAUSE` unless it was lost.

    `needed` is how many experiments the ideal player takes to settle each game's rule.
    """
    affordable = table.of_terms(
        lambda terms: (terms.budget - terms.submission_cost) // terms.experiment_cost
    )
    first_that_holds = {
        NO_CAUSE: table.games["outcome"] != LOSS,
        READING: endings.is_misread,
        CHOOSING: needed <= endings.shown,
        STOPPING: needed <= affordable,
    }
    return np.select(list(first_that_holds.values()), list(first_that_holds), BEYOND)


def last_answers(table: GameTable) -> Ints:
    """The step of each game's last submission, or `NONE`."""
    last = np.full(len(table), NONE)
    answers = np.flatnonzero(table.has_rule)
    last[table.owners[answers]] = answers  # of a game's steps, the latest is written last
    return last


def endings_of(table: GameTable, space: HypothesisSpace, snapshots: Snapshots) -> Endings:
    """For games of one world, whose evidence `snapshots` follows."""
    last = last_answers(table)
    moments = np.where(last == NONE, table.offsets[1:], last)
    seen = table.count(table.has_scene & (np.arange(len(table.steps)) < moments[table.owners]))
    rows = snapshots.starts + seen
    hidden = classes_of(table.games["rule"].tolist(), space)
    weights = space.weights_of(hidden)
    total = snapshots.total_weight[rows]
    top = snapshots.top_weight[rows]
    alive = snapshots.alive[rows]

    # A rule that was called wrong with no counterexample may fit every scene, and is still out.
    unanswered = table.does(SUBMIT) & ~table.has_scene & (table.steps["correct"] == 0)
    unanswered[last[last != NONE]] = False
    refused = _alive_classes(table, np.flatnonzero(unanswered), moments, space)
    if refused:
        games = np.array(list(refused))
        total[games] -= [space.weights_of(np.array(list(own))).sum() for own in refused.values()]
        alive[games] -= [len(own) for own in refused.values()]
        known = table.evidence().take(games, seen[games])
        top[games] = space.weights_of(space.leaders(known, barred=list(refused.values())))

    p_hidden = np.minimum(ratio(weights, total), 1)
    is_misread = is_settled(p_hidden)
    leads = (hidden != NO_CLASS) & (weights >= top * (1 - TIE)) & ~is_misread & ~table.won
    guesses = last[leads & (last != NONE)]
    leads[table.owners[guesses[table.does(PROSE)[guesses]]]] = False  # it may be an alive rule
    named = _alive_classes(table, guesses[table.does(SUBMIT)[guesses]], moments, space)
    leads[[game for game, own in named.items() if own - refused.get(game, set())]] = False

    shown = seen - table.games["seeds"]
    settled_after = np.minimum(snapshots.scenes_to_settle(weights, table.games["seeds"]), shown)
    return Endings(
        game=np.arange(len(table)),
        is_within=hidden != NO_CLASS,
        shown=shown,
        alive=alive,
        p_hidden=p_hidden,
        settled_after=np.where(is_misread, settled_after, NEVER),
        is_misread=is_misread | leads,
    )


def _alive_classes(
    table: GameTable, submissions: Ints, moments: Ints, space: HypothesisSpace
) -> dict[int, set[int]]:
    """By game, the classes of these submissions that fit all the scenes before its moment."""
    misfits, _ = table.mislabelled(submissions, space.world, until=moments)
    fitting = np.delete(submissions, misfits)
    rules = [table.texts.listed[number] for number in table.steps["rule"][fitting].tolist()]
    found = defaultdict(set)
    games = table.owners[fitting].tolist()
    for game, index in zip(games, classes_of(rules, space).tolist(), strict=True):
        if index != NO_CLASS:
            found[game].add(index)
    return dict(found)
