import pytest

from support.files import find_action, scene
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
        '{"a":' * 50_000 + B,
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
