"""The system prompt, part by part. Run files hold digests of it, so its words are frozen."""

import difflib
import functools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from zbench.running.presentations.presentation import Presentation
from zendo_core import Interventions, ZendoError
from zendo_core.definitions import STANDARD, Terms, World
from zendo_core.errors import one_of, quoted
from zendo_core.rules.english import with_article
from zendo_core.scenes import Vocabulary

PLACEHOLDERS = (
    *("standard", "goal", "scenes", "actions", "language", "interventions"),
    *("max_pieces", "budget", "submissions"),
)
LAST_ACTION = (
    "Of several actions in one reply only the last is played, and only if it is valid JSON. "
    "Its result comes in the next message."
)
FIRST_CALL = (
    "Of several calls in one reply only the first is played. Its result comes in the next message."
)
_NUMBER_WORDS = "no one two three four five six seven eight".split()  # noqa: SIM905

log = logging.getLogger("zbench")

_GOAL = "You are playing Zendo. A hidden rule labels every scene true or false. Find the rule."

_ACTIONS = """\
{lead}
{experiment}
  costs {terms.experiment_cost}, and adds the scene and its label to the evidence.
{submit}
  costs {terms.submission_cost} and {share}. You win if your rule labels every possible scene as \
the hidden rule does. If not, {answer}. An invalid rule costs the same, and \
shows only the error.
Any other reply costs {terms.experiment_cost}. The budget is {terms.budget}. You lose once no \
submission is left or affordable. Budget left over is worth nothing."""

_LANGUAGE = """\
A rule is a formula F:
F := {formulas}
{symbols}
A variable, such as x0, ranges over all {piece}s of the scene, so two variables may name one \
{piece}. Every variable must be bound by exists, forall or count, which nest at most 3 deep. A \
rule has at most 96 forms. Zero is even.
For example, "{example.meaning}" is:
{example.rule}"""

_ARITHMETIC = {
    "+": "(+ NUM NUM)",
    "-": "(- NUM NUM)",
    "*": "(* NUM NUM)",
    "abs": "(abs NUM)",
    "mod": "(mod NUM K)   K is a positive integer, and the result is never negative",
}
_OR = "\n   | "

_YOKED = """\
You cannot experiment, and may only submit. From the start, the evidence also holds the \
experiments that another player ran on the same hidden rule. Your budget has paid for them."""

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
    parts = {
        "goal": world.definition.goal or _GOAL,
        "scenes": "\n".join([*_scenes(world), *_seeds(terms)]),
        "actions": _actions(presentation, world, terms),
        "language": rule_language(world),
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


def _actions(presentation: Presentation, world: World, terms: Terms) -> str:
    """The paragraph on actions and their costs, around a presentation's way to write them."""
    # A world with places repeats the pieces of the game's example, to fill them all.
    example = world.example if world.places else world.definition.example.scene
    lead, experiment, submit = presentation.how_to_answer(world, terms, example)
    count = terms.submissions
    share = "your only submission" if count == 1 else f"one of your {count} submissions"
    answer = "a scene that it mislabels joins the evidence"
    if not terms.counterexamples:
        answer = "you are told only that it is wrong"
    text = _ACTIONS.format(
        lead=lead, experiment=experiment, submit=submit, terms=terms, share=share, answer=answer
    )
    # A tiny model knows its prompt by its lines, so a new version adds lines and changes none.
    return f"{text}\n{presentation.choice}" if presentation.choice else text


def so_many(count: int, noun: str) -> str:
    """A number of seeds or places in words, such as "two scenes"."""
    return f"{_NUMBER_WORDS[count]} {noun}{'s' * (count != 1)}"


def _choices(values: Sequence[str] | range) -> str:
    """The values that an attribute can have."""
    return f"{values[0]} to {values[-1]}" if isinstance(values, range) else ", ".join(values)


def _listed(parts: Iterable[str]) -> str:
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last


def _piece(vocabulary: Vocabulary) -> str:
    return "number" if vocabulary.bare else "piece"


def _scenes(world: World) -> Iterator[str]:
    vocabulary = world.vocabulary
    piece = _piece(vocabulary)
    size = f"1 to {world.max_pieces} {piece}s"
    order = "They stand in a row, left to right." if world.ordered else "Their order means nothing."
    if world.places:
        size = so_many(len(world.places), piece)
        order = f"In order, a rule calls them {_listed(world.places)}."
    yield f"A scene is a list of {size}, and may repeat a {piece}. {order}"
    if vocabulary.bare:
        yield f"Each is a whole number from {_choices(vocabulary.numbers[vocabulary.bare])}."
    else:
        fields = [
            f"{with_article(name)} ({_choices(own)})" for name, own in vocabulary.fields.items()
        ]
        yield f"A piece has {_listed(fields)}."
    for name, source, values in vocabulary.derived.values():
        cases = [f"{value} for {_listed(map(str, sources))}" for value, sources in values]
        yield f"Its {name} follows from its {source}: {'; '.join(cases)}."


def _seeds(terms: Terms) -> Iterator[str]:
    if terms.seeds != STANDARD.terms.seeds:
        counts = {"true scene": terms.seeds.true, "false scene": terms.seeds.false}
        kinds = [so_many(count, kind) for kind, count in counts.items() if count]
        yield f"You start with {_listed(kinds)}." if kinds else "You start with no example."


def rule_language(world: World) -> str:
    return _LANGUAGE.format(
        formulas=_OR.join(_formulas(world)),
        symbols="\n".join(_symbols(world)),
        piece=_piece(world.vocabulary),
        example=world.definition.example,
    )


def _formulas(world: World) -> Iterator[str]:
    vocabulary = world.vocabulary
    iff = " | (iff F F)" * ("iff" in vocabulary.operators)
    yield f"true | false | (not F) | (and F F ...) | (or F F ...) | (implies F F){iff}"
    yield "(exists VAR F) | (forall VAR F)"
    yield "(CMP NUM NUM) | (even NUM) | (odd NUM)"
    if vocabulary.attributes:
        yield "(EQ (ATTR VAR) VALUE)"
        yield "(EQ (ATTR VAR) (ATTR VAR))   the same attribute on both sides"
    if not vocabulary.bare:
        yield "(EQ VAR VAR)   the very same piece"
    if attribute := vocabulary.larger:
        # Sizes tell their own order, and other values may not.
        order = "" if attribute == "size" else ", whose values are listed from the smallest"
        yield f"(larger VAR VAR)   strictly larger in {attribute}{order}"
    if world.positional:
        yield "(left_of VAR VAR)   anywhere to the left"
        yield "(touching VAR VAR)   next to each other"


def _symbols(world: World) -> Iterator[str]:
    vocabulary = world.vocabulary
    yield f"NUM := {_OR.join(_numbers(vocabulary))}"
    if world.places:
        yield f"VAR := {' | '.join(world.places)} | any variable"
    if vocabulary.attributes:
        yield f"ATTR := {' | '.join(vocabulary.attributes)}"
    yield "CMP := = | != | < | <= | > | >="
    if vocabulary.attributes or not vocabulary.bare:
        yield "EQ := = | !="


def _numbers(vocabulary: Vocabulary) -> Iterator[str]:
    first = ["any integer" if vocabulary.is_numeric else "0..99"]
    first += ["VAR"] if vocabulary.bare else [f"({name} VAR)" for name in vocabulary.numbers]
    first.append("(count VAR F)")
    if vocabulary.attributes:
        first.append("(distinct ATTR)   how many of ATTR's values the scene holds")
    yield " | ".join(first)
    for name in vocabulary.numbers:
        yield f"(distinct {name})   how many different {name}s the scene holds"
    if arithmetic := [form for op, form in _ARITHMETIC.items() if op in vocabulary.operators]:
        yield " | ".join(arithmetic)


def _additions(interventions: Interventions, scaffold: str | None, hypotheses: bool) -> list[str]:
    parts = []
    if interventions.yoked:
        parts.append(_YOKED)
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
