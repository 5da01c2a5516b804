"""What an arm's games cost, and what went wrong with its replies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields

from zbench.analysis.scores.costs import Amount, Cost
from zbench.analysis.scores.scoring import MalformedCounts, Score
from zbench.reports.blocks import Block, Grid, Note
from zendo_core.errors import counted

KINDS = [field.name for field in fields(Cost)]
_MANY_RETRIES = 0.02
"""For each reply."""


def costs(scores: Sequence[Score]) -> list[Block]:
    """A row for each kind of cost, and each arm that recorded it."""
    rows = [
        [kind.replace("_", " "), score.arm, *_amounts(amount), f"{amount.games}/{score.scored}"]
        for kind in KINDS
        for score in scores
        if (amount := getattr(score.cost, kind, Amount())).games
    ]
    columns = ["cost", "arm", "a game", "a win", "in all", "games recorded"]
    return [Grid(columns, rows, labels=2)] if rows else []


def _amounts(amount: Amount) -> list[str]:
    per_win = "no win" if amount.per_win is None else quantity(amount.per_win)
    return [quantity(amount.per_game), per_win, quantity(amount.total)]


def quantity(value: float | None) -> str:
    """Whole from 100 on, and with three digits below that."""
    if value is None:
        return "unknown"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def replies(score: Score) -> list[Block]:
    """What in the replies, or in their serving, could have moved the win rate."""
    if not (score.serving and score.malformed):
        return []
    notes = list(_faults(score.malformed))
    if len(hosts := score.serving.hosts) > 1:
        named = ", ".join(f"{host} ({count:,})" for host, count in Counter(hosts).most_common())
        notes.append(f"Replies of {len(hosts)} hosts are pooled: {named}.")
    retries, wins = score.serving.free_retries, score.serving.retried_wins
    if wins and retries >= _MANY_RETRIES * score.malformed.decisions:
        notes.append(
            f"Free retries of failed calls: {retries:,}, which {wins:,} of the {score.wins:,.0f} "
            "wins needed. If the model caused those failures, the win rate is too high."
        )
    return list(map(Note, notes))


def _faults(faults: MalformedCounts) -> Iterator[str]:
    if faults.decisions:
        kinds = ", ".join(f"{kind.replace('_', ' ')} {n}" for kind, n in faults.kinds.items() if n)
        share = f"{faults.count:,} of {faults.decisions:,} replies ({faults.rate:.1%})"
        yield f"Malformed: {share}: {kinds}." if kinds else f"Malformed: {share}."
    if faults.cut_off:
        yield f"Cut off: {faults.cut_off:,} ({faults.cut_off_rate:.1%})."
    if faults.forced_closings:
        yield f"Thoughts closed at the thinking budget: {faults.forced_closings:,}."
    if faults.ambiguous:
        yield (
            f"Replies with different actions: {faults.ambiguous:,} "
            f"({faults.ambiguous / faults.decisions:.1%}). The last written one, or the first "
            "call, was played, which the model may not have meant."
        )
    if faults.unplayed:
        held = counted(faults.unplayed, "reply", "replies")
        cut_off = f"{faults.unplayed_cut_off:,} of them cut off"
        yield f"Held back in FILE.unplayed, and not played: {held}, {cut_off}."
