"""Name several arms as the replicates of one training recipe."""

import fnmatch
import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from zbench.analysis.scores.pairing import Side, check_alike
from zbench.arguments import plain_arguments
from zbench.formats.played.arms import Arm, one_arm, pool_replicates
from zendo_core.errors import ZendoError, one_of, quoted

log = logging.getLogger("zbench")


@plain_arguments
def replicates(name: str, arms: Iterable[Arm | Sequence[Arm]]) -> Arm:
    """Join separately trained models of one recipe into a group, which is used like an arm.

    The group's estimates are the means of its members', and its intervals count the differences
    between the members as noise of the training.

    Args:
        name: What reports call the group.
        arms: At least two arms with different names, as `load` returns them.

    Returns:
        The group, for `score`, `compare` and `diagnose`.

    Raises:
        ZendoError: There are fewer than two arms, two have one name, one is a group already, or
            they did not play the same game.

    Example:
        >>> import zbench
        >>> for seed in (1, 2, 3):
        ...     _ = zbench.run("random", f"model-{seed}.jsonl", seed=seed, first=4)
        >>> arms = zbench.load("model-1.jsonl", "model-2.jsonl", "model-3.jsonl")
        >>> list(zbench.score(zbench.replicates("recipe", arms)).replicates)
        ['model-1', 'model-2', 'model-3']
    """
    members = [one_arm(arm) for arm in arms]
    group = f"the group {quoted(name)}"
    if len(members) < 2:
        raise ZendoError(
            f"{group} needs at least 2 replicates, not {len(members)}; "
            "each is an arm with a name of its own"
        )
    twice, count = Counter(member.name for member in members).most_common(1)[0]
    if count > 1:
        raise ZendoError(f"{group} has {count} replicates named {quoted(twice)}")
    if any(member.replicates for member in members):
        raise ZendoError(f"{group} cannot hold another group")
    if len({(member.has_turns, frozenset(member.tiers)) for member in members}) > 1:
        raise ZendoError(f"{group} mixes different games, or outcome tables with runs")
    first, *others = map(Side, members)
    for other in others:
        check_alike(first, other)
    if len({frozenset(plan.task_id for plan in each.planned.values()) for each in members}) > 1:
        log.warning(
            f"the replicates of {group} planned different games, which adds to their spread"
        )
    return pool_replicates(name, members)


def members_of(group: str, arms: Sequence[Arm]) -> list[Arm]:
    """The arms that NAME=ARM,ARM stands for. An ARM may hold the wildcards * and ?."""
    name, _, listing = group.partition("=")
    if not name or not listing:
        raise ZendoError(f"a group of replicates is NAME=ARM,ARM or NAME=ARM*, not {quoted(group)}")
    members = {
        arm.name: arm
        for pattern in listing.split(",")
        for arm in arms
        if fnmatch.fnmatchcase(arm.name, pattern.strip().replace("[", "[[]"))
    }
    return list(members.values())


def with_groups(arms: Sequence[Arm], groups: Iterable[str]) -> list[Arm]:
    """The arms, with each NAME=ARM,ARM as one group in the place of its first member."""
    grouped = list(arms)
    for group in groups:
        name, _, listing = group.partition("=")
        members = members_of(group, arms)
        for pattern in listing.split(","):
            if not members_of(f"{name}={pattern}", arms):
                known = one_of(quoted(arm.name) for arm in arms)
                raise ZendoError(f"no arm is named {quoted(pattern)}; expected {known}")
        positions = [k for k, arm in enumerate(grouped) if any(arm is each for each in members)]
        if len(positions) < len(members):
            raise ZendoError(f"an arm of the group {quoted(name)} is in another group too")
        grouped = [arm for k, arm in enumerate(grouped) if k not in positions]
        if any(arm.name == name for arm in grouped):
            raise ZendoError(f"{quoted(name)} already names an arm; give the group another name")
        grouped.insert(positions[0], replicates(name, members))
    return grouped
