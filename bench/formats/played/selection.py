"""Cutting a manifest, a run or a table down to some of its games."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from zbench.formats.records import Planned
from zendo_core.errors import ZendoError, one_of, quoted


@dataclass(frozen=True)
class Selection:
    tiers: tuple[str, ...] | None = None
    first: int | None = None
    """So many games a tier."""
    per_family: int | None = None

    def __post_init__(self) -> None:
        if any(limit is not None and limit < 1 for limit in (self.first, self.per_family)):
            raise ZendoError("first and per_family must be at least 1")

    def among(self, known: Iterable[str]) -> Self:
        """With its tiers checked against those that exist, and spelled as they are."""
        return dataclasses.replace(self, tiers=parse_tiers(self.tiers, known))

    def admits(self, plan: Planned) -> bool:
        if self.per_family and not plan.family:
            raise ZendoError("games cannot be chosen by family from a table with no family column")
        return (
            (self.tiers is None or plan.tier in self.tiers)
            and (self.first is None or plan.tier_rank < self.first)
            and (self.per_family is None or plan.family_rank < self.per_family)
        )


def listed(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    """One name or several, as a tuple."""
    if names is None:
        return None
    return (names,) if isinstance(names, str) else tuple(names)


def parse_tiers(tiers: str | Iterable[str] | None, known: Iterable[str]) -> tuple[str, ...] | None:
    """The known tiers that a list of names, or text such as "T2,T5", stands for."""
    if (names := listed(tiers)) is None:
        return None
    known = list(known)
    folded = {tier.casefold() for tier in known}
    words = [name.strip() for name in names]
    # A tier's own name may hold a comma or a space, so only what is no name is split.
    for separator in (",", None):
        words = [
            part.strip()
            for word in words
            for part in ([word] if word.casefold() in folded else word.split(separator))
        ]
    for word in words or names:
        if word.casefold() not in folded:
            raise ZendoError(f"unknown tier {quoted(word)}; expected {one_of(known)}")
    wanted = {word.casefold() for word in words}
    return tuple(tier for tier in known if tier.casefold() in wanted)


class Ranker:
    """Ranks games within their tier and their family, in the order that it meets them."""

    def __init__(self) -> None:
        self._in_tier: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self._in_family: dict[tuple[str, str], Iterator[int]] = defaultdict(itertools.count)

    def plan(self, task_id: str, tier: str, family: str, digest: str = "") -> Planned:
        tier_rank = next(self._in_tier[tier])
        family_rank = next(self._in_family[tier, family])
        return Planned(task_id, tier, family, tier_rank, family_rank, digest)
