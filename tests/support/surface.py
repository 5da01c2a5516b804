"""What users can rely on: names, signatures, attributes, flags and JSON keys.

With a release installed, `cd tests; python -m support.surface > data/surface-VERSION.json` stores
its surface.
"""

import contextlib
import inspect
import json
import pkgutil
import tempfile
from collections import deque
from collections.abc import Mapping
from pathlib import Path

import click
from click.testing import CliRunner

from support.api import PUBLIC
from support.tour import tour
from zbench.cli import main

PLAIN = (bool, int, float, str, type(None))
INSIDES = {"source", "domain"}
"""Attributes that lead only to the inner workings."""
JSON_COMMANDS = {
    "score": "score a.jsonl --json -",
    "diagnose": "diagnose a.jsonl --json -",
    "compare": "compare --a a.jsonl --b b.jsonl --json -",
    "catalog": "catalog --tiers T1 --json -",
    "simulation": "ask animals.csv --simulate --jsonl",
    "dialogue": "ask animals.csv --jsonl --slip 0 --max-questions 1",
}


def signature(function):
    """Each parameter's name and kind, and its default if it has one."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # a class that takes its constructor from a built-in one
        return []
    return [[each.name, each.kind.name, *_default(each)] for each in parameters]


def _default(parameter):
    if parameter.default is parameter.empty:
        return []
    return [repr(parameter.default) if isinstance(parameter.default, PLAIN) else "..."]


def is_ours(value):
    return getattr(value, "__module__", "").startswith(("zbench", "zendo_core"))


def members(value):
    """The elements of a plain collection, or None for anything else."""
    if isinstance(value, Mapping):
        return list(value.values())
    return list(value) if type(value) in (list, tuple) else None


def attributes(values):
    """For each of our types, its attributes and methods, under the shortest path that gives one."""
    found = {}
    seen = set()
    waiting = deque(values.items())
    while waiting:
        path, value = waiting.popleft()
        if (elements := members(value)) is not None:
            waiting.extend((f"{path}.*", each) for each in elements[:20])
        elif is_ours(type(value)) and type(value) not in seen:
            seen.add(type(value))
            own = public_attributes(value)
            found[path] = {
                name: signature(each) if inspect.ismethod(each) else None
                for name, each in own.items()
            }
            waiting.extend((f"{path}.{name}", own[name]) for name in own if name not in INSIDES)
    return found


def public_attributes(value):
    foreign = {name for base in type(value).__mro__ if not is_ours(base) for name in dir(base)}
    own = {}
    for name in sorted(set(dir(value)) - foreign):
        with contextlib.suppress(ValueError):
            if not name.startswith("_"):
                own[name] = getattr(value, name)
    return own


def commands(command=main, name="zbench"):
    """Each command's flags and arguments."""
    context = click.Context(command)
    found = {name: {}}
    for position, each in enumerate(command.params):
        is_option = isinstance(each, click.Option)
        for flag in each.opts + each.secondary_opts if is_option else [f"argument {position}"]:
            found[name][flag] = {
                "is_switch": is_option and each.is_flag,
                "is_required": each.required,
                "default": each.default if isinstance(each.default, PLAIN) else None,
                "choices": list(getattr(each.type, "choices", ())),
            }
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            found |= commands(command.get_command(context, child), f"{name} {child}")
    return {name: _arguments_from_0(flags) for name, flags in found.items()}


def _arguments_from_0(flags):
    arguments = [flag for flag in flags if flag.startswith("argument")]
    renamed = {flag: f"argument {number}" for number, flag in enumerate(arguments)}
    return {renamed.get(flag, flag): each for flag, each in flags.items()}


def json_keys(command):
    """The paths of all keys that a command prints, in the folder of a tour."""
    result = CliRunner().invoke(main, command.split(), input='{"choose":[0]}\n')
    assert result.exit_code == 0, result.output
    return sorted({key for line in result.stdout.splitlines() for key in _keys(json.loads(line))})


def _keys(value, path=""):
    if isinstance(value, list):
        for each in value:
            yield from _keys(each, f"{path}.*")
    elif isinstance(value, dict):
        for key, each in value.items():
            is_data = not key.replace("_", "").isalnum() or not key.islower()  # such as a tier
            inner = f"{path}.{'*' if is_data else key}"
            yield inner
            yield from _keys(each, inner)


def surface(folder):
    values = tour(folder)
    with contextlib.chdir(folder):
        keys = {name: json_keys(command) for name, command in JSON_COMMANDS.items()}
    return {
        "signatures": {name: signature(pkgutil.resolve_name(name)) for name in PUBLIC},
        "attributes": attributes(values),
        "commands": commands(),
        "json": keys,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        parts = [
            f'"{part}": {{\n'
            + ",\n".join(f" {json.dumps(key)}: {json.dumps(each)}" for key, each in found.items())
            + "\n}"
            for part, found in surface(Path(folder)).items()
        ]
    print("{" + ",\n".join(parts) + "}")
