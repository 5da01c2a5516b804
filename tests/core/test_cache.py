import os
import subprocess
import sys
import time

import numpy as np
import pytest

from zendo_core import cache

CALL = """
import numpy
from zendo_core.kernels.bits import count_members
count = count_members(numpy.array([7, 2**63], numpy.uint64))
print(count, len(count_members.stats.cache_misses))
"""


def compiles(folder, warning=""):
    environment = {**os.environ, "ZBENCH_CACHE_DIR": str(folder)}
    result = subprocess.run(
        [sys.executable, "-c", CALL], env=environment, capture_output=True, text=True
    )
    assert result.stdout in ("4 0\n", "4 1\n"), result.stderr
    assert warning in result.stderr if warning else not result.stderr
    return result.stdout == "4 1\n"


def test_kernels_are_compiled_once_and_again_after_a_block_is_zeroed(tmp_path):
    assert compiles(tmp_path)
    (path,) = tmp_path.rglob("*.nbc")
    sound = path.read_bytes()
    path.write_bytes(sound[:256] + bytes(4096) + sound[256 + 4096 :])  # the machine code
    assert compiles(tmp_path)
    assert not compiles(tmp_path)


def test_no_writable_folder_is_needed(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache", "cannot write to the cache in")


def test_an_edit_of_any_source_or_shipped_game_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "cache.py"))
    folders = set()
    for name in ("kernels/bits.py", "scenes.py", "shipped/standard.toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
        folders |= {cache.folder_for.__wrapped__(package).name for package in ("", "kernels")}
    assert sorted(name.split("-")[0] for name in folders) == ["core"] * 3 + ["kernels"]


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
    ours = "core-" + "0" * 16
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
