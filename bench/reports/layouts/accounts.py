"""One account of a game, in words: why it was lost, or whether its win was luck."""

from collections.abc import Iterator
from typing import NamedTuple

from zbench.analysis.diagnosis.retelling import Guess, Odds
from zbench.analysis.diagnosis.walkthrough import Walk, english
from zbench.reports.cells import counted
from zendo_core import Scene

LUCKY = 0.5 - 1e-9
"""A win is luck if the evidence gave its rule less than an even chance."""

_READERS = {
    "occam": "submits the shortest rule that fits the player's experiments",
    "greedy": "submits the most probable rule, given the player's experiments and counterexamples",
}


class ToldGuess(NamedTuple):
    """A guess of the replay. If it has a counterexample, `text` ends by announcing that."""

    text: str
    counterexample: tuple[Scene, bool] | None


class Account(NamedTuple):
    """A title, and what to say under it. That of a sound win is empty."""

    title: str = ""
    sentences: tuple[str, ...] = ()
    guesses: tuple[ToldGuess, ...] = ()
    mistakes: tuple[str, ...] = ()


def account_of(walk: Walk) -> Account:
    """A lost game's account is that of the first replay to win it."""
    if walk.game.outcome is None:
        return Account("Unfinished", ("The record ends here, so this game has no cause.",))
    if walk.cause is None:
        return _win(walk)
    sentences = (*_bad_replies(walk), *_CAUSES[walk.cause](walk))
    guesses = (_told(walk, number, guess) for number, guess in enumerate(walk.replay))
    mistakes = (*_mistakes(walk), *_near_miss(walk))
    return Account("Why it was lost", sentences, tuple(guesses), mistakes)


def _win(walk: Walk) -> Account:
    if walk.odds is None:
        return Account("A win beyond occam", (_TOO_LONG,))
    if walk.odds.chance >= LUCKY:
        return Account()
    odds = _odds(walk.odds)
    verdict = "The win was luck, unless the player knows which rules tend to be hidden."
    return Account("A win beyond its evidence", (f"At the last submission {odds}. {verdict}",))


def _reading(walk: Walk) -> Iterator[str]:
    yield f"A reader wins this game. It {_READERS[walk.ideal]}."
    shown = [*walk.game.item.seeds, *((turn.scene, turn.label) for turn in walk.game.turns)]
    answers = [guess.counterexample for guess in walk.replay if guess.counterexample]
    if any(answer not in shown for answer in answers):
        yield "It guesses wrong first, and so gets a counterexample that the player never saw."


def _choosing(walk: Walk) -> Iterator[str]:
    experiments = [moment for moment in walk.moments if moment.turn.action == "experiment"]
    ran = f"The player ran {counted(len(experiments), 'experiment')}"
    idle = sum(moment.bits == 0 for moment in experiments)
    yield f"{ran}, of which {idle} ruled nothing out." if idle else f"{ran}."
    yield f"A reader of its evidence loses, but {walk.ideal} wins with no more experiments."


def _stopping(walk: Walk) -> Iterator[str]:
    yield f"The player ran {_schedule(walk)}."
    needed = counted(sum(guess.experiments for guess in walk.replay), "experiment")
    yield f"Held to that, {walk.ideal} loses too. Left alone, it wins after {needed}."


def _beyond(walk: Walk) -> Iterator[str]:
    yield f"Even {walk.ideal} loses this game within its budget."
    if walk.odds is None:
        yield _TOO_LONG


_CAUSES = {"reading": _reading, "choosing": _choosing, "stopping": _stopping, "beyond": _beyond}
_TOO_LONG = "The hidden rule is longer than any that occam considers."


def _near_miss(walk: Walk) -> Iterator[str]:
    """Why the reader loses, though the last turn shows the hidden rule in the lead."""
    if walk.cause == "reading" or not walk.leads:
        return
    if walk.moments[-1].is_tied:
        yield "The hidden rule leads at the last turn, but the player's guess was just as likely."
    else:
        yield "The hidden rule leads at the last turn, with a counterexample that a reader lacks."


def _schedule(walk: Walk) -> str:
    """The player's experiments, before its first submission and after it."""
    moments = walk.moments
    first = next((n for n, each in enumerate(moments) if each.turn.rule is not None), len(moments))
    early, late = (
        sum(each.turn.action == "experiment" for each in part)
        for part in (moments[:first], moments[first:])
    )
    text = counted(early, "experiment")
    if first == len(moments):
        return f"{text}, and never submitted"
    alive = counted(moments[first].alive, "rule")
    return f"{text}, submitted with {alive} alive, and ran {late or 'no'} more"


def _told(walk: Walk, number: int, guess: Guess) -> ToldGuess:
    ran = counted(guess.experiments, "more experiment" if number else "experiment")
    if guess.rule is None:
        return ToldGuess(f"After {ran}, no rule that it knows fits.", None)
    text = f"After {ran}, it guesses “{english(guess.rule, walk.game.item.world)}”."
    if guess.odds:
        luck = f", by luck: {_odds(guess.odds)}" if guess.odds.chance < LUCKY else ""
        return ToldGuess(f"{text} Correct{luck}.", None)
    if guess.counterexample:
        return ToldGuess(f"{text} Wrong. Its counterexample:", guess.counterexample)
    is_shared = number + 1 < len(walk.replay)
    return ToldGuess(f"{text} Wrong{', as for the player' if is_shared else ''}.", None)


def _odds(odds: Odds) -> str:
    alive, chance = odds
    # It is rounded down, so that no chance that counts as luck reads as a half.
    share = f"{int(100 * chance)}%" if chance >= 0.01 else "under 1%"
    return f"{alive:,} rules were alive, and the evidence gave this one a chance of {share}"


def _bad_replies(walk: Walk) -> Iterator[str]:
    """They come first, since a player that wastes its moves only seems to stop early."""
    game = walk.game
    if invalid := sum(turn.action == "invalid" for turn in game.turns):
        part = f" ({game.cut_off} cut off)" if game.cut_off else ""
        yield f"Replies that held no valid move: {invalid} of {len(game.turns)}{part}."


def _mistakes(walk: Walk) -> Iterator[str]:
    """What the player did that no ideal one does, whatever the cause."""
    submissions = [moment for moment in walk.moments if moment.turn.action == "submit"]
    mistakes = {
        "contradict a scene already shown": sum(bool(each.contradicts) for each in submissions),
        "fit, but are longer than needed": sum(each.is_overlong for each in submissions),
    }
    if not submissions:
        yield "The player submitted no valid rule."
    for mistake, count in mistakes.items():
        if count:
            yield f"The player's submissions that {mistake}: {count} of {len(submissions)}."
