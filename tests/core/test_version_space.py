import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import plain
from support.files import RED, scene
from support.rules import WORLDS, scenes
from zendo_core import (
    Catalog,
    VersionSpace,
    VersionSpaces,
    catalog,
    label,
    random_scenes,
)
from zendo_core.labelling.circuits import unpack


def history_of(hidden, tried, world):
    return list(zip(tried, label(hidden, tried, world), strict=True))


@pytest.mark.parametrize("world", WORLDS)
@settings(max_examples=10)
@given(data=st.data())
def test_posterior_equals_the_plain_reference(world, data):
    classes = list(catalog(world))
    hidden = data.draw(st.sampled_from(classes))
    history = [
        (s, plain.holds(hidden.text, s)) for s in data.draw(st.lists(scenes(world), max_size=6))
    ]
    weights = {
        each.index: 1 / (each.mass * (1 - each.mass))
        for each in classes
        if all(plain.holds(each.text, s) == positive for s, positive in history)
    }
    space, top = VersionSpace(catalog(world), history), max(weights.values())
    leaders = [index for index, weight in weights.items() if weight >= top * (1 - 1e-9)]
    assert space.alive == len(weights)
    assert {c.rule_class.index: c.probability for c in space.posterior()} == pytest.approx(
        {index: weight / sum(weights.values()) for index, weight in weights.items()}
    )
    assert space.p_ideal == pytest.approx(top / sum(weights.values()))
    assert space.w0(hidden.text) == (hidden.index in leaders) / len(leaders)
    assert space.w0(classes[leaders[0]].text) == 1 / len(leaders)


@pytest.mark.parametrize("world", WORLDS)
@given(data=st.data())
def test_the_hidden_class_is_always_alive(world, data):
    hidden = catalog(world)[data.draw(st.integers(0, len(catalog(world)) - 1))].text
    history = history_of(hidden, data.draw(st.lists(scenes(world), max_size=30)), world)
    assert hidden in VersionSpace(catalog(world), history)


@pytest.mark.parametrize("world", WORLDS)
def test_best_experiment_equals_a_search_of_the_whole_pool(world):
    classes = catalog(world)
    for seed in range(40):
        history = history_of(
            classes[seed * 10].text, random_scenes(world, 2 + seed % 9, seed), world
        )
        space = VersionSpace(classes, history)
        weights = classes.weights[space.indexes] / classes.weights[space.indexes].sum()
        labels = unpack(classes.pool_table[space.indexes], len(classes.pool))
        gaps = np.abs(np.einsum("i,ij", weights, labels) - 0.5)
        best = space.best_experiment()
        assert best.scene == classes.pool_scene(np.flatnonzero(gaps <= gaps.min() + 1e-13)[0])
        assert best.bits == pytest.approx(space.information(best.scene))


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1024, 1025])
@pytest.mark.parametrize("threads", [1, 2])
def test_batches_equal_single_games(size, threads):
    classes = Catalog.from_rules([each.text for each in catalog("basic")][:size], "basic")
    histories = [
        history_of(classes[-1].text, random_scenes("basic", n, n), "basic") for n in range(8)
    ]
    batch = VersionSpaces.of(classes, histories * 1100, threads)
    singles = [VersionSpace(classes, history) for history in histories] * 1100
    assert batch.alive.tolist() == [single.alive for single in singles]
    assert batch.p_ideal.tolist() == pytest.approx([single.p_ideal for single in singles])
    assert batch[3].posterior() == singles[3].posterior()


def test_contradictory_evidence_leaves_nothing():
    space = VersionSpace(catalog("basic"), [(scene("red"), True)]).observe(scene("red"), False)
    assert (space.alive, space.p_ideal, space.posterior(), space.w0(RED)) == (0, 0, [], 0)
    assert space.best_experiment().bits == 0
