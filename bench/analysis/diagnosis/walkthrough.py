"""Games turn by turn, beside what an ideal player would have known."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from zbench.analysis.diagnosis.game_facts import GameFacts, facts_of
from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import IDEAL_PLAYERS, Belief, beliefs_along
from zbench.analysis.diagnosis.stated_hypotheses import by_turn
from zbench.formats.played.games import PlayedGame
from zbench.formats.records import FullDecision
from zbench.players.answers import without_thoughts
from zendo_core import Game, Scene, Turn, label
from zendo_core.labelling.scene_arrays import scene_from
from zendo_core.version_space import binary_entropy


class BestOption(NamedTuple):
    """The option that promised most, its bits, and those of an option at random."""

    scene: Scene
    bits: float
    any_bits: float


class Moment(Struct, frozen=True, gc=False):
    """A turn, with the ideal player's `belief` before it."""

    turn: Turn
    belief: Belief
    scene_number: int | None
    """Its scene's place in the evidence, counted from 1 with the seeds."""
    bits: float
    expected_bits: float
    contradicts: list[int]
    """The numbers of the scenes that a submission mislabels."""
    is_overlong: bool
    """Whether it submits a wrong rule that fits, while a shorter one is alive."""
    thought: str
    reply: str
    """It is empty if it is nothing but a valid action."""
    stated: dict[str, float]
    """The measures of its hypothesis and its confidence, as far as it has any."""
    best_option: BestOption | None


class Walk(Struct, frozen=True, gc=False):
    """One game, with all that is told of it."""

    game: PlayedGame
    ideal: str
    moments: list[Moment]
    facts: GameFacts
    is_within: bool
    """Whether the space holds the hidden rule. This and the next two are as in `Endings`."""
    shown: int
    alive: int

    @property
    def beats_reader(self) -> bool:
        """Whether the player won, where an ideal reader of its experiments loses."""
        return self.game.outcome == "win" and self.is_within and not self.facts.reader_wins


def walk_through(measured: Measurement) -> Iterator[Walk]:
    """A walk for each game of the measured table, in order."""
    table = measured.table
    endings = measured.columns.endings
    stated = by_turn(table, measured.stated) if measured.stated else [None] * len(table)
    beliefs: dict[int, list[Belief]] = {}
    for world, rows, part in table.by_world():
        along = beliefs_along(part.evidence(), measured.space_of(world), measured.threads)
        beliefs.update(zip(rows.tolist(), along, strict=True))
    for row, (game, facts) in enumerate(zip(table, facts_of(measured, causes=True), strict=True)):
        options = _best_options(measured, row, game)
        yield Walk(
            game=game,
            ideal=IDEAL_PLAYERS[measured.prior],
            moments=list(_moments(game, facts, beliefs[row], stated[row], options)),
            facts=facts,
            is_within=bool(endings.is_within[row]),
            shown=int(endings.shown[row]),
            alive=int(endings.alive[row]),
        )


def _moments(
    game: PlayedGame,
    facts: GameFacts,
    beliefs: list[Belief],
    stated: list[dict[str, float]] | None,
    options: dict[int, BestOption],
) -> Iterator[Moment]:
    shown = len(game.item.seeds)
    decisions = iter(game.decisions)
    experiments, submissions = iter(facts.experiments), iter(facts.submissions)
    mislabelled = contradictions(game)
    for number, turn in enumerate(game.turns):
        before = beliefs[shown]
        shown += turn.scene is not None
        submitted = next(submissions) if turn.action == "submit" else None
        decision = None if turn.given else next(decisions, None)
        yield Moment(
            turn=turn,
            belief=before,
            scene_number=shown if turn.scene else None,
            bits=next(experiments).bits if turn.action == "experiment" else 0,
            expected_bits=binary_entropy(beliefs[shown].total_weight / (before.total_weight or 1)),
            contradicts=mislabelled.get(number, []),
            is_overlong=bool(
                submitted and submitted.over_simplest and submitted.consistent and not turn.correct
            ),
            thought=(decision.reasoning or "") if decision else "",
            reply=_reply(decision, turn) if decision else "",
            stated=stated[number] if stated else {},
            best_option=options.get(number),
        )


def _best_options(measured: Measurement, row: int, game: PlayedGame) -> dict[int, BestOption]:
    """By the place in `turns` of each experiment that had options."""
    found = {}
    for number, turn in enumerate(game.turns):
        if turn.options and (choices := measured.choices):
            step = measured.table.offsets[row] + len(game.item.seeds) + number
            scene = scene_from(choices.best_scene[step], game.item.world)
            found[number] = BestOption(scene, float(choices.best[step]), float(choices.any[step]))
    return found


def contradictions(game: PlayedGame | Game) -> dict[int, list[int]]:
    """For each submission that mislabels scenes, by its place in `turns`: those scenes' numbers."""
    found: dict[int, list[int]] = {}
    for place, turn in enumerate(game.turns):
        if turn.action == "submit" and not turn.correct:
            shown = game.item.evidence(game.turns[:place])
            calls = label(str(turn.rule), [scene for scene, _ in shown], game.item.world)
            if numbers := [k + 1 for k, (_, truth) in enumerate(shown) if calls[k] != truth]:
                found[place] = numbers
    return found


def _reply(decision: FullDecision, turn: Turn) -> str:
    """The reply, unless it is nothing but a valid action."""
    reply = decision.reply.strip()
    if turn.fault:
        calls = [f"{call.name}({call.arguments})" for call in decision.tool_calls]
        return "\n\n".join(filter(None, [reply, *calls]))
    is_bare = reply.startswith("{") and reply.endswith("}") and without_thoughts(reply) == reply
    return "" if is_bare else reply
