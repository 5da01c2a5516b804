"""The dev, sealed and train splits. No class is in two of them."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.manifests import Manifest, read_manifest
from zendo_core import Item, RuleClass, ZendoError, catalog, counterexample
from zendo_core.seeding import derive_seed
from zendo_core.worlds import TIERS, WORLDS

SECRET_VARIABLE = "ZBENCH_SEALED_SECRET"
SEALED_NOTICE = "This shows sealed items: their rules and seeds. Whoever reads it can know them."
ITEMS_A_CLASS = 2

Element = TypeVar("Element")

# fmt: off
_DEV_BASIC = {
    "exists-1-and": 3, "forall-1-and": 3, "count=1-1-and": 3, "count=2-1-and": 3,
    "count>=2-1-and": 3,
    "exists-2-and": 4, "exists-2-or": 3, "forall-2-and": 5, "forall-2-or": 5, "count=1-2-and": 4,
    "count=1-2-or": 4, "outer-2-and": 5,
    "exists-3-and": 8, "exists-3-or": 8, "forall-3-and": 8, "forall-3-or": 8, "outer-3-and": 8,
    "count=1-3-and": 9, "count=2-3-and": 9, "count>=2-3-and": 9, "count=2-2-and": 4,
    "count>=2-2-and": 4,
    "count=1-3-or": 7, "count=2-2-or": 4, "count=2-3-or": 7, "count>=2-2-or": 4,
    "count>=2-3-or": 8,
}
# fmt: on
_DEV_TOTALS = {"T5": 50, "T6": 30}


@functools.cache
def split_classes() -> dict[str, dict[str, list[RuleClass]]]:
    """Each split's classes, by family."""
    families: dict[str, list[RuleClass]] = {}
    for rule_class in itertools.chain(*map(catalog, WORLDS)):
        families.setdefault(str(rule_class.family), []).append(rule_class)
    counts = dict(_DEV_BASIC)
    for tier, total in _DEV_TOTALS.items():
        sizes = {
            name: len(classes) for name, classes in families.items() if classes[0].tier == tier
        }
        counts |= _apportion(total, sizes)
    splits: dict[str, dict[str, list[RuleClass]]] = {"dev": {}, "sealed": {}, "train": {}}
    for name, classes in families.items():
        classes.sort(key=lambda rule_class: derive_seed("split", rule_class.text))
        n = counts.get(name, 0)
        splits["dev"][name], splits["sealed"][name] = classes[:n], classes[n : 2 * n]
        splits["train"][name] = classes[2 * n :]
    return splits


def split_of(rule_class: RuleClass) -> str:
    family = str(rule_class.family)
    return next(
        (split for split in ("dev", "sealed") if rule_class in split_classes()[split][family]),
        "train",
    )


def _apportion(total: int, sizes: Mapping[str, int]) -> dict[str, int]:
    """One each, and the rest in proportion to size, by largest remainder."""
    rest, whole = total - len(sizes), sum(sizes.values())
    counts = {name: 1 + rest * size // whole for name, size in sizes.items()}
    by_remainder = sorted(sizes, key=lambda name: -(rest * sizes[name] % whole))
    for name in by_remainder[: total - sum(counts.values())]:
        counts[name] += 1
    return counts


def make_item(split: str, rule_class: RuleClass, seed: int) -> Item:
    tier = str(rule_class.tier)
    positive = counterexample(rule_class.text, "false", tier, derive_seed(seed, "positive"))
    negative = counterexample(rule_class.text, "true", tier, derive_seed(seed, "negative"))
    assert positive is not None, "no class is constant"
    assert negative is not None, "no class is constant"
    task_id = f"{split}-{derive_seed(seed, 'id') % 16**10:010x}"
    return Item(
        task_id,
        tier,
        str(rule_class.family),
        rule_class.text,
        ((positive, True), (negative, False)),
    )


def _evaluation_split(split: str, key: str) -> Manifest:
    """Within a tier, families take turns; within a family, first items precede second ones."""
    by_tier: dict[str, list[list[Item]]] = {tier: [] for tier in TIERS}
    for classes in filter(None, split_classes()[split].values()):
        by_tier[str(classes[0].tier)].append(
            [
                make_item(split, rule_class, derive_seed(key, rule_class.text, number))
                for number in range(ITEMS_A_CLASS)
                for rule_class in classes
            ]
        )
    return Manifest(split, tuple(itertools.chain(*map(interleave, by_tier.values()))))


def interleave(groups: Iterable[Sequence[Element]]) -> list[Element]:
    """The groups' first elements, then their second ones, and so on."""
    return [each for turn in itertools.zip_longest(*groups) for each in turn if each is not None]


@functools.cache
def _dev() -> Manifest:
    return _evaluation_split("dev", "dev")


def manifest(source: AnyPath | Manifest = "dev") -> Manifest:
    """The manifest "dev" or "sealed", or the one in a file."""
    if isinstance(source, Manifest):
        return source
    if source == "dev":
        return _dev()
    if source != "sealed":
        stored = read_manifest(source)
        if stored.name == "dev" and stored != _dev():
            raise FileError(Place(source), 'only the dev split itself may be named "dev"')
        return stored
    if not (secret := os.environ.get(SECRET_VARIABLE, "").strip()):
        raise ZendoError(f"the sealed split needs a secret: set {SECRET_VARIABLE}")
    return _evaluation_split("sealed", hashlib.sha256(os.fsencode(secret)).hexdigest())
