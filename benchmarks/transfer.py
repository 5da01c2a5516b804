"""From nothing to a tiny model that is trained on `open` alone, and plays the other games.

Usage: transfer.py FOLDER [--write-docs]
"""

import sys

from recipes import CHAT, FROM_NOTHING, SHAPE, Workshop, traces

STEPS = 6000
SHORT = "--tiers O1,O2,O3,O4,O5,O6,O7,O8,O9"
SAMPLES = {
    "all": "--n 16500 --seed 1",
    "short": f"--n 18000 --seed 2 {SHORT}",
    "basic": "--n 12000 --seed 3 --tiers O2,O3,O4",
}
ASIDE = f"--n 192 --seed 4 {SHORT}"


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
            f"--validate aside.json --validate-every {STEPS // 10} {CHAT} --answer-tokens 48 "
            "--out student",
        ]
    )


if __name__ == "__main__":
    train(Workshop(sys.argv[1]))
