"""Games of numbers and places, games without counterexamples, and yoked runs."""

import gzip
import json
import re

import pytest

import zbench
from support import DATA
from support.files import read_lines
from support.server import calling, chat_server, completion
from zbench import training
from zbench.formats.manifests import Manifest
from zbench.players import Reply, ToolCall
from zbench.players.function_backends import InlineBackend
from zbench.players.lookup import SCRIPTED
from zendo_core import (
    GameDefinition,
    Interventions,
    Scene,
    Submit,
    VersionSpace,
    ZendoError,
    catalog,
    counterexample,
    label,
    language,
)

RISING = "(and (< a b) (< b c))"
BY_METHOD = {"methodical", "systematic", "hasty", "careless"}


@pytest.fixture
def shallow(monkeypatch):
    monkeypatch.setenv("ZBENCH_NODES", "3")


def games_of(path):
    (arm,) = zbench.load(path, verify=True)
    return list(arm.games.values())


@pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])
def test_a_server_wins_wasons_task_with_the_right_rule(cli, tmp_path, presentation):
    (item, *_) = (each for each in zbench.manifest("dev", "triples").items if each.rule == RISING)
    Manifest("wason", (item,)).save(tmp_path / "wason.json")
    moves = [
        ("experiment", {"scene": [-3, 0, 17]}),
        ("experiment", {"scene": [1, 2]}),
        ("submit", {"rule": "(and (= (- b a) 2) (= (- c b) 2))"}),
        ("experiment", {"scene": [3, 2, 1]}),
        ("submit", {"rule": "(and (> c b) (< a b))"}),
    ]
    replies = [
        calling(ToolCall(name, json.dumps(fields)))
        if presentation == "tools"
        else completion(json.dumps({"action": name, **fields}))
        for name, fields in moves
    ]
    with chat_server(replies) as server:
        player = "--player", "openai", "--base-url", server.url, "--model", "m", "--guided"
        options = "--manifest", "wason.json", "--presentation", presentation, "--out", "a.jsonl"
        cli("run", *player, *options)
    (game,) = games_of("a.jsonl")
    assert [turn.label for turn in game.turns] == [True, None, None, False, None]
    assert (game.turns[1].fault, game.turns[2].scene, game.outcome) == ("bad_scene", None, "win")
    body = server.calls[3][1]
    system, *_, latest = (message["content"] for message in body["messages"])
    assert system.startswith("I have in mind a rule about three numbers.")
    assert all(
        part in system for part in ("(mod NUM K)", "one true scene", "only that it is wrong")
    )
    assert '"verdict":"wrong"' in latest or latest == "Wrong\nBudget 31, submissions 1"
    scene = {"type": "integer", "enum": list(range(-20, 21))}
    schemas = json.dumps(body.get("tools") or body["response_format"])
    assert f'{json.dumps(scene)}, "minItems": 3, "maxItems": 3' in schemas


@pytest.mark.parametrize("game", ["triples", "eleusis"])
@pytest.mark.parametrize("player", SCRIPTED)
def test_a_scripted_player_plays_or_says_that_it_cannot(tmp_path, shallow, game, player):
    path, options = tmp_path / "a.jsonl", {"first": 1, "presentation": "tools", "hypotheses": True}
    if player in BY_METHOD:
        with pytest.raises(ZendoError, match=f"{player} cannot play {game}"):
            zbench.run(player, path, game=game, **options)
        assert not path.exists()
        return
    zbench.run(player, path, game=game, **options)
    assert not any(turn.fault for each in games_of(path) for turn in each.turns)


@pytest.mark.parametrize("player", SCRIPTED)
def test_no_scripted_player_submits_a_wrong_rule_again(tmp_path, player):
    path = tmp_path / "a.jsonl"
    limits = {"max_experiments": 1, "submissions": 3}
    zbench.run(player, path, tiers="T2", first=3, counterexamples=False, **limits)
    submitted = [[turn for turn in each.turns if turn.rule] for each in games_of(path)]
    assert max(map(len, submitted)) == 3
    for turns in submitted:
        assert len({turn.rule for turn in turns}) == len(turns)
        assert not any(turn.scene for turn in turns)


def rule_of_a_subject(seen):
    """The even steps or the doubling that the example shows, and failing that a shortest rule.

    A lure misleads only a player that looks for such patterns.
    """
    a, b, _ = json.loads(seen.evidence[0].scene.to_words())
    patterns = [
        f"(and (= (- b a) {b - a}) (= (- c b) {b - a}))",
        "(and (= b (* a 2)) (= c (* b 2)))",
    ]
    scenes, labels = zip(*seen.labelled, strict=True)
    fitting = [rule for rule in patterns if tuple(label(rule, scenes, seen.world)) == labels]
    refuted = {each.rule for each in seen.submissions}
    if refuted.issuperset(fitting):
        space = VersionSpace(language(seen.world, nodes=3), seen.labelled)
        fitting = [each.rule_class.text for each in space.posterior(2)]
    return next(rule for rule in fitting if rule not in refuted)


def confirming(tests):
    """Runs so many experiments that its rule calls true, and then submits the rule."""

    def play(request):
        seen = request.observation
        rule = rule_of_a_subject(seen)
        if seen.num_experiments == tests:
            return Reply(Submit(rule).to_text())
        scene = counterexample(rule, "false", seen.world, request.seed)
        move = {"action": "experiment", "scene": json.loads(scene.to_words()), "hypothesis": rule}
        return Reply(json.dumps(move))

    return InlineBackend(play, {"player": "confirming"})


def test_a_player_that_seeks_confirmation_falls_for_lures(cli, shallow):
    lured = zbench.load_game("triples").to_json()
    plain = lured | {"families": [each | {"lure": None} for each in lured["families"]]}
    wins = {}
    for name, table in (("lured", lured), ("plain", plain)):
        options = {"game": GameDefinition.from_json(table), "tiers": "lured", "hypotheses": True}
        wins[name] = zbench.run(confirming(5), f"{name}.jsonl", first=15, **options).wins
    assert wins["lured"] < wins["plain"]
    assert "confirmation bias" in cli("diagnose", "lured.jsonl").stdout


def test_yoked_to_occam_only_a_misreader_loses(cli):
    games = "--tiers", "T2", "--first", 12
    cli("run", "--player", "occam", *games, "--out", "occam.jsonl")
    for player in ("hasty", "careless"):
        cli("run", "--player", player, *games, "--yoke", "occam.jsonl", "--out", f"{player}.jsonl")
    for own, yoked in zip(games_of("occam.jsonl"), games_of("hasty.jsonl"), strict=True):
        given = [turn.scene for turn in yoked.turns if turn.given]
        assert given == [turn.scene for turn in own.turns[: len(given)]]
        assert own.turns[len(given)].action == "submit"
        assert yoked.outcome == own.outcome == "win"
    causes = cli.json("diagnose", "careless.jsonl")["causes"]
    assert [cause for cause, figure in causes.items() if figure["estimate"]] == ["reading"]


@pytest.mark.parametrize("presentation", ["stateless", "chat"])
def test_a_yoked_run_resumes_after_the_other_has_played_on(cli, tmp_path, presentation):
    cli("run", "--player", "greedy", "--first", 1, "--out", "other.jsonl")
    yoked = "run", "--player", "forgetful", "--first", 1, "--yoke", "other.jsonl"
    command = *yoked, "--presentation", presentation, "--no-counterexamples", "--out", "a.jsonl"
    cli(*command)
    path = tmp_path / "a.jsonl"
    whole = path.read_text()
    (tmp_path / "other.jsonl").unlink()
    cli("run", "--player", "greedy", "--first", 2, "--out", "other.jsonl")
    for kept in (3, 4):
        path.write_text("".join(whole.splitlines(keepends=True)[:kept]))
        cli(*command)
        assert path.read_text() == whole
    game = games_of(path)[-1]
    shown = cli("show", "a.jsonl", game.item.task_id, "--reasoning", "--prior", "catalog").stdout
    assert shown.count("Given experiment") == sum(turn.given for turn in game.turns) > 0
    path.write_text(whole.replace('"label":true', '"label":false', 1))
    assert "not as stated" in cli.error("score", "a.jsonl")


def test_runs_that_are_yoked_to_different_runs_do_not_pool(cli):
    yoked = "run", "--player", "forgetful", "--first", 1, "--arm", "yoked"
    for seed in (0, 1):
        zbench.run("random", f"r{seed}.jsonl", first=1, seed=seed, arm="r")
        cli(*yoked, "--seed", seed, "--yoke", f"r{seed}.jsonl", "--out", f"y{seed}.jsonl")
    assert "another yoke" in cli.error("score", "y0.jsonl", "y1.jsonl")
    assert "yoke was" in cli.error(*yoked, "--yoke", "r1.jsonl", "--out", "y0.jsonl")
    for shard in (1, 2):
        cli(*yoked, "--shard", f"{shard}/2", "--yoke", "r0.jsonl", "--out", f"s{shard}.jsonl")
    assert len(zbench.load("s1.jsonl", "s2.jsonl")[0].games) == 6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--first", 2], "has not played game"),
        (["--game", "cards"], "a run of the game standard"),
        (["--first", 1, "--budget", 18], "16 given experiments and a submission cost 19"),
        (["--force", 1], "runs no experiment"),
    ],
)
def test_a_yoke_that_does_not_fit_is_refused(cli, tmp_path, options, cause):
    cli("run", "--player", "random", "--first", 1, "--out", "other.jsonl")
    yoked = "run", "--player", "greedy", "--yoke", "other.jsonl", "--out", "a.jsonl"
    assert cause in cli.error(*yoked, *options)
    assert not (tmp_path / "a.jsonl").exists()


def test_a_yoked_conversation_is_saved_and_exported(cli, tmp_path):
    manifest = training.sample(1, game="triples")
    (item,) = manifest.items
    given = [Scene.parse(text, item.world) for text in ("1 2 3", "-5 -5 0")]
    conversation = zbench.Conversation(item, "chat", given=given)
    system, opening = (message["content"] for message in conversation.messages)
    assert "You cannot experiment" in system
    assert re.search(r"\[-5,-5,0\] is \w+\nBudget 34,", opening)
    assert conversation.reply('{"action":"experiment","scene":[1,1,1]}').fault == "not_on_offer"
    conversation.reply(Submit(item.rule).to_text())
    assert training.Guard("triples").trainable(conversation) == [True, True]
    zbench.save_run("a.jsonl", [conversation], manifest=manifest)
    cli("sft-export", "a.jsonl", "--out", "traces.jsonl")
    (example,) = read_lines(tmp_path / "traces.jsonl")
    assert example["messages"][1]["content"] == opening


def test_only_a_run_that_needs_it_is_of_version_4(tmp_path):
    options = [{}, {"counterexamples": False}, {"game": "eleusis"}]
    for number, (own, version) in enumerate(zip(options, (2, 4, 4), strict=True)):
        zbench.run("greedy", path := tmp_path / f"{number}.jsonl", first=1, **own)
        assert read_lines(path)[0]["version"] == version
    arms = zbench.load(DATA / "run-v4.jsonl.gz", verify=True)
    given = sum(turn.given for arm in arms for game in arm.finished() for turn in game.turns)
    first, *_ = gzip.decompress((DATA / "run-v4.jsonl.gz").read_bytes()).splitlines()
    assert given == sum(map(len, json.loads(first)["given"].values())) > 0


def test_the_guard_reads_arithmetic():
    guard = training.Guard("triples")
    for item in zbench.manifest("dev", "triples").items[::2]:
        assert guard.reserved(f"Perhaps {item.rule}, then?") == "dev", item.rule
    assert guard.reserved("Perhaps (> (- (* a 7) b) -13)?") is None


def test_the_environment_plays_a_game_without_seeds():
    items = training.sample(2, game="eleusis").items
    games = training.Environment(Interventions(submissions=1), presentation="chat", prior="catalog")
    start = games.reset(items)
    assert start.alive.tolist() == [len(catalog(items[0].world))] * 2
    step = games.step(['{"action":"experiment","scene":["7 hearts","2 clubs"]}'] * 2)
    assert (step.alive < start.alive).all()
    step = games.step([Submit(items[0].rule), Submit("(= (rank card) 14)")])
    assert step.won.tolist() == [True, False]
    assert training.reward("win")(games.games) == [1, 0]


def test_a_person_plays_triples(cli):
    typed = "rules\n-3 4 5\n[1, 2, 3]\n1 2\nhint\n(= a 99)\nhint\nquit\n"
    shown = cli("play", "--game", "triples", "--seed", 1, input=typed).stdout
    assert all(part in shown for part in ("(abs NUM)", "-3, 4, 5", "1, 2, 3", "for each place"))
    assert "Wrong.\n" in shown
