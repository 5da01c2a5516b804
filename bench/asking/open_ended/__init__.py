"""Dialogues with no table, in which a language model proposes the hypotheses."""
