import re

import zbench
from support.files import BLUE, RED, scene, transcript, write_lines
from zbench import training
from zbench.players import Reply
from zbench.players.protocol import ToolCall
from zendo_core import Game, Submit, VersionSpace, language

ITEM = training.sample(1, 5, tiers="T2", classes="all").items[0]
PLAY = ["play", "--tier", "T2", "--seed", 5]


def test_show(cli, tmp_path):
    write_lines(tmp_path / "a.jsonl", [transcript(), transcript(task_id="g2")])
    text = cli("show", "a.jsonl", "1").stdout
    for part in (
        "g1 (T1, exists-1-and): won",
        "#3 true   red block small flat, blue",
        "Wrong: some piece is blue",
        "It contradicts #1.",
    ):
        assert part in text
    assert "g2" in cli("show", "a.jsonl").stdout
    assert "2 games match" in cli.error("show", "a.jsonl", "g")


def test_show_says_why_a_game_was_lost(cli):
    zbench.run("seed-only", "a.jsonl", tiers="T4", first=1)
    zbench.run("greedy", "b.jsonl", tiers="T4", first=1)
    assert "Measured against occam" in cli("show", "a.jsonl", "dev").stdout
    needed = cli("show", "b.jsonl", "dev").stdout.count(". Experiment")
    text = " ".join(cli("show", "a.jsonl", "dev", "--prior", "catalog").stdout.split())
    assert "Why it was lost: stopping At the last submission, after 1 scene beyond the" in text
    assert 0 < int(re.search(r"greedy settles it in (\d+) experiments", text)[1]) <= needed


def test_show_keeps_a_models_text_as_text(cli, tmp_path):
    zbench.run(
        lambda _: Reply("[/bold] :smile:", "\x1b[2Jhm"),
        tmp_path / "a.jsonl",
        tiers="T1",
        first=1,
        keep_going=True,
    )
    text = cli("show", "a.jsonl", "dev").stdout
    assert "\\x1b[2Jhm" in text
    assert "[/bold] :smile:" in text
    assert "hm" not in cli("show", "a.jsonl", "dev", "--no-reasoning").stdout


def test_show_is_the_same_under_every_presentation(cli):
    shown = set()
    for presentation in ("stateless", "chat", "tools"):
        path = f"{presentation}.jsonl"
        zbench.run("greedy", path, game="cards", tiers="C2", first=1, presentation=presentation)
        shown.add(cli("show", path, "dev", "--prior", "catalog").stdout)
    (text,) = shown
    assert "Submit, with 1 rule alive" in text


def test_show_gives_the_calls_of_an_invalid_reply(cli):
    reply = Reply("Let me see.", tool_calls=(ToolCall("peek", '{"at": 1}'),))
    zbench.run(
        lambda messages, tools: reply,
        "a.jsonl",
        tiers="T1",
        first=1,
        presentation="tools",
        keep_going=True,
    )
    text = cli("show", "a.jsonl", "dev").stdout
    assert "Let me see." in text
    assert 'peek({"at": 1})' in text


def test_transcripts_of_another_game_are_shown_and_reported(cli, tmp_path, no_plots):
    item = zbench.manifest(game="cards").items[0]
    seeds = [{"scene": shown.to_json(), "label": label} for shown, label in item.seeds]
    turns = [{"action": "submit", "rule": item.rule}]
    game = transcript(tier=item.tier, rule=item.rule, seeds=seeds, turns=turns)
    write_lines(tmp_path / "a.jsonl", [game])
    assert str(item.seeds[0][0].pieces[0]) in cli("show", "a.jsonl", "g1", "--game", "cards").stdout
    cli("report", "a.jsonl", "--game", "cards")
    assert item.family in (tmp_path / "report.html").read_text()


def test_show_and_the_page_tell_each_hypothesis_and_its_risk(cli, tmp_path, no_plots):
    turns = [
        {"action": "experiment", "scene": scene("blue").to_json(), "hypothesis": BLUE},
        {"action": "experiment", "scene": scene("red").to_json(), "hypothesis": RED},
        {"action": "submit", "rule": RED, "confidence": 0.75},
    ]
    turns[1]["confidence"] = 0.5
    write_lines(tmp_path / "a.jsonl", [transcript(turns=turns)])
    severity = zbench.decision_rows(zbench.load("a.jsonl"))[0]["severity"]
    shown = " ".join(cli("show", "a.jsonl", "g1").stdout.split())
    cli("report", "a.jsonl", "--out", "a.html")
    page = (tmp_path / "a.html").read_text()
    for sentence in (
        "Its hypothesis: some piece is blue (contradicts an earlier scene).",
        f"could have refuted it, with a chance of {severity:.0%}, and did.",
        "Its hypothesis: some piece is red (50% sure; right).",
        "That calls the scene true. No alive rule disagrees, so the experiment could not have",
        "It was 75% sure.",
    ):
        assert sentence in shown
        assert sentence in page


def test_show_and_the_page_give_the_best_option(cli, tmp_path, no_plots):
    options = ["green block small flat", "blue block small flat"]
    turns = [{"action": "experiment", "scene": options[0], "options": options}]
    turns.append({"action": "submit", "text": "<b>red</b> things", "correct": True})
    write_lines(tmp_path / "a.jsonl", [transcript(turns=turns)])
    shown = " ".join(cli("show", "a.jsonl", "g1").stdout.split())
    cli("report", "a.jsonl")
    page = (tmp_path / "report.html").read_text()
    bits = VersionSpace(language("basic"), [(scene("red"), True), (scene("green"), False)])
    sentence = f"and the best {bits.information(scene('blue')):.2f}: blue block small flat."
    assert sentence in shown
    assert sentence in page
    assert "Called correct: <b>red</b> things" in shown
    assert "<b>red</b>" not in page


def test_mistakes_cost_nothing_and_the_game_is_saved(cli):
    typed = [
        "flat small block red, upright BLUE large wedge",
        "red block",
        "(exists x (= (color x) teal))",
        "rules",
        BLUE,
        ITEM.rule,
    ]
    text = cli(*PLAY, "--out", "me.jsonl", input="\n".join(typed)).stdout
    assert re.findall(r"\[budget (\d+)", text) == ["30", "29", "29", "29", "29", "26"]
    for part in (
        "piece 1 has no size",
        " " * 23 + "^",
        "Wrong. It mislabels",
        "Correct!",
        "Debrief",
    ):
        assert part in text
    assert ITEM.rule not in text.partition("Correct!")[0]
    report = cli.json("score", "me.jsonl", "--verify")
    assert (report["wins"], report["hinted"], report["malformed"]["count"]) == (1, 0, 0)
    assert "no unfinished game" in cli.error(*PLAY, "--out", "me.jsonl")


def test_a_hint_marks_the_game_and_a_saved_game_goes_on(cli):
    text = cli(*PLAY, "--out", "me.jsonl", input=f"{BLUE}\nhint\nquit\n").stdout
    game = Game(ITEM)
    game.step(Submit(BLUE))
    assert str(game.version_space().best_experiment().scene) in " ".join(text.split())
    assert "Debrief" not in text
    assert "holds another game" in cli.error("play", "--tier", "T6", "--out", "me.jsonl")
    assert f"Submitted, and wrong: {BLUE}" in cli("play", "--out", "me.jsonl").stdout
    assert "Hints used: 1" in cli("play", "--out", "me.jsonl", input=ITEM.rule).stdout
    assert cli.json("score", "me.jsonl", "--verify")["hinted"] == 1
