"""Training that owes nothing to a catalog: the game `open`, and measures under the language."""

import dataclasses
import math

import pytest

import zbench
from support.files import read_lines
from zbench import training
from zendo_core import (
    Experiment,
    Game,
    Interventions,
    Submit,
    ZendoError,
    catalog,
    label,
    language,
    random_scenes,
)


def posterior(world, evidence):
    """The number of the language's classes that fit, and the largest share of their weight."""
    classes = language(world)
    sizes = [each.rule.nodes for each in classes]
    scenes, labels = zip(*evidence, strict=True)
    weights = [
        1 / sum(other <= size for other in sizes)
        for each, size in zip(classes, sizes, strict=True)
        if tuple(label(each.text, scenes, world)) == labels
    ]
    return len(weights), max(weights, default=0) / (sum(weights) or 1)


@pytest.mark.parametrize("experiments", [1, 40], ids=["some alive", "none alive"])
def test_steps_and_rewards_under_the_language_are_a_plain_count(monkeypatch, experiments):
    monkeypatch.setenv("ZBENCH_NODES", "3")
    item = training.sample(1, tiers="T4").items[0]
    games = training.Environment(Interventions(budget=99))
    seeded = games.reset([item])
    games = games.fork(2)
    bits = 0
    for scene in random_scenes(item.world, experiments, seed=1):
        step = games.step([Experiment(scene), None])
        bits += step.bits[0]
    alive, p_ideal = posterior(item.world, item.evidence(games.games[0].turns))
    assert (alive > 0) == (experiments == 1)
    assert step.alive.tolist() == [alive, posterior(item.world, item.seeds)[0]]
    assert step.p_ideal[0] == pytest.approx(p_ideal)
    assert bits == pytest.approx(math.log2(seeded.alive[0] / max(alive, 1)))
    games.step([Submit(item.rule), None])
    earned = training.reward("win+stop+information")(games.games)[0]
    share = bits / math.log2(seeded.alive[0])
    assert earned == pytest.approx(1 + share)  # the rule is past the depth, so stop is 0


def test_under_the_language_it_does_not_pay_to_know_the_catalog():
    game = zbench.load_game("open")
    listed = {each.text: each for each in catalog(game.world_of("basic"))}
    item = next(each for each in training.sample(20, tiers="T3").items if each.rule in listed)
    twin = dataclasses.replace(item, tier=listed[item.rule].tier, definition=game)
    games = [Game(item), Game(twin)]
    for each in games:
        each.step(Submit(item.rule))
    small, large = training.reward("win+stop", "catalog")(games)
    assert small > large
    small, large = training.reward("win+stop")(games)
    assert small == large
    with pytest.raises(ZendoError, match='unknown prior "wide"; expected language or catalog'):
        training.Environment(prior="wide")


def test_a_step_is_the_same_whenever_it_is_read():
    items = training.sample(6, seed=2).items
    turns = [[Experiment(*random_scenes(item.world, 1, k)) for item in items] for k in range(6)]

    def play(read_at):
        games = training.Environment()
        steps = [games.reset(items)]
        for number, turn in enumerate(turns):
            if number in read_at:
                assert steps[-1].alive.all()
            if number == 2:
                games = games.fork(1, range(5, -1, -1))
            steps.append(games.step(turn[::-1] if number >= 2 else turn))
        return [(step.alive.tolist(), step.p_ideal.tolist()) for step in reversed(steps)]

    assert play(()) == play(range(2)) == play([2])


def games_of(player, items, path):
    zbench.run(player, path, manifest=items)
    return list(zbench.load(path)[0].games.values())


def test_win_and_stop_pay_occam_no_less_than_a_player_that_memorised_the_list(tmp_path):
    items = training.sample(24, tiers=["T1", "T2"])
    occam, greedy = (
        games_of(name, items, tmp_path / f"{name}.jsonl") for name in ("occam", "greedy")
    )
    by_default = training.reward("win+stop")
    assert sum(by_default(occam)) > sum(by_default(greedy))
    by_the_list = training.reward("win+stop", "catalog")
    assert sum(by_the_list(occam)) < sum(by_the_list(greedy))


def test_past_the_depth_stop_pays_a_thorough_game_no_less_than_a_hasty_one(monkeypatch):
    monkeypatch.setenv("ZBENCH_NODES", "3")
    item = training.sample(1, tiers="T4").items[0]
    games = [Game(item, Interventions(budget=99)) for _ in range(4)]
    for game, experiments in zip(games, (0, 3, 10, 40), strict=True):
        for scene in random_scenes(item.world, experiments, seed=1):
            game.step(Experiment(scene))
        game.step(Submit(item.rule))
    assert training.reward("win+stop")(games) == [1, 1, 1, 1]


@pytest.mark.usefixtures("short_games")
def test_open_goes_through_both_trainers(cli, tmp_path):
    tiny = "--model tiny --full --presentation chat --answer-tokens 24 --steps 1"
    grpo = f"train grpo --manifest i.json {tiny} --items 1 --group 2 --max-experiments 1 --out b"
    for command in (
        "train-sample --game open --tiers O2 --n 3 --out i.json",
        "run --player systematic --presentation chat --manifest i.json --out a.jsonl",
        "sft-export a.jsonl --no-reasoning --out t.jsonl",
        "train init --data t.jsonl --width 32 --layers 1 --no-roles --out tiny",
        f"train sft --data t.jsonl {tiny} --batch 3 --out a",
        f"{grpo} --reward win+stop --turn-credit 1",
    ):
        cli(*command.split())
    assert [line["zbench"]["game"] for line in read_lines(tmp_path / "t.jsonl")] == ["open"] * 3
    assert read_lines(tmp_path / "a" / "metrics.jsonl")[0]["loss"] > 0
