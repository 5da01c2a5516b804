"""Intervals for clustered and paired data."""

from zbench.stats.clustered import Estimate, Sample, average, clustered_mean, mean
from zbench.stats.intervals import Interval, korn_graubard, mover, paired_t, student_t

__all__ = [
    "Estimate",
    "Interval",
    "Sample",
    "average",
    "clustered_mean",
    "korn_graubard",
    "mean",
    "mover",
    "paired_t",
    "student_t",
]
