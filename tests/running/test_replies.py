import pytest

import zbench
from support.files import find_action, scene
from zbench.players import Reply, ToolCall
from zendo_core import Experiment, Submit

A, B = Submit("true").to_text(), Submit("false").to_text()


@pytest.mark.parametrize(
    "reply",
    [
        B,
        f"I think {{so}}:\n```json\n{B}\n```\nDone {{",
        f"{A} no, rather {B}",
        f"<think>{A}</think>{B}",
        f"{A}</THINK>\n{B}",
        f"{B}<think>or {A}</think>",
        f"{B}<think>or {A}",
        f'{{"thought": "x", "move": {B}}}',
        '{ "Rule" : "false",\n "ACTION": "Submit", "was": {"action": "experiment"} }',
        " " * 100_000 + '{"a":' * 1200 + B,
        f"<|channel|>analysis<|message|>{A}<|end|><|start|>assistant<|channel|>final<|message|>{B}",
    ],
    ids=range(11),
)
def test_the_last_action_outside_a_thought_wins(reply):
    assert find_action(reply) == Submit("false")


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "submit true",
        f"<think>{A}",
        f"<think>{A}</think>",
        f"{A}</think>",
        f"<think><reasoning>b</reasoning>{A}",
        f"[THINK]{A}[/THINK]",
        f"<|channel|>analysis<|message|>{A}",
        f"\u25c1think\u25b7{A}\u25c1/think\u25b7",
        A[:-1],
        '{"action":1}',
        '{"action":"submit"}',
    ],
)
def test_no_action(reply):
    assert find_action(reply).kind == "no_action"


def test_a_reply_that_was_cut_off_has_none():
    assert find_action(A, "length").kind == "cut_off"


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>{A}</think> {B} </think>",
        B.replace('"', "\u201d"),
        r'$\boxed{\{"action": "submit", "rule": "false"\}}$',
        r'\left\{\text{"action"}: "submit",\ "rule": "false"\right\}',
    ],
)
def test_new_readings_leave_the_first_version_alone(reply):
    for presentation in ("stateless", "chat", "tools"):
        assert find_action(reply, presentation=presentation) == Submit("false")
    assert find_action(reply, presentation="stateless:1").kind == "no_action"


def test_scenes():
    assert find_action(Experiment(scene("red")).to_text().lower()) == Experiment(scene("red"))
    assert find_action('{"action":"experiment","scene":"red"}').kind == "bad_scene"


@pytest.mark.parametrize(
    "broken",
    [
        B[:-1] + ",}",
        B[:-1],
        B.replace('"', "'"),
        B.replace('"', "\u201d")[:-1],
        '{action: submit, rule: "false"}',
        '{"rule": "false" "action": "submit"}',
    ],
)
def test_a_draft_is_not_played_for_a_broken_last_action(broken):
    reply = f"I could send {A}, but that is wrong. So:\n{broken}"
    for presentation in ("stateless", "chat", "tools"):
        assert "last action is not valid" in find_action(reply, presentation=presentation).error
        assert find_action(f"{broken} I mean {B}", presentation=presentation) == Submit("false")
    for stored in ("stateless:1", "stateless:2", "chat:1", "tools:1"):
        assert find_action(reply, presentation=stored) == Submit("true")


TRY = Experiment(scene("red")).to_text()
CALLS = ToolCall("submit", '{"rule":"false"}'), ToolCall("submit", '{"rule":"true"}')


@pytest.mark.parametrize(
    ("presentation", "reply", "count"),
    [
        ("stateless", f"{TRY}\nResult: true\n{B}", 1),
        ("chat", f"{TRY}\nResult: true\n{B}", 1),
        ("tools", Reply("", tool_calls=CALLS), 1),
        ("tools", Reply(A, tool_calls=CALLS[:1] * 2), 0),
        ("stateless", f"<think>{A}</think>{B}, that is {B.replace(':', ': ')}", 0),
        ("stateless:2", f"{TRY}\nResult: true\n{B}", None),
    ],
)
def test_a_reply_with_different_actions_is_counted(cli, presentation, reply, count):
    conversation = zbench.Conversation(zbench.manifest().items[0], presentation)
    assert ("Of several" in conversation.messages[0]["content"]) == (count is not None)
    assert conversation.reply(reply).rule == "false"
    zbench.save_run("a.jsonl", [conversation])
    assert cli.json("score", "a.jsonl", "--verify")["malformed"]["ambiguous"] == count
    assert ("different actions: 1 (100.0%)" in cli("score", "a.jsonl").stdout) == (count == 1)
