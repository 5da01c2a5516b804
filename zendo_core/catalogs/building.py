"""From candidate rules to the arrays that a `Catalog` holds, which are what the cache keeps."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from zendo_core.cache import Arrays
from zendo_core.catalogs.deduplication import deduplicate
from zendo_core.definitions import World
from zendo_core.definitions.definition import AnyFamily
from zendo_core.definitions.schema import MAX_CANDIDATES, check_limit, under
from zendo_core.errors import RuleError, ZendoError, quoted
from zendo_core.kernels.layout import Bytes
from zendo_core.labelling.circuits import Circuit, compiled
from zendo_core.labelling.equivalence import equivalent, positive_weight
from zendo_core.progress import with_progress
from zendo_core.rules.rule import Rule, rule_in

NO_FAMILY = -1
"""In place of a family's number, for a user's own rule."""


def arrays_of_own_rules(rules: Iterable[Rule | str], world: World) -> Arrays:
    """Parse a user's rules, drop the constant ones, and keep the first of equivalent ones."""
    given = list(itertools.islice(rules, MAX_CANDIDATES + 1))
    if len(given) > MAX_CANDIDATES:
        raise ZendoError(f"a catalog is made from at most {MAX_CANDIDATES:,} rules")
    parsed = []
    for number, rule in enumerate(given, 1):
        try:
            parsed.append(rule_in(rule, world))
        except RuleError as error:
            raise RuleError(f"rule {number}: {error}") from None
    kept, pool = deduplicate(parsed, world)
    if not kept:
        raise ZendoError("a catalog needs a rule that is neither always true nor always false")
    firsts = [parsed[position] for position in kept]
    return _arrays_of(firsts, [NO_FAMILY] * len(firsts), pool, world)


def enumerate_families(world: World, avoided: Iterable[Rule]) -> Arrays:
    """List a world's candidates, and keep the first of each class but the constant and avoided."""
    families = dict(enumerate(world.definition.families))
    families = {number: each for number, each in families.items() if each.tier in world.tiers}
    _check_size(families.values(), world)
    candidates = list(avoided)
    owners = [NO_FAMILY] * len(candidates)
    for number, family in families.items():
        with under(f"family {quoted(family.name)}"):
            texts = list(family.candidates())
        own = [_candidate(text, family, world) for text in texts]
        candidates += own
        owners += [number] * len(own)
    kept, pool = deduplicate(candidates, world)
    kept = [position for position in kept if owners[position] != NO_FAMILY]
    kept_owners = [owners[position] for position in kept]
    for number, family in families.items():
        _check_classes(family, owners.count(number), kept_owners.count(number))
    for position in kept:
        _check_lure(families[owners[position]], candidates[position], world)
    return _arrays_of([candidates[position] for position in kept], kept_owners, pool, world)


def _check_size(families: Iterable[AnyFamily], world: World) -> None:
    count = 0
    for family in families:
        with under(f"family {quoted(family.name)}"):
            count += family.num_candidates()
    with under(f"worlds.{world.name}"):
        check_limit(count, MAX_CANDIDATES, "candidate rules")


def _candidate(text: str, family: AnyFamily, world: World) -> Rule:
    try:
        return Rule.parse(text, world)
    except RuleError as error:
        raise RuleError(f"family {quoted(family.name)}: in {quoted(text, 200)}, {error}") from None


def _check_classes(family: AnyFamily, candidates: int, classes: int) -> None:
    with under(f"family {quoted(family.name)}"):
        if not candidates:
            raise ZendoError(
                "it has no class: no rule is left by where, or by the limit on symbols"
            )
        if not classes:
            raise ZendoError(
                "it has no class: each of its rules is always true, always false, "
                "avoided, or equivalent to an earlier one"
            )
        if (family.dev or 0) > classes:
            raise ZendoError(f"dev is {family.dev:,}, but it has only {classes:,} classes")


def _check_lure(family: AnyFamily, rule: Rule, world: World) -> None:
    lure = world.definition.lures.get(family.name)
    if lure and equivalent(_candidate(f"(and {rule} {lure})", family, world), "false", world):
        raise ZendoError(
            f"family {quoted(family.name)}: lure: it is true of no scene "
            f"that {quoted(rule.text, 200)} is true of"
        )


def _arrays_of(rules: Sequence[Rule], families: list[int], pool: Bytes, world: World) -> Arrays:
    circuit = compiled(rules, world)
    positive = [positive_weight(rule, world) for rule in with_progress(rules, "Weighed")]
    labelling: Arrays
    if isinstance(circuit, Circuit):
        labelling = {
            "program": circuit.program,
            "registers": np.array(circuit.num_registers),
        }
    else:
        labelling = {"truths": circuit.truths}
    return {
        **labelling,
        "texts": np.frombuffer("\n".join(rule.text for rule in rules).encode(), np.uint8),
        "families": np.array(families, np.int64),
        "positive": np.array(positive, np.int64),
        "nodes": np.array([rule.nodes for rule in rules], np.int64),
        "ors": np.array([rule.ors for rule in rules], np.int64),
        "compares_pieces": np.array([rule.compares_pieces for rule in rules], bool),
        "pool": pool,
    }
