"""What a dialogue concludes."""

import numpy as np

from zbench.players.asking.belief import Belief
from zbench.players.asking.protocol import SETTLED, Outlook
from zbench.players.asking.records import Detail, Result
from zendo_core.errors import one_of
from zendo_core.kernels.layout import Flags

_NAMES_SPELLED_OUT = 12


def conclude(outlook: Outlook, belief: Belief, questions: int) -> Result:
    domain, winners = belief.domain, belief.front_runner
    if outlook.is_complete and belief.weights[winners].sum() < SETTLED:
        winners = winners | _inseparable(belief, int((belief.weights * winners).argmax()))
    targets = names = domain.targets(np.flatnonzero(winners))
    if len(names) > _NAMES_SPELLED_OUT:
        names = [*names[:10], f"one of {len(names) - 10:,} more"]
    return Result(
        targets,
        min(1.0, float(belief.weights[winners].sum())),
        domain.verdict.replace("{target}", one_of(names)),
        _details(belief),
        belief.mindmap(),
        questions,
        fits=bool(belief.fitting[winners].any()),
    )


def _inseparable(belief: Belief, leader: int) -> Flags:
    """The hypotheses that differ from the leader only in what nobody knows."""
    alike = belief.weights > 0
    for k, codes in enumerate(belief.domain.codes):
        unknown = len(belief.domain.dimensions[k].values)
        if k not in belief.skipped and codes[leader] != unknown:
            alike &= (codes == codes[leader]) | (codes == unknown)
    return alike


def _details(belief: Belief) -> list[Detail]:
    """The two least common things that are inferred, and were never asked about."""
    ranked, asked = [], belief.allowed.keys() | belief.skipped
    for k, dimension in enumerate(belief.domain.dimensions):
        if belief.leaves[k].state == "inferred" and k not in asked:
            best = int(belief.chances[k].argmax())
            option, chance = dimension.option(best), min(1.0, float(belief.chances[k][best]))
            detail = Detail(
                option.text, dimension.attribute, str(option.value), chance, dimension.fact(best)
            )
            ranked.append((belief.domain.frequencies[k][best], k, detail))
    return [detail for _, _, detail in sorted(ranked)[:2]]
