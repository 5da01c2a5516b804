"""The spaces of hypotheses that games are measured in."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable
from typing import Literal

import numpy as np

from zendo_core import ZendoError, catalog, language
from zendo_core.definitions import World
from zendo_core.errors import quoted
from zendo_core.histories import Histories, runs
from zendo_core.hypotheses import NO_CLASS, HypothesisSpace, Snapshot
from zendo_core.kernels.layout import Floats, Ints
from zendo_core.languages.language import Language

Prior = Literal["language", "catalog"]

SpaceOf = Callable[[World], HypothesisSpace]
"""Gives each world's space, as `catalog` does."""

_MOST_KEPT_STEPS = 1 << 17
_kept: dict[Language, dict[bytes, Floats]] = {}


def spaces_under(prior: Prior, threads: int | None) -> SpaceOf:
    if prior == "language":
        return functools.partial(language, threads=threads)
    if prior == "catalog":
        return catalog
    raise ZendoError(f"unknown prior {quoted(prior)}; expected language or catalog")


def summaries(space: HypothesisSpace, histories: Histories, threads: int | None = None) -> Floats:
    """The space's `summaries`. A language's are slow and often wanted again, so they are kept."""
    if not isinstance(space, Language):
        return space.summaries(histories, threads)
    kept = _kept.setdefault(space, {})
    if len(kept) > _MOST_KEPT_STEPS:
        kept.clear()
    names = _names_of_steps(histories)
    lasts = (histories.offsets[1:] - 1).tolist()
    new = np.array([game for game, last in enumerate(lasts) if names[last] not in kept], np.int64)
    if len(new):
        steps = runs(histories.offsets[new], histories.lengths[new]).tolist()
        found = space.summaries(histories.take(new), threads)
        kept.update(zip((names[step] for step in steps), found, strict=True))
    return np.array([kept[name] for name in names]).reshape(-1, len(Snapshot._fields))


def _names_of_steps(histories: Histories) -> list[bytes]:
    """For each step, a digest of its game's scenes and labels up to there."""
    steps = np.column_stack([histories.scenes, histories.labels])
    names = []
    for start, stop in itertools.pairwise(histories.offsets.tolist()):
        so_far = hashlib.blake2b(digest_size=16)
        for step in steps[start:stop]:
            so_far.update(step.tobytes())
            names.append(so_far.digest())
    return names


def classes_of(rules: Iterable[str], space: HypothesisSpace) -> Ints:
    """Each rule's class, or `NO_CLASS` if the space has none."""
    return np.array([_class_of(rule, space) for rule in rules], np.int64)


@functools.lru_cache(maxsize=16384)
def _class_of(rule: str, space: HypothesisSpace) -> int:
    index = space.index_of(rule)
    return NO_CLASS if index is None else index
