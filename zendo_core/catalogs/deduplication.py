"""Rules to classes, exactly: hash each rule's labels on a pool of scenes, and prove each match."""

from collections.abc import Iterator, Sequence

import numpy as np

from zendo_core.definitions import World
from zendo_core.kernels.layout import NO_PIECE, Bytes
from zendo_core.labelling.circuits import compiled
from zendo_core.labelling.equivalence import witness
from zendo_core.labelling.scene_arrays import all_scenes, draw_scene_array, planes_of, scene_array
from zendo_core.progress import with_progress
from zendo_core.rules.rule import Rule
from zendo_core.scenes import Scene

_DRAWS = 32768
_RULES_AT_ONCE = 2048


def deduplicate(rules: Sequence[Rule], world: World) -> tuple[list[int], Bytes]:
    """The positions of the first rule of each non-constant class, and a pool that separates them.

    Rules that differ on the pool are distinct. Those that do not are either proved equivalent, or
    give a witness, which joins the pool.
    """
    candidates = [Rule.parse("false", world), Rule.parse("true", world), *rules]
    pool = _starting_pool(world)
    keys = list(_hashes(candidates, world, pool))
    kept: list[int] = []
    lookalikes: dict[int, list[Rule]] = {}
    witnesses: set[Scene] = set()
    for position, rule in enumerate(with_progress(candidates, "Compared")):
        key = keys[position]
        separating = []
        for earlier in lookalikes.setdefault(key, []):
            if (scene := witness(earlier, rule, world)) is None:
                break
            separating.append(scene)
        else:
            lookalikes[key].append(rule)
            witnesses.update(separating)
            kept.append(position - 2)
    if witnesses:
        pool = _smallest_first(np.concatenate([pool, scene_array(witnesses)]))
    return kept[2:], pool


def _hashes(rules: Sequence[Rule], world: World, pool: Bytes) -> Iterator[int]:
    """A hash of each rule's labels on the pool."""
    planes = planes_of(pool, world)
    for start in range(0, len(rules), _RULES_AT_ONCE):
        table = compiled(rules[start : start + _RULES_AT_ONCE], world).table(planes)
        yield from (hash(row.tobytes()) for row in table)


def _starting_pool(world: World) -> Bytes:
    if world.is_small:
        return all_scenes(world)
    scenes = draw_scene_array(0, _DRAWS, world)
    return _smallest_first(scenes if world.ordered else np.sort(scenes, axis=1))


def _smallest_first(scenes: Bytes) -> Bytes:
    distinct = np.unique(scenes, axis=0)
    return distinct[np.argsort((distinct != NO_PIECE).sum(axis=1), kind="stable")]
