"""Games turn by turn, beside what an ideal player would have known.

A pass over a language costs as much for one scene as for a thousand, so a whole table is walked.
"""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.grounds import Ground
from zbench.analysis.diagnosis.hypotheses import by_turn
from zbench.analysis.diagnosis.retelling import Guess, Odds, retell
from zbench.analysis.diagnosis.spaces import classes_of, summaries
from zbench.formats.games import PlayedGame
from zbench.formats.records import FullDecision
from zbench.formats.steps import SEED, SUBMIT
from zbench.formats.table import GameTable
from zbench.players.answers import without_thoughts
from zendo_core import Game, Rule, Turn, VersionSpace
from zendo_core.definitions import World
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Snapshot
from zendo_core.version_space import binary_entropy

_CATALOG_LEADERS = 3


class Leader(NamedTuple):
    rule: str
    chance: float


class Advice(NamedTuple):
    """What the ideal player makes of some evidence."""

    leaders: list[Leader]
    """Three of a catalog, and one of a language: the first of the shortest rules that fit."""
    best_bits: float | None = None
    """What the best experiment promises. In a language that is too slow to find at every turn."""


class Moment(Struct, frozen=True, gc=False):
    """A turn. `alive` and `advice` are as they stood before it."""

    turn: Turn
    alive: int
    advice: Advice
    scene_number: int | None
    """Its scene's place in the evidence, counting the seeds as 1 and 2."""
    bits: float
    expected_bits: float
    contradicts: tuple[int, ...]
    """The numbers of the scenes that a submission mislabels."""
    is_overlong: bool
    """Whether it submits a wrong rule that fits, while a shorter one is alive."""
    is_tied: bool
    """Whether it submits a wrong rule that is one of the most probable."""
    reasoning: str
    stated: dict[str, float]
    """The measures of its hypothesis and its confidence, as far as it has any."""


class Walk(Struct, frozen=True, gc=False):
    """One game, with all that is told of it."""

    game: PlayedGame
    ideal: str
    moments: list[Moment]
    odds: Odds | None
    """The hidden rule's, before the last turn; None if it is beyond the language."""
    leads: bool
    """Whether the hidden rule is the first of the most probable, before the last turn."""
    cause: str | None
    """That of the first replay to win a lost game."""
    replay: list[Guess]
    """That replay's guesses, or the ideal player's if none wins."""


def walk_through(ground: Ground) -> list[Walk]:
    """A walk for each game of the ground's table, in order."""
    replayed = ground.replayed
    told = retell(ground, replayed) if replayed else {}
    causes = replayed.first_causes().tolist() if replayed else []
    stated = by_turn(ground.table, ground.stated) if ground.stated else None
    walks = {}
    for world, rows, part in ground.table.by_world():
        batch = _Batch(part, ground.space_of(world), ground.prior == "language")
        for place, (row, game) in enumerate(zip(rows.tolist(), part, strict=True)):
            cause = CAUSES[causes[row]] if row in told else None
            moments = batch.moments(place, game, stated[row] if stated else None)
            odds = batch.odds(place, game)
            leads = bool(moments) and batch.is_led_by_hidden(place, moments[-1].advice)
            walks[row] = Walk(game, ground.ideal, moments, odds, leads, cause, told.get(row, []))
    return [walks[row] for row in sorted(walks)]


@functools.lru_cache(maxsize=1 << 16)
def english(rule: str, world: World) -> str:
    """A valid rule in words. Games share most of their rules."""
    return Rule.parse(rule, world).english


class _Batch:
    """Games of one world, with the version space after each of their scenes."""

    def __init__(self, table: GameTable, space: HypothesisSpace, is_language: bool) -> None:
        self._table = table
        self._space = space
        self._evidence = table.evidence()
        self._snapshots = list(map(Snapshot._make, summaries(space, self._evidence).tolist()))
        self._advice = list(self._shortest() if is_language else self._most_probable())
        self._hidden = classes_of(table.games["rule"].tolist(), space).tolist()
        self._mislabelled = _mislabelled(table, space.world)

    def moments(
        self, place: int, game: PlayedGame, stated: list[dict[str, float]] | None
    ) -> list[Moment]:
        moments = []
        start = int(self._evidence.offsets[place])
        shown = len(game.item.seeds)
        for number, turn in enumerate(game.turns):
            latest = start + shown - 1
            shown += turn.scene is not None
            before, after = self._snapshots[latest], self._snapshots[start + shown - 1]
            contradicts = tuple(self._mislabelled.get((place, number), ()))
            fits_wrongly = turn.action == "submit" and not (turn.correct or contradicts)
            nodes = Rule.parse(str(turn.rule), self._space.world).nodes if fits_wrongly else 0
            moment = Moment(
                turn,
                int(before.alive),
                self._advice[latest],
                scene_number=shown if turn.scene else None,
                bits=math.log2(max(1, before.alive) / max(1, after.alive)),
                expected_bits=binary_entropy(after.total_weight / (before.total_weight or 1)),
                contradicts=contradicts,
                is_overlong=nodes > before.fewest_nodes,
                is_tied=fits_wrongly and self._is_most_probable(str(turn.rule), before),
                reasoning=_reasoning(game.decisions[number], turn) if game.decisions else "",
                stated=stated[number] if stated else {},
            )
            moments.append(moment)
        return moments

    def odds(self, place: int, game: PlayedGame) -> Odds | None:
        if self._hidden[place] == NO_CLASS:
            return None
        shown = len(game.item.seeds) + sum(turn.scene is not None for turn in game.turns[:-1])
        before = self._snapshots[self._evidence.offsets[place] + shown - 1]
        return Odds.of(self._hidden[place], before, self._space)

    def is_led_by_hidden(self, place: int, advice: Advice) -> bool:
        firsts = classes_of([rule for rule, _ in advice.leaders[:1]], self._space)
        return self._hidden[place] in firsts.tolist()

    def _is_most_probable(self, rule: str, snapshot: Snapshot) -> bool:
        (index,) = classes_of([rule], self._space).tolist()
        return index != NO_CLASS and snapshot.chance_of_choosing(self._space.weights[index]) > 0

    def _shortest(self) -> Iterator[Advice]:
        """After each scene."""
        table = self._table
        lengths = table.count_before(table.has_scene)[table.has_scene] + 1
        prefixes = self._evidence.take(table.owners[table.has_scene], lengths)
        text_of = functools.cache(self._space.text_of)
        leaders = self._space.leaders(prefixes).tolist()
        for leader, after in zip(leaders, self._snapshots, strict=True):
            yield Advice([] if leader == NO_CLASS else [Leader(text_of(leader), after.p_ideal)])

    def _most_probable(self) -> Iterator[Advice]:
        """After each scene."""
        for game in range(len(self._table)):
            alive = VersionSpace(self._space)
            for scene, label in self._evidence.evidence(game, self._space.world):
                alive = alive.observe(scene, label)
                best = alive.posterior(_CATALOG_LEADERS)
                leaders = [Leader(each.text, chance) for each, chance in best]
                yield Advice(leaders, alive.best_experiment().bits)


def contradictions(game: PlayedGame | Game) -> dict[int, list[int]]:
    """For each submission that mislabels scenes, by its place in `turns`: those scenes' numbers."""
    found = _mislabelled(GameTable.of([game]), game.item.world)
    return {turn: numbers for (_, turn), numbers in found.items()}


def _mislabelled(table: GameTable, world: World) -> dict[tuple[int, int], list[int]]:
    """The same for games of one world, by the game's place and the turn's."""
    submissions = np.flatnonzero(table.does(SUBMIT))
    rows, steps = table.mislabelled(submissions, world)
    games = table.owners[steps].tolist()
    turns = table.count_before(~table.does(SEED))[submissions[rows]].tolist()
    numbers = (table.count_before(table.has_scene)[steps] + 1).tolist()
    found: dict[tuple[int, int], list[int]] = {}
    for game, turn, number in zip(games, turns, numbers, strict=True):
        found.setdefault((game, turn), []).append(number)
    return found


def _reasoning(decision: FullDecision, turn: Turn) -> str:
    """The thought, and the reply too unless it is nothing but a valid action."""
    reply = decision.reply.strip()
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    if turn.fault:
        calls = [f"{call.name}({call.arguments})" for call in decision.tool_calls]
        return "\n\n".join(filter(None, [decision.reasoning, reply, *calls]))
    return "\n\n".join(filter(None, [decision.reasoning, "" if is_bare else reply]))
