"""Causes under the language, on players whose true cause is known. The depth here is 5."""

import functools

import pytest

import zbench
from support.games import small_world
from support.reasoner import reasoner
from zbench import training
from zbench.analysis.diagnosis.causes import CAUSES
from zbench.analysis.scores.figure import Figure
from zbench.analysis.scores.paired_turns import verdicts_for
from zbench.analysis.survey import survey
from zbench.formats.manifests import Manifest
from zbench.reports.layouts import findings, gains, overview
from zendo_core import Experiment, Submit, language
from zendo_core.definitions import STANDARD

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

    @functools.cache
    def arm(player, **options):
        path = folder / f"{'-'.join(map(str, [player, *options.values()]))}.jsonl"
        zbench.run(player, path, **{"tiers": "T2"} | options)
        return zbench.load(path)[0]

    return arm


def estimates(figures):
    return {name: figure.estimate for name, figure in figures.items()}


def leading(diagnosis):
    causes = estimates(diagnosis.causes)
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
    said = findings.sentences(diagnosis)
    assert said[0].startswith(opening)
    assert "beyond its evidence" not in " ".join(said)
    assert ("contradicts a scene" in said[0]) == (player == "careless")


def classic_game():
    return small_world(STANDARD.vocabulary.attributes, "size", 3, False, CLASSIC).definition


@pytest.mark.parametrize("world", ["basic", "relational", "counting"])
@pytest.mark.parametrize(
    ("vice", "cause"),
    [
        ({"experiments": 3}, "stopping"),
        ({"experiments": 20, "tries": 1, "scenes": 8}, "choosing"),
        ({"experiments": 24, "tries": 40, "memory": 3}, "reading"),
    ],
)
def test_so_does_one_with_hypotheses_of_its_own_in_every_world(tmp_path, vice, cause, world):
    shape = STANDARD.world_of({"basic": "T1", "relational": "T5", "counting": "T6"}[world])
    pieces = STANDARD.vocabulary.attributes, "size", shape.max_pieces, shape.ordered
    game = small_world(*pieces, CLASSIC).definition
    zbench.run(reasoner(**vice), tmp_path / "run.jsonl", manifest=training.sample(16, game=game))
    assert leading(zbench.diagnose(zbench.load(tmp_path / "run.jsonl"))) == cause


def test_a_survey_foretells_what_seed_only_wins(tmp_path):
    game = classic_game()
    zbench.run("seed-only", tmp_path / "run.jsonl", manifest=training.sample(200, game=game))
    won = zbench.score(zbench.load(tmp_path / "run.jsonl")).headline.estimate
    (family,) = survey(game).families
    guessed = family.trials["seed_only"].mean()
    assert guessed == pytest.approx(won, abs=0.1)
    assert max(won, guessed) < 1


def test_rules_beyond_the_depth_make_no_prior(arm_of, monkeypatch):
    deeper = arm_of("occam")
    monkeypatch.setenv("ZBENCH_NODES", "4")
    diagnosis = zbench.diagnose(deeper)
    too_long = [g for g in deeper.games.values() if not language("basic").find(g.item.rule)]
    assert diagnosis.habits["all"].beyond_depth == len(too_long) > 0
    assert diagnosis.beyond_evidence.estimate == 0
    screen = str(overview.overview([diagnosis]))
    assert "hide a rule too long for occam" in screen
    assert "up to 4 nodes (ZBENCH_NODES=4)" in screen


def test_what_is_out_of_reach_is_told_last(arm_of):
    diagnosis = zbench.diagnose(arm_of("hasty", tiers="T4", first=40))
    assert leading(diagnosis) == "beyond"
    first, *_, last = findings.sentences(diagnosis)
    assert first.startswith("Stops too early")
    assert "the rule is longer than any that occam considers (24)" in last


@pytest.mark.parametrize("most", [0, 5, 9, 30])
def test_occam_under_any_limit_never_misreads_and_has_no_prior(arm_of, most):
    diagnosis = zbench.diagnose(arm_of("occam", max_experiments=most))
    assert diagnosis.causes["reading"].estimate == diagnosis.beyond_evidence.estimate == 0
    assert (diagnosis.causes["stopping"].estimate == 0) == (most == 30)
    assert all(game.reader_wins == (game.outcome == "win") for game in diagnosis.games.values())
    said = findings.sentences(diagnosis)
    assert said[0].startswith("Loses none" if most == 30 else "Runs out of experiments")
    assert said[-1].startswith("Nearly always wins") == (most == 30)


def test_occam_keeps_back_the_price_of_two_submissions_at_most(arm_of):
    usual, many = arm_of("occam"), arm_of("occam", submissions=10)
    assert [game.turns for game in many.finished()] == [game.turns for game in usual.finished()]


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
        said = findings.sentences(zbench.diagnose(wordy, prior=prior))[0]
        assert "its last rule fits, but is longer than needed" in said
    comparison = zbench.compare(sound, wordy)
    assert comparison.split["evidence"].estimate == 0
    assert comparison.split["use"].estimate == comparison.headline.estimate > 0.3
    assert comparison.verdicts == ["reading"]


def patchwork(game):
    """The hidden rule, with an exception that no scene so far shows."""
    for piece in game.item.world.vocabulary.pieces:
        tests = " ".join(f"(= ({name} x) {value})" for name, value in piece._asdict().items())
        odd = f"(= (count x (and {tests})) 3)"
        rule = f"(or (and {game.item.rule} (not {odd})) (and {odd} (not {game.item.rule})))"
        if not any(scene.pieces == (piece,) * 3 for scene, _ in game.observation().labelled):
            return rule


@pytest.fixture(scope="module")
def short_rules(tmp_path_factory):
    """A player's dev games of the basic world, as far as their rules are within the depth."""
    folder = tmp_path_factory.mktemp("short")
    items = [each for each in zbench.manifest().items if each.world.name == "basic"]
    short = [each for each in items if language("T1").index_of(each.rule) is not None]
    manifest = Manifest("short", tuple(short))

    @functools.cache
    def arm(name):
        player, _, most = name.partition(" at ")
        path = folder / f"{name}.jsonl"
        zbench.run(player, path, arm=player, manifest=manifest, max_experiments=int(most or 30))
        return zbench.load(path)[0]

    return arm


@pytest.mark.parametrize(
    ("a", "b", "verdicts", "said"),
    [
        ("occam", "aimless at 11", ["experiments"], "occam experiments better"),
        ("random at 11", "aimless at 11", ["prior"], "random has a prior"),
        ("aimless at 11", "careless", ["reading"], "aimless reads its evidence better"),
    ],
)
def test_a_gain_is_named_only_where_both_readers_find_it(short_rules, a, b, verdicts, said):
    arms = short_rules(a), short_rules(b)
    for comparison in (zbench.compare(*arms), zbench.compare(*arms[::-1], prior="catalog")):
        assert comparison.verdicts == verdicts
        assert said in gains.explanation(comparison)[0].text
        assert comparison.split == comparison.split_by_reader[comparison.prior]


def test_experiments_that_only_the_catalog_values_are_called_tuned():
    def figure(estimate):
        return Figure(estimate, (estimate - 0.04, estimate + 0.04))

    splits = {
        "language": {"evidence": figure(-0.15), "use": figure(0.24)},
        "catalog": {"evidence": figure(0.09), "use": figure(0)},
    }
    beyond = {"a": figure(0.46), "b": figure(0.21)}
    assert verdicts_for(1, splits, beyond, 0.95) == ["tuned"]
    assert verdicts_for(-1, splits, beyond, 0.95) == []


def test_compare_and_diagnose_give_one_name_one_number(short_rules):
    arms = short_rules("random at 11"), short_rules("hasty")
    comparison = zbench.compare(*arms)
    ours, theirs = map(zbench.diagnose, arms)
    for cause in CAUSES:
        expected = ours.causes[cause].estimate - theirs.causes[cause].estimate
        assert comparison.causes[cause].estimate == pytest.approx(expected)
    for name in ("bits_per_exp", "chance_first", "p_first"):
        assert comparison.measures[name].a == pytest.approx(getattr(ours.summary["all"], name))
    gain = ours.win_rate.estimate - ours.evidence.estimate
    assert comparison.beyond_evidence["a"].estimate == pytest.approx(gain)
    assert ours.beyond_evidence.estimate == pytest.approx(gain)
    assert any(each.startswith("Wins beyond its evidence") for each in findings.sentences(ours))


def test_the_published_measures_do_not_depend_on_the_prior(cli, small_run):
    ours, listed = (cli.json("diagnose", small_run, "--prior", p) for p in ("language", "catalog"))
    assert (ours["version"], ours["nodes"]) == (2, {"basic": 5, "relational": 5, "counting": 5})
    assert (listed["prior"], listed["nodes"]) == ("catalog", None)
    row, catalogs = ours["summary"]["all"], listed["summary"]["all"]
    assert row["p_first"] == catalogs["p_first"] == catalogs["chance_first"] != row["chance_first"]
    assert row["conversion"] == catalogs["conversion"]
    assert [g["w0"] for g in ours["games"].values()] == [g["w0"] for g in listed["games"].values()]
    assert "occam" not in cli("diagnose", small_run, "--prior", "catalog").stdout
