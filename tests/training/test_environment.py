import copy
import dataclasses
import functools
import json
import pickle
import random
import statistics

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import zbench
from support import plain
from support.files import find_action
from support.plain_players import greedy, seed_only
from support.rules import rewrite
from zbench import training
from zbench.players.zendo.strategies import forgetful
from zbench.running.conversation import text_game_of
from zbench.running.splits import SECRET_VARIABLE
from zendo_core import Experiment, Game, Interventions, Scene, Submit, VersionSpace, ZendoError

ITEMS = training.sample(60, seed=3).items


def play(strategy, items=ITEMS[:24]):
    games = training.Environment()
    games.reset(items)
    while any(requests := games.requests()):
        games.step(
            [request and strategy(request.observation, request.seed) for request in requests]
        )
    return games.games


def test_samples_are_seeded_and_hold_families_out(cli):
    assert training.sample(80, seed=3).items[:60] == ITEMS != training.sample(60, seed=4).items
    cli("train-sample", "--n", 300, "--hold-out", "more", "Left-of,more", "--out", "m.json")
    sampled = zbench.manifest("m.json")
    assert (sampled.held_out, len({item.tier for item in sampled.items})) == (
        ("left-of", "more"),
        6,
    )
    assert not {"more", "left-of"} & {item.family for item in sampled.items}
    assert "no family is named" in cli.error(
        "train-sample", "--n", 1, "--hold-out", "mor", "--out", "m.json"
    )


@pytest.mark.parametrize("split", ["dev", "sealed"])
def test_evaluation_classes_are_refused_in_any_wording(cli, tmp_path, monkeypatch, split):
    monkeypatch.setenv(SECRET_VARIABLE, "x")
    item = zbench.manifest(split).items[100]
    disguised = dataclasses.replace(
        item,
        task_id="train-1",
        rule=f"(not (not {plain.write(rewrite(random.Random(0), plain.read(item.rule)))}))",
    )
    with pytest.raises(ZendoError, match=f"is a {split} class"):
        training.Environment().reset([disguised])
    dataclasses.replace(training.sample(1), items=(item,)).save(tmp_path / "m.json")
    cli("run", "--player", "greedy", "--manifest", "m.json", "--out", "a.jsonl")
    assert f"is a {split} class" in cli.error("sft-export", "a.jsonl", "--out", "t.jsonl")
    assert f"is a {split} class" in cli.error(
        "train", "grpo", "--manifest", "m.json", "--model", ".", "--out", "o"
    )
    assert not (tmp_path / "t.jsonl").exists()


def test_steps_equal_single_games_and_show_the_evaluations_prompts():
    rules = Interventions(force=1, max_experiments=3, show_consistent=True)
    batch = training.Environment(rules, prior="catalog")
    singles = [Game(item, rules) for item in ITEMS[:24]]
    batch.reset(ITEMS[:24])
    rng = random.Random(0)
    while any(requests := batch.requests()):
        odd = [None, "hm", Submit("false"), Experiment(ITEMS[0].seeds[0][0])]
        actions = [
            r and (rng.choice(odd) if rng.random() < 0.3 else forgetful(r.observation, r.seed))
            for r in requests
        ]
        before = [game.version_space() for game in singles]
        for request, game in zip(requests, singles, strict=True):
            assert not request or request.user == game.observation().to_text()
        step = batch.step(actions)
        for k, game in enumerate(singles):
            if actions[k] is None:
                continue
            evidence = game.evidence
            turn = game.step(
                actions[k]
                if isinstance(actions[k], Submit | Experiment)
                else find_action(getattr(actions[k], "text", "hm"))
            )
            after = game.version_space()
            assert (game.turns, after.alive, bool(game.outcome)) == (
                batch.games[k].turns,
                step.alive[k],
                step.done[k],
            )
            assert step.p_ideal[k] == pytest.approx(after.p_ideal)
            assert step.best_bits[k] == pytest.approx(before[k].best_experiment().bits)
            assert 2 ** step.bits[k] == pytest.approx(
                before[k].alive / after.alive if turn.action == "experiment" else 1
            )
            fits = turn.action == "submit" and all(
                plain.holds(turn.rule, scene) == label for scene, label in evidence
            )
            assert step.consistent[k] == (fits if turn.action == "submit" else None)


def test_forks_go_their_own_ways():
    games = training.Environment()
    start = games.reset(ITEMS[:2])
    forked = games.fork(3, games=[1])
    step = forked.step([Submit(ITEMS[1].rule), Submit("false"), None])
    assert (step.won.tolist(), step.alive[2], games.games[1].turns) == (
        [True, False, False],
        start.alive[1],
        (),
    )
    assert len({request.seed for request in games.fork(4).requests()}) == 8


def test_a_fork_takes_places_or_a_mask():
    games = training.Environment()
    start = games.reset(ITEMS[:12])
    assert len({game.world for game in games.games}) > 1
    mask = np.arange(12) % 3 != 1
    for choice, places in [
        (mask, np.flatnonzero(mask)),
        (mask.tolist(), np.flatnonzero(mask)),
        ([11, 0, -2, 0], [11, 0, 10, 0]),
        (range(2), [0, 1]),
        ([], []),
    ]:
        forked = games.fork(np.int64(2), choice)
        places = np.repeat(places, 2).astype(int)
        assert [game.item for game in forked.games] == [ITEMS[k] for k in places]
        step = forked.step([Experiment(game.item.seeds[0][0]) for game in forked.games])
        assert step.alive.tolist() == start.alive[places].tolist()
        assert all(game.turns[0].label == game.item.seeds[0][1] for game in forked.games)
    for wrong in ([True, False], [12], [0.0], ["0"], {0}):
        with pytest.raises(ZendoError, match="mask of 12 Booleans"):
            games.fork(1, wrong)
    with pytest.raises(ZendoError, match="copies must be"):
        games.fork(1.5)


@pytest.mark.parametrize("presentation", ["stateless", "chat"])
def test_a_refused_step_or_reset_changes_nothing(presentation):
    games = training.Environment(presentation=presentation)
    start = games.reset(ITEMS[:3])
    shown = games.messages()
    moves = [Submit("false"), Experiment(Scene([5]))]
    for wrong, cause in [([*moves, {}], "action 2 is dict"), (moves, "3 actions"), ("abc", "list")]:
        with pytest.raises(ZendoError, match=cause):
            games.step(wrong)
    flipped = tuple((scene, not label) for scene, label in ITEMS[0].seeds)
    with pytest.raises(ZendoError, match="mislabelled seed"):
        games.reset([dataclasses.replace(ITEMS[0], seeds=flipped)])
    assert (games.messages(), [game.turns for game in games.games]) == (shown, [()] * 3)
    assert games.step([None] * 3).alive.tolist() == start.alive.tolist()


@pytest.mark.parametrize("presentation", ["stateless:1", "stateless", "chat", "tools"])
def test_any_games_in_one_batch_are_played_as_a_run_plays_them(cli, presentation):
    manifests = [training.sample(4, game=game) for game in ("cards", "novel", "standard")]
    games = training.Environment(presentation=presentation, prior="catalog")
    games.reset(item for manifest in manifests for item in manifest.items)
    while any(requests := games.requests()):
        assert games.messages() == [request and request.messages for request in requests]
        replies = [each and forgetful(each.observation, each.seed) for each in requests]
        step = games.step([reply and move_in(reply, games, k) for k, reply in enumerate(replies)])
        assert step.alive.tolist() == [game.version_space().alive for game in games.games]
    zbench.save_run("a.jsonl", games.conversations[:4])
    cli("score", "a.jsonl", "--verify")
    assert sum(game.num_experiments for game in games.games[:4]) > 4


def move_in(reply, games, place):
    """Half of the games get the move itself, and the others its text."""
    return text_game_of(games.conversations[place]).read(reply) if place % 2 else reply.text


def test_a_scene_that_no_text_can_spell_is_an_invalid_move():
    games = training.Environment(presentation="chat")
    games.reset(ITEMS[:3])
    games.step([Experiment(Scene(pieces)) for pieces in ([], [200], [0] * 9)])
    assert [game.turns[0].fault for game in games.games] == ["bad_scene"] * 3


def test_messages_are_shared_and_cannot_be_changed():
    games = training.Environment(presentation="chat")
    games.reset(ITEMS[:1])
    games.step(["Hm."])
    [messages] = games.messages()
    for message in messages:
        with pytest.raises(TypeError, match="change a copy"):
            message["content"] += "!"
    for own in (copy.deepcopy(messages), games.conversations[0].messages):
        own[0]["content"] = "Mine"
    again = pickle.loads(pickle.dumps(games))
    assert games.messages() == again.messages() == [json.loads(json.dumps(messages))]


def test_nothing_that_the_policy_sees_depends_on_the_rule():
    item = next(item for item in ITEMS if item.tier == "T3")
    twins = [
        dataclasses.replace(item, rule=c.rule_class.text, tier=c.rule_class.tier)
        for c in Game(item).version_space().posterior()
    ]
    allowed = {each.rule for each in training.sample(3000).items}
    games = training.Environment()
    games.reset(twin for twin in twins if twin.rule in allowed)
    assert len(games.games) > 20
    assert (
        len({(request.system, request.user, request.observation) for request in games.requests()})
        == 1
    )


@pytest.mark.filterwarnings("ignore:.*alternative render modes")
def test_gymnasium():
    env = training.ZendoEnv(training.sample(1), "win")
    check_env(env)
    env.reset()
    assert env.step(Submit(training.sample(1).items[0].rule).to_text())[1:3] == (1, True)


@pytest.mark.filterwarnings("ignore:.*use of fork")
@pytest.mark.parametrize("options", [{}, {"copy": False}, {"shared_memory": False}])
def test_gymnasiums_processes_give_what_one_process_gives(options):
    makers = [functools.partial(training.ZendoEnv, training.sample(4), presentation="chat")] * 2
    replies = ('{"action":"experiment","scene":["r\u00f6d"]}', Submit("false").to_text())
    results = []
    for envs in (
        gymnasium.vector.AsyncVectorEnv(makers, **options),
        gymnasium.vector.SyncVectorEnv(makers),
    ):
        first = tuple(envs.reset(seed=0)[0]["user"])
        seen, *_, info = envs.step(replies)
        results.append((first, tuple(seen["user"]), info["submitted"].tolist()))
        envs.close()
    assert results[0] == results[1]
    assert [text[:5] for text in results[0][1]] == ["Error", "Wrong"]
    assert results[0][2] == [False, True]


def test_the_rewards_of_a_worked_game():
    game = Game(ITEMS[0])
    seeded = game.version_space()
    game.step(Experiment(seeded.best_experiment().scene))
    game.step(Submit("("))
    informed = game.version_space()
    game.step(Submit("false"))
    assert [training.reward(name)([game])[0] for name in ("win", "consistency")] == [0, -1]
    assert training.reward("3*stop + win - 1e0*stop", "catalog")([game]) == pytest.approx(
        [2 * (informed.p_ideal - 0.02)]
    )
    share = training.reward("information", "catalog")([game])[0]
    assert seeded.alive ** (1 - share) == pytest.approx(informed.alive)
    assert training.reward({lambda episode: len(episode.turns): 0.5, "win": 1})([game]) == [1.5]
    with pytest.raises(ZendoError, match="unknown reward"):
        training.reward("win+stpo")


def test_greedy_beats_every_way_of_gaming_a_preset():
    def repeating(seen, seed):
        return (
            Experiment(seen.evidence[0].scene)
            if seen.budget_remaining > 6
            else seed_only(seen, seed)
        )

    def settling(seen, seed):
        return (
            greedy(seen, seed)
            if VersionSpace(seen.world, seen.labelled).alive > 1
            else Submit("false")
        )

    def never_submitting(seen, seed):
        return Experiment(VersionSpace(seen.world, seen.labelled).best_experiment().scene)

    best, *others = map(play, (greedy, seed_only, never_submitting, repeating, settling))
    for spec in ("win", "win+stop", "win+information", "win+consistency", "all"):
        reward = training.reward(spec, "catalog")
        assert all(
            statistics.fmean(reward(best)) > statistics.fmean(reward(games)) for games in others
        )
