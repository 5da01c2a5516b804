"""Print every simulation of the intervals, and write their ranges into a page.

Usage: intervals.py PAGE
"""

import re
import sys
import textwrap

import interval_coverage
import study_coverage
import table_coverage

from pages import markdown_table, update_page

COVERED = {
    "a headline": ("headline", "r = "),
    "a difference": ("paired", "r = "),
    "either, with repeats": ("repeats", "headline|difference"),
    "either, with replicates": ("replicates", "headline|difference$"),
    "either, under `--weigh games`": ("by-games", r"^0\."),
    "either, of wins that are shares": ("shares", r"^0\."),
    "a difference in one tier of dev": ("tier", "dev"),
    "the same with 14 classes, by ZendoBench's method": ("tier", "subset"),
}
"""Each line of the summary: its table, and a pattern for the columns that it sums up."""


def percentages(rows, columns):
    cells = (row[name] for row in rows for name in row if re.search(columns, name))
    return [float(cell.partition("%")[0]) for cell in cells]


def summary(tables):
    rows = []
    for title, (table, columns) in COVERED.items():
        found = percentages(tables[table], columns)
        rows.append(
            {"interval of": title, "settings": len(found)}
            | {"lowest": f"{min(found)}%", "highest": f"{max(found)}%"}
        )
    plain, holm = (max(percentages(tables["null-arms"], name)) for name in ("by p$", "Holm"))
    powers = (percentages(tables["power"], name) for name in ("predicted", "simulated"))
    gap = max(abs(predicted - found) for predicted, found in zip(*powers, strict=True))
    text = (
        f"Of ten arms that do not differ from a baseline, one is found to differ in up to {plain}% "
        f"of studies by `p`, and {holm}% by `p_holm`. On average, predicted power is within "
        f"{gap:.1f} points of the simulated."
    )
    return f"{markdown_table(rows)}\n\n{textwrap.fill(text, 100)}"


def main(page):
    tables = interval_coverage.tables() | study_coverage.tables() | table_coverage.tables()
    for name, rows in tables.items():
        print(f"{name}\n{markdown_table(rows)}\n")
    update_page(page, {"coverage": summary(tables)})


if __name__ == "__main__":
    main(sys.argv[1])
