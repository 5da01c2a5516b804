"""Models that are small enough to train from nothing on a CPU."""
