"""Playing games: splits, prompts, replies, the runner, and replaying what it recorded."""
