"""Play a manifest's games with a player, into a run file."""

import contextlib
from collections.abc import Callable, Iterable
from operator import index

from zbench.files.errors import AnyPath
from zbench.formats.arms import stem
from zbench.formats.manifests import Manifest
from zbench.formats.records import Planned, Settings, item_digest
from zbench.formats.selection import Ranker, Selection, parse_tiers
from zbench.players.choosing import Player, backend_for
from zbench.running import prompts, splits
from zbench.running.loop import Loop, Tally
from zbench.running.recording import Recording, make_header
from zendo_core import Game, ZendoError


def run(
    player: Player,
    out: AnyPath,
    *,
    manifest: AnyPath | Manifest = "dev",
    arm: str | None = None,
    seed: int = 0,
    tiers: str | Iterable[str] | None = None,
    first: int | None = None,
    per_family: int | None = None,
    shard: tuple[int, int] | None = None,
    force: int = 0,
    max_experiments: int | None = None,
    show_consistent: bool = False,
    scaffold: str | None = None,
    batch: int | None = None,
    retries: int = 6,
    progress: Callable[[Tally], None] = lambda _: None,
) -> Tally:
    """Play games and record them in `out`, or resume the run that is there.

    `player` is a scripted player's name, a function from chat messages to reply text, or a
    `Backend`, which is closed at the end. The rest are the options of `zbench run`. Raises
    `RunStopped` if games remain.
    """
    with contextlib.closing(backend_for(player, batch)) as backend:
        settings = Settings(
            dict(backend.settings),
            index(seed),
            index(force),
            None if max_experiments is None else index(max_experiments),
            bool(show_consistent),
            scaffold,
            prompts.VERSION,
        )
        source = splits.manifest(manifest)
        shard = shard and (index(shard[0]), index(shard[1]))
        planned = plan(source, Selection(parse_tiers(tiers), first, per_family), shard)
        # Shards have different files, so they are named after what they share.
        name = arm or (_describe(settings) if shard else stem(out))
        header = make_header(name, source, planned, settings, shard)
        items = {item.task_id: item for item in source.items}
        fresh = [Game(items[each.task_id], settings.interventions) for each in planned]
        prompts.request_for(fresh[0], settings)  # a bad setting fails before any file is made
        with contextlib.closing(Recording(out, header, arm_matters=arm is not None)) as recording:
            if not getattr(backend, "scripted", False):
                recording.writer.set_room_aside()
            games = [recording.started.get(game.item.task_id, game) for game in fresh]
            in_flight = batch or getattr(backend, "batch", 1)
            return Loop(backend, recording, games, in_flight, retries).run(progress)


def plan(
    manifest: Manifest, selection: Selection, shard: tuple[int, int] | None = None
) -> list[Planned]:
    """The games to play. Each tier is spread evenly, so that any start of the list covers all."""
    ranker = Ranker()
    by_tier: dict[str, list[Planned]] = {}
    for item in manifest.items:
        planned = ranker.plan(item.task_id, item.tier, item.family, item_digest(item))
        if selection.admits(planned):
            by_tier.setdefault(item.tier, []).append(planned)
    chosen = [(k / len(tier), each) for tier in by_tier.values() for k, each in enumerate(tier)]
    if shard:
        number, count = shard
        if not 1 <= number <= count:
            raise ZendoError(f"a shard is I/N with I from 1 to N, not {number}/{count}")
        chosen = chosen[number - 1 :: count]
    if not chosen:
        raise ZendoError(f"that selection leaves no game of the {manifest.name} manifest")
    return [each for _, each in sorted(chosen, key=lambda entry: entry[0])]


def _describe(settings: Settings) -> str:
    parts = [
        str(settings.player.get("model") or settings.player.get("player")).rsplit("/")[-1],
        settings.force and f"force{settings.force}",
        settings.max_experiments is not None and f"max{settings.max_experiments}",
        settings.show_consistent and "show",
        settings.scaffold,
        settings.seed and f"seed{settings.seed}",
    ]
    return "-".join(str(part) for part in parts if part)
