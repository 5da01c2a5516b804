"""Why one game was lost, in words, from its replays and its own facts."""

from collections.abc import Iterator
from typing import NamedTuple

from zbench.analysis.diagnosis.causes import CAUSES, Replays
from zbench.analysis.diagnosis.facts import GameFacts
from zbench.formats.games import PlayedGame
from zbench.reports.cells import counted

REPLAYS = (
    "The player",
    "An ideal reader, who sees what the player saw and submits the most probable rule",
    "That reader, with as many experiments as the player ran, each the best on offer",
    "Greedy, who runs the best experiments until one class is left or the budget ends",
)


class Explanation(NamedTuple):
    """Why a game was lost. That of a won game is empty."""

    causes: tuple[str, ...] = ()
    """The steps from one replay to the next that turn a loss into a win. A loss has one or two."""
    sentences: tuple[str, ...] = ()
    replays: tuple[bool, ...] = ()
    """Whether each of `REPLAYS` wins."""


def explain(game: PlayedGame, facts: GameFacts) -> Explanation:
    """Why a game was lost, from facts that include its replays."""
    if game.outcome is None:
        return Explanation(sentences=("The record ends here, so this game counts in no figure.",))
    if game.outcome == "win" or (replays := facts.causes) is None:
        return Explanation()
    causes = tuple(cause for cause in CAUSES if getattr(replays, cause) > 0)
    sentences = [_SENTENCES[cause](facts, replays) for cause in causes]
    if len(causes) > 1:
        sentences.append("It has two causes, since a replay in between loses again.")
    wins = replays.player, replays.reader, replays.chooser, replays.greedy
    return Explanation(
        causes, (*_bad_replies(game), *sentences, *_mistakes(facts)), tuple(map(bool, wins))
    )


def _reading(facts: GameFacts, replays: Replays) -> str:
    if not facts.submissions:
        return "The player submitted no valid rule. An ideal reader wins with its evidence."
    return "An ideal reader wins with no experiments but those that the player ran."


def _choosing(facts: GameFacts, replays: Replays) -> str:
    count = len(facts.experiments)
    idle = sum(each.bits == 0 for each in facts.experiments)
    wasted = f" Of the player's own, {idle} ruled nothing out." if idle else ""
    return (
        f"An ideal reader loses with the player's evidence, but wins with no more than "
        f"{counted(count, 'experiment')} if they are the best on offer.{wasted}"
    )


def _stopping(facts: GameFacts, replays: Replays) -> str:
    count = len(facts.experiments)
    moment = "first submitted" if facts.submissions else "ended"
    alive = facts.submissions[0].alive if facts.submissions else facts.alive_end
    state = f"{moment} with {counted(alive, 'class', 'classes')} alive"
    return (
        f"The player ran {counted(count, 'experiment')} in all, and {state}. "
        f"With so few an ideal player loses too; greedy wins after {replays.greedy_experiments}."
    )


def _beyond(facts: GameFacts, replays: Replays) -> str:
    return "Even greedy loses this game within its budget."


_SENTENCES = {"reading": _reading, "choosing": _choosing, "stopping": _stopping, "beyond": _beyond}


def _bad_replies(game: PlayedGame) -> Iterator[str]:
    """They come first, since a player that wastes its moves only seems to stop early."""
    invalid = [turn for turn in game.turns if turn.action == "invalid"]
    if invalid:
        part = f" ({game.cut_off} cut off)" if game.cut_off else ""
        yield f"Replies that held no valid move: {len(invalid)} of {len(game.turns)}{part}."


def _mistakes(facts: GameFacts) -> Iterator[str]:
    """What the player did that no ideal one does, whatever the cause."""
    if contradicting := sum(not each.consistent for each in facts.submissions):
        total = len(facts.submissions)
        yield f"Submissions that contradict a scene already shown: {contradicting} of {total}."
    if any(each.alive == 1 for each in facts.submissions):
        yield "It submitted a wrong rule when only one class was alive."
