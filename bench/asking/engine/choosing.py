"""Decide which question comes next, and when to stop."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from zbench.asking.engine.belief import DEFAULT_SURE, Belief
from zbench.asking.engine.candidate_questions import binaries, choices, correction
from zbench.asking.engine.records import Question, Steps
from zendo_core.kernels.layout import Flags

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
USUAL_QUESTIONS = 8
"""Up to so many questions, a name must be ruled out if even one of its rows fits every answer."""
_FITTING_SHARE = 0.1
"""After them, it takes this share of its rows."""


def next_question(belief: Belief, thorough_until: int = 0) -> Question | None:
    """The question to ask, or None when it is time to stop.

    Before `thorough_until` questions, a single row that fits keeps its name in the running.
    """
    is_thorough = belief.domain.is_complete and len(belief.history) < thorough_until
    rivals = _rivals(belief, 0 if is_thorough else _FITTING_SHARE)
    if belief.is_sure and _is_settled(belief, rivals):
        return None
    candidates = []
    if belief.is_sure and is_thorough:
        suspects = rivals[belief.domain.outcome_of] & belief.fitting
        candidates = _new_questions(belief.suspecting(suspects))
    candidates = candidates or _candidates(belief)
    if not candidates and rivals.any():
        # Two answers can tell the name together though neither does alone.
        candidates = _new_questions(belief.about_rows())
    if not candidates:
        return None
    best = _choose(belief, candidates)
    steps = _steps(belief, best, len(candidates))
    return replace(best, mindmap=belief.mindmap(), progress=_progress(belief, best), steps=steps)


def _candidates(belief: Belief) -> list[Question]:
    """New questions; or the correction of an answer that is in doubt."""
    doubted, doubt = _most_doubted(belief)
    if belief.rejections >= 3 and doubt >= REAL_DOUBT:
        return [correction(belief, doubted, belief.domain.hints.readings)]
    candidates = _new_questions(belief, must_inform=belief.domain.is_complete)
    doubtful = [doubted] if doubt >= LAST_DOUBT else []
    if belief.sure > DEFAULT_SURE:  # the last doubt may be spread thinly over all the answers
        doubtful = _restatable(belief)
    if doubtful and not (belief.rejections and candidates):
        restated = max((correction(belief, k) for k in doubtful), key=lambda each: each.bits)
        is_useful = restated.bits > belief.negligible_bits or not belief.fitting.any()
        if is_useful and _most_bits(candidates) <= _WORTH_RESTATING * restated.bits:
            return [restated]
    return candidates


def _most_doubted(belief: Belief) -> tuple[int, float]:
    """The dimension whose answer is likeliest to be wrong, and that chance."""
    doubts = {k: belief.doubt(k) for k in _restatable(belief) if k not in belief.exhausted}
    if not doubts:
        return -1, 0.0
    doubted = max(doubts, key=doubts.__getitem__)
    if belief.domain.is_complete:
        return doubted, doubts[doubted]
    # Among sampled hypotheses doubt cannot be measured, so the model's word counts.
    named = belief.domain.position.get(belief.domain.hints.doubted, -1)
    is_due = belief.rejections >= 3 and belief.history[-1].question.kind != "correction"
    return named if named in doubts else doubted, float(is_due)


def _is_settled(belief: Belief, rivals: Flags) -> bool:
    if belief.domain.is_complete:
        return not rivals.any()
    return bool(belief.history) and all(map(belief.resolved, belief.domain.contexts.values()))


def _rivals(belief: Belief, least_share: float) -> Flags:
    """The outcomes, beside the leader, that fit. However rare, each deserves its question."""
    domain = belief.domain
    fitting = domain.by_outcome(domain.prior * belief.fitting)
    rivals = (fitting > 0) & (fitting >= least_share * domain.by_outcome(domain.prior))
    rivals[belief.leader] = False
    return rivals


def _progress(belief: Belief, question: Question) -> float:
    """The highest share so far of dimensions that are resolved, and not about to be asked."""
    if not belief.history:
        return 0.0
    asked = belief.domain.asked_in(question)
    known = [leaf.state != "unknown" and k not in asked for k, leaf in enumerate(belief.leaves)]
    return max(sum(known) / len(known), belief.history[-1].question.progress)


def _restatable(belief: Belief) -> list[int]:
    """The dimensions whose answers may be asked again."""
    answered = (k for k in belief.allowed if k not in belief.skipped)
    return [k for k in answered if belief.corrections[k] < MAX_CORRECTIONS]


def _new_questions(belief: Belief, must_inform: bool = True) -> list[Question]:
    """About what is not inferred; failing that, about what is, if it can separate the leaders."""

    def about(dimensions: list[int], spare: list[int]) -> list[Question]:
        if belief.rejections:
            return list(binaries(belief, dimensions))
        return list(choices(belief, dimensions, spare))

    askable = [k for k in range(len(belief.leaves)) if len(belief.offerable(k))]
    inferred = [k for k in askable if belief.leaves[k].state == "inferred"]
    open_ones = [k for k in askable if belief.leaves[k].state != "inferred"]
    if belief.domain.has_cases:
        # Any column tells a little about the names of past cases, if only by chance.
        candidates = about(askable, [])
    else:
        only_flags = all(belief.domain.dimensions[k].kind == "flag" for k in open_ones)
        candidates = about(open_ones, inferred if only_flags else [])
        if _most_bits(candidates) <= belief.negligible_bits:
            candidates += about(inferred, [])
    informative = [each for each in candidates if each.bits > belief.negligible_bits]
    return informative if informative or must_inform else candidates


def _most_bits(candidates: Sequence[Question]) -> float:
    return max((each.bits for each in candidates), default=0.0)


def _choose(belief: Belief, candidates: Sequence[Question]) -> Question:
    """The most informative. Near-ties go to context, an unexplained link, the thinnest branch."""
    domain = belief.domain
    unexplained = domain.hints.unexplained or belief.unexplained()
    thickness = {name: belief.resolved(own) for name, own in domain.contexts.items()}

    def preference(question: Question) -> tuple[float, ...]:
        own = [domain.dimensions[k] for k in domain.asked_in(question)]
        marks = [
            (each.is_context, each.context in unexplained, -thickness[each.context]) for each in own
        ]
        return *np.array(marks).mean(axis=0).round(9).tolist(), question.bits

    enough = NEAR_TIE * _most_bits(candidates)
    return max((each for each in candidates if each.bits >= enough), key=preference)


def _steps(belief: Belief, question: Question, num_candidates: int) -> Steps:
    domain = belief.domain
    asked = domain.asked_in(question)
    fitting = belief.fitting
    dropped = sum(int((~belief.allowed[k]).sum()) for k in asked if k in belief.allowed)
    return Steps(
        eliminate=f"{len(fitting) - fitting.sum():,} of {len(fitting):,} "
        "hypotheses conflict with an answer",
        hypothesize=[
            (domain.first_name(outcome) or "something else", float(belief.outcomes[outcome]))
            for outcome in belief.leaders(LEADERS)
        ],
        distinguish=f"{', '.join(domain.dimensions[k].name for k in asked)}: "
        f"{question.bits:.2f} bits, chosen from {num_candidates} questions",
        design=[(each.text, belief.chance_of(each.fact)) for each in question.options if each.fact],
        verify="an earlier answer is restated"
        if question.kind == "correction"
        else f"{dropped} values dropped as conflicting",
    )
