"""An arm's win rates, with their intervals and their context."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from zbench.analysis.estimates import Estimator, Figure, Values, grouped_by
from zbench.files.errors import AnyPath, Place, at
from zbench.formats.arms import Arm, one_arm
from zbench.formats.records import ManifestName
from zendo_core.game.moves import FaultKind


@dataclass(frozen=True)
class FileDigest:
    name: str
    sha256: str | None
    """None for a pipe, which cannot be read twice."""


@dataclass(frozen=True)
class Malformed:
    """Replies that held no valid action. Those that were cut off are not badly formed."""

    decisions: int
    count: int
    rate: float | None
    kinds: dict[str, int]
    cut_off: int
    cut_off_rate: float | None
    forced_closings: int


@dataclass(frozen=True)
class Context:
    seed_only_map_win: float | None


@dataclass(frozen=True)
class Score:
    """Outcome tables have no turns, so their `malformed`, `w0` and baseline are None."""

    arm: str
    confidence: float
    headline: Figure
    tiers: dict[str, Figure]
    families: dict[str, Figure]
    w0: dict[str, Figure] | None
    context: Context
    classes: int
    items: int
    scored: int
    unfinished: int
    wins: int
    complete: bool
    missing_shards: list[str]
    manifest: ManifestName | None
    plan: str
    """A digest of the planned games' names."""
    verified: bool
    hinted: int
    malformed: Malformed | None
    settings: dict[str, Any]
    files: list[FileDigest]


def score(arm: Arm | Sequence[Arm], *, confidence: float = 0.95) -> Score:
    arm = one_arm(arm)
    estimator = Estimator.of(arm, confidence)
    wins = [(game, float(game.win)) for game in arm.outcomes() if game.win is not None]
    planned, tiers = Counter(plan.tier for plan in arm.planned.values()), estimator.by_tier(wins)
    bands = baseline = None
    if not arm.table:
        from zbench.analysis.facts import measure_each  # loads Numba; tables need none

        w0 = {
            game.task_id: facts.w0
            for (game, _), facts in zip(wins, measure_each(arm.finished()), strict=True)
        }
        bands = estimator.bands(wins, w0)
        baseline = (
            Estimator.of(arm, paired=True)
            .headline([(game, w0[game.task_id]) for game, _ in wins])
            .estimate
        )
    return Score(
        arm=arm.name,
        confidence=confidence,
        headline=estimator.headline(wins, sum(planned[tier] for tier in arm.headline_tiers)),
        tiers={
            tier: estimator.group(tiers.get(tier, ()), planned[tier])
            for tier in arm.tiers
            if planned[tier]
        },
        families=family_figures(arm, wins, estimator),
        w0=bands,
        context=Context(baseline),
        classes=len({game.rule_class for game, _ in wins}),
        items=len(arm.planned),
        scored=len(wins),
        unfinished=len(arm.planned) - len(wins),
        wins=sum(bool(win) for _, win in wins),
        complete=len(wins) == len(arm.planned),
        missing_shards=arm.missing_shards(),
        manifest=arm.manifest,
        plan=hashlib.sha256("\n".join(sorted(arm.planned)).encode()).hexdigest()[:16],
        verified=arm.verified,
        hinted=sum(game.hints > 0 for game in arm.games.values()),
        malformed=None if arm.table else _malformed(arm),
        settings=arm.settings,
        files=file_digests(arm),
    )


def family_figures(arm: Arm, values: Values, estimator: Estimator) -> dict[str, Figure]:
    """By family, under its name; a name that two tiers share gets its tier in front."""
    planned = Counter((plan.tier, plan.family) for plan in arm.planned.values() if plan.family)
    uses = Counter(family for _, family in planned)
    grouped = grouped_by(values, lambda game: f"{game.tier}/{game.family}")
    return {
        family if uses[family] == 1 else f"{tier}/{family}": estimator.group(
            grouped.get(f"{tier}/{family}", ()), count
        )
        for (tier, family), count in planned.items()
    }


def _malformed(arm: Arm) -> Malformed:
    games = arm.finished()
    faults = Counter(turn.fault for game in games for turn in game.turns)
    kinds = {kind: faults[kind] for kind in get_args(FaultKind) if kind != "cut_off"}
    decisions, count, cut_off = faults.total(), sum(kinds.values()), faults["cut_off"]
    return Malformed(
        decisions,
        count,
        count / decisions if decisions else None,
        kinds,
        cut_off,
        cut_off / decisions if decisions else None,
        sum(game.forced_closings for game in games),
    )


def file_digests(arm: Arm) -> list[FileDigest]:
    return [FileDigest(Path(path).name, _sha256(path)) for path in arm.paths]


def _sha256(path: AnyPath) -> str | None:
    if not os.path.isfile(path):
        return None
    with at(Place(path)), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
