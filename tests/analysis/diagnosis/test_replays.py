import numpy as np
import pytest

import zbench
from zbench.analysis.diagnosis import replays
from zbench.analysis.diagnosis.causes import replay
from zbench.analysis.diagnosis.columns import measure
from zendo_core import Catalog, Experiment, Game, Submit, catalog
from zendo_core.scene_arrays import scene_from


@pytest.fixture
def table(runs):
    return zbench.load(runs["forgetful"], tiers="T2,T3", first=20)[0].played


def test_a_space_without_the_hidden_rules_gives_finite_measures_and_no_win(table):
    space = Catalog.from_rules(
        [each.text for each in catalog("basic") if each.tier == "T1"][:9], "basic"
    )
    columns = measure(table, lambda world: space)
    assert all(np.isfinite(column).all() for part in columns for column in part)
    is_empty = columns.games.alive_end == 0
    assert is_empty.any()
    assert not columns.games.p_end[is_empty].any()
    assert not columns.games.w0.any()
    assert not replays.read_beside(table, space, None).wins(len(table)).any()


def test_a_replay_alone_keeps_the_guesses_and_counterexamples_of_a_real_game(table):
    chooser = replay(table).chooser
    assert len(chooser.game) > len(table)
    games = [Game(item) for item in table.items()]
    for row, guess, correct, experiments, scene, label in zip(*chooser, strict=True):
        game = games[row]
        for _ in range(experiments):
            game.step(Experiment(game.version_space().best_experiment().scene))
        turn = game.step(Submit(catalog(game.world)[guess].text))
        assert turn.correct == correct
        if not game.outcome:
            assert (turn.scene, turn.label) == (scene_from(scene, game.world), label)
    assert all(game.outcome for game in games)
