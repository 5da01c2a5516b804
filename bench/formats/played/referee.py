"""Hold what files state of games against the rules of play, a whole table at a time.

Labels and verdicts are recomputed. What a file leaves unstated is filled in, and anything that it
states wrongly is an error.
"""

import numpy as np

from zbench.files.errors import FileError, MismatchError, Place
from zbench.formats.played.steps import EXPERIMENT, INVALID, NONE, PROSE, SEED, SUBMIT
from zbench.formats.played.table import LOSS, OUTCOMES, UNFINISHED, WIN, GameTable, listed_rules
from zendo_core import Rule, ZendoError, equivalent
from zendo_core.definitions import World
from zendo_core.errors import quoted
from zendo_core.kernels.layout import Flags, Ints


def refereed(table: GameTable) -> GameTable:
    """The table, with nothing left unstated. It is filled in where it stands.

    Raises:
        MismatchError: A game is well formed, but says what is not so.
        FileError: A game is not well formed.
    """
    referee = _Referee(table)
    referee.check_steps()
    referee.check_seeds()
    referee.settle_outcomes()
    referee.fill_in()
    return table


class _Referee:
    """Knows the truth about each step of a table."""

    def __init__(self, table: GameTable) -> None:
        self.table = table
        self.owners = table.owners
        self.label = np.zeros(len(table.steps), bool)
        self.refuted = np.zeros(len(table.steps), bool)
        self.correct = table.does(PROSE) & (table.steps["correct"] == 1)
        self.rule = table.steps["rule"].copy()
        """A submission's is in the standard spelling."""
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
                raise FileError(*self._blame(step, str(error))) from None
        answered = submissions[table.has_scene[submissions]]
        given = table.labels_by(self.rule[answered], answered, world)
        self.refuted[answered] = given != self.label[answered]
        for step in unlisted:
            hidden = table.games["rule"][self.owners[step]]
            rule = texts[self.rule[step]]
            self.correct[step] = not self.refuted[step] and equivalent(rule, hidden, world)

    def check_steps(self) -> None:
        table, refuse = self.table, self._refuse
        label, correct = table.steps["label"], table.steps["correct"]
        has_scene, has_rule, submits = table.has_scene, table.has_rule, table.does(SUBMIT)
        refuse(
            table.does(EXPERIMENT) & (~has_scene | has_rule | (correct != NONE)),
            'an experiment has a "scene", and no "rule" or "correct"',
            FileError,
        )
        refuse(submits & ~has_rule, 'a submission needs a "rule"', FileError)
        refuse(
            table.does(INVALID) & (has_scene | (correct == 1)),
            "an invalid turn has no counterexample and wins nothing",
        )
        for truth in (False, True):
            refuse(
                has_scene & (self.label == truth) & (label == (not truth)),
                f"the hidden rule labels the scene {str(truth).lower()}, not as stated",
            )
        for truth in (False, True):
            refuse(
                submits & (self.correct == truth) & (correct == (not truth)),
                f"the submission is {'correct' if truth else 'wrong'}, not as stated",
            )
        refuse(
            submits & has_scene & ~self.refuted,
            "the counterexample is none: both rules give it the same label",
        )
        refuse(table.count_before(self.correct) > 0, "the game was already won")

    def check_seeds(self) -> None:
        table = self.table
        positive = table.count(table.does(SEED) & self.label)
        true = table.of_terms(lambda terms: terms.seeds.true)
        false = table.of_terms(lambda terms: terms.seeds.false)
        differs = (table.games["seeds"] != true + false) | (positive != true)
        for game in np.flatnonzero(differs).tolist():
            cause = f"seeds: expected {true[game]} true and {false[game]} false"
            raise MismatchError(table.place(game), self._about(game, cause))

    def settle_outcomes(self) -> None:
        """A run's game lasts just as long as its terms allow. A transcript's has no budget."""
        table, stated = self.table, self.table.games["outcome"]
        ends = self._ends()
        is_played = table.count_before(ends) == 0
        played = table.count(is_played)
        outcomes = np.where(table.count(ends) > 0, LOSS, UNFINISHED)
        outcomes[self.owners[is_played & self.correct]] = WIN
        table.games["past_limits"] = played < table.games["steps"]
        is_run = np.array([bool(each.header) for each in table.sources], bool)
        differs = (outcomes != stated) | table.games["past_limits"]
        for game in np.flatnonzero(is_run[table.games["source"]] & differs):
            state = f"ends in a {OUTCOMES[outcomes[game]]}" if outcomes[game] else "goes on"
            last = table.offsets[game] + played[game] - 1
            raise MismatchError(*self._blame(last, f"the game {state}, not as stated"))
        stated[:] = np.where(stated == NONE, outcomes, stated)
        stated[self.owners[self.correct]] = WIN

    def fill_in(self) -> None:
        table, steps = self.table, self.table.steps
        is_valid = ~table.does(INVALID)
        steps["label"][is_valid] = np.where(table.has_scene, self.label, NONE)[is_valid]
        steps["correct"][is_valid] = np.where(table.has_rule, self.correct, NONE)[is_valid]
        steps["rule"] = self.rule
        steps["fault"][is_valid] = 0
        steps["error"][is_valid] = NONE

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

    def _refuse(self, wrong: Flags, cause: str, kind: type[FileError] = MismatchError) -> None:
        if wrong.any():
            raise kind(*self._blame(int(wrong.argmax()), cause))

    def _blame(self, step: int, cause: str) -> tuple[Place, str]:
        """A step's place, and the cause with the step's game and number."""
        table, game = self.table, int(self.owners[step])
        order = int(step - table.offsets[game])
        turn = order + 1 - table.games["seeds"][game]
        source = table.sources[table.games["source"][game]]
        word = "decision" if source.header else "turn"
        part = f"{word} {turn}" if turn > 0 else f"seed {order + 1}"
        place = Place(source.path, int(table.steps["line"][step]) or None)
        return place, self._about(game, f"{part}: {cause}")

    def _about(self, game: int, cause: str) -> str:
        return f"game {quoted(self.table.games['task_id'][game])}, {cause}"
