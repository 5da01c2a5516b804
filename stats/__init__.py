"""Intervals, tests and power for clustered and paired data."""

from zbench.stats.clustered import Estimate, Sample, average, clustered_mean, mean
from zbench.stats.intervals import Interval, korn_graubard, mover, paired_t, replicated, student_t
from zbench.stats.power import Design, PilotItem, Variances, paired_power
from zbench.stats.significance import holm, p_value

__all__ = [
    "Design",
    "Estimate",
    "Interval",
    "PilotItem",
    "Sample",
    "Variances",
    "average",
    "clustered_mean",
    "holm",
    "korn_graubard",
    "mean",
    "mover",
    "p_value",
    "paired_power",
    "paired_t",
    "replicated",
    "student_t",
]
