"""From nothing to a tiny model that is trained on `open` alone, and plays the other games.

Usage: transfer.py FOLDER [--write-docs]
It resumes if stopped. The model of `learn.py`, to compare with, is made in the folder beside it.
"""

import sys
import textwrap
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import learn
from forms import TrainedForms
from recipes import FROM_NOTHING, SHAPE, Workshop, play, traces

import zbench
from pages import markdown_table, update_page

ROOT = Path(__file__).parents[1]
STEPS = 6000
SHORT = "--tiers O1,O2,O3,O4,O5,O6,O7,O8,O9"
SAMPLES = {
    "all": "--n 16500 --seed 1",
    "short": f"--n 18000 --seed 2 {SHORT}",
    "basic": "--n 12000 --seed 3 --tiers O2,O3,O4",
}
ASIDE = f"--n 192 --seed 4 {SHORT}"
GAMES = ("standard", "novel")


class Row(NamedTuple):
    title: str
    game: str
    target: float
    tiers: tuple[str, ...] | None = None
    """None is the headline."""


ROWS = (
    Row("`standard` T1-T4", "standard", 0.90, ("T1", "T2", "T3", "T4")),
    Row("`standard`", "standard", 0.65),
    Row("`novel`", "novel", 0.45),
)


def train(workshop):
    workshop.stage(
        *(
            traces(name, f"--game open {sample}", "systematic", "--outcome win")
            for name, sample in SAMPLES.items()
        ),
        [f"train-sample --game open --classes aside {ASIDE} --out aside.json"],
    )
    data = "--data " + " ".join(f"{name}.traces.jsonl" for name in SAMPLES)
    workshop.stage(
        [
            f"train init --data all.traces.jsonl {SHAPE} --out tiny",
            f"train sft {data} --model tiny --full {FROM_NOTHING} --steps {STEPS} --save-every 100 "
            f"--validate aside.json --validate-every {STEPS // 10} --answer-tokens 48 "
            "--out student",
        ]
    )


def evaluate(workshop):
    """A workshop's student plays each game, with experiments and without."""
    player = f"{play('student', 0)} --answer-tokens 48 --keep-going"
    workshop.stage(
        *(
            [
                f"{player} --game {game} --out played/{game}.jsonl",
                f"{player} --game {game} --max-experiments 0 --out blind/{game}.jsonl",
            ]
            for game in GAMES
        )
    )


def play_references(workshop):
    workshop.stage(
        *([f"run --player occam --game {game} --out occam/{game}.jsonl"] for game in GAMES),
        ["run --player systematic --game open --out teacher.jsonl"],
    )


def win_rate(workshop, folder, row):
    """The headline, or the plain share of the row's tiers."""
    score = workshop.report(f"score {folder}/{row.game}.jsonl --verify")
    if row.tiers is None:
        return score["headline"]
    wins, games = (sum(score["tiers"][t][key] for t in row.tiers) for key in ("wins", "scored"))
    return {"estimate": wins / games, "ci": None}


def shown(figure, form=".1f"):
    ends = ", ".join(format(100 * end, form) for end in figure["ci"] or ())
    return format(100 * figure["estimate"], form) + (f" [{ends}]" if ends else "")


def plainly(figure):
    return shown(figure | {"ci": None})


class Student:
    """A trained model's games, and the forms of rule that it was trained on."""

    def __init__(self, workshop, game):
        self.workshop = workshop
        self.forms = TrainedForms(workshop.folder.glob("*.traces.jsonl"), game)
        self.diagnoses = {name: workshop.report(f"diagnose played/{name}.jsonl") for name in GAMES}

    def results(self, game, tiers):
        """Each dev item of these tiers, and whether it was won."""
        (arm,) = zbench.load(self.workshop.folder / "played" / f"{game}.jsonl")
        items = [item for item in zbench.manifest(game=game).items if item.tier in tiers]
        return {item: arm.games[item.task_id].outcome == "win" for item in items}

    def figures(self, row):
        tiers = row.tiers or zbench.load_game(row.game).headline_tiers
        by_form = {True: [], False: []}
        for item, is_won in self.results(row.game, tiers).items():
            by_form[self.forms.holds(item)].append(is_won)
        return {
            "wins, %": shown(win_rate(self.workshop, "played", row)),
            "beyond its evidence": shown(self.beyond_evidence(row), "+.1f"),
            "form seen": f"{sum(by_form[True])}/{len(by_form[True])}",
            "form unseen": f"{sum(by_form[False])}/{len(by_form[False])}",
            "no experiment": plainly(win_rate(self.workshop, "blind", row)),
        }

    def beyond_evidence(self, row):
        """Averaged as the row's win rate is."""
        language = self.diagnoses[row.game]
        if row.tiers is None:
            return language["prior"]
        replays = [own["causes"] for own in language["games"].values() if own["tier"] in row.tiers]
        return {"estimate": fmean(own["player"] - own["evidence"] for own in replays), "ci": None}

    def lost_forms(self, game):
        """The families of which it won less than half."""
        results = self.results(game, zbench.load_game(game).tiers)
        games = Counter(item.family for item in results)
        wins = Counter(item.family for item, is_won in results.items() if is_won)
        lost = [name for name in games if 2 * wins[name] < games[name]]
        return ", ".join(f"`{name}`:{wins[name]}/{games[name]}" for name in lost) or "none"


def about_the_teacher(workshop):
    games = workshop.report("diagnose teacher.jsonl --prior catalog")["games"].values()
    settled = sum(game["submissions"][0]["alive"] == 1 for game in games)
    at_once = sum(game["submissions"][0]["correct"] for game in games)
    wins = sum(game["outcome"] == "win" for game in games)
    return (
        f"Of `open`'s {len(games)} dev games, the teacher's experiments leave one class in "
        f"{settled}. Its first answer is right in {at_once}, and it wins {wins}."
    )


def account(workshop, students):
    """The table and the lines below it. The first student is the one that `open` trained."""
    rows = [
        {"game": row.title, "trained on": f"`{name}`"}
        | student.figures(row)
        | {"`occam`": plainly(win_rate(workshop, "occam", row))}
        for row in ROWS
        for name, student in students.items()
    ]
    lost = "; in ".join(f"`{game}` {students['open'].lost_forms(game)}" for game in GAMES)
    aside = workshop.metrics("student")[-1]["validation_wins"]
    notes = [
        f"Families of which `open`'s model won less than half: in {lost}.",
        f"{about_the_teacher(workshop)} The student wins {aside:.0%} of the items kept aside. "
        f"Without the other model, this took {workshop.time_taken()}.",
    ]
    lines = (textwrap.fill(note, 100, break_on_hyphens=False) for note in notes)
    return "\n\n".join([markdown_table(rows), *lines])


def in_a_sentence(workshop):
    standard, novel = (plainly(win_rate(workshop, "played", row)) for row in ROWS[1:])
    return f"That model wins **{standard}%** of the standard game, and **{novel}%** of `novel`."


def main(folder, writes_docs):
    workshop = Workshop(folder)
    baseline = Workshop(Path(folder).with_name("learn"))
    train(workshop)
    evaluate(workshop)
    play_references(workshop)
    learn.train(baseline)
    evaluate(baseline)
    students = {"open": Student(workshop, "open"), "standard": Student(baseline, "standard")}
    text = account(workshop, students)
    print(f"\n{text}")
    if writes_docs:
        update_page(ROOT / "docs" / "evidence.md", {"transfer": text})
        update_page(ROOT / "README.md", {"transfer-wins": in_a_sentence(workshop)})
    missed = [
        row.title for row in ROWS if win_rate(workshop, "played", row)["estimate"] < row.target
    ]
    if missed:
        print(f"The student missed its target in {'; '.join(missed)}.")


if __name__ == "__main__":
    main(sys.argv[1], "--write-docs" in sys.argv[2:])
