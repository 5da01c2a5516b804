"""Hold what files state of games against the rules of play, a whole table at a time.

Labels and verdicts are recomputed. What a file leaves unstated is filled in, and the first thing
that it states wrongly is an error.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zbench.files.errors import FileError, MismatchError, Place
from zbench.formats.steps import EXPERIMENT, INVALID, NONE, PROSE, SEED, SUBMIT
from zbench.formats.table import LOSS, OUTCOMES, UNFINISHED, WIN, GameTable, listed_rules
from zendo_core import Rule, ZendoError, equivalent
from zendo_core.definitions import World
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Flags, Ints


class _Dispute(NamedTuple):
    game: int
    order: float
    """Its place among the game's steps."""
    error: FileError


def refereed(table: GameTable) -> GameTable:
    """The table, with nothing left unstated. It is filled in where it stands.

    Raises:
        MismatchError: A game is well formed, but says what is not so.
        FileError: A game is not well formed.
    """
    referee = _Referee(table)
    if disputes := [*referee.of_steps(), *referee.of_seeds(), *referee.of_outcomes()]:
        raise min(disputes, key=lambda dispute: dispute[:2]).error
    referee.fill_in()
    return table


class _Referee:
    """Knows the truth about each step of a table, and finds the first of each kind of dispute."""

    def __init__(self, table: GameTable) -> None:
        self.table = table
        self.owners = table.owners
        self.label = np.zeros(len(table.steps), bool)
        self.refuted = np.zeros(len(table.steps), bool)
        self.correct = table.does(PROSE) & (table.steps["correct"] == 1)
        self.rule = table.steps["rule"].copy()
        """A submission's is in the standard spelling."""
        self.unreadable: dict[int, str] = {}
        """By step, why its rule cannot be parsed."""
        for world in table.definition.worlds:
            if (own := table.in_tiers(world.tiers)[self.owners]).any():
                shown = np.flatnonzero(own & table.has_scene)
                hidden = table.games["index"][self.owners[shown]]
                self.label[shown] = table.labels_by_class(
                    hidden, table.steps["scene"][shown], world
                )
                self._judge(np.flatnonzero(own & table.does(SUBMIT) & table.has_rule), world)

    def _judge(self, submissions: Ints, world: World) -> None:
        table, listed = self.table, listed_rules(world)
        texts = table.texts.listed
        indexes = table.of_texts(self.rule[submissions], lambda text: listed.get(text, NONE))
        self.correct[submissions] = indexes == table.games["index"][self.owners[submissions]]
        unlisted = submissions[indexes == NONE].tolist()
        for step in unlisted:
            try:
                self.rule[step] = table.texts[Rule.parse(texts[self.rule[step]], world).text]
            except ZendoError as error:
                self.unreadable[step] = str(error)
                self.rule[step] = table.texts["false"]
        answered = submissions[table.has_scene[submissions]]
        given = table.labels_by(self.rule[answered], answered, world)
        self.refuted[answered] = given != self.label[answered]
        for step in unlisted:
            hidden = table.games["rule"][self.owners[step]]
            rule = texts[self.rule[step]]
            self.correct[step] = not self.refuted[step] and equivalent(rule, hidden, world)

    def of_steps(self) -> Iterator[_Dispute]:
        """Of two disputes about one step, the earlier here is the one that is reported."""
        table, first = self.table, self._first
        label, correct = table.steps["label"], table.steps["correct"]
        has_scene, has_rule, submits = table.has_scene, table.has_rule, table.does(SUBMIT)
        yield from first(table.count_before(self.correct) > 0, "the game was already won")
        yield from first(
            table.does(INVALID) & (has_scene | (correct == 1)),
            "an invalid turn has no counterexample and wins nothing",
        )
        for truth in (False, True):
            yield from first(
                has_scene & (self.label == truth) & (label == (not truth)),
                f"the hidden rule labels the scene {str(truth).lower()}, not as stated",
            )
        yield from first(
            table.does(EXPERIMENT) & (~has_scene | has_rule | (correct != NONE)),
            'an experiment has a "scene", and no "rule" or "correct"',
            FileError,
        )
        yield from first(submits & ~has_rule, 'a submission needs a "rule"', FileError)
        if self.unreadable:
            yield self._at_step(*min(self.unreadable.items()), FileError)
        for truth in (False, True):
            yield from first(
                submits & (self.correct == truth) & (correct == (not truth)),
                f"the submission is {'correct' if truth else 'wrong'}, not as stated",
            )
        yield from first(
            submits & has_scene & ~self.refuted,
            "the counterexample is none: both rules give it the same label",
        )

    def of_seeds(self) -> Iterator[_Dispute]:
        table = self.table
        seeds = table.games["seeds"]
        positive = table.count(table.does(SEED) & self.label)
        true = table.of_terms(lambda terms: terms.seeds.true)
        false = table.of_terms(lambda terms: terms.seeds.false)
        for game in np.flatnonzero((seeds != true + false) | (positive != true))[:1].tolist():
            cause = f"seeds: expected {true[game]} true and {false[game]} false"
            error = MismatchError(table.place(game), self._about(game, cause))
            yield _Dispute(game, seeds[game] - 0.5, error)

    def of_outcomes(self) -> Iterator[_Dispute]:
        """A run's game lasts just as long as its terms allow. A transcript's has no budget."""
        table = self.table
        ends = self._ends
        is_played = table.count_before(ends) == 0
        outcomes = np.where(table.count(ends) > 0, LOSS, UNFINISHED)
        outcomes[table.count(is_played & self.correct) > 0] = WIN
        played = table.count(is_played)
        is_run = np.array([bool(each.header) for each in table.sources], bool)[
            table.games["source"]
        ]
        differs = (outcomes != table.games["outcome"]) | (played < table.games["steps"])
        for game in np.flatnonzero(is_run & differs)[:1].tolist():
            state = f"ends in a {OUTCOMES[outcomes[game]]}" if outcomes[game] else "goes on"
            last = table.offsets[game] + played[game] - 1
            yield self._at_step(last, f"the game {state}, not as stated")._replace(order=math.inf)

    def fill_in(self) -> None:
        table, steps = self.table, self.table.steps
        is_valid = ~table.does(INVALID)
        steps["label"][is_valid] = np.where(table.has_scene, self.label, NONE)[is_valid]
        steps["correct"][is_valid] = np.where(table.has_rule, self.correct, NONE)[is_valid]
        steps["rule"] = self.rule
        steps["fault"][is_valid] = 0
        steps["error"][is_valid] = NONE
        outcomes = table.games["outcome"]
        ended = np.where(table.count(self._ends), LOSS, UNFINISHED)
        outcomes[:] = np.where(outcomes == NONE, ended, outcomes)
        outcomes[self.owners[self.correct]] = WIN
        table.games["past_limits"] = table.count(table.count_before(self._ends) > 0) > 0

    @cached_property
    def _ends(self) -> Flags:
        """Whether the game is over after each step, by the rule of `Game.record`."""
        table = self.table
        is_turn, submits = ~table.does(SEED), table.has_rule
        others = is_turn & ~submits

        def term(name: str) -> Ints:
            return table.of_terms(lambda terms: getattr(terms, name))[self.owners]

        used = table.count_before(submits) + submits
        spent = (table.count_before(others) + others) * term("experiment_cost")
        is_poor = spent + (used + 1) * term("submission_cost") > term("budget")
        return np.asarray(is_turn & (self.correct | (used >= term("submissions")) | is_poor))

    def _first(
        self, disputed: Flags, cause: str, kind: Callable[[Place, str], FileError] = MismatchError
    ) -> Iterator[_Dispute]:
        if disputed.any():
            yield self._at_step(int(disputed.argmax()), cause, kind)

    def _at_step(
        self, step: int, cause: str, kind: Callable[[Place, str], FileError] = MismatchError
    ) -> _Dispute:
        table, game = self.table, int(self.owners[step])
        order = int(step - table.offsets[game])
        turn = order + 1 - table.games["seeds"][game]
        source = table.sources[table.games["source"][game]]
        word = "decision" if source.header else "turn"
        part = f"{word} {turn}" if turn > 0 else f"seed {order + 1}"
        place = Place(source.path, int(table.steps["line"][step]) or None)
        return _Dispute(game, order, kind(place, self._about(game, f"{part}: {cause}")))

    def _about(self, game: int, cause: str) -> str:
        return f"game {quoted(self.table.games['task_id'][game])}, {cause}"
