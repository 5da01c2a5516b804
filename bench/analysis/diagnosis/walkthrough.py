"""One game turn by turn, beside what an ideal player would have known."""

from __future__ import annotations

import math

from msgspec import Struct
from msgspec.structs import replace

from zbench.formats.games import PlayedGame
from zbench.formats.records import FullDecision
from zbench.players.answers import without_thoughts
from zendo_core import Rule, Scene, Turn, VersionSpace, label
from zendo_core.version_space import Candidate
from zendo_core.worlds import World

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
    evidence = list(game.item.seeds)
    space = VersionSpace(world, evidence)
    moments = []
    for number, turn in enumerate(game.turns):
        after = space.observe(turn.scene, bool(turn.label)) if turn.scene else space
        moment = Moment(
            turn,
            space.alive,
            space.posterior(LEADERS),
            scene_number=len(evidence) + 1 if turn.scene else None,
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
            contradicts = _mislabelled(rule, evidence, world)
            moment = replace(moment, english=rule.english, contradicts=contradicts)
        moments.append(moment)
        if turn.scene:
            evidence.append((turn.scene, bool(turn.label)))
        space = after
    return moments


def _mislabelled(rule: Rule, evidence: list[tuple[Scene, bool]], world: World) -> tuple[int, ...]:
    given = label(rule, [scene for scene, _ in evidence], world)
    return tuple(k + 1 for k, (_, shown) in enumerate(evidence) if given[k] != shown)


def _reasoning(decision: FullDecision, turn: Turn) -> str:
    """The thought, and the reply too unless it is nothing but a valid action."""
    reply = decision.reply.strip()
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    if turn.fault:
        calls = [f"{call.name}({call.arguments})" for call in decision.tool_calls]
        return "\n\n".join(filter(None, [decision.reasoning, reply, *calls]))
    return "\n\n".join(filter(None, [decision.reasoning, "" if is_bare else reply]))
