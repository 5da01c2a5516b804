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
from zendo_core.circuits import bit_set_of, unpack
from zendo_core.kernels.bits import pack

BASIC = catalog("basic")


def against_limit(race, kernel, words, seconds, footprint, on_two_threads=None):
    """Compare with NumPy's AND of two arrays that together are as large as the kernel's data."""
    a, b = np.ones((2, footprint // 16), np.uint64)
    plain_rate = len(a) / race.other(lambda: np.bitwise_and(a, b, out=a), 25)[1]
    race.row(
        "limits",
        kernel=kernel,
        words_a_second=f"{words / seconds / 1e9:.2f} billion",
        plain_AND=f"{plain_rate / 1e9:.2f} billion",
        share=f"{words / seconds / plain_rate:.0%}",
        gain_from_2_threads=f"{seconds / race.other(on_two_threads, 5)[1]:.2f}x"
        if on_two_threads
        else "-",
    )


def test_version_spaces(race):
    scenes, labels = workloads.histories(100_000, 18)
    signed = np.stack([~BASIC.pool_rows & BASIC.everything, BASIC.pool_rows])
    spaces, ours = race.ours(lambda: VersionSpaces.of_pool_scenes(BASIC, scenes, labels, threads=1))
    (alive, p_ideal), peer = race.other(
        lambda: peers.version_spaces(signed, BASIC.weights, scenes, labels), 5
    )
    assert np.array_equal(spaces.alive, alive)
    assert np.allclose(spaces.p_ideal, p_ideal, rtol=1e-12)
    race.versus(
        "version space and p_ideal of 100,000 histories of 18 scenes",
        ours,
        "packed NumPy",
        peer,
        12,
    )
    against_limit(
        race,
        "version spaces",
        scenes.size * len(BASIC.everything),
        ours,
        BASIC.pool_rows.nbytes,
        lambda: VersionSpaces.of_pool_scenes(BASIC, scenes, labels, threads=2),
    )


def test_best_experiment(race):
    spaces = workloads.spaces_of_about(240, 8)
    matrices = [
        unpack(BASIC.pool_table[space.indexes], len(BASIC.pool)).astype(np.float32)
        for space in spaces
    ]
    best, ours = race.ours(lambda: [space.best_experiment().scene for space in spaces], 25)
    numbers, peer = race.other(
        lambda: [
            peers.best_experiment(rows, BASIC.weights[space.indexes])
            for rows, space in zip(matrices, spaces, strict=True)
        ]
    )
    assert best == [BASIC.pool_scene(number) for number in numbers]
    race.versus(
        "the best of 67,524 experiments for 240 classes",
        ours / 8,
        "NumPy matrix product",
        peer / 8,
        20,
    )
    against_limit(
        race,
        "best experiment",
        BASIC.pool_table[:240].size,
        ours / 8,
        BASIC.pool_table[:240].nbytes,
    )


def test_truth_table(race):
    planes, booleans = pack(BASIC.pool, 3), peers.boolean_planes(BASIC.pool)
    forms = [plain.read(each.text) for each in BASIC]
    table, ours = race.ours(lambda: BASIC.table(planes), 25)
    expected, peer = race.other(lambda: peers.truth_table(forms, booleans))
    assert np.array_equal(table, bit_set_of(expected))
    race.versus("the basic catalog's truth table", ours, "NumPy booleans", peer, 30)
    gates = len(BASIC._circuit.program) * table.shape[1]
    against_limit(
        race, "truth table", gates, ours, table.nbytes, lambda: BASIC.table(planes, threads=2)
    )


@pytest.mark.parametrize("world", WORLDS)
def test_equivalence(race, world):
    forms = workloads.rule_pairs(world, 200)
    trees = [[Rule.parse(plain.write(form)).formula for form in pair] for pair in forms]

    def each_timed(decide, pairs):
        verdicts, times = [], []
        for a, b in pairs:
            verdict, seconds = race.other(lambda a=a, b=b: decide(a, b), 3)
            verdicts.append(verdict)
            times.append(seconds)
        return verdicts, statistics.median(times)

    # A new Rule has not been compiled yet.
    (verdicts, ours), _ = race.ours(
        lambda: each_timed(lambda a, b: equivalent(Rule(a), Rule(b), world), trees), 1
    )
    expected, peer = each_timed(lambda a, b: z3_equivalent(a, b, world), forms)
    assert verdicts == expected == [False, True] * 100
    race.versus(f"equivalence, median, {world} world", ours, "Z3", peer, 50)


def test_wide_catalog(race):
    wide, ours = race.ours(lambda: WideCatalog(BASIC, threads=2), 3)
    everything = bit_set_of(np.ones(len(BASIC.pool), bool))
    count, peer = race.other(lambda: peers.count_wide_classes(BASIC.pool_table, everything), 3)
    assert len(wide) == count == 2_211_091
    race.versus("the wide catalog, 2 threads", ours, "packed NumPy, 1 thread", peer, 10)
    words = (len(BASIC) ** 2 // 2 + 2 * (wide.num_candidates - count)) * BASIC.pool_table.shape[1]
    alone = race.other(lambda: WideCatalog(BASIC, threads=1), 3)[1]
    against_limit(
        race,
        "wide catalog",
        words,
        alone,
        BASIC.pool_table.nbytes,
        lambda: WideCatalog(BASIC, threads=2),
    )


def test_wide_update(race):
    space, scenes = VersionSpace(wide_catalog()), iter(random_scenes("basic", 2601))
    scene = next(scenes)
    bits = wide_catalog().everything
    _, ours = race.ours(lambda: [space.observe(next(scenes), True) is None for _ in range(100)], 25)
    _, peer = race.other(lambda: [bits.copy() is None for _ in range(100)], 25)
    assert space.observe(scene, True).alive + space.observe(scene, False).alive == space.alive
    race.versus(
        "one scene's update of the wide version space",
        ours / 100,
        "copying its bytes",
        peer / 100,
        0.5,
    )
    against_limit(race, "wide update", len(bits), ours / 100, 2 * bits.nbytes)
