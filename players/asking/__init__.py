"""The entropy reduction engine: one protocol, over a table of targets or over a model."""
