"""The three ways to start a dialogue."""

import os
from pathlib import Path

import numpy as np

from zbench.asking.targets import read_domain
from zbench.files.errors import AnyPath
from zbench.players.asking.dialogue import DEFAULT_SLIP, MAX_QUESTIONS, Dialogue, TableSource
from zbench.players.asking.dimension import Dimension
from zbench.players.asking.domain import Domain
from zbench.players.asking.model_source import ModelSource
from zbench.players.choosing import Player, backend_for
from zendo_core import Catalog, Scene, VersionSpace, catalog
from zendo_core.circuits import scene_array, unpack
from zendo_core.worlds import parse_tier

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("domains").glob("*.csv"))}
MAX_OPEN_QUESTIONS = 12


def from_table(
    table: AnyPath,
    config: AnyPath | None = None,
    *,
    slip: float = DEFAULT_SLIP,
    max_questions: int = MAX_QUESTIONS,
) -> Dialogue:
    """`table` is a CSV or a shipped domain's name. `config` defaults to the TOML file beside it."""
    if not os.path.exists(table):
        table = SHIPPED.get(os.fspath(table), table)
    return Dialogue(TableSource(read_domain(table, config)), slip, max_questions)


def from_model(
    topic: str,
    player: Player,
    *,
    seed: int = 0,
    slip: float = DEFAULT_SLIP,
    max_questions: int = MAX_OPEN_QUESTIONS,
) -> Dialogue:
    """`player` is a back end, or a function from chat messages to reply text."""
    return Dialogue(ModelSource(topic, backend_for(player), seed), slip, max_questions)


def from_zendo(
    tier: str, *, slip: float = DEFAULT_SLIP, max_questions: int = MAX_QUESTIONS
) -> Dialogue:
    """Guess a rule of a tier, by asking which scenes it labels true."""
    tier = parse_tier(tier)
    rules = Catalog.from_rules((each.text for each in catalog(tier) if each.tier == tier), tier)
    scenes = sorted(_separating_scenes(rules), key=lambda scene: (len(scene), scene))
    dimensions = [
        Dimension(
            str(scene),
            "flag",
            context=f"Scenes of {len(scene)}",
            wording={"yes": f"It is true of: {scene}", "no": f"It is false of: {scene}"},
        )
        for scene in scenes
    ]
    codes = (~unpack(rules.rows(scene_array(scenes)), len(rules))).astype(np.int32)
    names = [f"{each.rule.english}: {each.text}" for each in rules]
    domain = Domain(
        f"A rule of {tier}",
        names,
        np.ones(len(rules)),
        dimensions,
        codes,
        "Your rule is that {target}",
    )
    return Dialogue(TableSource(domain), slip, max_questions)


def _separating_scenes(rules: Catalog) -> set[Scene]:
    """Every experiment that greedy would try, for any of the rules."""
    scenes, spaces = set(), [VersionSpace(rules)]
    while spaces:
        if (space := spaces.pop()).alive > 1:
            scenes.add(scene := space.best_experiment().scene)
            spaces += [space.observe(scene, True), space.observe(scene, False)]
    return scenes
