"""Where the repeats of a run go, and what they and its shards share."""

import contextlib
import os
from collections.abc import Set
from pathlib import Path

from msgspec.structs import replace

from zbench.files.errors import AnyPath, FileError, Place
from zbench.formats.arms import stem
from zbench.formats.records import Header, changed_settings
from zbench.reading.stream import read_games
from zendo_core import ZendoError


def repeat_files(out: str, first_seed: int, count: int) -> dict[int, str]:
    """Each repeat's file by its seed. The first is `out` itself, so any run can gain repeats."""
    if count > 1 and os.path.exists(out) and not os.path.isfile(out):
        raise FileError(Place(out), "repeats are written beside --out, so it must be a plain file")
    path = Path(out)
    suffix = path.name.removeprefix(stem(path))
    further = range(first_seed + 1, first_seed + count)
    return {first_seed: out} | {
        seed: str(path.with_name(f"{stem(path)}.seed{seed}{suffix}")) for seed in further
    }


def header_of(path: AnyPath) -> Header:
    with contextlib.closing(read_games(path)) as entries:  # type: ignore[type-var]
        _, header = next(entries, (None, None))
    if not isinstance(header, Header):
        raise FileError(Place(path, 1), "a run file must start with its header")
    return header


def like_its_siblings(
    header: Header, out: AnyPath, may_differ: Set[str], keeps_version: bool
) -> Header:
    """The header, with what it must share with an earlier repeat or shard in its folder to pool.

    That is the version of the presentation, and those of the player's hashes that `may_differ`.
    """
    settings = header.settings
    taken = may_differ if keeps_version else {*may_differ, "prompts"}
    if not taken:
        return header
    for path in sorted(filter(Path.is_file, Path(out).parent.glob(f"*{Path(out).suffix}"))):
        with contextlib.suppress(ZendoError):  # other files there are none of our business
            other = header_of(path)
            changed = changed_settings(other, header).keys()
            if other.arm == header.arm and changed <= {"seed", *taken}:
                player = (other.settings if changed & may_differ else settings).player
                like = replace(settings, player=player, prompts=other.settings.prompts)
                return replace(header, settings=like)
    return header
