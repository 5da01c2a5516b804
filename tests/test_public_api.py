"""Every public value survives a worker pool."""

import copy
import inspect
import multiprocessing
import pickle
import pkgutil

import numpy as np
import pytest

import zbench
import zendo_core as zendo
from support import surface
from support.api import PUBLIC
from support.tour import tour
from zbench import players, stats, training

CONNECTED = {"Backend", "MlxBackend", "ServerBackend"}
"""A protocol, and what holds a model or connections: these are no values."""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tour")


@pytest.fixture(scope="module")
def values(folder):
    return tour(folder)


@pytest.fixture(scope="module")
def all_values(values, folder):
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
