"""Gather the records under a run's header into games."""

import logging

from msgspec import Raw
from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, MismatchError, Place
from zbench.formats.played.games import GameSource, NewGame, hidden_class
from zbench.formats.played.steps import Texts, pack_seeds, pack_turn
from zbench.formats.records import Decision, GameStart, Header, Hint, Planned, read_seeds
from zbench.formats.turns import StepReader
from zendo_core import RuleClass, Turn, ZendoError
from zendo_core.definitions.schema import under
from zendo_core.errors import quoted

log = logging.getLogger("zbench")


class Section:
    """The records under one header. Only games in progress are held whole."""

    def __init__(self, header: Header, path: AnyPath, texts: Texts) -> None:
        self.playing: dict[str, NewGame] = {}
        with under("game"):
            self._definition = definition = header.definition
        self._source = GameSource(path, definition, header.terms, header, header.arm)
        if not {plan.tier for plan in header.planned} <= set(definition.tiers):
            parse = definition.parse_tier
            header.planned = [replace(plan, tier=parse(plan.tier)) for plan in header.planned]
        self._header = header
        self._texts = texts
        self._steps = {world: StepReader(world, texts) for world in definition.worlds}
        self._classes: dict[tuple[str, str], RuleClass] = {}
        self._begun: dict[str, tuple[StepReader, str, int, list[bytes]]] = {}
        """Of each game: its world's turns, its hidden rule, its number of seeds, and its steps."""

    def start(self, record: GameStart, place: Place) -> None:
        plan = self._header.plans.get(record.task_id)
        if plan is None or plan.family != record.family or plan.tier.lower() != record.tier.lower():
            raise MismatchError(
                place, f"{_name(record)} is not in the header's plan for its family"
            )
        hidden = self._hidden_class(record.rule, plan, place)
        world = hidden.world or self._definition.world_of(plan.tier)
        try:
            seeds = pack_seeds(read_seeds(record.seeds, world.vocabulary), world)
            steps = seeds + [
                pack_turn(Turn("experiment", scene, label, given=True), world, self._texts)
                for scene, label in self._header.given_to(record.task_id)
            ]
        except ZendoError as error:
            raise FileError(place, f"{_name(record)}: {error}") from None
        # The plan's and the catalog's strings serve again, so a game holds no copies of its own.
        rule = hidden.text if hidden.text == record.rule else record.rule
        if plan.task_id in self._begun:
            _, first_rule, count, known = self._begun[plan.task_id]
            is_same = (first_rule, known[:count]) == (rule, seeds)
            _repeated(record, place, "its start", is_same)
            return
        game = NewGame(self._source, plan.task_id, hidden, rule, place.line, len(seeds), steps)
        self.playing[plan.task_id] = game
        self._begun[plan.task_id] = self._steps[world], rule, len(seeds), steps

    def decide(self, record: Decision, line: int | None) -> NewGame | None:
        """Take a decision, and return its game if that ends it."""
        begun = self._begun.get(record.task_id)
        if begun is None:
            place = Place(self._source.path, line)
            raise FileError(place, f"{_name(record)} lacks the record of its start")
        known, _, seeds, steps = begun
        text = bytes(record.turn)
        try:
            step = known[text]
        except ZendoError as error:
            cause = f"{_name(record)}, decision {record.number}: {error}"
            raise FileError(Place(self._source.path, line), cause) from None
        game = self.playing.get(record.task_id)
        if game is None or record.number != len(steps) - seeds + 1:
            self._out_of_turn(record, step, steps[seeds:], Place(self._source.path, line))
            return None
        record.turn = Raw(text)  # as decoded, it kept its whole block of the file in memory
        game.decisions.append(record)
        steps.append(step)
        game.lines.append(line or 0)
        if not record.outcome:
            return None
        game.outcome = record.outcome.lower()
        return self.playing.pop(record.task_id)

    def hint(self, record: Hint, place: Place) -> None:
        if record.task_id not in self.playing:
            raise FileError(place, f"{_name(record)} has a hint, but is not in progress")
        self.playing[record.task_id].hints += 1

    def _hidden_class(self, rule: str, plan: Planned, place: Place) -> RuleClass:
        hidden = self._classes.get((rule, plan.tier))
        if hidden is None:
            hidden = hidden_class(rule, plan.tier, self._definition, place, plan.task_id)
            self._classes[rule, plan.tier] = hidden
        if hidden.family != plan.family:
            cause = f"the hidden rule: its family is {hidden.family}"
            raise MismatchError(place, f"game {quoted(plan.task_id)}, {cause}")
        return hidden

    def _out_of_turn(self, record: Decision, step: bytes, turns: list[bytes], place: Place) -> None:
        """Let a repeated decision pass, and refuse any other that is not its game's next."""
        part = f"decision {record.number}"
        if 1 <= record.number <= len(turns):
            ended_there = record.number == len(turns) and record.task_id not in self.playing
            is_same = turns[record.number - 1] == step and bool(record.outcome) == ended_there
            _repeated(record, place, part, is_same)
        elif record.number == len(turns) + 1:
            raise MismatchError(place, f"{_name(record)}, {part}: the game had already ended")
        else:
            raise FileError(place, f"{_name(record)} lacks the record of decision {len(turns) + 1}")


def _repeated(record: GameStart | Decision, place: Place, part: str, is_same: bool) -> None:
    if not is_same:
        raise FileError(place, f"{_name(record)} has two different records of {part}")
    log.warning(f"{place}: a record of {_name(record)} is repeated; it counts once")


def _name(record: GameStart | Decision | Hint) -> str:
    return f"game {quoted(record.task_id)}"
