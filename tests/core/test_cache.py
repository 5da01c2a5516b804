import os
import pickle
import subprocess
import sys
import time

import numpy as np
import pytest

from zendo_core import cache
from zendo_core.kernels import caching

CALL = """
import sys, numba, numpy
if sys.argv[1] == "public":
    numba.version_info = numba.version_info._replace(short=(9, 0))
from zendo_core.kernels.posterior import count_members
count = count_members(numpy.array([7, 2**63], numpy.uint64))
print(count, len(count_members.stats.cache_misses), repr(numba.config.CACHE_DIR))
"""
both_caches = pytest.mark.parametrize("kind", ["private", "public"])


def compiles(folder, kind, warning=""):
    environment = {**os.environ, "ZBENCH_CACHE_DIR": str(folder), "NUMBA_CACHE_DIR": ""}
    result = subprocess.run(
        [sys.executable, "-c", CALL, kind], env=environment, capture_output=True, text=True
    )
    assert result.stdout in ("4 0 ''\n", "4 1 ''\n"), result.stderr
    assert warning in result.stderr if warning else not result.stderr
    return result.stdout == "4 1 ''\n"


@both_caches
def test_kernels_are_compiled_once_and_again_after_a_block_is_zeroed(tmp_path, kind):
    assert compiles(tmp_path, kind)
    (path,) = tmp_path.rglob("*.nbc")
    assert bool(list(tmp_path.rglob("*.nbi"))) == (kind == "public")
    sound = path.read_bytes()
    path.write_bytes(sound[:256] + bytes(4096) + sound[256 + 4096 :])  # the machine code
    assert compiles(tmp_path, kind)
    assert not compiles(tmp_path, kind)


@both_caches
def test_no_writable_folder_is_needed(tmp_path, kind):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache", kind, "cannot write to the cache in")


def test_an_exit_seals_new_files_and_none_that_was_damaged_since_its_sealing(tmp_path):
    new, damaged = tmp_path / "new.nbc", tmp_path / "damaged.nbc"
    content = pickle.dumps(b"code" * 4096)
    new.write_bytes(content)
    cache.write_sealed(damaged, content)
    sound = damaged.read_bytes()
    damaged.write_bytes(sound[:256] + bytes(4096) + sound[256 + 4096 :])
    caching._seal_new_files(tmp_path)
    assert cache.read_sealed(new) == content
    assert cache.read_sealed(damaged) is None


@pytest.mark.parametrize("copies", [64, 20_000])
def test_no_damage_passes_the_seal(tmp_path, copies):
    path, content = tmp_path / "a.nbc", bytes(range(1, 256)) * copies
    assert cache.read_sealed(path) is None
    cache.write_sealed(path, content)
    assert cache.read_sealed(path) == content
    sound = path.read_bytes()
    swapped = [sound[k : 2 * k] + sound[:k] + sound[2 * k :] for k in (8, 8192)]
    for damaged in (b"", sound[:40], sound[:-1], content, bytes(4096) + sound[4096:], *swapped):
        path.write_bytes(damaged)
        assert cache.read_sealed(path) is None


def test_damaged_arrays_are_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder_for", lambda _: tmp_path)
    builds = []

    def build():
        builds.append(1)
        return {"a": np.arange(1000)}

    cache.cached_arrays("x", build)
    sound = (tmp_path / "x.arrays").read_bytes()
    for content in (sound, sound[:-30], sound[:500] + b"!" + sound[501:], b""):
        (tmp_path / "x.arrays").write_bytes(content)
        assert cache.cached_arrays("x", build)["a"].tolist() == list(range(1000))
    assert len(builds) == 4


def test_pruning_spares_what_is_in_use_and_what_is_not_ours(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 350)
    ours = "languages-" + "0" * 16
    hours_unused = {
        f"{ours}/tmp1/draft": 0,
        f"{ours}/read.arrays": 50,
        f"{ours}/newer.arrays": 3,
        "my-notes/old.txt": 99,
        f"{ours}/tmp2/draft": 2,
        f"{ours}/older.arrays": 4,
    }
    for name, hours in hours_unused.items():
        cache.write_sealed(tmp_path / name, bytes(36))
        os.utime(tmp_path / name, (time.time() - 3600 * hours,) * 2)
    assert cache.read_sealed(tmp_path / ours / "read.arrays")

    def left():
        cache.prune(tmp_path)
        return [name for name in hours_unused if (tmp_path / name).exists()]

    assert left() == list(hours_unused)[:4]
    monkeypatch.setattr(cache, "MOST_BYTES", 0)
    assert left() == [f"{ours}/tmp1/draft", f"{ours}/read.arrays", "my-notes/old.txt"]
