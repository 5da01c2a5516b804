"""The loss, the optimisers, and the trainer that applies them to a model's weights."""
