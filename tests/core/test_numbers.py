"""Rules and scenes of worlds with numbers and places."""

import json
import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.numeric import EVERY_OPERATOR, UNIVERSES, Universe, read, z3_equivalent_triples
from zendo_core import (
    GameDefinition,
    Rule,
    RuleError,
    Scene,
    SceneError,
    catalog,
    counterexample,
    equivalent,
    label,
    mass,
    random_scenes,
    witness,
)
from zendo_core.labelling.circuits import label_one

(TRIPLE,) = GameDefinition.named("triples").worlds
(PLAY,) = GameDefinition.named("eleusis").worlds
PLAIN_TRIPLES = Universe(
    {"value": {"from": -20, "to": 20}}, {"places": list("abc")}, operators=EVERY_OPERATOR
)


@pytest.mark.parametrize("name", UNIVERSES)
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_labels_masses_and_witnesses_are_those_of_plain_python(name, data):
    universe = UNIVERSES[name]
    world, rows = universe.world, universe.rows()
    first, second = data.draw(universe.formulas()), data.draw(universe.formulas())
    truths = [universe.holds(read(first), row) for row in rows]
    scenes = [world.vocabulary.scene(row) for row in rows]
    assert label(first, scenes, world) == truths
    assert label_one(first, scenes[-2], world) == truths[-2]
    assert Rule.parse(first, world).text == first
    assert Rule.parse(first, world).english
    chances = [Fraction(1, len(universe.sizes) * len(universe.pieces) ** len(row)) for row in rows]
    assert mass(first, world) == sum(np.compress(truths, chances))
    form = read(f"(iff {first} {second})")
    differing = [row for row in rows if not universe.holds(form, row)]
    for found in (witness(first, second, world), counterexample(first, second, world, 5)):
        assert tuple(found) in differing if differing else found is None


@settings(max_examples=settings().max_examples // 4)
@given(PLAIN_TRIPLES.formulas(depth=2), st.integers(0, 368))
def test_z3_gives_the_same_verdicts(rule, index):
    listed = catalog(TRIPLE)[index].text
    for other in (listed, f"(and {rule} {listed})", f"(or {rule} (= (* a b) 397))"):
        assert equivalent(rule, other, TRIPLE) == z3_equivalent_triples(read(rule), read(other))


@pytest.mark.parametrize("largest", [2**7, 2**15, 2**31, 2**63 - 1])
@pytest.mark.parametrize("slack", [0, 1])
def test_arithmetic_is_exact_at_the_edge_of_each_width(largest, slack):
    universe, edge = UNIVERSES["bare"], largest - slack - 3
    rows = universe.rows()
    scenes = list(map(universe.world.vocabulary.scene, rows))
    for term in (f"(- {edge} a)", f"(- a {edge})", f"(abs (- a {edge}))"):
        for rule in (f"(> {term} {edge})", f"(= (mod {term} 7) (abs b))", f"(odd {term})"):
            truths = [universe.holds(read(rule), row) for row in rows]
            assert label(rule, scenes, universe.world) == truths


@pytest.mark.parametrize(
    ("rule", "world", "error"),
    [
        (f"(< (+ a {2**63 - 20}) 0)", TRIPLE, "column 4: this term could overflow"),
        (f"(< {'(* a ' * 14}a{')' * 14} 0)", TRIPLE, "could overflow"),
        (f"(< a -{'9' * 5000})", TRIPLE, "expected a number from -9,223,372,036,854,775,807"),
        ("(= (mod a 0) 0)", TRIPLE, 'a numeral of 1 or more to divide by; found "0"'),
        ("(= (mod a b) 0)", TRIPLE, "a numeral of 1 or more"),
        ("(< a d)", TRIPLE, 'expected a, b or c; found "d"'),
        (
            "(left_of a b)",
            TRIPLE,
            "implies, iff, exists, forall, =, !=, <, <=, >, >=, even or odd;",
        ),
        ("(exists mod true)", TRIPLE, "a variable name that is no keyword"),
        ("(< card 3)", PLAY, "an integer, (rank ...), (count ...) or (distinct ...); found"),
        ("(even (+ (rank card) 1))", PLAY, "expected a number"),
        ("(iff true true)", "basic", "expected not, and, or, implies, exists,"),
        ("(< -1 (count x true))", "basic", "expected a number: 0 to 99"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_rule_is_told_what_this_game_has(rule, world, error):
    with pytest.raises(RuleError) as caught:
        Rule.parse(rule, world)
    assert error in str(caught.value)


@pytest.mark.parametrize(
    ("rule", "world", "nodes", "english"),
    [
        ("(and (< a b) (< b c))", TRIPLE, 3, "a is less than b and b is less than c"),
        ("(forall x (even x))", TRIPLE, 2, "every number is even"),
        ("(!= (mod (+ a b) 3) 0)", TRIPLE, 3, "a plus b is not a multiple of 3"),
        ("(> (* (- a 1) b) -2)", TRIPLE, 3, "(a minus 1) times b is greater than -2"),
        ("(= (count x (> x 0)) 2)", TRIPLE, 3, "exactly 2 numbers are greater than 0"),
        (
            "(iff (= (color card) RED) (<= (rank card) 7))",
            PLAY,
            3,
            "card is red exactly when the rank of card is at most 7",
        ),
    ],
)
def test_nodes_and_english(rule, world, nodes, english):
    assert (Rule.parse(rule, world).nodes, Rule.parse(rule, world).english) == (nodes, english)


def test_scenes_are_written_plainly_and_read_forgivingly():
    triple = Scene.parse("2, -4, 6", TRIPLE)
    assert triple.to_text() == triple.to_words() == "[2,-4,6]"
    assert Scene.parse(" [2 -4 +6] ", TRIPLE) == triple
    assert Scene.from_json([2.0, "-4", {"Value": 6}], TRIPLE) == triple
    cards = Scene.parse("HEARTS 7, 13 clubs", PLAY)
    assert cards.to_words() == '["7 hearts","13 clubs"]'
    assert cards.to_json()[0] == {"rank": 7, "suit": "HEARTS"}
    assert Scene.from_json(["7 hearts", {"suit": "clubs", "rank": "13"}], PLAY) == cards
    for scene in (triple, cards):
        assert json.loads(scene.to_text()) == scene.to_json()
        assert scene.vocabulary.from_compact_json(scene.to_text().encode()) == scene
        assert pickle.loads(pickle.dumps(scene)).vocabulary is scene.vocabulary


@pytest.mark.parametrize(
    ("pieces", "world", "error"),
    [
        ([1, 2, 21], TRIPLE, "piece 3: unknown value 21; expected a whole number from -20 to 20"),
        ([1, True, 2], TRIPLE, "piece 2: unknown value true"),
        ([1.5, [1], 2], TRIPLE, "piece 1: unknown value 1.5"),
        (["9" * 5000], TRIPLE, "piece 1: unknown value"),
        ([1, 2], TRIPLE, r"one piece for each place \(a, b, c\), not 2"),
        ([{"rank": True, "suit": "CLUBS"}], PLAY, "unknown rank true"),
        (["7 red", "7 clubs"], PLAY, 'unknown word "red"; expected a whole number from 1 to 13,'),
        (["7 8 clubs", "7 clubs"], PLAY, "piece 1 has two ranks"),
    ],
)
def test_a_bad_scene_gets_its_cause(pieces, world, error):
    with pytest.raises(SceneError, match=error):
        label("true", [Scene.from_json(pieces, world)], world)


def test_draws_follow_the_scene_law():
    assert set(map(len, random_scenes(TRIPLE, 50))) == {3}
    heap = UNIVERSES["heap"].world
    rule = "(forall x (> x 0))"  # of one, two and three pieces as 9 : 3 : 1
    sizes = Counter(len(counterexample(rule, "false", heap, seed)) for seed in range(1300))
    assert [sizes[1], sizes[2], sizes[3]] == pytest.approx([900, 300, 100], abs=50)


def test_a_catalogs_rows_are_its_rules_labels():
    classes, scenes = catalog(PLAY), random_scenes(PLAY, 9)
    flags = np.unpackbits(classes.rows(scenes).view(np.uint8), axis=1, bitorder="little")
    assert flags[:, : len(classes)].T.tolist() == [label(c.text, scenes, PLAY) for c in classes]
    assert not flags[:, len(classes) :].any()
