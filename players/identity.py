"""What a run's header says of a model or function, so that no other is resumed in its place.

Of a function, that is its name, a hash of its source, and a digest of the values that it has
`captured`: its closure, its defaults, the globals that it names, a partial's arguments and an
object's attributes. Functions of its own module count with their source, and others by name.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import json
import logging
import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed

HASHES = "source", "captured"
"""The settings that tell a function from an edited one."""
_DEPTH = 6
_PLAIN = str | bytes | int | float | enum.Enum | PurePath | None
_MAY_CHANGE = re.compile(r"(api.?key|(api|auth|access).token|secret|password|timeout)\Z", re.I)
"""The names of values that cannot decide who answers. A URL or a plain `key` can."""

_began_as: dict[str, str] = {}
"""Each digest that a player has given itself by playing, with the one that it had before."""


@contextlib.contextmanager
def identity(function: Any, name: str | None = None) -> Iterator[dict[str, Any]]:
    """A function's name, its own `settings` attribute if it has one, and its `HASHES`.

    What it changes inside the block, such as a count of its calls, does not make it another.
    """
    own = _own_settings(function)
    if taken := {"player", *HASHES} & own.keys():
        raise ZendoError(f'a player\'s settings cannot set "{min(taken)}"')
    settings = {"player": name or _name_of(function), **own, "source": _source_hash(function)}
    digest = _captured(function)
    before = _began_as.get(digest, digest)
    try:
        yield settings | {"captured": before}
    finally:
        _began_as[_captured(function)] = before


def model_settings(model: str) -> dict[str, str]:
    """The header's `model`. A path is never written: its last part is, and a digest of it all."""
    if not (PurePosixPath(model).is_absolute() or PureWindowsPath(model).is_absolute()):
        return {"model": model}
    path = posixpath.normpath(model.replace("\\", "/"))
    digest = hashlib.sha256(path.encode(errors="backslashreplace")).hexdigest()
    return {"model": posixpath.basename(path), "checkpoint": digest[:12]}


def served_name(model: object) -> str | None:
    """The name in a server's answer, with a path as "final#1f0c3a9be2d4"."""
    return "#".join(model_settings(str(model)).values()) if model else None


def without_partials(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _own_settings(function: Any) -> dict[str, Any]:
    holders = function, getattr(function, "func", None), getattr(function, "__self__", None)
    stated = [getattr(holder, "settings", None) for holder in holders]
    own = next((each for each in stated if isinstance(each, Mapping)), {})
    try:
        plain: dict[str, Any] = json.loads(json.dumps(dict(own), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ZendoError(f"a player's settings must be plain JSON: {error}") from None
    return plain


def _source_hash(function: Any) -> str:
    """Of the function's own text, or its class's. What it calls is not covered."""
    function = inspect.unwrap(without_partials(function))
    written = function if inspect.isroutine(function) else type(function)
    # A lambda's "source" is the whole statement around it, and one typed at a prompt has none.
    text = None if written.__name__ == "<lambda>" else _source_of(written)
    if text is None:
        code = getattr(function if written is function else written.__call__, "__code__", None)
        text = _compiled_form(code) if code else written.__qualname__
    return _hash(text)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _source_of(written: Any) -> str | None:
    try:
        return textwrap.dedent(inspect.getsource(written))
    except (OSError, TypeError):
        return None


def _compiled_form(constant: object) -> str:
    """Code as text that is the same in every process of one Python version."""
    if isinstance(constant, frozenset):
        return repr(sorted(map(repr, constant)))
    if not isinstance(constant, CodeType):
        return repr(constant)
    inner = [_compiled_form(each) for each in constant.co_consts]
    return repr((constant.co_code, constant.co_names, inner))


def _name_of(function: Any) -> str:
    """A lambda's and a partial's end in a digest, since many have one name."""
    if isinstance(function, functools.partial):
        return f"{_name_of(function.func)} {_tag(*function.args, *function.keywords.values())}"
    named = function if hasattr(function, "__qualname__") else type(function)
    name = f"{named.__module__}:{named.__qualname__}"
    if not name.endswith("<lambda>"):
        return name
    code = function.__code__
    return f"{name} {_tag(*code.co_names, *code.co_freevars, *code.co_consts)}"


def _tag(*values: object) -> str:
    plain = [each for each in values if isinstance(each, str | int | float)]
    return f"{derive_seed(*plain) % 16**8:08x}"


def _captured(function: Any) -> str:
    home = getattr(without_partials(function), "__module__", None)
    return _hash("\0".join(_words(function, home, _DEPTH, {})))


def _words(value: Any, home: str | None, depth: int, seen: dict[int, Any]) -> Iterator[str]:
    """The value as text that is the same in every process. `home` is the player's module."""
    if isinstance(value, _PLAIN):
        yield repr(value)
        return
    is_named = inspect.isroutine(value) or isinstance(value, type | ModuleType)
    yield getattr(value if is_named else type(value), "__name__", "")
    if not depth or id(value) in seen:
        return
    seen[id(value)] = value  # kept, so that its id is not given to another
    for name, part in _parts(value, home).items():
        if not (isinstance(name, str) and _MAY_CHANGE.search(name)):
            yield from _words(name, home, 1, seen)
            yield from _words(part, home, depth - 1, seen)


def _parts(value: Any, home: str | None) -> Mapping[Any, Any]:
    if isinstance(value, type | ModuleType | logging.Logger):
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
    if type(value).__module__ != home:  # a library keeps its connections and caches in private
        names = [name for name in names if not name.startswith("_")]
    attributes = {name: getattr(value, name, None) for name in names}
    return attributes | {"()": inspect.getattr_static(value, "__call__", None)}


def _held_by(function: FunctionType, home: str | None) -> dict[str, Any]:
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
    return {"()": _source_hash(function), **named, **defaults, **held}


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
