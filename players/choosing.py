"""From a player's name, function or object to a back end."""

import functools
import importlib
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zbench.players.calling import InlineBackend, ThreadedBackend
from zbench.players.protocol import Backend, Failure, Messages, Reply, Request
from zbench.players.zendo import entropy, scripted
from zendo_core.errors import ZendoError, one_of, quoted
from zendo_core.seeding import derive_seed

ChatFunction = Callable[[Messages], str | Reply]
Player = str | ChatFunction | Backend

STRATEGIES: dict[str, scripted.Strategy] = {
    "greedy": scripted.greedy,
    "random": scripted.random,
    "seed-only": scripted.seed_only,
    "forgetful": scripted.forgetful,
    "entropy": entropy.entropy,
}


def backend_for(player: Player, batch: int | None = None) -> Backend:
    """A function runs in the caller's thread, unless `batch` asks for several calls at once."""
    if batch is not None and batch < 1:
        raise ZendoError(f"the batch must be at least 1, not {batch}")
    name = None
    if isinstance(player, str):
        if strategy := STRATEGIES.get(player.lower()):
            play = functools.partial(_play, strategy)
            return InlineBackend(play, {"player": player.lower()}, scripted=True)
        name, player = player, import_object(player, "player", [*STRATEGIES, "mlx", "openai"])
    if isinstance(player, type):
        player = player()
    if isinstance(player, Backend):
        return player
    if not callable(player):
        raise ZendoError(f"a player is a function or a Backend, not {type(player).__name__}")
    settings = {"player": name or _name_of(player)}
    call = functools.partial(_chat, player)
    return ThreadedBackend(call, settings) if batch and batch > 1 else InlineBackend(call, settings)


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


def _name_of(function: Any) -> str:
    """All lambdas share a name, so theirs gains a digest, lest one resume another's run."""
    if isinstance(function, functools.partial):
        plain = [
            v
            for v in (*function.args, *function.keywords.values())
            if isinstance(v, str | int | float)
        ]
        return f"{_name_of(function.func)} {derive_seed(*plain) % 16**8:08x}"
    named = function if hasattr(function, "__qualname__") else type(function)
    name = f"{named.__module__}:{named.__qualname__}"
    if not name.endswith("<lambda>"):
        return name
    code = function.__code__
    constants = [each for each in code.co_consts if isinstance(each, str | int | float)]
    return f"{name} {derive_seed(*code.co_names, *code.co_freevars, *constants) % 16**8:08x}"


def _play(strategy: scripted.Strategy, request: Request) -> Reply:
    if request.observation is None:
        raise ZendoError("a scripted player can only play Zendo")
    reply = strategy(request.observation, request.seed)
    return scripted.as_presented(reply, request, request.observation.world)


def _chat(function: ChatFunction, request: Request) -> Reply | Failure:
    try:
        result = function(request.messages)
    except (Exception, SystemExit) as error:  # noqa: BLE001 - whatever it raises, no game is lost
        return Failure(describe_error(error))
    if isinstance(result, Reply | Failure):
        return result
    if not isinstance(result, str):
        return Failure(f"the player returned {type(result).__name__}, not text", "request")
    return Reply(result)


def describe_error(error: BaseException) -> str:
    """What a user's code raised, and where."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    is_users = frame.filename != __file__ and not frame.filename.startswith("<")
    place = f" ({Path(frame.filename).name}:{frame.lineno})" if is_users else ""
    return f"{type(error).__name__}: {error}{place}"
