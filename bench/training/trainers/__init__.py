"""What `zbench train` runs: supervised steps, GRPO, and the folder in which both resume."""
