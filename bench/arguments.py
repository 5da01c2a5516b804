"""Turn what NumPy and its kin hand to a public function into Python's own values."""

import functools
import inspect
import math
from collections.abc import Callable
from numbers import Real
from typing import Any, ParamSpec, TypeVar

from zendo_core.checks import whole_number
from zendo_core.errors import ZendoError, quoted

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def plain_arguments(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a function's arguments `plain`, and check those annotated as int, float or bool.

    Otherwise a uint8 wraps around, 2.0 seeds other games than 2, and no NumPy value can be saved.
    """
    signature = inspect.signature(function)
    checks = {name: _check_for(each) for name, each in signature.parameters.items()}

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        for name, given in bound.arguments.items():
            value = plain(given)
            check = checks[name]
            bound.arguments[name] = check(value, name) if check and value is not None else value
        return function(*bound.args, **bound.kwargs)

    return call


def plain(value: Any) -> Any:
    """The value with each array as a list, and each of NumPy's scalars as Python's."""
    if hasattr(type(value), "tolist"):
        value = value.tolist()
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    if type(value) is dict:
        return {plain(key): plain(each) for key, each in value.items()}
    return value


def _check_for(parameter: inspect.Parameter) -> Callable[[Any, str], Any] | None:
    annotation = parameter.annotation
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return {"int": _whole, "float": _real, "bool": _truth}.get(text.removesuffix(" | None"))


def _whole(value: Any, name: str) -> int:
    """A column of whole numbers turns into floats as soon as pandas finds a gap in it."""
    is_whole_float = isinstance(value, float) and value.is_integer()
    return int(value if is_whole_float else whole_number(value, name))


def _real(value: Any, name: str) -> float:
    is_real = isinstance(value, Real)
    if not is_real or math.isnan(value):
        raise ZendoError(f"{name} must be a number, not {quoted(value)}")
    return value if type(value) is int else float(value)


def _truth(value: Any, name: str) -> bool:
    if value not in (True, False):
        raise ZendoError(f"{name} must be True or False, not {quoted(value)}")
    return bool(value)
