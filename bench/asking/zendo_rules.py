"""The rules of a Zendo tier as a domain, whose dimensions are scenes."""

import numpy as np

from zbench.asking.engine.dimension import Dimension
from zbench.asking.engine.domain import Domain
from zendo_core import Catalog, GameDefinition, Scene, VersionSpace, catalog, label


def domain_of_tier(game: GameDefinition, tier: str) -> Domain:
    """A row for each of the tier's rules, and a yes/no column for each scene that is needed."""
    tier = game.parse_tier(tier)
    world = game.world_of(tier)
    rules = Catalog.from_rules((each.text for each in catalog(world) if each.tier == tier), world)
    scenes = sorted(_separating_scenes(rules), key=lambda scene: (len(scene), scene))
    is_true = np.array([label(each.rule, scenes, world) for each in rules], bool)
    return Domain(
        f"A rule of {tier}",
        [f"{each.rule.english}: {each.text}" for each in rules],
        np.ones(len(rules)),
        [_dimension(scene) for scene in scenes],
        (~is_true.T).astype(np.int32),
        "Your rule is that {target}",
    )


def _dimension(scene: Scene) -> Dimension:
    wording = {"yes": f"It is true of: {scene}", "no": f"It is false of: {scene}"}
    wording["question"] = f"Is your rule true of this scene: {scene}?"
    return Dimension(str(scene), "flag", context=f"Scenes of {len(scene)}", wording=wording)


def _separating_scenes(rules: Catalog) -> set[Scene]:
    """Every experiment that greedy would try, for any of the rules."""
    scenes = set()
    spaces = [VersionSpace(rules)]
    while spaces:
        space = spaces.pop()
        if space.alive > 1:
            scene = space.best_experiment().scene
            scenes.add(scene)
            spaces += [space.observe(scene, True), space.observe(scene, False)]
    return scenes
