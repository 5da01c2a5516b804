import functools

import pytest

from zbench import training
from zbench.players.zendo import grammar


@pytest.fixture
def short_rules(monkeypatch):
    """Hold a model's rules to a few nodes. The whole grammar takes a second to compile."""
    monkeypatch.setattr(grammar, "MAX_NODES", 8)
    monkeypatch.setattr(
        "zbench.players.mlx.backend.action_grammar",
        functools.cache(grammar.action_grammar.__wrapped__),
    )


@pytest.fixture
def item(cli):
    """The one item of the manifest one.json."""
    manifest = training.sample(1, tiers="T1", classes="all")
    manifest.save("one.json")
    return manifest.items[0]
