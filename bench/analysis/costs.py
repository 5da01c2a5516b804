"""What an arm's finished games took: tokens, money, time and retries."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from zbench.formats.arms import Arm

if TYPE_CHECKING:
    from zbench.formats.games import PlayedGame


@dataclass(frozen=True)
class Amount:
    """One kind of cost. What was not recorded is None, and never 0."""

    total: float | None = None
    """Known only if every finished game recorded it."""
    per_game: float | None = None
    per_win: float | None = None
    """Lost games count in the cost. With no win it is None."""
    games: int = 0
    """Those that recorded it, on which `per_game` and `per_win` rest."""


@dataclass(frozen=True)
class Cost:
    prompt_tokens: Amount
    output_tokens: Amount
    """Reasoning and answer together."""
    reasoning_tokens: Amount
    answer_tokens: Amount
    reported_cost: Amount
    """In the server's own currency."""
    reply_seconds: Amount
    """The time that replies took, added up."""
    elapsed_seconds: Amount
    """The time during which a reply was awaited. Games in flight together count it once."""
    retries: Amount

    def tokens_per_game(self) -> float | None:
        prompt, output = self.prompt_tokens.per_game, self.output_tokens.per_game
        return None if prompt is None or output is None else prompt + output


def cost_of(arm: Arm) -> Cost | None:
    """None for an outcome table."""
    if arm.table:
        return None
    games = arm.finished()
    timed = [game for game in games if game.spending.spans is not None]
    elapsed = _covered(span for game in timed for span in game.spending.spans or ())
    return Cost(
        prompt_tokens=_summed(games, "prompt_tokens"),
        output_tokens=_summed(games, "output_tokens"),
        reasoning_tokens=_summed(games, "reasoning_tokens"),
        answer_tokens=_summed(games, "answer_tokens"),
        reported_cost=_summed(games, "reported_cost"),
        reply_seconds=_summed(games, "reply_seconds"),
        elapsed_seconds=_amount(elapsed, timed, len(games)),
        retries=_summed(games, "retries"),
    )


def _summed(games: Sequence[PlayedGame], field: str) -> Amount:
    recorded = [game for game in games if getattr(game.spending, field) is not None]
    total = math.fsum(getattr(game.spending, field) for game in recorded)
    return _amount(total, recorded, len(games))


def _amount(total: float, recorded: Sequence[PlayedGame], finished: int) -> Amount:
    if not recorded:
        return Amount()
    wins = sum(game.outcome == "win" for game in recorded)
    return Amount(
        total=total if len(recorded) == finished else None,
        per_game=total / len(recorded),
        per_win=total / wins if wins else None,
        games=len(recorded),
    )


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    """The length of the union, which leaves out the pause before a run was resumed."""
    covered = 0.0
    reached = -math.inf
    for start, end in sorted(spans):
        covered += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return covered
