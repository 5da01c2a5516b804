"""Games turn by turn, beside what an ideal player would have known."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from zbench.analysis.diagnosis.game_facts import GameFacts, records
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import IDEAL_PLAYERS, Snapshots, leaders_along
from zbench.analysis.diagnosis.stated_hypotheses import by_turn
from zbench.formats.games import PlayedGame
from zbench.formats.records import FullDecision
from zbench.formats.steps import SEED, SUBMIT
from zbench.formats.table import GameTable
from zbench.players.answers import without_thoughts
from zendo_core import Game, Rule, Scene, Turn, VersionSpace
from zendo_core.definitions import World
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace
from zendo_core.scene_arrays import scene_from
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


class BestOption(NamedTuple):
    """The option that promised most, its bits, and those of an option at random."""

    scene: Scene
    bits: float
    any_bits: float


class Moment(Struct, frozen=True, gc=False):
    """A turn. `alive` and `advice` are as they stood before it."""

    turn: Turn
    alive: int
    advice: Advice
    scene_number: int | None
    """Its scene's place in the evidence, counted from 1 with the seeds."""
    bits: float
    expected_bits: float
    contradicts: tuple[int, ...]
    """The numbers of the scenes that a submission mislabels."""
    is_overlong: bool
    """Whether it submits a wrong rule that fits, while a shorter one is alive."""
    is_reworded: bool
    """Whether it submits the hidden rule in other words."""
    thought: str
    reply: str
    """It is empty if it is nothing but a valid action."""
    stated: dict[str, float]
    """The measures of its hypothesis and its confidence, as far as it has any."""
    best_option: BestOption | None = None


class Walk(Struct, frozen=True, gc=False):
    """One game, with all that is told of it."""

    game: PlayedGame
    ideal: str
    moments: list[Moment]
    facts: GameFacts
    is_within: bool
    """Whether the space holds the hidden rule. This and the next two are as in `Endings`."""
    shown: int
    alive: int

    @property
    def beats_reader(self) -> bool:
        """Whether the player won, where an ideal reader of its experiments loses."""
        return self.game.outcome == "win" and self.is_within and not self.facts.reader_wins


def walk_through(measured: Measurement) -> list[Walk]:
    """A walk for each game of the measured table, in order."""
    stated = by_turn(measured.table, measured.stated) if measured.stated else None
    endings = measured.columns.endings
    facts = records(measured.table, measured.columns, measured.judged)
    walks = {}
    for world, rows, part in measured.table.by_world():
        batch = _Batch(part, measured.space_of(world), measured.prior == "language")
        for place, (row, game) in enumerate(zip(rows.tolist(), part, strict=True)):
            moments = batch.moments(place, game, stated[row] if stated else None)
            walks[row] = Walk(
                game=game,
                ideal=IDEAL_PLAYERS[measured.prior],
                moments=_with_options(moments, measured, row, world),
                facts=facts[row],
                is_within=bool(endings.is_within[row]),
                shown=int(endings.shown[row]),
                alive=int(endings.alive[row]),
            )
    return [walks[row] for row in sorted(walks)]


def _with_options(
    moments: list[Moment], measured: Measurement, game: int, world: World
) -> list[Moment]:
    if choices := measured.choices:
        first_step = measured.table.offsets[game + 1] - len(moments)
        for number, moment in enumerate(moments):
            if moment.turn.options:
                step = first_step + number
                scene = scene_from(choices.best_scene[step], world)
                best = BestOption(scene, float(choices.best[step]), float(choices.any[step]))
                moments[number] = structs.replace(moment, best_option=best)
    return moments


@functools.lru_cache(maxsize=1 << 16)
def english(rule: str, world: World) -> str:
    """A valid rule in words. Games share most of their rules."""
    return Rule.parse(rule, world).english


class _Batch:
    """Games of one world, with the version space after each of their scenes."""

    def __init__(self, table: GameTable, space: HypothesisSpace, is_language: bool) -> None:
        self._space = space
        self._evidence = table.evidence()
        self._snapshots = Snapshots.of(space, self._evidence)
        self._advice = list(self._shortest() if is_language else self._most_probable())
        self._mislabelled = _mislabelled(table, space.world)

    def moments(
        self, place: int, game: PlayedGame, stated: list[dict[str, float]] | None
    ) -> list[Moment]:
        moments = []
        starts, alive, weights, *_, fewest_nodes = self._snapshots
        shown = len(game.item.seeds)
        decisions = iter(game.decisions)
        for number, turn in enumerate(game.turns):
            before = starts[place] + shown
            shown += turn.scene is not None
            after = starts[place] + shown
            contradicts = tuple(self._mislabelled.get((place, number), ()))
            fits_wrongly = turn.action == "submit" and not (turn.correct or contradicts)
            nodes = Rule.parse(str(turn.rule), self._space.world).nodes if fits_wrongly else 0
            is_right = turn.action == "submit" and bool(turn.correct)
            decision = None if turn.given else next(decisions, None)
            moment = Moment(
                turn,
                int(alive[before]),
                self._advice[before],
                scene_number=shown if turn.scene else None,
                bits=math.log2(max(1, alive[before]) / max(1, alive[after])),
                expected_bits=binary_entropy(float(weights[after] / (weights[before] or 1))),
                contradicts=contradicts,
                is_overlong=bool(nodes > fewest_nodes[before]),
                is_reworded=is_right and turn.rule != game.hidden.text,
                thought=(decision.reasoning or "") if decision else "",
                reply=_reply(decision, turn) if decision else "",
                stated=stated[number] if stated else {},
            )
            moments.append(moment)
        return moments

    def _shortest(self) -> Iterator[Advice]:
        """For each row of the snapshots."""
        text_of = functools.cache(self._space.text_of)
        leaders = leaders_along(self._evidence, self._space).tolist()
        chances = self._snapshots.p_ideal(np.arange(len(leaders))).tolist()
        for leader, chance in zip(leaders, chances, strict=True):
            yield Advice([] if leader == NO_CLASS else [Leader(text_of(leader), chance)])

    def _most_probable(self) -> Iterator[Advice]:
        """Likewise."""
        start = VersionSpace(self._space)
        opening = _advice_in(start)
        for game in range(self._evidence.num_games):
            yield opening
            alive = start
            for scene, label in self._evidence.evidence(game, self._space.world):
                alive = alive.observe(scene, label)
                yield _advice_in(alive)


def _advice_in(alive: VersionSpace) -> Advice:
    leaders = [Leader(each.text, chance) for each, chance in alive.posterior(_CATALOG_LEADERS)]
    return Advice(leaders, alive.best_experiment().bits)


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


def _reply(decision: FullDecision, turn: Turn) -> str:
    """The reply, unless it is nothing but a valid action."""
    reply = decision.reply.strip()
    if turn.fault:
        calls = [f"{call.name}({call.arguments})" for call in decision.tool_calls]
        return "\n\n".join(filter(None, [reply, *calls]))
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    return "" if is_bare else reply
