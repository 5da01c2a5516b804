"""The layouts of what games cost."""

from collections.abc import Sequence

from zbench.analysis.costs import Amount
from zbench.analysis.scoring import Score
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


def cost(score: Score) -> list[Block]:
    """One arm's costs."""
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
    arms = [(score, vars(score.cost)) for score in scores if score.cost]
    if not any(amount.games for _, amounts in arms for amount in amounts.values()):
        return []
    shown = [name for name in _NAMES if name not in ("answer_tokens", "elapsed_seconds")]
    columns = ["prompt", "output", "reasoning", "cost", "seconds", "retries"]
    per_game = [[s.arm, *(quantity(own[name].per_game) for name in shown)] for s, own in arms]
    per_win = [[s.arm, *(_per_win(own[name]) for name in shown)] for s, own in arms]
    blocks: list[Block] = [
        Grid(["for each game", *columns], per_game),
        Grid(["for each win", *columns], per_win),
        Note("Prompt, output and reasoning are tokens; the output includes the reasoning."),
    ]
    partial = [s.arm for s, own in arms if any(0 < x.games < s.scored for x in own.values())]
    if partial:
        blocks.append(Note(f"Only some games recorded their costs in {', '.join(partial)}."))
    return blocks


def quantity(value: float | None) -> str:
    """Whole from 100 on, and with three digits below that."""
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _per_win(amount: Amount) -> str:
    return "no win" if amount.games and amount.per_win is None else quantity(amount.per_win)
