"""Who won how often: scores, comparisons and power, with their intervals."""
