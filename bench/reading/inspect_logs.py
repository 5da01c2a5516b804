"""Read a log of Inspect.

It holds the records of a run file: the header in the task's metadata, and each game's own in its
sample's store. So a log is checked, verified and pooled by the code that reads run files.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from inspect_ai.log import EvalLog, read_eval_log

from zbench.files.errors import AnyPath, FileError, Place, at
from zbench.formats.records import Header
from zbench.players.identity import served_name
from zendo_core.errors import ZendoError

RECORDS_KEY = "zbench"
_NO_EFFECT_ON_REPLIES = {
    *("max_retries", "timeout", "attempt_timeout", "stream_idle_timeout", "extra_headers"),
    *("max_connections", "adaptive_connections", "batch", "cache", "cache_prompt"),
    *("base_url", "host", "port", "client_timeout", "default_headers", "device", "batch_size"),
}


def read_log(path: AnyPath, decode: Callable[[bytes], Any]) -> Iterator[Any]:
    """A log's records, in the order of a run file's. Each epoch is a repeat."""
    place = Place(path)
    log = _open(place)
    if RECORDS_KEY not in (log.eval.metadata or {}):
        raise FileError(place, "this Inspect log is of another task than zbench/zendo")
    try:
        for epoch in range(1, (log.eval.config.epochs or 1) + 1):
            with at(place):
                header = decode(log.eval.metadata[RECORDS_KEY].encode())
            yield _as_played(header, log, epoch)
            for sample in log.samples or ():
                if sample.epoch == epoch and not sample.invalidation:
                    yield from (decode(line.encode()) for line in sample.store.get(RECORDS_KEY, ()))
    except msgspec.DecodeError as error:
        raise FileError(place, f"a record in this log is damaged: {error}") from None


def _open(place: Place) -> EvalLog:
    with at(place):
        # Resolved, since Inspect would take a name such as s3://logs for an address to fetch.
        path = Path(place.path).resolve(strict=True)
        try:
            return read_eval_log(path, format="eval", exclude_fields={"events", "messages"})
        except Exception as error:  # noqa: BLE001  (zip, zstd, JSON and pydantic share no base)
            raise ZendoError(f"Inspect cannot read this log: {error}") from None


def _as_played(header: Header, log: EvalLog, epoch: int) -> Header:
    """The task's header, with what only Inspect knew: the model, its settings and the samples."""
    config = log.eval.model_generate_config.merge(log.plan.config)
    sampling = config.model_dump(mode="json", exclude_none=True, exclude=_NO_EFFECT_ON_REPLIES)
    first_seed = sampling.pop("seed", 0)
    player = {**header.settings.player, "model": log.eval.model, **sampling}
    if arguments := _model_arguments(log):
        player["model_args"] = arguments
    settings = msgspec.structs.replace(header.settings, player=player)
    chosen = set(map(str, log.eval.dataset.sample_ids or ()))
    return msgspec.structs.replace(
        header,
        arm=header.arm or settings.default_arm(header.definition),
        settings=msgspec.structs.replace(settings, seed=first_seed + epoch - 1),
        planned=[plan for plan in header.planned if plan.task_id in chosen],
    )


def _model_arguments(log: EvalLog) -> dict[str, Any]:
    """Those of `-M` that can decide who answers. Of a path, only its end and a digest are shown."""
    return {
        name: served_name(value) if isinstance(value, str) else value
        for name, value in log.eval.model_args.items()
        if name not in _NO_EFFECT_ON_REPLIES and value is not None
    }
