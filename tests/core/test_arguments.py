"""What NumPy or a careless caller hands to the core gives the right value or a clear refusal."""

import dataclasses
import pickle

import numpy as np
import pytest

from support.files import BLUE, RED, scene
from support.spaces import trace
from zendo_core import (
    Catalog,
    Interventions,
    Item,
    Rule,
    RuleError,
    Scene,
    SceneError,
    VersionSpace,
    VersionSpaces,
    ZendoError,
    catalog,
    counterexample,
    mass,
    random_scenes,
)
from zendo_core.rules import tree

TWO = Catalog.from_rules([RED, BLUE], "basic")
SCENE = scene("red")
TAKERS_OF_A_LABEL = {
    "VersionSpace": lambda label: VersionSpace(TWO, [(SCENE, label)]).indexes,
    "observe": lambda label: VersionSpace(TWO).observe(SCENE, label).indexes,
    "summaries": lambda label: trace(TWO, [[(SCENE, label), (SCENE, True)]])[0],
    "of": lambda label: VersionSpaces.of(TWO, [[(SCENE, label)]])[0].indexes,
    "batched observe": lambda label: (
        VersionSpaces.start(TWO, 1).observe([SCENE], [label])[0].indexes
    ),
    "Item": lambda label: repr(Item("a", "T1", "a", RED, ((SCENE, label),))),
    "Interventions": lambda label: repr(Interventions(show_consistent=label)),
}


@pytest.mark.parametrize("call", TAKERS_OF_A_LABEL.values(), ids=TAKERS_OF_A_LABEL)
def test_a_label_is_true_or_false_in_any_type_and_nothing_else(call):
    assert not np.array_equal(call(True), call(False))
    for kind in (np.bool_, int, np.uint8, np.float32):
        assert np.array_equal(call(kind(True)), call(True))
        assert np.array_equal(call(kind(False)), call(False))
    for wrong in (-1, 2, 0.5, np.nan, "False", "", None):
        with pytest.raises(ZendoError, match="is True or False"):
            call(wrong)


@pytest.mark.parametrize("kind", [np.uint8, np.int32, np.int64, ">u2"])
def test_a_scene_is_made_of_an_array_s_numbers_and_not_its_memory(kind):
    assert Scene(np.array([5, 71], kind)) == bytes([5, 71])


@pytest.mark.parametrize("wrong", [3, "red", [256], [-1], np.array([1.5]), np.zeros((2, 2), int)])
def test_a_scene_is_made_of_nothing_else(wrong):
    with pytest.raises(SceneError, match="from 0 to 255"):
        Scene(wrong)


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: random_scenes("T5", 3, seed),
        lambda seed: counterexample(RED, BLUE, "T5", seed),
    ],
)
def test_a_seed_is_a_whole_number_of_any_type(draw):
    for kind in (np.uint8, np.int32, np.int64, np.uint64):
        assert draw(kind(200)) == draw(200) != draw(201)
    assert draw(np.uint64(2**64 - 1)) == draw(2**64 - 1)
    for wrong in (0.5, np.nan, "1", None):
        with pytest.raises(ZendoError, match="must be a whole number"):
            draw(wrong)


def test_bits_that_are_not_a_catalog_s_own_are_refused():
    stray = np.full_like(TWO.everything, 2**64 - 1)
    for bits in (catalog("basic").everything, stray, TWO.everything.astype(float), stray[:0]):
        with pytest.raises(ZendoError, match="these bits"):
            TWO.snapshot(bits)
        with pytest.raises(ZendoError, match="these bits"):
            VersionSpace(TWO, among=bits)


def test_changing_the_bits_that_a_catalog_gave_out_leaves_it_whole():
    TWO.everything[:] = TWO.rows([SCENE])[:] = 2**64 - 1
    assert (VersionSpace(TWO).alive, VersionSpace(TWO, [(SCENE, True)]).alive) == (2, 1)


def test_a_tree_past_the_parser_s_limits_is_right_or_refused():
    red = deep = nested = Rule.parse(RED).formula
    for _ in range(150):
        deep = tree.Connective("and", (red, deep))
    assert mass(Rule(deep), "basic") == mass(RED, "basic")
    for name in "abc":
        nested = dataclasses.replace(red, variable=name, body=nested)
    with pytest.raises(RuleError, match="at most 3"):
        mass(Rule(nested), "basic")


def test_catalogs_of_own_rules_and_their_spaces_pickle():
    space = VersionSpace(TWO, [(SCENE, True)])
    assert pickle.loads(pickle.dumps(space)).posterior() == space.posterior() != []


@pytest.mark.parametrize("world", ["basic", " t5", catalog("T6").world])
def test_a_scene_is_read_in_a_world_that_is_given_by_name(world):
    assert Scene.parse(str(SCENE), world) == Scene.from_json(SCENE.to_json(), world) == SCENE


@pytest.mark.parametrize("wrong", ["cards", "", 3])
def test_an_unknown_world_gets_one_error_everywhere(wrong):
    for call in (
        lambda: Scene.parse(str(SCENE), wrong),
        lambda: Scene.from_json(SCENE.to_json(), wrong),
        lambda: Rule.parse(RED, wrong),
        lambda: mass(RED, wrong),
    ):
        with pytest.raises(ZendoError, match=r"unknown world .* basic, .* from T1 to T6"):
            call()
