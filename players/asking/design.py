"""Candidate questions under a belief, each with the information that it is expected to give."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from zbench.players.asking.belief import Belief, answers_by_value
from zbench.players.asking.domain import NO, YES, key_of
from zbench.players.asking.records import Kind, Option, Question
from zendo_core.kernels.layout import Floats, Ints
from zendo_core.kernels.questions import information, tally_within

MAX_FACTS = 4
"""With "None of these", five options."""
FEW_NUMBERS = 8
"""A number with no more values than this is asked by value, not by range."""
MANY_VALUES = 8
"""With more open values, none of them likely, a yes/no question names a group of them."""
_MOST_IN_A_GROUP = 25
NEGLIGIBLE_BITS = 1e-3
NONE_OF_THESE = Option("None of these")
_RARE_REJECTION = 0.1
_SHORTLIST = 32
"""A multi-select is put together from so many of the best single flags."""


@dataclass(frozen=True)
class Candidate:
    question: Question
    dimensions: tuple[int, ...]
    chances: tuple[float, ...]
    """That each fact holds."""


def choices(belief: Belief, dimensions: Sequence[int], spare: Sequence[int]) -> Iterator[Candidate]:
    """A choice for each category and number, and multi-selects of flags.

    `spare` flags only fill up a multi-select that would be short of options.
    """
    domain = belief.domain
    for k in dimensions:
        if (dimension := domain.dimensions[k]).kind != "flag":
            text = dimension.wording.get("question", f"Which fits its {dimension.attribute}?")
            yield _single(belief, "choice", text, k, _options(belief, k, belief.offerable(k)))
    flags, extra = (
        [k for k in own if domain.dimensions[k].kind == "flag"] for own in (dimensions, spare)
    )
    # Besides the best of all, one within each context and one of context dimensions can win a tie.
    groups = [flags, [k for k in flags if domain.dimensions[k].is_context]]
    groups += [
        [k for k in flags if domain.dimensions[k].context == name]
        for name in list(domain.contexts)[:8]
    ]
    for number, group in enumerate(dict.fromkeys(map(tuple, groups))):
        if group:
            yield _multi_select(belief, group, () if number else extra)


def binaries(belief: Belief, dimensions: Sequence[int]) -> Iterator[Candidate]:
    """For each dimension, the yes/no question that comes nearest to halving the weight."""
    for k in dimensions:
        dimension, values = belief.domain.dimensions[k], belief.offerable(k)
        chances = belief.chances[k][values]
        if dimension.kind == "flag":
            option = dimension.option(int(belief.leaves[k].value == NO and dimension.item is None))
        elif _by_range(belief, k):
            run = _runs(values)[0]
            last = np.abs(np.cumsum(belief.chances[k][run])[: len(values) - 1] - 0.5).argmin()
            option = dimension.option(run[0], run[last])
        elif len(values) > MANY_VALUES and chances.max() < 2 / MANY_VALUES:
            likeliest = np.argsort(-chances, kind="stable")[:_MOST_IN_A_GROUP]
            size = 1 + np.abs(np.cumsum(chances[likeliest]) - 0.5).argmin()
            option = dimension.any_of(np.sort(values[likeliest[:size]]).tolist())
        else:
            option = dimension.option(values[np.abs(chances - 0.5).argmin()])
        yield _binary(belief, k, option)


def correction(belief: Belief, k: int, readings: Sequence[str] = ()) -> Candidate:
    """Restate what was said of a dimension, beside these readings and the likeliest others."""
    dimension, said = belief.domain.dimensions[k], np.flatnonzero(belief.allowed[k])
    named = np.arange(len(dimension.values) - dimension.has_other)
    if dimension.kind == "flag" and (beside := _flags_beside(belief, k)):
        candidate = _multi_select(belief, beside, (), restated=k)
        if candidate.question.multi:
            return candidate
    if belief.leaves[k].state == "stated":
        stated = dimension.option(said[0], said[-1])
        others = np.setdiff1d(named, said)
        given = [v for v in others if readings and key_of(dimension.values[v]) in readings][
            : MAX_FACTS - 1
        ]
        likeliest = _options(
            belief, k, np.setdiff1d(others, given).astype(int), MAX_FACTS - 1 - len(given)
        )
        options = [stated, *map(dimension.option, given), *likeliest]
        text = f'You said "{stated.text}". Which is right?'
    else:
        options = _options(belief, k, np.setdiff1d(named, said))
        text = f"You ruled these out for {dimension.name}. Is one of them right after all?"
    return _single(belief, "correction", text, k, options)


def _flags_beside(belief: Belief, k: int) -> list[int]:
    """The flags that a restated one can share its question with."""
    flags = (j for j, dimension in enumerate(belief.domain.dimensions) if dimension.kind == "flag")
    return [j for j in flags if j != k and j not in belief.skipped]


def _by_range(belief: Belief, k: int) -> bool:
    dimension = belief.domain.dimensions[k]
    return dimension.kind == "number" and len(dimension.values) > FEW_NUMBERS


def _runs(values: Ints) -> list[Ints]:
    """Stretches of neighbouring values. A range must not span a value that was ruled out."""
    return [run for run in np.split(values, np.flatnonzero(np.diff(values) > 1) + 1) if len(run)]


def _options(belief: Belief, k: int, values: Ints, most: int = MAX_FACTS) -> list[Option]:
    """The likeliest of these values; or ranges of them that are about equally likely."""
    dimension, chances = belief.domain.dimensions[k], belief.chances[k]
    if not _by_range(belief, k) or len(values) <= most:
        likeliest = values[np.argsort(-chances[values], kind="stable")[:most]]
        return [dimension.option(value) for value in np.sort(likeliest)]
    running = np.cumsum(chances[values])
    cuts = np.searchsorted(running - chances[values] / 2, running[-1] * np.arange(1, most) / most)
    ends = np.unique([0, *np.clip(cuts, 1, len(values) - 1), len(values)])
    ranges = [run for a, b in itertools.pairwise(ends) for run in _runs(values[a:b])]
    kept = sorted(
        sorted(ranges, key=lambda run: -chances[run].sum())[:most], key=lambda run: run[0]
    )
    return [dimension.option(run[0], run[-1]) for run in kept]


def _binary(belief: Belief, k: int, option: Option) -> Candidate:
    dimension = belief.domain.dimensions[k]
    is_worded = option.value == YES and (
        dimension.kind == "flag" and dimension.item is None and "question" in dimension.wording
    )
    text = dimension.wording["question"] if is_worded else f"Is this so? {option.text}"
    return _single(
        belief, "binary", text, k, [Option("Yes", option.attribute, option.value, option.fact)]
    )


def _single(belief: Belief, kind: Kind, text: str, k: int, options: Sequence[Option]) -> Candidate:
    answers = answers_by_value(belief.domain, [option.fact for option in options if option.fact])
    size, own = len(options) + 1, belief.tallies[k]
    masses = np.append(np.bincount(answers, own[:-1], size), own[-1])
    unknown = np.bincount(answers, belief.unknown_cell(k), size)
    noise = belief.answer_chances(size)
    bits = information(masses, np.vstack([noise, unknown @ noise]))
    last = Option("No") if kind == "binary" else NONE_OF_THESE
    question = Question(kind, text, False, (*options, last), bits)
    return Candidate(question, (k,), tuple((masses[:-1] + own[-1] * unknown)[:-1].tolist()))


def _multi_select(
    belief: Belief, flags: Sequence[int], spare: Sequence[int], restated: int | None = None
) -> Candidate:
    domain = belief.domain
    chosen, bits, answers = _best_flags(belief, flags, spare, restated)
    values = [0] * len(chosen)
    if restated is not None:
        values[0] = int(belief.allowed[restated].argmax())
    # "None of these" leads to slow yes/no questions. If it is likely, one fact is turned around.
    rejected = answers[tuple(1 - value for value in values)]
    turnable = [
        j for j, k in enumerate(chosen) if k != restated and domain.dimensions[k].item is None
    ]
    if rejected > _RARE_REJECTION and turnable and len(chosen) > 1:
        after = {
            j: answers[tuple(1 - value if i != j else value for i, value in enumerate(values))]
            for j in turnable
        }
        best = min(after, key=after.__getitem__)
        values[best] = int(after[best] < rejected)
    options = [domain.dimensions[k].option(value) for k, value in zip(chosen, values, strict=True)]
    if len(chosen) == 1:
        return _binary(belief, chosen[0], options[0])
    text = "Which of these are true?"
    if restated is not None:
        text = f'Earlier I understood "{options[0].text}". Which of these are true?'
    elif all(option.attribute == options[0].attribute for option in options):
        text = domain.dimensions[chosen[0]].wording.get("question", text)
    question = Question(
        "choice" if restated is None else "correction", text, True, (*options, NONE_OF_THESE), bits
    )
    chances = (float(belief.chances[k][value]) for k, value in zip(chosen, values, strict=True))
    return Candidate(question, tuple(chosen), tuple(chances))


def _best_flags(
    belief: Belief, flags: Sequence[int], spare: Sequence[int], first: int | None
) -> tuple[list[int], float, Floats]:
    """Add, one at a time, the flag that tells most beside those that are in already.

    Returns them, their information, and the chance of each answer, with an axis for each flag.
    """
    codes, noise = belief.domain.codes, belief.answer_chances(2)
    pools = [[] if first is None else [first], flags, spare]
    noises = {k: np.vstack([noise, belief.unknown_cell(k) @ noise]) for pool in pools for k in pool}
    chosen: list[int] = []
    groups, chances = np.zeros(len(belief.weights), np.int32), np.ones((1, 1))
    bits, answers = 0.0, np.ones(1)

    def with_flag(k: int) -> tuple[float, int, Floats, Floats]:
        masses = np.zeros((len(chances), 3))
        tally_within(codes[k], belief.weights, groups, masses)
        joint = (chances[:, None, :, None] * noises[k][None, :, None, :]).reshape(masses.size, -1)
        return information(masses.ravel(), joint), k, joint, masses.ravel()

    for pool in pools:
        left = sorted(pool, key=lambda k: -information(belief.tallies[k], noises[k]))[:_SHORTLIST]
        while left and len(chosen) < MAX_FACTS:
            gained, k, joint, masses = max(map(with_flag, left), key=lambda entry: entry[0])
            if chosen and gained < bits + NEGLIGIBLE_BITS:
                break
            left.remove(k)
            chosen.append(k)
            groups, chances, bits, answers = groups * 3 + codes[k], joint, gained, masses @ joint
        if len(chosen) >= MAX_FACTS - 1:
            break
    return chosen, bits, answers.reshape([2] * len(chosen))
