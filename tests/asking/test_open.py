import json
import random

import pytest

from support.asking import finish_all, grid, stand_in_model
from support.server import chat_server
from zbench import asking
from zbench.players import retrying
from zendo_core import ZendoError


def question(dimension, *groups, **more):
    options = [
        {"value": f"{dimension}{k}", "hypotheses": list(group)} for k, group in enumerate(groups)
    ]
    return {"dimension": dimension, "text": f"{dimension}?", "options": options, **more}


def proposal(*questions, weights=(1, 1, 1, 1), **more):
    hypotheses = [
        {"description": f"It is h{k}.", "weight": weight} for k, weight in enumerate(weights, 1)
    ]
    return json.dumps({"hypotheses": hypotheses, "questions": questions, **more})


def scripted(*replies):
    """A dialogue with a model that gives these replies, and then repeats the last."""
    seen = []

    def model(messages):
        seen.append(json.loads(messages[-1]["content"]))
        return replies[min(len(seen), len(replies)) - 1]

    return asking.from_model("a thing", model), seen


def values(dialogue):
    return [option.value for option in dialogue.ask().options]


EVEN = ([1], [2], [3], [4])


def test_the_most_informative_proposal_is_asked_and_context_wins_a_tie():
    dialogue, _ = scripted(
        proposal(
            question("a", [1, 2], [3, 4]),
            question("b", *EVEN),
            question("c", *EVEN, is_context=True),
        )
    )
    assert dialogue.ask().text == "c?"


def test_the_code_sets_the_option_count_and_the_escape_hatch():
    many = question("a", *([k] for k in range(1, 7)))
    many["options"].insert(0, {"value": "None of these", "hypotheses": []})
    dialogue, _ = scripted(proposal(many, weights=(1, 1, 5, 5, 5, 5)))
    assert values(dialogue) == ["a2", "a3", "a4", "a5", None]
    assert dialogue.ask().options[-1].text == "None of these"


def test_multi_select():
    dialogue, _ = scripted(proposal(question("a", [1, 2], [1, 3], [4], multi=True)))
    assert dialogue.ask().multi


def test_what_was_answered_is_not_asked_again_and_the_mindmap_is_fed_back():
    again = question("A ", *EVEN)
    dialogue, seen = scripted(
        proposal(question("a", *EVEN, context="Where")),
        proposal(again, question("b", [1, 2], [3, 4])),
    )
    dialogue.answer(0)
    assert values(dialogue) == ["b0", "b1", None]
    assert '("Where")\n      n3["a: a0"]' in seen[1]["mindmap"]


def test_an_unexplained_context_is_asked_about_first():
    dialogue, _ = scripted(
        proposal(
            question("a", *EVEN, context="X"), question("b", *EVEN, context="Y"), unexplained="y"
        )
    )
    assert dialogue.ask().text == "b?"


def test_the_ladder_ends_in_a_correction_and_goes_on_from_it():
    doubt = {"doubted": "a", "other_readings": ["a9"]}
    dialogue, seen = scripted(*(proposal(question(name, *EVEN), **doubt) for name in "abcdef"))
    kinds = []
    for answer in (0, 4, 1, 1):
        kinds.append(dialogue.ask().kind)
        dialogue.answer(answer)
    assert [*kinds, dialogue.ask().kind] == ["choice", "choice", "binary", "binary", "correction"]
    assert (values(dialogue)[0], len(values(dialogue)), "a9" in values(dialogue)) == ("a0", 5, True)
    dialogue.answer(values(dialogue).index("a9"))
    assert (dialogue.ask().kind, '"a: a9"' in dialogue.ask().mindmap, len(seen[-1]["answers"])) == (
        "choice",
        True,
        5,
    )


def test_it_stops_on_a_specific_leader_once_every_context_has_a_fact():
    dialogue, _ = scripted(
        proposal(question("a", *EVEN)), proposal(question("b", [1], []), weights=(1,))
    )
    dialogue.answer(0)
    result = dialogue.result()
    assert (dialogue.ask(), result.description, [detail.value for detail in result.inferred]) == (
        None,
        "It is h1.",
        ["b0"],
    )
    unresolved, _ = scripted(
        proposal(question("a", *EVEN)), proposal(question("b", [], [], context="Why"), weights=(1,))
    )
    unresolved.answer(0)
    assert unresolved.ask().text == "b?"


@pytest.mark.parametrize(
    "bad",
    [
        "hm",
        proposal(),
        proposal(question("a", [0], [1])),
        proposal(question("a", *EVEN), weights=(0, -1)),
        '{"hypotheses": 3}',
    ],
)
def test_an_unusable_reply_is_retried(bad):
    dialogue, seen = scripted(bad, proposal(question("a", *EVEN)))
    assert dialogue.ask().text == "a?"
    assert "your_last_reply_was_unusable" in seen[1]


def test_then_it_is_reported_with_the_dialogue_saved_and_a_resume_asks_nothing_twice(cli, tmp_path):
    replies = iter(
        [proposal(question("a", *EVEN)), *["hm"] * 4, proposal(question("b", [1]), weights=(1,))]
    )
    with chat_server(answer=lambda _: next(replies)) as server:
        command = ["ask", "--open", "a thing", "--base-url", server.url, "--model", "m"]
        assert (
            "Resume it with --save dialogue-1.json" in cli(*command, input="1\n", status=4).stderr
        )
        assert "It is h1." in cli(*command, "--save", "dialogue-1.json").stdout
    assert len(server.calls) == 6
    assert (
        "hypotheses" in server.calls[0][1]["response_format"]["json_schema"]["schema"]["properties"]
    )


def test_a_stand_in_model_finds_nine_in_ten_of_100_targets():
    rows = random.Random(0).sample(grid(6, "abcde"), 100)
    results = finish_all(asking.from_model("x", stand_in_model(rows), max_questions=8), rows)
    found = [result.targets == [row["name"]] for row, result in zip(rows, results, strict=True)]
    assert sum(found) >= 90


def test_copies_that_are_answered_differently_keep_their_own_proposals(tmp_path):
    first, seen = scripted(*(proposal(question(name, [1, 2], [3, 4])) for name in "abcd"))
    second = first.copy()
    first.answer(0)
    second.answer(1)
    assert (first.ask().text, second.ask().text) == ("b?", "c?")
    asking.save(first, tmp_path / "d.json")
    resumed, seen_again = scripted("hm")
    asking.resume(resumed, tmp_path / "d.json")
    assert (resumed.ask().text, len(seen), seen_again) == ("b?", 3, [])


def test_a_saved_dialogue_that_has_lost_its_proposals_is_refused(tmp_path):
    dialogue, seen = scripted(proposal(question("a", *EVEN)))
    dialogue.answer(0)
    asking.save(dialogue, path := tmp_path / "d.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"memory": []}))
    with pytest.raises(ZendoError, match=r"d\.json: the model's saved proposals are damaged"):
        asking.resume(dialogue, path)
    assert len(seen) == 1


def test_a_hypothesis_keeps_what_was_said_of_it():
    later = proposal(question("b", *EVEN), weights=(97, 1, 1, 1))
    dialogue, _ = scripted(proposal(question("a", *EVEN)), later)
    dialogue.answer(1)
    assert dialogue.ask() is not None
    assert dialogue.result().targets == ["It is h2"]


def test_refuted_hypotheses_are_asked_for_again_and_never_sure():
    dialogue, seen = scripted(proposal(question("a", *EVEN)))
    dialogue.answer(4)
    assert (dialogue.result().probability < 0.2, dialogue.result().fits) == (True, False)
    assert "conflicts" in seen[-1]["your_last_reply_was_unusable"]


def test_a_bad_key_exits_2_and_leaves_no_empty_dialogue(cli, tmp_path):
    with chat_server([(401, "no")]) as server:
        assert "API key" in cli.error(
            "ask", "--open", "x", "--base-url", server.url, "--model", "m"
        )
    assert not list(tmp_path.iterdir())


def test_a_busy_server_is_tried_again_and_one_without_schemas_gets_none(cli, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT", 0)
    faults = [(503, "busy"), (400, "This response_format type is unavailable now")]
    with chat_server(faults, lambda _: proposal(question("a", *EVEN))) as server:
        shown = cli("ask", "--open", "x", "--base-url", server.url, "--model", "m", input="q\n")
    assert "1. a?" in shown.stdout
    assert ["response_format" in call[1] for call in server.calls] == [True, True, False]
