"""A training folder: steps that are logged, checkpointed and resumed."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from zbench.files.errors import FileError, Place, at
from zbench.files.locking import lock
from zbench.files.storage import check_version, write_atomically
from zbench.formats.records import differences
from zbench.players.mlx import provenance
from zbench.players.mlx.learning.trainer import Trainer, read_checkpoint
from zbench.running.signals import deferred_signals
from zendo_core import ZendoError

FORMAT = "zbench-checkpoint"
VERSION = 2
"""Version 2 always states a reward's prior, its depth, and the presentation's version."""
_FILE_NAME = "checkpoint.safetensors"
_FIRST_METRICS = b'{"step": 1, '
_UNSTATED_IN_VERSION_1: dict[str, dict[str, Any]] = {
    "sft": {"optimizer": "adam", "last_weight": 1.0},
    "grpo": {"optimizer": "adam", "turn_credit": 0.0, "prior": "catalog"},
}
_KEPT_SINCE_LATER = ("reward_functions", "depth")
"""A checkpoint that does not state one of these is taken to have had today's."""

Metrics = dict[str, float]


def train(
    trainer: Trainer,
    take_step: Callable[[int], Metrics],
    folder: Path,
    settings: Mapping[str, Any],
    trained_on: provenance.Provenance,
    steps: int,
    save_every: int,
) -> None:
    """Take steps up to `steps`. Each must depend only on its number and the trainer's state."""
    note = json.loads(json.dumps({"format": FORMAT, "version": VERSION, "settings": settings}))
    with at(Place(folder)), _open_log(folder) as log, deferred_signals() as signals:
        _resume(trainer, folder, note["settings"])
        write_atomically(folder / provenance.FILE_NAME, trained_on.to_bytes())
        log.seek(0)
        log.truncate(sum(len(log.readline()) for _ in range(trainer.steps)))
        while trainer.steps < steps:
            started = time.monotonic()
            metrics = take_step(trainer.steps + 1)
            seconds = round(time.monotonic() - started, 3)
            line = json.dumps({"step": trainer.steps, **metrics, "seconds": seconds})
            log.write(f"{line}\n".encode())
            log.flush()
            stopping = bool(signals)
            if stopping or trainer.steps % save_every == 0 or trainer.steps == steps:
                os.fsync(log.fileno())
                write_atomically(folder / _FILE_NAME, trainer.checkpoint(note))
                _write_adapter(trainer, folder)
            if stopping:
                raise KeyboardInterrupt
        _write_adapter(trainer, folder)  # a kill may have come between the two writes


def begun_with(folder: Path) -> dict[str, Any]:
    """The settings of the training that a folder holds; none if it has no checkpoint."""
    path = folder / _FILE_NAME
    return _read(path)[1]["settings"] if path.exists() else {}


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A checkpoint's arrays and its note, with what version 1 left unsaid."""
    with at(Place(path)):
        arrays, note = read_checkpoint(path)
        check_version(note, FORMAT, VERSION)
    if note["version"] == 1:
        method = note["settings"]["method"]
        note["settings"] = stored = _UNSTATED_IN_VERSION_1[method] | note["settings"]
        if method == "grpo":
            stored["presentation"] = provenance.UNVERSIONED[stored.get("presentation", "stateless")]
    return arrays, note


@contextlib.contextmanager
def _open_log(folder: Path) -> Iterator[BinaryIO]:
    """The metrics, locked against a second trainer."""
    folder.mkdir(parents=True, exist_ok=True)
    with (
        (folder / "metrics.jsonl").open("a+b") as log,
        lock(log, Place(folder), "another zbench is training here"),
    ):
        log.seek(0)
        if not _FIRST_METRICS.startswith(log.read(len(_FIRST_METRICS))):
            raise ZendoError("its metrics.jsonl is not zbench's; choose another --out")
        yield log


def _write_adapter(trainer: Trainer, folder: Path) -> None:
    for name, content in trainer.adapter_files().items():
        write_atomically(folder / name, content)


def _resume(trainer: Trainer, folder: Path, settings: dict[str, Any]) -> None:
    path = folder / _FILE_NAME
    if not path.exists():
        if (folder / "adapters.safetensors").exists():
            raise ZendoError("it holds an adapter but no checkpoint; choose another --out")
        return
    arrays, note = _read(path)
    unstated = {name: settings.get(name) for name in _KEPT_SINCE_LATER}
    changed = differences(unstated | note["settings"], settings)
    functions = changed.pop("reward_functions", ([], []))
    causes = [f"{name} was {then}, and is now {now}" for name, (then, now) in changed.items()]
    causes = causes or [
        f"the reward function {new['player']} was edited, or holds other values"
        for old, new in zip(*functions, strict=True)
        if new | old != new  # version 1 says nothing of a function's values
    ]
    if causes:
        advice = f"Undo that, or choose another --out; --adapter {folder} keeps these weights"
        raise FileError(Place(path), f"cannot resume: {'; '.join(causes)}. {advice}")
    trainer.restore(arrays, note["steps"])
