"""Each kernel beside its peer, beside the hardware's limit, and on two threads."""

import statistics

import numpy as np
import pytest

import peers
import workloads
from support import plain
from support.rules import WORLDS
from support.smt import z3_equivalent
from zendo_core import (
    Rule,
    VersionSpace,
    VersionSpaces,
    WideCatalog,
    catalog,
    equivalent,
    random_scenes,
    wide_catalog,
)
from zendo_core.circuits import bit_set_of, planes_of, unpack

BASIC = catalog("basic")


def plain_and(footprint):
    """NumPy's AND of two arrays that together are this large, and its number of words."""
    a, b = np.ones((2, footprint // 16), np.uint64)
    return lambda: np.bitwise_and(a, b, out=a), len(a)


def limit_row(race, kernel, rate, plain_rate, gain=None):
    race.row(
        "limits",
        kernel=kernel,
        words_a_second=f"{rate / 1e9:.2f} billion",
        plain_AND=f"{plain_rate / 1e9:.2f} billion",
        share=f"{rate / plain_rate:.0%}",
        gain_from_2_threads=f"{gain:.2f}x" if gain else "-",
    )


def test_version_spaces(race):
    scenes, labels = workloads.histories(100_000, 18)
    rows = BASIC.pool_rows[:, : -(-len(BASIC) // 64)]  # without the words that pad a vector
    signed = np.stack([~rows & BASIC.everything[: rows.shape[1]], rows])
    stream, words = plain_and(rows.nbytes)
    (spaces, ours), ((alive, p_ideal), peer), (_, two), (_, limit) = race.in_turns(
        lambda: VersionSpaces.of_pool_scenes(BASIC, scenes, labels, threads=1),
        lambda: peers.version_spaces(signed, BASIC.weights, scenes, labels),
        lambda: VersionSpaces.of_pool_scenes(BASIC, scenes, labels, threads=2),
        stream,
    )
    assert np.array_equal(spaces.alive, alive)
    assert np.allclose(spaces.p_ideal, p_ideal, rtol=1e-12)
    job = "version space and p_ideal of 100,000 histories of 18 scenes"
    race.versus(job, ours, "packed NumPy", peer, 12)
    limit_row(race, "version spaces", scenes.size * rows.shape[1] / ours, words / limit, ours / two)


def test_best_experiment(race):
    spaces, table = workloads.spaces_of_about(240, 8), BASIC.pool_table
    inputs = [
        (
            unpack(table[space.indexes], len(BASIC.pool)).astype(np.float32),
            BASIC.weights[space.indexes],
        )
        for space in spaces
    ]
    stream, words = plain_and(table[:240].nbytes)
    (best, ours), (numbers, peer), (_, limit) = race.in_turns(
        lambda: [space.best_experiment().scene for space in spaces],
        lambda: [peers.best_experiment(*each) for each in inputs],
        stream,
        rounds=25,
    )
    assert best == [BASIC.pool_scene(number) for number in numbers]
    job = "the best of 67,524 experiments for 240 classes"
    race.versus(job, ours / 8, "NumPy matrix product", peer / 8, 20)
    limit_row(race, "best experiment", 8 * table[:240].size / ours, words / limit)


def test_truth_table(race):
    planes, booleans = planes_of(BASIC.pool, BASIC.world), peers.boolean_planes(BASIC.pool)
    forms = [plain.read(each.text) for each in BASIC]
    stream, words = plain_and(BASIC.pool_table.nbytes)
    (table, ours), (expected, peer), (_, two), (_, limit) = race.in_turns(
        lambda: BASIC.table(planes),
        lambda: peers.truth_table(forms, booleans),
        lambda: BASIC.table(planes, threads=2),
        stream,
        rounds=25,
    )
    assert np.array_equal(table, bit_set_of(expected))
    race.versus("the basic catalog's truth table", ours, "NumPy booleans", peer, 30)
    gates = len(BASIC._circuit.program) * table.shape[1]
    limit_row(race, "truth table", gates / ours, words / limit, ours / two)


@pytest.mark.parametrize("world", WORLDS)
def test_equivalence(race, world):
    forms = workloads.rule_pairs(world, 200)
    trees = [[Rule.parse(plain.write(form)).formula for form in pair] for pair in forms]

    def in_turns(pair, form):
        # A new Rule has not been compiled yet.
        ours = race.other(lambda: equivalent(Rule(pair[0]), Rule(pair[1]), world), 3)
        return *ours, *race.other(lambda: z3_equivalent(*form, world), 3)

    results, _ = race.ours(lambda: list(map(in_turns, trees, forms)), 1)
    verdicts, our_times, expected, peer_times = zip(*results, strict=True)
    assert verdicts == expected == (False, True) * 100
    ours, peer = statistics.median(our_times), statistics.median(peer_times)
    race.versus(f"equivalence, median, {world} world", ours, "Z3", peer, 50)


def test_wide_catalog(race):
    table, everything = BASIC.pool_table, bit_set_of(np.ones(len(BASIC.pool), bool))
    stream, words = plain_and(table.nbytes)
    (wide, ours), (count, peer), (_, alone), (_, limit) = race.in_turns(
        lambda: WideCatalog(BASIC, threads=2),
        lambda: peers.count_wide_classes(table, everything),
        lambda: WideCatalog(BASIC, threads=1),
        stream,
        rounds=3,
    )
    assert len(wide) == count == 2_211_091
    race.versus("the wide catalog, 2 threads", ours, "packed NumPy, 1 thread", peer, 10)
    rows = len(BASIC) ** 2 // 2 + 2 * (wide.num_candidates - count)
    limit_row(race, "wide catalog", rows * table.shape[1] / alone, words / limit, alone / ours)


def test_wide_update(race):
    space, bits = VersionSpace(wide_catalog()), wide_catalog().everything
    scenes = iter(random_scenes("basic", 5200))
    stream, words = plain_and(2 * bits.nbytes)
    (_, ours), (_, peer), (_, limit) = race.in_turns(
        lambda: [space.observe(next(scenes), True) is None for _ in range(100)],
        lambda: [bits.copy() is None for _ in range(100)],
        stream,
        rounds=25,
    )
    scene = next(scenes)
    assert space.observe(scene, True).alive + space.observe(scene, False).alive == space.alive
    job = "one scene's update of the wide version space"
    race.versus(job, ours / 100, "copying its bytes", peer / 100, 0.5)
    limit_row(race, "wide update", 100 * len(bits) / ours, words / limit)
