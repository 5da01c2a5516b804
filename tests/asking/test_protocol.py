import math
import random

import pytest

from support.asking import finish, finish_all, grid, honest
from zbench import asking
from zbench.players.mindmap import Leaf, mindmap
from zendo_core import ZendoError


def asked(question):
    return {option.attribute for option in question.options[:-1]}


def test_16384_targets_take_at_most_8_questions(start):
    rows = grid(7)
    played = random.Random(0).sample(rows, 20)
    for row, result in zip(played, finish_all(start(rows), played), strict=True):
        assert (result.targets, result.questions) == ([row["name"]], 7)


def test_a_questions_form_and_its_information(start):
    question = start(grid(2), slip=0.1).ask()
    assert [option.text for option in question.options] == [
        *(f"the d0 is {v}" for v in "abcd"),
        "None of these",
    ]
    answers = -sum(p * math.log2(p) for p in [0.975 / 4] * 4 + [0.025])
    noise = -sum(p * math.log2(p) for p in [0.9] + [0.025] * 4)
    assert question.bits == pytest.approx(answers - noise)
    steps = question.steps
    assert (len(steps.hypothesize), [chance for _, chance in steps.design]) == (8, [0.25] * 4)
    assert (question.progress, question.mindmap.count("???")) == (0, 2)


def test_the_posterior_is_exact_with_priors_and_unknown_cells(start):
    rows = [
        {"name": n, "prior": p, "wet": w}
        for n, p, w in (("a", 1, "yes"), ("b", 2, "no"), ("c", 3, ""))
    ]
    dialogue = start(rows, slip=0.1)
    dialogue.answer(0)
    assert dialogue.belief().weights == pytest.approx([0.9 / 2.6, 0.2 / 2.6, 1.5 / 2.6])


def test_flags_and_lists_are_multi_select(start):
    rows = grid(5, ("yes", "no"))
    question = start(rows).ask()
    assert (question.multi, len(question.options), len(asked(question))) == (True, 5, 4)
    lists = [
        {"name": row["name"], "has": "; ".join(k for k in row if row[k] == "yes") or "none"}
        for row in rows
    ]
    assert asked(start(lists).ask()) == {"has"}
    assert asking.simulate(start(lists)).found == 1


def test_numbers_are_asked_as_equally_likely_ranges(start):
    rows = [{"name": f"n{k}", "size": k * k} for k in range(40)]
    assert [option.value for option in start(rows).ask().options[:-1]] == [
        "0 to 81",
        "100 to 361",
        "400 to 841",
        "900 to 1521",
    ]
    assert asking.simulate(start(rows)).found == 1
    assert asking.simulate(start(rows, slip=0.1), 0.1).found > 0.8


def test_near_ties_go_to_context_and_then_to_the_thinnest_branch(start):
    contexts = '[contexts]\nA = ["d0", "d1", "d2"]\nB = ["d3"]\n'
    dialogue = start(grid(4), contexts + '[dimensions.d2]\ncontext = true\nquestion = "What?"')
    assert dialogue.ask().text == "What?"
    dialogue.answer(0)
    assert asked(dialogue.ask()) == {"d3"}


@pytest.mark.parametrize(("prior_of_a_with_b", "branch"), [(1, {"d2", "d3"}), (30, {"d4"})])
def test_an_unexplained_link_goes_before_the_thinnest_branch(start, prior_of_a_with_b, branch):
    opening = start(grid(5))
    opening.answer(0)
    opening.answer(1)
    rows = [
        row | {"prior": prior_of_a_with_b if row["name"][:2] == "ab" else 30} for row in grid(5)
    ]
    dialogue = start(rows, '[contexts]\nA = ["d0", "d2"]\nB = ["d1", "d3"]\nC = ["d4"]')
    dialogue.history = opening.history
    assert asked(dialogue.ask()) <= branch


def test_what_is_inferred_is_asked_only_when_nothing_else_separates_the_leaders(start):
    rows = [row | {"prior": 30 if row["d0"] == "a" else 2} for row in grid(2)]
    dialogue = start(rows)
    assert asked(dialogue.ask()) == {"d1"}
    assert '"`*d0: a*`"' in dialogue.ask().mindmap
    dialogue.answer(2)
    assert asked(dialogue.ask()) == {"d0"}
    assert '["d1: c"]' in dialogue.ask().mindmap


def test_the_ladder_and_three_honest_noes(start):
    rows = [{"name": f"t{k}", "kind": f"k{k}"} for k in range(12)]
    dialogue, kinds, offered = start(rows), [], []
    while question := dialogue.ask():
        kinds.append(question.kind)
        offered += [option.value for option in question.options[:-1]]
        dialogue.answer(honest(question, rows[8]))
    assert kinds[:6] == ["choice"] + ["binary"] * 5
    assert len(set(offered[:9])) == 9
    assert dialogue.result().targets == ["t8"]


def test_a_wrong_early_answer_is_corrected(start):
    rows = [
        {
            "name": f"{group}{k}",
            "group": group,
            **{f"d{j}": f"{group}{(k + j) % 3}" for j in range(4)},
        }
        for group in "abcd"
        for k in range(3)
    ]
    dialogue = start(rows, "[dimensions.group]\ncontext = true", slip=0.001)
    wrong = honest(first := dialogue.ask(), rows[0])
    target = next(row for row in rows[::-1] if honest(first, row) not in (wrong, [4]))
    dialogue.answer(wrong)
    result = finish(dialogue, target)
    correction = next(
        each.question for each in dialogue.history if each.question.kind == "correction"
    )
    assert first.options[wrong[0]].text in correction.text
    assert (len(correction.options), result.targets) == (5, [target["name"]])


def test_dont_know_names_all_that_cannot_be_told_apart_and_undo_takes_it_back(start):
    dialogue = start(grid(2))
    first = dialogue.ask()
    dialogue.answer(None)
    dialogue.answer(1)
    assert (dialogue.ask(), dialogue.result().targets) == (None, ["ab", "bb", "cb", "db"])
    assert dialogue.result().probability > 0.97
    dialogue.undo()
    dialogue.undo()
    assert dialogue.ask() == first
    for bad in ([5], [0, 1], [], ["0"], [True]):
        with pytest.raises(ZendoError):
            dialogue.answer(bad)


@pytest.mark.parametrize("name", ["outage", "instruments"])
def test_the_shipped_domains(name):
    assert asking.simulate(asking.from_table(name)).found == 1
    assert asking.simulate(asking.from_table(name, slip=0.05), 0.05).inferred_right >= 0.7


@pytest.mark.parametrize(
    ("game", "tier", "word"), [("standard", "t1", "red"), ("cards", "C1", "hearts")]
)
def test_a_zendo_rule_is_guessed(game, tier, word):
    dialogue = asking.from_zendo(tier, game=game)
    assert word in dialogue.ask().mindmap.lower()
    assert asking.simulate(dialogue).found == 1


def test_names_stay_text_in_the_mindmap():
    text = mindmap('a")) b', {"<b>\n": [Leaf("- `x`", "*y* %% #1;", "inferred")]})
    assert text.splitlines()[1:] == [
        '  root(("a#34;#41;#41; b"))',
        '    n2("#60;b#62;")',
        '      n3["`*#45; #96;x#96;: #42;y#42; #37;#37; #35;1#59;*`"]',
    ]


def test_a_rare_target_is_found_and_a_missing_one_is_said_to_be(start):
    rows = [{"name": "a", "color": "red", "prior": 99}, {"name": "b", "color": "blue", "prior": 1}]
    assert finish(start(rows), {"color": "blue"}).targets == ["b"]
    missing = finish(start(rows), {"color": "green"})
    assert not missing.fits


def test_rows_of_one_name_pool_their_weight(start):
    dialogue = start([{"name": name, "x": x} for name, x in zip("fffcc", "abcdd", strict=True)])
    assert dialogue.belief().outcomes == pytest.approx([0.6, 0.4])
    assert dialogue.result().targets == ["f"]


def test_many_values_are_halved_in_groups(start):
    played = asking.simulate(start([{"name": f"t{k}", "c": f"v{k}"} for k in range(50)]))
    assert (played.found, played.most_questions < 15) == (1, True)
