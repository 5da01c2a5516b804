"""Games as lines of a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from zbench.analysis.diagnosis.measurement import Measurement
from zbench.analysis.diagnosis.walkthrough import Moment, Walk, walk_through
from zbench.formats.played.arms import Arm
from zbench.formats.played.games import PlayedGame
from zbench.reports.blocks import Block, Grid, Note
from zbench.reports.cells import yardstick
from zbench.reports.layouts.accounts import account_of, english, remarks_on
from zendo_core import Scene
from zendo_core.definitions import World
from zendo_core.errors import counted, printable

_INKS = ("RED", "BLUE", "GREEN", "YELLOW", "MAGENTA", "CYAN")
_OUTCOMES = {"win": "won", "loss": "lost", None: "unfinished"}
_LONGEST_INVALID_RULE = 500


def game_list(arm: Arm) -> list[Block]:
    rows = []
    for key, game in arm.games.items():
        names = [key, game.item.tier, str(game.hidden.family)]
        rows.append([*names, game.outcome or "unfinished", str(len(game.turns))])
    notice = [Note(arm.notice)] if arm.notice else []
    return [*notice, Grid(["task", "tier", "family", "outcome", "turns"], rows, labels=4)]


def scene_line(number: int | None, scene: Scene, label: bool | None) -> Text:
    """A scene with its label, and its number if the player saw it."""
    name = f"#{number} " if number else ""
    line = Text.assemble(name, ("true " if label else "false", "bold"), "  ")
    return line + Text(", ").join(Text(str(piece), style=_ink(piece)) for piece in scene.pieces)


def show_game(arm: Arm, key: str, prior: str) -> None:
    """Print one of an arm's games, beside what an ideal player knew at each turn."""
    measured = Measurement(arm.game_table().named([key]), prior)
    (walk,) = walk_through(measured)
    lines = list(_opening(walk, yardstick(prior, measured.depths.values()).text))
    for number, moment in enumerate(walk.moments, 1):
        lines += _turn(number, moment, walk.game)
    if walk.game.hints:
        lines.append(_line(f"\nHints used: {walk.game.hints}", indent=0))
    Console(highlight=False).print(*lines)


def _ink(piece: Sequence[str]) -> str:
    """A piece is printed in its color, if it has one that terminals know."""
    return next((value.lower() for value in piece if value in _INKS), "")


def _line(text: str | Text, indent: int = 3, style: str = "") -> Padding:
    if isinstance(text, str):
        text = Text(printable(text, keep_lines=True), style=style)
    return Padding(text, (0, 0, 0, indent), expand=False)


def _heading(text: str) -> Padding:
    return _line(text, indent=0, style="bold")


def _opening(walk: Walk, yardstick: str) -> Iterator[Padding]:
    game, item = walk.game, walk.game.item
    yield _heading(f"{item.task_id} ({item.tier}, {game.hidden.family}): {_OUTCOMES[game.outcome]}")
    if game.header and game.header.notice:
        yield _line(game.header.notice, indent=0)
    yield _line(f"The hidden rule: {game.hidden.rule.english}", indent=0)
    yield _line(game.hidden.text, style="dim")
    yield _line(yardstick, indent=0)
    title, sentences, _ = account_of(walk)
    yield _heading(f"\n{title}: {walk.facts.cause}" if walk.facts.cause else f"\n{title}")
    yield from map(_line, sentences)
    if item.seeds:
        yield _heading("\nSeeds")
    for number, (scene, label) in enumerate(item.seeds, 1):
        yield _line(scene_line(number, scene, label))


def _turn(number: int, moment: Moment, game: PlayedGame) -> Iterator[Padding]:
    turn, belief = moment.turn, moment.belief
    title = "Given experiment" if turn.given else turn.action.capitalize()
    yield _heading(f"\n{number}. {title}, with {counted(belief.alive, 'rule')} alive")
    if belief.rule:
        yield _line(f"{belief.chance:6.1%} {english(belief.rule, game.item.world)}", style="dim")
    for name, text in (("Thought", moment.thought), ("Reply", moment.reply)):
        if text:
            yield _line(f"{name}: {text}", indent=6, style="italic")
    if turn.action == "submit":
        yield from _submission(moment, game.item.world)
    elif turn.action == "prose":
        yield _line(f"Called {'correct' if turn.correct else 'wrong'}: {turn.rule}")
    elif turn.action == "invalid":
        if turn.rule:
            yield _line(turn.rule[:_LONGEST_INVALID_RULE])
        yield _line(turn.error or "The reply was not valid.")
    if turn.scene:
        yield _line(scene_line(moment.scene_number, turn.scene, turn.label))
    if turn.action == "experiment":
        yield _line(f"It gave {moment.bits:.2f} bits, and promised {moment.expected_bits:.2f}.")
    yield from map(_line, remarks_on(moment, game))


def _submission(moment: Moment, world: World) -> Iterator[Padding]:
    turn = moment.turn
    yield _line(f"{'Correct' if turn.correct else 'Wrong'}: {english(str(turn.rule), world)}")
    yield _line(str(turn.rule), style="dim")
    if moment.contradicts:
        yield _line(f"It contradicts {', '.join(f'#{number}' for number in moment.contradicts)}.")
    if turn.scene:
        yield _line("The counterexample:")
