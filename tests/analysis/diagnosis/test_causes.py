import itertools
import random

import pytest

import zbench
from support.files import BLUE, RED, transcript, write_lines
from zbench.analysis.diagnosis import causes
from zbench.analysis.diagnosis.causes import CAUSES
from zbench.formats.table import GameTable
from zendo_core import (
    Experiment,
    Game,
    Interventions,
    Submit,
    VersionSpace,
    catalog,
    random_scenes,
)
from zendo_core.game.moves import Malformed

ITEMS = zbench.manifest().items[::5]


def played(player, items=ITEMS):
    """The games of `player(game, rng)`, which yields its actions."""
    games = []
    for item in items:
        game = Game(item)
        for action in player(game, random.Random(item.task_id)):
            game.step(action)
            if game.outcome:
                break
        games.append(game)
    return games


def replay(games):
    return causes.replay(GameTable.of(games)).each()


def tied_best(space):
    ranked = space.posterior()
    floor = ranked[0].probability * (1 - 1e-9)
    return [each.rule_class.text for each in ranked if each.probability >= floor]


def some_experiments(game, rng):
    for _ in range(rng.choice([0, 0, 1, 3, 6])):
        aimed = game.version_space().best_experiment().scene
        blind = random_scenes(game.item.world, 1, rng.getrandbits(32))[0]
        yield rng.choice([Experiment(aimed), Experiment(blind), Malformed("no_action", "none")])


def erratic_reader(game, rng):
    while True:
        yield from some_experiments(game, rng)
        yield Submit(rng.choice(tied_best(game.version_space())))


def blunderer(game, rng):
    while True:
        yield from some_experiments(game, rng)
        space = game.version_space()
        any_alive = rng.choice(space.posterior()).rule_class.text
        reworded = f"(not (not {rng.choice(tied_best(space))}))"
        yield Submit(rng.choice([any_alive, reworded, "false", "(oops"]))


def plain_reader_wins(record):
    """The second replay, one step at a time, with the game itself drawing the counterexamples."""
    space = VersionSpace(record.item.world, record.item.seeds)
    own = Game(record.item)
    for turn in record.turns:
        if turn.rule is not None:
            best = tied_best(space)
            theirs = None if turn.fault else catalog(record.item.world).find(turn.rule)
            shares = theirs is not None and theirs.text in best
            verdict = own.step(Submit(theirs.text if shares else best[0]))
            if verdict.correct:
                return True
            if not shares:
                space = space.observe(verdict.scene, verdict.label)
        if turn.scene:
            space = space.observe(turn.scene, turn.label)
    while not own.outcome:
        verdict = own.step(Submit(tied_best(space)[0]))
        space = space if verdict.correct else space.observe(verdict.scene, verdict.label)
    return own.outcome == "win"


def plain_chooser_wins(record):
    """The third replay, likewise."""
    legs = [0, 0, 0]
    used = itertools.accumulate(turn.rule is not None for turn in record.turns)
    for turn, number in zip(record.turns, used, strict=True):
        legs[number] += turn.action == "experiment"
    own = Game(record.item, Interventions(budget=100))
    for leg in legs[:2]:
        for _ in range(leg):
            if own.version_space().alive > 1:
                own.step(Experiment(own.version_space().best_experiment().scene))
        if own.step(Submit(tied_best(own.version_space())[0])).correct:
            return True
    return False


@pytest.mark.parametrize(
    ("player", "expected"),
    [
        ("greedy", (1, 0, 0, 0)),
        ("hasty", (0.696667, 0, 0, 0.303333)),
        ("seed-only", (0.156667, 0, 0, 0.843333)),
        ("random", (0.909333, 0, 0.090667, 0)),
        ("forgetful", (0.042667, 0.272667, 0.04, 0.644667)),
    ],
)
def test_the_causes_of_the_scripted_players(cli, runs, player, expected):
    if player == "hasty":
        zbench.run("greedy", "hasty.jsonl", max_experiments=5)
    report = cli.json("diagnose", runs.get(player, "hasty.jsonl"))
    figures = [report["win_rate"], *(report["causes"][cause] for cause in CAUSES)]
    assert [figure["estimate"] for figure in figures] == pytest.approx([*expected, 0], abs=1e-6)
    for tier, figures in report["tier_causes"].items():
        lost = sum(figure["estimate"] for figure in figures.values())
        assert lost == pytest.approx(1 - report["tier_win_rates"][tier]["estimate"])


def test_the_replays_are_the_plain_ones_and_add_up_to_the_loss():
    games = played(blunderer)
    replays = replay(games)
    assert [own.reader for own in replays] == list(map(plain_reader_wins, games))
    assert [own.chooser for own in replays] == list(map(plain_chooser_wins, games))
    for game, own in zip(games, replays, strict=True):
        assert sum(getattr(own, cause) for cause in CAUSES) == (game.outcome == "loss")
    assert all(any(getattr(own, cause) > 0 for own in replays) for cause in CAUSES[:3])


@pytest.mark.parametrize("name", ["standard", "cards"])
def test_a_most_probable_class_is_never_misread_however_ties_are_broken(name):
    games = played(erratic_reader, zbench.manifest(game=name).items[::5])
    assert {game.outcome for game in games} == {"win", "loss"}
    assert {own.reading for own in replay(games)} == {0}


def test_a_player_that_knows_the_rule_has_negative_reading():
    readings = [own.reading for own in replay(played(lambda game, _: [Submit(game.item.rule)]))]
    assert set(readings) == {-1, 0}
    assert sum(readings) < -len(readings) / 2


def test_a_wild_first_guess_costs_nothing_if_the_game_is_then_won():
    def player(game, _):
        yield Submit("false")
        while (space := game.version_space()).alive > 1:
            yield Experiment(space.best_experiment().scene)
        yield Submit(tied_best(space)[0])

    assert {(own.player, own.reading) for own in replay(played(player))} == {(1, 0)}


def test_what_greedy_loses_under_a_small_budget_is_beyond(cli):
    zbench.run("greedy", "poor.jsonl", budget=9, first=6)
    report = cli.json("diagnose", "poor.jsonl")
    lost = 1 - report["win_rate"]["estimate"]
    assert lost > 0.5
    assert [report["causes"][name]["estimate"] for name in CAUSES] == pytest.approx([0, 0, 0, lost])
    assert "Has a tight budget" in cli("diagnose", "poor.jsonl", "--prior", "catalog").stdout


def test_transcripts_get_the_causes_of_the_run_that_they_retell(cli, runs, tmp_path):
    def retold(turn):
        scene = turn.scene.to_json() if turn.scene else None
        return {"action": turn.action, "scene": scene, "rule": turn.rule, "counterexample": scene}

    (arm,) = zbench.load(runs["forgetful"], first=8)
    lines = [
        {
            "task_id": key,
            "tier": game.item.tier,
            "rule": game.item.rule,
            "seeds": [scene.to_json() for scene, _ in game.item.seeds],
            "turns": list(map(retold, game.turns)),
        }
        for key, game in arm.games.items()
    ]
    told = zbench.diagnose(zbench.load(write_lines(tmp_path / "told.jsonl", lines)))
    assert told.games == zbench.diagnose(arm).games


def test_a_rule_called_wrong_without_a_counterexample_is_not_tried_again(tmp_path):
    item = next(item for item in ITEMS if len(tied_best(Game(item).version_space())) == 1)
    best, second = (each.rule_class for each in Game(item).version_space().posterior(2))
    line = transcript(
        tier=second.tier,
        rule=second.text,
        seeds=[scene.to_json() for scene, _ in item.seeds],
        turns=[{"action": "submit", "rule": best.text}],
    )
    (facts,) = zbench.diagnose(
        zbench.load(write_lines(tmp_path / "a.jsonl", [line]))
    ).games.values()
    assert (facts.causes.player, facts.causes.reader) == (0, 1)


def test_an_unfinished_game_has_no_cause(tmp_path):
    turns = [{"action": "submit", "rule": BLUE}]
    path = write_lines(tmp_path / "a.jsonl", [transcript(rule=RED, turns=turns, finished=False)])
    (arm,) = zbench.load(path)
    diagnosis = zbench.diagnose(arm)
    assert (diagnosis.games["g1"].causes, diagnosis.causes["reading"].estimate) == (None, None)


def test_no_causes_leaves_all_else_as_it_is(cli, small_run):
    full, quick = cli.json("diagnose", small_run), cli.json("diagnose", small_run, "--no-causes")
    assert (quick["causes"], quick["tier_causes"]) == (None, None)
    assert (quick["summary"], quick["win_rate"]) == (full["summary"], full["win_rate"])


def test_repeats_pool_and_replicates_add_their_spread(cli):
    for seed in (1, 2):
        zbench.run("forgetful", f"{seed}.jsonl", arm="f", seed=seed, first=6)
        zbench.run("forgetful", f"model-{seed}.jsonl", seed=seed, first=6)
    each = [cli.json("diagnose", f"{seed}.jsonl")["causes"]["reading"] for seed in (1, 2)]
    pooled = cli.json("diagnose", "1.jsonl", "2.jsonl")
    group = ["model-1.jsonl", "model-2.jsonl", "--replicates", "recipe=model-*"]
    recipe = cli.json("diagnose", *group)
    first, second = (figure["estimate"] for figure in each)
    assert first != second
    for report in (pooled, recipe):
        assert report["causes"]["reading"]["estimate"] == pytest.approx((first + second) / 2)
        assert report["summary"]["all"]["games"] == len(report["games"]) == 72
    spread = (first - second) ** 2 / 4
    assert recipe["causes"]["reading"]["se"] ** 2 == pytest.approx(
        pooled["causes"]["reading"]["se"] ** 2 + spread
    )
    assert recipe["win_rate"]["ci"] == cli.json("score", *group)["headline"]["ci"]
    assert "recipe is the mean of 2 replicates." in cli("diagnose", *group).stdout
