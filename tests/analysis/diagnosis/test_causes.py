"""The causes and the reader, against their definitions played one game at a time."""

import random

import pytest

import zbench
from support.files import BLUE, RED, transcript, write_lines
from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.formats.played.table import GameTable
from zendo_core import (
    Experiment,
    Game,
    Interventions,
    Submit,
    VersionSpace,
    catalog,
    language,
    random_scenes,
)
from zendo_core.game.moves import Malformed

ITEMS = zbench.manifest().items[::5]
SPACES = {"catalog": catalog, "language": language}


def tied_best(alive):
    """The first and the last two of the most probable rules."""
    weights = alive.catalog.weights[alive.indexes]
    tied = alive.indexes[weights >= weights.max(initial=0) * (1 - 1e-9)].tolist()
    return [alive.catalog.text_of(index) for index in tied[:1] + tied[1:][-2:]]


def best_for(evidence, space):
    return VersionSpace(space, evidence).best_experiment().scene


def erratic(item, space):
    rng = random.Random(item.task_id)
    game = Game(item, Interventions(budget=rng.choice([9, 30, 30, 30])))
    while not game.outcome:
        is_aimed = rng.random() < 0.5
        for blind in random_scenes(item.world, rng.choice([0, 2, 7, 14]), rng.getrandbits(32)):
            scene = best_for(game.evidence, space) if is_aimed else blind
            if not game.outcome:
                game.step(rng.choice([Experiment(scene)] * 9 + [Malformed("no_action", "none")]))
        if not game.outcome:
            tied = tied_best(VersionSpace(space, game.evidence))
            game.step(Submit(rng.choice([*tied[-2:], "false", "(oops"])))
    return game


def chance(rule, alive):
    weights = alive.catalog.weights
    return weights[alive.catalog.index_of(rule)] / weights[alive.indexes].sum()


def plain_cause(game, space):
    item = game.item
    if game.outcome == "win":
        return None
    if space.find(item.rule) is None:
        return "beyond"
    answers = [k for k, turn in enumerate(game.turns) if turn.rule is not None]
    seen = item.evidence(game.turns[: answers[-1]] if answers else game.turns)
    alive = VersionSpace(space, seen)
    last = game.turns[answers[-1]] if answers else None
    names_alive = last is not None and not last.fault and last.rule in alive
    if chance(item.rule, alive) > 0.5 + 1e-9 or (alive.w0(item.rule) and not names_alive):
        return "reading"
    ideal = Game(item, Interventions(budget=100))
    while chance(item.rule, alive := VersionSpace(space, ideal.evidence)) <= 0.5 + 1e-9:
        ideal.step(Experiment(alive.best_experiment().scene))
    if len(ideal.turns) <= len(seen) - 2:
        return "choosing"
    return "stopping" if len(ideal.turns) <= game.terms.budget - 3 else "beyond"


def plain_reader_wins(game, space):
    """The game itself draws the counterexamples."""
    own = Game(game.item, Interventions(budget=100))
    for turn in [*game.turns, None, None]:
        if turn and turn.action == "experiment":
            own.step(Experiment(turn.scene))
        elif turn is None or turn.rule is not None:
            own.step(Submit([*tied_best(VersionSpace(space, own.evidence)), "false"][0]))
        if own.outcome:
            return own.outcome == "win"


@pytest.mark.parametrize(("prior", "items"), [("catalog", ITEMS), ("language", ITEMS[::2])])
def test_causes_and_the_reader_follow_their_definitions(prior, items):
    spaces = [SPACES[prior](item.world) for item in items]
    games = list(map(erratic, items, spaces))
    measured = Measurement(GameTable.of(games), prior)
    expected = list(map(plain_cause, games, spaces))
    assert [[*CAUSES, None][cause] for cause in measured.causes] == expected
    assert set(expected) == {*CAUSES, None}
    assert measured.reader_wins.tolist() == list(map(plain_reader_wins, games, spaces))


@pytest.mark.parametrize("prior", SPACES)
def test_a_figure_is_the_share_of_the_games_lost_to_it(runs, prior):
    diagnosis = zbench.diagnose(zbench.load(runs["forgetful"], first=12), prior=prior)
    for tier, figures in diagnosis.tier_causes.items():
        causes = [game.cause for game in diagnosis.games.values() if game.tier == tier]
        assert [each.wins for each in figures.values()] == list(map(causes.count, CAUSES))
    lost = sum(figure.estimate for figure in diagnosis.causes.values())
    assert lost == pytest.approx(1 - diagnosis.win_rate.estimate)


def test_what_greedy_loses_under_a_small_budget_is_beyond(cli):
    zbench.run("greedy", "poor.jsonl", budget=6, submissions=1, first=6)
    report = cli.json("diagnose", "poor.jsonl", "--prior", "catalog")
    lost = 1 - report["win_rate"]["estimate"]
    assert lost > 0.5
    assert [report["causes"][name]["estimate"] for name in CAUSES] == pytest.approx([0, 0, 0, lost])
    said = cli("diagnose", "poor.jsonl", "--prior", "catalog").stdout
    assert "the budget is too small even for greedy" in " ".join(said.split())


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


def test_a_rule_called_wrong_without_a_counterexample_is_out(tmp_path):
    item = ITEMS[10]
    game = Game(item)
    while (alive := game.version_space()).alive > 2:
        game.step(Experiment(alive.best_experiment().scene))
    likelier, other = (each.rule_class for each in alive.posterior())
    tried = [{"action": "experiment", "scene": turn.scene.to_json()} for turn in game.turns]
    line = transcript(
        tier=other.tier,
        rule=other.text,
        seeds=[scene.to_json() for scene, _ in item.seeds],
        turns=tried + [{"action": "submit", "rule": likelier.text}] * 2,
    )
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", [line]))
    (facts,) = zbench.diagnose(arms, prior="catalog").games.values()
    assert (facts.cause, facts.p_hidden) == ("reading", pytest.approx(1))


@pytest.mark.parametrize(
    ("submissions", "stated", "outcome", "is_past"),
    [
        (1, {}, "unfinished", False),
        (1, {"finished": True}, "loss", False),
        (2, {}, "loss", False),
        (2, {"finished": False}, "unfinished", False),
        (3, {}, "loss", True),
    ],
)
def test_a_transcript_that_breaks_off_is_no_loss(
    cli, tmp_path, submissions, stated, outcome, is_past
):
    turns = [{"action": "submit", "rule": BLUE}] * submissions
    path = write_lines(tmp_path / "a.jsonl", [transcript(rule=RED, turns=turns, **stated)])
    game = cli.json("diagnose", path)["games"]["g1"]
    assert (game["outcome"], game["cause"] is None) == (outcome, outcome == "unfinished")
    assert ("1 transcript went past the game's limits" in cli("diagnose", path).stdout) == is_past


def test_no_causes_leaves_all_else_as_it_is(cli, small_run):
    full, quick = cli.json("diagnose", small_run), cli.json("diagnose", small_run, "--no-causes")
    assert (quick["causes"], quick["tier_causes"]) == (None, None)
    assert (quick["summary"], quick["win_rate"]) == (full["summary"], full["win_rate"])


def test_repeats_pool_and_replicates_add_their_spread(cli):
    for seed in (1, 2):
        zbench.run("forgetful", f"{seed}.jsonl", arm="f", seed=seed, first=6)
        zbench.run("forgetful", f"model-{seed}.jsonl", seed=seed, first=6)
    quick = "--prior", "catalog"
    each = [cli.json("diagnose", f"{seed}.jsonl", *quick)["causes"]["reading"] for seed in (1, 2)]
    pooled = cli.json("diagnose", "1.jsonl", "2.jsonl", *quick)
    group = ["model-1.jsonl", "model-2.jsonl", "--replicates", "recipe=model-*"]
    recipe = cli.json("diagnose", *group, *quick)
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
    assert "recipe is the mean of 2 replicates." in cli("diagnose", *group, *quick).stdout
