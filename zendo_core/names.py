"""Find a game's world by its own name, or by that of one of its tiers."""

from collections.abc import Mapping
from typing import Generic, TypeVar

from zendo_core.errors import ZendoError, one_of, quoted

Found = TypeVar("Found")


class WorldNames(Generic[Found]):
    """What stands for each world, under its name and its tiers' names, in any letter case."""

    def __init__(self, worlds: Mapping[str, Found], world_of_tier: Mapping[str, str]) -> None:
        named = {**worlds, **{tier: worlds[name] for tier, name in world_of_tier.items()}}
        self._named = named | {name.lower(): world for name, world in named.items()}
        tiers = list(world_of_tier)
        self._expected = one_of([*worlds, f"a tier from {tiers[0]} to {tiers[-1]}"])

    def __getitem__(self, name: str) -> Found:
        if isinstance(name, str):
            world = self._named.get(name) or self._named.get(name.strip().lower())
            if world:
                return world
        raise ZendoError(f"unknown world {quoted(name)}; expected {self._expected}")
