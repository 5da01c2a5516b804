"""The protocol's decisions: which question comes next, when to stop, and what to conclude."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from zbench.players.asking import design
from zbench.players.asking.belief import Belief
from zbench.players.asking.design import NEGLIGIBLE_BITS, Candidate
from zbench.players.asking.domain import Domain
from zbench.players.asking.records import Exchange, Question, Steps

SETTLED = 0.956
"""Just surer than one answer can make us at a slip of 0.05, so that such an answer is checked."""
NEAR_TIE = 0.9
"""A question with this share of the best one's information is about as informative."""
REAL_DOUBT = 0.15
"""After three rejections, an answer that is this likely to be wrong is restated."""
LAST_DOUBT = 0.035
"""One that is this likely to be wrong is restated if no new question tells nearly as much."""
_WORTH_RESTATING = 0.8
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
    readings: tuple[str, ...] = ()
    """What may have been meant by that answer."""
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
    rejected, doubts = rejections(history), _doubts(belief)
    doubted = max(doubts, key=doubts.__getitem__, default=-1)
    doubt = doubts.get(doubted, 0.0)
    if not outlook.is_complete:
        # Among sampled hypotheses doubt cannot be measured, so the source's word counts.
        named = belief.domain.position.get(outlook.doubted or "", -1)
        doubted = named if named in doubts else doubted
        doubt = float(bool(doubts) and rejected >= 3 and history[-1].question.kind != "correction")
    if rejected >= 3 and doubt >= REAL_DOUBT:
        candidates = [design.correction(belief, doubted, outlook.readings)]
    else:
        candidates = _new_questions(belief, rejected > 0, must_inform=outlook.is_complete)
        if doubt >= LAST_DOUBT and not (rejected and candidates):
            restated = design.correction(belief, doubted)
            if all(
                each.question.bits < _WORTH_RESTATING * restated.question.bits
                for each in candidates
            ):
                candidates = [restated]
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
    if belief.weights[belief.front_runner].sum() < SETTLED:
        return False
    if outlook.is_complete:
        # However rare it is, a rival that fits every answer deserves its question.
        return not (belief.fitting & ~belief.front_runner & (belief.weights > 0)).any()
    return bool(history) and all(map(belief.resolved, belief.domain.contexts.values()))


def _doubts(belief: Belief) -> dict[int, float]:
    """Of the answers that can be restated."""
    return {
        k: belief.doubt(k)
        for k in belief.allowed
        if belief.corrections[k] < MAX_CORRECTIONS and k not in belief.skipped | belief.exhausted
    }


def _new_questions(belief: Belief, yes_or_no: bool, must_inform: bool) -> list[Candidate]:
    """About what is not inferred; failing that, about what is, if it can separate the leaders."""
    askable = [k for k in range(len(belief.leaves)) if len(belief.offerable(k))]
    inferred = [k for k in askable if belief.leaves[k].state == "inferred"]
    open_ones = [k for k in askable if belief.leaves[k].state != "inferred"]
    only_flags = all(belief.domain.dimensions[k].kind == "flag" for k in open_ones)
    every: list[Candidate] = []
    for dimensions, spare in ((open_ones, inferred * only_flags), (inferred, [])):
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
    domain, question, fitting = belief.domain, chosen.question, belief.fitting
    dropped = sum(int((~belief.allowed[k]).sum()) for k in chosen.dimensions if k in belief.allowed)
    return Steps(
        eliminate=f"{len(fitting) - fitting.sum():,} of {len(fitting):,} "
        "hypotheses conflict with an answer",
        hypothesize=[
            (domain.first_names[k] or "something else", float(belief.weights[k]))
            for k in belief.leaders(LEADERS)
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
