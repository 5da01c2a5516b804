"""One game as lines of a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from zbench.analysis.walkthrough import Moment
from zbench.formats.games import PlayedGame
from zendo_core import Scene
from zendo_core.errors import printable

_INKS = ("RED", "BLUE", "GREEN", "YELLOW", "MAGENTA", "CYAN")
_OUTCOMES = {"win": "won", "loss": "lost", None: "unfinished"}


def _ink(piece: Sequence[str]) -> str:
    """A piece is printed in its color, if it has one that terminals know."""
    return next((value.lower() for value in piece if value in _INKS), "")


def scene_line(number: int | None, scene: Scene, label: bool | None) -> Text:
    line = Text.assemble(f"#{number} ", ("true " if label else "false", "bold"), "  ")
    return line + Text(", ").join(Text(str(piece), style=_ink(piece)) for piece in scene.pieces)


def show_game(game: PlayedGame, moments: Sequence[Moment]) -> None:
    console = Console(highlight=False)

    def say(text: str | Text, indent: int = 3, style: str = "") -> None:
        line = (
            Text(printable(text, keep_lines=True), style=style) if isinstance(text, str) else text
        )
        console.print(Padding(line, (0, 0, 0, indent), expand=False))

    say(
        f"{game.item.task_id} ({game.item.tier}, {game.hidden.family}): {_OUTCOMES[game.outcome]}",
        0,
        "bold",
    )
    if game.header and game.header.notice:
        say(game.header.notice, 0)
    say(f"The hidden rule: {game.hidden.rule.english}", 0)
    say(game.hidden.text, style="dim")
    say("\nSeeds", 0, "bold")
    for number, (scene, label) in enumerate(game.item.seeds, 1):
        say(scene_line(number, scene, label))
    for number, moment in enumerate(moments, 1):
        turn = moment.turn
        say(f"\n{number}. {turn.action.capitalize()}, with {moment.alive:,} alive", 0, "bold")
        for leader in moment.leaders:
            say(f"{leader.probability:4.0%} {leader.rule_class.rule.english}", style="dim")
        if moment.reasoning:
            say(moment.reasoning, 6, "italic")
        for line in _what_happened(moment):
            say(line)
    if game.hints:
        say(f"\nHints used: {game.hints}", 0)


def _what_happened(moment: Moment) -> list[str | Text]:
    turn = moment.turn
    scene: list[str | Text] = (
        [scene_line(moment.scene_number, turn.scene, turn.label)] if turn.scene else []
    )
    if turn.action == "invalid":
        return [
            *filter(None, [turn.rule and turn.rule[:500]]),
            turn.error or "The reply was not valid.",
        ]
    if turn.action == "experiment":
        return [
            *scene,
            f"It gave {moment.bits:.2f} bits, and promised {moment.expected_bits:.2f}; "
            f"the best promised {moment.best_bits:.2f}.",
        ]
    lines: list[str | Text] = [
        f"{'Correct' if turn.correct else 'Wrong'}: {moment.english}",
        Text(str(turn.rule), "dim"),
    ]
    if moment.contradicts:
        lines.append(f"It contradicts {', '.join(f'#{number}' for number in moment.contradicts)}.")
    return [*lines, "The counterexample:", *scene] if scene else lines
