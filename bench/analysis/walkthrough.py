"""One game turn by turn, beside what an ideal player would have known."""

from __future__ import annotations

import math

from msgspec import Struct

from zbench.analysis.facts import fitted
from zbench.formats.games import PlayedGame
from zbench.players.answers import without_thoughts
from zendo_core import Rule, Scene, Turn, VersionSpace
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
    evidence: list[tuple[Scene, bool]] = list(game.item.seeds)
    space, moments = VersionSpace(game.item.world, evidence), []
    for number, turn in enumerate(game.turns):
        after = space.observe(turn.scene, bool(turn.label)) if turn.scene else space
        known = (
            turn,
            space.alive,
            space.posterior(LEADERS),
            len(evidence) + 1 if turn.scene else None,
        )
        reasoning = _reasoning(game, number)
        if turn.action == "experiment" and turn.scene:
            bits = (
                math.log2(space.alive / after.alive),
                space.information(turn.scene),
                space.best_experiment().bits,
            )
            moments.append(Moment(*known, *bits, reasoning=reasoning))
        elif turn.action == "submit":
            rule = Rule.parse(str(turn.rule))
            misses = tuple(
                k for k, fits in enumerate(fitted(rule, evidence, game.item.tier), 1) if not fits
            )
            moments.append(
                Moment(*known, english=rule.english, contradicts=misses, reasoning=reasoning)
            )
        else:
            moments.append(Moment(*known, reasoning=reasoning))
        evidence += [(turn.scene, bool(turn.label))] if turn.scene else []
        space = after
    return moments


def _reasoning(game: PlayedGame, number: int) -> str:
    """The thought, and the reply too unless it is nothing but a valid action."""
    if not game.decisions:
        return ""
    decision = game.decisions[number]
    reply = decision.reply.strip()
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    return "\n\n".join(
        filter(None, [decision.reasoning, "" if is_bare and not game.turns[number].fault else reply])
    )
