"""Games as lines of a terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.priors import Prior
from zbench.analysis.diagnosis.walkthrough import Moment, Walk, english, walk_through
from zbench.formats.arms import Arm
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import counted, yardstick
from zbench.reports.layouts import accounts, stated
from zendo_core import Scene
from zendo_core.definitions import World
from zendo_core.errors import printable

_INKS = ("RED", "BLUE", "GREEN", "YELLOW", "MAGENTA", "CYAN")
_OUTCOMES = {"win": "won", "loss": "lost", None: "unfinished"}
_LONGEST_INVALID_RULE = 500


class _Line(NamedTuple):
    text: str | Text
    indent: int = 3
    style: str = ""


def game_list(arm: Arm) -> list[Block]:
    rows = [
        [
            key,
            game.item.tier,
            str(game.hidden.family),
            game.outcome or "unfinished",
            str(len(game.turns)),
        ]
        for key, game in arm.games.items()
    ]
    notice = [Note(arm.notice)] if arm.notice else []
    return [*notice, Grid(["task", "tier", "family", "outcome", "turns"], rows, labels=4)]


def scene_line(number: int | None, scene: Scene, label: bool | None) -> Text:
    """A scene with its label, and its number if the player saw it."""
    name = f"#{number} " if number else ""
    line = Text.assemble(name, ("true " if label else "false", "bold"), "  ")
    return line + Text(", ").join(Text(str(piece), style=_ink(piece)) for piece in scene.pieces)


def show_game(arm: Arm, key: str, prior: Prior) -> None:
    """Print one of an arm's games, beside what an ideal player knew at each turn."""
    table = arm.game_table().named([key])
    measured = Measurement(table, prior)
    (walk,) = walk_through(measured)
    game = walk.game
    lines = list(_opening(walk, yardstick(prior, measured.depths.values()).text))
    for number, moment in enumerate(walk.moments, 1):
        lines += _turn(number, moment, game.item.world)
    if game.hints:
        lines.append(_Line(f"\nHints used: {game.hints}", indent=0))
    console = Console(highlight=False)
    for text, indent, style in lines:
        if isinstance(text, str):
            text = Text(printable(text, keep_lines=True), style=style)
        console.print(Padding(text, (0, 0, 0, indent), expand=False))


def _ink(piece: Sequence[str]) -> str:
    """A piece is printed in its color, if it has one that terminals know."""
    return next((value.lower() for value in piece if value in _INKS), "")


def _heading(text: str) -> _Line:
    return _Line(text, indent=0, style="bold")


def _opening(walk: Walk, yardstick: str) -> Iterator[_Line]:
    game, item = walk.game, walk.game.item
    yield _heading(f"{item.task_id} ({item.tier}, {game.hidden.family}): {_OUTCOMES[game.outcome]}")
    if game.header and game.header.notice:
        yield _Line(game.header.notice, indent=0)
    yield _Line(f"The hidden rule: {game.hidden.rule.english}", indent=0)
    yield _Line(game.hidden.text, style="dim")
    yield _Line(yardstick, indent=0)
    yield from _account(walk)
    if item.seeds:
        yield _heading("\nSeeds")
    for number, (scene, label) in enumerate(item.seeds, 1):
        yield _Line(scene_line(number, scene, label))


def _account(walk: Walk) -> Iterator[_Line]:
    title, sentences, _ = accounts.account_of(walk)
    yield _heading(f"\n{title}: {walk.facts.cause}" if walk.facts.cause else f"\n{title}")
    yield from map(_Line, sentences)


def _turn(number: int, moment: Moment, world: World) -> Iterator[_Line]:
    action = moment.turn.action
    title = "Given experiment" if moment.turn.given else action.capitalize()
    yield _heading(f"\n{number}. {title}, with {counted(moment.alive, 'rule')} alive")
    for rule, chance in moment.advice.leaders:
        yield _Line(f"{chance:6.1%} {english(rule, world)}", style="dim")
    for name, text in (("Thought", moment.thought), ("Reply", moment.reply)):
        if text:
            yield _Line(f"{name}: {text}", indent=6, style="italic")
    if action == "prose":
        verdict = "Called correct" if moment.turn.correct else "Called wrong"
        yield _Line(f"{verdict}: {moment.turn.rule}")
        yield from _scene(moment)
    elif action == "submit":
        yield from _submission(moment, world)
    else:
        yield from _experiment(moment) if action == "experiment" else _invalid(moment)
    yield from map(_Line, accounts.of_choice(moment) + stated.of_turn(moment, world))


def _scene(moment: Moment) -> Iterator[_Line]:
    if scene := moment.turn.scene:
        yield _Line(scene_line(moment.scene_number, scene, moment.turn.label))


def _experiment(moment: Moment) -> Iterator[_Line]:
    yield from _scene(moment)
    best = moment.advice.best_bits
    rival = "" if best is None else f"; the best promised {best:.2f}"
    yield _Line(f"It gave {moment.bits:.2f} bits, and promised {moment.expected_bits:.2f}{rival}.")


def _submission(moment: Moment, world: World) -> Iterator[_Line]:
    turn = moment.turn
    yield _Line(f"{'Correct' if turn.correct else 'Wrong'}: {english(str(turn.rule), world)}")
    yield _Line(str(turn.rule), style="dim")
    if moment.is_reworded:
        yield _Line("It means the same as the hidden rule.")
    if moment.contradicts:
        yield _Line(f"It contradicts {', '.join(f'#{number}' for number in moment.contradicts)}.")
    if moment.is_overlong:
        yield _Line("It fits, but so does a shorter rule.")
    if turn.scene:
        yield _Line("The counterexample:")
    yield from _scene(moment)


def _invalid(moment: Moment) -> Iterator[_Line]:
    if moment.turn.rule:
        yield _Line(moment.turn.rule[:_LONGEST_INVALID_RULE])
    yield _Line(moment.turn.error or "The reply was not valid.")
