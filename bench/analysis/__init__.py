"""From games to facts, and from facts to the records that reports render."""
