"""Causes under the language, on players whose true cause is known. The depth here is 5."""

import random

import numpy as np
import pytest

import zbench
from support.games import small_world
from zbench import training
from zbench.analysis.diagnosis.causes import CAUSES, replay
from zbench.analysis.diagnosis.diagnostics import Averages
from zbench.formats.table import GameTable
from zbench.reports.layouts import gains, verdicts
from zendo_core import (
    Experiment,
    Game,
    Interventions,
    Submit,
    VersionSpace,
    language,
    random_scenes,
)
from zendo_core.definitions import STANDARD
from zendo_core.game.moves import Malformed

CLASSIC = [
    "(exists x0 (= (color x0) RED))",
    "(forall x0 (= (shape x0) BLOCK))",
    "(not (exists x0 (= (color x0) GREEN)))",
    "(= (count x0 (= (size x0) SMALL)) 1)",
    "(= (count x0 (= (color x0) BLUE)) 2)",
    "(odd (count x0 (= (orientation x0) FLAT)))",
    "(= (distinct color) 1)",
    "(exists x0 (and (= (color x0) RED) (= (shape x0) PYRAMID)))",
    "(exists x0 (and (= (size x0) LARGE) (= (color x0) YELLOW)))",
    "(forall x0 (or (= (color x0) BLUE) (= (size x0) SMALL)))",
    "(>= (count x0 (and (= (color x0) GREEN) (= (shape x0) WEDGE))) 2)",
    "(= (count x0 (and (= (size x0) MEDIUM) (= (shape x0) BLOCK))) 1)",
]


@pytest.fixture(scope="module")
def arm_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vices")

    def arm(player, **options):
        path = folder / f"{'-'.join(map(str, [player, *options.values()]))}.jsonl"
        zbench.run(player, path, **{"tiers": "T2"} | options)
        return zbench.load(path)[0]

    return arm


def estimates(figures):
    return {name: figure.estimate for name, figure in figures.items()}


def leading(diagnosis):
    causes = estimates(diagnosis.language.causes)
    assert min(causes.values()) >= 0
    assert sum(causes.values()) == pytest.approx(1 - diagnosis.win_rate.estimate)
    return max(causes, key=causes.get)


@pytest.mark.parametrize(
    ("player", "cause", "opening"),
    [
        ("hasty", "stopping", "Stops too early"),
        ("aimless", "choosing", "Chooses weak experiments"),
        ("careless", "reading", "Misreads its evidence"),
    ],
)
def test_a_player_with_one_vice_gets_that_cause(arm_of, player, cause, opening):
    # At this depth, even random scenes settle most rules in the end.
    diagnosis = zbench.diagnose(arm_of(player, max_experiments=11 if player == "aimless" else 30))
    assert leading(diagnosis) == cause
    said = verdicts.sentences(diagnosis)
    assert said[0].startswith(opening)
    assert "beyond its evidence" not in " ".join(said)
    assert ("contradicts a scene" in said[0]) == (player == "careless")


@pytest.mark.parametrize(
    ("player", "options", "cause"),
    [
        ("aimless", {"max_experiments": 0}, "stopping"),
        ("aimless", {"max_experiments": 11}, "choosing"),
        ("careless", {}, "reading"),
    ],
)
def test_a_short_list_of_rules_changes_no_cause(tmp_path, player, options, cause):
    world = small_world(STANDARD.vocabulary.attributes, "size", 3, False, CLASSIC)
    items = training.sample(48, game=world.definition)
    zbench.run(player, tmp_path / "run.jsonl", manifest=items, **options)
    assert leading(zbench.diagnose(zbench.load(tmp_path / "run.jsonl"))) == cause


@pytest.mark.parametrize("most", [0, 1, 5, 9, 30])
def test_occam_under_any_limit_has_no_other_cause_and_no_prior(tmp_path, most):
    zbench.run("occam", tmp_path / "occam.jsonl", per_family=1, max_experiments=most)
    diagnosis = zbench.diagnose(zbench.load(tmp_path / "occam.jsonl"))
    found = diagnosis.language
    assert (found.causes["reading"].estimate, found.causes["choosing"].estimate) == (0, 0)
    assert found.prior.estimate == 0
    assert (found.causes["stopping"].estimate == 0) == (most == 30)
    for game in found.games.values():
        replays = game.causes
        assert replays.player == replays.reader == replays.evidence == replays.chooser
        assert (replays.cause is None) == (game.outcome == "win")


def test_a_patchwork_is_called_too_long_and_has_the_same_evidence(tmp_path, arm_of):
    sound = arm_of("aimless")
    played = []
    for game in sound.games.values():
        own = zbench.Conversation(game.item)
        for turn in game.turns:
            if turn.action == "experiment":
                own.reply(Experiment(turn.scene).to_text())
        while not own.outcome:
            own.reply(Submit(patchwork(own.game)).to_text())
        played.append(own)
    zbench.save_run(tmp_path / "patchwork.jsonl", played)
    (wordy,) = zbench.load(tmp_path / "patchwork.jsonl")
    for prior in ("language", "catalog"):
        said = verdicts.sentences(zbench.diagnose(wordy, prior=prior))[0]
        assert "in all of those games it submits a rule that fits but is longer than needed" in said
    comparison = zbench.compare(sound, wordy)
    assert comparison.language.split["evidence"].estimate == 0
    assert comparison.language.split["use"].estimate == comparison.headline.estimate > 0.3
    assert gains.sentences(comparison)[0].endswith("So it has a better reading of the evidence.")


def patchwork(game):
    """The hidden rule, with an exception that no scene so far shows."""
    for piece in game.item.world.vocabulary.pieces:
        tests = " ".join(f"(= ({name} x) {value})" for name, value in piece._asdict().items())
        odd = f"(= (count x (and {tests})) 3)"
        rule = f"(or (and {game.item.rule} (not {odd})) (and {odd} (not {game.item.rule})))"
        if not any(scene.pieces == (piece,) * 3 for scene, _ in game.observation().labelled):
            return rule


def test_a_player_that_knows_the_catalog_is_told_its_prior(arm_of):
    knowing = arm_of("greedy", max_experiments=6, tiers="T3")
    diagnosis = zbench.diagnose(knowing)
    found = diagnosis.language
    assert found.prior.estimate == pytest.approx(
        diagnosis.win_rate.estimate - found.replays["evidence"].estimate
    )
    assert verdicts.sentences(diagnosis)[1].startswith("Wins beyond its evidence")
    assert found.causes["reading"].estimate == 0
    comparison = zbench.compare(arm_of("occam", max_experiments=6, tiers="T3"), knowing)
    assert comparison.language.prior["b"].estimate == pytest.approx(found.prior.estimate)
    assert comparison.language.prior["a"].estimate == 0
    assert gains.sentences(comparison)[0].endswith("a better prior.")


def test_more_experiments_are_called_a_method_and_one_name_has_one_number(arm_of):
    arms = arm_of("occam"), arm_of("hasty")
    comparison = zbench.compare(*arms)
    assert comparison.language.split["use"].estimate == 0
    assert gains.sentences(comparison)[0].endswith("So it has a better way to experiment.")
    ours, theirs = map(zbench.diagnose, arms)
    for cause in CAUSES:
        expected = ours.language.causes[cause].estimate - theirs.language.causes[cause].estimate
        assert comparison.language.causes[cause].estimate == pytest.approx(expected)
    for measures, row in [
        (comparison.measures, ours.summary["all"]),
        (comparison.language.measures, ours.language.summary["all"]),
    ]:
        assert measures["bits_per_exp"].a == pytest.approx(row.bits_per_exp)
        assert measures["p_first"].a == pytest.approx(row.p_first)


def test_the_released_figures_are_the_same_beside_the_language(cli, small_run):
    beside, alone = (
        cli.json("diagnose", small_run, *more) for more in ([], ["--prior", "catalog"])
    )
    assert beside.pop("language")["nodes"] == {"basic": 5, "relational": 5, "counting": 5}
    assert alone.pop("language") is None
    assert beside == alone
    assert "Measured against occam" in cli("diagnose", small_run).stdout
    assert "occam" not in cli("diagnose", small_run, "--prior", "catalog").stdout


def erratic(item):
    rng = random.Random(item.task_id)
    game = Game(item)
    while not game.outcome:
        for scene in random_scenes(item.world, rng.choice([0, 2, 9]), rng.getrandbits(32)):
            game.step(rng.choice([Experiment(scene)] * 5 + [Malformed("no_action", "none")]))
        tied = shortest(item, game.observation().labelled)
        game.step(Submit(rng.choice([*tied[-2:], item.rule, "false", "(oops"])))
    return game


def shortest(item, evidence):
    rules = language(item.world)
    alive = VersionSpace(rules, evidence).indexes
    return [rules.text_of(k) for k in alive.tolist() if rules.nodes[k] == rules.nodes[alive[0]]]


def plain_reader_wins(record, takes_rules):
    """The replay one step at a time, with the game itself drawing the counterexamples."""
    item = record.item
    own = Game(item, Interventions(budget=100))
    for turn in [*record.turns, None, None]:
        if turn and turn.action == "experiment":
            own.step(Experiment(turn.scene))
        elif (turn is None or turn.rule is not None) and not own.outcome:
            tied = shortest(item, own.observation().labelled) or ["false"]
            theirs = turn and not turn.fault and language(item.world).find(turn.rule)
            own.step(
                Submit(theirs.text if takes_rules and theirs and theirs.text in tied else tied[0])
            )
        if own.outcome:
            return own.outcome == "win"


def test_the_readers_are_those_of_a_plain_replay():
    games = [erratic(item) for item in zbench.manifest().items[:90:2]]
    replays = replay(GameTable.of(games), "language").each()
    assert [each.reader for each in replays] == [plain_reader_wins(g, True) for g in games]
    assert [each.evidence for each in replays] == [plain_reader_wins(g, False) for g in games]
    assert 0 < sum(each.evidence for each in replays) < sum(each.reader for each in replays) < 45


@pytest.mark.parametrize("discord", [0.01, 0.05, 0.3])
def test_a_cause_that_is_truly_0_is_seldom_named(runs, discord):
    """Each replay turns as many wins into losses as the reverse, class by class."""
    (arm,) = zbench.load(runs["seed-only"])
    averages = Averages(arm, 0.95)
    table = arm.game_table()
    _, classes = np.unique([hidden.text for hidden in table.games["hidden"]], return_inverse=True)
    rng = np.random.default_rng(0)
    trials, named = 200, 0
    for _ in range(trials):
        signs = rng.choice([-1, 1], classes.max() + 1)[classes]
        differs = (rng.random(classes.max() + 1) < discord)[classes] & (
            rng.random(len(table)) < 0.8
        )
        figure = averages.difference(signs * differs)
        named += figure.estimate > 0 and figure.is_established(0.95)
    assert named / trials <= 0.05
