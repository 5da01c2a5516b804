"""The two commands that hold a conversation: `play` and `ask`."""
