"""The three ways to start a dialogue."""

import os
from collections.abc import Iterable
from pathlib import Path

from zbench.arguments import plain_arguments
from zbench.asking.engine.belief import DEFAULT_SURE
from zbench.asking.engine.dialogue import DEFAULT_SLIP, MAX_QUESTIONS, Dialogue, TableSource
from zbench.asking.open_ended.model_source import ModelSource
from zbench.asking.tables.config import Config, read_config
from zbench.asking.tables.file_source import MAX_TARGETS, READING, FileSource, Reading
from zbench.asking.zendo_rules import domain_of_tier
from zbench.files.errors import AnyPath, Place
from zbench.files.tables import read_table
from zbench.formats.definitions import AnyGame, load_game
from zbench.players.lookup import Player, backend_for

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("domains").glob("*.csv"))}
MAX_OPEN_QUESTIONS = 12

Columns = str | int | Iterable[str | int]


@plain_arguments
def from_table(
    table: AnyPath,
    config: AnyPath | None = None,
    *,
    slip: float = DEFAULT_SLIP,
    sure: float = DEFAULT_SURE,
    max_questions: int = MAX_QUESTIONS,
    target: str | int | None = None,
    ignore: Columns = (),
    show: Columns = (),
    header: bool = True,
) -> Dialogue:
    """Start a dialogue that finds one of a table's names.

    Columns are given by name, or by number from 1. What is given here goes before the TOML file.

    Args:
        table: A CSV file, or one of the examples "outage" and "instruments".
        config: A TOML file of settings and wording; by default, the one beside the table.
        slip: The chance that an answer is wrong, from 0 to under 0.5.
        sure: The probability that a name needs. A higher one checks more answers again.
        max_questions: The dialogue stops after so many.
        target: The column of names; by default, the first.
        ignore: Columns that are left out.
        show: Columns that are never asked, but shown with the result.
        header: False if the first row is data.

    Returns:
        The dialogue. Its `source.summary` says how the columns were read.

    Raises:
        ZendoError: Naming the file, the line and the cause, if the table cannot be read.

    Example:
        >>> dialogue = from_table("instruments", show="heard in")
        >>> dialogue.source.summary[0]
        'The target is the column "instrument": 23 names in 23 rows.'
    """
    source = read_source(table, config, target, ignore, show, header)
    return Dialogue(source, slip, max_questions, sure)


def read_source(
    table: AnyPath,
    config: AnyPath | None,
    target: str | int | None,
    ignore: Columns,
    show: Columns,
    header: bool,
    reading: Reading = READING,
) -> FileSource:
    """The source of `from_table`, with the cells read by one version of the rules."""
    if not os.path.exists(table):
        table = SHIPPED.get(os.fspath(table), table)
    beside = os.path.splitext(os.fspath(table).removesuffix(".gz"))[0] + ".toml"
    if config is None and os.path.isfile(beside):
        config = beside
    settings = Config() if config is None else read_config(config)
    ignored, shown = _listed(ignore), _listed(show)
    given = {target, *ignored, *shown}  # these lose the roles that the file gives them
    settings.target = settings.target if target is None else target
    settings.ignore = [each for each in settings.ignore if each not in given] + ignored
    settings.show = [each for each in settings.show if each not in given] + shown
    cells = read_table(table, MAX_TARGETS, has_header=header and settings.header)
    return FileSource(cells, settings, Place(config or ""), reading)


def _listed(columns: Columns) -> list[str | int]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        return [columns]
    return list(columns)


@plain_arguments
def from_model(
    topic: str,
    player: Player,
    *,
    seed: int = 0,
    slip: float = DEFAULT_SLIP,
    max_questions: int = MAX_OPEN_QUESTIONS,
) -> Dialogue:
    """Start a dialogue in which a language model proposes the hypotheses and the questions.

    `topic` says in a few words what is to be found. `player` is a back end, or a function from chat
    messages to reply text; it is first called by `ask`, and `seed` seeds its sampling. The limits
    are those of `from_table`.
    """
    source = ModelSource(topic, backend_for(player), seed)
    return Dialogue(source, slip, max_questions)


@plain_arguments
def from_zendo(
    tier: str,
    *,
    slip: float = DEFAULT_SLIP,
    sure: float = DEFAULT_SURE,
    max_questions: int = MAX_QUESTIONS,
    game: AnyGame = "standard",
) -> Dialogue:
    """Start a dialogue that guesses a Zendo rule, by asking which scenes it is true of.

    The rule is of this `tier` of `game`: a definition, a shipped game's name or a game's file. The
    limits are those of `from_table`.
    """
    return Dialogue(TableSource(domain_of_tier(load_game(game), tier)), slip, max_questions, sure)
