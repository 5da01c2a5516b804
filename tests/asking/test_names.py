"""The target is the name: information, stopping, results and simulation."""

import itertools
import json
import math
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from support import DATA
from support.asking import finish, grid
from zbench import asking
from zendo_core import ZendoError


def entropy(chances):
    return -sum(chance * math.log2(chance) for chance in chances if chance)


def birds(share=0.5):
    rng = random.Random(0)
    return [
        {"kind": "bird" if is_bird else "cat", "age": rng.randrange(40)}
        | {"has wings": "yes" if is_bird else "no", "weight": rng.randrange(40)}
        for is_bird in (k < 80 * share for k in range(80))
    ]


def sizes():
    return [{"name": "small", "size_mm": 10 + k} for k in range(10)] + [
        {"name": "large", "size_mm": 40 + k} for k in range(30)
    ]


@pytest.mark.parametrize("share", [0.5, 0.72])
def test_one_column_that_gives_the_name_is_the_one_question(start, share):
    dialogue = start(birds(share), slip=0.01)
    assert dialogue.ask().text == "Does it have wings?"
    played = asking.simulate(dialogue)
    assert (played.found, played.most_questions) == (1, 1)


@pytest.mark.parametrize("values", [("yes", "no"), ("u", "v", "w")])
def test_a_questions_bits_are_the_mutual_information_with_the_name(start, values):
    rng = random.Random(1)
    rows = [
        {"name": rng.choice("pqr")} | {column: rng.choice(values) for column in "abc"}
        for _ in range(30)
    ]
    question = start(rows, slip=0.1).ask()
    facts = question.options[:-1]

    def chance(row, answer):
        holds = [row[fact.attribute] == fact.value for fact in facts]
        if question.multi:
            return math.prod(0.9 if a == b else 0.1 for a, b in zip(holds, answer, strict=True))
        return 0.9 if [*holds, not any(holds)][answer] else 0.1 / len(facts)

    answers = range(len(facts) + 1)
    if question.multi:
        answers = list(itertools.product([True, False], repeat=len(facts)))
    joint = [
        [sum(chance(row, answer) for row in rows if row["name"] == name) / 30 for answer in answers]
        for name in "pqr"
    ]
    margins = entropy(map(sum, joint)) + entropy(map(sum, zip(*joint, strict=True)))
    assert question.multi == (len(values) == 2)
    assert question.bits == pytest.approx(margins - entropy(itertools.chain(*joint)))


def test_a_number_is_cut_where_the_name_changes(start):
    question = start(sizes()).ask()
    labels = [option.label for option in question.options[:-1]]
    assert (question.text, labels) == ("What is the size?", ["under 30 mm", "over 30 mm"])


@pytest.mark.parametrize(
    ("number", "name", "fits"), [(17.5, "small", True), (38, "large", True), (900, "large", False)]
)
def test_a_typed_number_need_not_be_in_the_table(start, number, name, fits):
    dialogue = start(sizes())
    dialogue.answer_number(number)
    assert (dialogue.result().targets, dialogue.result().fits) == ([name], fits)
    assert dialogue.ask() is None or not fits


def test_a_typed_number_singles_out_its_row(start):
    dialogue = start([{"name": f"n{k}", "size": 100 + k} for k in range(4)])
    for bad in (math.nan, math.inf, "3", True):
        with pytest.raises(ZendoError, match="is no number"):
            dialogue.answer_number(bad)
    dialogue.answer_number(102)
    assert (dialogue.ask(), dialogue.result().targets) == (None, ["n2"])
    with pytest.raises(ZendoError, match="takes an option"):
        start(grid(2)).answer_number(1)


def test_two_columns_that_tell_the_name_only_together_are_asked(start):
    rows = [{"name": "same" if a == b else "mixed", "a": a, "b": b} for a in "uv" for b in "uv"]
    assert asking.simulate(start(rows)).found == 1


def test_like_cases_of_different_names_are_weighed(start):
    names = {"crew": ["lost"] * 9 + ["saved"], "first": ["lost"] * 2 + ["saved"] * 8}
    rows = [{"name": name, "deck": deck} for deck in names for name in names[deck]]
    dialogue = start(rows, slip=0)
    result = finish(dialogue.copy(), {"deck": "crew"})
    assert (result.targets, result.cases) == (["lost"], (9, 10))
    assert result.probability == pytest.approx(9.5 / 11)
    assert result.rivals == [("saved", pytest.approx(0.1))]
    assert asking.simulate(dialogue).found == 17 / 20


def test_nothing_fits_comes_first_with_the_nearest_rows(start):
    rows = [{"name": value, **dict.fromkeys("abcdef", value)} for value in "uv"]
    result = finish(start(rows), dict.fromkeys("abcdef", "w") | {"b": "u"})
    assert result.description == "Nothing fits all of your answers. The nearest is u."
    assert not result.fits
    conflicts = [[each.attribute for each in near.conflicts] for near in result.nearest]
    assert [near.targets for near in result.nearest] == [["u"], ["v"]]
    assert conflicts == [["a"], ["a", "b"]]
    # Between the two rows u has 0.98. The rest goes to a target that the table lacks.
    assert result.probability < 0.8


def test_progress_starts_at_0_and_never_falls():
    fresh = asking.from_table("outage")
    rng = random.Random(0)
    for _ in range(8):
        dialogue = fresh.copy()
        while question := dialogue.ask():
            dialogue.answer(rng.randrange(len(question.options)))
        questions = [exchange.question for exchange in dialogue.history]
        assert questions[0].progress == 0 < questions[-1].progress < 1
        for earlier, later in itertools.pairwise(questions):
            assert later.progress >= earlier.progress


def test_the_bound_is_on_names_and_can_be_met(start):
    rows = [row | {"name": row["d0"], "d0": int(row["d0"] == "a")} for row in grid(5, "ab")]
    played = asking.simulate(start([row | {"prior": 1 + k % 2} for k, row in enumerate(rows)]))
    assert (played.entropy, played.questions) == (1, 1)
    assert played.least_questions == pytest.approx(1)


def test_a_tie_is_reported_and_found_only_if_the_table_cannot_do_better(start):
    twins = asking.simulate(start("name,a\nx,u\ny,u\nz,v\nw,t\n"))
    assert (twins.found, twins.tied) == (1, 0.5)
    # Without the second cell, the result names both rows that have it. Only the first is found.
    gaps = asking.simulate(start("name,a,b\nx,u,?\ny,u,p\nz,u,q\nw,v,p\n", max_questions=1))
    assert gaps.found < 1


def test_a_left_out_row_is_not_in_its_table(start):
    rng = random.Random(0)
    noise = start([{"name": rng.choice("ab"), "x": rng.random()} for _ in range(60)])
    assert asking.simulate(noise).found > 0.9
    assert asking.simulate(noise, folds=3).found < 0.7
    assert asking.simulate(start(sizes()), folds=5).found == 1
    with pytest.raises(ZendoError, match="only one row"):
        asking.simulate(start(grid(2)), folds=2)


def bridges(rare=4, common=200):
    """Most weak bridges sag. A few only have a crack."""
    kinds = [
        ("sound", "no", "level", common),
        ("weak", "no", "sags", common),
        ("weak", "yes", "level", rare),
    ]
    return [
        {"state": state, "deck": deck, "has a crack": crack}
        for state, crack, deck, count in kinds
        for _ in range(count)
    ]


@pytest.mark.parametrize("slip", [0, 0.02])
@pytest.mark.parametrize("odds", [50, 20_000])
def test_a_rare_row_of_another_name_gets_its_question(start, slip, odds):
    rows = [row | {"prior": 1 if row["has a crack"] == "yes" else odds} for row in bridges(2, 2)]
    played = asking.simulate(start(rows, slip=slip))
    assert (played.found, played.missed) == (1, ())


def test_the_steps_give_the_true_chance_of_a_rare_row(start):
    dialogue = start(bridges(), slip=0)
    dialogue.answer(0)
    assert dialogue.ask().steps.design == [("Yes", pytest.approx(4 / 204))]


def test_a_dialogue_ends_by_the_rule_that_it_began_under(start, cli):
    start(bridges())
    shutil.copy(DATA / "dialogue-v3.json", "new.json")
    assert "2. Does it have a crack?" in cli("ask", "t.csv", "--save", "new.json").stdout
    saved = json.loads(Path("new.json").read_text())
    del saved["thorough_until"]
    Path("old.json").write_text(json.dumps(saved | {"version": 2}))
    for _ in range(2):  # also once it is saved again
        assert "It is sound." in cli("ask", "t.csv", "--save", "old.json").stdout


def test_a_surer_dialogue_is_wrong_less_often_when_answers_are(start):
    rows = grid(2) * 60
    usual, careful = (
        asking.simulate(start(rows, slip=0.05, sure=sure), wrong=0.05) for sure in (0.9, 0.999)
    )
    assert usual.found < 0.99 < 0.995 < careful.found


def test_a_saved_dialogue_keeps_how_sure_it_must_be(start, cli):
    start(bridges())
    first = cli(
        "ask", "t.csv", "--sure", 0.99999, "--save", "d.json", "--max-questions", 1, input="1\n"
    )
    assert "less sure than the 0.99999 that you asked for" in first.stdout
    assert "3. " in cli("ask", "t.csv", "--save", "d.json", input="2\nq\n").stdout
    assert "3. " not in cli("ask", "t.csv", "--save", "d.json", "--sure", 0.9).stdout
    hasty = cli("ask", "t.csv", "--simulate", "--max-questions", 1)
    assert re.search(r"weak +sound +4 of 204", hasty.stdout)
    with pytest.raises(ZendoError, match="under 1, not 99"):
        start(bridges(), sure=99)


@pytest.mark.parametrize(
    ("typed", "fitting"), [(99, [96, 100]), (104, [96, 100]), (100, [100]), (11, [10])]
)
def test_a_number_that_no_row_has_counts_for_each_row_near_it(start, typed, fitting):
    loads = np.array([10, 50, 96, 100])
    dialogue = start([{"name": f"n{load}", "load": load} for load in loads])
    dialogue.answer_number(typed)
    assert loads[dialogue.belief().fitting].tolist() == fitting
    assert dialogue.result().targets == [f"n{fitting[-1]}"]


@pytest.mark.parametrize(("size", "names"), [(40, 3), (40, 40), (20_000, 3), (20_000, 20_000)])
def test_the_bounds_of_ranges_are_round_and_true(start, size, names):
    lengths = np.sort(np.random.default_rng(0).uniform(10, 40, size)).round(6)
    rows = [{"name": f"n{k * names // size}", "length": each} for k, each in enumerate(lengths)]
    dialogue = start(rows)
    options = dialogue.ask().options[:-1]
    dialogue.answer(0)
    assert f"length: {options[0].label}" in dialogue.result().mindmap
    for option in options:
        bounds = re.findall(r"[\d.]+", option.label)
        assert all(len(bound) <= len("22.44" if size == 40 else "22.4444") for bound in bounds), (
            option.label
        )
        low = 0 if "under" in option.label else float(bounds[0])
        high = 99 if "over" in option.label else float(bounds[-1])
        inside = lengths[(low < lengths) & (lengths < high)]
        assert (inside[0], inside[-1]) == option.fact.span


def test_free_text_is_left_out_with_a_warning(start, caplog):
    def rows(count):
        return [
            {"name": f"n{k}", "size": k, "log": f"seen {k} times; crate {k}"} for k in range(count)
        ]

    assert "Left out: log." in start(rows(150)).source.summary
    assert "log: left out, as free text" in caplog.text
    assert "Lists: log." in start(rows(6)).source.summary
    with pytest.raises(ZendoError, match="has at most 200 items"):
        start(rows(150), '[dimensions]\nlog = { kind = "list" }')


@pytest.mark.parametrize("delimiter", [" ", "   ", ":"])
def test_another_delimiter_is_named_as_the_cause(start, delimiter):
    with pytest.raises(ZendoError, match=r"t.csv:1: .* separate the cells with commas"):
        start("tree,tall\noak,1\nyew,0\n".replace(",", delimiter), target="tree")
