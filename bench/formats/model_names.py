"""The names under which a server answered. One arm has one, unless a run allowed a change."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from zbench.files.errors import FileError, Place
from zbench.formats.records import Decision
from zendo_core.errors import quoted


class ModelNames:
    """The names in an arm's decisions, and what was `dropped` from how many of them."""

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.dropped: Counter[str] = Counter()
        self.edited = 0
        """How many were made by a player that had been edited since its run began."""
        self._pinned: set[str] = set()
        """Those of decisions that were made without `--allow-model-change`."""

    def add(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            if decision.dropped:
                self.dropped.update(decision.dropped)
            if decision.source:
                self.edited += 1
            if decision.model:
                self.seen.add(decision.model)
                if not decision.any_model:
                    self._pinned.add(decision.model)

    def expected(self) -> set[str]:
        """The names that a further reply may have. If there is none yet, it may have any."""
        return self._pinned or self.seen

    def join(self, other: Self, arm: str, place: Place) -> None:
        """Take in the names of more games. Shards or repeats of different models are refused."""
        self.seen |= other.seen
        self.dropped += other.dropped
        self.edited += other.edited
        self._pinned |= other._pinned
        if len(self._pinned) > 1:
            raise FileError(
                place,
                f"arm {quoted(arm)} was answered as {in_words(self._pinned)}; analyse the files "
                "apart, or if that is one model, play the later ones with --allow-model-change "
                "(in Inspect, -T allow_model_change=true)",
            )


def in_words(names: Iterable[str]) -> str:
    return " and ".join(quoted(name, 200) for name in sorted(names))
