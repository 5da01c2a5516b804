import pytest

import zbench
from support.files import turns_of
from zbench.formats import writer
from zbench.players import retrying


@pytest.fixture(autouse=True)
def _short_waits_and_a_small_spare_file(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(writer, "_SPARE_BYTES", 1 << 16)


@pytest.fixture(scope="session")
def greedy_turns(tmp_path_factory):
    """What greedy plays in the first dev game of each tier."""
    path = tmp_path_factory.mktemp("greedy") / "greedy.jsonl"
    zbench.run("greedy", path, first=1)
    return turns_of(path)
