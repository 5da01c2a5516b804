"""Which signal teaches a model to experiment, and is the gain a method? It resumes if stopped."""

import argparse
import json
import math
import shlex
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from workshop import Workshop

from pages import markdown_table, update_page

BASE_GAMES = 160_000
BASE_STEPS = 18_000
CONTROL_GAMES = 16_000
CONTROL_STEPS = 2_500
BLIND_GAMES = 600
"""Games with no experiment, so that the models know that prompt."""
HASTY_GAMES = 3_000
HASTY_STEPS = 150
GIVE_UP = 0.12
SIGNAL_STEPS = 50
ITEMS_A_STEP = 6
GROUP = 8
SEEDS = (1, 2, 3)

ROOT = Path(__file__).parents[1]
STAGES = ("base", "control", "signals", "table")
GAMES = ("standard", "novel")
SHORT = "--tiers O1,O2,O3,O4,O5,O6,O7,O8,O9"
BASE_MIX = ("", SHORT, SHORT, "--tiers O2,O3,O4")
"""Equal parts of the base's games."""

# What a tiny model needs. With a real one, zbench's defaults stand in their place.
SHAPE = "--width 64 --layers 4 --heads 4 --no-roles"
FROM_NOTHING = "--full --optimizer muon --learning-rate 0.01 --batch 32"
BY_TRACES = "--full --optimizer muon --learning-rate 0.002"
BY_REWARD = "--full --learning-rate 2e-4"


class Row(NamedTuple):
    title: str
    temperature: int = 1
    """Haste is a chance of submitting, so it shows only when a model is sampled."""


ROWS = {
    "control": Row("the control", 0),
    "base": Row("the base", 0),
    "sampled": Row("the base, sampled"),
    "hasty": Row("made hasty"),
    "teacher": Row("then a teacher's games"),
    "win": Row("then `win`"),
    "stop": Row("then `win+stop`"),
}
SIGNALS = {"teacher": None, "win": "win", "stop": "win+stop"}
"""Each one's reward."""


class Study(Workshop):
    """Each stage is a method. `scale` shrinks the games and steps, and the games played."""

    def __init__(self, folder, model, scale):
        super().__init__(folder)
        self.model = str(Path(model).resolve()) if model and Path(model).exists() else model
        self.scale = scale

    def base(self):
        """A model that learns from `systematic`'s games of `open`, and from nothing else."""
        parts = [f"open-{number}" for number in range(len(BASE_MIX))]
        games = [
            [
                self.sample(name, BASE_GAMES / len(parts), f"--game open --seed {seed} {tiers}"),
                f"sft-export {name}.json --teach --outcome win --out {name}.traces",
            ]
            for seed, (name, tiers) in enumerate(zip(parts, BASE_MIX, strict=True))
        ]
        blind = self.blind_games("open", "systematic")
        aside = self.sample("aside", 128, f"--game open --classes aside {SHORT}")
        self.run("base", *games, [*blind, aside])
        watched = f"--validate aside.json --validate-every {self.sized(BASE_STEPS / 4)}"
        self.run("base", self.taught("base", [*parts, "open-blind"], BASE_STEPS, watched))
        self.run("base", self.played("base", "base"), self.played("sampled", "base"))

    def control(self):
        """A model that learns from `methodical`'s games of `standard`, and so has its prior."""
        chain = [
            *self.traces("standard", CONTROL_GAMES, "--seed 1", "methodical"),
            *self.blind_games("standard", "methodical"),
            *self.taught("control", ["standard", "standard-blind"], CONTROL_STEPS),
            *self.played("control", "control"),
        ]
        self.run("control", chain)

    def signals(self):
        """The base learns to give up. Each signal then has as many games to cure it."""
        steps, batch = self.sized(SIGNAL_STEPS), ITEMS_A_STEP * GROUP
        items = f"--game open {SHORT} --seed"
        imitate = f"train sft {self.model_for('base')} {self.if_tiny(BY_TRACES)} --schedule linear"
        imitate += f" --batch {batch}"
        self.run(
            "signals",
            [
                *self.traces(
                    "haste", HASTY_GAMES, f"{items} 11", f"systematic --give-up {GIVE_UP}"
                ),
                f"{imitate} --data haste.traces open-blind.traces --adapter base "
                f"--steps {self.sized(HASTY_STEPS)} --out hasty",
            ],
            [
                f"train-sample --n {steps * batch} {items} 12 --out cure.json",
                "sft-export cure.json --teach --outcome win --out cure.traces",
            ],
        )
        reinforce = (
            f"train grpo {self.model_for('base')} {self.if_tiny(BY_REWARD)} --manifest cure.json "
            f"--items {ITEMS_A_STEP} --group {GROUP} --reward"
        )
        arms = [
            [
                (f"{reinforce} {reward}" if reward else f"{imitate} --data cure.traces")
                + f" --adapter hasty --steps {steps} --seed {seed} --out {name}-{seed}",
                *self.played(name, f"{name}-{seed}", f"{name}-{seed}"),
            ]
            for name, reward in reversed(SIGNALS.items())  # the longest first
            for seed in SEEDS
        ]
        self.run("signals", *arms, self.played("hasty", "hasty"))

    def table(self):
        """One comparison a game gives the gains. The causes are `hasty`'s plus the differences."""
        groups = " ".join(f"--replicates '{name}={name}-*'" for name in SIGNALS)
        arms = [*(ROWS.keys() - SIGNALS), *(f"{name}-{n}" for name in SIGNALS for n in SEEDS)]

        def files(folder):
            return " ".join(f"{folder}/{arm}.jsonl" for arm in sorted(arms)) + f" {groups}"

        def reports(game):
            return [
                f"compare {files(game)} --baseline hasty --json {game}/gains.jsonl",
                f"diagnose {game}/hasty.jsonl --json {game}/causes.json",
                f"score {files(game)} --verify --json {game}/wins.jsonl",
                f"score {files(f'{game}-blind')} --json {game}/blind.jsonl",
            ]

        self.run("table", *map(reports, GAMES))

    def sized(self, number):
        return math.ceil(number * self.scale)

    def if_tiny(self, text):
        return "" if self.model else text

    def model_for(self, adapter):
        """The control and the base each start from a tiny model with a tokenizer of its own."""
        tiny = "tiny-control" if adapter == "control" else "tiny-base"
        return (
            f"--model {shlex.quote(self.model or tiny)} --answer-tokens {96 if self.model else 48}"
        )

    def sample(self, name, games, how):
        return f"train-sample --n {self.sized(games)} {how} --out {name}.json"

    def traces(self, name, games, how, teacher):
        return [
            self.sample(name, games, how),
            f"run --player {teacher} --presentation chat --manifest {name}.json --out {name}.jsonl",
            f"sft-export {name}.jsonl --no-reasoning --out {name}.traces",
        ]

    def blind_games(self, game, teacher):
        how = f"--game {game} --seed 10"
        return self.traces(f"{game}-blind", BLIND_GAMES, how, f"{teacher} --max-experiments 0")

    def taught(self, name, parts, steps, more=""):
        data = [f"{part}.traces" for part in parts]
        init = f"train init --data {data[0]} {data[-1]} {SHAPE} --out tiny-{name}"
        train = (
            f"train sft --data {' '.join(data)} {self.model_for(name)} "
            f"{self.if_tiny(FROM_NOTHING)} --schedule linear --last-weight 3 "
            f"--steps {self.sized(steps)} --save-every 200 {more} --out {name}"
        )
        return [train] if self.model else [init, train]

    def played(self, row, adapter, arm=None):
        """Each game, with experiments and without."""
        plain = {"top_k": 0, "top_p": 1, "presence_penalty": 0}
        sampling = json.dumps({"temperature": ROWS[row].temperature, **plain})
        first = f"--first {max(2, self.sized(150))}" if self.scale < 1 else ""
        player = (
            f"run --player mlx {self.model_for(adapter)} --adapter {adapter} --thinking-tokens 0 "
            f"--sampling '{sampling}' --keep-going {first}"
        )
        return [
            f"{player} --game {game} {flags} --out {folder}/{arm or row}.jsonl"
            for game in GAMES
            for folder, flags in ((game, ""), (f"{game}-blind", "--max-experiments 0"))
        ]


def shown(figure, form=".1f"):
    """A figure in per cent, with its interval if it has one."""
    ends = ", ".join(format(100 * end, form) for end in figure["ci"] or ())
    return format(100 * figure["estimate"], form) + (f" [{ends}]" if ends else "")


def wins(study, game, name, report="wins"):
    return study.read(f"{game}/{report}.jsonl")[name]["headline"]


def rows(study, game):
    gains = study.read(f"{game}/gains.jsonl")
    hasty = json.loads((study.folder / game / "causes.json").read_text())["causes"]
    for name, row in ROWS.items():
        gain = gains.get(f"{name} minus hasty")
        causes = {
            cause: own["estimate"] + (gain["causes"][cause]["estimate"] if gain else 0)
            for cause, own in hasty.items()
        }
        leading = max(causes, key=causes.get)
        yield {
            "game": f"`{game}`",
            "model": row.title,
            "wins, %": shown(wins(study, game, name)),
            "gain over hasty": shown(gain["headline"], "+.1f") if gain else "-",
            "verdicts": verdicts(gain) if gain else "-",
            "most lost to": f"{leading} {100 * causes[leading]:.1f}",
            "no experiment": f"{100 * wins(study, game, name, 'blind')['estimate']:.1f}",
        }


def verdicts(gain):
    """What `compare` finds this model better at, whether or not it is ahead."""
    is_ahead = gain["headline"]["estimate"] >= 0
    return ", ".join(gain["verdicts" if is_ahead else "verdicts_of_other"]) or "none"


def in_short(study):
    def rates(name):
        return [f"{wins(study, game, name)['estimate']:.1%}" for game in GAMES]

    hasty, teacher, win, stop = (rates(name)[0] for name in ("hasty", *SIGNALS))
    return (
        "The model wins **{}** of the standard game and **{}** of `novel`. One that is trained on "
        "the standard game wins {} and {}. ".format(*rates("base"), *rates("control"))
        + f"Made hasty, the first wins {hasty} of the standard game. A teacher's games bring that "
        f"to {teacher}, the reward `win` to {win}, and `win+stop` to {stop}."
    )


def publish(study, writes_docs):
    table = markdown_table([row for game in GAMES for row in rows(study, game)])
    text = f"{table}\n\n{textwrap.fill(study.account(STAGES), 100)}"
    summary = textwrap.fill(in_short(study), 100)
    print(f"\n{text}\n\n{summary}")
    if writes_docs:
        update_page(ROOT / "docs" / "evidence.md", {"study": text})
        update_page(ROOT / "README.md", {"study": summary})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--stage", choices=STAGES, help="Only this one; by default, all.")
    parser.add_argument("--model", help="A real model, in the place of the tiny ones.")
    parser.add_argument("--scale", type=float, default=1, help="Such as 0.005, for a smoke run.")
    parser.add_argument("--write-docs", action="store_true")
    given = parser.parse_args()
    if given.write_docs and (given.model or given.scale != 1):
        parser.error("the docs hold the figures of the tiny models, at full scale")
    study = Study(given.folder, given.model, given.scale)
    if given.stage:
        getattr(study, given.stage)()
    else:
        with ThreadPoolExecutor() as pool:  # the control fills the time in which the base reads
            list(pool.map(lambda stage: stage(), (study.base, study.control)))
        study.signals()
        study.table()
    if given.stage in (None, "table"):
        publish(study, given.write_docs)


if __name__ == "__main__":
    main()
