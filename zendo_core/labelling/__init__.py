"""What rules say of scenes: labels, truth tables, equivalence, and lists of labelled scenes."""
