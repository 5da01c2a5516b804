"""Every public name is documented, an entry point in full, and every example runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

import zbench
import zendo_core
from support.api import PUBLIC

# Where a user starts: each function of zbench itself, and these.
ENTRY_POINTS = [
    *(name for name in PUBLIC if re.fullmatch(r"zbench\.[a-z_]+", name)),
    "zbench.Conversation",
    "zbench.asking.from_table",
    "zbench.players.MlxBackend",
    "zbench.players.ServerBackend",
    "zbench.training.Environment",
    "zbench.training.reward",
    "zendo_core.Game",
    "zendo_core.Rule",
    "zendo_core.Scene",
    "zendo_core.VersionSpace",
]


def modules_with_examples():
    """By name. The examples that need a heavy extra are run by that extra's own tests."""
    for package in (zendo_core, zbench):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            source = module.module_finder.find_spec(module.name).loader.get_source(module.name)
            if ">>>" in source and not re.search("import datasets|from inspect_ai", source):
                yield module.name


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    result = doctest.testmod(importlib.import_module(name), optionflags=flags)
    assert result.attempted
    assert not result.failed


def undocumented_arguments(function, docstring):
    names = inspect.signature(function).parameters
    arguments = {name for name in names if not name.startswith("_")} - {"self", "cls"}
    described = " ".join(re.findall(r"(?m)^ +([*\w, ]+):", docstring))
    return sorted(arguments - set(re.findall(r"\w+", described)))


def test_every_public_name_says_what_it_is():
    assert [name for name in PUBLIC if not pkgutil.resolve_name(name).__doc__] == []


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_an_entry_point_has_its_arguments_result_and_example(name):
    value = pkgutil.resolve_name(name)
    docstring = inspect.cleandoc(value.__doc__)
    assert ">>>" in docstring
    if inspect.isclass(value):
        if "__init__" in vars(value) and not getattr(value, "_is_protocol", False):
            assert not undocumented_arguments(value, docstring)
    else:
        assert not undocumented_arguments(value, docstring)
        returns_nothing = inspect.signature(value).return_annotation in (None, "None")
        assert returns_nothing or re.search(r"Returns:|Yields:", docstring)
