from pathlib import Path

import pytest

import zbench
from support.files import read_lines
from zbench import training
from zbench.players.zendo import systematic as teacher
from zbench.players.zendo.wording import fixed_wording
from zendo_core import Item, Rule, Scene, catalog, equivalent, label


def actions(path):
    return {line["turn"]["action"] for line in read_lines(Path(path)) if "turn" in line}


def experiments(rule, seeds, tier="T2", game="standard"):
    item = Item("train-1", tier, "mine", rule, seeds, zbench.load_game(game))
    conversation = zbench.Conversation(item)
    for _ in range(24):
        conversation.reply(teacher.systematic(conversation.request().observation, 0))
    return [turn.scene for turn in conversation.game.turns]


def test_its_experiments_need_no_catalog_and_tell_joined_statements_from_one(monkeypatch):
    monkeypatch.setattr(teacher, "catalog", None)
    red, small = "(= (color x) RED)", "(= (size x) SMALL)"
    rules = [
        f"(exists x (and {red} {small}))",
        f"(forall x (and {red} {small}))",
        f"(and (exists x {red}) (exists x {small}))",
        f"(and (exists x {red}) (forall x {small}))",
        f"(and (forall x {red}) (exists x {small}))",
        f"(and (exists x {red}) (= (count x {small}) 1))",
    ]
    seeds = (
        (Scene.parse("red block small flat"), True),
        (Scene.parse("blue wedge large flat"), False),
    )
    scenes = experiments(rules[0], seeds)
    assert scenes == experiments(rules[2], seeds, "O4", "open")
    assert len({tuple(label(rule, scenes, "basic")) for rule in rules}) == len(rules)


@pytest.mark.parametrize(("game", "least"), [("standard", 0.9), ("open", 0.85), ("cards", 0.8)])
def test_it_wins_most_games(game, least, tmp_path):
    items = training.sample(100, game=game)
    tally = zbench.run("systematic", tmp_path / "a.jsonl", manifest=items, presentation="chat")
    assert tally.wins >= least * tally.planned


def test_its_traces_are_the_same_with_and_without_a_run(cli):
    training.sample(60, hold_out=["more"]).save("i.json")
    zbench.run("systematic", "a", manifest="i.json", presentation="chat")
    cli("sft-export", "a", "--no-reasoning", "--out", "slow")
    cli("sft-export", "i.json", "--teach", "--out", "quick")
    quick, slow = (sorted(Path(name).read_text().splitlines()) for name in ("quick", "slow"))
    assert quick == slow
    assert "--teach" in cli.error("sft-export", "i.json", "--out", "never")
    assert "dev class" in cli.error("sft-export", "dev", "--teach", "--out", "never")
    training.sample(1, game="triples").save("numbers.json")
    refusal = cli.error("sft-export", "numbers.json", "--teach", "--out", "never")
    assert "numbers.json: item" in refusal
    assert "systematic cannot play triples" in refusal


def test_a_rule_has_one_wording_whatever_the_order_of_its_parts():
    wordings = [
        "(exists x (exists y (and (= (color x) RED) (= (size y) SMALL) (left_of x y))))",
        "(exists x (exists y (and (left_of y x) (= (size x) SMALL) (= (color y) RED))))",
    ]
    assert len({fixed_wording(Rule.parse(text)) for text in wordings}) == 1
    for world in zbench.load_game().worlds:
        for each in list(catalog(world))[::5]:
            assert equivalent(fixed_wording(each.rule), each.rule, world)


@pytest.mark.parametrize("flags", [("--force", 24), ("--max-experiments", 2), ("--budget", 8)])
def test_it_makes_only_valid_moves_under_interventions(cli, flags):
    cli("run", "--player", "systematic", "--first", 2, "--out", "a.jsonl", *flags)
    assert actions("a.jsonl") == {"experiment", "submit"}


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("max_pieces", [1, 2, 7])
def test_it_plays_the_smallest_and_largest_scenes(max_pieces, ordered, tmp_path):
    rules = [
        "(exists x {A:x})",
        "(forall x {A:x})",
        "(= (count x {A:x}) 2)",
        "(odd (distinct kind))",
    ]
    game = zbench.load_game().from_json(
        {
            "version": 1,
            "name": "toy",
            "attributes": {"kind": ["APPLE", "PEAR", "PLUM"], "state": ["RIPE"]},
            "worlds": {"bowl": {"max_pieces": max_pieces, "ordered": ordered}},
            "tiers": {"easy": {"world": "bowl"}},
            "families": [{"name": "all", "tier": "easy", "rule": rules, "dev": 3}],
        }
    )
    zbench.run("systematic", tmp_path / "a.jsonl", game=game)
    assert actions(tmp_path / "a.jsonl") == {"experiment", "submit"}
