"""The ideal player that knows no catalog."""

import dataclasses

import pytest

import zbench
from support.games import small_world
from zbench.players.lookup import backend_for
from zendo_core import GameDefinition, language

ATTRIBUTES = {"color": ["RED", "BLUE", "GREEN"], "size": ["SMALL", "LARGE"]}
SOME = "(exists x0 (and {A:x0} {B:x0}))"


def moves(item):
    """Through the back end alone, which is never told the item."""
    conversation = zbench.Conversation(item)
    backend = backend_for("occam")
    while not conversation.outcome:
        backend.start(conversation.request())
        while not (answers := backend.collect()):
            pass
        conversation.reply(answers[0][1])
    return conversation.game.turns


def test_its_moves_do_not_depend_on_the_families(tmp_path):
    others = ["(odd (count x0 {A:x0}))", "(forall x0 {A:x0})", SOME]
    few, many = (small_world(ATTRIBUTES, "size", 3, False, each) for each in (SOME, others))
    zbench.run("occam", tmp_path / "few.jsonl", game=few.definition)
    (arm,) = zbench.load(tmp_path / "few.jsonl", verify=True)
    for game in arm.games.values():
        assert game.outcome == "win"
        assert moves(dataclasses.replace(game.item, definition=many.definition)) == game.turns


@pytest.mark.parametrize("game", ["standard", "cards"])
def test_it_wins_the_rules_within_its_depth_and_no_others(tmp_path, game):
    zbench.run("occam", tmp_path / "occam.jsonl", game=game, per_family=1, presentation="tools")
    (arm,) = zbench.load(tmp_path / "occam.jsonl", verify=True)
    outcomes = {
        (language(each.item.world).find(each.item.rule) is not None, each.outcome)
        for each in arm.games.values()
    }
    assert outcomes == {(True, "win"), (False, "loss")}


def test_it_keeps_to_interventions(tmp_path):
    zbench.run("occam", tmp_path / "forced.jsonl", tiers="T1", first=2, force=20)
    zbench.run("occam", tmp_path / "stopped.jsonl", tiers="T1", first=2, max_experiments=3)
    arms = zbench.load(tmp_path / "forced.jsonl", tmp_path / "stopped.jsonl")
    for arm, expected in zip(arms, (20, 3), strict=True):
        for game in arm.games.values():
            assert [turn.action for turn in game.turns].count("experiment") == expected
            assert not any(turn.fault for turn in game.turns)


@pytest.mark.parametrize("game", ["triples", "eleusis"])
def test_in_a_game_of_numbers_each_experiment_rules_something_out(tmp_path, monkeypatch, game):
    """The planned path stays in step with the version space, wherever in the pool a scene lies."""
    monkeypatch.setenv("ZBENCH_NODES", "3")
    zbench.run("occam", tmp_path / "occam.jsonl", game=game, per_family=1)
    diagnosis = zbench.diagnose(zbench.load(tmp_path / "occam.jsonl"))
    within = [each for each in diagnosis.games.values() if each.p_hidden]
    assert len(within) > 5
    assert all(each.outcome == "win" for each in within)
    assert all(experiment.bits > 0 for each in within for experiment in each.experiments)


def test_without_seeds_each_world_is_played_under_its_own_rules(tmp_path, monkeypatch):
    monkeypatch.setenv("ZBENCH_NODES", "4")
    touching = "(exists x (exists y (and (touching x y) {A:x})))"
    table = {
        "version": 2,
        "name": "two",
        "attributes": ATTRIBUTES,
        "worlds": {"heap": {"max_pieces": 2}, "row": {"max_pieces": 2, "ordered": True}},
        "tiers": {"loose": {"world": "heap"}, "placed": {"world": "row"}},
        "play": {"seeds": {"true": 0, "false": 0}},
        "families": [
            {"name": "some", "tier": "loose", "rule": "(exists x {A:x})", "dev": 2},
            {"name": "beside", "tier": "placed", "rule": touching, "dev": 2},
        ],
    }
    game = GameDefinition.from_json(table)
    tally = zbench.run("occam", tmp_path / "a.jsonl", game=game, hypotheses=True)
    assert tally.wins == tally.planned == 8
