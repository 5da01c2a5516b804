import pytest

from zbench.formats import writer
from zbench.players import retrying


@pytest.fixture(autouse=True)
def _short_waits_and_a_small_spare_file(monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(writer, "_SPARE_BYTES", 1 << 16)
