"""Each kernel beside its peer."""

import statistics

import numpy as np
import pytest

import peers
import workloads
from support import numeric, plain
from support.rules import WORLDS
from support.smt import z3_equivalent
from zendo_core import (
    GameDefinition,
    Rule,
    VersionSpace,
    VersionSpaces,
    cache,
    catalog,
    equivalent,
)
from zendo_core.labelling.circuits import unpack
from zendo_core.labelling.histories import Histories
from zendo_core.labelling.scene_arrays import planes_of
from zendo_core.labelling.truth_tables import truth_table

BASIC = catalog("basic")
ROW_WORDS = -(-len(BASIC) // 64)
"""The words of a row that hold classes. Peers are spared those that only pad a vector."""

Z3_PATIENCE = 3
"""The seconds after which Z3 gives up on the hardest pair."""


@pytest.fixture(scope="module")
def signed_rows():
    rows = BASIC.pool_rows[:, :ROW_WORDS]
    return np.stack([~rows & BASIC.everything[:ROW_WORDS], rows])


@pytest.fixture(scope="module")
def places():
    """Each scene of the pool, in order, with its place there."""
    return {BASIC.pool_scene(number): number for number in range(len(BASIC.pool))}


def listed(numbers, labels):
    """Games whose scenes are given as rows of places in the pool, as lists of labelled scenes."""
    return [
        list(zip(map(BASIC.pool_scene, own), shown, strict=True))
        for own, shown in zip(numbers.tolist(), labels.tolist(), strict=True)
    ]


def test_version_spaces_step_by_step(race, signed_rows, places):
    """The training environment makes this call at each step."""
    numbers, labels, hidden = workloads.histories(1024, 18)
    seeded = VersionSpaces.of(BASIC, listed(numbers[:, :2], labels[:, :2]))
    bits = seeded._spaces[:, :ROW_WORDS].copy()
    pool = list(places)
    turns = [[pool[number] for number in turn] for turn in numbers[:, 2:].T]

    def play():
        spaces = seeded
        for scenes in turns:
            spaces, _ = spaces.experiment(scenes, hidden)
        return spaces

    def play_in_numpy():
        own = [peers.pool_numbers(places, each) for each in turns]
        return peers.step_games(signed_rows, BASIC.weights, bits, own, hidden)

    (spaces, ours), ((alive, p_ideal), peer) = race.in_turns(play, play_in_numpy)
    assert np.array_equal(spaces.alive, alive)
    assert np.allclose(spaces.p_ideal, p_ideal, rtol=1e-12)
    job = "the catalog's rules alive: one step of 1,024 games"
    race.versus(job, ours / len(turns), "packed NumPy", peer / len(turns), 1)


def test_version_spaces_of_listed_histories(race, signed_rows, places):
    numbers, labels, _ = workloads.histories(10_000, 18)
    histories = listed(numbers, labels)
    (spaces, ours), ((alive, p_ideal), peer) = race.in_turns(
        lambda: VersionSpaces.of(BASIC, histories, threads=1),
        lambda: peers.version_spaces(
            signed_rows, BASIC.weights, *peers.numbered(places, histories)
        ),
        rounds=3,
    )
    assert np.array_equal(spaces.alive, alive)
    assert np.allclose(spaces.p_ideal, p_ideal, rtol=1e-12)
    job = "the same for 10,000 histories of 18 scenes"
    race.versus(job, ours, "packed NumPy", peer, 1)


def test_best_experiment(race):
    spaces, table = workloads.spaces_of_about(240, 8), BASIC.pool_table
    alive_rows = [unpack(table[space.indexes], len(BASIC.pool)).astype("f4") for space in spaces]
    weights = [BASIC.weights[space.indexes] for space in spaces]
    packed = [table[space.indexes].view(np.uint8) for space in spaces]
    sizes = [len(BASIC.pool)] * len(spaces)
    (best, ours), *products = race.in_turns(
        lambda: [space.best_experiment().scene for space in spaces],
        lambda: list(map(peers.best_experiment, alive_rows, weights)),
        lambda: list(map(peers.best_packed_experiment, packed, sizes, weights)),
        rounds=15,
    )
    for numbers, _ in products:
        assert best == [BASIC.pool_scene(number) for number in numbers]
    peer = min(seconds for _, seconds in products)
    job = "the best of 67,524 experiments for 240 classes"
    race.versus(job, ours / 8, "NumPy matrix product", peer / 8, 20)


def test_greedy_game(race):
    scenes, labels, hidden = workloads.histories(16, 2)
    seeded = VersionSpaces.of(BASIC, listed(scenes, labels))
    shared = BASIC.pool_table, len(BASIC.pool), BASIC.weights
    starts = [(seeded[game].indexes, index) for game, index in enumerate(hidden)]

    seeds = Histories(BASIC.pool[scenes.ravel()], labels.ravel(), np.arange(17) * 2)
    rules = [BASIC[index].text for index in hidden]

    def play():
        return BASIC.ideal_paths(seeds, rules, threads=1)

    (paths, ours), (tried, peer) = race.in_turns(
        play, lambda: [peers.greedy_game(*shared, *start) for start in starts], rounds=3
    )
    for game, numbers in enumerate(tried):
        assert np.array_equal(paths.experiments.take([game]).scenes, BASIC.pool[numbers])
    race.versus("a whole greedy game", ours / 16, "NumPy matrix products", peer / 16)


def test_truth_table(race):
    planes, peer_planes = planes_of(BASIC.pool, BASIC.world), peers.packed_planes(BASIC.pool)
    forms = [plain.read(each.text) for each in BASIC]
    (table, ours), (expected, peer) = race.in_turns(
        lambda: BASIC._circuit.table(planes),
        lambda: peers.truth_table(forms, peer_planes),
        rounds=15,
    )
    assert np.array_equal(table, expected)
    race.versus("the basic catalog's truth table", ours, "packed NumPy", peer, 12)


def race_z3(race, forms, world, rounds):
    """Our verdicts, which must be Z3's, and each pair's time for us and for Z3."""
    trees = [[Rule.parse(plain.write(form)).formula for form in pair] for pair in forms]

    def decide(pair):
        return equivalent(Rule(pair[0]), Rule(pair[1]), world)  # a new Rule is not yet compiled

    def in_turns(pair, form):
        verdict, ours = race.other(lambda: decide(pair), rounds)
        expected, peer = race.other(lambda: z3_equivalent(*form, world), rounds)
        assert verdict == expected
        return verdict, ours, peer

    race.ours(lambda: list(map(decide, trees)), rounds=2)
    return zip(*map(in_turns, trees, forms), strict=True)


def equivalence_row(race, rules, world, our_times, peer_times):
    ratios = np.divide(peer_times, our_times)
    race.row(
        "equivalence",
        rules=rules,
        world=world,
        zbench_median=race.duration(statistics.median(our_times)),
        Z3_median=race.duration(statistics.median(peer_times)),
        zbench_slowest=race.duration(max(our_times)),
        Z3_slowest=race.duration(max(peer_times)),
        pairs_lost=f"{(ratios < 1).sum()} of {len(ratios)}",
        worst_ratio=f"{ratios.min():.2g}x",
    )


@pytest.mark.parametrize("world", WORLDS)
def test_equivalence_of_catalog_rules(race, world):
    verdicts, our_times, peer_times = race_z3(race, workloads.rule_pairs(world, 60), world, 2)
    assert verdicts == (False, True) * 30
    if world == "basic":
        ours, peer = statistics.median(our_times), statistics.median(peer_times)
        race.versus("equivalence of catalog rules, basic world", ours, "Z3", peer, 50)
    equivalence_row(race, "catalog", world, our_times, peer_times)


@pytest.mark.parametrize("world", WORLDS)
def test_equivalence_of_deep_rules(race, world):
    verdicts, our_times, peer_times = race_z3(race, workloads.deep_pairs(world, 12), world, 1)
    assert all(verdicts)
    equivalence_row(race, "deep random", world, our_times, peer_times)


def test_equivalence_of_rules_about_triples(race):
    """Half the pairs are neighbours in the catalog, and half a rule and another wording of it."""
    (world,) = GameDefinition.named("triples").worlds
    texts = [each.text for each in catalog(world)]
    pairs = [(texts[k], texts[k + 1]) for k in range(0, len(texts) - 1, 12)]
    pairs += [(rule, workloads.with_sides_swapped(rule)) for rule in texts[6::12]]
    trees = [[Rule.parse(rule, world).formula for rule in pair] for pair in pairs]

    def decide(pair):
        truth_table.cache_clear()
        return equivalent(*(Rule(each, world.vocabulary, world.places) for each in pair), world)

    def in_turns(pair, texts):
        forms = list(map(numeric.read, texts))
        verdict, ours = race.other(lambda: decide(pair), 3)
        expected, peer = race.other(lambda: numeric.z3_equivalent_triples(*forms), 3)
        repeated, again = race.other(lambda: equivalent(*texts, world), 3)
        assert verdict == repeated == expected
        return verdict, ours, again, peer

    race.ours(lambda: list(map(decide, trees)), rounds=2)
    verdicts, *times = zip(*map(in_turns, trees, pairs), strict=True)
    assert verdicts == (False,) * 31 + (True,) * 31
    new, known, peer = map(statistics.median, times)
    for rules, ours in (("new rules", new), ("rules seen before", known)):
        race.versus(f"equivalence in `triples`, {rules}", ours, "Z3 on bounded integers", peer, 20)


@pytest.mark.parametrize("world", WORLDS)
def test_equivalence_of_the_hardest_pair(race, world):
    rules = workloads.hardest_pair()
    assert [Rule.parse(rule).nodes for rule in rules] == [96, 96]
    forms = list(map(plain.read, rules))
    patience = Z3_PATIENCE if race.timed else 1
    verdict, ours = race.ours(lambda: equivalent(*rules, world), rounds=1)
    expected, peer = race.other(lambda: z3_equivalent(*forms, world, patience), rounds=1)
    assert verdict
    assert expected is not False
    race.row(
        "hardest pair",
        world=world,
        zbench=race.duration(ours),
        Z3=race.duration(peer) if expected else f"no answer in {race.duration(peer)}",
    )


def test_a_new_game_is_ready(race, tmp_path, monkeypatch):
    """From its definition to the best first experiment in each world, with kernels compiled."""
    VersionSpace("T6").best_experiment()
    monkeypatch.setattr(cache, "folder_for", lambda _: tmp_path)

    def make_ready():
        spaces = [VersionSpace(world) for world in workloads.new_game().worlds]
        assert all(space.best_experiment().bits > 0 for space in spaces)
        return sum(space.alive for space in spaces)

    classes, seconds = race.ours(make_ready, rounds=1)
    assert classes > 2000
    assert len(list(tmp_path.glob("*.arrays"))) == 3
    job = f"building the catalogs of a new game, {classes:,} classes in three worlds"
    race.resource(job, seconds, None, 5)
