"""The name of an arm that was given none."""

from zbench.formats.records import Settings
from zendo_core.definitions import STANDARD, GameDefinition
from zendo_core.seeding import derive_seed


def default_arm(settings: Settings, definition: GameDefinition) -> str:
    """The player, with each setting that is not the default."""
    parts = [
        str(settings.player.get("model") or settings.player.get("player")).rsplit("/")[-1],
        definition is not STANDARD and definition.name,
        settings.presentation != "stateless" and settings.presentation,
        settings.prompt and f"prompt{derive_seed(settings.prompt) % 16**4:04x}",
        settings.budget and f"budget{settings.budget}",
        settings.submissions and f"submissions{settings.submissions}",
        settings.force and f"force{settings.force}",
        settings.max_experiments is not None and f"max{settings.max_experiments}",
        settings.show_consistent and "show",
        settings.counterexamples is False and "no-counterexamples",
        settings.yoke and f"yoked-{settings.yoke.rpartition(' ')[0]}",
        settings.scaffold,
        settings.asks_hypotheses and "hypotheses",
        settings.seed and f"seed{settings.seed}",
    ]
    return "-".join(str(part) for part in parts if part)
