"""The work of building a catalog: report it when it is long. A check of a game may refuse it.

Proving two rules equivalent, or weighing one, walks through all the scenes that they tell apart.
Work is counted in such scenes and never in seconds, so every machine refuses the same games.
"""

import contextlib
import functools
import logging
import math
from collections.abc import Iterator, Sequence
from contextvars import ContextVar

import numpy as np

from zendo_core.definitions import World
from zendo_core.errors import ZendoError
from zendo_core.progress import Progress
from zendo_core.rules.rule import Rule
from zendo_core.scene_arrays import piece_masks

MAX_WORK = 8 * 10**9
"""About ten seconds."""

_LONG_WORK = 10**9
_MANY_RULES = 5000
_WORK_A_POSITIVE = 10
_WORK_A_WITNESS = 50_000

_is_limited = ContextVar("is_limited", default=False)
log = logging.getLogger("zendo_core")


@contextlib.contextmanager
def limited() -> Iterator[None]:
    """Refuse builds of over `MAX_WORK`. Elsewhere they go on, since stored games must open."""
    token = _is_limited.set(True)
    try:
        yield
    finally:
        _is_limited.reset(token)


def with_progress(rules: Sequence[Rule], verb: str) -> Iterator[Rule]:
    """The rules, with a word every few seconds on how many are done."""
    progress = Progress()
    for done, rule in enumerate(rules):
        progress.tell(f"{verb} {done:,} of {len(rules):,} rules.")
        yield rule


class Effort:
    def __init__(self, world: World, num_rules: int) -> None:
        self._world = world
        self._num_rules = num_rules
        self._work = 0.0
        self._is_announced = False
        self._add(0)

    def plan(self, rules: Sequence[Rule], keys: Sequence[int], shares: Sequence[float]) -> None:
        """Count what is known ahead: the first rule of each key is weighed, and the rest proved."""
        firsts: dict[int, Rule] = {}
        work = 0.0
        for rule, key, share in zip(rules, keys, shares, strict=True):
            first = firsts.setdefault(key, rule)
            scenes = _walked(
                self._world, first.code.tests | rule.code.tests, self._world.max_pieces
            )
            work += scenes * (1 + _WORK_A_POSITIVE * share * (first is rule))
        self._add(work)

    def add_witness(self, a: Rule, b: Rule, size: int) -> None:
        """Count a walk that found two rules to differ, on a scene of so many pieces."""
        self._add(_WORK_A_WITNESS + _walked(self._world, a.code.tests | b.code.tests, size) / 2)

    def _add(self, work: float) -> None:
        world = self._world
        self._work += work
        if self._work > MAX_WORK and _is_limited.get():
            raise ZendoError(
                f"worlds.{world.name}: comparing {self._num_rules:,} rules on "
                f"{world.num_scenes:,} scenes takes {self._work / MAX_WORK:.1f} times the work "
                "allowed, or more. Lower max_pieces, or use fewer values or rules. "
                'To wait for it all the same, run "zbench catalog --game FILE" first'
            )
        if not self._is_announced and (self._work > _LONG_WORK or self._num_rules > _MANY_RULES):
            self._is_announced = True
            log.info(
                "Comparing %s rules in the %s world. This may take a while.",
                f"{self._num_rules:,}",
                world.name,
            )


@functools.lru_cache(maxsize=4096)
def _walked(world: World, tests: int, size: int) -> int:
    """The scenes of up to so many pieces that these tests tell apart."""
    masks = piece_masks(world.vocabulary)[: len(world.vocabulary.pieces)]
    kinds = len(np.unique(masks & tests))
    sizes = range(1, size + 1)
    return sum(kinds**k if world.ordered else math.comb(kinds + k - 1, k) for k in sizes)
