"""Every row of a table is played: of one that is made up, and of scikit-learn's."""

import random

import pytest

from support.asking import decision_tree, finish_all
from zbench import asking


def creatures():
    """A hundred with 16 yes/no traits of unequal frequency. The last five have a twin."""
    rng = random.Random(0)
    kinds = [
        {f"trait {k}": "yes" if rng.random() < 0.15 + k / 32 else "no" for k in range(16)}
        for _ in range(95)
    ]
    return [{"name": f"creature {k}"} | kind for k, kind in enumerate(kinds + kinds[:5])]


def past_cases(name):
    from sklearn import datasets

    data = getattr(datasets, f"load_{name}")()
    return [
        {"kind": data.target_names[target]} | dict(zip(data.feature_names, row, strict=True))
        for target, row in zip(data.target, data.data.tolist(), strict=True)
    ]


def test_every_creature_is_found_in_about_three_questions(start):
    rows = creatures()
    results = finish_all(start(rows), rows)
    for row, result in zip(rows, results, strict=True):
        twins = [other["name"] for other in rows if other | {"name": 0} == row | {"name": 0}]
        assert result.targets == twins
    assert sum(result.questions for result in results) <= 3 * len(rows)


def test_creatures_are_found_despite_wrong_answers(start):
    dialogue = start(creatures(), slip=0.05)
    assert asking.simulate(dialogue, 0.05).found_within_8 >= 0.95


@pytest.mark.parametrize("name", ["iris", "wine"])
def test_past_cases_are_all_named_and_new_ones_about_as_well_as_by_a_tree(start, name):
    dialogue = start(past_cases(name))
    played = asking.simulate(dialogue)
    assert played.least_questions <= played.questions <= 2.5
    assert played.found == 1
    by_tree, _ = decision_tree(dialogue.source.domain, 5, 0)
    new = asking.simulate(dialogue, folds=5)
    assert new.found >= by_tree - 0.03
    assert new.probability <= new.found + 0.025
