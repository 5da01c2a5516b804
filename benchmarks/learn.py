"""From nothing to a tiny model that wins, through zbench's own commands. It resumes if stopped.

Usage: learn.py FOLDER [--write-docs]
"""

import sys
from pathlib import Path

from recipes import CHAT, FROM_NOTHING, SHAPE, Workshop, draw_curves, play, traces

from pages import markdown_table, update_page

ROOT = Path(__file__).parents[1]
STEPS = 4000
BATCH = 32
TARGETS = {"T1-T4": 0.85, "T2-T6": 0.60}


def train(workshop):
    workshop.stage(
        traces("all", "--n 25000 --seed 1"),
        [
            *traces("hard", "--n 20000 --seed 2 --tiers T4,T5,T6"),
            "train-sample --classes aside --n 192 --seed 3 --out aside.json",
        ],
    )
    data = "--data all.traces.jsonl hard.traces.jsonl"
    workshop.stage(
        [
            f"train init {data} {SHAPE} --out tiny",
            f"train sft {data} --model tiny --full {FROM_NOTHING} --steps {STEPS} --save-every 100 "
            f"--validate aside.json --validate-every {STEPS // 10} --answer-tokens 48 "
            "--out student",
        ]
    )
    workshop.stage(
        [f"{play('student', 0)} --out student.jsonl"],
        [f"run --player methodical {CHAT} --out teacher.jsonl"],
    )


def shown(figure):
    return "{:.1%} [{:.1%}, {:.1%}]".format(figure["estimate"], *figure["ci"])


def results(workshop, arm):
    """Win rates on dev, by the name of their tiers."""
    score = workshop.report(f"score {arm}.jsonl --verify")
    basic = [score["tiers"][f"T{number}"] for number in (1, 2, 3, 4)]
    wins, games = (sum(tier[key] for tier in basic) for key in ("wins", "scored"))
    return {
        "T2-T6": score["headline"],
        "T1-T4": {"estimate": wins / games, "wins": wins, "scored": games, "ci": None},
        **score["tiers"],
    }


def in_a_sentence(student):
    headline, basic = shown(student["T2-T6"]), student["T1-T4"]
    return (
        f"On rules that it never saw, it wins **{headline}** of the headline games,\n"
        f"and {basic['wins']} of the {basic['scored']} games of the four easier tiers."
    )


def main(folder, writes_docs):
    workshop = Workshop(folder)
    train(workshop)
    workshop.show("diagnose student.jsonl")
    student, teacher = results(workshop, "student"), results(workshop, "teacher")
    rows = [
        {
            "dev tiers": name,
            "student's wins": f"{figure['wins']} of {figure['scored']}",
            "win rate [95% interval]": shown(figure)
            if figure["ci"]
            else f"{figure['estimate']:.1%}",
            "teacher's wins": teacher[name]["wins"],
        }
        for name, figure in student.items()
    ]
    text = f"{markdown_table(rows)}\n\nFrom nothing, this took {workshop.time_taken()}."
    curve = [
        (line["step"] * BATCH, line["validation_wins"])
        for line in workshop.metrics("student")
        if "validation_wins" in line
    ]
    picture = ROOT / "docs" / "learn.svg" if writes_docs else workshop.folder / "learn.svg"
    draw_curves(picture, {"student": [curve]}, "games trained on")
    print(f"\n{text}\nThe learning curve is in {picture}.")
    if writes_docs:
        update_page(ROOT / "docs" / "evidence.md", {"learn": text})
        update_page(ROOT / "README.md", {"learn": in_a_sentence(student)})
    if missed := [name for name, least in TARGETS.items() if student[name]["estimate"] < least]:
        sys.exit(f"the student missed its target in {' and '.join(missed)}")


if __name__ == "__main__":
    main(sys.argv[1], "--write-docs" in sys.argv[2:])
