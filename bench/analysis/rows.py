"""Games and decisions as flat rows, for a data frame or a spreadsheet."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from zbench.analysis.averaging import mean
from zbench.analysis.diagnosis.diagnose import Diagnosis, diagnose
from zbench.analysis.diagnosis.game_facts import GameFacts
from zbench.analysis.diagnosis.priors import Prior
from zbench.analysis.diagnosis.stated_hypotheses import MEANS, SHARES, measure_agreement
from zbench.arguments import plain_arguments
from zbench.formats.played.arms import Arm

_NAMES = ("arm", "task_id", "seed", "replicate", "tier", "family", "hidden_rule", "outcome")
_STATED = (*SHARES, *MEANS)
_CONDITIONS = ("prior", "nodes", "notice")
GAME_COLUMNS = (
    *_NAMES,
    *("win", "cause", "p_hidden", "settled_after", "ideal_needs", "reader_wins"),
    *("experiments", "submissions", "prose", "malformed", "cut_off"),
    *("alive_seeds", "p_seeds", "alive_first", "chance_first", "alive_end", "p_end"),
    *("w0", "p_first", "bits", "uninformative", "repeats", "contradicting"),
    *("agreement", *_STATED, *_CONDITIONS),
)
DECISION_COLUMNS = (
    *_NAMES,
    *("decision", "action", "scene", "label", "rule", "fault", "error"),
    *("alive", "bits", "eig", "repeat", "p_ideal", "correct", "consistent"),
    *("fits_counterexample", "nodes_ratio", "over_simplest", "extra_ors", "relational"),
    *("hypothesis", "confidence", *_STATED, *_CONDITIONS),
)

FlatRow = dict[str, Any]


@plain_arguments
def game_rows(
    arms: Arm | Iterable[Arm],
    *,
    prior: Prior = "language",
    causes: bool = True,
    threads: int | None = None,
) -> list[FlatRow]:
    """Give a flat row for each game that was started, as `zbench diagnose --games` writes them.

    Args:
        arms: One arm, or several as `load` returns them.
        prior: As for `diagnose`.
        causes: As for `diagnose`. Without it, `cause`, `ideal_needs` and `reader_wins` hold None.
        threads: How many threads to use; by default, one a core.

    Returns:
        Dictionaries with the same keys, ready for `pandas.DataFrame`. None is undefined.

    Raises:
        ZendoError: If an arm is an outcome table, which has no turns.

    Example:
        >>> import zbench
        >>> _ = zbench.run("greedy", "greedy.jsonl", tiers="T2", first=3)
        >>> [row["win"] for row in zbench.game_rows(zbench.load("greedy.jsonl"))]
        [1, 1, 1]
    """
    return [
        row
        for arm in _listed(arms)
        for row in each_game(arm, diagnose(arm, prior=prior, causes=causes, threads=threads))
    ]


@plain_arguments
def decision_rows(
    arms: Arm | Iterable[Arm], *, prior: Prior = "language", threads: int | None = None
) -> list[FlatRow]:
    """Give a flat row for each decision, as `zbench diagnose --decisions` writes them.

    Args:
        arms: One arm, or several as `load` returns them.
        prior: As for `diagnose`.
        threads: How many threads to use; by default, one a core.

    Returns:
        Dictionaries with the same keys, ready for `pandas.DataFrame`. A key that does not apply to
        a decision holds None.

    Raises:
        ZendoError: If an arm is an outcome table, which has no turns.

    Example:
        >>> import zbench
        >>> _ = zbench.run("greedy", "one.jsonl", tiers="T2", first=1)
        >>> last = zbench.decision_rows(zbench.load("one.jsonl"))[-1]
        >>> last["action"], last["correct"]
        ('submit', True)
    """
    return [
        row
        for arm in _listed(arms)
        for row in each_decision(arm, diagnose(arm, prior=prior, causes=False, threads=threads))
    ]


def each_game(arm: Arm, diagnosis: Diagnosis) -> Iterator[FlatRow]:
    """The rows of an arm that has been diagnosed, with the keys `GAME_COLUMNS`."""
    table = arm.game_table()
    malformed, cut_off = (counts.tolist() for counts in table.bad_replies())
    has_agreement = diagnosis.agreement is not None
    by_step = measure_agreement(table) if has_agreement else np.full(len(table.steps), np.nan)
    agreements, counts = table.sums(by_step)
    for row, (key, facts) in enumerate(diagnosis.games.items()):
        faults = {"malformed": malformed[row], "cut_off": cut_off[row]}
        figures = _game_figures(facts)
        figures["agreement"] = float(agreements[row]) if counts[row] else None
        if diagnosis.hypotheses:
            turns = diagnosis.hypotheses.games[key]
            figures |= {name: mean([own[name] for own in turns if name in own]) for name in _STATED}
        yield _row(GAME_COLUMNS, _names(arm, key, diagnosis) | faults | figures)


def each_decision(arm: Arm, diagnosis: Diagnosis) -> Iterator[FlatRow]:
    """The rows of an arm that has been diagnosed, with the keys `DECISION_COLUMNS`."""
    for key, game in arm.games.items():
        facts = diagnosis.games[key]
        names = _names(arm, key, diagnosis)
        valid = {"experiment": iter(facts.experiments), "submit": iter(facts.submissions)}
        for place, turn in enumerate(game.turns):
            figures = structs.asdict(turn) | {"scene": turn.scene and str(turn.scene)}
            if turn.action in valid:
                figures |= structs.asdict(next(valid[turn.action]))
            if diagnosis.hypotheses:
                figures |= diagnosis.hypotheses.games[key][place]
            yield _row(DECISION_COLUMNS, names | figures | {"decision": place + 1})


def _listed(arms: Arm | Iterable[Arm]) -> Iterable[Arm]:
    return [arms] if isinstance(arms, Arm) else arms


def _row(columns: Sequence[str], values: Mapping[str, Any]) -> FlatRow:
    return dict(zip(columns, map(values.get, columns), strict=True))


def _names(arm: Arm, key: str, diagnosis: Diagnosis) -> FlatRow:
    game = arm.games[key]
    facts = diagnosis.games[key]
    return {
        "arm": arm.name,
        "task_id": game.item.task_id,
        "seed": game.header.settings.seed if game.header else game.repeat,
        "replicate": arm.replicate_of.get(key),
        "tier": facts.tier,
        "family": facts.family,
        "hidden_rule": game.hidden.text,
        "outcome": facts.outcome,
        "prior": diagnosis.prior,
        "nodes": diagnosis.nodes[game.item.world.name] if diagnosis.nodes else None,
        "notice": game.header.notice if game.header else None,
    }


def _game_figures(facts: GameFacts) -> FlatRow:
    return structs.asdict(facts) | {
        "win": {"win": 1, "loss": 0}.get(facts.outcome),
        "experiments": len(facts.experiments),
        "submissions": len(facts.submissions) + facts.prose,
        "bits": sum((each.bits for each in facts.experiments), 0.0),
        "uninformative": sum(each.bits == 0 for each in facts.experiments),
        "repeats": sum(each.repeat for each in facts.experiments),
        "contradicting": sum(not each.consistent for each in facts.submissions),
    }
