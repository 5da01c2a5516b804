"""The names under which a server answered. One arm has one, unless a run allowed a change."""

from collections.abc import Iterable

from zbench.formats.records import Decision
from zendo_core.errors import quoted


class ServedNames:
    def __init__(self) -> None:
        self.seen: set[str] = set()
        self.pinned: set[str] = set()
        """Those of decisions that were made without `--allow-model-change`."""

    def add(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            if decision.model:
                self.seen.add(decision.model)
                if not decision.any_model:
                    self.pinned.add(decision.model)

    def expected(self) -> set[str]:
        """The names that a further reply may have. If there is none yet, it may have any."""
        return self.pinned or self.seen


def listed(names: Iterable[str]) -> str:
    return " and ".join(quoted(name, 200) for name in sorted(names))
