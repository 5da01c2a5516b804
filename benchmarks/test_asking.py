"""How many questions `zbench ask` needs."""

import pytest

from support import shared_file
from support.asking import grid, write_table
from zbench import asking

SEEDS = 20


@pytest.mark.parametrize(
    ("table", "wrong"),
    [("zoo", 0), ("zoo", 0.05), ("outage", 0), ("outage", 0.05), ("7 attributes of 4 values", 0)],
)
def test_questions(race, tmp_path, table, wrong):
    if table == "zoo":
        path = shared_file("data/zoo.csv")
    else:
        path = (
            table
            if table == "outage"
            else write_table(tmp_path / "t.csv", grid(7 if race.timed else 4))
        )
    dialogue, seeds = (
        asking.from_table(path, slip=wrong or 0.02),
        range(SEEDS if wrong and race.timed else 1),
    )
    runs = race.benchmark.pedantic(
        lambda: [asking.simulate(dialogue, wrong, seed) for seed in seeds]
    )
    assert wrong or runs[0].found == 1

    def mean(field):
        return sum(getattr(run, field) or 0 for run in runs) / len(runs)

    race.row(
        "questions",
        table=f"{table}, {runs[0].targets:,} targets",
        wrong=f"{wrong:.0%}",
        found=f"{mean('found'):.1%}",
        within_8=f"{mean('found_within_8'):.1%}",
        questions=f"{mean('questions'):.2f}",
        at_most=max(run.most_questions for run in runs),
        details_right=f"{mean('inferred_right'):.1%}" if runs[0].inferred else "-",
    )
