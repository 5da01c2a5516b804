"""The names under which a server answered. One arm has one, unless a run allowed a change."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from zbench.files.errors import FileError, Place
from zbench.formats.records import Decision
from zendo_core.errors import quoted


class ModelNames:
    """The names in an arm's decisions, and what is to be said against some of those."""

    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.caveats: Counter[str] = Counter()
        """How many decisions were made in each unusual way."""
        self._pinned: set[str] = set()
        """Those of decisions that were made without `--allow-model-change`."""

    def add(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            for part in decision.dropped:
                self.caveats[f"without {quoted(part)}"] += 1
            if decision.source:
                self.caveats["after its player was edited"] += 1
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
        self.caveats += other.caveats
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
