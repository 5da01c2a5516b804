"""The training study in miniature, through zbench's own commands. It resumes if it is stopped.

Usage: study.py FOLDER PAGE
"""

import json
import shlex
import subprocess
import sys
import time
from pathlib import Path

from pages import markdown_table, update_page

HELD_OUT = "count=1-2-or forall-3-and count=2-2-or left-of more"
# The published defaults suit a large thinking model; this one is played as it was trained.
PLAIN = shlex.quote('{"top_k": 0, "top_p": 1, "presence_penalty": 0}')
GRPO = "grpo --manifest items.json --steps 40 --items 6 --group 8 --learning-rate 3e-4"
SFT = "sft --batch 16 --learning-rate 3e-3"
SIGNALS = {
    "traces": f"{SFT} --adapter base --data entropy.sft.jsonl --steps 300",
    "win": f"{GRPO} --adapter base --reward win",
    "stop": f"{GRPO} --adapter base --reward win+stop",
}


def zbench(command):
    print(f"$ zbench {command}", flush=True)
    words = [sys.executable, "-m", "zbench", *shlex.split(command)]
    return subprocess.run(words, cwd=FOLDER, check=True, stdout=subprocess.PIPE, text=True).stdout


def train_all():
    zbench(f"train-sample --n 1500 --seed 1 --hold-out {HELD_OUT} --out items.json")
    for teacher in ("forgetful", "entropy"):
        zbench(f"run --player {teacher} --manifest items.json --out {teacher}.jsonl")
        zbench(f"sft-export {teacher}.jsonl --no-reasoning --out {teacher}.sft.jsonl")
    if not (FOLDER / "tiny").exists():
        data = "forgetful.sft.jsonl entropy.sft.jsonl"
        zbench(f"train init --data {data} --width 64 --layers 2 --out tiny")
    base = f"{SFT} --data forgetful.sft.jsonl --steps 400"
    for arm, how in {"base": base, **SIGNALS}.items():
        zbench(f"train {how} --model tiny --full --out {arm}")
        play = f"run --player mlx --model tiny --adapter {arm} --sampling {PLAIN}"
        zbench(f"{play} --out dev/{arm}.jsonl")
        zbench(f"{play} --max-experiments 0 --out dev/{arm}-prior.jsonl")


def shown(figure, digits=3):
    interval = (
        "[{:+.{d}f}, {:+.{d}f}]".format(*figure["ci"], d=digits)
        if figure["ci"]
        else "(no interval)"
    )
    return f"{figure['estimate']:+.{digits}f} {interval}"


def main(page):
    started = time.monotonic()
    train_all()
    columns, gains = {}, {}
    for arm in SIGNALS:
        full = json.loads(
            zbench(
                f"compare --a dev/{arm}.jsonl --b dev/base.jsonl "
                f"--hold-out {HELD_OUT} --verify --json -"
            )
        )
        prior = json.loads(
            zbench(f"compare --a dev/{arm}-prior.jsonl --b dev/base-prior.jsonl --json -")
        )
        gains[arm] = full["measures"]["experiments"]["difference"]
        columns[arm] = {
            "experiments a game": shown(gains[arm], 2),
            "p_first": shown(full["measures"]["p_first"]["difference"]),
            "wins, T2-T6": shown(full["headline"]),
            "of which evidence gathered": shown(full["split"]["evidence"]),
            "of which use made of it": shown(full["split"]["use"]),
            "wins in seen families": shown(full["hold_out"]["seen"]),
            "wins in held-out families": shown(full["hold_out"]["held_out"]),
            "wins with no experiment": shown(prior["headline"]),
        }
    rows = [
        {"change from the base": name, **{arm: own[name] for arm, own in columns.items()}}
        for name in columns["win"]
    ]
    base = json.loads(zbench("diagnose dev/base.jsonl --json -"))["summary"]["all"]
    text = (
        f"The base runs {base['exp_per_game']:.2f} experiments a game, with a p_first of "
        f"{base['p_first']:.3f}, and wins {base['wins']} of {base['games']}. "
        f"The study took {(time.monotonic() - started) / 60:.0f} minutes.\n\n{markdown_table(rows)}"
    )
    print(text)
    update_page(page, {"study": text})
    if failed := [arm for arm in ("traces", "stop") if not gains[arm]["ci"][0] > 0]:
        sys.exit(f"experiments a game did not rise under: {', '.join(failed)}")


if __name__ == "__main__":
    FOLDER = Path(sys.argv[1])
    FOLDER.mkdir(parents=True, exist_ok=True)
    main(sys.argv[2])
