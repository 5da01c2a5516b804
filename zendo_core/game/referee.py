"""Hold what a file states of a game against the rules of play.

Labels and verdicts are recomputed. What the file leaves unstated is filled in, and what it states
wrongly is a `Dispute`.
"""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from zendo_core.catalogs.catalog import catalog
from zendo_core.catalogs.classes import RuleClass
from zendo_core.circuits import label
from zendo_core.equivalence import equivalent
from zendo_core.errors import ZendoError
from zendo_core.game.moves import Turn
from zendo_core.game.state import Game
from zendo_core.rules.rule import Rule
from zendo_core.scene_arrays import scene_array
from zendo_core.scenes import Scene
from zendo_core.worlds import World


class Account(Struct, gc=False):
    """A game as a file tells it. A label or a verdict that is None is left unstated."""

    world: World
    hidden: RuleClass
    seeds: Sequence[tuple[Scene, bool | None]]
    turns: Sequence[Turn]


class Dispute(ZendoError):
    """A fault in an account.

    Attributes:
        cause: What is wrong.
        turn: The number of the turn at fault, from 1; or None if the seeds are.
        seed: The number of the seed at fault, if it is just one.
        is_mismatch: Whether the account is well formed, and only says what is not so.
    """

    def __init__(
        self, cause: str, turn: int | None, seed: int | None = None, is_mismatch: bool = True
    ) -> None:
        super().__init__(cause, turn, seed, is_mismatch)
        self.cause = cause
        self.turn = turn
        self.seed = seed
        self.is_mismatch = is_mismatch

    def __str__(self) -> str:
        return self.cause


def true_labels(accounts: Sequence[Account]) -> list[list[bool]]:
    """For each account, its hidden rule's label of each seed and of each turn's scene.

    A world's scenes are labelled all at once. A scene that is too large gets some label, and is
    refused when its account is settled.
    """
    labels: list[list[bool]] = [[]] * len(accounts)
    for world in dict.fromkeys(account.world for account in accounts):
        members = [k for k, account in enumerate(accounts) if account.world is world]
        scenes: list[bytes] = []
        ends = []
        for k in members:
            scenes += [scene for scene, _ in accounts[k].seeds]
            scenes += [turn.scene for turn in accounts[k].turns if turn.scene]
            ends.append(len(scenes))
        if max(map(len, scenes), default=0) > world.max_pieces:
            scenes = [scene[: world.max_pieces] for scene in scenes]
        indexes = [accounts[k].hidden.index for k in members]
        hidden = np.repeat(np.array(indexes, np.uint64), np.diff(ends, prepend=0))
        words = catalog(world).rows(scene_array(scenes))[np.arange(len(scenes)), hidden // 64]
        flat = (words >> hidden % 64 & 1).astype(bool).tolist()
        for k, start, end in zip(members, [0, *ends], ends, strict=False):
            labels[k] = flat[start:end]
    return labels


def settle(
    account: Account, labels: list[bool]
) -> tuple[tuple[tuple[Scene, bool], ...], tuple[Turn, ...]]:
    """The seeds and the turns with nothing left unstated, given the account's `true_labels`."""
    seeds = _settle_seeds(account, labels)
    longest = account.world.max_pieces
    remaining = iter(labels[len(seeds) :])
    turns: list[Turn] = []
    is_won = False
    for turn in account.turns:
        scene = turn.scene
        truth = next(remaining) if scene else None
        if is_won:
            raise Dispute("the game was already won", len(turns) + 1)
        # Nearly every turn is an experiment that was stated in full, and rightly.
        is_experiment = turn.action == "experiment" and turn.rule is None and turn.correct is None
        if not (is_experiment and scene and len(scene) <= longest and turn.label is truth):
            turn = _settle_turn(account, turn, truth, len(turns) + 1)
            is_won = bool(turn.correct)
        turns.append(turn)
    return seeds, tuple(turns)


def check_outcome(game: Game, turns: Sequence[Turn], stated: str | None) -> str | None:
    """Play settled turns in a new game, which must last just that long and end as stated."""
    for turn in turns:
        if game.outcome:
            break
        game.record(turn)
    if game.outcome != stated or len(game.turns) < len(turns):
        state = f"ends in a {game.outcome}" if game.outcome else "goes on"
        raise Dispute(f"the game {state}, not as stated", len(game.turns))
    return game.outcome


def _settle_seeds(account: Account, labels: list[bool]) -> tuple[tuple[Scene, bool], ...]:
    seeds: list[tuple[Scene, bool]] = []
    for (scene, stated), truth in zip(account.seeds, labels, strict=False):
        if len(scene) > account.world.max_pieces:
            raise Dispute(account.world.size_error(scene), None, is_mismatch=False)
        if stated is not None and stated != truth:
            raise Dispute(_wrong_label(truth), None, len(seeds) + 1)
        seeds.append((scene, truth))
    if len(seeds) != 2 or labels[0] == labels[1]:
        raise Dispute("expected one positive and one negative scene", None)
    return tuple(seeds)


def _settle_turn(account: Account, turn: Turn, truth: bool | None, number: int) -> Turn:
    if turn.action == "invalid":
        if turn.scene or turn.correct:
            raise Dispute("an invalid turn has no counterexample and wins nothing", number)
        return turn
    if turn.scene and len(turn.scene) > account.world.max_pieces:
        raise Dispute(account.world.size_error(turn.scene), number, is_mismatch=False)
    if turn.scene and turn.label not in (None, truth):
        raise Dispute(_wrong_label(bool(truth)), number)
    if turn.action == "submit":
        return _settle_submission(account, turn, truth, number)
    if not turn.scene or turn.rule is not None or turn.correct is not None:
        cause = 'an experiment has a "scene", and no "rule" or "correct"'
        raise Dispute(cause, number, is_mismatch=False)
    return Turn("experiment", turn.scene, truth)


def _settle_submission(account: Account, turn: Turn, truth: bool | None, number: int) -> Turn:
    world, hidden = account.world, account.hidden.text
    if turn.rule is None:
        raise Dispute('a submission needs a "rule"', number, is_mismatch=False)
    if turn.rule == hidden:
        text, is_refuted, correct = hidden, False, True
    else:
        try:
            text = Rule.parse(turn.rule, world).text
        except ZendoError as error:
            raise Dispute(str(error), number, is_mismatch=False) from None
        is_refuted = turn.scene is not None and label(text, [turn.scene], world)[0] != truth
        correct = not is_refuted and equivalent(text, hidden, world)
    if turn.correct not in (None, correct):
        verdict = "correct" if correct else "wrong"
        raise Dispute(f"the submission is {verdict}, not as stated", number)
    if turn.scene and not is_refuted:
        raise Dispute("the counterexample is none: both rules give it the same label", number)
    return Turn("submit", turn.scene, truth, text, correct)


def _wrong_label(truth: bool) -> str:
    return f"the hidden rule labels the scene {str(truth).lower()}, not as stated"
