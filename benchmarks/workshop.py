"""A folder in which zbench's commands run once each, with a ledger of what they took."""

import json
import math
import os
import platform
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

JOBS = int(os.environ.get("JOBS") or 2)


class Workshop:
    """Its ledger lets a stopped study go on where it was."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self._ledger = self.folder / "ledger.jsonl"
        self._ledger.touch()
        describe = ["git", "describe", "--always", "--dirty", "--exclude=*"]
        found = subprocess.run(describe, cwd=Path(__file__).parent, capture_output=True, text=True)
        self._commit = found.stdout.strip() or "unknown"

    def run(self, stage, *chains):
        """Run each list of commands in order, and several lists at once."""
        pool = ThreadPoolExecutor(JOBS)
        try:
            list(pool.map(lambda chain: self._chain(stage, chain), chains))
        finally:
            pool.shutdown(cancel_futures=True)

    def read(self, name):
        """A file's reports, by arm."""
        return {report["arm"]: report for report in _lines(self.folder / name)}

    def account(self, stages):
        """Where and at which commit the commands ran, and for how long."""
        entries = _lines(self._ledger)
        commits = ", ".join(dict.fromkeys(entry["commit"] for entry in entries))
        times = ", ".join(
            f"{stage} {_minutes([each for each in entries if each['stage'] == stage])}"
            for stage in stages
        )
        return (
            f"Run at commit {commits}, on {_machine()}. Minutes on the clock (and of CPU time): "
            f"{times}; in all {_minutes(entries)}."
        )

    def _chain(self, stage, commands):
        done = {entry["command"] for entry in _lines(self._ledger) if not entry["status"]}
        for command in (each for each in commands if each not in done):
            print(f"$ zbench {command}", flush=True)
            entry = {"stage": stage, "command": command, "commit": self._commit}
            entry["start"] = time.time()
            words = [sys.executable, "-m", "zbench", *shlex.split(command)]
            child = subprocess.Popen(words, cwd=self.folder)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            entry |= {"end": time.time(), "cpu": usage.ru_utime + usage.ru_stime, "status": status}
            with self._ledger.open("a") as ledger:
                ledger.write(json.dumps(entry) + "\n")
            if status:
                sys.exit(f"stopped at: zbench {command}\nThe same make command goes on from there.")


def _lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def _minutes(entries):
    """The time in which any of these commands ran, and their CPU time."""
    clock, reached = 0, -math.inf
    for start, end in sorted((entry["start"], entry["end"]) for entry in entries):
        clock += max(0, end - max(start, reached))
        reached = max(reached, end)
    return f"{clock / 60:.1f} ({sum(entry['cpu'] for entry in entries) / 60:.1f})"


def _machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} cores ({names[0] if names else platform.machine()})"
