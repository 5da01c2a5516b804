"""Stated hypotheses: the measures against a plain computation, and players with one known habit."""

import csv
import functools
import io
import itertools
import json
import random
from fractions import Fraction
from statistics import fmean

import pytest

import zbench
from support import assert_close, plain
from support.believers import believer
from support.files import BLUE, RED, scene, transcript, write_lines
from support.games import small_world
from zbench import stats
from zbench.formats.manifests import Manifest
from zbench.reports.layouts.findings import sentences
from zendo_core import catalog, language

ATTRIBUTES = {"color": ["RED", "BLUE"], "size": ["SMALL", "MEDIUM", "LARGE"]}
PIECES = [{"color": color, "size": size} for color, size in itertools.product(*ATTRIBUTES.values())]
SCENES = [list(row) for size in (1, 2) for row in itertools.product(PIECES, repeat=size)]
LAW = [Fraction(1, 2 * 6 ** len(each)) for each in SCENES]
SHARES = ("stated", "positive_tests", "refuted", "fitting", "kept_refuted", "rated")
RELATIONS = ("right", "narrower", "wider", "other")


@functools.cache
def true_of(rule):
    """The numbers of the scenes that a rule calls true."""
    form = plain.read(rule)
    return frozenset(k for k, each in enumerate(SCENES) if plain.value(form, each, {}, ATTRIBUTES))


class Plain:
    """Random games in a world of 42 scenes, measured by the definitions as they are made."""

    def __init__(self, world):
        self.rng = random.Random(0)
        classes = list(language(world))
        sizes = [each.rule.nodes for each in classes]
        weights = {size: 1 / sum(other <= size for other in sizes) for size in set(sizes)}
        self.prior = [(true_of(each.text), weights[each.rule.nodes]) for each in classes]
        self.rules = ["true", "false", *(each.text for each in classes[:60])]
        self.found = {name: [] for name in (*SHARES, *RELATIONS, "severity", "lingering")}
        self.bets = []
        self.agreements = []

    def game(self, number, hidden):
        rng, truth = self.rng, true_of(hidden)
        shown = [rng.choice(sorted(truth)), rng.choice(sorted(set(range(42)) - truth))]
        seeds = [SCENES[k] for k in shown]
        turns, rights, refuted, submitted = [], [], None, None
        rule = rng.choice(self.rules)
        for _ in range(rng.randrange(9)):
            rule = rng.choice([rule, f"(not (not {rule}))", hidden, *rng.sample(self.rules, 2)])
            calls = true_of(rule)
            turn = {"confidence": rng.choice([None, 0, 0.1, 0.3, 0.7, 1, rng.random()])}
            if rng.random() < 0.25:
                turn |= {"action": "submit", "rule": rule}
                submitted = calls
                if calls != truth:
                    shown.append(rng.choice(sorted(calls ^ truth)))
                    turn["counterexample"] = SCENES[shown[-1]]
            else:
                shown.append(rng.randrange(42))
                turn |= {"action": "experiment", "scene": SCENES[shown[-1]]}
                self.found["stated"].append(is_stated := rng.random() < 0.8)
                if not is_stated:
                    turns.append(turn | {"hypothesis": "(oops"})
                    refuted = None
                    continue
                turn["hypothesis"] = rule
                if refuted is not None:
                    self.found["kept_refuted"].append(calls == refuted)
                refuted = calls if self.experiment(calls, truth, shown) else None
                rights.append(calls == truth)
            turns.append(turn)
            self.found["rated"].append(turn["confidence"] is not None)
            if turn["confidence"] is not None:
                self.bets.append((turn["confidence"], calls == truth))
            if submitted == truth:
                if rights or all(each["action"] == "submit" for each in turns):
                    streak = itertools.takewhile(bool, rights[::-1])
                    self.found["lingering"].append(len(list(streak)))
                break
        if submitted is not None:
            sides = (truth, set(range(42)) - truth)
            chances = [
                sum(LAW[k] for k in side - (submitted ^ truth)) / sum(LAW[k] for k in side)
                for side in sides
            ]
            self.agreements.append(float(sum(chances) / 2))
        return {
            "task_id": number,
            "tier": "only",
            "rule": hidden,
            "seeds": seeds,
            "turns": turns,
        } | {"finished": True}

    def experiment(self, calls, truth, shown):
        *before, tried = shown
        alive = [(each, weight) for each, weight in self.prior if not (each ^ truth) & {*before}]
        against = sum(weight for each, weight in alive if tried in each ^ calls)
        facts = {
            "positive_tests": tried in calls,
            "refuted": tried in calls ^ truth,
            "fitting": not (calls ^ truth) & {*before},
            "right": calls == truth,
            "narrower": calls < truth,
            "wider": calls > truth,
            "other": not (calls <= truth or calls >= truth),
            "severity": against / sum(weight for _, weight in alive),
        }
        for name, value in facts.items():
            self.found[name].append(value)
        return facts["refuted"]


def test_the_measures_agree_with_a_plain_computation(cli, tmp_path):
    world = small_world(ATTRIBUTES, "size", 2, False)
    expected = Plain(world)
    hidden = [each.text for each in catalog(world)] * 30
    games = [expected.game(number, rule) for number, rule in enumerate(hidden)]
    unfinished = games[0] | {"task_id": "open", "finished": False, "turns": games[0]["turns"][:-1]}
    arms = zbench.load(
        write_lines(tmp_path / "a.jsonl", [*games, unfinished]), game=world.definition
    )
    diagnosis = zbench.diagnose(arms)
    found = diagnosis.hypotheses
    for name in (*SHARES, *RELATIONS):
        share, flags = getattr(found, name), expected.found[name]
        assert 0 < sum(flags) == share.n < share.m == len(flags), name
    assert_close(found.severity, fmean(expected.found["severity"]))
    assert_close(found.lingering, fmean(expected.found["lingering"]))
    assert_close(found.brier, fmean((chance - right) ** 2 for chance, right in expected.bets))
    assert_close(found.overconfidence, fmean(chance - right for chance, right in expected.bets))
    assert_close(diagnosis.agreement, fmean(expected.agreements))
    for k, each in enumerate(found.calibration):
        own = [bet for bet in expected.bets if k / 10 <= bet[0] < (k + 1) / 10 + (k == 9)]
        assert (each.n, each.m) == (sum(right for _, right in own), len(own))
        assert_close(each.confidence, fmean(chance for chance, _ in own))

    rows = [row for row in zbench.decision_rows(arms, prior="language") if row["task_id"] != "open"]
    for name, values in expected.found.items():
        assert [row[name] for row in rows if row[name] is not None] == pytest.approx(values), name
    rows = zbench.game_rows(arms, causes=False)[:-1]
    agreements = [row["agreement"] for row in rows if row["submissions"]]
    assert agreements == pytest.approx(expected.agreements)
    runs = sum(row["stated"] * row["experiments"] for row in rows if row["experiments"])
    assert runs == pytest.approx(found.stated.n)


def test_a_run_without_hypotheses_has_only_agreement(cli, tmp_path):
    last = [{"action": "submit", "rule": BLUE}, {"action": "submit", "rule": "true"}]
    write_lines(tmp_path / "a.jsonl", [transcript(), transcript(task_id="g2", turns=last)])
    report = cli.json("diagnose", "a.jsonl")
    assert (report["agreement"], report["hypotheses"]) == ((1 + 0.5) / 2, None)
    assert "hypothes" not in cli("diagnose", "a.jsonl", "--csv", "-", "--latex", "a.tex").stdout
    assert "hypothes" not in cli("diagnose", "a.jsonl").stdout


def test_a_player_that_is_asked_and_states_none_is_counted(cli, tmp_path):
    reply = json.dumps({"action": "experiment", "scene": scene("red").to_json(), "confidence": 1})
    zbench.run(lambda _: reply, "a.jsonl", tiers="T1", first=2, budget=5, hypotheses=True)
    found = cli.json("diagnose", "a.jsonl")["hypotheses"]
    assert (found["stated"], found["brier"], found["severity"]) == ({"n": 0, "m": 6}, None, None)
    assert (
        "stated hypotheses" in cli("diagnose", "a.jsonl", "--prior", "catalog", "--details").stdout
    )


def test_a_game_won_in_silence_says_nothing_of_lingering(tmp_path):
    tried = {"action": "experiment", "scene": scene("red").to_json()}
    games = [
        transcript(task_id=name, turns=[*turns, {"action": "submit", "rule": RED}])
        for name, turns in {"a": [tried | {"hypothesis": RED}] * 4, "b": [tried] * 4}.items()
    ]
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", games))
    assert zbench.diagnose(arms).hypotheses.lingering == 4


def test_a_calibrated_player_lies_on_the_diagonal(tmp_path):
    """In each game it is right in just so many of twenty experiments as it says."""
    games = []
    for right in range(1, 20, 2):
        tried = {"action": "experiment", "scene": scene("red").to_json(), "confidence": right / 20}
        turns = [tried | {"hypothesis": RED if k < right else BLUE} for k in range(20)]
        games.append(transcript(task_id=right, turns=turns, finished=True))
    diagnosis = zbench.diagnose(zbench.load(write_lines(tmp_path / "a.jsonl", games)))
    bins = diagnosis.hypotheses.calibration
    assert [each.confidence for each in bins] == pytest.approx([each.n / each.m for each in bins])
    assert "overconfident" not in str(sentences(diagnosis))


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A believer's run, on the dev games of half of the rules that are within the tests' depth."""
    folder = tmp_path_factory.mktemp("believers")
    items = [each for each in zbench.manifest().items if each.world.name == "basic"]
    rules = dict.fromkeys(item.rule for item in items)
    short = [rule for rule in rules if language("basic").index_of(rule) is not None][::2]
    manifest = Manifest("short", tuple(item for item in items if item.rule in short))

    @functools.cache
    def play(name, **settings):
        path = folder / f"{name}{''.join(map(str, settings.values()))}.jsonl"
        zbench.run(believer(name), path, manifest=manifest, hypotheses=True, **settings)
        return path

    return play


HABITS = ("confirmation bias", "Tests negatively", "perseverance", "overconfident", "on testing")


@pytest.mark.parametrize(
    ("player", "opening", "habit"),
    [
        ("confirming", "Chooses weak experiments", "confirmation bias"),
        ("denying", "Chooses weak experiments", "Tests negatively"),
        ("clinging", "Misreads its evidence", "perseverance"),
        ("rash", "Stops too early", "overconfident"),
        ("boastful", "Loses none", "overconfident"),
        ("thorough", "Loses none", "on testing"),
        ("occam", "Loses none", None),
    ],
)
def test_a_habit_has_a_sentence_of_its_own(played, player, opening, habit):
    first, *others = sentences(zbench.diagnose(zbench.load(played(player))))
    assert first.startswith(opening)
    assert not any(each in first for each in HABITS)
    found = [each for each in HABITS if each in str(others)]
    # In a game that it wins, the clinging player was right from its fourth scene on.
    assert found == [habit] * bool(habit) + ["on testing"] * (player == "clinging")


def test_occam_stands_beside_an_arm_over_as_many_experiments(played):
    found = zbench.diagnose(zbench.load(played("thorough", max_experiments=4))).hypotheses
    assert found.occam.stated == found.stated
    assert len(found.occam.right_by) == 5


def test_occam_beside_an_arm_has_its_second_submission_too(played):
    arms = zbench.load(played("occam", max_experiments=7))
    assert any(game.outcome == "win" and game.turns[-2].rule for game in arms[0].finished())
    found = zbench.diagnose(arms).hypotheses
    assert (found.right_by, found.lingering) == (found.occam.right_by, found.occam.lingering)


def test_right_by_counts_hypotheses_and_then_the_last_submission(cli, tmp_path):
    def game(name, hypotheses, last):
        tried = {"action": "experiment", "scene": scene("red").to_json()}
        turns = [tried | {"hypothesis": rule} for rule in hypotheses]
        turns.append({"action": "submit", "rule": last})
        return transcript(task_id=name, turns=turns, finished=True)

    games = [game("a", [BLUE], RED), game("b", [BLUE, RED, RED], BLUE)]
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", games))
    assert zbench.diagnose(arms).hypotheses.right_by == [0, 1, 1, 0.5]


def test_a_strong_arm_is_told_so_and_gets_its_curve(cli, played, tmp_path):
    lines = cli("diagnose", played("thorough")).stdout.splitlines()
    assert len(lines) <= 24
    screen = " ".join(lines)
    assert "Nearly always wins" in screen
    assert "right_by" in screen
    assert "occam for thorough" in screen


def test_hypotheses_in_english_are_said_to_be_unread(tmp_path):
    game = transcript()
    game["turns"][0] |= {"hypothesis": "something is red", "confidence": 0.5}
    game["turns"][-1] |= {"confidence": 0.9}
    said = str(sentences(zbench.diagnose(zbench.load(write_lines(tmp_path / "a.jsonl", [game])))))
    assert "could not be read in 1 of 1 experiment" in said
    assert "rest on its submissions alone" in said


def test_confidences_on_another_scale_give_no_calibration(played, tmp_path):
    """Of confidences from 1 to 100 only the lowest is valid, and it reads as certainty."""
    games = []
    for game in zbench.load(played("occam"))[0].finished():
        turns = [
            {"action": "experiment", "scene": turn.scene.to_json(), "hypothesis": turn.hypothesis}
            | {"confidence": 1 + 5 * number}
            for number, turn in enumerate(game.turns)
            if turn.action == "experiment"
        ]
        turns.append({"action": "submit", "rule": game.item.rule, "confidence": 99})
        seeds = [seed.to_json() for seed, _ in game.item.seeds]
        names = {name: getattr(game.item, name) for name in ("task_id", "tier", "rule")}
        games.append(transcript(**names, seeds=seeds, turns=turns))
    diagnosis = zbench.diagnose(zbench.load(write_lines(tmp_path / "a.jsonl", games)))
    found = diagnosis.hypotheses
    assert (found.rated.n, found.rated.m) == (len(games), sum(len(g["turns"]) for g in games))
    assert (found.brier, found.overconfidence) == (None, None)
    assert not any(each.m for each in found.calibration)
    assert "not on the scale of 0 to 1" in str(sentences(diagnosis))
    assert "overconfident" not in str(sentences(diagnosis))


def test_occams_values_are_those_of_its_own_run(played):
    found = zbench.diagnose(zbench.load(played("occam", submissions=1))).hypotheses
    for name in (*SHARES, *RELATIONS, "severity", "lingering"):
        assert getattr(found, name) == getattr(found.occam, name), name
    assert found.brier == pytest.approx(found.occam.brier, abs=1e-3)  # it states three decimals


def test_compare_pairs_the_measures_by_class(cli, played, tmp_path):
    paths = played("confirming"), played("occam")
    files = "--csv", "a.csv", "--latex", "a.tex"
    report = cli.json("compare", "--a", paths[0], "--b", paths[1], "--no-causes", *files)
    diagnoses = [cli.json("diagnose", path, "--no-causes") for path in paths]
    shares = [each["hypotheses"]["positive_tests"] for each in diagnoses]
    a, b = (share["n"] / share["m"] for share in shares)
    assert_close(
        report["hypotheses"]["positive_tests"], {"a": a, "difference": {"estimate": a - b}}
    )
    assert report["hypotheses"]["positive_tests"]["difference"]["ci"][0] > 0.4

    games = zip(*(zbench.game_rows(zbench.load(path), causes=False) for path in paths), strict=True)
    samples = [
        stats.Sample(x["family"], x["hidden_rule"], x["agreement"] - y["agreement"])
        for x, y in games
    ]
    assert_close(report["agreement"]["difference"]["se"], stats.clustered_mean(samples, True).se)

    assert "severity" in (tmp_path / "a.tex").read_text()
    (row,) = csv.DictReader(io.StringIO((tmp_path / "a.csv").read_text()))
    assert float(row["hypotheses_positive_tests"]) == pytest.approx(a - b)


def test_the_sheet_and_the_latex_hold_the_measures(cli, played, small_run, tmp_path):
    sheet = cli("diagnose", small_run, played("denying"), "--csv", "-", "--latex", "a.tex").stdout
    rows = {row["arm"]: row for row in csv.DictReader(io.StringIO(sheet))}
    assert rows["small"]["hypotheses_refuted_n"] == ""
    assert int(rows["denying"]["hypotheses_positive_tests_n"]) == 0
    assert int(rows["denying"]["occam_positive_tests_n"]) > 0
    assert "Brier score" in (tmp_path / "a.tex").read_text()
