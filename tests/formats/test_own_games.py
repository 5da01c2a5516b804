"""Game files: their mistakes, and the commands that follow them."""

import json
from pathlib import Path

import pytest

import zbench
from support import DATA
from support.files import read_lines, write_lines
from support.games import small_world
from zbench.analysis.survey import survey
from zbench.reports.layouts.survey import layout
from zendo_core import GameDefinition, catalog
from zendo_core.definitions import STANDARD

GAME = """\
version = 1
name = "toy"
larger = "rank"

[attributes]
suit = ["CLUBS", "DIAMONDS", "HEARTS", "SPADES"]
rank = ["LOW", "MIDDLE", "HIGH"]
back = ["PLAIN", "STRIPED"]

[worlds]
hand = { max_pieces = 4, ordered = false }
row = { max_pieces = 3, ordered = true }

[tiers]
warm-up = { world = "hand", headline = false }
hard = { world = "row" }

[play]
budget = 41
submissions = 3
experiment_cost = 2
submission_cost = 5

[[families]]
name = "some-and"
tier = "warm-up"
rule = "({op} (count x0 (and {A:x0} {B:x0})) {k})"
where = ["A < B", "A.attribute != B.attribute"]
values = { op = ["=", ">="], k = [1, 2] }
dev = 4

[[families]]
name = "my-own"
tier = "hard"
rule = ["(odd (count x0 true))", "(exists x0 (exists x1 (and (left_of x0 x1) (larger x0 x1))))"]
"""
MANY = json.dumps(list(range(100)))


def write_game(text=GAME):
    Path("toy.toml").write_text(text)
    return "toy.toml"


def test_templates_fill_in_with_the_first_parameter_slowest():
    hand, row = GameDefinition.from_toml(GAME).worlds
    texts = [each.text for each in catalog(hand)]
    assert (len(texts), len(catalog(row))) == (2 * (4 * 3 + 4 * 2 + 3 * 2) * 2, 2)
    assert texts[:3] == [
        "(= (count x0 (and (= (suit x0) CLUBS) (= (rank x0) LOW))) 1)",
        "(= (count x0 (and (= (suit x0) CLUBS) (= (rank x0) LOW))) 2)",
        "(= (count x0 (and (= (suit x0) CLUBS) (= (rank x0) MIDDLE))) 1)",
    ]


@pytest.mark.parametrize(
    ("condition", "count"),
    [("k = 2", 52), ("op == '>='", 52), ("A = hearts", 20), ("rank < B.attribute", 56)],
)
def test_where_compares_with_constants(condition, count):
    game = GameDefinition.from_toml(GAME.replace('"A < B",', f'"A < B", "{condition}",'))
    assert game.families[0].num_candidates() == count


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"MIDDLE"', '"hearts"', 'attributes.rank: "hearts" is used twice'),
        ('"PLAIN"', '"EVEN"', 'attributes.back: "EVEN" is a keyword'),
        ('"PLAIN"', '"10"', 'attributes.back: "10" is no word'),
        ("back = ", "count = ", 'attributes.count: "count" is a keyword'),
        ("{k})", "{n})", 'family "some-and": rule: unknown parameter "n"'),
        ("{k})", "{k)", "has a brace"),
        ("{A:x0}", "{A}", "the test A needs its piece"),
        ("{k})", "{k}", 'family "some-and": in "(= (count x0'),
        ("(odd (count", "(od (count", 'family "my-own": in "(od (count x0 true))", column 2'),
        ('tier = "hard"', 'tier = "warm-up"', "tiers.hard: no family"),
        ("ordered = true", "ordered = false", "left_of needs a row of pieces"),
        ("A < B", "A < A", 'family "some-and": it has no class: no rule is left by where'),
        ("k = [1, 2]", "k = [9]", 'family "some-and": it has no class: each of its rules'),
        ("A < B", "__import__('os').getpid()", "expected a comparison"),
        ("A < B", "A < k", "it compares a test with a number"),
        ("A < B", "A < teal", '"teal" is neither a parameter of the rule nor a test'),
        ("dev = 4", "dev = 400", "dev is 400, but it has only 104 classes"),
        ("dev = 4", "devs = 4", 'family "some-and": unknown key "devs"'),
        ("max_pieces = 4", 'max_pieces = "4"', "worlds.hand: max_pieces: expected int, got str"),
        ('world = "row"', 'world = "line"', 'tiers.hard: unknown world "line"'),
        ('larger = "rank"', 'larger = "size"', 'larger: unknown attribute "size"'),
        ('"my-own"', '"Some-And"', 'families: two are named "Some-And"'),
        ("budget = 41", "budget = 4", "play: a budget of 4 pays for no submission"),
        ("version = 1", "version = 3", "upgrade zbench"),
        ("[tiers]", "[tiers", "line 14"),
        ("max_pieces = 4", "max_pieces = 8", "worlds.hand: max_pieces is 8"),
        ("max_pieces = 3", "max_pieces = 6", "worlds.row: there are 199,411,800 distinct scenes"),
        ('"PLAIN"', ", ".join(f'"B{k}"' for k in range(21)), "there are 264 pieces"),
        ('"PLAIN"', ", ".join(f'"B{k}"' for k in range(25)), "there are 33 values"),
        ("back = ", "".join(f'b{k} = ["B{k}V"]\n' for k in range(6)) + "back = ", "9 attributes"),
        (
            '{k})"\nwhere = ["A < B", "A.attribute != B.attribute"]\nvalues = { ',
            '{k}{j}{i})"\nvalues = { ' + f"j = {MANY}, i = {MANY}, ",
            "worlds.hand: there are 3,240,000 candidate rules, and the limit is 100,000",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_gets_its_place_and_cause(cli, old, new, cause):
    assert old in GAME
    error = cli.error("game", write_game(GAME.replace(old, new, 1)))
    assert error.startswith("error: toy.toml: ")
    assert cause in error


def test_the_printed_standard_game_is_the_standard_game(cli):
    printed = cli("game", "standard", "--print").stdout
    assert zbench.load_game(write_game(f"# my copy\r\n{printed}")) is STANDARD
    assert zbench.load_game(write_game(printed.replace("= 30", "= 31"))).hash != STANDARD.hash


@pytest.mark.parametrize(
    ("name", "game_hash", "dev_hash"),
    [
        ("standard", "29e481fd23c6cb48", "2f2bd5bc4bb9ed9b"),
        ("cards", "44ca00a7bf2a68e7", "89bf1d3c0367fc74"),
        ("novel", "a81d006bcf00482a", "98f3eb7a8dbe934c"),
    ],
)
def test_shipped_games_never_change(name, game_hash, dev_hash):
    dev = zbench.manifest(game=name)
    assert (dev.definition.hash[:16], dev.hash[:16]) == (game_hash, dev_hash)


def test_checking_shows_classes_masses_and_experiments(cli):
    lines = cli("game", write_game()).stdout.splitlines()
    (own,) = [line.split() for line in lines if "my-own" in line]
    assert own[:4] == ["hard", "my-own", "2", "1"]
    assert own[6] == "0.67"  # a row of 1 or 3 pieces, out of 1, 2 or 3
    assert own[7] == "3-5"  # (odd (count x0 true)), and a rule of five nodes
    assert int(own[9]) <= 1  # one experiment tells two classes apart
    assert own[-1] == "100%"
    assert "hard has 1" in " ".join(" ".join(lines).split())


def test_checking_warns_of_a_short_list_and_of_rules_beyond_the_depth(cli, monkeypatch):
    two_rules = small_world({"color": ["RED", "BLUE"]}, None, 3, False).definition
    assert "seed-only wins about 100%" in str(layout(survey(two_rules)))
    assert "beyond the language's depth" not in str(layout(survey(two_rules)))
    monkeypatch.setenv("ZBENCH_NODES", "4")
    text = " ".join(cli("game", write_game()).stdout.split())
    assert "my-own have rules beyond the language's depth" in text


@pytest.mark.parametrize("name", ["cards", "novel"])
def test_greedy_wins_every_dev_game_and_the_run_needs_no_other_file(cli, name):
    write_game(cli("game", name, "--print").stdout.replace(f'name = "{name}"', 'name = "mine"'))
    cli("run", "--player", "greedy", "--game", "toy.toml", "--out", "a.jsonl")
    Path("toy.toml").unlink()
    score = cli.json("score", "--verify", "a.jsonl")
    assert score["wins"] == score["items"] == len(zbench.manifest(game=name).items)
    assert list(score["tiers"]) == list(GameDefinition.named(name).tiers)
    assert cli.json("diagnose", "a.jsonl")["summary"]["all"]["p_first"] == 1


@pytest.mark.parametrize("player", ["greedy", "random", "seed-only", "forgetful", "entropy"])
def test_costs_and_tiers_follow_the_file(cli, player):
    cli("run", "--player", player, "--game", write_game(), "--force", 13, "--out", "a.jsonl")
    (arm,) = zbench.load("a.jsonl", verify=True)
    summary = zbench.diagnose(arm).summary
    assert (summary["warm-up"].games, summary["hard"].games) == (8, 2)
    assert summary["all"].exp_per_game == ((41 - 2 * 5) // 2 if player == "random" else 13)
    assert zbench.score(arm).headline.scored == 2
    assert zbench.score(arm).malformed.count == 0


def test_one_rule_in_two_worlds_gives_two_games(cli):
    rules = [f"(exists x (= (kind x) {kind}))" for kind in ("APPLE", "PEAR")]
    families = "".join(
        f'[[families]]\nname = "{tier}s"\ntier = "{tier}"\nrule = {json.dumps(rules)}\ndev = 1\n'
        for tier in ("few", "many")
    )
    Path("twice.toml").write_text(
        'version = 1\nname = "twice"\nattributes = { kind = ["APPLE", "PEAR", "PLUM"] }\n'
        "worlds.bowl = { max_pieces = 2, ordered = false }\n"
        "worlds.crate = { max_pieces = 3, ordered = false }\n"
        f'tiers = {{ few = {{ world = "bowl" }}, many = {{ world = "crate" }} }}\n{families}'
    )
    items = zbench.manifest(game="twice.toml").items
    assert len({item.rule for item in items}) == 1
    assert len({item.task_id for item in items}) == 4
    cli("run", "--player", "greedy", "--game", "twice.toml", "--out", "twice.jsonl")
    assert zbench.score(zbench.load("twice.jsonl", verify=True)).scored == 4


def test_arms_of_two_games_are_not_paired_or_pooled(cli):
    for name, budget in (("a", 41), ("b", 43)):
        write_game(GAME.replace("41", str(budget)))
        cli(
            "run",
            "--player",
            "greedy",
            "--game",
            "toy.toml",
            "--arm",
            "x",
            "--out",
            f"{name}.jsonl",
        )
    assert "game" in cli.error("score", "a.jsonl", "b.jsonl")
    assert "toy" in cli.error("compare", "--a", "a.jsonl", "--b", "b.jsonl")
    assert "game was" in cli.error(
        "run", "--player", "greedy", "--game", "toy.toml", "--out", "a.jsonl"
    )


def test_a_manifest_holds_its_game(cli):
    cli("train-sample", "--game", write_game(), "--n", 3, "--out", "m.json")
    Path("toy.toml").unlink()
    cli("run", "--player", "greedy", "--manifest", "m.json", "--out", "a.jsonl")
    assert cli.json("score", "--verify", "a.jsonl")["wins"] == 3
    assert "another game, toy" in cli.error(
        "run", "--player", "greedy", "--manifest", "m.json", "--game", "cards", "--out", "b.jsonl"
    )


def test_stored_files_of_version_2_open():
    assert zbench.manifest(DATA / "manifest-v2.json").definition.name == "toy"
    arms = zbench.load(DATA / "run-v2.jsonl.gz", verify=True)
    assert [arm.settings["presentation"] for arm in arms] == ["stateless", "chat", "tools"]
    assert all(zbench.score(arm).complete for arm in arms)


def test_transcripts_of_another_game(cli):
    cli("run", "--player", "greedy", "--game", write_game(), "--out", "a.jsonl")
    games = {}
    for record in read_lines(Path("a.jsonl"))[1:]:
        if record["type"] == "game":
            games[record["task_id"]] = record | {"type": None, "turns": []}
        else:
            games[record["task_id"]]["turns"].append(record["turn"])
    write_lines(Path("t.jsonl"), games.values())
    told = cli.json("diagnose", "t.jsonl", "--game", "toy.toml")
    assert told["summary"] == cli.json("diagnose", "a.jsonl")["summary"]
    assert 'unknown tier "warm-up"' in cli.error("diagnose", "t.jsonl")


def test_the_other_commands_follow_the_game(cli):
    game = "--game", write_game()
    assert "106 classes in 2 families" in cli("catalog", *game).stdout
    assert " in 1 families" in cli("catalog", *game, "--tiers", "hard").stdout
    high = "(exists x (= (rank x) HIGH))"
    differs = cli("equiv", *game, "--tier", "HARD", high, "false", status=1)
    assert "clubs high plain" in differs.stdout
    typed = f"rules\nhint\nlow plain clubs\n{high}\nquit\n"
    played = cli("play", *game, "--tier", "hard", "--out", "me.jsonl", input=typed).stdout
    assert "[budget 34, submissions 2]" in played
    assert "color" not in played
    assert "[budget 34, submissions 2]" in cli("play", "--out", "me.jsonl", input="quit\n").stdout
    assert "clubs low plain" in cli("show", "me.jsonl", "dev-").stdout


@pytest.mark.parametrize(
    ("budget", "paid"),
    [(5, "0 experiments and 1 submission."), (12, "1 experiment and 2 submissions.")],
)
def test_a_budget_is_said_to_pay_for_no_more_than_it_does(cli, budget, paid):
    shown = cli("game", write_game(GAME.replace("budget = 41", f"budget = {budget}"))).stdout
    assert f"A budget of {budget} pays for {paid}" in " ".join(shown.split())
