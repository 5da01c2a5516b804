"""NumPy's values give what Python's own give, and what is no such number is refused by name."""

import inspect
import itertools
import pkgutil

import msgspec
import numpy as np
import pytest

import zbench
from support import DATA
from support.api import PUBLIC
from zbench import asking, players, stats, training
from zendo_core import Submit, ZendoError

TABLE = DATA / "force16.csv"
NUMBERS = {"int", "float", "bool"}
_files = (f"{number}.jsonl" for number in itertools.count())


def run(**settings):
    path = next(_files)
    zbench.run("random", path, **{"arm": "a", "tiers": "T1", "first": 1} | settings)
    with open(path) as file:
        return file.read()


def saved_conversation(seed=0, **settings):
    conversation = zbench.Conversation(zbench.manifest().items[0], seed=seed)
    conversation.reply("I wonder.")
    zbench.save_run(path := next(_files), [conversation], arm="a", **settings)
    with open(path) as file:
        return file.read()


def environment(**settings):
    games = training.Environment(**settings)
    games.reset(training.sample(3, tiers="T1").items)
    return games


def rewards(spec):
    games = environment()
    games.step([Submit(game.item.rule) for game in games.games])
    return training.reward(spec)(games.games)


def server_settings(**settings):
    backend = players.ServerBackend("http://127.0.0.1:9/v1", "model", **settings)
    backend.close()
    return backend.settings


def saved_dialogue(choice=0, **settings):
    dialogue = asking.from_table("outage", **settings)
    dialogue.answer(choice)
    asking.save(dialogue, path := next(_files))
    with open(path) as file:
        return file.read()


CALLS = {
    "slip": (0.25, lambda value: saved_dialogue(slip=value)),
    "seed of a simulation": (
        2,
        lambda value: asking.simulate(asking.from_table("instruments"), 0.1, value),
    ),
    "seed": (2, lambda value: run(seed=value)),
    "first": (2, lambda value: zbench.score(zbench.load(TABLE, first=value))),
    "batch": (2, lambda value: run(batch=value)),
    "force": (2, lambda value: run(force=value)),
    "n": (2, lambda value: training.sample(value).hash),
    "repeats": (100, lambda value: zbench.power(rate=0.5, repeats=value)),
    "seed of a sample": (2, lambda value: training.sample(2, value).hash),
    "seed of a conversation": (2, lambda value: saved_conversation(value)),
    "seed of an environment": (2, lambda value: environment(seed=value).request(0).seed),
    "seed of a gym": (2, lambda value: training.ZendoEnv(training.sample(5)).reset(seed=value)),
    "confidence": (0.75, lambda value: zbench.score(zbench.load(TABLE), confidence=value)),
    "rate": (0.25, lambda value: zbench.power(rate=value)),
    "weight": (0.25, lambda value: rewards({"win": value})),
    "reward": (0.25, lambda value: rewards(lambda _: value)),
    "show_consistent": (True, lambda value: run(show_consistent=value)),
    "guided": (True, lambda value: server_settings(guided=value)),
}
ALIKE = {
    int: (np.uint8, np.int64, np.float64, np.array),
    float: (np.float32, np.array),
    bool: (np.bool_,),
}
REFUSED = {int: (2.5,), float: (), bool: (-1,)}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CALLS)
def test_a_number_of_any_type_gives_the_same(name):
    value, call = CALLS[name]
    expected = msgspec.json.encode(call(value))
    for kind in ALIKE[type(value)]:
        assert msgspec.json.encode(call(kind(value))) == expected, kind
    for wrong in (*REFUSED[type(value)], np.nan, "False", np.array([value, value])):
        with pytest.raises(ZendoError, match=f"{name.split()[0]} must be"):
            call(wrong)


def test_arrays_and_text_become_plain_wherever_they_are():
    assert run(arm=np.str_("b"), shard=np.array([1, 2]), tiers=np.array(["T1", "T2"])) == run(
        arm="b", shard=(1, 2), tiers=["T1", "T2"]
    )
    assert saved_conversation(player={"k": [np.int8(2)]}) == saved_conversation(player={"k": [2]})
    settings = server_settings(sampling={"top_k": np.int64(2)})
    assert b'"top_k":2' in msgspec.json.encode(settings)
    assert saved_dialogue(np.array(1)) == saved_dialogue(np.uint8([1])) == saved_dialogue(1)
    assert len(environment().fork(np.uint8(100), np.array([True, False, True])).games) == 200
    assert rewards(lambda _: np.True_) == [1, 1, 1]


def test_every_public_function_with_a_number_makes_its_arguments_plain():
    """The statistics and the core have checks of their own."""
    for name in PUBLIC:
        function = pkgutil.resolve_name(name)
        if inspect.isfunction(function) and not name.startswith(("zbench.stats", "zendo_core")):
            kinds = {getattr(each, "__name__", each) for each in function.__annotations__.values()}
            assert hasattr(function, "__wrapped__") or not kinds & NUMBERS, name


@pytest.mark.parametrize("kind", [np.uint8, np.bool_, np.float16, np.uint64])
def test_statistics_do_no_arithmetic_in_the_caller_s_type(kind):
    a, b = np.array([0, 1, 1, 0], kind), np.array([1, 0, 0, 1], kind)
    assert stats.paired_t(a, b) == stats.paired_t([0, 1, 1, 0], [1, 0, 0, 1])
    assert stats.paired_t(a, b).estimate == 0


def test_records_of_small_integers_do_not_wrap_around():
    def results(number):
        pooled = stats.Interval(number(100), (number(1), number(199)), number(50), number(99))
        variances = stats.Variances(number(200), number(200), number(200))
        design = stats.Design(number(200), number(2), number(2))
        widened = stats.replicated(pooled, [stats.mean([1, 2, 4])])
        return widened, stats.paired_power(variances, design, number(3)), design.size

    assert results(np.uint8) == results(int)
    with pytest.raises(ValueError, match="cluster has the value nan"):
        stats.Variances(np.nan, 0, 0)
