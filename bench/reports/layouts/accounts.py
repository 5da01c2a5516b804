"""One account of a game, in words: what its evidence had settled, and when."""

from collections.abc import Iterator
from typing import NamedTuple

from zbench.analysis.diagnosis.walkthrough import Moment, Walk
from zbench.reports.cells import counted


class Account(NamedTuple):
    """A title, and what to say under it."""

    title: str
    sentences: tuple[str, ...]
    contradicted: tuple[int, ...] = ()
    """The numbers of the scenes that the last submission of a lost game mislabels."""


def account_of(walk: Walk) -> Account:
    if walk.game.outcome is None:
        return Account("Unfinished", ("The record ends here, so this game has no cause.",))
    if walk.facts.cause is None:
        return _win(walk)
    last = _last_answer(walk)
    sentences = (_evidence(walk), *_reason(walk), *_answer(last), *_bad_replies(walk))
    return Account("Why it was lost", sentences, last.contradicts if last else ())


def _win(walk: Walk) -> Account:
    if not walk.beats_reader:
        return Account("How it was won", (_evidence(walk),))
    verdict = (
        "An ideal reader of the same experiments loses. One such win may be luck, and many show a "
        "prior that suits these rules."
    )
    return Account("A win beyond its evidence", (_evidence(walk), verdict))


def _last_answer(walk: Walk) -> Moment | None:
    return next((each for each in reversed(walk.moments) if each.turn.rule is not None), None)


def _evidence(walk: Walk) -> str:
    if not walk.is_within:
        return f"The hidden rule is longer than any that {walk.ideal} considers."
    moment = "At the last submission" if _last_answer(walk) else "At the end"
    chance = f"a chance of {_percent(walk.facts.p_hidden)}"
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
        f"{moment} it had {chance}."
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


def _percent(chance: float) -> str:
    """No chance above a half reads as a half, and none below 1 as certainty."""
    if chance < 0.01:
        return "under 1%"
    if 0.99 < chance < 1 - 1e-9:
        return "over 99%"
    return "just over 50%" if 0.5 + 1e-9 < chance < 0.505 else f"{chance:.0%}"


def of_choice(moment: Moment) -> list[str]:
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
