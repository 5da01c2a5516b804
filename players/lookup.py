"""From a player's name, function or object to a back end."""

import contextlib
import functools
import importlib
import os
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from zbench.players.function_backends import describe_error, function_backend
from zbench.players.identity import identity
from zbench.players.protocol import Backend, Reply
from zbench.players.zendo import strategies, systematic
from zbench.players.zendo.backend import Script, ScriptedBackend
from zbench.players.zendo.entropy import entropy
from zbench.players.zendo.methodical import methodical
from zbench.players.zendo.methodical_steps import Method
from zendo_core import Observation, catalog, language
from zendo_core.errors import ZendoError, one_of, quoted

ChatFunction = Callable[..., str | Reply | Awaitable[str | Reply]]
Player = str | ChatFunction | Backend

_CARELESS_RULE = functools.partial(strategies.leading_rule, memory=strategies.CARELESS_MEMORY)
SCRIPTED = {
    "greedy": Script(catalog, strategies.ideal),
    "random": Script(catalog, strategies.aimless),
    "seed-only": Script(catalog, functools.partial(strategies.aimless, experiments=0)),
    "forgetful": Script(catalog, strategies.forgetful, strategies.forgetful_rule),
    "entropy": Script(catalog, entropy),
    "methodical": Script(catalog, methodical),
    "systematic": Script(catalog, systematic.systematic, systematic.belief),
    "occam": Script(language, strategies.ideal),
    "hasty": Script(language, strategies.hasty),
    "aimless": Script(language, strategies.aimless),
    "careless": Script(language, strategies.careless, _CARELESS_RULE),
}


def backend_for(player: Player) -> Backend:
    """For a dialogue, which makes one call at a time."""
    loaded = _loaded(player)
    return loaded if isinstance(loaded, Backend) else function_backend(loaded, {})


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
            return ScriptedBackend(player.lower(), SCRIPTED[player.lower()])
        player = import_object(player, "player", [*SCRIPTED, "mlx", "openai"])
    if isinstance(player, type):
        player = player()
    if not (isinstance(player, Backend) or callable(player)):
        raise ZendoError(f"a player is a function or a Backend, not {type(player).__name__}")
    return player


def hasty_teacher(name: str, give_up: float) -> Backend:
    """`methodical` or `systematic`, but it submits early with this chance at each decision."""
    script = SCRIPTED[name]
    strategy = functools.partial(script.strategy, give_up=give_up)  # type: ignore[call-arg]
    return ScriptedBackend(name, script._replace(strategy=strategy), give_up=give_up)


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
