"""From a player's name, function or object to a back end."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from zbench.players.function_backends import InlineBackend, describe_error, function_backend
from zbench.players.identity import function_settings, identity
from zbench.players.protocol import Backend, Reply
from zbench.players.zendo import (
    entropy,
    language_queries,
    methodical,
    occam,
    scripted,
    systematic,
    vices,
)
from zbench.players.zendo.methodical_steps import Method
from zbench.players.zendo.precomputed_greedy import PrecomputedGreedy
from zendo_core import Observation
from zendo_core.errors import ZendoError, one_of, quoted

ChatFunction = Callable[..., str | Reply | Awaitable[str | Reply]]
Player = str | ChatFunction | Backend

STRATEGIES: dict[str, scripted.Strategy] = {
    "greedy": scripted.greedy,
    "random": scripted.random,
    "seed-only": scripted.seed_only,
    "forgetful": scripted.forgetful,
    "entropy": entropy.entropy,
    "methodical": methodical.methodical,
    "systematic": systematic.systematic,
}
QUERYING: dict[str, language_queries.Strategy] = {
    "occam": occam.occam,
    "hasty": vices.hasty,
    "aimless": vices.aimless,
    "careless": vices.careless,
}
_BELIEVERS: dict[str, scripted.Believer] = {
    "forgetful": scripted.forgetful_belief,
    "systematic": systematic.belief,
}
_QUERYING_BELIEVERS: dict[str, language_queries.Believer] = {
    "careless": functools.partial(language_queries.shortest_belief, memory=vices.CARELESS_MEMORY)
}
"""What players state under `--hypotheses`, where it is not the most probable rule that fits."""
SCRIPTED = (*STRATEGIES, *QUERYING)


def backend_for(player: Player) -> Backend:
    """For a dialogue, which makes one call at a time."""
    loaded = _loaded(player)
    if isinstance(loaded, Backend):
        return loaded
    name = player if isinstance(player, str) else None
    return function_backend(loaded, function_settings(loaded, name))


@contextlib.contextmanager
def playing(player: Player, batch: int | None) -> Iterator[Backend]:
    """A run's back end, which is closed at the end. A function's settings cover its values too."""
    if batch is not None and batch < 1:
        raise ZendoError(f"the batch must be at least 1, not {batch}")
    loaded = _loaded(player)
    with contextlib.ExitStack() as stack:
        if not isinstance(loaded, Backend):
            name = player if isinstance(player, str) else None
            settings = stack.enter_context(identity(loaded, name))
            loaded = function_backend(loaded, settings, batch)
        yield stack.enter_context(contextlib.closing(loaded))


def check_scripted(backend: Backend, start: Observation) -> None:
    """Refuse a game that a scripted player cannot play."""
    name = backend.settings.get("player") if getattr(backend, "scripted", False) else None
    needs_method = name in ("methodical", "systematic") or (
        name in ("hasty", "careless") and "experiment" in start.available_actions
    )
    if needs_method and (obstacle := Method.obstacle(start)):
        game = start.world.definition.name
        raise ZendoError(f"{name} cannot play {game}: {obstacle}. Try occam, aimless or greedy")


def _loaded(player: Player) -> Backend | ChatFunction:
    if isinstance(player, str):
        if player.lower() in SCRIPTED:
            return _scripted(player.lower())
        player = import_object(player, "player", [*SCRIPTED, "mlx", "openai"])
    if isinstance(player, type):
        player = player()
    if not (isinstance(player, Backend) or callable(player)):
        raise ZendoError(f"a player is a function or a Backend, not {type(player).__name__}")
    return player


def _scripted(name: str) -> Backend:
    if name == "greedy":
        return _ScriptedBackend(name, PrecomputedGreedy())
    if name in QUERYING:
        stating = _QUERYING_BELIEVERS.get(name, language_queries.shortest_belief)
        return language_queries.QueryingBackend(name, QUERYING[name], stating)
    return _ScriptedBackend(name, STRATEGIES[name])


class _ScriptedBackend(InlineBackend):
    def __init__(self, name: str, strategy: scripted.Strategy, **settings: float) -> None:
        believer = _BELIEVERS.get(name, scripted.catalog_belief)
        play = functools.partial(scripted.answer, strategy, believer)
        super().__init__(play, {"player": name, **settings}, scripted=True)
        if isinstance(strategy, PrecomputedGreedy):
            self.foresee = strategy.foresee  # the runner calls it with the items that it will play


def hasty_teacher(name: str, give_up: float) -> Backend:
    """`methodical` or `systematic`, but it submits early with this chance at each decision."""
    teacher = methodical.methodical if name == "methodical" else systematic.systematic
    return _ScriptedBackend(name, functools.partial(teacher, give_up=give_up), give_up=give_up)


def import_object(reference: str, what: str, built_in: list[str]) -> Any:
    """The object that "module:name" stands for. The current folder is searched first."""
    module, _, name = reference.partition(":")
    module = module.removesuffix(".py")
    if not all(part.isidentifier() for part in [*module.split("."), *name.split(".")]):
        expected = one_of([*built_in, "module:function"])
        raise ZendoError(f"unknown {what} {quoted(reference)}; expected {expected}")
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module))
    except Exception as error:  # noqa: BLE001 - the user's module can raise anything
        raise ZendoError(f"cannot load the {what} {reference}: {describe_error(error)}") from None
