"""The hot loops must compile to vector instructions, on x86-64 and on Arm."""

import re

import numba
import numpy as np
import pytest

import zendo_core as zendo
from zendo_core.kernels import bits
from zendo_core.kernels.gates import labelling, scanning
from zendo_core.kernels.spaces import posterior, splitting

# Packed-integer AND and OR. Scalar code uses the floating-point forms, and XOR to clear a register.
VECTOR_LOGIC = re.compile(
    r"\bv?p(and|andn|or|ternlog)[dq]?\s|\b(and|bic|orr)(\.16b\s|\s+v\d+\.16b)"
)
KERNELS = [
    labelling.fill_table, bits.transpose, scanning.scan, posterior.narrow, splitting.evenest_split,
]  # fmt: skip


@pytest.fixture(scope="module", autouse=True)
def _every_kernel_has_run():
    few = zendo.Catalog.from_rules([each.text for each in zendo.catalog("basic")][:9], "basic")
    history = [(scene, True) for scene in zendo.random_scenes("basic", 1)]
    zendo.VersionSpace(few).best_experiment()
    zendo.VersionSpaces.of(few, [history])


def is_vectorised(function, signature):
    # Code that came from the cache cannot be inspected.
    fresh = numba.njit(signature, error_model="numpy")(function)
    return bool(VECTOR_LOGIC.search(fresh.inspect_asm(fresh.signatures[0])))


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_vector_instructions(kernel):
    assert is_vectorised(kernel.py_func, kernel.signatures[0])


def test_scalar_code_does_not_pass():
    def chained(words):
        for k in range(1, len(words)):
            words[k] &= words[k - 1] * words[k - 1]
        return abs(words[0] - 0.5)

    assert not is_vectorised(chained, (numba.typeof(np.ones(1, np.uint64)),))
