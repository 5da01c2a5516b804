"""What a dialogue concludes."""

import math

import numpy as np

from zbench.asking.engine.belief import DEFAULT_SURE, Belief
from zbench.asking.engine.dimension import NO
from zbench.asking.engine.records import Conflict, Detail, Nearest, Result
from zbench.asking.engine.wording import first_of
from zendo_core.errors import one_of
from zendo_core.kernels.layout import Flags

MISSING = 0.05
"""The chance, before any answer, that the target is not in the table."""
_NEW_VALUE = 0.1
"""The chance that a missing target has, in one column, a value that no row has."""
_NAMES_SPELLED_OUT = 12
_MOST_LISTED = 3
"""Of nearest rows, and of rivals."""
_LIKELY_RIVAL = 0.05
_TIE = 0.75
"""Among past cases, a name with this share of the leader's probability can tie with it."""


def conclude(belief: Belief) -> Result:
    domain = belief.domain
    outcomes = _winners(belief) if domain.is_complete else [belief.leader]
    winners = np.isin(domain.outcome_of, outcomes)
    targets = domain.names(outcomes)
    if domain.has_cases:  # the likeliest comes first
        targets = list(dict.fromkeys(domain.names([belief.leader]) + targets))
    fits = bool(belief.fitting[winners].any())
    probability = min(1.0, float(belief.outcomes[outcomes].sum()))
    cases = _cases(belief, winners) if domain.has_cases else None
    if cases and fits:
        # A few past cases can agree by luck, so half a case is added for and half against.
        # This is the Krichevsky-Trofimov estimate of a share.
        probability = min(probability, (probability * cases[1] + 0.5) / (cases[1] + 1))
    spelled_out = one_of(first_of(targets, _NAMES_SPELLED_OUT))
    description = domain.verdict.replace("{target}", spelled_out)
    if not belief.fitting[domain.is_named].any():
        description = f"Nothing fits all of your answers. The nearest is {spelled_out}."
        probability *= _chance_of_being_listed(belief) if domain.is_complete else 1.0
    elif not fits:
        fitting = domain.names(domain.outcome_of[belief.fitting & domain.is_named])
        description = (
            f"Only {one_of(first_of(fitting, _NAMES_SPELLED_OUT))} fits all of your answers, "
            f"but it is likelier that one of them is wrong, and that it is {spelled_out}."
        )
    return Result(
        targets,
        probability,
        description,
        _details(belief) if fits or probability > 0.5 else [],
        belief.mindmap(),
        len(belief.history),
        fits,
        nearest=[] if fits else _nearest(belief),
        rivals=_rivals(belief, outcomes) if fits else [],
        shown=_shown(belief, winners),
        cases=cases,
    )


def _winners(belief: Belief) -> list[int]:
    """The leader; and, unless it is settled, the outcomes that only unknowns keep from it."""
    domain = belief.domain
    if belief.outcomes[belief.leader] >= DEFAULT_SURE:
        return [belief.leader]
    known = [k for k in range(len(domain.dimensions)) if k not in belief.skipped]
    alike = domain.alike(_closest_row(belief, belief.leader), known) & (belief.weights > 0)
    outcomes = np.unique(domain.outcome_of[alike])
    if domain.has_cases:
        outcomes = outcomes[belief.outcomes[outcomes] >= _TIE * belief.outcomes[belief.leader]]
    return [int(outcome) for outcome in outcomes]


def _closest_row(belief: Belief, outcome: int) -> int:
    """The outcome's most probable hypothesis, among those with the fewest conflicts."""
    own = np.flatnonzero(belief.domain.outcome_of == outcome)
    conflicts = sum((~belief.agreeing(k)[own] for k in belief.allowed), np.zeros(len(own)))
    return int(own[np.lexsort((-belief.weights[own], conflicts))[0]])


def _chance_of_being_listed(belief: Belief) -> float:
    """Weigh wrong answers against a missing target, whose cells vary as their columns do."""
    domain = belief.domain
    log_odds_of_missing = math.log(MISSING / (1 - MISSING))
    weights = domain.prior / domain.prior.sum()
    for k, likelihood in belief.likelihood.items():
        weights = weights * belief.cell_likelihood(k)
        if_listed = weights.sum()
        if_missing = likelihood @ domain.frequencies[k]
        if not belief.allowed[k].any():  # no row has the value, so for each the answer is a slip
            if_missing += _NEW_VALUE / belief.slip
        log_odds_of_missing += math.log(if_missing / if_listed)
        weights /= if_listed
    return math.exp(-np.logaddexp(0.0, log_odds_of_missing))


def _nearest(belief: Belief) -> list[Nearest]:
    domain = belief.domain
    nearest: list[Nearest] = []
    for outcome in filter(domain.first_name, belief.leaders(_MOST_LISTED).tolist()):
        row = _closest_row(belief, outcome)
        conflicts = [
            _conflict(belief, k, row) for k in belief.allowed if not belief.agreeing(k)[row]
        ]
        if not nearest or len(conflicts) <= len(nearest[0].conflicts) + 1:
            nearest.append(Nearest(domain.names([outcome]), conflicts))
    return nearest


def _conflict(belief: Belief, k: int, hypothesis: int) -> Conflict:
    dimension = belief.domain.dimensions[k]
    value = int(belief.domain.codes[k, hypothesis])
    if value >= dimension.num_named:
        return Conflict(f"no row has your {dimension.phrases.subject}", dimension.attribute, "")
    option = dimension.exactly(value)
    is_bare = dimension.column_kind == "flag" and not dimension.phrases.denial
    text = f"{dimension.phrases.subject} = {option.value}" if is_bare else option.text
    return Conflict(text, dimension.attribute, str(option.value))


def _rivals(belief: Belief, winners: list[int]) -> list[tuple[str, float]]:
    rivals = [
        (belief.domain.first_name(outcome), float(belief.outcomes[outcome]))
        for outcome in belief.leaders(len(winners) + _MOST_LISTED).tolist()
        if belief.outcomes[outcome] >= _LIKELY_RIVAL and outcome not in winners
    ]
    return [(name, chance) for name, chance in rivals if name][:_MOST_LISTED]


def _shown(belief: Belief, winners: Flags) -> dict[str, list[str]]:
    """What the winners' rows hold in the columns that are only shown, the likeliest first."""
    domain = belief.domain
    if (winners & belief.fitting).any():
        winners = winners & belief.fitting
    rows = np.flatnonzero(winners[domain.hypothesis_of_row])
    rows = rows[np.argsort(-belief.weights[domain.hypothesis_of_row[rows]], kind="stable")]
    return {
        column: list(dict.fromkeys(cells[row] for row in rows.tolist() if cells[row]))
        for column, cells in domain.notes.items()
    }


def _cases(belief: Belief, winners: Flags) -> tuple[int, int]:
    of_row = belief.domain.hypothesis_of_row
    return int((belief.fitting & winners)[of_row].sum()), int(belief.fitting[of_row].sum())


def _details(belief: Belief) -> list[Detail]:
    """The two least common things that are inferred and were never asked; else one bare denial."""
    ranked = []
    asked = belief.allowed.keys() | belief.skipped
    for k, dimension in enumerate(belief.domain.dimensions):
        if belief.leaves[k].state == "inferred" and k not in asked:
            best = int(belief.chances[k].argmax())
            is_denial = dimension.kind == "flag" and dimension.values[best] == NO
            is_awkward = is_denial and not dimension.phrases.denial
            ranked.append((is_awkward, belief.domain.frequencies[k][best], k, best))
    natural = [entry for entry in ranked if not entry[0]]
    chosen = sorted(natural)[:2] or sorted(ranked)[:1]
    return [_detail(belief, k, value) for _, _, k, value in chosen]


def _detail(belief: Belief, k: int, value: int) -> Detail:
    dimension = belief.domain.dimensions[k]
    option = dimension.exactly(value)
    fact = dimension.fact(value)
    chance = min(1.0, float(belief.chances[k][value]))
    return Detail(option.text, dimension.attribute, str(option.value), chance, fact)
