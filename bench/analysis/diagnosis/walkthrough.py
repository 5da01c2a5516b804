"""One game turn by turn, beside what an ideal player would have known."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from zbench.formats.games import PlayedGame
from zbench.formats.records import FullDecision
from zbench.formats.steps import SUBMIT
from zbench.formats.table import GameTable
from zbench.players.answers import without_thoughts
from zendo_core import Game, Rule, Turn, VersionSpace
from zendo_core.version_space import Candidate

LEADERS = 3


class Moment(Struct, frozen=True):
    """A turn. `alive`, `leaders` and `best_bits` are as they stood before it."""

    turn: Turn
    alive: int
    leaders: list[Candidate]
    scene_number: int | None
    """Its scene's place in the evidence, counting the seeds as 1 and 2."""
    bits: float = 0.0
    expected_bits: float = 0.0
    best_bits: float = 0.0
    english: str = ""
    contradicts: tuple[int, ...] = ()
    """The numbers of the scenes that a submission mislabels."""
    reasoning: str = ""


def walk_through(game: PlayedGame) -> list[Moment]:
    """A moment for each turn of the game, measured under its own game's catalog."""
    world = game.item.world
    space = VersionSpace(world, game.item.seeds)
    shown = len(game.item.seeds)
    mislabelled = contradictions(game)
    moments = []
    for number, turn in enumerate(game.turns):
        after = space.observe(turn.scene, bool(turn.label)) if turn.scene else space
        moment = Moment(
            turn,
            space.alive,
            space.posterior(LEADERS),
            scene_number=shown + 1 if turn.scene else None,
            reasoning=_reasoning(game.decisions[number], turn) if game.decisions else "",
        )
        if turn.action == "experiment" and turn.scene:
            moment = replace(
                moment,
                bits=math.log2(space.alive / after.alive),
                expected_bits=space.information(turn.scene),
                best_bits=space.best_experiment().bits,
            )
        elif turn.action == "submit":
            rule = Rule.parse(str(turn.rule), world)
            contradicts = tuple(mislabelled.get(number, ()))
            moment = replace(moment, english=rule.english, contradicts=contradicts)
        moments.append(moment)
        shown += turn.scene is not None
        space = after
    return moments


def contradictions(game: PlayedGame | Game) -> dict[int, list[int]]:
    """For each submission that mislabels scenes, by its place in `turns`: those scenes' numbers."""
    table = GameTable.of([game])
    submissions = np.flatnonzero(table.does(SUBMIT))
    rows, steps = table.mislabelled(submissions, game.item.world)
    turns = submissions[rows] - len(game.item.seeds)
    found: dict[int, list[int]] = {}
    for turn, number in zip(
        turns.tolist(), np.cumsum(table.has_scene)[steps].tolist(), strict=True
    ):
        found.setdefault(turn, []).append(number)
    return found


def _reasoning(decision: FullDecision, turn: Turn) -> str:
    """The thought, and the reply too unless it is nothing but a valid action."""
    reply = decision.reply.strip()
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    if turn.fault:
        calls = [f"{call.name}({call.arguments})" for call in decision.tool_calls]
        return "\n\n".join(filter(None, [decision.reasoning, reply, *calls]))
    return "\n\n".join(filter(None, [decision.reasoning, "" if is_bare else reply]))
