"""Playing games: splits, prompts, replies, the runner, and verifying what it recorded."""
