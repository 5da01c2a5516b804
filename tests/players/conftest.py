import pytest

from zbench.running import loop


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(loop, "FIRST_WAIT", 0.001)
