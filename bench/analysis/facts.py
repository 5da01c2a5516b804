"""What the evidence allowed at every moment of a game."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from zbench.analysis.causes import Replays, batches
from zbench.formats.games import PlayedGame
from zendo_core import Rule, Scene, Turn, ZendoError, catalog, label, wide_catalog
from zendo_core.catalogs.classes import Classes, Snapshot
from zendo_core.definitions import STANDARD
from zendo_core.errors import quoted
from zendo_core.version_space import binary_entropy
from zendo_core.worlds import World

Prior = Literal["catalog", "wide"]


class ExperimentFacts(Struct, frozen=True, gc=False):
    alive: int
    """Before the experiment."""
    bits: float
    eig: float
    repeat: bool


class SubmissionFacts(Struct, frozen=True, gc=False):
    alive: int
    p_ideal: float
    consistent: bool
    correct: bool
    nodes_ratio: float
    over_simplest: bool
    extra_ors: int
    relational: bool
    fits_counterexample: bool | None
    """None if no counterexample came before it."""


class GameFacts(Struct, frozen=True, gc=False):
    tier: str
    family: str
    outcome: str
    """"win", "loss" or "unfinished"."""
    w0: float
    alive_seeds: int
    p_seeds: float
    alive_end: int
    p_end: float
    experiments: tuple[ExperimentFacts, ...]
    submissions: tuple[SubmissionFacts, ...]
    causes: Replays | None = None
    """None if the game is unfinished, or was not replayed."""


def measure(
    games: Sequence[PlayedGame], prior: Prior = "catalog", threads: int | None = None
) -> dict[str, GameFacts]:
    """Each game's facts, by task id."""
    facts = measure_each(games, prior, threads)
    return {game.item.task_id: own for game, own in zip(games, facts, strict=True)}


def measure_each(
    games: Sequence[PlayedGame], prior: Prior = "catalog", threads: int | None = None
) -> list[GameFacts]:
    if prior not in ("catalog", "wide"):
        raise ZendoError(f"unknown prior {quoted(prior)}; expected catalog or wide")
    facts: dict[int, GameFacts] = {}
    for world, batch in batches(games):
        is_wide = prior == "wide" and world == STANDARD.world_of("T1")
        classes = wide_catalog(threads) if is_wide else catalog(world)
        histories = [games[k].item.evidence(games[k].turns) for k in batch]
        for k, history, trace in zip(
            batch, histories, classes.trace(histories, threads), strict=True
        ):
            facts[k] = _game_facts(
                games[k], history, list(map(Snapshot._make, trace.tolist())), classes
            )
    return [facts[k] for k in range(len(games))]


def _game_facts(
    game: PlayedGame, history: list[tuple[Scene, bool]], after: list[Snapshot], classes: Classes
) -> GameFacts:
    """`after[k]` is the version space after `history[k]`."""
    identity, known = classes.world.identity, len(game.item.seeds)
    seen = {identity(scene) for scene, _ in game.item.seeds}
    seeded, last_counterexample = after[known - 1], None
    experiments, submissions = [], []
    for turn in game.turns:
        now = after[known - 1]
        if turn.action == "submit":
            submissions.append(
                _submission_facts(turn, game, history[:known], last_counterexample, now)
            )
        if not turn.scene:
            continue
        if turn.action == "experiment":
            # The classes that agree with the label are the survivors, and entropy is symmetric.
            left = after[known].alive
            bits, eig = math.log2(now.alive / left), binary_entropy(left / now.alive)
            experiments.append(
                ExperimentFacts(int(now.alive), bits, eig, identity(turn.scene) in seen)
            )
        else:
            last_counterexample = known
        seen.add(identity(turn.scene))
        known += 1
    return GameFacts(
        game.item.tier,
        str(game.hidden.family),
        game.outcome or "unfinished",
        seeded.chance_of_choosing(catalog(classes.world).weights[game.hidden.index]),
        int(seeded.alive),
        seeded.p_ideal,
        int(after[-1].alive),
        after[-1].p_ideal,
        tuple(experiments),
        tuple(submissions),
    )


def _submission_facts(
    turn: Turn,
    game: PlayedGame,
    evidence: list[tuple[Scene, bool]],
    last_counterexample: int | None,
    space: Snapshot,
) -> SubmissionFacts:
    rule, truth = (
        Rule.parse(str(turn.rule), game.item.world),
        Rule.parse(game.hidden.text, game.item.world),
    )
    fits = [True] * len(evidence) if turn.correct else fitted(rule, evidence, game.item.world)
    return SubmissionFacts(
        alive=int(space.alive),
        p_ideal=space.p_ideal,
        consistent=all(fits),
        correct=bool(turn.correct),
        nodes_ratio=rule.nodes / truth.nodes,
        over_simplest=rule.nodes > space.fewest_nodes,
        extra_ors=max(0, rule.ors - truth.ors),
        relational=rule.compares_pieces,
        fits_counterexample=None if last_counterexample is None else fits[last_counterexample],
    )


def fitted(
    rule: Rule | str, evidence: Sequence[tuple[Scene, bool]], world: World | str
) -> list[bool]:
    """Whether the rule labels each scene as it was shown."""
    labels = label(rule, [scene for scene, _ in evidence], world)
    return [given == shown for given, (_, shown) in zip(labels, evidence, strict=True)]
