"""Games that were played elsewhere: options, guesses in prose, and repeats."""

import random
from statistics import fmean

import pytest

import zbench
from support.files import BLUE, RED, transcript, write_lines
from zendo_core import VersionSpace, catalog, label, language, random_scenes

ITEMS = [item for item in zbench.manifest().items if item.tier in ("T1", "T2")]
SPACES = {"catalog": catalog, "language": language}


def hands(item):
    return [random_scenes(item.world, 6, item.seed + turn) for turn in range(8)]


def played(item, space, choose):
    """A transcript, and for each turn before the rule is settled: its bits, any, and the best."""
    alive, turns, bits = VersionSpace(space, item.seeds), [], []
    for hand in hands(item):
        promised = list(map(alive.information, hand))
        place = choose(promised)
        chance = space.weights[space.index_of(item.rule)] / space.weights[alive.indexes].sum()
        if chance <= 0.5 + 1e-9:
            bits.append((promised[place], fmean(promised), max(promised)))
        options = list(map(str, hand))
        turns.append({"action": "experiment", "scene": options[place], "options": options})
        alive = alive.observe(hand[place], label(item.rule, [hand[place]], item.world)[0])
    names = {name: getattr(item, name) for name in ("task_id", "tier", "rule")}
    seeds = [str(each) for each, _ in item.seeds]
    return transcript(**names, seeds=seeds, turns=turns, finished=True), bits


def best(promised):
    return next(k for k, bits in enumerate(promised) if bits >= max(promised) - 1e-9)


@pytest.mark.parametrize(("prior", "step"), [("catalog", 2), ("language", 3)])
def test_the_best_option_has_a_skill_of_1_and_any_option_about_0(cli, tmp_path, prior, step):
    space = SPACES[prior]("basic")
    items = [item for item in ITEMS[::step] if space.find(item.rule)]
    rng = random.Random(0)
    found = {}
    for arm, choose in {"best": best, "any": lambda bits: rng.randrange(len(bits))}.items():
        games, bits = zip(*(played(item, space, choose) for item in items), strict=True)
        path = write_lines(tmp_path / f"{arm}.jsonl", games)
        found[arm] = report = cli.json("diagnose", path, "--prior", prior)
        turns = [turn for game in bits for turn in game]
        choice = report["choice"]
        assert choice["turns"] == len(turns)
        expected = list(map(fmean, zip(*turns, strict=True)))
        assert [choice[name] for name in ("played", "any", "best")] == pytest.approx(expected)
    assert found["best"]["choice"]["skill"]["estimate"] == pytest.approx(1)
    low, high = found["any"]["choice"]["skill"]["ci"]
    assert -0.3 < low < 0 < high < 0.3
    arms = "--a", "best.jsonl", "--b", "any.jsonl"
    gain = cli.json("compare", *arms, "--prior", prior, "--no-causes")["choice"]
    assert gain["skill"]["a"] == pytest.approx(1)
    assert gain["skill"]["difference"]["ci"][0] > 0.7

    # The ideal player has the same options, so it settles a rule just when the best player does.
    for ours, theirs in zip(*(each["games"].values() for each in found.values()), strict=True):
        assert ours["ideal_needs"] == theirs["ideal_needs"]
        assert ours["cause"] != "choosing"
        assert ours["settled_after"] == (ours["ideal_needs"] if ours["ideal_needs"] <= 8 else None)
    assert "choosing" in {game["cause"] for game in found["any"]["games"].values()}


def test_the_ideal_player_is_free_at_a_turn_without_options(tmp_path):
    free = {"action": "experiment", "scene": "green block small flat"}
    bound = free | {"options": [free["scene"]]}  # a seed, which tells nothing
    games = [
        transcript(task_id=name, turns=turns, finished=True)
        for name, turns in {"none": [], "late": [free, bound], "two": [bound, bound]}.items()
    ]
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", games))
    none, late, two = (g.ideal_needs for g in zbench.diagnose(arms, prior="catalog").games.values())
    assert (late, two) == (none + 1, none + 2)
    assert zbench.diagnose(arms, prior="catalog").choice.turns == 0  # one option is no choice


def test_a_guess_in_prose_counts_for_the_outcome_and_for_no_measure_of_rules(cli, tmp_path):
    wrong = {"action": "submit", "text": "blue things", "correct": False}
    right = {"action": "submit", "text": "red things", "correct": True}
    games = [
        transcript(turns=[{"action": "submit", "rule": BLUE}, right]),
        transcript(task_id="lost", turns=[wrong, wrong]),
    ]
    report = cli.json("diagnose", write_lines(tmp_path / "a.jsonl", games))
    row = report["summary"]["all"]
    assert (row["wins"], row["subs_per_game"], row["contradicting"]["m"]) == (1, 2, 1)
    assert report["habits"]["all"]["invalid_rules"]["n"] == 0
    assert (report["agreement"], report["games"]["lost"]["cause"]) == (None, "stopping")
    said = " ".join(cli("diagnose", "a.jsonl", "--details").stdout.split())
    assert "3 of 4 submissions are in prose" in said
    assert "It leaves out games whose last guess is in prose" in said
    assert [row["action"] for row in zbench.decision_rows(zbench.load("a.jsonl"))][1] == "prose"


def test_repeats_tell_plays_of_one_item_apart(tmp_path):
    lost = [{"action": "submit", "rule": BLUE}] * 2
    games = [transcript(repeat=0), transcript(repeat=1, turns=lost)]
    (arm,) = zbench.load(write_lines(tmp_path / "a.jsonl", games))
    assert (zbench.score(arm).headline.estimate, list(arm.games)) == (0.5, ["g1@0", "g1@1"])
    assert [row["seed"] for row in zbench.game_rows(arm)] == ["0", "1"]


@pytest.mark.parametrize(
    ("turn", "error"),
    [
        ({"action": "submit", "text": RED}, 'needs its verdict, "correct"'),
        ({"options": ["blue block small flat"]}, 'the scene is not among its "options"'),
        ({"options": ["teal block small flat"]}, '"options": piece 1: unknown word "teal"'),
        ({"options": "red block small flat"}, '"options" must be a list'),
    ],
)
def test_a_bad_turn_is_named(cli, tmp_path, turn, error):
    turns = [{"action": "experiment", "scene": "red block small flat"} | turn]
    message = cli.error("diagnose", write_lines(tmp_path / "a.jsonl", [transcript(turns=turns)]))
    assert 'a.jsonl:1: game "g1", turn 1' in message
    assert error in message


def test_without_seeds_or_counterexamples_the_reader_goes_down_the_list(tmp_path):
    game = zbench.load_game("eleusis")
    classes = catalog(game.worlds[0])
    ranked = [each.rule_class for each in VersionSpace(classes).posterior(3)]
    lines = [
        transcript(task_id=k, tier=each.tier, rule=each.text, seeds=[], turns=[], finished=True)
        for k, each in enumerate(ranked)
    ]
    arms = zbench.load(write_lines(tmp_path / "a.jsonl", lines), game=game)
    games = zbench.diagnose(arms, prior="catalog").games
    assert [games[key].reader_wins for key in "012"] == [True, True, False]
    assert {each.alive_seeds for each in games.values()} == {len(classes)}
