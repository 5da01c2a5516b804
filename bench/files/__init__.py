"""Text, JSON Lines and tables as people really save them, and errors that name their place."""
