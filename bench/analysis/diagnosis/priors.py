"""The spaces of hypotheses that games are measured in, and what evidence leaves of them."""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from zendo_core import ZendoError, catalog, language
from zendo_core.definitions import World
from zendo_core.errors import quoted
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Snapshot, is_settled
from zendo_core.kernels.layout import Flags, Floats, Ints
from zendo_core.labelling.histories import Histories, runs
from zendo_core.version_space import binary_entropy

Prior = Literal["language", "catalog"]

SpaceOf = Callable[[World], HypothesisSpace]
"""Gives each world's space, as `catalog` does."""

IDEAL_PLAYERS = {"language": "occam", "catalog": "greedy"}


def spaces_under(prior: str, threads: int | None) -> SpaceOf:
    if prior not in IDEAL_PLAYERS:
        raise ZendoError(f"unknown prior {quoted(prior)}; expected language or catalog")
    return functools.partial(language, threads=threads) if prior == "language" else catalog


class Snapshots(NamedTuple):
    """The fields of `Snapshot` as columns: a row for each game's start, and one after each scene.

    Game k, once it has been shown n scenes, is in row `starts[k] + n`.
    """

    starts: Ints
    alive: Ints
    total_weight: Floats
    top_weight: Floats
    ties: Floats
    fewest_nodes: Floats

    @classmethod
    def of(
        cls, space: HypothesisSpace, evidence: Histories, threads: int | None = None
    ) -> "Snapshots":
        firsts = evidence.offsets[:-1]
        rows = np.insert(space.summaries(evidence, threads), firsts, _unnarrowed(space), axis=0)
        alive, *others = rows.T
        return cls(firsts + np.arange(len(firsts)), alive.astype(np.int64), *others)

    def p_ideal(self, rows: Ints) -> Floats:
        """The largest posterior probability in these rows."""
        return ratio(self.top_weight[rows], self.total_weight[rows])

    def scenes_to_settle(self, weights: Floats, seeds: Ints) -> Ints:
        """For each game, how many scenes beyond its seeds left a class of this weight unsettled.

        The class must fit them all, so that its chance only grows.
        """
        owners = np.repeat(np.arange(len(seeds)), np.diff(self.starts, append=len(self.alive)))
        is_open = ~is_settled(ratio(weights[owners], self.total_weight))
        unsettled: Ints = np.bincount(owners[is_open], minlength=len(seeds)) - seeds
        return unsettled.clip(0)


class Belief(NamedTuple):
    """What the ideal player makes of some evidence."""

    alive: int
    total_weight: float
    rule: str | None
    """The most probable one; None if none is alive."""
    chance: float


def beliefs_along(
    evidence: Histories, space: HypothesisSpace, threads: int | None
) -> list[list[Belief]]:
    """For each game, the belief at its start and after each of its scenes."""
    snapshots = Snapshots.of(space, evidence, threads)
    rows = evidence.lengths + 1
    prefixes = evidence.take(np.repeat(np.arange(len(rows)), rows), runs(np.zeros_like(rows), rows))
    leaders = space.leaders(prefixes, threads=threads).tolist()
    rules = {leader: space.text_of(leader) for leader in set(leaders) - {NO_CLASS}}
    alive, weights = snapshots.alive.tolist(), snapshots.total_weight.tolist()
    chances = snapshots.p_ideal(np.arange(len(leaders))).tolist()
    beliefs = map(Belief, alive, weights, map(rules.get, leaders), chances)
    return [list(itertools.islice(beliefs, count)) for count in rows.tolist()]


@functools.lru_cache(maxsize=64)
def _unnarrowed(space: HypothesisSpace) -> Snapshot:
    return space.snapshot(space.everything)


def ratio(parts: Floats | Flags, wholes: Floats) -> Floats:
    """It is 0 where nothing is alive."""
    return np.divide(parts, wholes, out=np.zeros(len(wholes)), where=wholes > 0)


def entropies(shares: Floats) -> Floats:
    return np.array(list(map(binary_entropy, shares.tolist())), float)


def classes_of(rules: Iterable[str], space: HypothesisSpace) -> Ints:
    """Each rule's class, or `NO_CLASS` if the space has none."""
    return np.array([_class_of(rule, space) for rule in rules], np.int64)


@functools.lru_cache(maxsize=16384)
def _class_of(rule: str, space: HypothesisSpace) -> int:
    index = space.index_of(rule)
    return NO_CLASS if index is None else index
