"""What the training recipes share: zbench's commands, run once each and timed, and curves."""

import json
import os
import platform
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHAT = "--presentation chat"
SHAPE = "--width 64 --layers 4 --heads 4 --no-roles"
FROM_NOTHING = "--optimizer muon --learning-rate 0.01 --schedule linear --batch 32 --last-weight 3"


class Workshop:
    """A folder in which commands run. Its ledger lets a stopped recipe go on where it was."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._ledger = self.folder / "ledger.jsonl"
        self._ledger.touch()
        self._jobs = int(os.environ.get("JOBS") or min(4, os.cpu_count() or 1))

    def stage(self, *chains):
        """Run each list of commands in order, and several lists at once."""
        started = time.monotonic()
        pool = ThreadPoolExecutor(self._jobs)
        try:
            list(pool.map(self._chain, chains))
        finally:
            pool.shutdown(cancel_futures=True)
            self._note(wall=time.monotonic() - started)

    def show(self, command):
        print(f"$ zbench {command}", flush=True)
        subprocess.run(_words(command), cwd=self.folder, check=True)

    def report(self, command):
        """The command's JSON."""
        words = _words(f"{command} --json -")
        return json.loads(subprocess.check_output(words, cwd=self.folder))

    def metrics(self, name):
        return _lines(self.folder / name / "metrics.jsonl")

    def time_taken(self):
        entries = _lines(self._ledger)
        wall, cpu = (sum(entry.get(key, 0) for entry in entries) / 60 for key in ("wall", "cpu"))
        return f"{wall:.0f} minutes ({cpu:.0f} of CPU time) on {_machine()}"

    def _chain(self, commands):
        done = {entry.get("done") for entry in _lines(self._ledger)}
        for command in commands:
            if command in done:
                continue
            print(f"$ zbench {command}", flush=True)
            child = subprocess.Popen(_words(command), cwd=self.folder)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            self._note(done=None if status else command, cpu=usage.ru_utime + usage.ru_stime)
            if status:
                sys.exit(f"stopped at: zbench {command}\nThe same make command goes on from there.")

    def _note(self, **entry):
        with self._ledger.open("a") as ledger:
            ledger.write(json.dumps(entry) + "\n")


def traces(name, sample, player="methodical", keep=""):
    """The commands that make NAME.traces.jsonl: one example for each of a teacher's games."""
    return [
        f"train-sample {sample} --out {name}.json",
        f"run --player {player} {CHAT} --manifest {name}.json --out {name}.jsonl",
        f"sft-export {name}.jsonl --no-reasoning --out {name}.traces.jsonl {keep}".strip(),
    ]


def play(adapter, temperature):
    """The start of a command that plays a trained model. zbench's defaults suit a large one."""
    sampling = {"temperature": temperature, "top_k": 0, "top_p": 1, "presence_penalty": 0}
    return (
        f"run --player mlx --model tiny --adapter {adapter} --batch 64 "
        f"--sampling {shlex.quote(json.dumps(sampling))}"
    )


def draw_curves(path, curves, x_label):
    """`curves` gives each name one list of (x, share won) for each seed. The mean is drawn bold."""
    import matplotlib as mpl
    import numpy as np
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter, StrMethodFormatter

    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for number, (name, seeds) in enumerate(curves.items()):
        points = np.array(seeds)
        for own in points if len(points) > 1 else ():
            axes.plot(*own.T, color=f"C{number}", linewidth=0.7, alpha=0.45)
        axes.plot(*points.mean(axis=0).T, color=f"C{number}", marker="o", markersize=3, label=name)
    axes.set(xlabel=x_label, ylabel="wins on classes kept aside", ylim=(0, 1.02), xlim=(0, None))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    if len(curves) > 1:
        figure.legend(loc="outside right center", frameon=False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "zbench"}):
        figure.savefig(path, metadata={"Date": None})


def _words(command):
    return [sys.executable, "-m", "zbench", *shlex.split(command)]


def _lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def _machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} cores ({names[0] if names else platform.machine()})"
