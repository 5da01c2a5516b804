"""A digest of the values that a function player holds, since they may decide who answers.

They are its closure, its defaults, the globals that it names, a partial's arguments and an object's
public attributes. Functions of its own module count with their source, and others by name.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import logging
import re
import types
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from zbench.players.identity import source_hash

_DEPTH = 6
_PLAIN = str | bytes | int | float | enum.Enum | PurePath | None
_PLUMBING = re.compile(r"(\A|[_-])(key|token|secret|password|url|host|port|timeout)\Z", re.I)
"""A resume may change these, as it may for a server."""

_began_as: dict[str, str] = {}
"""Each digest that a player has given itself by playing, with the one that it had before."""


@contextlib.contextmanager
def staying_itself(function: Any) -> Iterator[str]:
    """Give the digest. What a player changes meanwhile, such as a count of calls, leaves it so."""
    digest = _digest(function)
    before = _began_as.get(digest, digest)
    try:
        yield before
    finally:
        _began_as[_digest(function)] = before


def _digest(function: Any) -> str:
    inner = function
    while isinstance(inner, functools.partial):
        inner = inner.func
    words = _words(function, getattr(inner, "__module__", None), _DEPTH, {})
    return hashlib.sha256("\0".join(words).encode(errors="replace")).hexdigest()[:16]


def _words(value: Any, home: str | None, depth: int, seen: dict[int, Any]) -> Iterator[str]:
    """The value as text that is the same in every process."""
    if isinstance(value, _PLAIN):
        yield repr(value)
        return
    is_named = inspect.isroutine(value) or isinstance(value, type | types.ModuleType)
    yield getattr(value if is_named else type(value), "__name__", "")
    if not depth or id(value) in seen:
        return
    seen[id(value)] = value  # kept, so that its id is not given to another
    for name, part in _parts(value, home).items():
        if not (isinstance(name, str) and _PLUMBING.search(name)):
            yield from _words(name, home, 1, seen)
            yield from _words(part, home, depth - 1, seen)


def _parts(value: Any, home: str | None) -> Mapping[Any, Any]:
    if isinstance(value, type | types.ModuleType | logging.Logger):
        return {}
    if isinstance(value, dict):
        return dict(value)
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, set | frozenset):
        return dict.fromkeys(sorted(repr(each) for each in value if isinstance(each, _PLAIN)))
    if isinstance(value, functools.partial):
        return {"()": value.func, **dict(enumerate(value.args)), **value.keywords}
    if inspect.ismethod(value):
        return {"()": value.__func__, "self": value.__self__}
    if inspect.isfunction(value):
        return _held_by(value, home)
    if hasattr(type(value), "tobytes"):
        return {"bytes": hashlib.sha256(value.tobytes()).hexdigest()}
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    public = {name: getattr(value, name, None) for name in names if not name.startswith("_")}
    return public | {"()": inspect.getattr_static(value, "__call__", None)}


def _held_by(function: types.FunctionType, home: str | None) -> dict[str, Any]:
    """A library's function counts only with its closure, which may be the user's."""
    held: dict[str, Any] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # a name that is not bound yet
            held[name] = cell.cell_contents
    if function.__globals__.get("__name__") != home:
        return held
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    defaults = {name: each.default for name, each in parameters.items()}
    known = function.__globals__
    named = {name: known[name] for name in sorted(known.keys() & _names_in(function.__code__))}
    return {"()": source_hash(function), **named, **defaults, **held}


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)
