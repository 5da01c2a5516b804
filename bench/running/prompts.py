"""What a player is sent. Run files hold digests of it, so a change needs a new `VERSION`."""

import functools
import hashlib

from zbench.formats.records import Settings
from zbench.players.protocol import Request
from zendo_core import Game, Interventions, ZendoError
from zendo_core.errors import one_of, quoted
from zendo_core.seeding import derive_seed
from zendo_core.worlds import World

VERSION = 1

_PLAY = """\
You are playing Zendo. A hidden rule labels every scene true or false. Find the rule.

A scene is a list of 1 to {max_pieces} pieces, and may repeat a piece. {order}
A piece has a color (RED, BLUE, GREEN, YELLOW), a shape (PYRAMID, BLOCK, WEDGE), a size (SMALL, \
MEDIUM, LARGE) and an orientation (UPRIGHT, FLAT).

Each message is the whole state of the game, as JSON. Answer with one action, as JSON:
{{"action":"experiment","scene":[{{"color":"RED","shape":"BLOCK","size":"SMALL",\
"orientation":"FLAT"}}]}}
  costs 1, and adds the scene and its label to the evidence.
{{"action":"submit","rule":"..."}}
  costs 3 and one of your 2 submissions. You win if your rule labels every possible scene as the \
hidden rule does. If not, a scene that it mislabels joins the evidence. An invalid rule costs the \
same, and shows only the error.
Any other reply costs 1. The budget is 30. You lose once no submission is left or affordable. \
Budget left over is worth nothing.

A rule is a formula F:
F := true | false | (not F) | (and F F ...) | (or F F ...) | (implies F F)
   | (exists VAR F) | (forall VAR F)
   | (CMP NUM NUM) | (even NUM) | (odd NUM)
   | (EQ (ATTR VAR) VALUE)
   | (EQ (ATTR VAR) (ATTR VAR))   the same attribute on both sides
   | (EQ VAR VAR)   the very same piece
   | (larger VAR VAR)   strictly larger in size
{positional}\
NUM := 0..99 | (count VAR F) | (distinct ATTR)   how many of ATTR's values the scene holds
ATTR := color | shape | size | orientation
CMP := = | != | < | <= | > | >=
EQ := = | !=
A variable, such as x0, ranges over all pieces of the scene, so two variables may name one piece. \
Every variable must be bound by exists, forall or count, which nest at most 3 deep. A rule has at \
most 96 forms. Zero is even.
For example, "every green piece is flat, or there are two wedges" is:
(or (forall x0 (implies (= (color x0) GREEN) (= (orientation x0) FLAT))) \
(= (count x0 (= (shape x0) WEDGE)) 2))"""

_POSITIONAL = """\
   | (left_of VAR VAR)   anywhere to the left
   | (touching VAR VAR)   next to each other
"""

SCAFFOLDS = {
    "entropy": """\
Before every action, reason in five steps.
1. Eliminate: say which kinds of rule the evidence has ruled out.
2. Hypothesize: list the 4 to 8 most likely rules that fit all of the evidence.
3. Distinguish: find the difference that divides those rules most evenly.
4. Design: build a scene that about half of them label true.
5. Verify: check each listed rule against every scene of the evidence, and drop any that \
conflicts. Drop a scene whose label you already know.
Then sum up what you know as a Mermaid mindmap with the branches Form and Attributes: stated facts \
plain, inferred ones in italics, unknowns as ???. Ask next about the thinnest branch. Submit only \
when one rule is left, or when the budget demands it. End with the action."""
}


@functools.cache
def system_prompt(world: World, interventions: Interventions, scaffold: str | None = None) -> str:
    order = "They stand in a row, left to right." if world.ordered else "Their order means nothing."
    positional = _POSITIONAL if world.ordered else ""
    parts = [_PLAY.format(max_pieces=world.max_pieces, order=order, positional=positional)]
    if interventions.force:
        parts.append(
            f"You cannot submit until you have run {interventions.force} experiments, unless the "
            "budget would no longer cover your submissions."
        )
    if interventions.max_experiments is not None:
        parts.append(f"You can run at most {interventions.max_experiments} experiments.")
    if interventions.show_consistent:
        parts.append(
            "consistent_rules counts the candidate rules that fit all of the evidence; the hidden "
            "rule is always one of them."
        )
    if scaffold is not None:
        if scaffold not in SCAFFOLDS:
            raise ZendoError(f"unknown scaffold {quoted(scaffold)}; expected {one_of(SCAFFOLDS)}")
        parts.append(SCAFFOLDS[scaffold])
    return "\n\n".join(parts)


def request_for(game: Game, settings: Settings, *copy: int) -> Request:
    """What the player is asked next. A number for a `copy` of the game changes just the seed."""
    if settings.prompts != VERSION:
        raise ZendoError(f"this zbench has no prompts of version {settings.prompts}; upgrade it")
    observation = game.observation()
    return Request(
        system_prompt(game.world, game.interventions, settings.scaffold),
        observation.to_text(),
        derive_seed(settings.seed, game.item.task_id, len(game.turns), *copy),
        observation,
    )


def digest(request: Request) -> str:
    return hashlib.sha256(f"{request.system}\0{request.user}".encode()).hexdigest()[:16]
