"""Which signal cures a hasty model? The study, through zbench's own commands. It resumes.

Usage: study.py FOLDER [--write-docs]
"""

import sys
import textwrap
from pathlib import Path

from recipes import FROM_NOTHING, SHAPE, Workshop, draw_curves, play, traces

import zbench
from pages import markdown_table, update_page

ROOT = Path(__file__).parents[1]
HELD_OUT = ("count=1-2-or", "forall-3-and", "count=2-2-or", "left-of", "more")
HOLD_OUT = f"--hold-out {' '.join(HELD_OUT)}"
SEEDS = (1, 2, 3)
BASE_STEPS = 2000
STEPS = 30
GAMES_A_STEP = 48

# Haste is a chance of submitting, so it shows only when the model is sampled.
WATCHED = "--model tiny --full --answer-tokens 48 --validate aside.json"
SAMPLED = f"{WATCHED} --validate-temperature 1"
METHOD_ITEMS = f"--n 25000 --seed 11 --tiers T2,T3,T4,T5,T6 {HOLD_OUT}"
LEARNING = (
    f"{WATCHED} {FROM_NOTHING} --steps {BASE_STEPS} --validate-every {BASE_STEPS} --save-every 100"
)
PLAYING = "--answer-tokens 48 --keep-going"
SFT = f"sft --batch {GAMES_A_STEP} --optimizer muon --learning-rate 0.002 --schedule linear"
GRPO = (
    f"grpo --manifest method.json --items {GAMES_A_STEP // 8} --group 8 --learning-rate 2e-4 "
    "--prior catalog"
)
SIGNALS = {
    "traces": f"{SFT} --data fresh.traces.jsonl",
    "entropy": f"{SFT} --data entropy.traces.jsonl",
    "win": f"{GRPO} --reward win",
    "stop": f"{GRPO} --reward win+stop",
    "credit": f"{GRPO} --reward win --turn-credit 2",
}
TITLES = {
    "traces": "methodical's traces",
    "entropy": "entropy's traces",
    "win": "win",
    "stop": "win+stop",
    "credit": "win, credit by turn",
}


def make_base(workshop):
    """A model that has learned the method, and then a habit of giving up."""
    workshop.stage(
        traces("method", METHOD_ITEMS),
        [
            *traces("hasty", f"--n 6000 --seed 12 {HOLD_OUT}", "methodical --give-up 0.2"),
            *traces("blind", f"--n 600 --seed 13 {HOLD_OUT}", "methodical --max-experiments 0"),
            *traces("steady", f"--n 4000 --seed 16 {HOLD_OUT}"),
            *traces("fresh", f"--n 2000 --seed 14 {HOLD_OUT}"),
            *traces("entropy", f"--n 2000 --seed 14 {HOLD_OUT}", "entropy"),
            f"train-sample --classes aside --n 128 --seed 15 {HOLD_OUT} --out aside.json",
        ],
    )
    every = " ".join(f"{name}.traces.jsonl" for name in ("method", "hasty", "blind", "entropy"))
    workshop.stage(
        [
            f"train init --data {every} {SHAPE} --out tiny",
            f"train sft --data method.traces.jsonl {LEARNING} --out able",
            f"train {SFT} --data hasty.traces.jsonl blind.traces.jsonl steady.traces.jsonl "
            f"{SAMPLED} --adapter able "
            "--steps 200 --validate-every 200 --out base",
        ]
    )


def evaluation(arm):
    return [
        f"{play(arm, 1)} {PLAYING} {flags} --out {folder}/{arm}.jsonl"
        for folder, flags in {
            "dev": "",
            "blind": "--max-experiments 0",
            "novel": "--game novel",
        }.items()
    ]


def train_control():
    """`able` again, from nothing, on the same items as played by `entropy`."""
    return [
        *traces("control", METHOD_ITEMS, "entropy"),
        f"train sft --data control.traces.jsonl {LEARNING} --out control",
        f"{play('control', 1)} {PLAYING} --out more/control.jsonl",
    ]


def train_arms(workshop):
    arms = [
        [
            f"train {how} {SAMPLED} --adapter base --steps {STEPS} --validate-every {STEPS // 3} "
            f"--seed {seed} --out {signal}-{seed}",
            *evaluation(f"{signal}-{seed}"),
        ]
        for seed in SEEDS
        for signal, how in SIGNALS.items()
    ]
    references = [
        f"{play('able', 1)} {PLAYING} --out more/able.jsonl",
        f"{play('able', 1)} {PLAYING} --game novel --out more/able-novel.jsonl",
        f"{play('base', 0)} {PLAYING} --out more/greedy-base.jsonl",
    ]
    workshop.stage(train_control(), evaluation("base"), *arms, references)


def load(workshop, folder):
    """The base, and a group of replicates for each signal."""
    groups = [
        zbench.replicates(
            signal,
            zbench.load(*(workshop.folder / folder / f"{signal}-{seed}.jsonl" for seed in SEEDS)),
        )
        for signal in SIGNALS
    ]
    return zbench.load(workshop.folder / folder / "base.jsonl")[0], groups


def shown(figure, form="+.1f", scale=100):
    """A figure with its interval, by default in percentage points."""
    ends = ", ".join(format(scale * end, form) for end in figure.ci or ())
    return f"{scale * figure.estimate:{form}} " + (f"[{ends}]" if ends else "(no interval)")


def tables(workshop):
    base, groups = load(workshop, "dev")
    dev = zbench.compare_many(groups, base, hold_out=HELD_OUT)
    blind, novel = (
        zbench.compare_many(others, own)
        for own, others in (load(workshop, "blind"), load(workshop, "novel"))
    )
    wins, causes, transfer = [], [], []
    for group, gain, unaided, new in zip(groups, dev, blind, novel, strict=True):
        score, title = zbench.score(group), {"signal": TITLES[group.name]}
        seeds = ", ".join(f"{100 * each.estimate:.1f}" for each in score.replicates.values())
        wins.append(
            title
            | {
                "wins, %": shown(score.headline, ".1f"),
                "each seed": seeds,
                "gain over the base, points": shown(gain.headline),
                "Holm's p": f"{gain.headline.p_holm:.2g}" if gain.headline.ci else "none",
                "experiments a game": f"{gain.measures['experiments'].a:.1f}",
                "mean p-first": f"{gain.measures['p_first'].a:.2f}",
            }
        )
        causes.append(title | {name: shown(figure) for name, figure in gain.causes.items()})
        transfer.append(
            title
            | {
                "seen families": shown(gain.hold_out["seen"]),
                "held-out families": shown(gain.hold_out["held_out"]),
                "no experiment": shown(unaided.headline),
                "`novel`": shown(new.headline),
            }
        )
    return {
        "study-base": about_base(workshop),
        "study-wins": markdown_table(wins),
        "study-causes": markdown_table(causes),
        "study-transfer": markdown_table(transfer),
    }


def about_base(workshop):
    """The base, beside the models from before it was made hasty."""

    def played(name):
        return zbench.score(zbench.load(workshop.folder / f"{name}.jsonl"))

    def wins(figures):
        return f"{sum(each.wins for each in figures)} of {sum(each.scored for each in figures)}"

    models = {
        "taught by `entropy`": "more/control",
        "taught by `methodical`": "more/able",
        "then made hasty: the base": "dev/base",
        "the base at temperature 0": "more/greedy-base",
    }
    scores = {title: played(name) for title, name in models.items()}
    rows = [
        {"model": title, "wins, %": shown(score.headline, ".1f")}
        | {f"`{family}`": wins([score.families[family]]) for family in HELD_OUT}
        for title, score in scores.items()
    ]
    blind, novel, able = map(played, ("blind/base", "novel/base", "more/able-novel"))
    text = (
        f"With no experiment the base wins {shown(blind.headline, '.1f')}%. Of `novel` it wins "
        f"{wins(novel.tiers.values())}, and before it was made hasty {wins(able.tiers.values())}. "
        f"The study took {workshop.time_taken()}."
    )
    return f"{markdown_table(rows)}\n\n{textwrap.fill(text, 100, break_on_hyphens=False)}"


def curves(workshop):
    start = (0, workshop.metrics("base")[-1]["validation_wins"])

    def curve(arm):
        measured = [line for line in workshop.metrics(arm) if "validation_wins" in line]
        return [
            start,
            *((each["step"] * GAMES_A_STEP, each["validation_wins"]) for each in measured),
        ]

    return {TITLES[signal]: [curve(f"{signal}-{seed}") for seed in SEEDS] for signal in SIGNALS}


def main(folder, writes_docs):
    workshop = Workshop(folder)
    make_base(workshop)
    train_arms(workshop)
    texts = tables(workshop)
    picture = ROOT / "docs" / "study.svg" if writes_docs else workshop.folder / "study.svg"
    draw_curves(picture, curves(workshop), "games trained on, after the base")
    print(*texts.values(), f"The learning curves are in {picture}.", sep="\n\n")
    if writes_docs:
        update_page(ROOT / "docs" / "evidence.md", {"study-wins": texts["study-wins"]})


if __name__ == "__main__":
    main(sys.argv[1], "--write-docs" in sys.argv[2:])
