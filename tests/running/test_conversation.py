"""Games in text: presentations, prompts, settings, and runs that another harness plays."""

import gzip
import hashlib
import json
import pickle
from pathlib import Path

import pytest

import zbench
from support import DATA
from support.files import read_lines, turns_of
from zbench.players import Reply, ToolCall
from zendo_core import Interventions, Item, Scene, ZendoError

RED = "(exists x0 (= (color x0) RED))"
SEEDS = (Scene.parse("red block small flat"), True), (Scene.parse("blue wedge large flat"), False)
ITEM = Item("mine", "T1", "exists-1-and", RED, SEEDS)
PRESENTATIONS = pytest.mark.parametrize("presentation", ["stateless", "chat", "tools"])


def test_a_chat_shows_the_seeds_once_and_then_each_result():
    conversation = zbench.Conversation(ITEM, "chat")
    green = 'Green next.\n{"action":"experiment","scene":["flat GREEN small block"]}'
    replies = [
        f"<think>secret</think>{green}",
        Reply("a draft", reasoning="secret", finish="length"),
        '{"action":"submit","rule":"red"}',
        json.dumps({"action": "submit", "rule": RED}),
    ]
    for reply in replies:
        before = conversation.messages
        conversation.reply(reply)
        assert conversation.messages[: len(before)] == before
    assert [message["content"] for message in conversation.messages[1:]] == [
        '["red block small flat"] is true\n["blue wedge large flat"] is false\n'
        "Budget 30, submissions 2",
        green,
        "false\nBudget 29",
        "(cut off)",
        "Error: the reply was cut off before it ended\nBudget 28",
        replies[2],
        'Invalid rule: column 1: expected a formula: "(", true or false; found "red"\n'
        "Budget 25, submissions 1",
        replies[3],
        "Correct",
    ]
    with pytest.raises(ZendoError, match="ended in a win"):
        conversation.reply("more")


def test_tool_calls_are_answered_by_their_id():
    conversation = zbench.Conversation(ITEM, "tools")
    assert [tool["function"]["name"] for tool in conversation.request().tools] == [
        "experiment",
        "submit",
    ]
    calls = ToolCall("experiment", '{"scene": ["red wedge large flat"]}'), ToolCall("submit", "{}")
    assert conversation.reply(Reply("", tool_calls=calls)).label is True
    called, answered = conversation.messages[-2:]
    assert [call["id"] for call in called["tool_calls"]] == [answered["tool_call_id"]]
    assert answered["content"] == "true\nBudget 29\nOnly your first call was played"
    assert conversation.reply(Reply("", tool_calls=(ToolCall("submit", "{"),))).fault == "no_action"
    assert [message["role"] for message in conversation.messages[-2:]] == ["assistant", "user"]


def test_a_copy_goes_on_alone_and_pickles():
    first = zbench.Conversation(ITEM, "chat")
    first.reply("hm")
    for other in (first.copy(), pickle.loads(pickle.dumps(first))):
        other.reply("hm")
        assert (len(first.messages), len(other.messages), len(other.replies)) == (4, 6, 2)


@pytest.mark.parametrize("presentation", ["chat", "tools"])
def test_a_presentation_changes_no_move_of_a_scripted_player(small_run, presentation):
    other = small_run.with_name("other.jsonl")
    zbench.run("forgetful", other, first=2, presentation=presentation)
    assert turns_of(other) == turns_of(small_run)


@pytest.mark.parametrize("presentation", ["chat", "tools"])
def test_a_chat_cut_anywhere_resumes_and_verifies(tmp_path, presentation):
    path, settings = tmp_path / "a.jsonl", {"first": 1, "presentation": presentation}
    zbench.run("forgetful", path, **settings)
    whole = path.read_bytes()
    for cut in range(whole.index(b"\n"), len(whole), 1103):
        path.write_bytes(whole[:cut])
        zbench.run("forgetful", path, **settings)
        assert path.read_bytes() == whole, cut
    assert zbench.load(path, verify=True)[0].verified


def test_an_edited_earlier_reply_of_a_chat_fails_verification(cli):
    cli("run", "--player", "greedy", "--presentation", "chat", "--first", 1, "--out", "a.jsonl")
    path = Path("a.jsonl")
    path.write_text(path.read_text().replace('"reply":"', '"reply":"Well. ', 1))
    assert "decision 2: the player was shown" in cli("score", "--verify", path, status=1).stderr


def test_a_run_of_version_1_resumes_with_its_own_reading(tmp_path):
    def curly(messages):
        return "{\u201caction\u201d:\u201csubmit\u201d,\u201crule\u201d:\u201ctrue\u201d}"

    old, new = tmp_path / "old.jsonl", tmp_path / "new.jsonl"
    stored = gzip.decompress((DATA / "unfinished-v1.jsonl.gz").read_bytes())
    old.write_bytes(stored)
    curly.__module__, curly.__qualname__ = "mine", "play"
    for path in (old, new):
        zbench.run(curly, path, tiers="T1", first=1, keep_going=True)
    assert old.read_bytes().startswith(stored)
    turns = [
        [t.action for t in arm.finished()[0].turns] for arm in zbench.load(old, new, verify=True)
    ]
    assert turns == [["experiment"] + ["invalid"] * 27, ["submit"] * 2]


@pytest.mark.parametrize(
    ("presentation", "digest"),
    [
        ("stateless:1", "8f56ad1079c3bafe"),
        ("stateless:2", "8f56ad1079c3bafe"),
        ("stateless:3", "dfe6a6dc13ab94fd"),
        ("chat:1", "765e40db09eb1941"),
        ("chat:2", "c752f44a2f058513"),
        ("tools:1", "4f90ab0801599bea"),
        ("tools:2", "4e23506bdcf24d8b"),
    ],
)
def test_each_version_shows_what_it_did_and_resumes_under_its_name(tmp_path, presentation, digest):
    path = tmp_path / "a.jsonl"
    zbench.run("forgetful", path, first=1, presentation=presentation)
    whole = path.read_bytes()
    shown = "".join(record.get("shown", "") for record in read_lines(path))
    assert hashlib.sha256(shown.encode()).hexdigest()[:16] == digest
    path.write_bytes(whole[:-999])
    zbench.run("forgetful", path, first=1, presentation=presentation.partition(":")[0])
    assert path.read_bytes() == whole


@PRESENTATIONS
def test_a_new_prompt_holds_every_line_by_which_a_tiny_model_knows_the_first(presentation):
    first, newest = (
        zbench.Conversation(ITEM, name).messages[0]["content"].splitlines()
        for name in (f"{presentation}:1", presentation)
    )
    assert set(first) < set(newest)


def test_the_prompts_of_novel_are_the_standard_ones():
    prompts = [
        {item.world.name: zbench.Conversation(item).messages[0] for item in dev.items[::20]}
        for dev in (zbench.manifest(), zbench.manifest(game="novel"))
    ]
    assert prompts[0] == prompts[1]


def test_a_prompt_of_ones_own(cli):
    Path("p.txt").write_bytes(b'Pay $5 or ${x} {"a": {b}} {{}} {budget}\r\n{language}\r\n')
    flags = "--first", 1, "--force", 1, "--budget", 12, "--submissions", 1
    cli("run", "--player", "greedy", "--prompt", "p.txt", *flags, "--out", "a.jsonl")
    text = read_lines(Path("a.jsonl"))[0]["settings"]["prompt"]
    assert text == 'Pay $5 or ${x} {"a": {b}} {{}} {budget}\n{language}'
    changes = Interventions(force=1, budget=12)
    shown = zbench.Conversation(ITEM, prompt=text, interventions=changes).messages[0]["content"]
    assert shown.startswith('Pay $5 or ${x} {"a": {b}} {{}} 12\nA rule is a formula F:')
    assert shown.endswith("would no longer cover your submissions.")
    whole = zbench.Conversation(ITEM, prompt="{standard}").messages
    assert whole == zbench.Conversation(ITEM).messages

    Path("p.txt").unlink()
    cli("run", "--player", "greedy", "--first", 1, "--out", "b.jsonl")
    settings = cli.json("compare", "--verify", "--a", "a.jsonl", "--b", "b.jsonl")["settings"]
    assert (settings["budget"], settings["submissions"]) == ([12, 30], [1, 2])
    assert "prompt" in settings
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().replace("Pay", "Owe"))
    cli("score", "--verify", "a.jsonl", status=1)


def test_a_budget_bounds_the_game_and_forcing_past_it_warns(cli):
    flags = "--first", 1, "--budget", 10, "--force", 5, "--out", "a.jsonl"
    assert "after 4 experiments" in cli("run", "--player", "random", *flags).stderr
    assert cli.json("diagnose", "a.jsonl")["summary"]["all"]["exp_per_game"] == 4
    assert "pays for no submission" in cli.error(
        "run", "--player", "random", "--budget", 2, "--out", "b.jsonl"
    )
    assert not Path("b.jsonl").exists()


@PRESENTATIONS
def test_another_harness_gives_the_same_run(tmp_path, presentation):
    ours, theirs = tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"
    zbench.run("forgetful", ours, first=1, presentation=presentation)
    conversations = {
        item.task_id: zbench.Conversation(item, presentation) for item in zbench.manifest().items
    }
    decisions = [record for record in read_lines(ours) if record["type"] == "decision"]
    for record in decisions:
        calls = tuple(ToolCall(**call) for call in record.get("tool_calls", ()))
        conversations[record["task_id"]].reply(Reply(record.get("reply", ""), tool_calls=calls))
    zbench.save_run(theirs, conversations.values())
    saved = [record for record in read_lines(theirs) if record["type"] == "decision"]
    assert sorted(map(json.dumps, saved)) == sorted(map(json.dumps, decisions))
    score = zbench.score(zbench.load(theirs, verify=True))
    assert (score.manifest.name, score.scored, score.unfinished) == ("dev", 6, 454)
    with pytest.raises(ZendoError, match="exists"):
        zbench.save_run(theirs, conversations.values())


def test_conversations_that_are_no_run_are_refused(tmp_path):
    a, b = zbench.manifest().items[:2]
    for others, cause in (
        ([zbench.Conversation(a)], "two conversations"),
        ([zbench.Conversation(b, "chat")], "other settings"),
    ):
        with pytest.raises(ZendoError, match=cause):
            zbench.save_run(tmp_path / "a.jsonl", [zbench.Conversation(a), *others])
    assert not list(tmp_path.iterdir())


def test_an_edited_function_is_not_resumed(cli, monkeypatch):
    source = (
        "async def play(messages):\n"
        '    return \'{"action":"submit","rule":"true"}\'\n'
        'play.settings = {"temperature": 0.5}\n'
    )

    def run(text, name):
        Path(f"{name}.py").write_text(text)
        monkeypatch.syspath_prepend(Path.cwd())
        play = __import__(name).play
        play.__module__ = "mine"
        return zbench.run(play, "a.jsonl", first=1)

    assert run(source, "first_draft").finished == 6
    assert read_lines(Path("a.jsonl"))[0]["settings"]["player"]["temperature"] == 0.5
    assert run(f"# moved down\n{source}", "second_draft").decisions == 0
    with pytest.raises(ZendoError, match="source was"):
        run(source.replace("true", "false"), "third_draft")
    with pytest.raises(ZendoError, match=r"temperature was 0\.5"):
        run(source.replace("0.5", "0.7"), "fourth_draft")
