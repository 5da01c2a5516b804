"""Rules to classes, exactly: hash each rule's labels on a pool of scenes, and prove each match."""

from collections.abc import Iterator, Sequence

import numpy as np

from zendo_core.catalogs.effort import Effort, with_progress
from zendo_core.circuits import compiled
from zendo_core.definitions import World
from zendo_core.equivalence import witness
from zendo_core.kernels.layout import NO_PIECE, Bytes
from zendo_core.rules.rule import Rule
from zendo_core.scene_arrays import all_scenes, draw_scene_array, planes_of, scene_array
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
    effort = Effort(world, len(rules))
    keys, shares = zip(*_keys_and_shares(candidates, world, pool), strict=True)
    effort.plan(candidates, keys, shares)
    kept: list[int] = []
    lookalikes: dict[int, list[Rule]] = {}
    witnesses: set[Scene] = set()
    for position, rule in enumerate(with_progress(candidates, "Compared")):
        key = keys[position]
        separating = []
        for earlier in lookalikes.setdefault(key, []):
            if (scene := witness(earlier, rule, world)) is None:
                break
            effort.add_witness(earlier, rule, len(scene))
            separating.append(scene)
        else:
            lookalikes[key].append(rule)
            witnesses.update(separating)
            kept.append(position - 2)
    if witnesses:
        pool = _smallest_first(np.concatenate([pool, scene_array(witnesses)]))
    return kept[2:], pool


def _keys_and_shares(
    rules: Sequence[Rule], world: World, pool: Bytes
) -> Iterator[tuple[int, float]]:
    """A hash of each rule's labels on the pool, and the share of them that are positive."""
    planes = planes_of(pool, world)
    for start in range(0, len(rules), _RULES_AT_ONCE):
        table = compiled(rules[start : start + _RULES_AT_ONCE], world).table(planes)
        shares = np.bitwise_count(table).sum(axis=1) / len(pool)
        yield from zip((hash(row.tobytes()) for row in table), shares.tolist(), strict=True)


def _starting_pool(world: World) -> Bytes:
    if world.is_small:
        return all_scenes(world)
    scenes = draw_scene_array(0, _DRAWS, world)
    return _smallest_first(scenes if world.ordered else np.sort(scenes, axis=1))


def _smallest_first(scenes: Bytes) -> Bytes:
    distinct = np.unique(scenes, axis=0)
    return distinct[np.argsort((distinct != NO_PIECE).sum(axis=1), kind="stable")]
