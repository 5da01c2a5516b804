"""Items to train on, and the guard that keeps evaluation classes out."""

import functools
from collections.abc import Collection, Iterable
from typing import Literal

from zbench.arguments import plain_arguments
from zbench.formats.definitions import AnyGame, load_game
from zbench.formats.manifests import Manifest
from zbench.formats.selection import parse_tiers
from zbench.running.splits import make_item, split_classes, split_of
from zendo_core import RuleClass, ZendoError, catalog
from zendo_core.errors import quoted
from zendo_core.seeding import derive_seed
from zendo_core.worlds import World

MAX_ITEMS = 200_000
_ASIDE_ONE_IN = 11


@plain_arguments
def sample(
    n: int,
    seed: int = 0,
    *,
    hold_out: Collection[str] = (),
    tiers: str | Iterable[str] | None = None,
    game: AnyGame = "standard",
    classes: Literal["all", "fit", "aside"] = "all",
) -> Manifest:
    """Train items: a tier at random, then one of its classes. A larger `n` extends a smaller.

    About one in 11 of each family's train classes is kept aside, to tune on. `classes` takes only
    those ("aside"), only the others ("fit"), or both.
    """
    if classes not in ("all", "fit", "aside"):
        raise ZendoError(f"unknown classes {quoted(classes)}; expected all, fit or aside")
    if not 1 <= n <= MAX_ITEMS:
        raise ZendoError(f"a sample has 1 to {MAX_ITEMS:,} items, not {n:,}")
    listed = hold_out if isinstance(hold_out, str) else ",".join(hold_out)
    hold_out = listed.lower().replace(",", " ").split()
    definition = load_game(game)
    families, wanted = split_classes(definition)["train"], parse_tiers(tiers, definition.tiers)
    if unknown := set(hold_out) - set(map(str.lower, families)):
        raise ZendoError(f"no family is named {quoted(min(unknown))}; zbench catalog lists them")
    by_tier: dict[str, list[RuleClass]] = {}
    for family, members in families.items():
        aside = round(len(members) / _ASIDE_ONE_IN)
        for member in {"all": members, "fit": members[aside:], "aside": members[:aside]}[classes]:
            if family.lower() not in hold_out and (wanted is None or member.tier in wanted):
                by_tier.setdefault(str(member.tier), []).append(member)
    if not by_tier:
        raise ZendoError("no family is left to train on")
    groups, items = list(by_tier.values()), []
    for number in range(n):
        group = groups[derive_seed(seed, number, "tier") % len(groups)]
        chosen = group[derive_seed(seed, number, "class") % len(group)]
        items.append(make_item("train", chosen, derive_seed("train", seed, number, chosen.text)))
    return Manifest("train", tuple(items), tuple(sorted(set(hold_out))))


@functools.lru_cache(maxsize=8192)
def train_class(rule: str, world: World) -> RuleClass:
    """The class of a hidden rule in any wording, provided that it may be trained on."""
    if (found := catalog(world).find(rule)) is None:
        raise ZendoError("the hidden rule is no class of its world's catalog")
    if (split := split_of(found)) != "train":
        raise ZendoError(
            f"the hidden rule is a {split} class, which must not be trained on; "
            "use the items of zbench train-sample"
        )
    return found
