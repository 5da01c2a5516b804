"""Games as lines of a terminal."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from zbench.analysis.diagnosis.causes import replay
from zbench.analysis.diagnosis.columns import measure
from zbench.analysis.diagnosis.facts import records
from zbench.analysis.diagnosis.walkthrough import Moment
from zbench.formats.arms import Arm
from zbench.formats.games import PlayedGame
from zbench.formats.table import GameTable
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.layouts import accounts
from zendo_core import Scene
from zendo_core.errors import printable

_INKS = ("RED", "BLUE", "GREEN", "YELLOW", "MAGENTA", "CYAN")
_OUTCOMES = {"win": "won", "loss": "lost", None: "unfinished"}
_LONGEST_INVALID_RULE = 500


class _Line(NamedTuple):
    text: str | Text
    indent: int = 3
    style: str = ""


def game_list(arm: Arm) -> list[Block]:
    """A row for each of the arm's games."""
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
    """A numbered scene with its label."""
    line = Text.assemble(f"#{number} ", ("true " if label else "false", "bold"), "  ")
    return line + Text(", ").join(Text(str(piece), style=_ink(piece)) for piece in scene.pieces)


def show_game(game: PlayedGame, moments: Sequence[Moment]) -> None:
    """Print a game, beside what an ideal player knew at each turn."""
    lines = list(_opening(game))
    for number, moment in enumerate(moments, 1):
        lines += _turn(number, moment)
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


def _opening(game: PlayedGame) -> Iterator[_Line]:
    item = game.item
    yield _heading(f"{item.task_id} ({item.tier}, {game.hidden.family}): {_OUTCOMES[game.outcome]}")
    if game.header and game.header.notice:
        yield _Line(game.header.notice, indent=0)
    yield _Line(f"The hidden rule: {game.hidden.rule.english}", indent=0)
    yield _Line(game.hidden.text, style="dim")
    if game.outcome == "loss":
        yield from _why(game)
    yield _heading("\nSeeds")
    for number, (scene, label) in enumerate(item.seeds, 1):
        yield _Line(scene_line(number, scene, label))


def _why(game: PlayedGame) -> Iterator[_Line]:
    table = GameTable.of([game])
    (facts,) = records(table, measure(table), replay(table))
    verdict = accounts.explain(game, facts)
    yield _heading(f"\nWhy it was lost: {' and '.join(verdict.causes)}")
    yield from map(_Line, verdict.sentences)


def _turn(number: int, moment: Moment) -> Iterator[_Line]:
    action = moment.turn.action
    yield _heading(f"\n{number}. {action.capitalize()}, with {moment.alive:,} alive")
    for leader in moment.leaders:
        yield _Line(f"{leader.probability:4.0%} {leader.rule_class.rule.english}", style="dim")
    if moment.reasoning:
        yield _Line(moment.reasoning, indent=6, style="italic")
    yield from _MOVES[action](moment)


def _scene(moment: Moment) -> Iterator[_Line]:
    if scene := moment.turn.scene:
        yield _Line(scene_line(moment.scene_number, scene, moment.turn.label))


def _experiment(moment: Moment) -> Iterator[_Line]:
    yield from _scene(moment)
    yield _Line(
        f"It gave {moment.bits:.2f} bits, and promised {moment.expected_bits:.2f}; "
        f"the best promised {moment.best_bits:.2f}."
    )


def _submission(moment: Moment) -> Iterator[_Line]:
    turn = moment.turn
    yield _Line(f"{'Correct' if turn.correct else 'Wrong'}: {moment.english}")
    yield _Line(str(turn.rule), style="dim")
    if moment.contradicts:
        yield _Line(f"It contradicts {', '.join(f'#{number}' for number in moment.contradicts)}.")
    if turn.scene:
        yield _Line("The counterexample:")
    yield from _scene(moment)


def _invalid(moment: Moment) -> Iterator[_Line]:
    if moment.turn.rule:
        yield _Line(moment.turn.rule[:_LONGEST_INVALID_RULE])
    yield _Line(moment.turn.error or "The reply was not valid.")


_MOVES = {"experiment": _experiment, "submit": _submission, "invalid": _invalid}
