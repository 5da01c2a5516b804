"""The protocol's decisions: which question comes next, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from zbench.asking.engine import candidate_questions
from zbench.asking.engine.belief import DEFAULT_SURE, Belief
from zbench.asking.engine.candidate_questions import RatedQuestion
from zbench.asking.engine.domain import Domain
from zbench.asking.engine.records import Exchange, Question, Steps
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


def next_question(
    outlook: Outlook, belief: Belief, history: Sequence[Exchange], thorough_until: int = 0
) -> Question | None:
    """The question to ask after this history, or None when it is time to stop.

    Before `thorough_until` questions, a single row that fits keeps its name in the running.
    """
    is_thorough = outlook.is_complete and len(history) < thorough_until
    rivals = _rivals(belief, 0 if is_thorough else _FITTING_SHARE)
    is_sure = belief.outcomes[belief.leader] >= belief.sure
    if is_sure and _is_settled(outlook, belief, history, rivals):
        return None
    yes_or_no = rejections(history) > 0
    candidates = []
    if is_sure and is_thorough:
        suspects = rivals[belief.domain.outcome_of] & belief.fitting
        candidates = _new_questions(belief.suspecting(suspects), yes_or_no, must_inform=True)
    candidates = candidates or _candidates(outlook, belief, history)
    if not candidates and rivals.any():
        # Two answers can tell the name together though neither does alone.
        candidates = _new_questions(belief.about_rows(), yes_or_no, must_inform=True)
    if not candidates:
        return None
    best = _choose(belief, candidates, outlook.unexplained or belief.unexplained())
    return replace(
        best.question,
        mindmap=belief.mindmap(),
        progress=_progress(belief, history, best.dimensions),
        steps=_steps(belief, best, len(candidates)),
    )


def _candidates(
    outlook: Outlook, belief: Belief, history: Sequence[Exchange]
) -> list[RatedQuestion]:
    """New questions; or the correction of an answer that is in doubt."""
    rejected = rejections(history)
    doubted, doubt = _most_doubted(outlook, belief, history)
    if rejected >= 3 and doubt >= REAL_DOUBT:
        return [candidate_questions.correction(belief, doubted, outlook.readings)]
    candidates = _new_questions(belief, rejected > 0, must_inform=outlook.is_complete)
    doubtful = [doubted] if doubt >= LAST_DOUBT else []
    if belief.sure > DEFAULT_SURE:  # the last doubt may be spread thinly over all the answers
        doubtful = _restatable(belief)
    if doubtful and not (rejected and candidates):
        corrections = (candidate_questions.correction(belief, k) for k in doubtful)
        restated = max(corrections, key=lambda each: each.question.bits)
        bits = restated.question.bits
        is_useful = bits > belief.negligible_bits or not belief.fitting.any()
        if is_useful and _most_bits(candidates) <= _WORTH_RESTATING * bits:
            return [restated]
    return candidates


def _most_doubted(
    outlook: Outlook, belief: Belief, history: Sequence[Exchange]
) -> tuple[int, float]:
    """The dimension whose answer is likeliest to be wrong, and that chance."""
    doubts = {k: belief.doubt(k) for k in _restatable(belief) if k not in belief.exhausted}
    if not doubts:
        return -1, 0.0
    doubted = max(doubts, key=doubts.__getitem__)
    if outlook.is_complete:
        return doubted, doubts[doubted]
    # Among sampled hypotheses doubt cannot be measured, so the source's word counts.
    named = belief.domain.position.get(outlook.doubted or "", -1)
    is_due = rejections(history) >= 3 and history[-1].question.kind != "correction"
    return named if named in doubts else doubted, float(is_due)


def _is_settled(
    outlook: Outlook, belief: Belief, history: Sequence[Exchange], rivals: Flags
) -> bool:
    if outlook.is_complete:
        return not rivals.any()
    return bool(history) and all(map(belief.resolved, belief.domain.contexts.values()))


def _rivals(belief: Belief, least_share: float) -> Flags:
    """The outcomes, beside the leader, that fit. However rare, each deserves its question."""
    domain = belief.domain
    fitting = domain.by_outcome(domain.prior * belief.fitting)
    rivals = (fitting > 0) & (fitting >= least_share * domain.by_outcome(domain.prior))
    rivals[belief.leader] = False
    return rivals


def _progress(belief: Belief, history: Sequence[Exchange], asked: Sequence[int]) -> float:
    """The highest share so far of dimensions that are resolved, and not about to be `asked`."""
    if not history:
        return 0.0
    known = [leaf.state != "unknown" and k not in asked for k, leaf in enumerate(belief.leaves)]
    return max(sum(known) / len(known), history[-1].question.progress)


def _restatable(belief: Belief) -> list[int]:
    """The dimensions whose answers may be asked again."""
    answered = (k for k in belief.allowed if k not in belief.skipped)
    return [k for k in answered if belief.corrections[k] < MAX_CORRECTIONS]


def _new_questions(belief: Belief, yes_or_no: bool, must_inform: bool) -> list[RatedQuestion]:
    """About what is not inferred; failing that, about what is, if it can separate the leaders."""

    def about(dimensions: list[int], spare: list[int]) -> list[RatedQuestion]:
        if yes_or_no:
            return list(candidate_questions.binaries(belief, dimensions))
        return list(candidate_questions.choices(belief, dimensions, spare))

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
    informative = [each for each in candidates if each.question.bits > belief.negligible_bits]
    return informative if informative or must_inform else candidates


def _most_bits(candidates: Sequence[RatedQuestion]) -> float:
    return max((each.question.bits for each in candidates), default=0.0)


def _choose(
    belief: Belief, candidates: Sequence[RatedQuestion], unexplained: frozenset[str] | set[str]
) -> RatedQuestion:
    """The most informative. Near-ties go to context, an unexplained link, the thinnest branch."""
    domain = belief.domain
    most = _most_bits(candidates)
    thickness = {name: belief.resolved(own) for name, own in domain.contexts.items()}

    def preference(candidate: RatedQuestion) -> tuple[float, ...]:
        own = [domain.dimensions[k] for k in candidate.dimensions]
        marks = [
            (each.is_context, each.context in unexplained, -thickness[each.context]) for each in own
        ]
        return *np.array(marks).mean(axis=0).round(9).tolist(), candidate.question.bits

    return max(
        (each for each in candidates if each.question.bits >= NEAR_TIE * most), key=preference
    )


def _steps(belief: Belief, chosen: RatedQuestion, num_candidates: int) -> Steps:
    domain = belief.domain
    question = chosen.question
    fitting = belief.fitting
    dropped = sum(int((~belief.allowed[k]).sum()) for k in chosen.dimensions if k in belief.allowed)
    return Steps(
        eliminate=f"{len(fitting) - fitting.sum():,} of {len(fitting):,} "
        "hypotheses conflict with an answer",
        hypothesize=[
            (domain.first_name(outcome) or "something else", float(belief.outcomes[outcome]))
            for outcome in belief.leaders(LEADERS)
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
