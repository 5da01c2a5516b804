"""Games of any shape, held against the plain reference on every one of their scenes."""

import itertools
import math
import pickle
from fractions import Fraction

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from support import plain
from support.rules import random_formula
from zendo_core import (
    GameDefinition,
    Rule,
    RuleError,
    Scene,
    SceneError,
    VersionSpace,
    catalog,
    counterexample,
    equivalent,
    label,
    mass,
    random_scenes,
    witness,
)


class Universe:
    """A game of one world, and all its scenes spelled out."""

    def __init__(self, sizes, max_pieces, ordered, larger=None):
        self.attributes = {
            f"a{k}": [f"V{k}_{v}" for v in range(size)] for k, size in enumerate(sizes)
        }
        self.max_pieces, self.ordered, self.larger = max_pieces, ordered, larger
        self.pieces = [
            dict(zip(self.attributes, values, strict=True))
            for values in itertools.product(*self.attributes.values())
        ]

    def world(self, rules="(exists x0 {A:x0})"):
        table = {
            "version": 1,
            "name": "drawn",
            "larger": self.larger,
            "attributes": self.attributes,
            "worlds": {"w": {"max_pieces": self.max_pieces, "ordered": self.ordered}},
            "tiers": {"only": {"world": "w"}},
            "families": [{"name": "all", "tier": "only", "rule": rules}],
        }
        return GameDefinition.from_json(table).worlds[0]

    def law(self):
        """Every sequence of pieces, with its chance."""
        for size in range(1, self.max_pieces + 1):
            chance = Fraction(1, self.max_pieces * len(self.pieces) ** size)
            for scene in itertools.product(range(len(self.pieces)), repeat=size):
                yield scene, chance

    def holds(self, rule, scene):
        pieces = [self.pieces[number] for number in scene]
        return plain.value(plain.read(rule), pieces, {}, self.attributes, self.larger)

    def random_rule(self, rng, depth=3):
        like = "relational" if self.ordered else "basic"
        names = tuple(self.attributes)
        return plain.write(
            random_formula(rng, like, names, depth, (), self.attributes, self.larger)
        )


@st.composite
def universes(draw):
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=3))
    assume(1 < math.prod(sizes) <= 16)
    longest = min(7, int(math.log(300, math.prod(sizes))))
    larger = draw(st.sampled_from([None, *(f"a{k}" for k in range(len(sizes)))]))
    return Universe(sizes, draw(st.integers(1, longest)), draw(st.booleans()), larger)


@settings(max_examples=40)
@given(universes(), st.randoms(use_true_random=True))
def test_a_drawn_game_agrees_with_the_plain_reference(universe, rng):
    tests = [
        f"(exists x0 (= ({name} x0) {value}))"
        for name, values in universe.attributes.items()
        for value in values
    ]
    drawn = [universe.random_rule(rng) for _ in range(10)]
    world = universe.world(["(exists x0 {A:x0})", *drawn])
    law = list(universe.law())
    truth = {rule: tuple(universe.holds(rule, scene) for scene, _ in law) for rule in tests + drawn}
    masses = {
        rule: sum(p for (_, p), true in zip(law, own, strict=True) if true)
        for rule, own in truth.items()
    }

    firsts = {}
    for rule, labels in truth.items():
        if len(set(labels)) == 2:
            firsts.setdefault(labels, rule)
    classes = catalog(world)
    assert [each.text for each in classes] == list(firsts.values())
    assert [each.mass for each in classes] == [float(masses[rule]) for rule in firsts.values()]
    assert [mass(rule, world) for rule in drawn] == [masses[rule] for rule in drawn]
    assert len(classes.pool) == world.num_scenes

    for a, b in itertools.pairwise(drawn):
        differing = [s for (s, _), x, y in zip(law, truth[a], truth[b], strict=True) if x != y]
        assert equivalent(a, b, world) == (not differing)
        if differing:
            assert tuple(witness(a, b, world)) in differing
            assert len(witness(a, b, world)) == len(differing[0])
            assert tuple(counterexample(a, b, world, seed=1)) in differing

    hidden = rng.choice(list(firsts.values()))
    evidence = [(s, universe.holds(hidden, s)) for s in random_scenes(world, 3, rng.randrange(99))]
    alive = [r for r in firsts.values() if all(universe.holds(r, s) == y for s, y in evidence)]
    weights = [1 / (masses[rule] * (1 - masses[rule])) for rule in alive]
    space = VersionSpace(world, evidence)
    assert [classes[index].text for index in space.indexes] == alive
    assert space.p_ideal == pytest.approx(float(max(weights) / sum(weights)))


@pytest.mark.parametrize(
    "universe",
    [
        Universe([15, 17], 3, True, "a1"),
        Universe([32], 7, False, "a0"),
        Universe([2] * 7 + [1], 3, False),
        Universe([3, 4], 7, True, "a1"),
    ],
    ids=["255 pieces and 32 values", "32 values, 7 a scene", "8 attributes", "7 in a row"],
)
@settings(max_examples=15)
@given(rng=st.randoms(use_true_random=True))
def test_labels_at_the_limits(universe, rng):
    world, rule = universe.world(), universe.random_rule(rng)
    last = world.vocabulary.scene([len(universe.pieces) - 1] * universe.max_pieces)
    scenes = [last, *random_scenes(world, 20, rng.randrange(99))]
    assert label(rule, scenes, world) == [universe.holds(rule, scene) for scene in scenes]


def test_masses_at_the_limits():
    wide = Universe([15, 17], 3, True).world()
    some_last = sum(1 - Fraction(254, 255) ** size for size in (1, 2, 3)) / 3
    rule = "(exists x (and (= (a0 x) V0_14) (= (a1 x) V1_16)))"
    assert mass(rule, wide) == some_last
    assert witness(rule, "false", wide) == bytes([254])
    assert len(catalog(wide)) == 32

    long = Universe([32], 7, False).world()
    assert mass("(= (count x (= (a0 x) V0_31)) 7)", long) == Fraction(1, 7 * 32**7)
    assert counterexample("(= (count x (= (a0 x) V0_31)) 7)", "false", long) == bytes([31] * 7)
    assert mass("(> (count x true) 7)", long) == 0
    assert mass("(odd (count x true))", long) == Fraction(4, 7)


def test_words_follow_the_game():
    hand = GameDefinition.named("cards").world_of("hand")
    scene = Scene.parse("ace plain HEARTS, clubs jack striped", hand)
    rule = Rule.parse("(exists x (and (= (rank x) ace) (= hearts (suit x))))", hand)
    assert (str(scene), scene.pieces[1].suit) == ("hearts ace plain, clubs jack striped", "CLUBS")
    assert Scene.from_json(scene.to_json(), hand) == scene
    assert (rule.english, label(rule, [scene], hand)) == ("some piece is an ace and hearts", [True])
    for value in (scene, scene.pieces[0], rule, hand, hand.definition):
        copy = pickle.loads(pickle.dumps(value))
        assert (copy, type(copy)) == (value, type(value))
    with pytest.raises(RuleError, match="expected suit, rank, back, count or distinct"):
        Rule.parse("(exists x (= (color x) RED))", hand)
    with pytest.raises(SceneError, match="not those of the game cards"):
        label(rule, [Scene.parse("red block small flat")], hand)
    with pytest.raises(RuleError, match='found "larger"'):
        Rule.parse("(exists x (larger x x))", Universe([2], 2, False).world())


def test_no_novel_class_is_a_standard_one():
    for world in GameDefinition.named("novel").worlds:
        assert [each.text for each in catalog(world) if catalog(world.name).find(each.text)] == []
