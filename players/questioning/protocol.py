"""The protocol's decisions: which question comes next, when to stop, and what to conclude."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from zbench.players.questioning import design
from zbench.players.questioning.belief import Belief
from zbench.players.questioning.design import NEGLIGIBLE_BITS, Candidate
from zbench.players.questioning.domain import Domain
from zbench.players.questioning.records import Detail, Exchange, Question, Result, Steps
from zendo_core.errors import one_of

SETTLED = 0.956
"""Just surer than one answer can make us at a slip of 0.05, so that such an answer is checked."""
NEAR_TIE = 0.9
"""A question with this share of the best one's information is about as informative."""
REAL_DOUBT = 0.15
"""After three rejections, an answer that is this likely to be wrong is restated."""
LAST_DOUBT = 0.035
"""One that is this likely to be wrong is restated when no new question would tell as much."""
MAX_CORRECTIONS = 3
"""Of one dimension."""
LEADERS = 8


@dataclass(frozen=True)
class Outlook:
    """What a source of hypotheses offers for one turn."""

    domain: Domain
    is_complete: bool = True
    """False if the hypotheses are only a sample, and the target may well be none of them."""
    doubted: str | None = None
    """A dimension whose answer the source itself doubts."""
    unexplained: frozenset[str] = field(default_factory=frozenset)


def rejections(history: Sequence[Exchange]) -> int:
    """How many answers in a row were "None of these" or "No". A "don't know" changes nothing."""
    run = 0
    for exchange in history:
        if exchange.chosen is not None:
            run = run + 1 if exchange.is_rejection else 0
    return run


def next_question(outlook: Outlook, belief: Belief, history: Sequence[Exchange]) -> Question | None:
    """None when it is time to stop."""
    if _is_settled(outlook, belief, history):
        return None
    rejected = rejections(history)
    doubts = _doubts(belief)
    if rejected >= 3 and doubts and (max(doubts.values()) >= REAL_DOUBT or not outlook.is_complete):
        named = belief.domain.position.get(outlook.doubted or "", -1)
        candidates = [
            design.correction(
                belief, named if named in doubts else max(doubts, key=doubts.__getitem__)
            )
        ]
    else:
        candidates = _new_questions(belief, rejected > 0, must_inform=outlook.is_complete)
        if outlook.is_complete and not (rejected and candidates):
            doubted = [
                k for k in sorted(doubts, key=lambda k: -doubts[k]) if doubts[k] >= LAST_DOUBT
            ]
            candidates += [design.correction(belief, k) for k in doubted[:1]]
    if not candidates:
        return None
    best = _choose(belief, candidates, outlook.unexplained or belief.unexplained())
    return replace(
        best.question,
        mindmap=belief.mindmap(),
        progress=belief.resolved(range(len(belief.leaves))),
        steps=_steps(belief, best, len(candidates)),
    )


def _is_settled(outlook: Outlook, belief: Belief, history: Sequence[Exchange]) -> bool:
    if belief.weights.max() < SETTLED:
        return False
    contexts = belief.domain.contexts.values()
    return outlook.is_complete or (bool(history) and all(belief.resolved(own) for own in contexts))


def _doubts(belief: Belief) -> dict[int, float]:
    """Of the answers that can be restated."""
    return {
        k: belief.doubt(k)
        for k, allowed in belief.allowed.items()
        if belief.corrections[k] < MAX_CORRECTIONS and k not in belief.skipped and not allowed.all()
    }


def _new_questions(belief: Belief, yes_or_no: bool, must_inform: bool) -> list[Candidate]:
    """About what is not inferred; failing that, about what is, if it can separate the leaders."""
    askable = [k for k in range(len(belief.leaves)) if len(belief.offerable(k))]
    inferred = [k for k in askable if belief.leaves[k].state == "inferred"]
    open_ones = [k for k in askable if belief.leaves[k].state != "inferred"]
    every: list[Candidate] = []
    for dimensions, spare in ((open_ones, inferred), (inferred, [])):
        every += (
            design.binaries(belief, dimensions)
            if yes_or_no
            else design.choices(belief, dimensions, spare)
        )
        if informative := [each for each in every if each.question.bits > NEGLIGIBLE_BITS]:
            return informative
    return [] if must_inform else every


def _choose(
    belief: Belief, candidates: Sequence[Candidate], unexplained: frozenset[str] | set[str]
) -> Candidate:
    """The most informative. Near-ties go to context, an unexplained link, the thinnest branch."""
    domain, most = belief.domain, max(each.question.bits for each in candidates)
    thickness = {name: belief.resolved(own) for name, own in domain.contexts.items()}

    def preference(candidate: Candidate) -> tuple[float, ...]:
        own = [domain.dimensions[k] for k in candidate.dimensions]
        marks = [
            (each.is_context, each.context in unexplained, -thickness[each.context]) for each in own
        ]
        return *np.array(marks).mean(axis=0).round(9).tolist(), candidate.question.bits

    return max(
        (each for each in candidates if each.question.bits >= NEAR_TIE * most), key=preference
    )


def _steps(belief: Belief, chosen: Candidate, num_candidates: int) -> Steps:
    domain, question = belief.domain, chosen.question
    fitting = np.ones(len(belief.weights), bool)
    for k, allowed in belief.allowed.items():
        fitting &= np.append(allowed, True)[domain.codes[k]]
    dropped = sum(int((~belief.allowed[k]).sum()) for k in chosen.dimensions if k in belief.allowed)
    return Steps(
        eliminate=f"{len(fitting) - fitting.sum():,} of {len(fitting):,} "
        "hypotheses conflict with an answer",
        hypothesize=[
            (domain.first_names[k], float(belief.weights[k])) for k in belief.leaders(LEADERS)
        ],
        distinguish=f"{', '.join(domain.dimensions[k].name for k in chosen.dimensions)}: "
        f"{question.bits:.2f} bits, chosen from {num_candidates} questions",
        design=[
            (option.text, chance)
            for option, chance in zip(question.options, chosen.chances, strict=False)
        ],
        verify="an earlier answer is restated"
        if question.kind == "correction"
        else f"{dropped} values dropped as conflicting",
    )


def conclude(outlook: Outlook, belief: Belief, history: Sequence[Exchange]) -> Result:
    domain, leader = belief.domain, belief.weights.argmax()
    alike = belief.weights == belief.weights[leader]
    if outlook.is_complete and belief.weights[leader] < SETTLED:
        alike = belief.weights > 0
        for k, codes in enumerate(domain.codes):
            unknown = len(domain.dimensions[k].values)
            if k not in belief.skipped and codes[leader] != unknown:
                alike &= (codes == codes[leader]) | (codes == unknown)
    targets = domain.targets(np.flatnonzero(alike))
    names = targets if len(targets) <= 12 else [*targets[:10], f"one of {len(targets) - 10:,} more"]
    return Result(
        targets,
        min(1.0, float(belief.weights[alike].sum())),
        domain.verdict.replace("{target}", one_of(names)),
        _details(belief),
        belief.mindmap(),
        len(history),
    )


def _details(belief: Belief) -> list[Detail]:
    """The two least common things that are inferred, and were never asked about."""
    ranked = []
    for k, dimension in enumerate(belief.domain.dimensions):
        best = int(belief.chances[k].argmax())
        if (
            belief.leaves[k].state == "inferred"
            and k not in belief.allowed
            and k not in belief.skipped
        ):
            option = dimension.option(best)
            detail = Detail(
                option.text,
                dimension.attribute,
                str(option.value),
                min(1.0, float(belief.chances[k][best])),
                dimension.fact(best),
            )
            ranked.append((belief.domain.frequencies[k][best], k, detail))
    return [detail for _, _, detail in sorted(ranked)[:2]]
