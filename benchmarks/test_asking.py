"""How many questions `zbench ask` needs, how often it is right, and how soon it starts."""

import csv
import statistics
from pathlib import Path

import numpy as np
import pytest

from support.asking import decision_tree, grid, write_table
from zbench import asking

SEEDS = 20
DEALS = 3
"""Of the rows into folds."""
START_SECONDS = 2.5


def mean(runs, field):
    return statistics.fmean(getattr(run, field) or 0 for run in runs)


@pytest.fixture
def tables(request):
    """The folder of public tables. docs/evidence.md says where they come from."""
    return Path(request.config.getoption("--tables") or pytest.skip("it needs --tables FOLDER"))


def path_of(table, tables, folder, is_full_size):
    if table == "7 attributes of 4 values":
        return write_table(folder / "t.csv", grid(7 if is_full_size else 4))
    return table if table == "outage" else tables / f"{table}.csv"


@pytest.mark.parametrize(
    ("table", "wrong"),
    [
        ("penguins", 0),
        ("soybean", 0),
        ("zoo", 0),
        ("zoo", 0.05),
        ("outage", 0),
        ("outage", 0.05),
        ("7 attributes of 4 values", 0),
    ],
)
def test_questions(race, tables, tmp_path, table, wrong):
    dialogue = asking.from_table(path_of(table, tables, tmp_path, race.timed), slip=wrong or 0.02)
    seeds = range(SEEDS if wrong and race.timed else 1)
    runs = race.benchmark.pedantic(
        lambda: [asking.simulate(dialogue, wrong, seed) for seed in seeds]
    )
    assert mean(runs, "found") > 0.9
    race.row(
        "questions",
        table=f"{table}, {runs[0].targets:,} rows",
        wrong=f"{wrong:.0%}",
        found=f"{mean(runs, 'found'):.1%}",
        within_8=f"{mean(runs, 'found_within_8'):.1%}",
        questions=f"{mean(runs, 'questions'):.2f}",
        at_most=max(run.most_questions for run in runs),
        details_right=f"{mean(runs, 'inferred_right'):.1%}" if runs[0].inferred else "-",
    )


@pytest.mark.parametrize("table", ["penguins", "soybean"])
def test_new_cases(race, tables, table):
    dialogue = asking.from_table(tables / f"{table}.csv")
    folds, seeds = (10, range(DEALS)) if race.timed else (2, range(1))
    runs = race.benchmark.pedantic(
        lambda: [asking.simulate(dialogue, seed=seed, folds=folds) for seed in seeds]
    )
    trees = [decision_tree(dialogue.source.domain, folds, seed) for seed in seeds]
    by_tree, tests = np.mean(trees, axis=0)
    assert mean(runs, "found") > 0.8
    race.row(
        "new-cases",
        table=table,
        found=f"{mean(runs, 'found'):.1%}",
        stated_probability=f"{mean(runs, 'probability'):.1%}",
        questions=f"{mean(runs, 'questions'):.2f}",
        found_by_the_tree=f"{by_tree:.1%}",
        tests_in_the_tree=f"{tests:.2f}",
    )


def write_wide_table(path, size):
    """So many targets by 100 attributes, half of them yes/no and half of six values."""
    rng = np.random.default_rng(0)
    columns = [[f"target {row}" for row in range(size)]]
    columns += [
        rng.choice(["yes", "no"] if k % 2 else list("abcdef"), size).tolist() for k in range(100)
    ]
    header = ["name", *(f"a{k}" for k in range(100))]
    path.write_text("\n".join(map(",".join, [header, *zip(*columns, strict=True)])))
    return path


def test_from_the_file_to_the_first_question(race, tmp_path):
    size = 100_000 if race.timed else 1000
    path = write_wide_table(tmp_path / "wide.csv", size)

    def only_split():
        with path.open(newline="") as file:
            return sum(1 for _ in csv.reader(file))

    question, ours = race.ours(lambda: asking.from_table(path).ask(), rounds=2)
    rows, peer = race.other(only_split, rounds=2)
    assert (rows, question.bits > 3) == (size + 1, True)
    race.row(
        "first-question",
        table=f"{size:,} rows by 100 attributes",
        to_the_first_question=race.duration(ours),
        only_splitting_the_cells=race.duration(peer),
        ratio=f"{ours / peer:.1f}x",
        target=f"{START_SECONDS} s, {'met' if ours <= START_SECONDS else '**missed**'}",
    )
