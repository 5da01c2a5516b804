"""The former names of `zendo_core.hypotheses`."""

from zendo_core.hypotheses import HypothesisSpace as Classes
from zendo_core.hypotheses import RuleClass, Snapshot

__all__ = ["Classes", "RuleClass", "Snapshot"]
