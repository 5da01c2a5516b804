"""A world: which scenes there are, and whether their order matters. Its game defines it."""

from zendo_core.definitions.definition import MAX_LISTED_SCENES, World

__all__ = ["MAX_LISTED_SCENES", "World"]
