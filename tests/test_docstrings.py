"""Every public name is documented, with an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
import re

import pytest

import zbench
import zendo_core
from support.api import PUBLIC


def modules_with_examples():
    """By name. The examples that need a heavy extra are run by that extra's own tests."""
    for package in (zendo_core, zbench):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            source = module.module_finder.find_spec(module.name).loader.get_source(module.name)
            if ">>>" in source and not re.search("import torch|from inspect_ai", source):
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


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_its_arguments_result_and_example(name):
    module, _, attribute = name.rpartition(".")
    value = getattr(importlib.import_module(module), attribute)
    docstring = inspect.cleandoc(value.__doc__)
    assert ">>>" in docstring
    if inspect.isclass(value):
        if "__init__" in vars(value) and not getattr(value, "_is_protocol", False):
            assert not undocumented_arguments(value, docstring)
    else:
        assert not undocumented_arguments(value, docstring)
        returns_nothing = inspect.signature(value).return_annotation in (None, "None")
        assert returns_nothing or re.search(r"Returns:|Yields:", docstring)
