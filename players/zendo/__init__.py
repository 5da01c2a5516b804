"""Players that know Zendo and need no model, and the form of its answers for those that do."""
