"""Tables of targets, a person who answers from one, and a model that draws from one."""

import csv
import itertools
import json
import random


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
