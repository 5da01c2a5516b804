"""Candidate questions under a belief, each with the information that it is expected to give."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from zbench.asking.engine.belief import Belief, answer_chances
from zbench.asking.engine.dimension import FEW_NUMBERS, NO, key_of
from zbench.asking.engine.multi_select import MAX_FACTS, MultiSelect, best_flags
from zbench.asking.engine.ranges import ranges_of
from zbench.asking.engine.records import Kind, Option, Question
from zbench.asking.engine.wording import yes_or_no
from zendo_core.kernels.layout import Ints

MANY_VALUES = 8
"""With more open values, none of them likely, a yes/no question names a group of them."""
NONE_OF_THESE = Option("None of these")
_MOST_IN_A_GROUP = 25
_MOST_CONTEXTS = 8
_RARE_DENIAL = 0.1


def choices(belief: Belief, dimensions: Sequence[int], spare: Sequence[int]) -> Iterator[Question]:
    """A choice for each category and number, and multi-selects of flags.

    `spare` flags only fill up a multi-select that would be short of options.
    """
    every = belief.domain.dimensions
    for k in dimensions:
        if every[k].kind != "flag":
            text = every[k].phrases.question
            yield _single(belief, "choice", text, k, _options(belief, k, belief.offerable(k)))
    flags = [k for k in dimensions if every[k].kind == "flag"]
    fillers = [k for k in spare if every[k].kind == "flag"]
    # Besides the best of all, one within each context and one of context dimensions can win a tie.
    groups = [flags, [k for k in flags if every[k].is_context]]
    for name in list(belief.domain.contexts)[:_MOST_CONTEXTS]:
        groups.append([k for k in flags if every[k].context == name])
    for number, group in enumerate(dict.fromkeys(map(tuple, groups))):
        if group:
            yield _multi_select(belief, best_flags(belief, group, () if number else fillers))


def binaries(belief: Belief, dimensions: Sequence[int]) -> Iterator[Question]:
    """For each dimension, its most telling yes/no question."""
    for k in dimensions:
        candidates = (_binary(belief, k, option) for option in _halves(belief, k))
        yield max(candidates, key=lambda each: each.bits)


def correction(belief: Belief, k: int, readings: Sequence[str] = ()) -> Question:
    """Restate what was said of a dimension, beside these readings and the likeliest others."""
    dimension = belief.domain.dimensions[k]
    if dimension.kind == "flag":
        return _flag_correction(belief, k)
    said = np.flatnonzero(belief.allowed[k])
    others = np.setdiff1d(np.arange(dimension.num_named), said)
    if not len(others):
        others = said[said < dimension.num_named]
    if k in belief.typed:
        text = f"You said {belief.leaves[k].value} for {dimension.phrases.subject}. "
        text += "Is one of these right instead?"
        return _single(belief, "correction", text, k, _options(belief, k, others))
    if belief.leaves[k].state != "stated":
        text = f"You ruled these out for {dimension.phrases.subject}. Is one right after all?"
        return _single(belief, "correction", text, k, _options(belief, k, others))
    stated = dimension.option(said[0], said[-1])
    read = [value for value in others if readings and key_of(dimension.values[value]) in readings]
    options = [stated, *map(dimension.option, read[: MAX_FACTS - 1])]
    options += _options(
        belief, k, others[~np.isin(others, [*read, *said])], MAX_FACTS - len(options)
    )
    return _single(belief, "correction", f'You said "{stated.text}". Which is right?', k, options)


def _flag_correction(belief: Belief, k: int) -> Question:
    """A flag is asked again, with others beside it if they tell anything."""
    every = belief.domain.dimensions
    beside = [j for j, each in enumerate(every) if each.kind == "flag" and j not in belief.skipped]
    beside.remove(k)
    question = _multi_select(belief, best_flags(belief, beside, (), first=k))
    text = f"Let me check an earlier answer. {question.text}"
    # A "No" settles a single flag, and is no refusal of every reading.
    expects_denial = question.expects_denial or not question.multi
    return replace(question, kind="correction", text=text, expects_denial=expects_denial)


def _by_range(belief: Belief, k: int) -> bool:
    dimension = belief.domain.dimensions[k]
    most_by_value = MAX_FACTS if dimension.is_sampled else FEW_NUMBERS
    return dimension.kind == "number" and len(dimension.values) > most_by_value


def _options(belief: Belief, k: int, values: Ints, most: int = MAX_FACTS) -> list[Option]:
    """The likeliest of these values; or, of a number with many, ranges of them."""
    dimension = belief.domain.dimensions[k]
    if _by_range(belief, k) and len(values) > most > 0:
        return [dimension.option(run[0], run[-1]) for run in ranges_of(belief, k, values, most)]
    likeliest = values[np.argsort(-belief.chances[k][values], kind="stable")[:most]]
    return [dimension.option(value) for value in sorted(likeliest.tolist())]


def _halves(belief: Belief, k: int) -> list[Option]:
    """The facts about a dimension that may be worth a yes/no question."""
    dimension = belief.domain.dimensions[k]
    if dimension.kind == "flag":
        return [dimension.option(0)]
    values = belief.offerable(k)
    chances = belief.chances[k][values]
    if _by_range(belief, k):
        run = ranges_of(belief, k, values, 2)[0]
        return [dimension.option(run[0], run[-1])]
    if len(values) > MANY_VALUES and chances.max() < 2 / MANY_VALUES:
        likeliest = np.argsort(-chances, kind="stable")[:_MOST_IN_A_GROUP]
        size = 1 + np.abs(np.cumsum(chances[likeliest]) - 0.5).argmin()
        return [dimension.any_of(np.sort(values[likeliest[:size]]).tolist())]
    nearest_to_half = np.argsort(np.abs(chances - 0.5), kind="stable")
    tried = MANY_VALUES if len(belief.shared_spans) else 1
    return [dimension.option(value) for value in values[nearest_to_half[:tried]]]


def _binary(belief: Belief, k: int, option: Option) -> Question:
    dimension = belief.domain.dimensions[k]
    is_column = dimension.column_kind == "flag"
    text = dimension.phrases.question if is_column else yes_or_no(option.text)
    question = _single(belief, "binary", text, k, [replace(option, text="Yes", label="")])
    return replace(question, expects_denial=is_column and belief.leaves[k].value == NO)


def _single(belief: Belief, kind: Kind, text: str, k: int, options: Sequence[Option]) -> Question:
    """A question on one dimension. Its groups are its answers, and last the unknown cells."""
    size = len(options) + 1
    answers = belief.domain.dimensions[k].answers([each.fact for each in options if each.fact])
    group_of_value = np.append(answers, size).astype(np.int32)
    masses = np.bincount(group_of_value, belief.tallies[k], size + 1).astype(float)
    unknown = np.bincount(answers, belief.unknown_cell(k), size)
    noise = answer_chances(size, belief.slip)
    end_of_shared = belief.shared_spans[-1, 1] if len(belief.shared_spans) else 0
    groups = group_of_value[belief.domain.codes[k][:end_of_shared]]
    bits = belief.bits(groups, masses, np.vstack([noise, unknown @ noise]))
    last = Option("No") if kind == "binary" else NONE_OF_THESE
    return Question(kind, text, False, (*options, last), bits)


def _multi_select(belief: Belief, selection: MultiSelect) -> Question:
    flags = selection.flags
    dimensions = [belief.domain.dimensions[k] for k in flags]
    if len(flags) == 1:
        return _binary(belief, flags[0], dimensions[0].option(0))
    options = [each.option(0) for each in dimensions]
    text = "Which of these are true?"
    if len({each.attribute for each in dimensions}) == 1:
        phrases = dimensions[0].phrases
        text = phrases.question
        options = [replace(each, label=phrases.label(str(each.value))) for each in options]
    options.append(NONE_OF_THESE)
    expects_denial = float(selection.masses @ selection.chances[:, -1]) > _RARE_DENIAL
    bits = selection.bits
    return Question("choice", text, True, tuple(options), bits, expects_denial=expects_denial)
