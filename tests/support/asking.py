"""Tables of targets, a person who answers from one, and a model that draws from one."""

import csv
import itertools
import json
import random

import numpy as np

from support import DATA
from zbench.asking.simulation import deal_folds

TABLES = DATA / "asking"


def write_table(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def grid(attributes, values="abcd"):
    return [
        {"name": "".join(row), **{f"d{k}": value for k, value in enumerate(row)}}
        for row in itertools.product(values, repeat=attributes)
    ]


def honest(question, row):
    """What a person with this row in mind chooses, going by the options' public fields."""
    facts = question.options[:-1]
    return [k for k, fact in enumerate(facts) if row[fact.attribute] == fact.value] or [len(facts)]


def finish(dialogue, row):
    while question := dialogue.ask():
        dialogue.answer(honest(question, row))
    return dialogue.result()


def finish_all(dialogue, rows):
    """Each row's result. Rows share a dialogue for as long as their answers are the same."""
    question = dialogue.ask()
    if question is None:
        return [dialogue.result()] * len(rows)
    answers = [tuple(honest(question, row)) for row in rows]
    results = {}
    for answer in set(answers):
        branch = dialogue.copy()
        branch.answer(answer)
        own = [row for row, given in zip(rows, answers, strict=True) if given == answer]
        results[answer] = iter(finish_all(branch, own))
    return [next(results[answer]) for answer in answers]


def decision_tree(domain, folds, seed):
    """The share of left-out rows that scikit-learn's tree names, and the tests that it makes.

    It has its default settings and the folds of `simulate`. A category is a column for each value,
    and an unknown cell is NaN.
    """
    from sklearn.tree import DecisionTreeClassifier

    columns = []
    codes_by_row = domain.codes[:, domain.hypothesis_of_row]
    for dimension, codes in zip(domain.dimensions, codes_by_row, strict=True):
        scales = np.eye(len(dimension.values)) if dimension.numbers is None else [dimension.numbers]
        columns += [np.append(scale, np.nan)[codes] for scale in scales]
    cells, names = np.column_stack(columns), np.array(domain.row_names)
    fold_of_row = deal_folds(domain, folds, seed)
    right = tests = 0
    for fold in range(folds):
        out = fold_of_row == fold
        tree = DecisionTreeClassifier(random_state=seed).fit(cells[~out], names[~out])
        right += (tree.predict(cells[out]) == names[out]).sum()
        tests += tree.decision_path(cells[out]).sum() - out.sum()
    return right / len(names), tests / len(names)


def stand_in_model(rows):
    """Proposes up to 8 rows that fit the answers, and questions on four of their attributes."""

    def reply(messages):
        state = json.loads(messages[-1]["content"])
        rng = random.Random(messages[-1]["content"])
        true, false = (
            [fact for a in state["answers"] for fact in a.get(key, [])] for key in ("true", "false")
        )
        fitting = [
            row
            for row in rows
            if all(row[a] == v for a, v in true) and not any(row[a] == v for a, v in false)
        ]
        drawn = rng.sample(fitting, min(8, len(fitting)))
        questions = []
        for name in sorted(list(rows[0])[1:], key=lambda name: -len({row[name] for row in drawn}))[
            :4
        ]:
            options = [
                {
                    "value": value,
                    "hypotheses": [k for k, row in enumerate(drawn, 1) if row[name] == value],
                }
                for value in sorted({row[name] for row in drawn})
            ]
            questions.append({"dimension": name, "text": f"Which {name}?", "options": options})
        return json.dumps(
            {
                "hypotheses": [{"description": row["name"], "weight": 1} for row in drawn],
                "questions": questions,
            }
        )

    return reply
