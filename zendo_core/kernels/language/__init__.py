"""Millions of formulas that share their parts: find them, and evaluate them on scenes."""
