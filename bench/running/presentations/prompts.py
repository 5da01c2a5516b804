"""The system prompt, part by part. Run files hold digests of it, so its words are frozen."""

import difflib
import functools
import logging
import re

from zbench.running.presentations.presentation import Presentation
from zendo_core import Interventions, ZendoError
from zendo_core.definitions import Terms, World
from zendo_core.errors import one_of, quoted
from zendo_core.rules.english import with_article

MAX_PROMPT = 1 << 20
PLACEHOLDERS = (
    *("standard", "goal", "scenes", "actions", "language", "interventions"),
    *("max_pieces", "budget", "submissions"),
)
SUBMIT_AS_JSON = '{"action":"submit","rule":"..."}'
LAST_ACTION = (
    "Of several actions in one reply only the last is played, and only if it is valid JSON. "
    "Its result comes in the next message."
)
FIRST_CALL = (
    "Of several calls in one reply only the first is played. Its result comes in the next message."
)

log = logging.getLogger("zbench")

_GOAL = "You are playing Zendo. A hidden rule labels every scene true or false. Find the rule."

_ACTIONS = """\
{lead}
{experiment}
  costs {terms.experiment_cost}, and adds the scene and its label to the evidence.
{submit}
  costs {terms.submission_cost} and {share}. You win if your rule labels every possible scene as \
the hidden rule does. If not, a scene that it mislabels joins the evidence. An invalid rule costs \
the same, and shows only the error.
Any other reply costs {terms.experiment_cost}. The budget is {terms.budget}. You lose once no \
submission is left or affordable. Budget left over is worth nothing."""

_LANGUAGE = """\
A rule is a formula F:
F := true | false | (not F) | (and F F ...) | (or F F ...) | (implies F F)
   | (exists VAR F) | (forall VAR F)
   | (CMP NUM NUM) | (even NUM) | (odd NUM)
   | (EQ (ATTR VAR) VALUE)
   | (EQ (ATTR VAR) (ATTR VAR))   the same attribute on both sides
   | (EQ VAR VAR)   the very same piece
{larger}{positional}\
NUM := 0..99 | (count VAR F) | (distinct ATTR)   how many of ATTR's values the scene holds
ATTR := {attributes}
CMP := = | != | < | <= | > | >=
EQ := = | !=
A variable, such as x0, ranges over all pieces of the scene, so two variables may name one piece. \
Every variable must be bound by exists, forall or count, which nest at most 3 deep. A rule has at \
most 96 forms. Zero is even.
For example, "{example.meaning}" is:
{example.rule}"""

_POSITIONAL = """\
   | (left_of VAR VAR)   anywhere to the left
   | (touching VAR VAR)   next to each other
"""

_HYPOTHESES = """\
With each experiment, also give "hypothesis": the rule that you now think most likely, as a string \
in the rule language. With each action, also give "confidence": a number from 0 to 1, your chance \
that this rule, or the one that you submit, is right. Both are further fields of the action. They \
cost nothing, and get no answer."""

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


@functools.lru_cache(maxsize=256)
def system_prompt(
    presentation: Presentation,
    world: World,
    interventions: Interventions,
    scaffold: str | None,
    own: str | None,
    hypotheses: bool = False,
) -> str:
    """The standard prompt, or a user's `own` with its placeholders filled in."""
    terms = interventions.terms(world.definition)
    # A tiny model knows its prompt by its lines, so a new version adds lines and changes none.
    on_actions = presentation.explain_actions(world, terms), presentation.choice
    parts = {
        "goal": _GOAL,
        "scenes": _scenes(world),
        "actions": "\n".join(filter(None, on_actions)),
        "language": _language(world),
        "interventions": "\n\n".join(_additions(interventions, scaffold, hypotheses)),
    }
    standard = "\n\n".join(filter(None, parts.values()))
    if own is None:
        return standard
    # A player must be told of an intervention, wherever the prompt's author put it or forgot to.
    if parts["interventions"] and "{interventions}" not in own and "{standard}" not in own:
        own += "\n\n{interventions}"
    filling = parts | {
        "standard": standard,
        "max_pieces": str(world.max_pieces),
        "budget": str(terms.budget),
        "submissions": str(terms.submissions),
    }
    return re.sub(r"\{(\w+)\}", lambda field: filling.get(field[1], field[0]), own)


def tidy_prompt(text: str) -> str:
    """A user's prompt, the same whichever editor saved it."""
    if len(text) > MAX_PROMPT:
        raise ZendoError(f"a prompt has at most {MAX_PROMPT:,} characters, not {len(text):,}")
    if not text.strip():
        raise ZendoError("the prompt is empty")
    tidy = re.sub(r"\r\n?", "\n", text).strip().encode(errors="replace").decode()
    _warn_of_near_misses(tidy)
    return tidy


@functools.lru_cache(maxsize=16)  # so that it warns once
def _warn_of_near_misses(text: str) -> None:
    for word in sorted(set(re.findall(r"\{(\w{4,20})\}", text)) - set(PLACEHOLDERS)):
        for meant in difflib.get_close_matches(word.lower(), PLACEHOLDERS, 1, 0.8):
            log.warning(f"the prompt's {{{word}}} stays as typed; the placeholder is {{{meant}}}")


def actions(lead: str, experiment: str, submit: str, terms: Terms) -> str:
    """The paragraph on actions and their costs, around a presentation's way to write them."""
    count = terms.submissions
    share = "your only submission" if count == 1 else f"one of your {count} submissions"
    return _ACTIONS.format(
        lead=lead, experiment=experiment, submit=submit, terms=terms, share=share
    )


def _scenes(world: World) -> str:
    order = "They stand in a row, left to right." if world.ordered else "Their order means nothing."
    *most, last = [
        f"{with_article(attribute)} ({', '.join(values)})"
        for attribute, values in world.vocabulary.attributes.items()
    ]
    listed = f"{', '.join(most)} and {last}" if most else last
    return (
        f"A scene is a list of 1 to {world.max_pieces} pieces, and may repeat a piece. {order}\n"
        f"A piece has {listed}."
    )


def _language(world: World) -> str:
    larger = ""
    if attribute := world.vocabulary.larger:
        # Sizes tell their own order, and other values may not.
        order = "" if attribute == "size" else ", whose values are listed from the smallest"
        larger = f"   | (larger VAR VAR)   strictly larger in {attribute}{order}\n"
    return _LANGUAGE.format(
        larger=larger,
        positional=_POSITIONAL if world.ordered else "",
        attributes=" | ".join(world.vocabulary.attributes),
        example=world.definition.example,
    )


def _additions(interventions: Interventions, scaffold: str | None, hypotheses: bool) -> list[str]:
    parts = []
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
    if hypotheses:
        parts.append(_HYPOTHESES)
    if scaffold is not None:
        if scaffold not in SCAFFOLDS:
            raise ZendoError(f"unknown scaffold {quoted(scaffold)}; expected {one_of(SCAFFOLDS)}")
        parts.append(SCAFFOLDS[scaffold])
    return parts
