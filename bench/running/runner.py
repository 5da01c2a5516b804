"""Play a manifest's games with a player, into a run file."""

import contextlib
import importlib.metadata
import logging
import platform
from collections.abc import Callable, Iterable

import msgspec

from zbench.arguments import plain_arguments
from zbench.files.errors import AnyPath
from zbench.formats.definitions import AnyGame
from zbench.formats.manifests import Manifest
from zbench.formats.played.arms import stem
from zbench.formats.played.selection import Ranker, Selection, parse_tiers
from zbench.formats.records import FORMAT, Header, ManifestName, Planned, Settings, item_digest
from zbench.players.function_backends import AsyncBackend, room_for_calls
from zbench.players.identity import HASHES
from zbench.players.lookup import Player, check_scripted, playing
from zbench.players.protocol import Backend
from zbench.running import splits
from zbench.running.conversation import make_settings
from zbench.running.loop import Loop, Tally
from zbench.running.presentations import choose_presentation
from zbench.running.recording import Recording, RunSoFar, like_its_siblings
from zbench.running.reply_checks import Handling
from zbench.running.text_game import TextGame
from zbench.running.yoking import read_yoke
from zendo_core import Interventions, Item, ZendoError
from zendo_core.definitions import Terms

log = logging.getLogger("zbench")


@plain_arguments
def run(
    player: Player,
    out: AnyPath,
    *,
    manifest: AnyPath | Manifest = "dev",
    game: AnyGame | None = None,
    arm: str | None = None,
    seed: int = 0,
    tiers: str | Iterable[str] | None = None,
    first: int | None = None,
    per_family: int | None = None,
    shard: tuple[int, int] | None = None,
    presentation: str | None = None,
    prompt: str | None = None,
    budget: int | None = None,
    submissions: int | None = None,
    force: int = 0,
    max_experiments: int | None = None,
    show_consistent: bool = False,
    counterexamples: bool = True,
    yoke: AnyPath | None = None,
    scaffold: str | None = None,
    hypotheses: bool = False,
    batch: int | None = None,
    retries: int = 6,
    keep_going: bool = False,
    allow_model_change: bool = False,
    allow_player_change: bool = False,
    count_overflow: bool = False,
    wait_hours: float = 0.0,
    dry_run: bool = False,
    progress: Callable[[Tally], None] = lambda _: None,
) -> Tally:
    """Play games and record them in a run file, or resume the run that is there.

    Args:
        player: A scripted player's name; a function, which may be `async`, from chat messages to
            the reply's text; or a `Backend`, which is closed at the end. A function's `settings`
            attribute, if it has one, goes into the file's header, with hashes of its source and
            of the values that it refers to.
        out: The run file.
        manifest: "dev", "sealed", a manifest's file or a manifest.
        game: A shipped game's name, a game's file or a `GameDefinition`.
        arm: The name in reports; by default, the file's stem.
        seed: Seeds the player's random choices.
        tiers: Play only these tiers.
        first: Play only so many games of each tier.
        per_family: Play only so many games of each family.
        shard: Play only part I of N, counting from 1.
        presentation: "stateless", "chat" or "tools". By default it is the one that a local model
            was trained in, or else "stateless".
        prompt: The text of your own system prompt, with placeholders such as `{language}`.
        budget: Replaces the game's own budget.
        submissions: Replaces the game's own number of submissions.
        force: No submitting before so many experiments.
        max_experiments: No experiment after so many.
        show_consistent: Tell the player how many classes are alive.
        counterexamples: If false, a wrong submission is only called wrong.
        yoke: Another run's file. The player is shown the experiments that it made in each game
            before its first submission, pays for them, and may only submit.
        scaffold: "entropy" adds a way of reasoning to the prompt.
        hypotheses: Ask for the player's current rule and its confidence with each move.
        batch: How many games are in flight at once; by default, what the back end prefers.
        retries: How often a call that fails is tried again.
        keep_going: Go on even if nearly all of the first replies hold no action, and count empty
            replies and unknown finish reasons against the model.
        allow_model_change: Go on if the server starts to answer under another model name.
        allow_player_change: Resume although the player's function or values were edited. Each
            later decision records the new hash.
        count_overflow: Count a chat that the server refuses or shortens as a cut-off reply.
        wait_hours: How long a call may wait out a rate or usage limit, beside its retries.
        dry_run: Call nothing and write nothing. The tally then holds the `first_request`.
        progress: Called with the tally as the run goes.

    Returns:
        How many games were `planned` and `finished`, and the `wins`.

    Raises:
        RunStopped: If games remain. The same call resumes them.
        ZendoError: If a setting is impossible, or the file holds a run with other settings.

    Example:
        >>> run("greedy", "cards.jsonl", game="cards", presentation="chat", first=1).wins
        6
    """
    interventions = Interventions(
        force, max_experiments, show_consistent, budget, submissions, counterexamples, bool(yoke)
    )
    with playing(player, batch) as backend:
        source = splits.manifest(manifest, game)
        _warn_of_forcing(force, interventions.terms(source.definition))
        presentation = choose_presentation(presentation, getattr(backend, "trained_in", None))
        settings = make_settings(
            backend.settings, presentation, interventions, prompt, scaffold, seed, hypotheses
        )
        selection = Selection(parse_tiers(tiers, source.definition.tiers), first, per_family)
        header, items = new_run(arm or stem(out), source, settings, selection, shard, yoke)
        if shard and not arm:  # they have different files, so they are named after what they share
            header.arm = header.settings.default_arm(source.definition)
        may_differ = set(HASHES) if allow_player_change else set()
        if arm or shard:
            header = like_its_siblings(header, out, may_differ, keeps_version=":" in presentation)
        if arm is None:
            may_differ.add("arm")
        for item in {item.world: item for item in items}.values():  # before a file is made
            _check_playable(backend, TextGame(item, settings))
        if dry_run:
            stored = RunSoFar.peek(out, header, may_differ)
            return _preview(backend, [stored.text_game(item) for item in items])
        in_flight: int = min(batch or getattr(backend, "batch", 1), len(items))
        if isinstance(backend, AsyncBackend) and (room := room_for_calls(in_flight)) < in_flight:
            log.warning(f"ulimit -n allows {room:,} calls at once, not {in_flight:,}")
            in_flight = room
        handling = Handling(
            in_flight, retries, keep_going, allow_model_change, count_overflow, wait_hours
        )
        with contextlib.closing(Recording(out, header, may_differ)) as recording:
            return Loop(backend, recording, items, handling).run(progress)


def new_run(
    arm: str,
    manifest: Manifest,
    settings: Settings,
    selection: Selection,
    shard: tuple[int, int] | None = None,
    yoke: AnyPath | None = None,
) -> tuple[Header, list[Item]]:
    """A run's header, and its items in the order of play."""
    planned = plan(manifest, selection, shard)
    by_id = {item.task_id: item for item in manifest.items}
    items = [by_id[each.task_id] for each in planned]
    versions = {name: importlib.metadata.version(name) for name in ("zbench", "numba", "numpy")}
    header = Header(
        format=FORMAT,
        version=settings.version_for(manifest.definition),
        arm=arm,
        manifest=ManifestName(manifest.name, manifest.hash, len(manifest.items), manifest.held_out),
        settings=settings,
        versions={**versions, "python": platform.python_version()},
        notice=splits.SEALED_NOTICE if manifest.name == "sealed" else None,
        shard=shard,
        game=manifest.definition.to_json(),
        planned=planned,
    )
    if yoke:
        header = read_yoke(yoke, header, items)
    # As it will be read back, so that a resume compares like with like.
    return msgspec.json.decode(msgspec.json.encode(header), type=Header), items


def _check_playable(backend: Backend, text_game: TextGame) -> None:
    check_scripted(backend, text_game.game.observation())
    if text_game.request().tools and not getattr(backend, "supports_tools", False):
        raise ZendoError(
            "this player has no tools, so use --presentation chat. An MLX model needs a chat "
            "template with tool calls, a function a `tools` argument, and a Backend "
            "`supports_tools = True`"
        )


def _preview(backend: Backend, text_games: list[TextGame]) -> Tally:
    tally = Tally.of(text_games)
    if first := next((each for each in text_games if not each.outcome), None):
        request = first.request()
        plain = {"messages": request.messages} | ({"tools": request.tools} if request.tools else {})
        tally.first_request = backend.sent(request) if hasattr(backend, "sent") else plain
    return tally


def _warn_of_forcing(force: int, terms: Terms) -> None:
    if force > terms.spare_experiments:
        log.warning(
            f"--force {force} is more than a budget of {terms.budget} allows: "
            f"submitting is on offer after {terms.spare_experiments} experiments"
        )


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
