from pathlib import Path

import pytest

import zbench
from support.files import read_lines
from zbench import training
from zbench.players.zendo import methodical as teacher
from zendo_core import Item, Scene

RULE = "(exists x0 (and (= (color x0) RED) (= (size x0) SMALL)))"


def decisions(path):
    return [record for record in read_lines(Path(path)) if record["type"] == "decision"]


def test_it_varies_one_attribute_at_a_time_and_needs_no_catalog_for_that(monkeypatch):
    seeds = (
        (Scene.parse("blue wedge large flat, red block small flat"), True),
        (Scene.parse("green wedge small flat"), False),
    )
    game = zbench.Conversation(Item("train-1", "T2", "exists-2-and", RULE, seeds))
    with monkeypatch.context() as patch:
        patch.setattr(teacher, "_space", None)
        for _ in range(10):
            game.reply(teacher.methodical(game.request().observation, 0))
    assert [str(turn.scene) for turn in game.game.turns] == [
        "blue wedge large flat",
        "blue wedge large flat, blue wedge large flat",
        "red block small flat",
        "red block small flat, red block small flat",
        "blue block small flat",
        "red wedge small flat",
        "red block medium flat",
        "red block small upright",
        "red block small flat, blue block small flat",
        "blue block small flat, red block medium flat",
    ]
    assert game.replies[5].reasoning == (
        "The color matters, so I change only the shape of one piece."
    )
    last = teacher.methodical(game.request().observation, 0)
    assert last.reasoning == "The color and the size matter, so I submit the rule that fits."
    assert game.reply(last).correct


@pytest.mark.parametrize("game", ["standard", "cards", "novel"])
def test_it_wins_dev(game, tmp_path):
    tally = zbench.run("methodical", tmp_path / "a.jsonl", game=game, per_family=4)
    assert tally.wins >= 0.95 * tally.planned


@pytest.mark.parametrize("flags", [("--force", 24), ("--max-experiments", 2), ("--budget", 8)])
def test_it_makes_only_valid_moves_under_interventions(cli, flags):
    cli("run", "--player", "methodical", "--first", 2, "--out", "a.jsonl", *flags)
    assert {each["turn"]["action"] for each in decisions("a.jsonl")} == {"experiment", "submit"}


def test_the_hasty_one_gives_up_at_its_rate(cli):
    command = ["run", "--player", "methodical", "--first", 30, "--out", "a.jsonl"]
    cli(*command, "--give-up", 0.25)
    early = [each for each in decisions("a.jsonl") if "that fits" not in each["reasoning"]]
    guesses = sum(each["turn"]["action"] == "submit" for each in early)
    assert guesses / len(early) == pytest.approx(0.25, abs=0.04)
    cli("run", "--player", "systematic", "--first", 1, "--give-up", 1, "--out", "c.jsonl")
    assert {each["turn"]["action"] for each in decisions("c.jsonl")} == {"submit"}
    assert "give_up was 0.25" in cli.error(*command)
    assert "means nothing" in cli.error("run", "--player", "greedy", "--give-up", 1, "--out", "b")


def test_the_classes_kept_aside_are_the_rest_of_train():
    fit, aside, both = (
        {item.rule for item in training.sample(150, tiers="T1", classes=classes).items}
        for classes in ("fit", "aside", "all")
    )
    assert not fit & aside
    assert (len(fit | aside), fit | aside) == (30, both)
