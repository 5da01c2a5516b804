"""The whole rule language of a world, to a depth: `search` finds it, and `language` asks it."""
