"""The hot loops must compile to vector instructions, on x86-64 and on Arm."""

import re

import numba
import pytest

from zendo_core import Catalog, VersionSpace, VersionSpaces, WideCatalog, catalog, random_scenes
from zendo_core.kernels import bits, pairs, posterior, running, splitting

VECTOR_LOGIC = re.compile(
    r"\bv?p?(?:and|andn|xor|or|ternlog)\w*\s.*%[xyz]mm|\b(?:and|eor|orr|bic)(?:\.16b|\s+v\d+\.16b)"
)
KERNELS = [
    running.fill_table, bits.transpose, posterior.narrow, splitting.evenest_split,
    pairs.hash_ands, pairs.confirm, pairs.narrow_pairs,
]  # fmt: skip


@pytest.fixture(scope="module", autouse=True)
def _every_kernel_has_run():
    few = Catalog.from_rules([each.text for each in catalog("basic")][:9], "basic")
    history = [(scene, True) for scene in random_scenes("basic", 1)]
    VersionSpace(few).best_experiment()
    VersionSpaces.of(few, [history])
    VersionSpace(WideCatalog(few), history)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.__name__)
def test_vector_instructions(kernel):
    # Code that came from the cache cannot be inspected.
    fresh = numba.njit(kernel.signatures[0], error_model="numpy")(kernel.py_func)
    lines = [
        line
        for line in fresh.inspect_asm(fresh.signatures[0]).splitlines()
        if VECTOR_LOGIC.search(line)
    ]
    # An XOR of a register with itself only clears it.
    assert any("xor" not in line or len(set(re.findall(r"mm\d+", line))) > 1 for line in lines)
