"""A training folder: steps that are logged, checkpointed and resumed."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from zbench.files.errors import FileError, Place, at
from zbench.files.records import differences
from zbench.files.storage import check_version, write_atomically
from zbench.players.mlx.trainer import Trainer, read_checkpoint

FORMAT = "zbench-checkpoint"
VERSION = 1

Metrics = dict[str, float]


def train(
    trainer: Trainer,
    take_step: Callable[[int], Metrics],
    folder: Path,
    settings: Mapping[str, Any],
    steps: int,
    save_every: int,
    progress: Callable[[int, Metrics], None],
) -> None:
    """Take steps up to `steps`. Each must depend only on its number and the trainer's state."""
    note = json.loads(json.dumps({"format": FORMAT, "version": VERSION, "settings": settings}))
    with at(Place(folder)):
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "metrics.jsonl").open("a+b") as log:
            try:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FileError(Place(folder), "another zbench is training here") from None
            _resume(trainer, folder, note["settings"])
            log.seek(0)
            log.truncate(sum(len(log.readline()) for _ in range(trainer.steps)))
            while trainer.steps < steps:
                started = time.monotonic()
                metrics = take_step(trainer.steps + 1)
                line = {
                    "step": trainer.steps,
                    **metrics,
                    "seconds": round(time.monotonic() - started, 3),
                }
                log.write(json.dumps(line).encode() + b"\n")
                log.flush()
                progress(trainer.steps, metrics)
                if trainer.steps % save_every == 0 or trainer.steps == steps:
                    os.fsync(log.fileno())
                    write_atomically(folder / "checkpoint.safetensors", trainer.checkpoint(note))
                    _write_adapter(trainer, folder)
            _write_adapter(trainer, folder)  # a stop may have come between the two writes


def _write_adapter(trainer: Trainer, folder: Path) -> None:
    for name, content in trainer.adapter_files().items():
        write_atomically(folder / name, content)


def _resume(trainer: Trainer, folder: Path, settings: dict[str, Any]) -> None:
    path = folder / "checkpoint.safetensors"
    if not path.exists():
        if (folder / "adapters.safetensors").exists():
            raise FileError(
                Place(folder), "it holds an adapter but no checkpoint; choose another --out"
            )
        return
    with at(Place(path)):
        arrays, note = read_checkpoint(path)
        check_version(note, FORMAT, VERSION)
    if changed := differences(note["settings"], settings):
        causes = "; ".join(
            f"{name} was {then}, and is now {now}" for name, (then, now) in changed.items()
        )
        raise FileError(
            Place(path), f"cannot resume: {causes}. Repeat the settings, or choose another --out"
        )
    trainer.restore(arrays, note["steps"])
