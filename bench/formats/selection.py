"""Cutting a manifest, a run or a table down to some of its games."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from zbench.formats.records import Planned
from zendo_core.errors import ZendoError
from zendo_core.worlds import parse_tier


@dataclass(frozen=True)
class Selection:
    tiers: tuple[str, ...] | None = None
    first: int | None = None
    """So many games a tier."""
    per_family: int | None = None

    def __post_init__(self) -> None:
        if any(limit is not None and limit < 1 for limit in (self.first, self.per_family)):
            raise ZendoError("first and per_family must be at least 1")

    def admits(self, plan: Planned) -> bool:
        if self.per_family and not plan.family:
            raise ZendoError("games cannot be chosen by family from a table with no family column")
        return (
            (self.tiers is None or plan.tier in self.tiers)
            and (self.first is None or plan.tier_rank < self.first)
            and (self.per_family is None or plan.family_rank < self.per_family)
        )


def parse_tiers(tiers: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """From a list of names, or text such as "T2,T5"."""
    if tiers is None:
        return None
    names = (tiers.replace(",", " ").split() or [tiers]) if isinstance(tiers, str) else tiers
    return tuple(sorted(set(map(parse_tier, names))))


class Ranker:
    """Ranks games within their tier and their family, in the order that it meets them."""

    def __init__(self) -> None:
        self._met: Counter[str | tuple[str, str]] = Counter()

    def plan(self, task_id: str, tier: str, family: str, digest: str = "") -> Planned:
        planned = Planned(task_id, tier, family, self._met[tier], self._met[tier, family], digest)
        self._met.update((tier, (tier, family)))
        return planned
