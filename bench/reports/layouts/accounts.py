"""A game in words, for the terminal and the page: why it ended so, and remarks on its turns."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from zbench.analysis.diagnosis.walkthrough import Moment, Walk
from zbench.formats.played.games import PlayedGame
from zbench.reports.cells import percent
from zendo_core import Rule
from zendo_core.definitions import World
from zendo_core.errors import counted


class Account(NamedTuple):
    """A title, and what to say under it."""

    title: str
    sentences: tuple[str, ...]
    contradicted: Sequence[int] = ()
    """The numbers of the scenes that the last submission of a lost game mislabels."""


def account_of(walk: Walk) -> Account:
    if walk.game.outcome is None:
        return Account("Unfinished", ("The record ends here, so this game has no cause.",))
    if walk.beats_reader:
        verdict = (
            "An ideal reader of the same experiments loses. One such win may be luck, and many "
            "show a prior that suits these rules."
        )
        return Account("A win beyond its evidence", (_evidence(walk), verdict))
    if walk.game.outcome == "win":
        return Account("How it was won", (_evidence(walk),))
    last = _last_answer(walk)
    sentences = (_evidence(walk), *_reason(walk), *_answer(last), *_bad_replies(walk))
    return Account("Why it was lost", sentences, last.contradicts if last else ())


def _last_answer(walk: Walk) -> Moment | None:
    return next((each for each in reversed(walk.moments) if each.turn.rule is not None), None)


def _evidence(walk: Walk) -> str:
    if not walk.is_within:
        return f"The hidden rule is longer than any that {walk.ideal} considers."
    moment = "At the last submission" if _last_answer(walk) else "At the end"
    chance = f"a chance of {percent(round(walk.facts.p_hidden, 9))}"
    if walk.facts.settled_after is None:
        shown = counted(walk.shown, "scene") + " beyond the seeds" * bool(walk.game.item.seeds)
        return (
            f"{moment}, after {shown}, the evidence had not settled the rule: "
            f"it had {chance} among {counted(walk.alive, 'rule')} alive."
        )
    if walk.facts.settled_after:
        when = f"After scene #{len(walk.game.item.seeds) + walk.facts.settled_after}"
    else:
        when = "After the seeds" if walk.game.item.seeds else "Before any scene"
    return (
        f"{when} the rule was settled: it was likelier than all others together. "
        f"{moment} it had {chance.replace('50%', 'just over 50%')}."
    )


def _reason(walk: Walk) -> Iterator[str]:
    if walk.facts.cause == "reading":
        if walk.facts.settled_after is None:
            yield "But no rule was likelier, and the player named none that was alive."
    elif walk.facts.cause == "beyond":
        if walk.is_within:
            yield f"Even {walk.ideal} cannot settle it within the budget."
    else:
        needs = f"{walk.ideal} settles it in {counted(walk.facts.ideal_needs or 0, 'experiment')}"
        if walk.facts.cause == "choosing":
            yield f"As many, better chosen, would have been enough: {needs}."
        else:
            yield f"More experiments were needed: {needs}."


def _answer(last: Moment | None) -> Iterator[str]:
    if last is None:
        yield "The player submitted nothing."
    elif last.turn.fault:
        yield "Its last submission was no valid rule."
    elif last.turn.action == "prose":
        yield "Its last guess was in prose, and was called wrong."
    elif last.contradicts:
        scenes = ", ".join(f"#{number}" for number in last.contradicts)
        yield f"Its last submission contradicts what it had been shown: {scenes}."
    elif last.is_overlong:
        yield "Its last submission fits, but so does a shorter rule."


def _bad_replies(walk: Walk) -> Iterator[str]:
    game = walk.game
    if invalid := sum(turn.action == "invalid" for turn in game.turns):
        part = f" ({game.cut_off} cut off)" if game.cut_off else ""
        yield f"Replies that held no valid move: {invalid} of {len(game.turns)}{part}."


@functools.lru_cache(maxsize=1 << 16)
def english(rule: str, world: World) -> str:
    """A valid rule in words. Games share most of their rules."""
    return Rule.parse(rule, world).english


def remarks_on(moment: Moment, game: PlayedGame) -> list[str]:
    """What there is to say of a turn, beyond its move and the answer to it."""
    turn = moment.turn
    if turn.action == "submit" and turn.correct and turn.rule != game.hidden.text:
        remarks = ["It means the same as the hidden rule."]
    elif moment.is_overlong:
        remarks = ["It fits, but so does a shorter rule."]
    else:
        remarks = _of_choice(moment)
    return remarks + _of_hypothesis(moment, game.item.world)


def _of_choice(moment: Moment) -> list[str]:
    """How an experiment stood among its options."""
    if not (best := moment.best_option):
        return []
    if len(moment.turn.options) == 1:
        return ["It had no other option."]
    options = f"Of its {len(moment.turn.options)} options"
    random = f"one at random promised {best.any_bits:.2f} bits"
    if moment.expected_bits >= best.bits - 1e-9:
        return [f"{options}, none was better; {random}."]
    return [f"{options}, {random}, and the best {best.bits:.2f}: {best.scene}."]


def _of_hypothesis(moment: Moment, world: World) -> list[str]:
    """What the player said that it believed at a turn, and how the experiment tested that."""
    turn, facts = moment.turn, moment.stated
    confidence = f"{percent(facts['confidence'])} sure" if "confidence" in facts else ""
    if turn.hypothesis is None:
        return [f"It was {confidence}."] if confidence else []
    asides = [confidence, "right" * bool(facts["right"])]
    asides.append("" if facts["fitting"] else "contradicts an earlier scene")
    aside = f" ({'; '.join(filter(None, asides))})" if any(asides) else ""
    calls = "true" if facts["positive_tests"] else "false"
    return [
        f"Its hypothesis: {english(turn.hypothesis, world)}{aside}.",
        f"That calls the scene {calls}. {_risk(facts.get('severity'), bool(facts['refuted']))}",
    ]


def _risk(severity: float | None, is_refuted: bool) -> str:
    if severity == 0 and not is_refuted:
        return "No alive rule disagrees, so the experiment could not have refuted it."
    if not severity:  # there is no posterior, or the hidden rule is beyond it
        return "It is refuted." if is_refuted else "It stands."
    result = "and did" if is_refuted else "but did not"
    return f"The experiment could have refuted it, with a chance of {percent(severity)}, {result}."
