"""The batched step, against one plain evaluation of each rule on each scene."""

import numpy as np
import pytest

from support import plain
from support.files import scene
from support.rules import WORLDS
from support.spaces import trace
from zendo_core import (
    Catalog,
    GameDefinition,
    Scene,
    VersionSpace,
    VersionSpaces,
    ZendoError,
    catalog,
    random_scenes,
)
from zendo_core.labelling.circuits import label_one
from zendo_core.labelling.scene_arrays import all_scenes, scene_array, scene_numbers

CARDS = GameDefinition.named("cards")
SMALL_WORLDS = [catalog("basic").world, *(world for world in CARDS.worlds if world.is_small)]


@pytest.mark.parametrize("world", WORLDS)
def test_steps_equal_the_plain_reference(world):
    classes = Catalog.from_rules([each.text for each in catalog(world)][::6], world)
    hidden = [0, 63, 64, len(classes) - 1]
    alive = [list(classes) for _ in hidden]
    spaces = told = VersionSpaces.start(classes, len(hidden))
    for turn in range(5):
        tried = random_scenes(world, len(hidden), turn)
        tried[turn % 4] = None
        spaces, labels = spaces.experiment(tried, hidden)
        told = told.observe(tried, labels)
        for game, shown in enumerate(tried):
            assert labels[game] == bool(shown and plain.holds(classes[hidden[game]].text, shown))
            if shown:
                alive[game] = [c for c in alive[game] if plain.holds(c.text, shown) == labels[game]]
            weights = [1 / (each.mass * (1 - each.mass)) for each in alive[game]]
            assert spaces[game].indexes.tolist() == [each.index for each in alive[game]]
            assert spaces.alive[game] == len(weights)
            assert spaces.p_ideal[game] == pytest.approx(max(weights) / sum(weights))
            assert told[game].indexes.tolist() == spaces[game].indexes.tolist()
    assert spaces.take([3, 3, 0]).alive.tolist() == [len(alive[k]) for k in (3, 3, 0)]


@pytest.mark.parametrize("world", WORLDS)
def test_a_trace_equals_each_prefix_weighed_alone(world):
    classes = catalog(world)
    histories = [
        [(each, plain.holds(classes[9].text, each)) for each in random_scenes(world, n, n)]
        for n in (0, 3, 0, 1, 7, 0)
    ]
    expected = [
        [list(VersionSpace(classes, history[: k + 1])._snapshot) for k in range(len(history))]
        for history in histories
    ]
    for threads in (1, 2):
        assert [
            each.tolist() for each in trace(classes, histories * 200, threads)
        ] == expected * 200


@pytest.mark.parametrize("world", SMALL_WORLDS)
def test_every_scene_is_numbered_by_its_place_in_the_list(world):
    scenes = all_scenes(world)
    assert np.array_equal(scene_numbers(scenes, world), np.arange(world.num_scenes))
    if not world.ordered:
        pieces = [row.tobytes().rstrip(b"\xff") for row in scenes]
        turned = scene_array([each[1:] + each[:1] for each in pieces])
        assert np.array_equal(scene_numbers(turned, world), np.arange(world.num_scenes))


@pytest.mark.parametrize("world", WORLDS)
def test_one_scene_is_labelled_as_the_plain_reference_does(world):
    classes = catalog(world)
    for rule in ["true", "false", *(each.text for each in list(classes)[::25])]:
        for each in random_scenes(world, 12, len(rule)):
            assert label_one(rule, each, classes.world) is plain.holds(rule, each)


def test_an_empty_batch_steps():
    spaces, labels = VersionSpaces.start(catalog("T5"), 0).experiment([], [])
    assert len(spaces) == len(labels) == 0


@pytest.mark.parametrize(
    ("scenes", "hidden", "message"),
    [
        ([scene("red")], [0, 0], "expected 2 scenes, one a game, not 1"),
        ([None, None], [0], "expected 2 hidden classes"),
        ([None, None], [0, 1765], "numbered 0 to 1764, not 1765"),
        ([None, None], [0, -1], "not -1"),
        ([None, None], [0, 0.5], "whole numbers"),
        ([None, b"\0"], [0, 0], "expected a Scene"),
        ([None, Scene([0] * 4)], [0, 0], "1 to 3 pieces"),
        ([None, Scene([72])], [0, 0], "numbered 0 to 71"),
    ],
)
def test_a_step_refuses_what_does_not_fit(scenes, hidden, message):
    with pytest.raises(ZendoError, match=message):
        VersionSpaces.start(catalog("basic"), 2).experiment(scenes, hidden)
