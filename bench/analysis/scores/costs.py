"""What an arm's finished games took: tokens, money, time and retries."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

from zbench.formats.arms import Arm
from zbench.formats.spending import Spending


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


def cost_of(arm: Arm) -> Cost | None:
    """None for an outcome table."""
    if arm.table:
        return None
    table = arm.game_table().finished()
    games = list(zip(table.games["spending"].tolist(), table.won.tolist(), strict=True))
    timed = [won for spending, won in games if spending.spans is not None]
    elapsed = _covered(span for spending, _ in games for span in spending.spans or ())
    summed = [each.name for each in fields(Cost) if each.name != "elapsed_seconds"]
    sums = {name: _summed(games, name) for name in summed}
    return Cost(elapsed_seconds=_amount(elapsed, timed, len(games)), **sums)


def serving_of(arm: Arm) -> Serving | None:
    """None for an outcome table."""
    if arm.table:
        return None
    table = arm.game_table().finished()
    spendings: list[Spending] = table.games["spending"].tolist()
    hosts: Counter[str] = Counter()
    for spending in spendings:
        for host, count in spending.hosts:
            hosts[host] += count
    retries = [spending.free_retries for spending in spendings]
    wins = sum(won for count, won in zip(retries, table.won.tolist(), strict=True) if count)
    return Serving(dict(sorted(hosts.items())), sum(retries), wins)


def _summed(games: Sequence[tuple[Spending, bool]], field: str) -> Amount:
    recorded = [(own, won) for each, won in games if (own := getattr(each, field)) is not None]
    return _amount(math.fsum(own for own, _ in recorded), [won for _, won in recorded], len(games))


def _amount(total: float, recorded: Sequence[bool], finished: int) -> Amount:
    """`recorded` says of each game that recorded the amount whether it was won."""
    if not recorded:
        return Amount()
    wins = sum(recorded)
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
