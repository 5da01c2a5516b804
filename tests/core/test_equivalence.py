import itertools
import math
from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from support import plain
from support.rules import WORLDS, nodes, rewrite, rules, scenes
from support.smt import z3_equivalent
from zendo_core import counterexample, equivalent, label, mass, random_scenes, witness
from zendo_core.labelling import equivalence

every_world = pytest.mark.parametrize("world", WORLDS)


@every_world
@settings(max_examples=4 * settings().max_examples)
@given(data=st.data())
def test_kernel_equals_the_plain_reference(world, data):
    rule, tried = data.draw(rules(world)), data.draw(st.lists(scenes(world), max_size=4))
    tried += random_scenes(world, 8, len(rule))
    assert label(rule, tried, world) == [plain.holds(rule, scene) for scene in tried]


@pytest.mark.parametrize("count", [0, 1, 63, 64, 65, 6145, 20_000])
def test_word_and_block_edges(count):
    rule, tried = "(not (exists x (= (size x) SMALL)))", random_scenes("basic", count)
    assert label(rule, tried, "basic") == [plain.holds(rule, scene) for scene in tried]


def test_every_comparison_of_counts_and_numerals():
    numbers = [
        "0",
        "1",
        "3",
        "5",
        "6",
        "7",
        "99",
        "(count x false)",
        "(count x true)",
        "(distinct color)",
    ]
    tried = random_scenes("counting", 60)
    for op, a, b in itertools.product(plain.COMPARE, numbers, numbers):
        rule = f"({op} {a} {b})"
        assert label(rule, tried, "counting") == [plain.holds(rule, scene) for scene in tried], rule


@every_world
@given(data=st.data())
def test_rewrites_stay_equivalent(world, data):
    rule = data.draw(rules(world, 30))
    other = rewrite(data.draw(st.randoms(use_true_random=True)), plain.read(rule))
    assume(nodes(other) <= 96)
    assert equivalent(rule, plain.write(other), world)


@every_world
@given(data=st.data())
def test_verdicts_agree_with_z3_and_witnesses_separate(world, data):
    a, extra, more = (data.draw(rules(world, 25, depth=3)) for _ in range(3))
    b = f"(or {a} (and {extra} {more}))"  # often equivalent, and often only just not
    same = z3_equivalent(plain.read(a), plain.read(b), world)
    for scene in (witness(a, b, world), counterexample(a, b, world)):
        assert (scene is None) == same
        assert same or plain.holds(a, scene) != plain.holds(b, scene)


@every_world
@settings(max_examples=settings().max_examples // 4)
@given(data=st.data())
def test_mass_and_smallest_witness_on_a_whole_tiny_universe(world, data):
    rule = data.draw(rules(world, 12, attributes=("color",), depth=3))
    positive = [(scene, p) for scene, p in plain.law_by_color(world) if plain.holds(rule, scene)]
    assert mass(rule, world) == sum(p for _, p in positive)
    assert len(witness(rule, "false", world) or ()) == (len(positive[0][0]) if positive else 0)


@every_world
def test_a_walk_of_all_72_pieces_weighs_every_scene_once(world):
    alike = " ".join(f"(= ({attribute} x) ({attribute} y))" for attribute in plain.ATTRIBUTES)
    no_twins = f"(forall x (forall y (implies (and {alike}) (= x y))))"
    sizes = range(1, plain.MAX_PIECES[world] + 1)
    expected = sum(math.perm(72, n) / 72**n for n in sizes) / len(sizes)
    assert float(mass(no_twins, world)) == pytest.approx(expected, abs=1e-14)


def test_one_scene_in_twenty_million_is_found():
    last = (
        "(and (= (color x) YELLOW) (= (shape x) WEDGE) (= (size x) LARGE) (= (orientation x) FLAT))"
    )
    rule = (
        f"(and (= (count x {last}) 5) (= (distinct color) (distinct shape)) (= (distinct size) 1))"
    )
    assert (
        list(witness(rule, "false", "T6")) == list(counterexample(rule, "false", "T6")) == [71] * 5
    )


@every_world
@pytest.mark.parametrize("tries", [256, 0], ids=["sampled", "walked"])
def test_counterexamples_follow_the_scene_law(world, tries, monkeypatch):
    monkeypatch.setattr(equivalence, "_FEW_TRIES", tries)
    monkeypatch.setattr(equivalence, "_MANY_TRIES", tries)
    rule = "(>= (count x (= (color x) GREEN)) 2)"
    law = Counter()
    for scene, p in plain.law_by_color(world):
        if plain.holds(rule, scene):
            law[tuple(piece // 18 == 2 for piece in scene)] += p
    drawn = [counterexample(rule, "false", world, seed) for seed in range(4000)]
    patterns = Counter(tuple(piece // 18 == 2 for piece in scene) for scene in drawn)
    expected = [float(p / law.total()) * len(drawn) for p in law.values()]
    assert stats.chisquare([patterns[key] for key in law], expected).pvalue > 1e-3
    others = Counter(piece % 18 for scene in drawn for piece in scene)
    assert stats.chisquare([others[k] for k in range(18)]).pvalue > 1e-3


def test_draws_never_change():
    """Run files record them, and `--verify` draws them again."""
    rare = "(= (count x (and (= (color x) RED) (= (shape x) BLOCK) (= (size x) LARGE))) 4)"
    drawn = [
        counterexample(rule, "false", world, 7).hex()
        for rule in ("true", rare)
        for world in ("T5", "T6")
    ]
    assert drawn == ["2d391d04", "410243", "0b0b0b0b", "0b0b0b0b"]
