"""Single rules as programs of AND gates, which label scenes and decide equivalence."""
