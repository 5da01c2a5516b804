"""Causes under the language, on players whose true cause is known. The depth here is 5."""

import random

import numpy as np
import pytest
from msgspec import structs

import zbench
from support.games import small_world
from support.reasoner import reasoner
from zbench import training
from zbench.analysis.diagnosis.causes import CAUSES, replay
from zbench.analysis.diagnosis.diagnostics import Averages
from zbench.analysis.diagnosis.summaries import Share
from zbench.analysis.survey import survey
from zbench.formats.table import GameTable
from zbench.reports.layouts import gains, overview, verdicts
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
from zendo_core.languages import occam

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


def classic_game():
    return small_world(STANDARD.vocabulary.attributes, "size", 3, False, CLASSIC).definition


@pytest.mark.parametrize("is_short_list", [False, True])
@pytest.mark.parametrize(
    ("vice", "cause"),
    [
        ({"experiments": 0}, "stopping"),
        ({"experiments": 4}, "stopping"),
        ({"experiments": 12, "tries": 1}, "choosing"),
        ({"memory": 4}, "reading"),
    ],
)
def test_so_does_one_with_hypotheses_of_its_own(tmp_path, vice, cause, is_short_list):
    games = {"tiers": "T2", "per_family": 4}
    if is_short_list:
        games = {"manifest": training.sample(48, game=classic_game())}
    zbench.run(reasoner(**vice), tmp_path / "run.jsonl", **games)
    assert leading(zbench.diagnose(zbench.load(tmp_path / "run.jsonl"))) == cause


def test_a_survey_foretells_what_seed_only_wins(tmp_path):
    game = classic_game()
    zbench.run("seed-only", tmp_path / "run.jsonl", manifest=training.sample(200, game=game))
    won = zbench.score(zbench.load(tmp_path / "run.jsonl")).headline.estimate
    (family,) = survey(game).families
    guessed = family.trials["seed_only"].mean()
    assert guessed == pytest.approx(won, abs=0.1)
    assert max(won, guessed) < 1


def test_rules_beyond_the_depth_make_no_prior_and_no_leading_cause(arm_of, monkeypatch):
    deeper, aimless = arm_of("occam"), arm_of("aimless", max_experiments=11)
    knowing = arm_of("greedy", tiers="T3,T6", max_experiments=5)
    assert "The rest is a prior" in verdicts.sentences(zbench.diagnose(knowing))[1]
    monkeypatch.setenv("ZBENCH_NODES", "4")
    diagnosis = zbench.diagnose(deeper)
    too_long = [g for g in deeper.games.values() if not language("basic").find(g.item.rule)]
    assert diagnosis.language.habits["all"].beyond_depth == len(too_long) > 0
    assert diagnosis.language.prior.estimate == pytest.approx(len(too_long) / len(deeper.games))
    assert diagnosis.language.prior_within_depth.estimate == 0
    assert verdicts.sentences(diagnosis)[1].endswith("so this shows no clear prior.")
    assert "hide a rule too long for occam" in str(overview.diagnostics([diagnosis]))
    assert "better prior" not in " ".join(gains.sentences(zbench.compare(deeper, aimless)))


def test_what_is_out_of_reach_is_told_last(arm_of):
    diagnosis = zbench.diagnose(arm_of("hasty", tiers="T4", first=40))
    assert leading(diagnosis) == "beyond"
    first, *_, last = verdicts.sentences(diagnosis)
    assert first.startswith("Stops too early")
    assert last.endswith("since some rules are longer than any that it considers.")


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


def test_a_loss_to_bad_replies_is_noted_only_if_it_costs_points(arm_of):
    diagnosis = zbench.diagnose(arm_of("hasty"))
    habits = diagnosis.language.habits
    for cause in CAUSES:
        habits[cause] = structs.replace(habits[cause], invalid_rules=Share(1, 1))
    noted = verdicts.causes_of_bad_replies(diagnosis)
    assert "stopping" in noted
    assert "reading" not in noted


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
    assert gains.sentences(comparison)[0].endswith("has a better reading of the evidence.")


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


def test_a_gain_in_the_guess_may_have_two_reasons_and_hide_worse_evidence(arm_of):
    knowing, careless = (arm_of(name, tiers="T2,T3") for name in ("greedy", "careless"))
    for arms in [(knowing, careless), (careless, knowing)]:
        assert gains.sentences(zbench.compare(*arms))[0].endswith(
            f"So {knowing.name} has a better prior and a better reading of the evidence, "
            f"while {careless.name} has a better way to experiment."
        )


def test_more_experiments_are_called_a_method_and_one_name_has_one_number(arm_of):
    arms = arm_of("occam"), arm_of("hasty")
    comparison = zbench.compare(*arms)
    assert comparison.language.split["use"].estimate == 0
    assert gains.sentences(comparison)[0].endswith("So occam has a better way to experiment.")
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
    assert (alone.pop("language"), alone.pop("agreement")) == (None, None)
    assert 0 < beside.pop("agreement") < 1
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


def plain_occam(item, allowances):
    """Whether it wins, and its experiments. Before each submission it may have run so many."""
    rules, own, ran = language(item.world), Game(item, Interventions(budget=100)), 0
    for allowed in allowances:
        alive = VersionSpace(rules, own.observation().labelled)
        while ran < allowed and alive.alive and alive.p_ideal < occam.SURE:
            turn = own.step(Experiment(alive.best_experiment().scene))
            alive, ran = alive.observe(turn.scene, turn.label), ran + 1
        if not alive.alive or own.step(Submit(rules.text_of(int(alive.indexes[0])))).correct:
            return bool(alive.alive), ran
    return False, ran


def allowances(record):
    """How many experiments the player had run at each submission, used or not."""
    actions = [turn.action == "experiment" for turn in record.turns]
    used = [sum(actions[:n]) for n, turn in enumerate(record.turns) if turn.rule is not None]
    return [*used, sum(actions), sum(actions)][:2]


@pytest.mark.parametrize(("sure", "rules"), [(0.95, CLASSIC), (0.3, CLASSIC[1:])])
def test_occams_replays_are_those_of_a_plain_one(monkeypatch, sure, rules):
    """A rash one is often sure and wrong, and then needs the experiments that it left unused."""
    monkeypatch.setattr(occam, "SURE", sure)  # each case has a game, and so a language, of its own
    game = small_world(STANDARD.vocabulary.attributes, "size", 3, False, rules).definition
    records = [erratic(item) for item in training.sample(40, game=game).items]
    replays = replay(GameTable.of(records), "language").each()
    assert 0 < sum(each.chooser for each in replays) < sum(each.occam for each in replays)
    for record, found in zip(records, replays, strict=True):
        assert found.chooser == plain_occam(record.item, allowances(record))[0]
        assert (found.occam, found.occam_experiments) == plain_occam(record.item, [24, 24])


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
