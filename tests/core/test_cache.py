import os
import subprocess
import sys

import numpy as np

from zendo_core import cache

CALL = """
import logging, numpy
logging.basicConfig(level=logging.INFO)
from zendo_core.kernels.posterior import count_members
print(count_members(numpy.array([7, 2**63], numpy.uint64)))
"""


def compiles(folder):
    environment = {**os.environ, "ZBENCH_CACHE_DIR": str(folder)}
    result = subprocess.run(
        [sys.executable, "-c", CALL], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "4\n", result.stderr
    return "Compiling kernels" in result.stderr


def test_kernels_are_compiled_once_and_again_after_damage(tmp_path):
    assert compiles(tmp_path)
    assert not compiles(tmp_path)
    for pattern in ("*.nbc", "*.nbi"):
        for path in tmp_path.rglob(pattern):
            path.write_bytes(path.read_bytes()[:40])
        assert compiles(tmp_path)
    assert not compiles(tmp_path)


def test_no_writable_folder_is_needed(tmp_path):
    (tmp_path / "file").touch()
    assert compiles(tmp_path / "file" / "cache")


def test_damaged_arrays_are_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "folder_for", lambda _: tmp_path)
    builds = []

    def build():
        builds.append(1)
        return {"a": np.arange(1000)}

    cache.cached_arrays("x", build)
    sound = (tmp_path / "x.npz").read_bytes()
    for content in (sound, sound[:-30], sound[:500] + b"!" + sound[501:], b""):
        (tmp_path / "x.npz").write_bytes(content)
        assert cache.cached_arrays("x", build)["a"].tolist() == list(range(1000))
    assert len(builds) == 4
