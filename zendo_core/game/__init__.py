"""The game: its `setup`, its `moves`, a player's `observation`, and the `state` machine."""
