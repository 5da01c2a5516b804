"""The enumeration, held against published counts and against a plain enumerator."""

import random
import re

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from support import numeric, plain
from support.enumerator import Enumerator, NumericEnumerator
from support.games import small_world
from support.numeric import DERIVED, EVERY_OPERATOR, Universe
from support.rules import nodes, random_formula
from zendo_core import (
    GameDefinition,
    Rule,
    ZendoError,
    equivalent,
    label,
    language,
)
from zendo_core.definitions import STANDARD
from zendo_core.labelling.circuits import unpack
from zendo_core.languages import budget, search
from zendo_core.languages.pools import Pool

SIX_PIECES = {"color": ["RED", "BLUE"], "size": ["SMALL", "MEDIUM", "LARGE"]}


def negations(text):
    return len(re.findall(r"\((not|!=|implies) ", text))


@pytest.mark.parametrize(
    ("ordered", "counts"), [(False, [24, 92, 320, 1186, 9010]), (True, [24, 92, 320, 1280, 11239])]
)
def test_a_world_of_six_pieces_has_the_counts_of_a_separate_search(ordered, counts):
    found = language(small_world(SIX_PIECES, "size", 3, ordered), 6)
    assert found.exact
    assert list(found.counts.values()) == counts


def test_the_standard_worlds_have_the_counts_of_a_separate_search():
    assert language("basic", 5).counts == {2: 64, 3: 262, 4: 1674, 5: 12174}
    for name, least in ("relational", [70, 356, 2098, 16532]), ("counting", [70, 448, 2464, 20804]):
        found = language(name, 5)
        assert not found.exact
        assert (np.array(list(found.counts.values())) >= least).all()


@settings(max_examples=8)
@given(
    st.lists(st.integers(2, 3), min_size=1, max_size=2).filter(lambda sizes: sum(sizes) < 6),
    st.booleans(),
    st.integers(1, 3),
    st.booleans(),
    st.just(4),
)
@example([2], True, 4, True, 5)
@example([3], True, 2, False, 6)
@example([2], False, 7, False, 4)
@example([2, 2], False, 2, False, 5)
def test_a_plain_enumerator_finds_the_same_classes(sizes, has_larger, max_pieces, ordered, depth):
    attributes = {f"a{k}": [f"V{k}_{v}" for v in range(size)] for k, size in enumerate(sizes)}
    larger = "a0" if has_larger else None
    enumerator = Enumerator(attributes, larger, max_pieces, ordered)
    world = small_world(attributes, larger, max_pieces, ordered)
    scenes = [[world.vocabulary.objects[piece] for piece in each] for each in enumerator.scenes]
    ours = {}
    for each in language(world, depth):
        form = plain.read(each.text)
        labels = tuple(plain.value(form, scene, {}, attributes, larger) for scene in scenes)
        assert labels not in ours
        ours[labels] = each.rule.nodes, negations(each.text)
    assert ours == enumerator.classes(depth)
    assert list(ours.values()) == sorted(ours.values())
    assert language(world, depth).nodes.tolist() == [size for size, _ in ours.values()]


SIGNED = {"value": {"from": -2, "to": 1}}
CARDS = {"rank": {"from": 1, "to": 3}, "suit": ["CLUBS", "HEARTS", "SPADES"]}
PAIR = {"places": ["p", "q"]}
SMALL_GAMES = {
    "arithmetic": (Universe(SIGNED, PAIR, operators=EVERY_OPERATOR, constants=[-1, 3]), 3),
    "sums": (
        Universe(
            {"n": {"from": -9, "to": 9}}, {"places": ["p"]}, operators=["+", "-", "*"], constants=[]
        ),
        5,
    ),
    "heap": (Universe(SIGNED, {"max_pieces": 2}, operators=["mod", "-"], constants=[1, 2, 3]), 3),
    "cards": (Universe(CARDS, PAIR, operators=["iff"], constants=[1, 2, 3], derived=DERIVED), 3),
    "switches": (
        Universe(
            {"state": ["ON", "OFF"]}, {"places": list("abc"), "ordered": True}, operators=["iff"]
        ),
        4,
    ),
    "walked": (numeric.UNIVERSES["walked"], 5),
}


@pytest.mark.parametrize("name", SMALL_GAMES)
def test_a_plain_enumerator_finds_the_same_classes_with_numbers_and_places(name):
    universe, depth = SMALL_GAMES[name]
    enumerator = NumericEnumerator(universe)
    found = language(universe.world, depth)
    scenes = list(map(universe.world.vocabulary.scene, enumerator.scenes))
    ours = {
        tuple(label(text, scenes, universe.world)): (size, negations(text))
        for text, size in zip(map(found.text_of, range(len(found))), found.nodes, strict=True)
        if size == Rule.parse(text, universe.world).nodes
    }
    assert ours == enumerator.classes(depth)
    assert sum(found.counts.values()) == len(found) == len(ours)
    assert list(ours.values()) == sorted(ours.values())
    for copies in (1, 100):  # few scenes and many are evaluated in different ways
        rows = found.rows(scenes * copies)[-len(scenes) :]
        assert list(map(tuple, unpack(rows, len(found)).T.tolist())) == list(ours)


def test_the_shortest_rules_about_triples():
    found = language(GameDefinition.named("triples").worlds[0], 2)
    # Of one node: 6 parities, 18 comparisons of two places, and for each place 46 with a numeral.
    assert found.counts[1] == 6 + 18 + 3 * 46
    assert found.find("(= (- c b) (- 0 (- 0 a)))").rule.nodes == 2


def test_a_random_rule_is_found_at_no_greater_size():
    rng = random.Random(0)
    forms = (random_formula(rng, "basic", depth=3) for _ in range(3000))
    rules = {plain.write(form) for form in forms if 3 < nodes(form) <= 6}
    assert len(rules) > 300
    for rule in sorted(rules):
        if found := language("basic", 6).find(rule):
            assert found.rule.nodes <= Rule.parse(rule).nodes
            assert equivalent(found.text, rule, "basic")
        else:
            assert any(equivalent(rule, constant, "basic") for constant in ("true", "false")), rule


@pytest.mark.parametrize(
    "rule",
    [
        "(forall x0 (implies (= (color x0) RED) (= (shape x0) BLOCK)))",
        "(and (exists x0 (= (color x0) RED)) (exists x0 (= (shape x0) BLOCK)))",
        "(>= (count x0 (= (color x0) RED)) 2)",
        "(exists x0 (and (= (color x0) RED) (= (shape x0) BLOCK) (= (size x0) SMALL)))",
    ],
)
def test_a_plain_wording_is_the_one_that_is_kept(rule):
    assert language("basic", 5).find(rule).text == rule


def test_neither_threads_nor_batches_change_the_result(monkeypatch):
    pool = Pool(STANDARD.world_of("counting"))
    whole = search.search(pool, 4, threads=2)
    monkeypatch.setattr(search, "_CANDIDATES_AT_ONCE", 100)
    for name, array in search.search(pool, 4, threads=1).items():
        assert np.array_equal(array, whole[name])


def test_the_default_depth_fits_the_budget(monkeypatch):
    monkeypatch.delenv("ZBENCH_NODES")
    assert [budget.depth_of(world, None) for world in STANDARD.worlds] == [7, 7, 7]
    many_values = {f"a{k}": [f"V{k}_{v}" for v in range(15)] for k in range(2)}
    assert budget.depth_of(small_world(many_values, None, 3, True), None) < 7
    shipped = [GameDefinition.named(name).worlds[0] for name in ("triples", "eleusis")]
    assert [budget.depth_of(world, None) for world in shipped] == [4, 4]
    large = Universe({"n": {"from": 2000, "to": 2001}}, PAIR, operators=["*"]).world
    with pytest.raises(ZendoError, match="could have terms past 32 bits, which allows 2 nodes"):
        language(large, 3)
    estimate = budget.estimate(STANDARD.world_of("basic"), 6).classes
    assert 0.5 < estimate / len(language("basic", 6)) < 2
    monkeypatch.setenv("ZBENCH_NODES", "deep")
    with pytest.raises(ZendoError, match="ZBENCH_NODES is from 2"):
        language("basic")


@pytest.mark.parametrize(
    ("depth", "message"),
    [(9, r"about [\d,]+ classes .* allows 8 nodes"), (10**9, "at most 12"), (1, "at least 2")],
)
def test_a_depth_past_the_limit_is_refused(depth, message):
    with pytest.raises(ZendoError, match=message):
        language("basic", depth)


def test_the_table_of_a_language_adds_up_where_rules_have_one_node(cli):
    shown = cli("catalog", "--language", "--game", "eleusis", "--nodes", 2).stdout
    *sizes, total = [
        int(each.replace(",", "")) for each in re.findall(r" ([\d,]+) *$", shown, re.M)
    ]
    assert (sizes[0], sum(sizes)) == (126, total)
