"""Kernels on any bits, at the edges of words and vectors, where no catalog would take them."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from zendo_core.kernels.bits import transpose
from zendo_core.kernels.layout import LANES, words_for
from zendo_core.kernels.spaces.splitting import evenest_split
from zendo_core.kernels.vectors import (
    empty_bit_sets,
    gather,
    interleave,
    load,
    occupied,
    prefetch,
    repeat,
    store,
    stream,
)
from zendo_core.labelling.circuits import bit_set_of, unpack

EDGES = [1, 2, 63, 64, 65, 1023, 1024, 1025, 2500]


def test_compiled_vectors_do_what_their_python_bodies_do():
    def work(words, places):
        a, b, five = load(words, 0), load(words, 3), repeat(np.uint64(5))
        results = empty_bit_sets(7, LANES)
        prefetch(words, 1 << 40)
        store(results[0], 0, (a & b) ^ (a << five))
        store(results[1], 0, (a | b) >> five)
        stream(results[2], 0, a ^ b)
        store(results[3], 0, repeat(occupied(b)))
        store(results[4], 0, gather(words, 2, places, 1))
        store(results[5], 0, interleave(a, b)[0])
        store(results[6], 0, interleave(a, b)[1])
        return results

    words = np.random.default_rng(0).integers(2**64, size=LANES + 3, dtype=np.uint64)
    words[[3, 5, LANES]] = 0
    places = np.arange(LANES + 1, dtype=np.uint32) * 5 % 17
    compiled = numba.njit(work)(words, places)
    assert np.array_equal(compiled, work(words, places))
    assert compiled[3, 0] == 0b1101_1111_1111_1010
    assert compiled.ctypes.data % 64 == 0


def test_a_vector_is_not_loaded_from_scattered_words():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda words: occupied(load(words, 0)))(np.ones(2 * LANES, np.uint64)[::2])


def test_kernels_give_the_same_as_plain_python_which_checks_their_bounds():
    script = """
import zendo_core as zendo
from zendo_core.catalogs import deduplication
from zendo_core.labelling.histories import Histories
deduplication._DRAWS = 1100  # a pool of two vectors
rules = [f"(>= (count x (= (color x) {c})) {n})" for c in ("RED", "BLUE", "GREEN") for n in (1, 2)]
classes, scenes = zendo.Catalog.from_rules(rules, "T5"), zendo.random_scenes("T5", 70)
history = list(zip(scenes, zendo.label(rules[0], scenes, "T5")))
print(*zendo.VersionSpace(classes).best_experiment(), zendo.mass(rules[1], "T6"))
print(zendo.VersionSpaces.of(classes, [history[:2], history]).alive)
print(classes.summaries(Histories.of([history], classes.world))[1])
"""
    compiled, plain = (
        subprocess.check_output(
            [sys.executable, "-W", "ignore", "-c", script],
            env=os.environ | {"NUMBA_DISABLE_JIT": flag},
        )
        for flag in "01"
    )
    assert plain == compiled != b""


@pytest.mark.parametrize("num_rules", EDGES)
@pytest.mark.parametrize("num_scenes", [1, 64, 65, 1025])
def test_transposing(num_rules, num_scenes):
    labels = np.random.default_rng(0).random((num_rules, num_scenes)) < 0.5
    rows = np.full((num_scenes, words_for(num_rules)), 7, np.uint64)
    transpose(bit_set_of(labels), rows)
    assert np.array_equal(rows, bit_set_of(labels.T))
    assert np.array_equal(unpack(rows, num_rules), labels.T)


@given(
    num_classes=st.integers(2, 12) | st.integers(13, 300),
    num_scenes=st.sampled_from(EDGES),
    density=st.sampled_from([0, 0.02, 0.5, 0.98, 1]),
    doublings=st.sampled_from([0.1, 3, 30]),
    seed=st.integers(0, 2**32),
)
def test_the_evenest_split_is_the_evenest(num_classes, num_scenes, density, doublings, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random((num_classes + 5, num_scenes)) < density
    classes = np.sort(rng.choice(len(labels), num_classes, replace=False))
    weights = np.round(1000 * 2 ** (doublings * rng.random(num_classes)))
    # Whole weights add up exactly, so a gap that is not the least is at least 1 more.
    sums = weights @ labels[classes]
    gaps = np.abs(2 * sums - weights.sum())
    scene, share = evenest_split(bit_set_of(labels), num_scenes, classes, weights)
    assert gaps[scene] == gaps.min()
    assert share == pytest.approx(sums[scene] / weights.sum(), abs=1e-14)
    assert not (labels[classes, scene] == labels[classes, :scene].T).all(axis=1).any()


def test_a_split_rules_out_a_class_however_little_it_weighs():
    """Eight true seeds can make one class 10 ** 36 times as probable as another."""
    labels = np.array([[False, True, True], [False, True, False]])
    assert evenest_split(bit_set_of(labels), 3, np.arange(2), np.array([1e36, 1.0]))[0] == 2
