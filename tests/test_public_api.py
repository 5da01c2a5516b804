"""What version 0.1.0 offered still works, and every public value survives a worker pool."""

import copy
import inspect
import json
import multiprocessing
import pickle
import pkgutil

import numpy as np
import pytest

import zbench
import zendo_core as zendo
from support import DATA, surface
from support.api import PUBLIC
from support.tour import tour
from zbench import players, stats, training

RELEASED = json.loads((DATA / "surface-0.1.0.json").read_text())
CONNECTED = {"Backend", "MlxBackend", "ServerBackend"}
"""A protocol, and what holds a model or connections: these are no values."""
SAME_DEFAULTS = {("thinking_tokens", "None"), ("prior", "'language'")}
"""None stands for the released number wherever a model can think. The language's figures come
beside the catalog's."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tour")


@pytest.fixture(scope="module")
def values(folder):
    return tour(folder)


def breaks(old, new):
    """How a signature refuses, or reads otherwise, a call that the old one took."""
    positions = {name: position for position, (name, *_) in enumerate(new)}
    for position, (name, kind, *default) in enumerate(old):
        if name not in positions:
            yield f"{name} is gone"
            continue
        _, new_kind, *new_default = new[positions[name]]
        if kind != "KEYWORD_ONLY" and (positions[name], new_kind) != (position, kind):
            yield f"{name} has moved"
        if default and default != new_default and (name, *new_default) not in SAME_DEFAULTS:
            yield f"the default of {name} was {default}, and is {new_default}"
    known = {name for name, *_ in old}
    for name, kind, *default in new:
        if name not in known and not default and not kind.startswith("VAR"):
            yield f"{name} is new and required"


def reached(value, steps):
    """All values at the end of a path, in which * is any element."""
    if not steps:
        return [] if value is None else [value]
    step, *rest = steps
    following = surface.members(value) if step == "*" else [getattr(value, step)]
    return [end for each in following if each is not None for end in reached(each, rest)]


def test_the_check_of_signatures_notices_each_kind_of_break():
    old = surface.signature(lambda a, b=1, *, c=2: None)
    assert not list(breaks(old, surface.signature(lambda a, b=1, c=2, *, d=3: None)))
    for new in (
        lambda a, b=1: None,
        lambda a, c=2, b=1: None,
        lambda a, *, b=1, c=2: None,
        lambda a, b=5, *, c=2: None,
        lambda a, b=1, *, c=2, d: None,
    ):
        assert list(breaks(old, surface.signature(new)))


@pytest.mark.parametrize("name", RELEASED["signatures"])
def test_a_released_name_takes_the_same_calls(name):
    assert name in PUBLIC
    today = surface.signature(pkgutil.resolve_name(name))
    assert not list(breaks(RELEASED["signatures"][name], today))


@pytest.mark.parametrize("path", RELEASED["attributes"])
def test_a_released_value_keeps_its_attributes_and_methods(values, path):
    first, *steps = path.split(".")
    value = reached(values[first], steps)[0]
    released = RELEASED["attributes"][path]
    assert not [name for name in released if not hasattr(value, name)]
    for name, old in released.items():
        if old is not None:
            assert not list(breaks(old, surface.signature(getattr(value, name)))), name


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_released_command_keeps_its_flags(command):
    today = surface.commands()[command]
    released = RELEASED["commands"][command]
    for flag, old in released.items():
        new = today[flag]
        assert new["is_switch"] == old["is_switch"], flag
        assert new["is_required"] <= old["is_required"], flag
        assert old["default"] in (None, new["default"]) or flag == "--prior", flag
        assert not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]), flag
    assert not [flag for flag in today if flag not in released and today[flag]["is_required"]]


@pytest.mark.parametrize("name", RELEASED["json"])
def test_released_json_keeps_its_keys(values, folder, monkeypatch, name):
    monkeypatch.chdir(folder)
    assert (
        set(RELEASED["json"][name]) - set(surface.json_keys(surface.JSON_COMMANDS[name])) == set()
    )


@pytest.fixture(scope="module")
def all_values(values, folder):
    """With the kinds that came after version 0.1.0."""
    a, b = zbench.load(folder / "a.jsonl", folder / "b.jsonl")
    conversation = zbench.Conversation(zbench.manifest(game="cards").items[0], "chat")
    conversation.reply("I wonder.")
    return values | {
        "Conversation": conversation,
        "GameDefinition": zbench.load_game("cards"),
        "Language": zendo.language("basic", 3),
        "Guard": training.Guard(hold_out=["more"]),
        "ToolCall": players.ToolCall("submit", "{}"),
        "Design": stats.Design(10),
        "PilotItem": stats.PilotItem("", "a", [1], [0]),
        "Variances": stats.Variances.from_rates(0.5, 0.4, 0.1),
        "compare_many": zbench.compare_many([a, b], causes=False),
        "power": zbench.power(rate=0.5),
    }


def test_there_is_a_value_of_every_public_class(all_values):
    for name in PUBLIC:
        public = pkgutil.resolve_name(name)
        if inspect.isclass(public) and public.__name__ not in CONNECTED:
            assert type(all_values.get(public.__name__)) is public, name


def test_every_public_name_pickles():
    for public in map(pkgutil.resolve_name, PUBLIC):
        assert pickle.loads(pickle.dumps(public)) is public


def state(value, depth=3):
    """What a value shows of itself, as plain data."""
    if isinstance(value, np.ndarray):
        return value.shape, repr(value.ravel()[:99].tolist())
    if (elements := surface.members(value)) is not None:
        return [state(each, depth) for each in elements[:5]]
    if isinstance(value, surface.PLAIN):
        return value
    if not depth or not surface.is_ours(type(value)):
        return type(value)
    shown = {
        name: state(each, depth - 1) for name, each in surface.public_attributes(value).items()
    }
    return type(value), str(value) if isinstance(value, Exception) else "", shown


@pytest.mark.parametrize(
    "duplicate",
    [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy],
    ids=["pickle", "deepcopy"],
)
def test_every_public_value_is_the_same_after_a_copy(all_values, duplicate):
    for name, value in all_values.items():
        assert state(duplicate(value)) == state(value), name


def stop(error):
    raise error


def test_a_worker_pool_hands_back_errors_and_values(values):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        with pytest.raises(zbench.RunStopped, match=r"^stopped$") as caught:
            pool.apply_async(stop, [values["RunStopped"]]).get(20)
        space = pool.apply_async(copy.copy, [values["VersionSpace"]]).get(20)
    assert (caught.value.kind, caught.value.signal_number) == ("signal", 2)
    assert space.posterior(9) == values["VersionSpace"].posterior(9)
    assert space.catalog is zendo.catalog("basic")
