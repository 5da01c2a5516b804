"""What a run's header says of a function player, so that an edited one is not resumed unnoticed."""

import functools
import hashlib
import inspect
import json
import textwrap
from collections.abc import Mapping
from types import CodeType
from typing import Any

from zendo_core.errors import ZendoError
from zendo_core.seeding import derive_seed


def function_settings(function: Any, name: str | None = None) -> dict[str, Any]:
    """The function's name, its own `settings` attribute if it has one, and a hash of its source."""
    own = _own_settings(function)
    if taken := {"player", "source", "captured"} & own.keys():
        raise ZendoError(f'a player\'s settings cannot set "{min(taken)}"')
    return {"player": name or _name_of(function), **own, "source": source_hash(function)}


def _own_settings(function: Any) -> dict[str, Any]:
    holders = function, getattr(function, "func", None), getattr(function, "__self__", None)
    stated = [getattr(holder, "settings", None) for holder in holders]
    own = next((each for each in stated if isinstance(each, Mapping)), {})
    try:
        plain: dict[str, Any] = json.loads(json.dumps(dict(own), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ZendoError(f"a player's settings must be plain JSON: {error}") from None
    return plain


def source_hash(function: Any) -> str:
    """Of the function's own text, or its class's. What it calls is not covered."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    written = function if inspect.isroutine(function) else type(function)
    # A lambda's "source" is the whole statement around it, and one typed at a prompt has none.
    text = None if written.__name__ == "<lambda>" else _source_of(written)
    if text is None:
        code = getattr(function if written is function else written.__call__, "__code__", None)
        text = _compiled_form(code) if code else written.__qualname__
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
