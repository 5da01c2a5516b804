import functools

import pytest

from zbench import training
from zendo_core import Interventions


@pytest.fixture
def short_games(monkeypatch, short_rules):
    """Give GRPO's games a small budget. An untrained model spends all of it on cut-off replies."""
    brief = functools.partial(Interventions, budget=6)
    monkeypatch.setattr("zbench.training.trainers.reinforcement.Interventions", brief)


@pytest.fixture
def item(cli):
    """The one item of the manifest one.json."""
    manifest = training.sample(1, tiers="T1", classes="all")
    manifest.save("one.json")
    return manifest.items[0]
