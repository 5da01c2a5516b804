"""What an arm's finished games took: tokens, money, time and retries."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any

from zbench.formats.played.arms import Arm
from zbench.formats.played.spending import Spending


@dataclass(frozen=True)
class Amount:
    """One kind of cost. What was not recorded is None, and never 0.

    Attributes:
        total: The sum, which is known only if every finished game recorded it.
        per_game: The mean over the games that recorded it.
        per_win: Their sum over their wins, so that lost games count too. With no win it is None.
        games: The number of games that recorded it.
    """

    total: float | None = None
    per_game: float | None = None
    per_win: float | None = None
    games: int = 0


@dataclass(frozen=True)
class Cost:
    """What an arm's finished games took.

    Attributes:
        prompt_tokens: The tokens that the model was sent.
        output_tokens: The tokens that it wrote, reasoning and answer together.
        reasoning_tokens: The first part of those.
        answer_tokens: The second part.
        reported_cost: The price that the server reported, in its own currency.
        reply_seconds: The time that replies took, added up.
        elapsed_seconds: The time during which any reply was awaited.
        retries: The tries beyond the first of each reply.
    """

    prompt_tokens: Amount
    output_tokens: Amount
    reasoning_tokens: Amount
    answer_tokens: Amount
    reported_cost: Amount
    reply_seconds: Amount
    elapsed_seconds: Amount
    retries: Amount


@dataclass(frozen=True)
class Serving:
    """How an arm's finished games were served, as far as their records say.

    Attributes:
        hosts: The number of replies under each name that the server gave: a model at a host.
        free_retries: The calls that failed, for another cause than a rate limit, and were made
            again at no cost to the game.
        retried_wins: The games that were won with at least one of those.
    """

    hosts: dict[str, int]
    free_retries: int
    retried_wins: int


def cost_of(arm: Arm) -> Cost:
    games = _spendings(arm)
    summed = [each.name for each in fields(Cost) if each.name != "elapsed_seconds"]
    sums = {name: _amount(games, name, math.fsum) for name in summed}
    return Cost(elapsed_seconds=_amount(games, "spans", _covered), **sums)


def serving_of(arm: Arm) -> Serving:
    games = _spendings(arm)
    hosts: Counter[str] = Counter()
    for spending, _ in games:
        hosts.update(dict(spending.hosts))
    retries = sum(spending.free_retries for spending, _ in games)
    wins = sum(won for spending, won in games if spending.free_retries)
    return Serving(dict(sorted(hosts.items())), retries, wins)


def _spendings(arm: Arm) -> list[tuple[Spending, bool]]:
    """What each finished game took, and whether it was won."""
    table = arm.game_table().finished()
    return list(zip(table.games["spending"].tolist(), table.won.tolist(), strict=True))


def _amount(games: list[tuple[Spending, bool]], field: str, add: Callable[[Any], float]) -> Amount:
    """One field of `Spending`, over the games that recorded it."""
    recorded = [(own, won) for each, won in games if (own := getattr(each, field)) is not None]
    if not recorded:
        return Amount()
    total = add(own for own, _ in recorded)
    wins = sum(won for _, won in recorded)
    return Amount(
        total=total if len(recorded) == len(games) else None,
        per_game=total / len(recorded),
        per_win=total / wins if wins else None,
        games=len(recorded),
    )


def _covered(spans_by_game: Iterable[Iterable[tuple[float, float]]]) -> float:
    """The length of the union, which leaves out the pause before a run was resumed."""
    covered = 0.0
    reached = -math.inf
    for start, end in sorted(itertools.chain.from_iterable(spans_by_game)):
        covered += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return covered
