"""Small games."""

from zendo_core import GameDefinition


def small_world(attributes, larger, max_pieces, ordered, rules="(exists x0 {A:x0})"):
    table = {
        "version": 1,
        "name": "small",
        "larger": larger,
        "attributes": attributes,
        "worlds": {"w": {"max_pieces": max_pieces, "ordered": ordered}},
        "tiers": {"only": {"world": "w"}},
        "families": [{"name": "all", "tier": "only", "rule": rules}],
    }
    return GameDefinition.from_json(table).worlds[0]
