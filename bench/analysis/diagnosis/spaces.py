"""The spaces of hypotheses that games are measured in."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from zendo_core import ZendoError, catalog, language, wide_catalog
from zendo_core.catalogs.wide import why_not_wide
from zendo_core.errors import quoted
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace
from zendo_core.kernels.layout import Ints
from zendo_core.worlds import World

Prior = Literal["language", "catalog", "wide"]

SpaceOf = Callable[[World], HypothesisSpace]
"""Gives each world's space, as `catalog` does."""


def spaces_under(prior: Prior, threads: int | None) -> SpaceOf:
    """The spaces that a prior stands for."""
    if prior == "language":
        return functools.partial(language, threads=threads)
    if prior == "catalog":
        return catalog
    if prior != "wide":
        raise ZendoError(f"unknown prior {quoted(prior)}; expected language, catalog or wide")
    return lambda world: wide_catalog(threads, world) if has_wide_prior(world) else catalog(world)


def has_wide_prior(world: World) -> bool:
    """Whether the world and its catalog are small enough for a wide catalog."""
    return not why_not_wide(catalog(world))


def classes_of(rules: Iterable[str], space: HypothesisSpace) -> Ints:
    """Each rule's class, or `NO_CLASS` if the space has none."""
    return np.array([_class_of(rule, space) for rule in rules], np.int64)


@functools.lru_cache(maxsize=16384)
def _class_of(rule: str, space: HypothesisSpace) -> int:
    index = space.index_of(rule)
    return NO_CLASS if index is None else index
