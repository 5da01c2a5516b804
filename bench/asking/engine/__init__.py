"""The engine of `zbench ask`: one protocol, over a table of targets or over a model."""
