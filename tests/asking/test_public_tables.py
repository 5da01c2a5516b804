"""The figures that the manual publishes."""

import csv

import pytest

from support.asking import TABLES, decision_tree, finish
from zbench import asking


def test_every_animal_of_the_zoo_is_found_in_three_questions():
    with (TABLES / "zoo.csv").open() as file:
        rows = list(csv.DictReader(file))
    fresh = asking.from_table(TABLES / "zoo.csv")
    results = [finish(fresh.copy(), row) for row in rows]
    for row, result in zip(rows, results, strict=True):
        twins = [other["name"] for other in rows if other | {"name": 0} == row | {"name": 0}]
        assert result.targets == twins
    assert sum(result.questions for result in results) <= 2.93 * len(rows)


def test_the_zoo_with_wrong_answers():
    dialogue = asking.from_table(TABLES / "zoo.csv", slip=0.05)
    runs = [asking.simulate(dialogue, 0.05, seed) for seed in range(5)]
    assert sum(run.found_within_8 for run in runs) / 5 >= 0.95


@pytest.mark.parametrize(
    ("table", "questions", "found"), [("penguins", 3.5, 0.97), ("soybean", 5.5, 0.95)]
)
def test_past_cases_are_named_in_few_questions(table, questions, found):
    played = asking.simulate(asking.from_table(TABLES / f"{table}.csv"))
    assert played.least_questions <= played.questions <= questions
    assert played.found >= found


@pytest.mark.parametrize("table", ["penguins", "soybean"])
def test_new_cases_are_named_about_as_well_as_by_a_decision_tree(table):
    dialogue = asking.from_table(TABLES / f"{table}.csv")
    by_tree, _ = decision_tree(dialogue.source.domain, 10, 0)
    assert asking.simulate(dialogue, folds=10).found >= by_tree - 0.03
