"""A teacher that a small model can learn from: it changes one thing at a time.

Its experiments come from `methodical_steps`, which reads only the seeds and the labels. The catalog
names the rule at the end, and picks an experiment only if the method leaves the rule in doubt.
"""

import functools
import math
from collections.abc import Iterator

from zbench.players.protocol import Reply
from zbench.players.zendo.methodical_steps import Lineup, Method, Probe, pieces_of, probing
from zbench.players.zendo.scripted import possible, should_experiment, spare_experiments
from zendo_core import Observation, Submit, VersionSpace
from zendo_core.seeding import derive_seed

_SURE_ENOUGH = 0.6
"""The posterior at which it submits, while it has another submission to fall back on."""
_TELLING_BITS = 0.5
_LAST_EXPERIMENTS = 6
"""Only so many may be taken from the method to finish in time."""


def methodical(observation: Observation, seed: int, give_up: float = 0.0) -> Reply:
    """Control variables, then submit the rule that the results leave.

    At each decision it gives up with the chance `give_up`, and submits its best guess.
    """
    step, finding = Method.next_step(observation)
    gives_up = derive_seed(seed, "give up") % 10**9 < give_up * 10**9
    spare = spare_experiments(observation)
    if step is None or (spare <= _LAST_EXPERIMENTS and _must_halve(_space(observation), spare)):
        step = _closing_step(observation, has_time=step is None)
    if not should_experiment(observation, wanted=step is not None and not gives_up):
        conclusion = "guess now" if step else "submit the rule that fits"
        rule = _space(observation).posterior(1)[0].rule_class.text
        return Reply(Submit(rule).to_text(), f"{finding}, so I {conclusion}.")
    return probing(step, finding, observation.world, seed)


def _must_halve(space: VersionSpace, spare: int) -> bool:
    """Whether the experiments that are left suffice only if each halves the possible rules."""
    return space.alive > 1 and spare <= math.log2(space.alive) + 1


def _closing_step(observation: Observation, has_time: bool) -> Probe | None:
    """An experiment on what is still in doubt, or None if it is time to submit."""
    space = _space(observation)
    can_retry = observation.submissions_remaining > 1
    if space.alive < 2 or (has_time and can_retry and space.p_ideal >= _SURE_ENOUGH):
        return None
    for step in _edits(observation) if has_time else ():
        if space.information(observation.world.vocabulary.scene(step.row)) >= _TELLING_BITS:
            return step
    return Probe(tuple(space.best_experiment().scene), "try a new scene on what is still in doubt")


def _edits(observation: Observation) -> Iterator[Probe]:
    """Every one-thing edit of the scenes so far, the latest first."""
    world = observation.world
    for seen in reversed(observation.evidence):
        row: Lineup = tuple(seen.scene)
        for place, piece in enumerate(row):
            before, after = row[:place], row[place + 1 :]
            if len(row) < world.max_pieces:
                yield Probe((*before, piece, piece, *after), "add a copy to an earlier scene")
            if len(row) > 1:
                yield Probe(before + after, "take one piece from an earlier scene")
            for change in pieces_of(world).changes(piece, every_value=True):
                purpose = f"change only the {change.attribute} of one piece of an earlier scene"
                yield Probe((*before, change.piece, *after), purpose)


_space = functools.lru_cache(maxsize=1)(possible)
