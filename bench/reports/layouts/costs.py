"""The layouts of what games cost."""

from collections import Counter
from collections.abc import Callable, Sequence

from zbench.analysis.scores.costs import Amount
from zbench.analysis.scores.scoring import Score
from zbench.reports.blocks import Block, Grid, Note

UNKNOWN = "unknown"
_NAMES = {
    "prompt_tokens": "prompt tokens",
    "output_tokens": "output tokens",
    "reasoning_tokens": "  reasoning",
    "answer_tokens": "  answer",
    "reported_cost": "reported cost",
    "reply_seconds": "seconds of replies",
    "elapsed_seconds": "seconds elapsed",
    "retries": "retries",
}
_COLUMNS = {
    "prompt": "prompt_tokens",
    "output": "output_tokens",
    "reasoning": "reasoning_tokens",
    "cost": "reported_cost",
    "seconds": "reply_seconds",
    "retries": "retries",
}
_PARTIAL = "*"
_MANY_RETRIES = 0.02
"""For each reply."""
_HOSTS_NAMED = 6


def serving(score: Score) -> list[Block]:
    """What in the serving could have made the win rate another model's, or too high."""
    if not (score.serving and score.malformed):
        return []
    notes: list[Block] = []
    if len(hosts := Counter(score.serving.hosts)) > 1:
        named = [f"{host} ({count:,})" for host, count in hosts.most_common(_HOSTS_NAMED)]
        more = ", ..." if len(hosts) > _HOSTS_NAMED else "."
        notes.append(Note(f"Replies of {len(hosts)} hosts are pooled: {', '.join(named)}{more}"))
    retries, wins = score.serving.free_retries, score.serving.retried_wins
    if wins and retries >= _MANY_RETRIES * score.malformed.decisions:
        notes.append(
            Note(
                f"Free retries of failed calls: {retries:,}, which {wins:,} of the "
                f"{score.wins:,.0f} wins needed. If the model caused those failures, the win rate "
                "is too high."
            )
        )
    return notes


def cost(score: Score) -> list[Block]:
    if score.cost is None:
        return []
    amounts: dict[str, Amount] = vars(score.cost)
    if not any(amount.games for amount in amounts.values()):
        return [Note("Tokens, cost, time and retries: unknown, since none were recorded.")]
    rows = [
        [
            title,
            quantity(amounts[name].per_game),
            _per_win(amounts[name]),
            quantity(amounts[name].total),
            f"{amounts[name].games}/{score.scored}",
        ]
        for name, title in _NAMES.items()
    ]
    return [Grid(["cost", "a game", "a win", "in all", "games recorded"], rows)]


def costs(scores: Sequence[Score]) -> list[Block]:
    """The arms side by side, for each game and for each win. Nothing if none recorded a cost."""
    arms = [score for score in scores if score.cost]
    if not any(amount.games for score in arms for amount in vars(score.cost).values()):
        return []
    per_game = [_row(score, lambda amount: quantity(amount.per_game)) for score in arms]
    per_win = [_row(score, _per_win) for score in arms]
    key = "Prompt, output and reasoning are tokens; the output includes the reasoning."
    if any(cell.startswith(_PARTIAL) for row in per_game for cell in row[1:]):
        key += " A star marks a mean over only some games, since the others did not record it."
    return [
        Grid(["for each game", *_COLUMNS], per_game),
        Grid(["for each win", *_COLUMNS], per_win),
        Note(key),
    ]


def _row(score: Score, write: Callable[[Amount], str]) -> list[str]:
    row = [score.arm]
    for name in _COLUMNS.values():
        amount: Amount = getattr(score.cost, name)
        is_partial = 0 < amount.games < score.scored
        row.append((_PARTIAL if is_partial else "") + write(amount))
    return row


def quantity(value: float | None) -> str:
    """Whole from 100 on, and with three digits below that."""
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _per_win(amount: Amount) -> str:
    return "no win" if amount.games and amount.per_win is None else quantity(amount.per_win)
